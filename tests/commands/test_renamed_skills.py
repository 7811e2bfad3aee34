"""`as`: a source's skill under another name."""

import pytest
from support import git_sources
from support.dsh_probe import Probe
from support.git_server import skill
from support.git_sources import clone, installed, pins
from support.needs import needs

server = git_sources.server
MANIFEST = "dotfiles/skillmcp.yaml"


@pytest.fixture
def repository(server):
    return server.repository("acme/work")


@pytest.fixture(params=["folder", "git"])
def kind(request, home, repository):
    home.skill("dotfiles/skills/ui", body="Mine.\n")
    home.skill("dotfiles/work/ui", body="Work.\n")
    home.skill("dotfiles/work/api")
    repository.commit({"ui/SKILL.md": skill("ui", "Work.\n"), "api/SKILL.md": skill("api")})
    address = "./work" if request.param == "folder" else "acme/work"
    home.manifest(f"sources:\n  mine: ./skills\n  work: {address}\nskills:\n  mine/*: on\n  work/ui: {{as: work-ui}}\n")
    home.apply()
    return request.param


def test_both_skills_of_one_name_are_installed(home, kind, tmp_path):
    files = installed(home) | {"ui/SKILL.md": home.read(".dsh/skills/ui/SKILL.md")}
    assert files["work-ui/SKILL.md"] == "---\nname: work-ui\ndescription: About ui.\n---\nWork.\n"
    assert files["ui/SKILL.md"].endswith("Mine.\n")
    assert home.ok("validate").out == "Valid.\n"
    assert home.ok("show", "work-ui", "--format", "json").json["origin"] == "work"
    if kind == "git":
        assert list(pins(home)["work"]["skills"]) == ["work-ui"]
        other = clone(home, tmp_path / "other")
        other.skill("dotfiles/skills/ui")
        other.apply("--locked")
        assert other.read(".dsh/skills/work-ui/SKILL.md") == files["work-ui/SKILL.md"]


def names(home, root=".dsh/skills"):
    return sorted(path.name for path in (home / root).glob("*"))


@pytest.mark.parametrize("name", ["work-ui", "work/ui"])
def test_it_is_switched_moved_and_removed_by_either_name(home, kind, name):
    before = home.read(MANIFEST)
    home.ok("disable", name, "--yes")
    assert names(home) == ["ui"]
    home.ok("enable", name, "--yes")
    assert (home.read(MANIFEST), names(home)) == (before, ["ui", "work-ui"])
    (home / "app").mkdir()
    home.ok("move", name, "--project", "app", "--yes")
    assert (names(home), names(home, "app/.dsh/skills")) == (["ui"], ["work-ui"])
    home.ok("remove", name, "--yes")
    assert (names(home), names(home, "app/.dsh/skills"), home.changes()) == (["ui"], [], [])


@pytest.mark.parametrize(("command", "left"), [("remove", []), ("forget", ["work-ui"])])
@pytest.mark.parametrize("name", ["work-ui", "work/ui"])
def test_a_glob_does_not_bring_it_back_under_its_old_name(home, kind, command, left, name):
    home.ok("add", "work", "--yes")
    home.ok(command, name, "--yes")
    assert (names(home), home.changes()) == (["api", "ui", *left], [])


@needs("a POSIX shell")
def test_edit_changes_a_folders_own_file_and_forks_a_pinned_one(home, kind):
    home.env["EDITOR"] = "sed -i s/Work/Edited/"
    home.ok("edit", "work-ui", "--yes")
    assert home.read(".dsh/skills/work-ui/SKILL.md").endswith("name: work-ui\ndescription: About ui.\n---\nEdited.\n")
    assert ("Edited" in home.read("dotfiles/work/ui/SKILL.md")) == (kind == "folder")
    assert home.changes() == []


@pytest.mark.parametrize("kind", ["git"], indirect=True)
def test_update_follows_it(home, repository, kind):
    repository.commit({"ui/SKILL.md": "---\nname: ui\ndescription: Newer.\n---\n"})
    assert "+description: Newer." in home.ok("update", "--diff", "--yes").out
    assert home.read(".dsh/skills/work-ui/SKILL.md") == "---\nname: work-ui\ndescription: Newer.\n---\n"


@pytest.mark.parametrize("kind", ["folder"], indirect=True)
@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("work/ui: on", "`work/ui: {as: work-ui}`"),
        ("work/ui: {as: api}", "two skills named api"),
        ("work/ui: {as: ../x}", "not a name"),
        ("work/*: {as: x}", "renames one skill"),
        ("ui: {as: x}", "renames one skill"),
        ("work/iu: {as: x}", "has no skill iu"),
        ("work/ui: {as: x}\nsessions: {s: {skills: {work/ui: {as: y}}}}", "installed as x already"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(home, kind, rule, said):
    home.manifest(home.read(MANIFEST).replace("work/ui: {as: work-ui}", rule))
    error = home.fails("plan")
    assert said in error
    assert "skillmcp.yaml:" in error


@pytest.mark.parametrize("kind", ["folder"], indirect=True)
def test_add_renames_a_skill_of_a_known_source_and_diff_shows_it(home, kind):
    home.write("dotfiles/old.yaml", home.read(MANIFEST))
    home.ok("add", "work/ui", "--as", "other-ui", "--yes")
    assert names(home) == ["other-ui", "ui"]
    assert "other-ui" in home.ok("diff", "dotfiles/old.yaml", MANIFEST).out


@pytest.mark.parametrize("kind", ["folder"], indirect=True)
def test_a_launch_switches_it_by_its_key(home, kind):
    with Probe(home, "headless", run=["--off", "work/ui"]) as dsh:
        assert dsh.snapshot().skills == {"ui": "on"}


def test_a_name_for_several_skills_of_a_known_source_is_refused(home):
    for name in ("a", "b"):
        home.skill(f"dotfiles/kit/{name}")
    home.manifest("sources: {kit: ./kit}\n")
    for targets in (["kit@a", "@b"], ["kit/*"]):
        assert "several skills cannot all be zzz" in home.run("add", *targets, "--as", "zzz", "--yes").err
    assert "skills" not in home.read("dotfiles/skillmcp.yaml")
