version: 1
agents: [claude, codex, cursor, gemini]
projects:
  .:
    mcp:
      package: {command: npx, args: [-y, "a&b"], env: {TOKEN: "${TOKEN}"}}
      script: {command: python, args: ['.\tools\echo.py']}
      notes: {command: python, args: [./tools/echo.py, ~/notes, "--db=${HOME}/db"]}
