"""A small applied manifest, for tests of the commands that edit it."""

from support.rows import PATCH, row

BLOCK = """\
# top
sources:
  mine: ./skills  # live

skills:
  mine/*: on  # all

mcp:
  # about a
  a:
    command: srv  # why
# end
"""


STYLES = {
    "block": BLOCK,
    "four spaces": BLOCK.replace("\n    ", "\n      ").replace("\n  ", "\n    "),
    "crlf": BLOCK.replace("\n", "\r\n"),
    "no last newline": BLOCK.rstrip(),
    "flow": "# top\nsources: {mine: ./skills}  # live\nskills: {mine/*: on}  # all\nmcp: {a: {command: srv}}  # why\n",
}


def lay_out(home):
    """The folders that manifests and commands name: a skill in each of two sources, and a project."""
    home.skill("dotfiles/skills/one")
    home.skill("more/two")
    (home / "app").mkdir(exist_ok=True)


def start(home, text=BLOCK):
    lay_out(home)
    home.manifest(text)
    home.apply()


def do(home, line):
    """Run a command with `--yes`, and check that nothing is pending afterwards."""
    command, *arguments = line.split()
    result = home.ok(command, "--yes", *arguments)
    assert home.changes() == []
    return result


def refusal(home, line):
    """The error of a command that must change nothing. The server `taken` and the skill `theirs` are not ours."""
    home.write(PATCH, row("taken", command="theirs"))
    home.skill(".dsh/skills/theirs")
    start(home)
    return home.fails(*line.split())
