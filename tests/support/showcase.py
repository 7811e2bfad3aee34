"""A home with a little of everything, for pictures of the panel and for its accessibility check."""

import sys

from support.home import ECHO

SKILLS = {
    "dotfiles/skills/code-review": "Review a diff for bugs, missing tests and unclear names.",
    "dotfiles/skills/deploy": "Ship the current branch to staging, then to production.",
    "dotfiles/skills/release-notes": "Draft release notes from the commits since the last tag.",
    "dotfiles/team/react-patterns": "How we write components, hooks and their tests.",
    "dotfiles/team/sql-migrations": "Write a reversible migration, and check its query plan.",
    ".dsh/skills/pdf-tools": "Read, split and fill PDF files.",
}
BODY = """
# Steps

1. Read the **whole** change before you comment.
2. Run `make test`, and note what fails.

```sh
git diff main...HEAD
```

> Say what is wrong, where, and what to do next.
"""
MANIFEST = f"""\
version: 1
agents: [dsh, claude, codex]

sources:
  mine: ./skills
  team: ./team

skills:
  mine/*: on
  deploy: {{model: off}}
  team/react-patterns: on
  team/sql-migrations: off

mcp:
  notes:
    command: {sys.executable}
    args: [{ECHO}]
    tools: {{inspect: off}}
  github:
    command: github-mcp-server
    args: [stdio]
    env:
      GITHUB_TOKEN: ${{GITHUB_TOKEN}}
  docs:
    url: http://127.0.0.1:9/mcp
    enabled: off

groups:
  shipping: {{skills: [deploy, release-notes], mcp: [github]}}

projects:
  ~/code/api:
    skills:
      team/sql-migrations: on
    mcp:
      github: off
"""


def furnish(home):
    for folder, description in SKILLS.items():
        name = folder.rpartition("/")[2]
        home.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n{BODY}")
    home.write("dotfiles/skills/code-review/checklist.md", "- Tests\n")
    home.git("code/api", "init")
    home.manifest(MANIFEST)
    home.ok("apply", "--yes")
    return home
