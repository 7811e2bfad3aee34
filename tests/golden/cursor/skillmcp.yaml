agents: [cursor]
sources:
  mine: ./skills
skills:
  mine/review: on
  mine/deploy: {model: off}
  noisy: {model: off}
mcp:
  files:
    command: npx
    args: [-y, "@example/files"]
    env: {FILES_TOKEN: "${FILES_TOKEN}", LOG_LEVEL: debug}
  issues:
    url: https://issues.example.com/mcp
    headers: {Authorization: "Bearer ${ISSUES_TOKEN}", X-Team: core}
  rare: {command: rare-mcp, enabled: off}
projects:
  ~/api:
    skills:
      mine/migrate: on
      legacy: off
    mcp:
      db: {command: uvx, args: [postgres-mcp]}
      rare: on
