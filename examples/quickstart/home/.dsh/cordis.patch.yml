# Written by hand. skillmcp leaves these lines as they are.
- insert:
    - id: my-notes
      name: '@deepseek-ai/dsh-mcp-client'
      config: {serverName: notes, transport: stdio, command: uvx, args: [notes-mcp]}
