"""What is pending, conflicts, history, cost, and changes that are made elsewhere."""

import pytest
from playwright.sync_api import expect
from support.rows import PATCH, row

from reconciler.core.tokens import tokens_in

pytestmark = pytest.mark.browser


def test_without_a_manifest_it_offers_import(visit, home):
    home.write(PATCH, row("handmade", command="hand"))
    patch, user = home.read(PATCH), visit()
    user.sees("There is no manifest yet.")
    user.approve("Import what I have", "handmade")
    assert ("handmade" in user.manifest, home.read(PATCH)) == (True, patch)
    expect(user.page.get_by_role("heading", level=1)).to_have_text("Skills")


def test_pending_changes_show_with_diffs_and_the_history_undoes_them(visit, home):
    home.manifest("mcp: {db: {command: db-server}}\n")
    user = visit("changes")
    user.sees("1 change is pending")
    user.page.get_by_text("~/.dsh/cordis.patch.yml").click()
    expect(user.page.locator("ins", has_text="command: db-server")).to_be_visible()
    user.approve("Review and apply")
    user.sees("Everything is applied", "created server db")
    assert user.listed("db") == {"dsh": "on"}
    user.approve("Undo change 1", "Delete")
    assert user.listed("db") == {}


@pytest.mark.parametrize(
    ("way_out", "in_agent", "in_manifest"),
    [
        ("Overwrite db", "db-server", ["db-server"]),
        ("Keep the edit of db", "edited", ["edited"]),
        ("Stop managing db", "edited", []),
    ],
)
def test_each_way_out_of_a_conflict_is_a_button(visit, home, way_out, in_agent, in_manifest):
    home.manifest("mcp:\n  db:\n    command: db-server\n")
    home.apply()
    home.write(PATCH, home.read(PATCH).replace("db-server", "edited"))
    user = visit("changes")
    user.sees("was edited since the last apply")
    user.approve(way_out)
    assert f"command: {in_agent}" in home.read(PATCH)
    assert [word for word in ("db-server", "edited") if word in user.manifest] == in_manifest
    assert home.changes() == []


def test_an_edit_made_elsewhere_appears_and_a_stale_confirmation_is_refused(visit, home):
    home.manifest("mcp: {db: {command: harmless}}\n")
    user = visit("servers")
    user.press("Review and apply")
    home.manifest("mcp: {db: {command: something-else}}\n")
    expect(user.row("db")).to_contain_text("something-else")
    user.sees("harmless")
    user.press("Apply")
    user.sees("has changed since this was shown")
    assert not (home / PATCH).exists()
    user.approve("Show the new plan", "something-else")
    assert user.listed("db") == {"dsh": "on"}


def test_a_switch_that_would_add_an_unseen_command_shows_its_plan(visit, home):
    home.manifest("mcp: {db: {command: never-seen, enabled: off}}\n")
    user, before = visit("servers"), home.snapshot()
    user.flip("db")
    user.sees("never-seen", "Nothing is written until you apply.")
    assert home.snapshot() == before


def test_a_broken_manifest_is_explained_and_the_page_mends_itself(visit, home):
    home.manifest("mcp: {db: {command: db}}\n")
    user = visit("servers")
    home.manifest("mcp:\n  db: {comand: db}\n")
    user.comes_back()
    user.sees("Fix this first", "skillmcp.yaml:2")
    home.manifest("mcp: {mended: {command: db}}\n")
    user.comes_back()
    user.sees("mended")


def test_the_chart_has_the_figures_of_cost(visit, home):
    home.skill(".dsh/skills/short")
    home.write(".dsh/skills/long/SKILL.md", f"---\nname: long\ndescription: {'word ' * 60}\n---\n")
    home.manifest("version: 1\n")
    cost, user = home.ok("cost", "--format", "json").json["agents"][0], visit("cost")
    total, largest = (
        user.page.locator("section", has_text=title).locator("li") for title in ("By agent", "The largest")
    )
    expect(total.locator(".number")).to_have_text(f"{tokens_in(cost['skill_chars']):,}")
    expect(largest.locator(".number")).to_have_text([str(item["tokens"]) for item in cost["items"]])
    long, short = (bar.bounding_box()["width"] for bar in largest.locator("rect.skill").all())
    assert short / long == pytest.approx(cost["items"][1]["chars"] / cost["items"][0]["chars"], abs=0.01)
