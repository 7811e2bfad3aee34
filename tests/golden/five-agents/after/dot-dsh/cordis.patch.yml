- insert:
    - id: skillmcp-db
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: db
        transport: stdio
        command: uvx
        args: [postgres-mcp]
