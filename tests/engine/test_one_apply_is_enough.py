"""After an apply that takes something over, the next has nothing to do. `Home.apply` checks that."""

import pytest
from support.faults import without_waits
from support.needs import needs

IN_BOTH_LAYERS = (
    "agents: [dsh]\nsources: {lib: ~/library}\nskills: {lib/a: on}\nprojects: {~/api: {skills: {lib/a: on}}}"
)


@pytest.fixture(autouse=True)
def _library(home, monkeypatch):
    without_waits(monkeypatch)
    home.skill("library/a")
    home.git("api", "init", "-q")


def apply_another(home, text):
    home.ok("apply", "--yes", "-f", home.write("work/skillmcp.yaml", text))


@pytest.mark.parametrize("body", ["Body.\n", "Theirs.\n"], ids=["adopted", "overwritten"])
def test_a_skill_keeps_the_place_of_the_projects_own(home, body):
    home.skill("api/.dsh/skills/a", body=body)
    home.manifest(IN_BOTH_LAYERS)
    home.apply("--overwrite", "a")
    assert home.read("api/.dsh/skills/a/SKILL.md") == home.read("library/a/SKILL.md")


@pytest.mark.parametrize("source", ["library", "other"])
def test_another_manifests_skill_gives_way_to_the_global_one(home, source):
    home.skill("other/a", body="Theirs.\n")
    apply_another(home, f"sources: {{lib: ~/{source}}}\nprojects: {{~/api: {{skills: {{lib/a: on}}}}}}")
    home.manifest(IN_BOTH_LAYERS)
    assert "managed by another manifest" in home.fails("apply", "--yes")
    home.apply("--overwrite", "a")
    assert not (home / "api/.dsh/skills/a").exists()


def test_no_copy_stands_in_for_a_skill_that_another_manifest_has_switched_off(home):
    home.skill("api/.codex/skills/a")
    apply_another(home, "agents: [codex]\nprojects: {~/api: {skills: {a: off}}}")
    home.manifest("agents: [codex]\nprojects: {~/api: {skills: {a: on}}}")
    assert "another manifest keeps a from Codex" in home.apply().err
    assert [path.name for path in (home / "api/.codex/skills").iterdir()] == ["a"]


def test_a_flag_that_goes_back_to_its_authors_value_leaves_no_record_to_drop(home):
    home.skill(".dsh/skills/a", "disable-model-invocation: true\n")
    apply_another(home, "skills: {a: {model: on}}")
    home.manifest("skills: {a: {model: off}}")
    home.apply("--overwrite", "a")
    applied = home.snapshot(skip=[".cache"])
    home.apply()
    assert home.snapshot(skip=[".cache"]) == applied


@needs("links to folders")
def test_a_flag_in_a_home_that_the_agent_has_left_goes_when_a_link_leads_back_to_it(home):
    original = home.skill(".claude/skills/lint").read_text()
    home.manifest("agents: [claude]\nskills: {lint: off}")
    home.apply()
    home.env["CLAUDE_CONFIG_DIR"] = str(home / "other")
    home.manifest("agents: [claude]\nsources: {old: ~/.claude/skills}\nskills: {old/*: on}")
    home.apply()
    assert home.read(".claude/skills/lint/SKILL.md") == original


@pytest.mark.parametrize("reader", ["cursor", "opencode"])
def test_a_flag_for_one_agent_leaves_the_users_skill_a_twin_for_another(home, reader):
    home.skill(".claude/skills/a")
    rules = f"{{lib/a: {{agents: [{reader}]}}, a: {{model: off, agents: [claude, cursor]}}}}"
    home.manifest(f"agents: [claude, {reader}]\nsources: {{lib: ~/library}}\nskills: {rules}")
    home.apply()
    assert "disable-model-invocation: true" in home.read(".claude/skills/a/SKILL.md")


@pytest.mark.parametrize("reader", ["cursor", "opencode", "copilot", "cline"])
def test_a_twin_that_its_own_agent_replaces_serves_no_other(home, reader):
    home.skill("api/.claude/skills/a")
    home.skill("other/a", body="Theirs.\n")
    rules = f"{{lib/a: {{agents: [{reader}]}}, other/a: {{agents: [claude]}}}}"
    sources = "{lib: ~/library, other: ~/other}"
    home.manifest(f"agents: [claude, {reader}]\nsources: {sources}\nprojects: {{~/api: {{skills: {rules}}}}}")
    home.apply("--overwrite", "a")
    assert home.read("api/.claude/skills/a/SKILL.md") == home.read("other/a/SKILL.md")


@needs("symlinks")
def test_an_imported_folder_of_links_keeps_the_flag_in_the_file_behind_it(home):
    file = home.skill("stow/b")
    original = file.read_bytes()
    (home / ".dsh/skills/b").mkdir(parents=True)
    (home / ".dsh/skills/b/SKILL.md").symlink_to(file)
    home.manifest("skills: {b: {model: off}}")
    home.apply()
    home.ok("import", "b", "--yes")
    home.apply()
    assert "disable-model-invocation: true" in home.read(".dsh/skills/b/SKILL.md")
    home.ok("enable", "b", "--yes")
    home.apply()
    assert (home / ".dsh/skills/b/SKILL.md").read_bytes() == original
    home.ok("destroy", "--yes")
    assert file.read_bytes() == original
