"""Fixtures and helpers for tests of git sources."""

import base64
import json
import sys

import pytest

from support.git_server import GitServer
from support.home import Home
from support.needs import require

ROOT = ".dsh/skills"
LOCK = "dotfiles/skillmcp.lock"
SSH = """\
import os, shlex, sys
with open({log!r}, "a") as log:
    print(*sys.argv[1:], file=log)
if {refusal!r}:
    sys.exit({refusal!r})
if sys.argv[-1].startswith("git-lfs-authenticate"):
    print({lfs!r})
    sys.exit()
os.chdir({root!r})
os.execvpe("git", ["git", "upload-pack", shlex.split(sys.argv[-1])[1].lstrip("/")], {env!r})
"""


def without_git(home):
    home.env["PATH"] = str(home / "bin")
    return home


@pytest.fixture
def home(tmp_path):
    """A home that has no git program."""
    return without_git(Home(tmp_path / "home"))


@pytest.fixture
def server(tmp_path, home):
    """Stands in for GitHub, too."""
    with GitServer(tmp_path / "git") as server:
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        yield server


def declare(home, address, *skills):
    """A manifest with the one source `s`."""
    rules = dict.fromkeys((f"s/{name}" for name in skills or "*"), "on")
    home.manifest(json.dumps({"sources": {"s": address}, "skills": rules}))


def clone(home, path):
    """Another machine, with the same manifest and lock."""
    other = without_git(Home(path))
    other.env["SKILLMCP_GITHUB_URL"] = home.env["SKILLMCP_GITHUB_URL"]
    other.manifest(home.read("dotfiles/skillmcp.yaml"))
    other.write(LOCK, home.read(LOCK))
    return other


def installed(home):
    """The content of each file in dsh's skill root."""
    files = (path for path in (home / ROOT).rglob("*") if path.is_file())
    return {path.relative_to(home / ROOT).as_posix(): path.read_bytes().decode() for path in files}


def passwords(server):
    headers = ({key.lower(): value for key, value in seen.headers.items()} for seen in server.requests)
    return {base64.b64decode(h.get("authorization", "")[6:]).decode().partition(":")[2] for h in headers} - {""}


def stand_in_for_ssh(home, server, refusal="", protocol="version=2", lfs=""):
    require("git", "a POSIX shell")
    env = server.env | {"GIT_PROTOCOL": protocol}
    script = SSH.format(log=str(home / "tmp/ssh.log"), refusal=refusal, root=str(server.root), env=env, lfs=lfs)
    home.write("bin/ssh", f"#!{sys.executable} -IS\n{script}").chmod(0o755)


def pins(home):
    return json.loads(home.read(LOCK))["sources"]
