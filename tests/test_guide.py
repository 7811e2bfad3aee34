"""Follows docs/guide.md as its reader would, and compares what each command prints with what the guide shows.

    me@laptop:~/code$ COMMAND   in a console block: runs in that folder of that machine's scratch home
    ...                         in a command's output: any lines that the guide leaves out
    # ~/PATH                    as the first line of a yaml block: the reader saves the block as that file

`UPDATE_GOLDEN=1 pytest tests/test_guide.py` rewrites, in full, each output that no longer matches.
No shell is used, so the guide may hold only `skillmcp`, `git`, `mv` and `cat`.
"""

import io
import json
import os
import re
import shlex
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from support.git_server import GitServer
from support.home import BIN, ROOT, Home
from support.needs import require

from reconciler.cli.main import invoke

GUIDE = ROOT / "docs" / "guide.md"
STEP = re.compile(
    r"^(?P<user>\w+)@(?P<host>\w+):(?P<folder>~\S*)\$ (?P<command>.*)\n(?P<shown>(?:(?!\w+@\w+:~|```).*\n)*)"
    r"|^```yaml\n# ~/(?P<path>\S+)\n(?P<content>(?:(?!```).*\n)*)",
    re.MULTILINE,
)
# The size of a request depends on the length of the home's path.
VARYING = re.compile(r"\d{8}T\d{6}|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|(?<=^Cost per request: ).*", re.MULTILINE)
TOKEN = "ghp_" + "R8x2LmQ7vTn4Kc9WzYb3Hd6Fs1Ja5Ue0PgXo"  # made up
REMOTES = "git@example.com:"


class Keyboard(io.StringIO):
    """A terminal's input, on which the reader agrees to everything."""

    def __init__(self, screen):
        super().__init__()
        self.screen = screen

    def isatty(self):
        return True

    def readline(self, *_):
        self.screen.write("y\n")
        return "y\n"

    def type_secret(self, prompt):
        self.screen.write(f"{prompt.rstrip()}\n")
        return TOKEN


class Reader:
    """Someone who does what the guide says, at one machine after another."""

    def __init__(self, folder, github):
        self.folder, self.github, self.homes = folder, github, {}
        self.home = self.machine("laptop")

    def machine(self, host):
        if host not in self.homes:
            home = self.homes[host] = Home(self.folder / host)
            del home.env["SKILLMCP_MANIFEST"]
            home.env["SKILLMCP_GITHUB_URL"] = self.github.url
            home.write(".gitconfig", f'[url "{self.github.root.as_posix()}/"]\ninsteadOf = {REMOTES}\n')
        return self.homes[host]

    def follow(self, step):
        """The step's text, as the guide should have it."""
        if step["path"]:
            self.home.write(step["path"], step["content"])
            return step[0]
        self.home = self.machine(step["host"])
        self.home.cwd = Path(self.expanded(step["folder"]))
        printed = self.run(*map(self.expanded, shlex.split(step["command"])))
        assert TOKEN not in printed
        printed = self.as_at_home(printed, step["user"])
        return step[0] if matches(step["shown"], printed) else step[0].removesuffix(step["shown"]) + printed

    def expanded(self, word):
        return str(self.home / word[2:]) if word.startswith("~") else word

    def run(self, program, *arguments):
        if program == "git":
            return self.home.git(self.home.cwd, *arguments)
        if program == "cat":
            return self.home.read(self.home.cwd / arguments[0])
        if program == "mv":
            os.rename(*(self.home.cwd / path for path in arguments))
            return ""
        assert program == "skillmcp"
        return self.skillmcp(arguments)

    def skillmcp(self, arguments):
        """Both streams in the order of their writes, as a terminal shows them."""
        screen = io.StringIO()
        keyboard = Keyboard(screen)
        with (
            mock.patch.dict(os.environ, self.home.env, clear=True),
            mock.patch("sys.stdin", keyboard),
            mock.patch("click.termui.hidden_prompt_func", keyboard.type_secret),
            chdir(self.home.cwd),
            redirect_stdout(screen),
            redirect_stderr(screen),
        ):
            status = invoke(arguments)
        assert status == 0, screen.getvalue()
        return screen.getvalue()

    def as_at_home(self, text, user):
        """With the paths that a reader on Linux would see."""
        text = text.replace(str(BIN), f"/home/{user}/.local/bin").replace(str(self.home.path), f"/home/{user}")
        text = text.replace(os.sep, "/").replace("skillmcp.exe", "skillmcp")
        return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def matches(shown, printed):
    lines = VARYING.sub("", shown).splitlines()
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(f"{line}\n") for line in lines)
    return bool(re.fullmatch(pattern, VARYING.sub("", printed)))


def skill(name, description):
    return f"---\nname: {name}\ndescription: {description}\n---\nThe steps.\n"


def make_messy(home):
    """The laptop that the guide begins with."""
    for agent in (".claude", ".codex"):
        home.write(f"{agent}/skills/code-review/SKILL.md", skill("code-review", "Review a diff for bugs."))
    home.write(".dsh/skills/release-notes/SKILL.md", skill("release-notes", "Draft release notes."))
    github = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-github"], "env": {"GITHUB_TOKEN": TOKEN}}
    home.write(".claude.json", json.dumps({"mcpServers": {"github": github}}))
    home.write(".codex/config.toml", '[mcp_servers.browser]\ncommand = "npx"\nargs = ["-y", "@playwright/mcp"]\n')
    home.git(".", "clone", f"{REMOTES}me/dotfiles.git")


@pytest.fixture
def reader(tmp_path):
    require("symlinks")  # the guide shows links
    with GitServer(tmp_path / "git") as github:
        github.repository("acme/skills", {"pdf/SKILL.md": skill("pdf", "Read and fill PDF files.")})
        for name in ("me/dotfiles", "acme/api"):
            github.repository(name, {"README.md": "Hello.\n"})
        reader = Reader(tmp_path, github)
        make_messy(reader.home)
        reader.machine("desktop").git("code", "clone", f"{REMOTES}acme/api.git")
        yield reader


def test_each_command_of_the_guide_prints_what_the_guide_shows(reader):
    guide = GUIDE.read_text(encoding="utf-8")
    followed = STEP.sub(reader.follow, guide)
    if os.environ.get("UPDATE_GOLDEN"):
        GUIDE.write_text(followed, encoding="utf-8", newline="\n")
    assert followed == GUIDE.read_text(encoding="utf-8")

    assert not re.search(r"```console\n(?!\w+@\w+:~)", guide), "a block without a prompt is not run"
    assert len(reader.homes) == 3
    for home in reader.homes.values():
        assert home.changes() == []
    assert TOKEN not in reader.homes["laptop"].read(".claude.json")
    assert TOKEN not in reader.homes["desktop"].git("dotfiles", "log", "--patch")


def test_only_the_dots_stand_for_other_lines():
    assert matches("a\n...\nd\n", "a\nb\nc\nd\n")
    assert not matches("a\nd\n", "a\nb\nd\n")
    assert not matches("a\n...\nd\n", "a\nb\nd\ne\n")
