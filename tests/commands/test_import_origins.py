"""`import` pins a skill whose origin is recorded, unless it differs from that origin."""

import pytest
from support.git_server import GitServer, skill
from support.git_sources import pins, without_git
from support.rows import declared
from support.sight import link
from support.whole_machine import dump, gets, install_agents, rebuilt, take_over


@pytest.fixture
def kit(home, tmp_path):
    with GitServer(tmp_path / "git") as server:
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        files = {f"skills/{name}/SKILL.md": skill(name) for name in ("pdf", "plan", "unwanted")}
        yield server.repository("acme/kit", files | {"skills/pdf/metadata.json": "{}"})


def clone_and_link(home, kit, *options):
    home.git(".", "clone", "-q", *options, kit.url, "src/kit")
    for name in ("pdf", "plan"):
        link(home, f".claude/skills/{name}", home / "src/kit/skills" / name)
    return home.git("src/kit", "rev-parse", "HEAD").strip()


def test_a_clone_is_pinned_at_its_commit_and_can_be_updated(home, kit):
    commit = clone_and_link(home, kit)
    kit.commit({"skills/pdf/SKILL.md": skill("pdf", "Newer.\n")})
    before = gets(home)
    take_over(without_git(home))
    assert (declared(home)["sources"], declared(home)["skills"]) == (
        {"kit": kit.url},
        {"kit/pdf": "on", "kit/plan": "on"},
    )
    assert (pins(home)["kit"]["commit"], (home / "dotfiles/skills").exists()) == (commit, False)
    assert gets(rebuilt(home)) == before
    home.ok("update", "--yes")
    assert "Newer." in home.read(".claude/skills/pdf/SKILL.md")
    assert "Newer." not in home.read("src/kit/skills/pdf/SKILL.md")


def test_a_clone_keeps_its_branch(home, kit):
    kit.commit({"skills/pdf/SKILL.md": skill("pdf", "Next.\n")}, branch="next")
    clone_and_link(home, kit, "-b", "next")
    take_over(home)
    assert declared(home)["sources"] == {"kit": f"{kit.url}#next"}


def test_a_clone_that_is_the_skill_itself_or_holds_many_stays_a_clone(home, kit, tmp_path):
    single = type(kit)(tmp_path / "single.git")
    single.commit({"SKILL.md": skill("single")})
    home.git(".", "clone", "-q", single.path.as_uri(), ".claude/skills/single")
    home.git(".", "clone", "-q", kit.url, ".codex/skills/kit")
    home.git(".codex/skills/kit", "checkout", "-q", "--detach")
    take_over(home)
    assert sorted(declared(home)["skills"]) == ["kit/pdf", "kit/plan", "kit/unwanted", "single/single"]
    assert [home.git(path, "status", "--short") for path in (".claude/skills/single", ".codex/skills/kit")] == ["", ""]


@pytest.mark.parametrize("change", ["edited", "added", "private", "not pushed", "token"])
def test_what_differs_from_its_origin_is_copied(home, kit, change):
    clone_and_link(home, kit)
    path = {"added": "extra.md", "private": ".env"}.get(change, "SKILL.md")
    home.write(f"src/kit/skills/pdf/{path}", skill("pdf", "Mine.\n"))
    if change == "not pushed":
        home.git("src/kit", "commit", "-qam", "Mine")
    if change == "token":
        home.git("src/kit", "remote", "set-url", "origin", kit.url.replace("//", "//me:canary@"))
    result = take_over(home)
    is_readable = change not in ("not pushed", "token")
    assert sorted(declared(home)["skills"]) == sorted(["mine/pdf", "kit/plan" if is_readable else "mine/plan"])
    assert "canary" not in result.text + home.read("dotfiles/skillmcp.yaml")
    assert home.read(f".claude/skills/pdf/{path}").endswith("Mine.\n")
    assert change == "token" or "copied and not pinned" in result.err


def test_the_skills_commands_lock_gives_the_origin(home, kit):
    install_agents(home)
    for name, body in (("pdf", "Body.\n"), ("plan", "Older.\n")):
        home.write(f".agents/skills/{name}/SKILL.md", skill(name, body))
        link(home, f".claude/skills/{name}", f"../../.agents/skills/{name}")
    record = {"sourceType": "github", "source": "acme/kit"}
    dump(home, ".agents/.skill-lock.json", version=3, skills=dict.fromkeys(("pdf", "plan", "unwanted"), record))
    before = gets(home)
    assert "differ from those in acme/kit: plan" in take_over(home).err
    assert declared(home)["skills"] == {"kit/pdf": "on", "mine/plan": "on"}
    assert gets(rebuilt(home)) == before


def test_a_projects_lock_gives_that_project_its_skills(home, kit):
    install_agents(home, "codex")
    home.write("app/.agents/skills/plan/SKILL.md", skill("plan"))
    dump(home, "app/skills-lock.json", skills={"plan": {"sourceType": "github", "source": "acme/kit"}})
    home.cwd = home / "app"
    take_over(home)
    assert declared(home)["projects"] == {"~/app": {"skills": {"kit/plan": "on"}}}


def test_an_agents_folder_that_is_a_clone_is_no_origin(home, kit):
    home.git(".", "clone", "-q", kit.url, ".claude")
    take_over(home)
    assert declared(home)["sources"] == {"mine": "./skills"}


def test_sharing_a_pinned_skill_by_name_keeps_it_pinned(home, kit):
    install_agents(home, "dsh")
    clone_and_link(home, kit)
    take_over(home)
    home.ok("import", "pdf", "--share", "--yes")
    assert declared(home)["skills"] == {"kit/pdf": "on", "kit/plan": {"agents": ["claude"]}}
