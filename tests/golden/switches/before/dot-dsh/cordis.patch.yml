- insert:
    - id: legacy
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: legacy
        transport: stdio
        command: legacy-mcp
