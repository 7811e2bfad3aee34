"""`import` of skills, other tools' records, and the whole way from a messy machine to a settled one."""

import json

import pytest
from support.needs import has
from support.parts import assert_has
from support.rows import MANIFEST, PATCH, declared, repository, row, states

OFF = "disable-model-invocation: true\nuser-invocable: false\n"
OTHER_TOOLS = (".agents/.skill-lock.json", ".dsh/dsh-plugin-capabilities/", ".dsh/skills-bridge/", ".dsh/skillhub/")


def dump(home, path, **data):
    home.write(path, json.dumps(data))


def append(home, path, text="Mine.\n"):
    home.write(path, home.read(path) + text)


@pytest.fixture
def messy(home):
    github = {"command": "gh-mcp", "env": {"GITHUB_TOKEN": "canary-token"}}
    home.write(
        PATCH, "# by hand\n" + row("github", **github) + row("notes", command="notes") + row("noisy", command="n")
    )
    dump(
        home,
        ".claude.json",
        theme="dark",
        mcpServers={"github": github, "old": {"type": "sse", "url": "https://a.test"}},
    )
    home.write(".codex/config.toml", '[mcp_servers.docs]\nurl = "https://b.test/mcp"\nbearer_token_env_var = "DOCS"\n')
    dump(home, ".cursor/mcp.json", mcpServers={"notes": {"command": "notes"}})
    dump(home, ".gemini/settings.json", mcpServers={"maps": {"command": "maps", "env": {"LOG_LEVEL": "info"}}})
    for folder in (".claude/skills/review", ".claude/skills/local", ".codex/skills/ship", ".dsh/skills/local"):
        home.skill(folder)
    home.skill(".dsh/skills/quiet", OFF)
    home.skill(".agents/skills/pdf")
    home.skill(".agents/skills/gated")
    lock = {"pdf": {"sourceType": "git", "source": "x", "sourceUrl": repository(home, "pdf", "unwanted", folder="cli")}}
    dump(home, ".agents/.skill-lock.json", version=3, skills=lock)
    roots = [{"kind": "git", "url": repository(home, "plan", folder="caps"), "ref": "main"}]
    dump(home, ".dsh/dsh-plugin-capabilities/state.json", skillRoots=roots)
    home.skill(".dsh/skills-bridge/global/found")
    found = repository(home, "found", folder="finder")
    dump(home, ".dsh/skills-bridge/global/found/.dsh-find-skill.json", source=found + "@found", scope="global")
    dump(home, ".dsh/skillhub/global.json", version=2, default="on", gates={"agent:gated/SKILL.md": "off"})
    dump(home, ".dsh/skillhub/mcp-global.json", version=2, default="on", gates={"noisy": "off"})
    home.env["DOCS"] = "canary-docs"
    return home


def settle(home):
    results = [home.ok("import", "--yes"), home.run("plan", "--diff")]
    results += [home.apply(), home.ok("list"), home.ok("show", "github")]
    assert [result.text for result in results if "canary" in result.text] == []


def test_a_messy_machine_becomes_a_manifest(messy):
    before = messy.snapshot()
    messy.ok("import", "--yes")
    assert {path: state for path, state in messy.snapshot().items() if not path.startswith("dotfiles")} == before
    settle(messy)
    on = dict.fromkeys(["github", "notes", "local", "pdf", "plan", "found"], "on")
    assert states(messy, "--agent", "dsh") == on | dict.fromkeys(("noisy", "quiet", "gated"), "off")
    assert states(messy, "--agent", "codex") == dict.fromkeys(["docs", "ship", "pdf", "gated"], "on")
    assert "canary" not in messy.read(MANIFEST) + messy.read(PATCH)
    after = messy.snapshot()
    assert [path for path in before if path.startswith(OTHER_TOOLS) and after[path] != before[path]] == []
    messy.ok("import", "--yes")
    assert messy.snapshot() == after


def test_what_was_imported_can_be_shared_with_all_five_agents(messy):
    settle(messy)
    messy.ok("import", "--share", "--yes")
    messy.apply()
    for agent in ("dsh", "claude", "codex", "cursor", "gemini"):
        assert (
            states(messy, "--agent", agent).items() >= dict.fromkeys(("github", "docs", "review", "plan"), "on").items()
        )
    before = messy.snapshot()
    messy.ok("import", "--yes")
    messy.ok("import", "--share", "--yes")
    assert messy.snapshot() == before


@pytest.mark.parametrize(
    ("name", "path", "old"),
    [("notes", PATCH, 'command: "notes"'), ("plan", ".dsh/skills/plan/SKILL.md", "description: About plan.")],
)
@pytest.mark.parametrize("way", ["apply --overwrite", "import", "forget"])
def test_each_way_out_of_a_conflict_works(messy, way, name, path, old):
    settle(messy)
    messy.write(path, messy.read(path).replace(old, old.partition(":")[0] + ": edited"))
    assert f"`skillmcp {way} {name}`" in messy.fails("apply", "--yes")
    messy.ok(*way.split(), name, "--yes")
    messy.apply()
    assert ("edited" in messy.read(path)) == (way != "apply --overwrite")
    shown = messy.ok("show", name, "--format", "json").json
    assert shown["status"] == ("external" if way == "forget" else "managed")
    dotfiles = b"".join(path.read_bytes() for path in (messy / "dotfiles").rglob("*") if path.is_file())
    assert (b"edited" in dotfiles) == (way == "import")


@pytest.mark.parametrize("agent", ["claude", "codex", "cursor", "gemini"])
def test_a_hand_edit_in_one_agent_reaches_the_others(home, agent):
    home.manifest(f"agents: [dsh, {agent}]\nmcp:\n  x:\n    command: srv  # why\n    args: [~/data, one]\n")
    home.apply()
    path = home.ok("show", "x", "--agent", agent, "--format", "json").json["path"]
    home.write(path, home.read(path).replace('"one"', '"two"'))
    home.ok("import", "x", "--yes")
    assert home.read(MANIFEST).endswith("    command: srv  # why\n    args: [~/data, two]\n")
    assert home.changes() == [("update", "dsh", "global", "mcp", "x")]


def test_a_hand_edit_of_a_project_server_stays_in_its_layer(home):
    (home / "app").mkdir()
    text = "mcp:\n  db: {command: wide}\nprojects:\n  ~/app:\n    mcp:\n      db: {command: narrow}\n"
    home.manifest(text)
    home.apply()
    home.write(PATCH, home.read(PATCH).replace("narrow", "edited"))
    home.ok("import", "db", "--yes")
    assert home.read(MANIFEST) == text.replace("narrow", "edited")
    assert home.changes() == []


def test_skillhubs_default_of_off_covers_what_is_imported(home):
    home.write(PATCH, row("a", command="a") + row("b", command="b"))
    dump(home, ".dsh/skillhub/mcp-global.json", version=2, default="off", gates={"b": "on"})
    home.ok("import", "--yes")
    home.apply()
    assert states(home) == {"a": "off", "b": "on"}


def test_a_skill_that_another_tool_has_switched_off_stays_off(home):
    home.skill("extra/shown")
    home.skill("extra/hidden", OFF)
    home.skill(".agents/skills/pdf", OFF)
    root = {"kind": "local", "path": str(home / "extra"), "roots": [str(home / "extra")]}
    dump(home, ".dsh/dsh-plugin-capabilities/state.json", skillRoots=[root])
    dump(home, ".agents/.skill-lock.json", skills={"pdf": {"sourceType": "git", "sourceUrl": repository(home, "pdf")}})
    home.ok("import", "--yes")
    home.apply()
    assert states(home) == {"shown": "on", "pdf": "off"}


def test_odd_records_of_other_tools_are_reported(home):
    skills = {
        "a": {"sourceType": "git", "sourceUrl": "https://me:canary@example.com/a.git"},
        "b": {"sourceType": "node_modules", "source": "pkg"},
        "c": {"sourceType": "github", "source": "owner/repo", "ref": "v1"},
    }
    dump(home, ".agents/.skill-lock.json", skills=skills)
    for name in skills:
        home.skill(f".agents/skills/{name}")
    home.write(".dsh/skillhub/global.json", "[")
    result = home.ok("import", "--yes")
    assert_has(result.err, "global.json", "copied and not pinned, since the origin cannot be read")
    assert "canary" not in result.text + home.read(MANIFEST)
    assert declared(home)["skills"] == {"mine/a": "on", "mine/b": "on", "mine/c": "on"}


@pytest.mark.parametrize("root", [".dsh", ".agents", ".claude", ".cursor"])
def test_a_skill_that_lives_in_an_agents_folder_goes_beside_the_manifest(home, root):
    home.manifest("agents: [dsh]\n")
    home.skill(f"{root}/skills/x")
    home.write(f"{root}/skills/x/run.sh", "true\n").chmod(0o755)
    home.write(".gemini/settings.json", "{")
    home.ok("import", "x", "--yes")
    assert home.read("dotfiles/skills/x/SKILL.md") == home.read(f"{root}/skills/x/SKILL.md")
    assert (home / "dotfiles/skills/x/run.sh").stat().st_mode & 0o100 or not has("file modes")
    home.apply()
    append(home, "dotfiles/skills/x/SKILL.md")
    before = home.snapshot()
    home.ok("import", "x", "--yes")
    assert home.snapshot() == before, "the older copy must not replace the edited one"
    home.apply()
    assert home.read(".dsh/skills/x/SKILL.md").endswith("Mine.\n")


@pytest.mark.parametrize(("entry", "state"), [("{model: off}", "user only"), ("off", "off")])
def test_a_skill_that_the_manifest_has_switched_is_imported_as_its_author_wrote_it(home, entry, state):
    original = home.skill(".dsh/skills/x").read_text()
    home.manifest(f"skills: {{x: {entry}}}\n")
    home.apply()
    home.ok("import", "x", "--yes")
    assert home.read("dotfiles/skills/x/SKILL.md") == original
    home.apply()
    assert states(home) == {"x": state}


def test_an_edited_copy_goes_back_to_its_own_folder_without_the_manifests_flags(home):
    original = home.skill("dotfiles/skills/x").read_text()
    home.write("dotfiles/skills/x/old.md", "old")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/x: {model: off}}\n")
    home.apply()
    append(home, ".dsh/skills/x/SKILL.md")
    (home / ".dsh/skills/x/old.md").unlink()
    home.ok("import", "x", "--yes")
    assert home.read("dotfiles/skills/x/SKILL.md") == original + "Mine.\n"
    assert not (home / "dotfiles/skills/x/old.md").exists()
    assert home.changes() == []


def test_a_source_called_mine_elsewhere_is_not_written(home):
    home.skill("elsewhere/x")
    home.manifest("sources: {mine: ~/elsewhere}\nskills: {mine/*: {model: off}}\n")
    home.apply()
    append(home, ".dsh/skills/x/SKILL.md")
    home.ok("import", "x", "--yes")
    home.apply()
    assert "Mine." in home.read("dotfiles/skills/x/SKILL.md")
    assert "Mine." not in home.read("elsewhere/x/SKILL.md")
    assert states(home) == {"x": "user only"}


def test_a_broken_or_unknown_skill_is_refused(home):
    home.skill(".dsh/skills/broken", "userInvocable: false\n")
    assert "SKILL.md:4" in home.fails("import", "broken", "--yes")
    assert "Did you mean broken" in home.fails("import", "brokn", "--yes")


def test_an_imported_skill_leaves_its_env_file_behind(home):
    home.skill(".dsh/skills/own")
    home.write(".dsh/skills/own/.env", "SECRET=canary\n")
    home.ok("import", "own", "--yes")
    home.apply()
    assert [path.name for path in (home / "dotfiles/skills/own").iterdir()] == ["SKILL.md"]
    assert home.read(".dsh/skills/own/.env") == "SECRET=canary\n"


def test_importing_a_skills_hand_edit_settles_its_conflict(home):
    home.manifest("skills: {builtin/find-skills: on}\n")
    home.apply()
    home.skill(".dsh/skills/find-skills", body="Mine.\n")
    home.ok("import", "find-skills", "--yes")
    home.ok("destroy", "--yes")
    assert home.read("dotfiles/skills/find-skills/SKILL.md").endswith("Mine.\n")


def test_an_edit_of_a_renamed_copy_leaves_the_sources_name_as_it_is(home):
    home.skill("dotfiles/skills/pdf")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/pdf: {as: my-pdf}}\n")
    home.apply()
    before = home.read("dotfiles/skills/pdf/SKILL.md")
    home.write(".dsh/skills/my-pdf/SKILL.md", home.read(".dsh/skills/my-pdf/SKILL.md") + "More.\n")
    home.ok("import", "my-pdf", "--yes")
    assert home.read("dotfiles/skills/pdf/SKILL.md") == before + "More.\n"
    assert home.changes() == []


@pytest.mark.parametrize(("folder", "name"), [("My_Skill", "my_skill"), ("Release Notes", "release-notes")])
def test_a_skill_with_a_name_that_only_some_agents_take_comes_in(home, folder, name):
    home.skill(f".claude/skills/{folder}")
    home.ok("import", "--yes")
    assert home.read(f"dotfiles/skills/{name}/SKILL.md") == home.read(f".claude/skills/{folder}/SKILL.md")
    assert home.changes() == []
