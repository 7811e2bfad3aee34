"""The files that a team commits are the same bytes whichever system applied them. `team/` holds those bytes."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.bridging import Bridge
from support.home import ECHO

from reconciler.core.recipes import Recipe

TEAM = Path(__file__).with_name("team")
FILES = {
    "claude.json": ".mcp.json",
    "codex.toml": ".codex/config.toml",
    "cursor.json": ".cursor/mcp.json",
    "gemini.json": ".gemini/settings.json",
}


@pytest.fixture
def clone(home):
    home.git("api", "init")
    home.write("api/tools/echo.py", Path(ECHO).read_bytes())
    home.env["SKILLMCP_MANIFEST"] = shutil.copy(TEAM / "skillmcp.yaml", home / "api")
    home.cwd = home / "api"
    home.apply()
    return home.cwd


def test_they_are_as_recorded_and_name_no_home(clone):
    for recorded, path in FILES.items():
        written = (clone / path).read_bytes()
        if os.environ.get("UPDATE_GOLDEN"):
            (TEAM / recorded).write_bytes(written)
        assert written == (TEAM / recorded).read_bytes()
        assert not any(text in written for text in (b"${HOME", b"env:HOME", b'"HOME"'))


def test_the_bridge_finds_the_home_without_the_variable(home, clone):
    recipe = Recipe.from_text(json.loads((clone / ".mcp.json").read_bytes())["mcpServers"]["notes"]["args"][1])
    with Bridge(home, recipe) as bridge:
        assert json.loads(bridge.call("inspect"))["argv"] == [str(home / "notes"), f"--db={home.path.as_posix()}/db"]


def test_what_was_written_is_read_back_as_the_manifests_servers(home, clone):
    assert "edited" not in home.ok("list").out
    manifest = (clone / "skillmcp.yaml").read_bytes()
    home.ok("import", "--yes")
    assert (clone / "skillmcp.yaml").read_bytes() == manifest
