"""A pinned source and a committed manifest, for tests of the commands that review a change."""

import pytest

from support.git_server import GitServer, skill


@pytest.fixture
def pinned(home, tmp_path):
    """An applied manifest with a git source. Yields the source's repository."""
    with GitServer(tmp_path / "git") as git:
        repository = git.repository("acme/tools", {"pdf/SKILL.md": skill("pdf")})
        repository.server = git
        home.env["SKILLMCP_GITHUB_URL"] = git.url
        home.manifest("sources:\n  tools: acme/tools\nskills:\n  tools/pdf: on\n")
        home.apply()
        yield repository


def commit(home, text=None):
    if text:
        home.manifest(text)
    home.git("dotfiles", "init")
    home.git("dotfiles", "add", ".")
    home.git("dotfiles", "commit", "--allow-empty", "-m", "Change")
    return home.git("dotfiles", "rev-parse", "HEAD").strip()
