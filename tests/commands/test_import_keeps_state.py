"""`import` changes nothing that an agent gets: with groups, `as`, odd names, settings and broken files."""

import pytest
from support.home import quoted
from support.needs import needs
from support.parts import assert_has
from support.rows import MANIFEST, declared, states
from support.sight import link
from support.whole_machine import dump, gets, install_agents, rebuilt, take_over

MINE = "sources: {mine: ./skills}\n"


def applied(home, text, *skills):
    for name in skills:
        home.skill(f"dotfiles/skills/{name}")
    (home / "app").mkdir(exist_ok=True)
    install_agents(home, "claude")
    home.manifest(text)
    home.apply()


def everywhere(home):
    return gets(home).keys(), gets(home, "--project", "app").keys()


def import_and_apply(home, *words):
    result = home.ok("import", *words, "--yes")
    home.apply()
    return result


def upstream(home, *folders):
    for folder in folders:
        home.skill(f"up/{folder}".rstrip("/."), name="suite" if folder == "." else folder.rpartition("/")[2])
    home.git("up", "init", "-q")
    commit(home)
    return (home / "up").as_uri()


def commit(home):
    home.git("up", "add", "-A")
    home.git("up", "commit", "-qm", "Change")


@pytest.mark.parametrize("wider", ["skills: {noisy: off}", "groups: {web: {mcp: [docs]}}"])
def test_a_teams_manifest_with_something_global_takes_nothing_personal(home, wider):
    home.skill(".claude/skills/diary")
    dump(home, ".claude.json", mcpServers={"bank": {"command": "bank"}})
    home.manifest(f"agents: [claude]\n{wider}\nprojects: {{.: {{mcp: {{docs: {{command: docs}}}}}}}}\n")
    home.git("dotfiles", "init", "-q")
    result = home.ok("import", "--yes")
    assert (result.out, "a team's manifest" in result.err) == ("No changes.\n", True)


@pytest.mark.parametrize(
    "rules",
    [
        "groups: {web: {skills: [mine/a]}}",
        "skills: {mine/a: on}\ngroups: {web: {skills: [a], enabled: off}}",
        "groups: {web: {skills: [mine/*], enabled: off}}\nprojects: {~/app: {groups: {web: on}}}",
        "mcp: {db: {command: db}}\ngroups: {web: {skills: [own], mcp: [db, w*], enabled: off}}",
        "projects: {~/app: {groups: {web: {skills: [own], mcp: [w*], enabled: off}}}}",
        "projects: {~/app: {skills: {mine/*: on}}}",
        "profiles: {web: {mcp: {x: {command: x}}}}",
    ],
)
@pytest.mark.parametrize("has_a_copy", [False, True])
def test_agents_that_join_keep_what_they_have_and_get_no_more(home, rules, has_a_copy):
    applied(home, f"agents: [claude]\n{MINE}{rules}\n", "a")
    (home / ".dsh/profiles/web").mkdir(parents=True)
    for name in ("own", "a") if has_a_copy else ("own",):
        home.skill(f".gemini/skills/{name}")
    dump(home, ".gemini/settings.json", mcpServers={"db": {"command": "db"}, "webby": {"command": "w"}})
    before = everywhere(home)
    import_and_apply(home)
    assert everywhere(home) == before
    assert states(home, "--agent", "dsh", "--profile", "web") == {}
    assert home.ok("import", "--yes").out == "No changes.\n"
    assert gets(rebuilt(home)).keys() == before[0]


def test_what_a_group_that_is_off_would_cover_stays_on(home):
    applied(home, f"agents: [claude]\n{MINE}groups: {{own: {{skills: [mine/*], mcp: [git*], enabled: off}}}}\n", "a")
    home.skill(".claude/skills/hand")
    dump(home, ".claude.json", mcpServers={"github": {"command": "gh"}})
    import_and_apply(home)
    assert states(rebuilt(home), "--agent", "claude") == {"hand": "on", "github": "on"}


def test_sharing_does_not_beat_a_group_that_is_off(home):
    rules = "skills: {mine/a: {agents: [claude]}}\ngroups: {risky: {skills: [a], enabled: off}}\n"
    applied(home, f"agents: [claude, codex]\n{MINE}{rules}", "a")
    home.ok("import", "--share", "--yes")
    assert home.changes() == []


def test_sharing_widens_a_group_and_keeps_a_new_name(home):
    rules = "skills: {mine/ui: {as: my-ui}}\ngroups: {web: {skills: [mine/a]}}\n"
    applied(home, f"agents: [claude]\n{MINE}{rules}", "a", "ui")
    install_agents(home, "codex")
    import_and_apply(home)
    import_and_apply(home, "--share")
    assert states(home, "--agent", "codex") == {"a": "on", "my-ui": "on"}
    assert declared(home)["skills"] == {"mine/ui": {"as": "my-ui"}}


def test_sharing_passes_over_a_broken_agent_and_what_an_extension_provides(home):
    install_agents(home, "dsh", "claude", "codex")
    dump(home, ".claude.json", mcpServers={"db": {"command": "db"}})
    extension = {"name": "e", "version": "1", "mcpServers": {"db": {"command": "other"}}}
    dump(home, ".gemini/extensions/e/gemini-extension.json", **extension)
    home.ok("import", "--yes")
    home.write(".codex/config.toml", "[broken")
    assert "left out all of codex" in home.ok("import", "--share", "--yes").err
    assert declared(home)["mcp"]["db"]["agents"] == ["dsh", "claude"]


def test_a_skill_with_the_old_name_of_a_renamed_one_leaves_that_alone(home):
    url = upstream(home, "ui")
    applied(home, f"agents: [claude]\nsources: {{work: '{url}'}}\nskills: {{work/ui: {{as: work-ui}}}}\n")
    home.git(".", "clone", "-q", url, "clone")
    link(home, ".claude/skills/ui", home / "clone/ui")
    import_and_apply(home)
    assert states(home, "--agent", "claude") == {"ui": "on", "work-ui": "on"}
    home.write(".claude/skills/work-ui/SKILL.md", home.read(".claude/skills/work-ui/SKILL.md") + "More.\n")
    home.ok("import", "work-ui", "--yes")
    home.ok("validate")


@pytest.mark.parametrize("agents", ["claude", "claude, codex"])
def test_an_agents_own_skill_never_replaces_one_in_a_group_that_is_off(home, agents):
    applied(home, f"agents: [{agents}]\n{MINE}groups: {{web: {{skills: [mine/ui], enabled: off}}}}\n", "ui")
    home.skill(".codex/skills/ui", body="Different.\n")
    said = home.ok("import", "--yes").err
    home.run("import", "ui", "--yes")
    assert "Different." not in home.read("dotfiles/skills/ui/SKILL.md")
    is_taken = (home / "dotfiles/skills-codex/ui").exists()
    assert (is_taken, "left out skill ui" in said) == (agents == "claude", agents != "claude")


def test_a_name_takes_in_what_the_whole_import_would(home):
    home.skill(".claude/skills/x", body="One.\n")
    home.skill(".codex/skills/x", body="Two.\n")
    home.manifest("agents: [claude, codex]\nskills: {x: {model: on}}\n")
    before = gets(home)
    import_and_apply(home, "x")
    assert gets(rebuilt(home)) == before


def test_a_clones_skill_with_a_link_into_its_repository_is_pinned_whole(home):
    home.write("up/shared/s.md", "Shared.\n")
    (home / "up/skills/a").mkdir(parents=True)
    (home / "up/skills/a/s.md").symlink_to("../../shared/s.md")
    home.git(".", "clone", "-q", upstream(home, ".", "skills/a", "skills/b"), "clone")
    home.write("clone/skills/b/node_modules/x/index.js", "")
    for name in "ab":
        link(home, f".claude/skills/{name}", home / "clone/skills" / name)
    said = import_and_apply(home).err
    assert list(declared(home)["skills"]) == ["up/a", "mine/b"]
    assert "a pinned copy would lack installed packages: b" in said
    assert rebuilt(home).read(".claude/skills/a/s.md") == "Shared.\n"


@pytest.mark.parametrize("is_a_skill_at_first", [True, False])
def test_update_deletes_nothing_from_a_clone_that_upstream_has(home, is_a_skill_at_first):
    home.write("up/part/run.sh", "true\n")
    home.git(".", "clone", "-q", upstream(home, ".", *["part"][:is_a_skill_at_first]), ".claude/skills/suite")
    import_and_apply(home)
    home.skill("up/part")
    home.write("up/README.md", "New.\n")
    commit(home)
    home.ok("update", "--yes")
    assert home.read(".claude/skills/suite/part/run.sh") == "true\n"
    assert home.changes() == []


def test_update_switches_off_the_older_skill_in_a_clone_of_many(home):
    home.git(".", "clone", "-q", upstream(home, "skills/bb"), ".codex/skills/pack")
    import_and_apply(home)
    home.skill("up/skills/bb", body="Newer.\n")
    commit(home)
    home.ok("update", "--yes")
    assert gets(home) == {("codex", "skill", "bb"): {("on", "\nNewer.\n")}}
    assert (home.changes(), home.git(".codex/skills/pack", "status", "--short")) == ([], "")


@pytest.mark.parametrize("is_stored_already", [False, True])
def test_a_file_that_holds_a_stored_value_stays_behind(home, is_stored_already):
    dump(home, ".claude.json", mcpServers={"x": {"command": "x", "env": {"X_KEY": "canary-plain-words"}}})
    if is_stored_already:
        home.ok("import", "--yes")
    home.skill(".claude/skills/db")
    home.write(".claude/skills/db/run.py", "run('canary-plain-words')\n")
    home.skill(".claude/skills/inline", body="Say canary-plain-words.\n")
    assert_has(home.ok("import", "--yes").err, "run.py (line 1", "left out skill inline")
    assert "canary" not in "".join(path.read_text() for path in (home / "dotfiles").rglob("*") if path.is_file())


@needs("POSIX file names")
def test_a_skill_keeps_the_name_that_its_folder_gives_it(home):
    for folder in ("PDF_Tool", "git:commit", "Release Notes"):
        home.skill(f".claude/skills/{folder}")
    home.skill(".claude/skills/deploy", name="ship-it")
    take_over(home)
    assert declared(home)["skills"]["mine/ship-it"] == {"folder": "deploy"}
    other = rebuilt(home)
    assert gets(other) == gets(home)
    other.ok("disable", "ship-it", "--yes")
    assert not (other / ".claude/skills/deploy").exists()
    other.ok("enable", "ship-it", "--yes")
    assert gets(other) == gets(home)


@pytest.mark.parametrize("rule", ["mine/a: {folder: ../x}", "mine/a: {folder: .git}", "mine/*: {folder: x}"])
def test_a_folder_is_one_name_for_one_skill(home, rule):
    home.manifest(f"{MINE}skills:\n  {rule}\n")
    assert_has(home.fails("plan"), "skillmcp.yaml:", "folder")


def test_two_skills_that_a_manifest_would_call_the_same_are_both_named(home):
    for folder in ("c!", "c+"):
        home.skill(f".claude/skills/{folder}")
    assert home.ok("import", "--yes").err.count("this one name for Claude Code's c! and c+") == 2


def test_a_skill_that_is_denied_or_off_in_a_project_does_not_come_on_elsewhere(home):
    for name in ("quiet", "danger", "noisy"):
        home.skill(f".claude/skills/{name}")
    home.skill("app/.claude/skills/local")
    dump(home, ".claude/settings.json", skillOverrides={"quiet": "name-only"}, permissions={"deny": ["Skill(danger)"]})
    dump(home, "app/.claude/settings.local.json", skillOverrides={"noisy": "off"})
    dump(home, ".claude.json", projects={str(home / "app"): {}})
    assert_has(take_over(home).err, "denial of danger", "skillOverrides for quiet", "skill local of ~/app")
    other = rebuilt(home)
    (other / "app").mkdir()
    other.apply()
    assert states(other, "--agent", "claude", "--project", "app") == {"quiet": "on", "noisy": "off"}


def test_projects_are_found_through_any_agent_and_a_broken_one_stops_no_other(home):
    home.write("old/.mcp.json", "{broken")
    servers = {"mcpServers": {"x": {"command": "x"}}}
    dump(home, ".claude.json", projects={str(home / "old"): servers, str(home.path): servers})
    home.write("cx/.codex/config.toml", '[mcp_servers.y]\ncommand = "y"\n')
    home.write(".codex/config.toml", f'[projects.{quoted(home / "cx")}]\ntrust_level = "trusted"\n')
    assert "left out the servers of claude in ~/old" in home.ok("import", "--yes").err
    assert (declared(home)["agents"], sorted(declared(home)["projects"])) == (["claude", "codex"], ["~", "~/cx"])


def test_a_name_starts_a_manifest_for_the_agents_that_are_there(home):
    home.skill(".claude/skills/My_Skill")
    home.skill(".claude/skills/My_Leak", body="Use ghp_" + "a1B2c3" * 6 + ".\n")
    home.ok("import", "My_Skill", "--yes")
    assert (declared(home)["agents"], home.changes()) == (["claude"], [])
    assert "credential" in home.fails("import", "My_Leak", "--yes")
    assert "leak" not in home.read(MANIFEST)


def test_undo_shows_each_of_two_skills_with_one_name(home):
    for agent in ("claude", "gemini"):
        home.skill(f".{agent}/skills/a", body=f"For {agent}.\n")
    home.ok("import", "--yes")
    changes = home.ok("undo", "--yes", "--format", "json").json["changes"]
    deleted = {one["path"] for one in changes if one["action"] == "delete"}
    assert deleted == {str(home / "dotfiles" / folder / "a") for folder in ("skills", "skills-gemini")}
