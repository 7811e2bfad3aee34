"""Finding skills in repositories, folders, npm packages and skillmcp itself."""

import os
import re
import shutil

import pytest
from support import git_sources
from support.git_server import skill
from support.git_sources import LOCK, ROOT, declare, installed

home, server = git_sources.home, git_sources.server
PACKAGE = "node_modules/@acme/tools"
LAYOUTS = {
    "root": ({"SKILL.md": "one", "examples/inner/SKILL.md": "inner"}, {"one"}),
    "root beside others": ({"SKILL.md": "one", "skills/a/SKILL.md": "a", "templates/t/SKILL.md": "t"}, {"one", "a"}),
    "skills": ({"skills/a/SKILL.md": "a", "skills/folder/SKILL.md": "other-name"}, {"a", "other-name"}),
    "dot folders": ({"skills/.curated/a/SKILL.md": "a", "skills/.system/b/SKILL.md": "b"}, {"a", "b"}),
    "plugins": ({"plugins/p/skills/a/SKILL.md": "a", "plugins/q/skills/b/SKILL.md": "b"}, {"a", "b"}),
    "agent folder": ({".claude/skills/a/SKILL.md": "a"}, {"a"}),
    "samples": ({"skills/a/SKILL.md": "a", "tests/b/SKILL.md": "b", "node_modules/c/SKILL.md": "c"}, {"a"}),
    "only samples": ({"examples/a/SKILL.md": "a"}, {"a"}),
}


@pytest.fixture(params=["git", "folder", "npm"])
def offer(request, home):
    """Puts files into a source of each kind, and returns its address."""

    def put(files):
        if request.param == "git":
            request.getfixturevalue("server").repository("acme/tools", files)
        for name, text in files.items() if request.param != "git" else ():
            home.write(f"{PACKAGE if request.param == 'npm' else 'dotfiles/tools'}/{name}", text)
        return {"git": "acme/tools", "folder": "./tools", "npm": "npm:@acme/tools"}[request.param]

    return put


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_skills_under_their_own_names(home, offer, layout):
    files, names = LAYOUTS[layout]
    declare(home, offer({path: skill(name) for path, name in files.items()}))
    home.apply()
    assert {name: home.read(f"{ROOT}/{name}/SKILL.md") for name in os.listdir(home / ROOT)} == {
        name: skill(name) for name in names
    }


def test_path_picks_a_folder_of_any_source(home, offer):
    address = offer({"agent/skills/a/SKILL.md": skill("a"), "other/b/SKILL.md": skill("b")})
    sources = f"sources: {{s: {{from: '{address}', path: ./agent/skills/}}, t: {{from: '{address}', path: other}}}}\n"
    home.manifest(sources + "skills: {s/*: on}\n")
    home.apply()
    assert os.listdir(home / ROOT) == ["a"]
    home.ok("add", "t/b", "--yes")
    assert "t/b" in home.read("dotfiles/skillmcp.yaml")
    assert sorted(os.listdir(home / ROOT)) == ["a", "b"]
    for path, message in {"../up": "`path` cannot hold", "absent": "absent"}.items():
        home.manifest(f"sources: {{s: {{from: '{address}', path: {path}}}}}\n")
        assert message in home.fails("plan")


def test_of_two_skills_with_one_name_the_usual_place_wins(home, offer):
    places = (".agents/skills/a", "plugins/p/skills/a", "skills/a", "examples/a")
    declare(home, offer({f"{place}/SKILL.md": skill("a", place) for place in places}))
    home.apply()
    assert home.read(f"{ROOT}/a/SKILL.md") == skill("a", "skills/a")


def test_internal_and_sample_skills_are_installed_only_by_name(home, offer):
    hidden = skill("hidden", keys="metadata: {internal: true}\n")
    address = offer({"a/SKILL.md": skill("a"), "b/SKILL.md": hidden, "examples/c/SKILL.md": skill("sample")})
    declare(home, address)
    assert [change[4] for change in home.changes() if change[3] == "skill"] == ["a"]
    declare(home, address, "hidden", "sample")
    home.apply()
    assert set(os.listdir(home / ROOT)) == {"hidden", "sample"}


def test_a_skill_that_dsh_would_drop_is_reported_and_the_others_proceed(home, offer):
    declare(home, offer({"a/SKILL.md": skill("a"), "b/SKILL.md": "---\nname: b\ndescription: Use when: x\n---\n"}))
    assert "b/SKILL.md:3" in home.apply().err
    assert os.listdir(home / ROOT) == ["a"]


def test_an_unknown_name_lists_the_near_ones(home, offer):
    address = offer({f"{name}/SKILL.md": skill(name) for name in ("brainstorming", "pdf")})
    declare(home, address, "brainstorm")
    assert "Did you mean brainstorming?" in home.fails("plan")
    declare(home, address, "zzz")
    assert "It has: brainstorming, pdf." in home.fails("plan")


def test_two_sources_that_offer_one_name_are_an_error_that_names_both(home, offer):
    home.skill("dotfiles/mine/pdf")
    sources = f"sources: {{mine: ./mine, theirs: '{offer({'pdf/SKILL.md': skill('pdf', 'Theirs.')})}'}}\n"
    home.manifest(sources + "skills: {mine/*: on, theirs/*: on}\n")
    assert "sources mine and theirs both offer the skill pdf" in home.fails("plan")
    home.manifest(sources + "skills: {mine/*: on, theirs/*: on, mine/pdf: off}\n")
    home.apply()
    assert home.read(f"{ROOT}/pdf/SKILL.md") == skill("pdf", "Theirs.")


def test_a_folder_sources_skill_may_be_a_link_to_anywhere(home):
    real = home.skill("code/checkout", name="pdf").parent
    (home / "dotfiles/skills").mkdir(parents=True)
    for name, target in {"pdf": real, "loop": ".", "itself": "itself", "dangling": "absent"}.items():
        (home / "dotfiles/skills" / name).symlink_to(target)
    declare(home, "./skills")
    home.apply()
    assert {path.name: path.resolve() for path in (home / ROOT).iterdir()} == {"pdf": real}


def test_a_missing_source_is_an_error_unless_it_is_optional(home):
    for address, message in {"./absent": "is not a folder", "npm:absent": "no node_modules"}.items():
        declare(home, address)
        assert message in home.fails("plan")
        home.manifest(f"sources: {{s: {{from: '{address}', optional: true}}}}\nskills: {{s/pdf: on}}\n")
        assert "skipped the optional source s" in home.ok("plan", "--check").err


@pytest.mark.parametrize("address", ["npm:../up", "npm:", "ftp://example.com/a", "acme/tools@pdf"])
def test_other_text_is_not_the_address_of_a_source(home, address):
    declare(home, address)
    assert "is not the address of a source" in home.fails("plan")


def test_npm_copies_from_the_nearest_package_and_follows_its_upgrades(home):
    home.skill(f"{PACKAGE}/skills/far")
    store = home.skill("dotfiles/node_modules/.pnpm/tools/dist/skills/near").parent
    home.write(store / "run.sh", "run").chmod(0o755)
    home.write(store / "node_modules/dependency/index.js", "")
    (home / "dotfiles" / PACKAGE).parent.mkdir()
    (home / "dotfiles" / PACKAGE).symlink_to("../.pnpm/tools")
    declare(home, "npm:@acme/tools")
    home.apply()
    assert set(installed(home)) == {"near/SKILL.md", "near/run.sh"}
    assert os.access(home / ROOT / "near/run.sh", os.X_OK)
    assert not (home / ROOT / "near").is_symlink()
    assert not (home / LOCK).exists()
    (store / "run.sh").unlink()
    home.apply()
    assert set(installed(home)) == {"near/SKILL.md"}


@pytest.mark.parametrize(
    ("link", "target"),
    [("skills/b", "private"), ("more", "."), ("skills/b/SKILL.md", "private/SKILL.md"), ("skills/a/x", "private")],
)
def test_no_link_in_an_npm_package_brings_in_the_users_own_files(home, link, target):
    home.skill("private", name="canary")
    home.skill(f"{PACKAGE}/skills/a")
    (home / PACKAGE / link).parent.mkdir(exist_ok=True)
    (home / PACKAGE / link).symlink_to(home / target)
    declare(home, "npm:@acme/tools")
    result = home.run("apply", "--yes")
    assert (result.status, "a/SKILL.md" in installed(home)) == (0, not link.startswith("skills/a/"))
    assert "canary" not in result.text + repr(installed(home))


def test_builtin_offers_two_skills_whose_commands_exist(home):
    home.manifest("skills: {builtin/*: on}\n")
    assert home.apply().err == ""
    assert set(installed(home)) == {"find-skills/SKILL.md", "skill-creator/SKILL.md"}
    commands = re.findall(r"^(?:.*?`)?skillmcp (\w+)([^`\n]*)", "".join(installed(home).values()), re.M)
    assert commands
    for command, rest in commands:
        usage = home.ok(command, "--help").out
        assert [option for option in re.findall(r"--[\w-]+", rest) if option not in usage] == []


def test_a_source_never_offers_our_own_stand_in_even_with_the_ledger_lost(home):
    home.skill(".codex/skills/x", "disable-model-invocation: true\n")
    home.manifest("agents: [codex]\nsources: {s: ~/.codex/skills}\nskills: {s/*: on}\n")
    home.apply()
    shutil.rmtree(home / ".local/state")
    assert {change[0] for change in home.changes()} == {"adopt"}


def test_the_skills_that_an_agent_ships_are_not_offered_with_its_folder(home):
    for folder in ("dotfiles/skills/.system/shipped", "dotfiles/skills/own"):
        home.skill(folder)
    home.manifest("sources: {s: ./skills}\nskills: {s/*: on}\n")
    assert [change["name"] for change in home.ok("plan", "--format", "json").json["changes"]] == ["own"]
