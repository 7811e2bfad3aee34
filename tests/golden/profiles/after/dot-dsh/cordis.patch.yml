- insert:
    - id: skillmcp-docs
      name: "@deepseek-ai/dsh-mcp-client"
      disabled: !!js "['headless'].includes(ctx.get('profileContext')?.name)"
      config:
        serverName: docs
        transport: streamable-http
        url: https://example.com/mcp
