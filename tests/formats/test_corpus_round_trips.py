"""Awkward files, and other people's real ones: apply changes only our lines, and destroy restores every byte."""

import pytest
from support.home import corpus
from support.readers import differing_paths, read_jsonc, read_skill, read_toml, read_yaml
from support.texts import only_adds_lines

from reconciler.agents.specs.dsh.patch import Patch
from reconciler.core.skills import OFF
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, read_metadata

SERVERS = """
mcp:
  ours-local: {command: run, args: ["@a/b", "1e3"], env: {OURS: "${OURS}"}}
  ours-remote: {url: "https://example.com/mcp"}
"""
CONFIGS = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
}
as_saved = pytest.mark.parametrize("windows", [False, True], ids=["as-is", "windows"])


def round_trip(home, target, source, windows, manifest):
    """Returns the file's text before and after the apply."""
    content = source.read_bytes()
    home.write(target, content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n").rstrip() if windows else content)
    home.manifest(manifest)
    before, snapshot = home.read(target), home.snapshot()
    home.apply()
    after = home.read(target)
    home.ok("destroy", "--yes")
    assert home.snapshot() == snapshot
    return before, after


@as_saved
@pytest.mark.parametrize("path", corpus("patches/*"))
def test_a_real_patch_only_gains_our_rows(home, path, windows):
    before, after = round_trip(home, ".dsh/cordis.patch.yml", path, windows, SERVERS)
    assert only_adds_lines(before, after)
    old, new = read_yaml(before), read_yaml(after)
    assert differing_paths(old, new) == {(len(old),), (len(old) + 1,)}
    local, remote = (entry["insert"][0]["config"] for entry in new[-2:])
    assert (local["args"], remote["url"]) == (["@a/b", "1e3"], "https://example.com/mcp")


@as_saved
@pytest.mark.parametrize("path", [path for agent in CONFIGS for path in corpus(f"agents/{agent}-*")])
def test_a_real_config_only_gains_our_entries(home, path, windows):
    agent = path.name.partition("-")[0]
    before, after = round_trip(home, CONFIGS[agent], path, windows, f"agents: [{agent}]{SERVERS}")
    assert only_adds_lines(before.replace('"mcpServers": {}', '"mcpServers": {'), after, commas=agent != "codex")
    read, key = (read_toml, "mcp_servers") if agent == "codex" else (read_jsonc, "mcpServers")
    old, new = {key: {}} | read(before), read(after)
    assert differing_paths(old, new) == {(key, "ours-local"), (key, "ours-remote")}
    assert new[key]["ours-local"]["args"] == ["@a/b", "1e3"]


@as_saved
@pytest.mark.parametrize("path", corpus("skills/*"))
def test_a_real_skill_changes_only_in_its_two_flags(home, path, windows):
    head = read_metadata(path.read_bytes(), "SKILL.md", "sample")
    manifest = f"skills: {{{head.name}: off}}\n"
    before, after = round_trip(home, ".dsh/skills/sample/SKILL.md", path, windows, manifest)

    def other_lines(text):
        return [line for line in text.splitlines() if not line.startswith((MODEL_KEY, USER_KEY, "# skillmcp set "))]

    assert other_lines(after) == other_lines(before)
    if head.problem:
        assert after == before
        return
    assert read_metadata(after.encode(), "SKILL.md", "sample").flags == OFF
    planned = read_skill(before)
    planned["keys"] |= {MODEL_KEY: True, USER_KEY: False}
    assert differing_paths(planned, read_skill(after)) == set()


@as_saved
@pytest.mark.parametrize("path", corpus("patches/*"))
def test_switching_off_the_servers_of_a_real_patch_is_undone(home, path, windows):
    before, after = round_trip(home, ".dsh/cordis.patch.yml", path, windows, 'mcp: {"*": off}\n')
    assert only_adds_lines(before, after)
    servers = [row for row in Patch("patch", before).rows if row.server_name and row.data.get("disabled") is not True]
    assert (after != before) == bool(servers)
