"""`list`."""

import pytest
from rich.cells import cell_len
from support.listing import furnish

from reconciler.core.layers import Kind
from reconciler.core.skills import USER_ONLY
from reconciler.ops.inventory import Item, Status
from reconciler.ops.list import Listing, Row
from reconciler.render.colours import plain
from reconciler.render.listing import listing_lines


def listed(home, *options, keys=("name", "state", "status", "layer")):
    return [tuple(item[key] for key in keys) for item in home.ok("list", "--format", "json", *options).json["items"]]


def test_list_says_what_is_managed_external_shadowed_or_broken(home):
    furnish(home)
    assert listed(home) == [
        ("bad", "off", "broken", "global"),
        ("deploy", "user only", "managed", "global"),
        ("deploy", "on", "shadowed", "global"),
        ("review", "on", "managed", "global"),
        ("docs", "on", "managed", "global"),
        ("theirs", "on", "external", "global"),
    ]
    assert "skill review on mine About review." in " ".join(home.ok("list").out.split())


def test_list_follows_the_working_directory_and_the_session(home):
    furnish(home)
    assert ("scratch", "on", "managed", "session:focus") in listed(home, "--session", "focus")
    home.cwd = home / "app"
    assert listed(home, "review")[0] == ("review", "off", "managed", "project:~/app")
    assert listed(home, "docs", keys=("state",)) == [("off",)]


@pytest.mark.parametrize(
    ("query", "names"),
    [("REVIEW", ["review"]), ("about dep", ["deploy"] * 2), (".agents/", ["deploy"]), ("canary", [])],
)
def test_a_query_searches_names_descriptions_and_paths_but_no_secret(home, query, names):
    furnish(home)
    assert [name for name, *_ in listed(home, query)] == names


def test_a_servers_settings_are_masked(home):
    furnish(home)
    for command in ("list", "show theirs"):
        for format in ("text", "json"):
            out = home.ok(*command.split(), "--format", format).out
            assert "--token" in out
            assert "canary" not in out


@pytest.mark.parametrize("command", [["list"], ["show", "x"], ["check"]])
def test_a_mistyped_profile_is_an_error(home, command):
    home.manifest("version: 1\n")
    assert "there is no profile wbe" in home.fails(*command, "--profile", "wbe")
    (home / ".dsh/profiles/own").mkdir(parents=True)
    home.ok("list", "--profile", "own")


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ("--kind server", ["docs", "theirs"]),
        ("--state broken --state shadowed", ["bad", "deploy"]),
        ("--state user-only", ["deploy"]),
        ("--state off", ["spare"]),
        ("--state external --kind mcp", ["theirs"]),
        ("--source mine", ["review"]),
        ("--source manifest", ["docs"]),
        ("--source ~/.agents/skills", ["deploy"]),
        ("--source mine --state off --project app", ["review", "spare"]),
    ],
)
def test_filters_narrow_the_table_and_the_json_alike(home, filters, names):
    furnish(home)
    assert [name for name, *_ in listed(home, *filters.split())] == names
    table = home.ok("list", *filters.split()).out.partition("\n\n")[0]
    assert [line.split()[1] for line in table.splitlines()[1:]] == names


def test_a_mistyped_source_is_an_error(home):
    furnish(home)
    assert "Did you mean mine" in home.fails("list", "--source", "mien")


def test_a_row_that_one_agent_matches_still_shows_the_others(home):
    home.skill(".claude/skills/a")
    home.skill(".dsh/skills/a", "userInvocable: false\n")
    home.manifest("agents: [dsh, claude]")
    assert home.ok("list", "--state", "broken").out.splitlines()[1].split()[:4] == ["skill", "a", "broken", "on*"]


def test_ten_agents_and_wide_characters_fit_80_columns():
    agents = ["dsh", "claude", "codex", "cursor", "gemini", "opencode", "copilot", "qwen", "kimi", "cline"]
    rows = []
    for name in ("a-name-that-is-rather-long-" * 2, "技能" * 18):
        item = Item("dsh", Kind.SKILL, name, USER_ONLY, Status.EXTERNAL, None, "", "~/.agents/skills")
        rows.append(Row(Kind.SKILL, name, dict.fromkeys(agents, item), item))
    for agent in agents:  # no two are alike, so none share a column
        rows.append(Row(Kind.SKILL, agent, {agent: item}, item))
    lines = list(listing_lines(Listing(agents, [], rows), 80, plain))
    assert max(map(cell_len, lines)) <= 80
    assert lines[0].split()[2:] == ["DSH", "CLA", "COD", "CUR", "GEM", "OPE", "COP", "QWE", "KIM", "CLI"]
    assert lines[2].count("usr*") == 10
    assert "usr = only you can invoke it" in lines


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("codex", ".codex/config.toml", '[mcp_servers."my server"]\ncommand = "x"\n'),
        ("claude", ".claude.json", '{"mcpServers": {"workspace": {"command": "x"}}}'),
    ],
)
def test_a_server_whose_name_its_agent_refuses_is_broken_and_is_not_imported(home, agent, path, text):
    home.write(path, text)
    home.manifest(f"agents: [{agent}]\n")
    assert [item["status"] for item in home.ok("list", "--format", "json").json["items"]] == ["broken"]
    assert "does not start a server of this name" in home.ok("import", "--yes").err
    assert home.changes() == []
