# From Windows
- insert:
    - id: notes
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: notes
        transport: stdio
        command: notes-mcp
- insert:
    - id: skillmcp-db
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: db
        transport: stdio
        command: uvx
        args: [postgres-mcp, "08", "a: b"]