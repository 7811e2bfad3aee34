"""The `/skillmcp` command and the switches behind it, against the files. browser/test_inside_dsh.py has the real dsh."""

import json

import pytest
from support.chat import FOLDER, MANIFEST, Chat, code_in, new_chat
from support.dsh_probe import loopback
from support.git_server import GitServer, skill
from support.home import has_mode

from reconciler.agents.specs.dsh.tool_names import offered_name, tools_by_server
from reconciler.core.tools import is_on


@pytest.fixture
def chat(home):
    return new_chat(home)


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        ("off alpha", {"off": ["alpha"]}),
        ("on draft", {"roots": ["revealed"]}),
        ("off db", {"hide": ["db"]}),
        ("on db", {}),
        ("on quiet", {"show": ["quiet"]}),
        ("off db --tool write", {"deny": ["mcp__db__write"]}),
        ("off launched", {"hide": ["launched"]}),
        ("off launched --tool read", {"deny": ["mcp__launched__read"]}),
        ("off data", {"hide": ["db"], "off": ["beta"]}),
        ("off 'd*' --server", {"hide": ["db", "dormant"]}),
    ],
)
def test_a_switch_changes_nothing_but_its_conversation(chat, home, line, effect):
    before, others = home.snapshot(), chat.ok("list", "b")
    chat.ok(line)
    assert chat.effect == effect
    assert (home.snapshot(), chat.ok("list", "b"), home.changes()) == (before, others, [])
    assert has_mode(home / FOLDER / "a/conversation.json", 0o600)
    chat.ok("reset")
    assert (chat.ok("list"), (home / FOLDER / "a").exists()) == (others, False)


def test_list_shows_what_the_conversation_gets_and_its_own_switches_first(chat):
    chat.ok("off db --tool write")
    chat.ok("on draft")
    assert chat.ok("list d").splitlines()[1:4] == [
        "on  server db (this conversation; tools off: write)",
        "on  skill draft (this conversation)",
        "on  group data",
    ]
    everything = chat.ok("list")
    assert {"off server quiet", "off group web", "off skill react"} <= set(everything.splitlines())
    assert "theirs" not in everything


def test_a_group_that_is_on_brings_its_members_and_an_exact_name_beats_it(chat, home):
    chat.ok("on web")
    assert (home / FOLDER / "a/revealed/react/SKILL.md").is_file()
    assert chat.effect["mount"]["dormant"]["config"]["env"] == {"A": {"__jsExpr": "process.env.TOKEN"}}
    assert "plain-looking-value" not in chat.stored
    chat.ok("off dormant")
    assert chat.effect == {"hide": ["dormant"], "roots": ["revealed"]}


def test_a_group_that_is_off_keeps_its_members_off_when_the_manifest_drops_it(chat, home):
    chat.ok("off data")
    home.manifest(MANIFEST.replace("data:", "renamed:"))
    home.apply()
    chat.refresh()
    assert chat.effect == {"hide": ["db"], "off": ["beta"]}
    chat.ok("reset data")
    assert chat.stored is None


def test_a_tool_that_the_bridge_hides_and_a_glob_take_a_copy_of_the_server(chat):
    chat.ok("on narrow --tool write")
    chat.ok("off db --tool 'wr*'")
    assert chat.effect["hide"] == ["db", "narrow"]
    assert chat.effect["mount"]["narrow"]["config"]["command"] == "narrow"
    assert chat.recipe("db")["server"]["tools"] == {"wr*": False}


def test_a_copy_runs_what_was_applied_and_gets_secrets_only_from_an_applied_manifest(chat, home):
    home.manifest(MANIFEST.replace("command: dormant", "command: unreviewed").replace("hunter2", "unreviewed"))
    chat.ok("on dormant")
    assert chat.effect["mount"]["dormant"]["config"]["command"] == "dormant"
    assert "has not been applied" in chat.fails("off vault --tool '*'")
    home.manifest(MANIFEST)
    chat.ok("off vault --tool '*'")
    assert chat.recipe("vault")["secrets"] == {"PASSWORD": {"command": ["echo", "hunter2"]}}


def test_a_switch_follows_its_server_to_the_row_that_a_project_gives_it(chat, home):
    chat.ok("off db --tool write")
    chat.ok("off narrow")
    home.ok("disable", "db", "narrow", "--tool", "read", "--project", "project", "--yes")
    chat.refresh()
    assert sorted(chat.effect["hide"]) == ["narrow", "narrow-project"]
    assert sorted(chat.effect["deny"]) == ["mcp__db-project__write", "mcp__db__write"]


def test_a_server_whose_variable_dsh_lacks_is_refused(chat, home):
    del home.env["TOKEN"]
    assert "server dormant cannot start here: TOKEN is not set" in Chat(home).fails("on dormant")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("off alhpa", "Did you mean alpha?"),
        ("off alpha nothing", "there is no"),
        ("off db --tool wirte", "server db has no tool wirte. Did you mean write?"),
        ("off dormant --tool write", "Its tools are known once it runs."),
        ("off alpha --tool x", "there is no server alpha"),
        ("on theirs", "there is no"),
        ("off launched --tool '*'", "only by name"),
        ("reset alpha", "has no switch for alpha"),
        ("reset ../b", "has no switch"),
        ("with ./nowhere", "nowhere"),
        ("off", "too few words"),
        ("off db --tool", "too few words"),
        ("off db --global", "off has no option --global"),
        ("of db", "Did you mean off"),
        ("off 'db", "a quote that never ends"),
        ("yes 0000", "no plan waits"),
        pytest.param("find " + "x" * 5000, "longer than 4,000", id="long"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(chat, line, cause):
    assert cause in chat.fails(line)


@pytest.mark.parametrize("conversation", [None, "", "..", "../../x", "closed"])
def test_only_a_conversation_that_dsh_reports_can_be_changed(chat, home, conversation):
    assert "dsh does not report this conversation" in chat.fails("off alpha", conversation)
    assert not (home / FOLDER).exists()


def test_a_name_of_two_kinds_needs_its_kind(chat, home):
    home.skill(".dsh/skills/db")
    assert "db is a server and a skill" in chat.fails("off db")
    chat.ok("off db --skill")
    assert chat.effect == {"off": ["db"]}


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": 2}', '{"version": 1, "switches": {"names": 3}}'])
def test_damaged_switches_are_never_taken_for_none(chat, home, text):
    home.write(f"{FOLDER}/a/conversation.json", text)
    assert "cannot be read" in chat.fails("off alpha")
    chat.ok("reset")
    chat.ok("off alpha")


@pytest.fixture
def online(chat, home, tmp_path):
    found = {"skills": [{"id": "acme/tools/pdf", "skillId": "pdf", "name": "pdf", "source": "acme/tools"}]}
    with GitServer(tmp_path / "git") as git, loopback(lambda *_: (200, "application/json", json.dumps(found))) as url:
        git.repository("acme/tools", {f"skills/{name}/SKILL.md": skill(name) for name in ("pdf", "alpha")})
        home.env |= {"SKILLMCP_GITHUB_URL": git.url, "SKILLMCP_SKILLS_URL": url}
        yield Chat(home)


def test_a_temporary_skill_is_a_copy_that_lasts_until_it_is_reset(online, home):
    before = home.snapshot()
    online.ok("off '*' --skill")
    online.ok("with acme/tools@pdf")
    online.ok("with acme/tools@alpha")
    assert home.read(f"{FOLDER}/a/taken/pdf/SKILL.md") == skill("pdf")
    assert (online.effect["roots"][0], {"pdf", "alpha"} & set(online.effect["off"])) == ("taken", set())
    online.ok("off pdf")
    assert "pdf" in online.effect["off"]
    online.ok("reset pdf")
    assert [path.name for path in (home / FOLDER / "a/taken").iterdir()] == ["alpha"]
    assert home.snapshot() == before


def test_find_and_install_write_only_the_plan_that_was_shown(online, home):
    assert "acme/tools@pdf (skill)" in online.ok("find pdf --skill")
    before, plan = home.snapshot(), online.ok("install acme/tools@pdf --project")
    assert "+ skill pdf" in plan
    assert home.snapshot() == before
    assert "no plan waits" in online.fails(code_in(plan), "b")
    online.ok(code_in(plan))
    assert (home / "project/.dsh/skills/pdf/SKILL.md").is_file()
    assert "on  skill pdf" in online.ok("list", "b")

    stale = online.ok("off db --project")
    home.ok("disable", "alpha", "--yes")
    assert "has changed since this was shown" in online.fails(code_in(stale))
    online.ok(code_in(online.ok("off db --project")))
    assert "off server db" in online.ok("list", "b")


def test_the_reason_for_a_failure_holds_no_secret(chat):
    chat.report(dormant="refused plain-looking-value", launched="refused anything")
    connections = chat.agent.connections()
    assert (connections["dormant"].reason, connections["launched"].reason) == ("refused ***", "")


@pytest.mark.parametrize("tool", ["read", "a__b", "admin.users_list", "fs/read", "é.a/b", "x" * 70, "id_0123456789ab"])
def test_a_switch_for_the_name_that_dsh_offers_reaches_the_tool(tool):
    [[found]] = tools_by_server([offered_name("a__db", tool)], {"a", "a__db"}).values()
    assert not is_on({found: False}, tool)
    assert is_on({found: False}, "other")
    assert found == tool or tool in ("é.a/b", "x" * 70)
