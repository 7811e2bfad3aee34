- insert:
    - id: skillmcp-issues
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: issues
        transport: streamable-http
        url: https://issues.example.com/mcp
