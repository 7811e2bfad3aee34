"""Fixtures and helpers for tests of git sources."""

import json

import pytest

from support.git_server import GitServer
from support.home import Home

ROOT = ".dsh/skills"
LOCK = "dotfiles/skillmcp.lock"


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


def pins(home):
    return json.loads(home.read(LOCK))["sources"]
