agents: [dsh, claude, codex, cursor, gemini, opencode, copilot, qwen, kimi, cline]
sources:
  mine: ./skills
skills:
  mine/review: on
  mine/deploy: {agents: [claude]}
mcp:
  issues: {url: "https://issues.example.com/mcp"}
projects:
  ~/api:
    skills:
      mine/migrate: {agents: [claude]}
    mcp:
      db: {command: postgres-mcp, agents: [copilot]}
