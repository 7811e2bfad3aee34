# mine
# none
- insert:
    - id: skillmcp-docs
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: docs
        transport: streamable-http
        url: https://example.com/mcp
        toolCallTimeoutMs: 90000
