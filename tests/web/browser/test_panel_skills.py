"""The screens for skills, checked against the files and against `skillmcp list`."""

import pytest
from playwright.sync_api import expect
from support.git_server import skill

pytestmark = pytest.mark.browser
BOTH_ON = {"dsh": "on", "claude": "on"}
MANIFEST = """\
agents: [dsh, claude]
sources:
  mine: ./skills  # my own
skills:
  mine/*: on
groups:
  writing: {skills: [notes, review]}
projects:
  ~/api:
    skills:
      notes: off
"""


@pytest.fixture(autouse=True)
def furnished(home):
    for name in ("deploy", "notes", "review"):
        home.skill(f"dotfiles/skills/{name}", body="# Steps\n\nBe **careful**.\n")
    home.write("dotfiles/skills/review/checklist.md", "- tests\n")
    home.write(".dsh/skills/handmade/SKILL.md", "---\nname: handmade\ndescription: Sorts invoices.\n---\nBody.\n")
    (home / "api").mkdir()
    home.manifest(MANIFEST)
    home.ok("apply", "--yes")


def test_search_goes_by_name_description_and_path(visit):
    user = visit()
    for words, names in (("REV", ["review"]), ("invoices", ["handmade"]), ("dotfiles/skills/de", ["deploy"])):
        user.fill(**{"Search by name, description or path": words})
        expect(user.names()).to_have_text(names)
    user.page.keyboard.type("zzz")
    user.sees("Nothing matches")


def test_a_long_list_comes_in_pages(visit, home):
    for number in range(60):
        home.skill(f".dsh/skills/many-{number:02}")
    user = visit()
    expect(user.names()).to_have_count(50)
    user.press("Next")
    user.sees("51–64 of 64", "many-59")


def test_a_switch_applies_at_once_and_can_be_undone(visit, home):
    user, before = visit(), home.snapshot()
    user.flip("deploy")
    expect(user.switch("deploy")).not_to_be_checked()
    assert "on" not in user.listed("deploy").values()
    assert not (home / ".claude/skills/deploy").exists()
    user.press("Undo")
    expect(user.switch("deploy")).to_be_checked()
    assert home.snapshot() == before


def test_quick_clicks_all_count(visit):
    user = visit()
    user.page.evaluate("document.querySelectorAll('li .switch').forEach((one) => one.click())")
    user.settle()
    user.sees("0 of 4 on")
    assert [item for item in user.home.ok("list", "--format", "json").json["items"] if item["state"] == "on"] == []


def test_one_agent_and_one_kind_of_invocation(visit):
    user = visit()
    user.flip("deploy for Claude Code")
    assert user.listed("deploy") == {"dsh": "on"}
    user.press("deploy")
    expect(user.switch("Claude Code")).not_to_be_checked()
    user.flip("Claude Code")
    assert user.listed("deploy") == BOTH_ON
    user.flip("Model invocation")
    assert user.listed("deploy") == {"dsh": "user only", "claude": "user only"}
    user.flip("Model invocation")
    user.flip("User invocation")
    assert user.listed("deploy")["dsh"] == "model only"
    expect(user.switch("User invocation")).not_to_be_checked()


def test_a_source_a_group_and_a_selection_are_switched_together(visit):
    user = visit()
    user.press("All off: mine")
    user.sees("1 of 4 on")
    assert "mine/*: off" in user.manifest
    user.press("All on: mine")
    assert user.manifest == MANIFEST
    user.flip("Group writing")
    assert [bool(user.listed(name)) for name in ("deploy", "notes", "review")] == [True, False, False]
    user.field("Select deploy").check()
    user.field("Select handmade").check()
    user.press("Switch off")
    user.sees("0 of 4 on")
    assert (user.listed("deploy"), user.listed("handmade")) == ({}, {"dsh": "off"})


def test_a_layer_shows_what_it_inherits_and_what_decided(visit, home):
    user, in_project = visit(), ("--project", home / "api")
    user.choose("Layer", "Project ~/api")
    expect(user.row("deploy")).to_contain_text("Inherited")
    expect(user.row("notes")).to_contain_text("Set here")
    user.flip("deploy")
    assert (user.listed("deploy"), user.listed("deploy", *in_project)) == (BOTH_ON, {"dsh": "off", "claude": "off"})
    user.press("notes")
    user.sees("notes · Project ~/api · line 11")
    user.approve("Inherit again")
    assert user.listed("notes", *in_project) == BOTH_ON


def test_a_switch_that_one_agent_cannot_follow_says_so_and_switches_back(visit, home):
    home.manifest(MANIFEST.replace("claude", "codex"))
    home.ok("apply", "--yes")
    user = visit("skills?layer=project:~/api")
    user.flip("deploy")
    user.sees("Codex has no way")
    expect(user.row("deploy")).to_contain_text("Differs in codex")
    user.flip("deploy")
    assert user.listed("deploy", "--project", home / "api") == {"dsh": "on", "codex": "on"}


def test_the_details_have_the_text_the_files_and_the_command(visit):
    user = visit()
    user.press("review")
    expect(user.front.locator(".prose strong")).to_have_text("careful")
    user.field("Source").check()
    user.sees("name: review", "Be **careful**.")
    user.field("Files (2)").check()
    user.sees("checklist.md")
    user.press("Copy /review")
    user.sees("Copied")
    assert user.page.evaluate("navigator.clipboard.readText()") == "/review"


def test_a_typed_skill_survives_an_error_and_is_created(visit, home):
    user = visit()
    user.press("New skill")
    user.fill(Name="deploy", Description="Triages bugs.", Instructions="Read it.\nThen sort it.")
    user.press("Continue")
    user.sees("this skill exists already")
    expect(user.field("Instructions")).to_have_value("Read it.\nThen sort it.")
    user.fill(Name="triage")
    user.approve("Continue", "+Then sort it.")
    assert home.read("dotfiles/skills/triage/SKILL.md").endswith("\nRead it.\nThen sort it.\n")
    assert user.listed("triage") == BOTH_ON
    expect(user.row("triage")).to_contain_text("Triages bugs.")


def test_an_uploaded_file_fills_the_form(visit, home):
    text = "---\ndescription: 整理周报\nlicense: MIT\n---\n# Weekly Report\n"
    user = visit()
    user.press("New skill")
    upload = {"name": "report.md", "mimeType": "text/markdown", "buffer": text.encode()}
    user.field("Fill this form from a Markdown file").set_input_files(upload)
    expect(user.field("Name")).to_have_value("weekly-report")
    expect(user.field("Description")).to_have_value("整理周报")
    user.approve("Continue")
    assert "license: MIT" in home.read("dotfiles/skills/weekly-report/SKILL.md")
    assert user.listed("weekly-report") == BOTH_ON


def test_editing_changes_just_what_was_typed_and_removing_shows_its_plan(visit, home):
    original = skill("deploy", "A zero\u200bwidth space, <b>&amp;</textarea>.\n").replace("\n", "\r\n")
    home.write("dotfiles/skills/deploy/SKILL.md", original)
    user = visit()
    user.press("deploy")
    user.press("Edit")
    user.fill(**{"SKILL.md": user.field("SKILL.md").input_value() + "More.\n"})
    user.approve("Continue", "+More.")
    assert home.read(".dsh/skills/deploy/SKILL.md") == original + "More.\r\n"
    user.press("deploy")
    user.approve("Remove", "Delete")
    assert user.listed("deploy") == {}
    expect(user.row("deploy")).to_have_count(0)
