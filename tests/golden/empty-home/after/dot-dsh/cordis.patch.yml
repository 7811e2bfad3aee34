- insert:
    - id: skillmcp-github
      name: "@deepseek-ai/dsh-mcp-client"
      disabled: !!js "!process.env.GITHUB_TOKEN"
      config:
        serverName: github
        transport: stdio
        command: npx
        args: ["-y", "@modelcontextprotocol/server-github"]
        env:
          GITHUB_TOKEN: !!js process.env.GITHUB_TOKEN
