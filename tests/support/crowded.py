"""A home of a real size, and as untidy: 200 skills, 15 servers of every kind, and four agents."""

import json

_TOPICS = "api aws css docker git go java kafka node pdf python react redis rust sql swift terraform vue".split()  # noqa: SIM905
_TASKS = "debugging docs lint migration patterns performance release review security testing upgrade".split()  # noqa: SIM905
_NAMES = [f"{topic}-{task}" for topic in _TOPICS for task in _TASKS][:190]
_LONG_NAME = "composition-patterns-for-server-components-and-streaming-routes"
_MANIFEST = """\
version: 1
agents: [dsh, claude, codex, gemini]
sources:
  mine: ./skills
  work: ~/work/skills
skills:
  mine/*: on
  work/*: on
  mine/git-release: {model: off}
  mine/css-lint: {agents: [claude]}
  retired: off
secrets:
  GITHUB_TOKEN: {command: [gh, auth, token]}
  DB_PASSWORD: stored
mcp:
  browser: {command: npx, args: [-y, "@playwright/mcp"]}
  db: {command: pg-mcp, env: {PGPASSWORD: "${DB_PASSWORD}"}}
  docs: {url: "https://docs.example.com/mcp"}
  fetch: {command: uvx, args: [mcp-server-fetch], timeout: 30}
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", /srv/notes]
    tools: {"*": off, "read_*": on}
  github:
    command: npx
    args: [-y, "@modelcontextprotocol/server-github"]
    env: {GITHUB_TOKEN: "${GITHUB_TOKEN}"}
  grafana: {command: mcp-grafana, env: {API_KEY: "${WORK_KEY}"}}
  jira: {url: "https://jira.example.com/mcp", headers: {Authorization: "Bearer ${WORK_KEY}"}}
  legacy: {url: "https://legacy.example.com/sse", transport: sse}
  linear: {url: "https://linear.example.com/mcp", oauth: on}
  memory: {command: memory-mcp, cwd: /srv/memory}
  notes.search: {command: notes-mcp}
  shell: {command: shell-mcp, tools: {run_as_root: off}}
  slack:
    url: https://slack.example.com/mcp
    oauth: {client_id: abc, scopes: [read], callback_port: 8123}
projects:
  ~/code/site:
    skills: {"java-*": off}
    mcp: {db: off}
  ~/code/elsewhere:
    mcp: {docs: off}
"""


def _skill(home, folder, name, file="SKILL.md"):
    description = f"Use when working on {name.replace('-', ' ')}. " + "It covers the usual cases. " * (len(name) % 5)
    home.write(f"{folder}/{name}/{file}", f"---\nname: {name}\ndescription: {description.strip()}\n---\nSteps.\n")


def crowd(home):
    """Nothing is applied yet. The addresses are only for show, so do not run `check` here."""
    for name in [*_NAMES[:150], _LONG_NAME]:
        _skill(home, "dotfiles/skills", name)
    for name in _NAMES[150:]:
        _skill(home, "work/skills", name)
    for name in ("scratchpad", "standup", "triage"):
        _skill(home, ".claude/skills", name)
    _skill(home, ".agents/skills", "shared-notes")
    _skill(home, ".codex/skills/team/backend", "oncall")
    _skill(home, ".dsh/skills", "quiet", file="skill.md")
    for number in range(5):
        home.write(f".dsh/skills/draft-{number}/SKILL.md", f"---\nname: draft-{number}\n---\nTo do.\n")
    home.write(".claude.json", json.dumps({"mcpServers": {"sketch": {"command": "sketch-mcp"}}}))
    (home / "code/site").mkdir(parents=True)
    home.trust_in_codex("code/site")
    home.manifest(_MANIFEST)
