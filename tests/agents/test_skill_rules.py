"""Each agent gets the skills that it would load, and `list` says what the real agent says."""

import json

import pytest
from support.clients import Clients
from support.dsh_probe import Probe
from support.odd_skills import ODD_SKILLS, every_skill, write_skills

from reconciler.core.skills import plain_name

AGENTS = [pytest.param(name, marks=pytest.mark.clients) for name in ("claude", "codex", "gemini")] + ["dsh"]
ODD_NAMES = {"notes": "Release Notes", "review": "team:review", "my_skill": "my_skill", "笔记": "笔记"}


def listed(home, agent):
    """The skills that `list` says are in use, in the terms in which the agent can be asked."""
    items = home.ok("list", "--agent", agent, "--format", "json").json["items"]
    used = [item for item in items if item["status"] in ("managed", "external") and item["state"] != "off"]
    return sorted(item["name"] for item in used if item[{"claude": "user", "codex": "model"}.get(agent, "name")])


@pytest.fixture
def ask(home, agent):
    """Asks the real agent for its skills."""

    def of_dsh():
        with Probe(home, "headless") as dsh:
            return sorted(dsh.snapshot().skills)

    if agent == "dsh":
        yield of_dsh
        return
    clients = Clients(home)
    clients.minds_warnings = False  # some real skills share a name
    with clients.dead_end:
        if agent != "claude":
            yield lambda: clients.skills(agent)
            return
        shipped = set(clients.claude_commands())
        yield lambda: sorted(
            name
            for name in clients.claude_commands()
            if name not in shipped or (home / ".claude/skills" / name).exists()
        )


@pytest.mark.corpus
@pytest.mark.parametrize("agent", AGENTS)
def test_list_agrees_with_the_real_agent(home, agent, ask):
    home.manifest(f"agents: [{agent}]\n")
    write_skills(home, f".{agent}/skills", every_skill())
    assert listed(home, agent) == ask()


@pytest.mark.parametrize("agent", AGENTS)
def test_all_that_is_installed_is_loaded_and_can_be_switched_off(home, agent, ask):
    write_skills(home, "dotfiles/skills", ODD_SKILLS)
    write_skills(home, f".{agent}/skills", {"theirs": b"---\nname: 'Their: Own'\ndescription: Use when: x\n---\n"})
    home.manifest(f"agents: [{agent}]\nsources: {{mine: ./skills}}\nskills: {{mine/*: on, mine/hint: {{as: tip}}}}\n")
    home.apply()
    items = home.ok("list", "--format", "json").json["items"]
    assert not [item for item in items if item["origin"] == "mine" and item["status"] == "broken"]
    before = ask()
    assert listed(home, agent) == before
    assert "tip" in before
    home.ok("disable", "Their: Own", "Release Notes", "--yes")
    assert len(set(before) - set(ask())) == (0 if agent == "dsh" else 2)


def installed(home, agent):
    return sorted(path.name for path in (home / f".{agent}/skills").glob("*"))


def test_a_skill_goes_to_just_the_agents_that_load_it(home):
    folders = ("notes", "colon", "too-long", "text-metadata", "synced", "nameless", "endless")
    write_skills(home, "dotfiles/skills", {folder: ODD_SKILLS[folder] for folder in folders})
    home.manifest("agents: [dsh, claude, codex, gemini]\nsources: {mine: ./skills}\nskills: {mine/*: on}\n")
    said = home.apply().err
    long = "b" * 65
    assert installed(home, "dsh") == [long, "synced", "text-metadata"]
    assert installed(home, "claude") == [long, "colon", "endless", "nameless", "notes", "text-metadata"]
    assert installed(home, "codex") == ["colon", "nameless", "notes", "synced"]
    assert installed(home, "gemini") == [long, "colon", "notes", "synced", "text-metadata"]
    assert said.count("skill colon is skipped") == said.count("skill colon is skipped for dsh: ") == 1


@pytest.mark.parametrize(("folder", "name"), ODD_NAMES.items())
def test_an_odd_name_works_in_a_manifest_and_in_commands(home, folder, name):
    write_skills(home, "dotfiles/skills", {folder: ODD_SKILLS[folder]})
    home.manifest(json.dumps({"agents": ["codex"], "sources": {"mine": "./skills"}, "skills": {f"mine/{name}": "on"}}))
    home.apply()
    assert listed(home, "codex") == [name]
    assert home.ok("show", name, "--format", "json").json["name"] == name
    home.ok("disable", name, "--yes")
    assert installed(home, "codex") == []
    home.ok("enable", f"mine/{name}", "--yes")
    assert installed(home, "codex") == [plain_name(name)]
    home.ok("remove", name, "--yes")
    assert installed(home, "codex") == []
    home.ok("add", f"./dotfiles/skills@{name}", "--yes")
    assert listed(home, "codex") == [name]
    assert home.changes() == []


def test_a_skill_with_an_odd_name_also_goes_by_its_folder(home):
    write_skills(home, "dotfiles/skills", {"notes": ODD_SKILLS["notes"]})
    manifest = "agents: [claude]\nsources: {mine: ./skills}\nskills: {mine/notes: on%s}\n"
    home.manifest(manifest % "")
    home.apply()
    assert installed(home, "claude") == ["notes"]
    home.manifest(manifest % ", Release Notes: off")
    assert "matches no" not in home.apply().err
    assert installed(home, "claude") == []


def test_a_copy_with_other_flags_gets_the_quotes_that_its_frontmatter_lacks(home):
    write_skills(home, "dotfiles/skills", {name: ODD_SKILLS[name] for name in ("colon", "open-quote", "repeated")})
    home.manifest("agents: [claude]\nsources: {mine: ./skills}\nskills: {mine/*: {model: off}}\n")
    assert home.apply().err.count("is skipped") == 2
    assert installed(home, "claude") == ["colon"]
    assert 'description: "Use when: x"\ndisable-model-invocation: true\n' in home.read(".claude/skills/colon/SKILL.md")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("../a\\b", "a-b"),
        ("a\x1b[2J\u202e", "a-2j"),
        ("_skillmcp-x", "skillmcp-x"),
        ("E\u0301", "é"),
        ("笔" * 99, "笔" * 80),
    ],
)
def test_any_name_becomes_one_that_a_folder_can_bear(text, name):
    assert plain_name(text) == name
