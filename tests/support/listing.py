"""A home with something of every status, for tests of the commands that only look."""

from support.rows import PATCH, row

_MANIFEST = """
    sources: {mine: ./skills}
    skills:
      mine/*: on
      mine/spare: off
      deploy: {model: off}
    mcp:
      docs:
        url: https://example.com/mcp
    projects:
      ~/app:
        skills: {review: off}
        mcp: {docs: off}
    sessions:
      focus:
        mcp: {scratch: {command: srv}}
"""


def furnish(home):
    home.skill("dotfiles/skills/review", body="# Steps\n\n**Read** it. <!-- hidden -->\n")
    home.write("dotfiles/skills/review/notes/a.md", "")
    home.skill("dotfiles/skills/spare")
    home.skill(".dsh/skills/deploy")
    home.skill(".agents/skills/deploy")
    home.skill(".dsh/skills/bad", "userInvocable: false\n")
    home.write(PATCH, row("theirs", command="srv", args=["--token", "canary"], env={"A": "canary"}))
    (home / "app").mkdir()
    home.manifest(_MANIFEST)
    home.apply()
