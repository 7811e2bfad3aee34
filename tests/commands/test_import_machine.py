"""`import` with no argument: the whole machine comes in, nothing changes for any agent, and it can be rebuilt."""

import cProfile
import os
import re

import pytest
from support.home import quoted
from support.parts import assert_has
from support.rows import MANIFEST, PATCH, declared, row, states, stored
from support.sight import link, sight
from support.whole_machine import AGENTS, dump, gets, install_agents, outside_dotfiles, rebuilt, take_over

OFF = "disable-model-invocation: true\nuser-invocable: false\n"
USER_ONLY = "disable-model-invocation: true\n"


@pytest.fixture
def lived_in(home):
    """15 servers and 68 skills, over four agents."""
    hub = {"command": "hub", "env": {"HUB_TOKEN": "canary-hub"}}
    notes = {"command": "notes", "args": [str(home / "notes")]}
    home.write(
        PATCH, "# by hand\n" + row("hub", **hub) + row("db", command="db") + row("idle", "disabled: true", command="i")
    )
    remote = {"linear": {"type": "http", "url": "https://linear.test/mcp", "oauth": {"clientId": "abc"}}}
    remote["old"] = {"type": "sse", "url": "https://old.test/events"}
    remote["docs"] = {
        "type": "http",
        "url": "https://docs.test/mcp",
        "headers": {"Authorization": "Bearer canary-d0cs"},
    }
    servers = {"hub": hub, "notes": notes, "fs": {"command": "fs"}, "acme.design": {"command": "design"}, **remote}
    dump(home, ".claude.json", theme="dark", mcpServers=servers)
    dump(home, ".claude/settings.json", permissions={"deny": ["mcp__fs__write"]}, skillOverrides={"c1": "off"})
    home.write(
        ".codex/config.toml",
        """
        # mine
        [mcp_servers.fs]
        command = "fs"
        enabled_tools = ["read"]

        [mcp_servers.db]
        command = "db"
        enabled = false

        [mcp_servers.search]
        command = "search"
        cwd = "/srv"

        [mcp_servers.hub]
        command = "docker"
        args = ["run", "hub"]
        """,
    )
    simple = {name: {"command": name} for name in ("maps", "time", "git", "mail", "muted")}
    dump(home, ".gemini/settings.json", mcpServers=simple, mcp={"excluded": ["muted"]}, skills={"disabled": ["a1"]})
    for root, count in ((".claude", 40), (".codex", 8), (".dsh", 8), (".agents", 8), (".gemini", 4)):
        for number in range(count):
            name = f"{root[1:3] if root == '.codex' else root[1]}{number}"
            home.skill(f"{root}/skills/{name}")
            home.write(f"{root}/skills/{name}/notes.md", name)
    home.write(".claude/skills/c2/.env", "KEY=canary-env\n").chmod(0o600)
    return home


def test_a_whole_machine_comes_in_and_is_rebuilt_elsewhere(lived_in):
    before = gets(lived_in)
    result = take_over(lived_in)
    manifest = declared(lived_in)
    assert (manifest["agents"], len(manifest["mcp"]), len(manifest["skills"])) == (
        ["dsh", "claude", "codex", "gemini"],
        15,
        68,
    )
    in_dotfiles = [path.read_text() for path in (lived_in / "dotfiles").rglob("*") if path.is_file()]
    assert "canary" not in "".join([*in_dotfiles, result.text])
    assert str(lived_in.path) not in lived_in.read(MANIFEST)
    assert lived_in.read(".claude/skills/c2/.env") == "KEY=canary-env\n"

    other = rebuilt(lived_in)
    assert gets(other).keys() == before.keys()
    for agent in manifest["agents"]:
        assert sight(other, agent) == sight(lived_in, agent)
    assert quoted(other / "notes") in other.read(".claude.json")
    assert "mcp__fs__write" in other.read(".claude/settings.json")
    assert_has(other.read(".codex/config.toml"), 'enabled_tools = ["read"]', 'command = "docker"')


def test_the_output_is_short_and_says_once_how_to_share(lived_in):
    result = lived_in.ok("import", "--yes")
    of_servers = lived_in.read(MANIFEST).partition("\nmcp:")[2].count("\n")
    assert len(result.text.splitlines()) - of_servers < 45, result.text
    assert_has(result.out, "68 skills in ~/dotfiles/skills", "and 33 more): {agents: [claude]}")
    [advice] = re.findall(r"`skillmcp (.*share.*)`", result.err)
    assert len(lived_in.ok(*advice.split(), "--yes").text.splitlines()) - of_servers < 45
    lived_in.apply()
    on = {agent: states(lived_in, "--agent", agent) for agent in declared(lived_in)["agents"]}
    for name in ("c0", "co0", "d0", "g0", "a0", "maps", "linear", "old", "docs", "fs", "hub"):
        assert [agent for agent in on if on[agent].get(name) != "on"] == [], name
    assert [on["codex"]["db"], on["gemini"]["a1"], on["claude"]["c1"], on["dsh"].get("c1", "off")] == ["off"] * 4
    assert declared(lived_in)["mcp"]["fs"]["tools"] == {"write": "off"}


def test_undo_gives_back_every_byte(lived_in):
    before = lived_in.snapshot()
    lived_in.ok("import", "--yes")
    lived_in.apply()
    lived_in.ok("undo", "2", "--yes")
    lived_in.ok("undo", "1", "--yes")
    assert (lived_in.snapshot(), stored(lived_in)) == (before, {})


def test_one_name_can_be_shared_alone(lived_in):
    lived_in.ok("import", "--yes")
    lived_in.apply()
    lived_in.ok("import", "--share", "maps", "g[01]", "--yes")
    assert {change[4] for change in lived_in.changes()} == {"maps", "g0", "g1"}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_new_manifest_names_just_the_agents_that_are_there(home, agent):
    install_agents(home, agent)
    home.skill(".agents/skills/x")
    take_over(home)
    assert declared(home)["agents"] == [agent]


def test_a_further_agent_gets_nothing_that_the_manifest_had(home):
    home.skill("dotfiles/skills/a")
    home.skill("dotfiles/skills/b")
    home.skill(".dsh/skills/loud")
    (home / "app").mkdir()
    home.manifest("""
        agents: [dsh]
        sources: {mine: ./skills}
        skills:
          mine/*: on  # all of them
          loud: off
        mcp:
          x: {command: x}
          y: {command: y}
        projects: {~/app: {mcp: {x: off}}}
        """)
    home.apply()
    for name in ("b", "c", "loud"):
        home.skill(f".claude/skills/{name}")
    dump(home, ".claude.json", mcpServers={"y": {"command": "y"}})
    before = gets(home)
    home.ok("import", "--yes")
    home.apply()
    assert gets(home) == before
    assert "# all of them" in home.read(MANIFEST)
    assert declared(home)["mcp"]["y"] == {"command": "y"}
    home.ok("import", "--share", "--yes")
    home.apply()
    assert states(home, "--agent", "claude") == dict.fromkeys(["a", "b", "c", "loud", "x", "y"], "on")
    assert states(home, "--agent", "claude", "--project", "app")["x"] == "off"


def test_one_skill_name_with_different_files_stays_different(home):
    install_agents(home)
    for agent in ("dsh", "claude", "codex"):
        home.skill(f".{agent}/skills/x", body=f"For {agent}.\n")
    home.skill(".gemini/skills/x", body="For dsh.\n")
    before = gets(home)
    take_over(home)
    assert declared(home)["skills"]["mine/x"] == {"agents": ["dsh", "gemini"]}
    assert gets(rebuilt(home)) == before


@pytest.mark.parametrize("keys", ["", USER_ONLY, OFF, "user-invocable: false\n"])
@pytest.mark.parametrize("root", [*AGENTS, "agents"])
def test_each_agent_keeps_the_state_that_a_skills_flags_give_it(home, root, keys):
    install_agents(home)
    home.skill(f".{root}/skills/x", keys)
    before = gets(home)
    result = take_over(home)
    if "left out" in result.err:
        assert (root, "in one folder" in result.err) == ("codex", True)
    else:
        others = [agent for agent in AGENTS if agent != "cursor"]  # which also reads the copies of two others
        assert gets(rebuilt(home), agents=others) == {key: one for key, one in before.items() if key[0] in others}


def test_a_skill_in_the_shared_folder_is_left_there_and_follows_its_source(home):
    install_agents(home, "codex", "gemini", "cursor")
    home.skill(".agents/skills/x")
    files = outside_dotfiles(home)
    take_over(home)
    assert (outside_dotfiles(home), home.report().warnings) == (files, [])
    home.skill("dotfiles/skills/x", body="Edited.\n")
    home.apply()
    assert gets(home)["codex", "skill", "x"] == {("on", "\nEdited.\n")}


@pytest.mark.parametrize(
    "path", [".dsh/skills/other", ".claude/skills/other", ".codex/skills/pack/x", ".gemini/skills/other"]
)
def test_a_skill_in_a_folder_of_another_name_stays_there(home, path):
    home.skill(path, name="x")
    take_over(home)
    assert home.read("dotfiles/skills/x/SKILL.md") == home.read(f"{path}/SKILL.md")


@pytest.mark.parametrize("target", [".agents/skills", "dotfiles/skills", "dotfiles/claude"])
def test_a_root_that_is_a_link(home, target):
    install_agents(home)
    home.skill(f"{target}/x")
    home.skill(".gemini/skills/y")
    link(home, ".claude/skills", home / target)
    before = gets(home)
    take_over(home)
    assert gets(rebuilt(home)).keys() == before.keys()


def test_one_bad_item_is_named_and_stops_no_other(home):
    home.skill(".dsh/skills/good")
    home.skill(".dsh/skills/broken", "userInvocable: false\n")
    home.skill(".dsh/skills/leaky", body="Use ghp_" + "a1B2c3" * 6 + ".\n")
    home.skill(".codex/skills/twice")
    home.skill(".codex/skills/old/twice", body="Older.\n")
    home.write(".gemini/settings.json", "{")
    servers = {"good": {"command": "x"}, "untyped": {"url": "https://a.test"}, "here": {"command": "./x"}}
    dump(home, ".claude.json", mcpServers=servers)
    said = home.ok("import", "--yes").err
    names = ["skill broken", "skill leaky", "skill twice", "all of gemini", "server untyped", "server here"]
    assert_has(said, *(f"left out {name}: " for name in names))
    manifest = declared(home)
    assert (list(manifest["skills"]), list(manifest["mcp"])) == (["mine/good"], ["good"])
    assert (manifest["agents"], home.changes()) == (["dsh", "claude", "codex"], [])


def test_private_files_stay_with_their_own_copies(home):
    for agent in ("dsh", "claude"):
        home.skill(f".{agent}/skills/x")
        home.write(f".{agent}/skills/x/.env", f"KEY=canary-{agent}\n")
    home.write(".claude/skills/x/node_modules/left-pad/index.js", "")
    take_over(home)
    assert [home.read(f".{agent}/skills/x/.env") for agent in ("dsh", "claude")] == [
        "KEY=canary-dsh\n",
        "KEY=canary-claude\n",
    ]
    assert {path.name for path in (home / "dotfiles").rglob("*") if path.is_file()} == {"skillmcp.yaml", "SKILL.md"}
    assert (home / ".claude/skills/x/node_modules/left-pad/index.js").exists()


def test_bundled_skills_and_tracked_project_files_are_not_the_users(home):
    install_agents(home, "dsh", "claude")
    home.env["DSH_BUNDLED_SKILL_DIR"] = str(home.skill("bundled/x").parent.parent)
    home.skill(".claude/plugins/cache/market/kit/1/skills/y")
    dump(home, "app/.mcp.json", mcpServers={"team": {"command": "x"}})
    home.git("app", "init", "-q")
    home.git("app", "add", ".")
    home.cwd = home / "app"
    assert "left to its repository" in take_over(home).err
    assert [declared(home).get(key) or None for key in ("skills", "mcp", "projects")] == [None] * 3
    assert "no skill of your own" in home.fails("import", "~/.claude/plugins", "--yes")


def test_the_work_grows_in_step_with_the_number_of_skills(home):
    """Counts of calls, which unlike times are the same on a busy machine."""
    install_agents(home)
    calls = []
    for count in (50, 200):
        for number in range(count):
            home.skill(f".{('claude', 'agents')[number % 2]}/skills/s{number}")
        with cProfile.Profile() as profile:
            home.run("import")
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    assert calls[1] < 4.2 * calls[0]


def test_several_names_globs_and_folders(home):
    home.manifest("agents: [dsh, claude]\n")
    for name in ("react-a", "react-b", "vue", "other"):
        home.skill(f".claude/skills/{name}")
    home.skill("library/deep/loose")
    home.write(PATCH, row("db-a", command="a") + row("db-b", command="b") + row("web", command="w"))
    home.ok("import", "react-*", "vue", "db-?", "~/library", "--yes")
    only_claude = {f"mine/{name}": {"agents": ["claude"]} for name in ("react-a", "react-b", "vue")}
    assert declared(home)["skills"] == only_claude | {"mine/loose": "on"}
    assert list(declared(home)["mcp"]) == ["db-a", "db-b"]
    assert "there is no" in home.fails("import", "web", "nothing-*", "--yes")
    home.ok("import", "~/.claude/skills", "--yes")
    assert sorted(os.listdir(home / "dotfiles/skills")) == ["loose", "other", "react-a", "react-b", "vue"]
    assert {change[4] for change in home.changes()} == {"loose"}


def test_a_project_that_one_agent_knows_is_searched_for_every_agents_servers(home):
    install_agents(home, "gemini")
    dump(home, "app/.gemini/settings.json", mcpServers={"maps": {"command": "maps"}})
    dump(home, ".claude.json", projects={str(home / "app"): {"mcpServers": {"db": {"command": "db"}}}})
    take_over(home)
    assert list(declared(home)["projects"]["~/app"]["mcp"]) == ["db", "maps"]


@pytest.mark.parametrize("what", ["x", "x*"])
@pytest.mark.parametrize(("agent", "folder"), [("dsh", "skills"), ("claude", "skills-claude")])
def test_a_hand_edit_of_one_of_two_skills_with_one_name_goes_to_its_own_folder(home, what, agent, folder):
    home.manifest("agents: [dsh, claude]\n")
    home.skill(".dsh/skills/x", body="For dsh.\n")
    home.ok("import", "x", "--yes")
    home.skill(".claude/skills/x", body="For Claude Code.\n")
    home.ok("import", what, "--yes")
    edited = home.skill(f".{agent}/skills/x", body="Edited.\n")
    before, text = gets(home), home.read(MANIFEST)
    home.ok("import", what, "--yes")
    home.apply()
    assert (gets(home), home.read(MANIFEST)) == (before, text)
    assert home.read(f"dotfiles/{folder}/x/SKILL.md") == edited.read_text()
