"""Commands that edit the manifest change only what they are about, and leave one that plans."""

import json
import shutil

import pytest
from support.rows import MANIFEST, PATCH, declared, row, states, stored

USER_ONLY = "disable-model-invocation: true\n"


@pytest.mark.parametrize("keys", [USER_ONLY, "user-invocable: false\n", ""], ids=["user only", "model only", "both"])
def test_enable_gives_back_the_authors_flags_on_a_machine_with_no_ledger(home, keys):
    file = home.skill(".dsh/skills/deploy", keys)
    home.manifest("version: 1\n")
    before = states(home)
    home.ok("disable", "deploy", "--yes")
    shutil.rmtree(home / ".local")
    home.apply()
    home.ok("enable", "deploy", "--yes")
    assert states(home) == before
    assert "skillmcp" not in file.read_text()


@pytest.mark.parametrize(("override", "state"), [("off", "off"), ("user-invocable-only", "user only")])
def test_import_keeps_the_state_that_a_skill_has_for_its_agent(home, override, state):
    home.skill(".claude/skills/a")
    home.write(".claude/settings.json", json.dumps({"skillOverrides": {"a": override}}))
    home.manifest("agents: [claude]\n")
    assert states(home) == {"a": state}
    home.ok("import", "a", "--yes")
    home.apply("--overwrite", "a")
    assert states(home).get("a", "off") == state


@pytest.mark.parametrize("flags", [(), ("--model",), ("--user",)])
@pytest.mark.parametrize("glob", ["b/*", "a/*", "*", "x*"])
def test_switching_a_glob_off_and_on_again_means_what_it_meant(home, glob, flags):
    for folder in ("a/x", "a/y", "b/x", "b/z"):
        home.skill(f"dotfiles/{folder}")
    home.skill("dotfiles/b/quiet", USER_ONLY)
    home.manifest("sources: {a: ./a, b: ./b}\nskills:\n  a/*: on\n  b/*: on\n  b/x: off\n")
    home.apply()
    before = states(home), (home / ".dsh/skills/x").resolve()
    home.ok("disable", glob, "--yes", *flags)
    assert states(home) != before[0]
    home.ok("enable", glob, "--yes", *flags)
    assert (states(home), (home / ".dsh/skills/x").resolve()) == before
    assert home.changes() == []


@pytest.mark.parametrize("value", ["on", "{model: off}"], ids=["link", "copy"])
def test_a_forgotten_skill_is_not_taken_up_by_the_source_that_it_lies_in(home, value):
    home.skill(".claude/skills/review")
    home.skill("dotfiles/lib/pdf")
    home.manifest(f"""
        agents: [dsh, claude]
        sources: {{claude: ~/.claude/skills, lib: ./lib}}
        skills: {{claude/*: on, lib/pdf: {value}}}
        """)
    home.apply()
    home.ok("forget", "pdf", "--yes")
    assert home.changes() == []


def test_a_server_that_the_manifests_agent_cannot_have_is_kept_and_given_to_none(home):
    home.manifest("agents: [claude]\n")
    home.write(PATCH, row("x", command="x", cwd="!!js process.cwd()"))
    assert "cannot go to Claude Code" in home.ok("import", "dsh", "--yes").err
    assert "process.cwd()" in home.read(MANIFEST)
    assert home.changes() == []


def test_a_command_that_only_saves_refuses_a_manifest_that_would_not_plan(home):
    home.manifest("agents: [codex]\n")
    assert "every project" in home.fails("add", "x", "--project", "~", "--yes", "--no-apply", "--", "x")


def test_claude_code_knows_a_skill_by_its_folder(home):
    home.skill(".claude/skills/folder-x", name="name-y")
    (home / "api").mkdir()
    home.manifest("agents: [claude]\nprojects: {~/api: {skills: {name-y: off}}}\n")
    home.apply()
    assert json.loads(home.read("api/.claude/settings.local.json"))["skillOverrides"] == {"folder-x": "off"}


def test_a_diff_of_a_new_manifest_shows_the_examples_in_its_comments(home):
    assert "# team: owner/repo#v1.0.0" in home.ok("add", "x", "--yes", "--", "x").out


def test_forgetting_a_projects_switch_leaves_someone_elses_server_hidden_there(home):
    home.write(PATCH, row("gh", command="gh"))
    (home / "api").mkdir()
    home.manifest("projects: {~/api: {mcp: {gh: off}}}\n")
    home.apply()
    home.ok("forget", "gh", "--yes")
    home.apply()
    assert (states(home), states(home, "--project", "api")) == ({"gh": "on"}, {"gh": "off"})
    home.ok("enable", "gh", "--project", "api", "--yes")
    assert states(home, "--project", "api") == {"gh": "on"}


@pytest.mark.parametrize(("flags", "state"), [((), "off"), (("--model",), "user only")])
def test_disable_reaches_an_imported_skill_before_the_first_apply(home, flags, state):
    home.skill(".dsh/skills/h")
    home.ok("import", "h", "--yes")
    home.ok("disable", "h", "--yes", *flags)
    assert states(home).get("h", "off") == state
    home.ok("enable", "h", "--yes", *flags)
    home.apply()
    assert states(home) == {"h": "on"}


def test_remove_names_the_copy_that_stays_and_deletes_it_when_repeated(home):
    home.skill(".claude/skills/h")
    home.manifest("agents: [dsh, claude]\nsources: {claude: ~/.claude/skills}\nskills: {claude/*: on}\n")
    home.apply()
    assert "Claude Code keeps this skill h" in home.ok("remove", "h", "--yes").err
    home.ok("remove", "h", "--yes")
    assert (states(home), home.changes()) == ({}, [])


def test_import_keeps_an_agents_skills_to_that_agent(home):
    home.skill(".claude/skills/h")
    home.manifest("agents: [dsh, claude, codex]\n")
    home.ok("import", "--yes")
    assert home.changes() == []


@pytest.mark.parametrize("what", [(), ("a",), ("dsh",)])
@pytest.mark.parametrize("is_applied", [False, True])
def test_importing_again_with_literal_takes_the_value_after_all(home, what, is_applied):
    home.write(PATCH, row("a", command="a", args=["hunter2"], env={"API_KEY": "canary-1"}))
    assert "--literal a:args.0" in home.ok("import", "--yes").err
    if is_applied:
        home.apply()
    home.ok("import", *what, "--yes", "--literal", "a:args.0")
    assert "hunter2" in home.read(MANIFEST)
    assert (declared(home)["secrets"], stored(home)) == ({"API_KEY": "stored"}, {"API_KEY": "canary-1"})
    home.apply()
    assert "hunter2" in home.read(PATCH)


def test_a_projects_key_means_the_same_folder_to_every_command(home):
    (home / "dotfiles/api").mkdir(parents=True)
    home.manifest("mcp: {x: {command: x}}\nprojects: {api: {mcp: {x: on}}}\n")
    home.apply()
    home.ok("disable", "x", "--project", "api", "--yes")
    assert states(home, "--project", "api") == {"x": "off"}


def test_an_imported_skill_is_adopted_so_that_editing_its_source_is_no_conflict(home):
    home.skill(".dsh/skills/h")
    home.write(".dsh/skills/h/.env", "A=1\n")
    assert "= skill h" in home.ok("import", "h", "--yes").out
    home.skill("dotfiles/skills/h", body="Edited.\n")
    home.apply()
    assert "Edited." in home.read(".dsh/skills/h/SKILL.md")
    assert home.read(".dsh/skills/h/.env") == "A=1\n"


def test_a_skill_that_is_a_link_can_be_imported_and_applied_and_comes_back(home):
    home.skill("stow/st")
    (home / ".dsh/skills").mkdir(parents=True)
    (home / ".dsh/skills/st").symlink_to("../../stow/st")
    home.ok("import", "st", "--yes")
    home.apply()
    assert (home / ".dsh/skills/st").resolve() == home / "dotfiles/skills/st"
    home.ok("destroy", "--yes")
    assert (home / ".dsh/skills/st").resolve() == home / "stow/st"


def test_disable_reaches_a_copy_that_is_not_ours_beside_the_one_that_is(home):
    home.skill(".agents/skills/h", body="Theirs.\n")
    home.skill("dotfiles/skills/h")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/h: on}\n")
    home.apply()
    home.ok("disable", "h", "--yes")
    assert states(home) == {"h": "off"}
    home.ok("enable", "h", "--yes")
    assert (states(home), home.changes()) == ({"h": "on"}, [])
