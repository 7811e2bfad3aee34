agents: [kimi]
sources:
  mine: ./skills
skills:
  mine/review: on
  mine/deploy: {model: off}
  noisy: off
mcp:
  files:
    command: npx
    args: [-y, "@example/files"]
    env: {LOG_LEVEL: debug}
    cwd: ~/notes
    timeout: 90
  issues:
    url: https://issues.example.com/mcp
    headers: {Authorization: "Bearer ${ISSUES_TOKEN}", X-Team: core}
  legacy: {url: "https://legacy.example.com/sse", transport: sse, oauth: on, tools: {"*": off, read: on}}
  rare: {command: rare-mcp, enabled: off}
  clock: off
projects:
  ~/api:
    skills:
      mine/migrate: on
      review: off
    mcp:
      db: {command: uvx, args: [postgres-mcp]}
      rare: on
      issues: off
