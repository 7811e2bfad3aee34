sources:
  mine: ./skills
skills:
  mine/*: on
mcp:
  db: {command: uvx, args: [postgres-mcp], env: {PORT: 5432}}
  old: {command: old-mcp}
