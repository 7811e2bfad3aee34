"""What a user is told when a source, its pin or its lock is not as expected."""

import pytest
from support import git_sources
from support.git_server import skill
from support.git_sources import LOCK, declare, installed, pins
from support.home import Output

home, server = git_sources.home, git_sources.server
PDF = "skills/pdf/SKILL.md"


@pytest.mark.parametrize("address", ["acme/tools", "./tools"])
def test_two_different_skills_of_one_name_get_a_note(home, server, address):
    files = {PDF: skill("pdf"), "more/old/pdf/SKILL.md": skill("pdf", "Other.\n")}
    files |= dict.fromkeys(("skills/same/SKILL.md", ".claude/skills/same/SKILL.md"), skill("same"))
    server.repository("acme/tools", files)
    for path, text in files.items():
        home.write(f"dotfiles/tools/{path}", text)
    declare(home, address)
    [note] = map(Output, home.ok("plan", "--format", "json").json["notes"])
    assert "skills/pdf is taken" in note
    assert "more/old/pdf" in note


def test_update_keeps_a_pin_whose_named_skill_has_broken_upstream(home, server):
    repository = server.repository("acme/tools", {PDF: skill("pdf")})
    declare(home, "acme/tools", "pdf")
    home.apply()
    newest = repository.commit({PDF: "---\nname: pdf\ndescription: Use when: x\n---\n"})
    assert "skillmcp disable s/pdf" in home.fails("update", "--yes")
    assert installed(home) == {"pdf/SKILL.md": skill("pdf")}
    home.ok("disable", "s/pdf", "--yes")
    home.ok("update", "--yes")
    assert pins(home)["s"]["commit"] == newest


def test_a_missing_skill_names_the_commit_that_lacks_it(home, server):
    repository = server.repository("acme/tools")
    first = repository.commit({PDF: skill("pdf")})
    declare(home, "acme/tools", "later")
    assert f"at its newest commit {first[:12]}" in home.fails("plan")
    declare(home, "acme/tools", "pdf")
    home.apply()
    repository.commit({"skills/later/SKILL.md": skill("later")})
    declare(home, "acme/tools", "pdf", "later")
    said = home.fails("plan")
    assert f"at its pinned commit {first[:12]}" in said
    assert "skillmcp update s" in said
    home.ok("update", "s", "--yes")
    home.apply()
    assert "later/SKILL.md" in installed(home)


def test_add_keeps_a_query_that_names_a_branch_and_a_folder(home, server):
    repository = server.repository("a/b", {PDF: skill("pdf"), "other/SKILL.md": skill("other")})
    repository.git("tag", "next")
    repository.commit({PDF: skill("pdf", "Next.")}, branch="next")
    home.ok("add", f"{repository.url}?path=/skills&version=GBnext&_a=contents", "--yes")
    assert "b.git?path=/skills&version=GBnext" in home.read("dotfiles/skillmcp.yaml")
    assert installed(home) == {"pdf/SKILL.md": skill("pdf", "Next.")}
    home.ok("plan", "--check", "--locked", "--offline")


def test_a_query_that_means_nothing_is_named_without_its_value(home, server):
    address = server.repository("a/b", {PDF: skill("pdf")}).url + "?t=canary"
    refused = home.fails("add", address, "--yes")
    declare(home, address)
    for said in (refused, home.apply().text):
        assert "?t= in the address cannot be used" in said
        assert "canary" not in said


def test_a_mirror_that_is_no_address_is_named(home):
    declare(home, "acme/tools")
    home.env["SKILLMCP_GITHUB_URL"] = "127.0.0.1:9"
    assert "SKILLMCP_GITHUB_URL is not an HTTP address" in home.fails("plan")


@pytest.mark.parametrize("text", ["", "{\n<<<<<<< HEAD\n"])
def test_a_damaged_lock_is_to_be_restored_or_deleted(home, text):
    home.manifest("version: 1\n")
    home.write(LOCK, text)
    assert "Restore the lock" in home.fails("plan")
