- insert:
    - id: skillmcp-browser
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: browser
        transport: stdio
        command: npx
        args: ["-y", "@playwright/mcp"]
