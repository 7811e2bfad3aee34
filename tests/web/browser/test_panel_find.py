"""Finding and installing, from catalogs and a git server on loopback."""

import pytest
from playwright.sync_api import expect
from support.git_server import skill

pytestmark = pytest.mark.browser


@pytest.fixture
def repository(home, github):
    home.manifest("version: 1\n")
    return github.repository(
        "acme/tools", {f"skills/{name}/SKILL.md": skill(name) for name in ("pg-tune", "lint", "docs")}
    )


def test_both_catalogs_are_searched_read_and_installed_from(visit, repository, catalogs):
    user = visit("find")
    user.fill(**{"Search the catalogs": "postgres"})
    user.press("Search")
    user.press("Details: pg-tune")
    user.sees("About pg-tune.", "Body.")
    user.approve("Install", "acme/tools")
    expect(user.row("pg-tune")).to_contain_text("Installed")
    user.press("Details: io.github.acme/pg-mcp")
    user.sees("Query Postgres.", "pg-mcp@1.2.3")
    user.approve("Install", "npx -y pg-mcp@1.2.3")
    assert user.listed("pg-tune") == user.listed("pg") == {"dsh": "on"}


def test_skills_are_picked_from_a_repository_and_its_update_is_read(visit, home, repository):
    user, label = visit("find"), "Add a repository, and pick skills from it"
    user.fill(**{label: "acme/nothing"})
    user.press("Browse")
    expect(user.page.get_by_role("alert")).to_contain_text("acme/nothing")
    user.fill(**{label: "acme/tools"})
    user.press("Browse")
    user.field("lint").check()
    user.field("docs").check()
    user.approve("Continue")
    assert [bool(user.listed(name)) for name in ("lint", "docs", "pg-tune")] == [True, True, False]

    commit = repository.commit({"skills/lint/SKILL.md": skill("lint", "Run it twice.\n")})
    user.approve("Review update: tools", "-Body.", "+Run it twice.")
    assert home.read(".dsh/skills/lint/SKILL.md").endswith("Run it twice.\n")
    user.sees(f"Pinned at {commit[:7]}")

    user.press("Skills")
    user.press("All off: tools")
    user.press("All on: tools")
    user.sees("2 of 2 on")
