"""`import` takes no place in the folder beside the manifest that something else has."""

from support.needs import needs


def test_import_does_not_replace_a_skill_that_the_manifest_does_not_know(home):
    home.skill(".dsh/skills/a", body="One.\n")
    home.skill("dotfiles/skills/a", body="Another.\n")
    home.manifest("version: 1\n")
    home.ok("import", "a", "--yes")
    assert home.read("dotfiles/skills/a/SKILL.md").endswith("Another.\n")
    assert home.read("dotfiles/skills-dsh/a/SKILL.md").endswith("One.\n")


def test_import_does_not_replace_what_was_installed_through_a_linked_root(home):
    home.skill("library/a")
    (home / "dotfiles/skills").mkdir(parents=True)
    (home / ".gemini").mkdir()
    (home / ".gemini/skills").symlink_to(home / "dotfiles/skills")
    other = home.write("work/skillmcp.yaml", "agents: [gemini]\nsources: {lib: ~/library}\nskills: {lib/a: on}")
    home.ok("apply", "--yes", "-f", other)
    home.manifest("version: 1\n")
    assert "is installed at this very path" in home.fails("import", "a", "--yes")


def test_a_skill_that_the_manifest_names_is_not_replaced_in_its_source(home):
    home.skill("dotfiles/skills/pdf")
    home.skill("library/pdf", body="Another.\n")
    (home / ".gemini").mkdir()
    (home / ".gemini/skills").symlink_to(home / "dotfiles/skills")
    home.manifest("agents: [gemini]\nsources: {mine: ./skills}\nskills: {mine/pdf: off}\n")
    assert "take the place of mine/pdf" in home.fails("add", "~/library@pdf", "--yes", "--overwrite", "*")


@needs("a POSIX shell")
def test_editing_a_skill_with_a_pending_flag_journals_the_edit_alone(home):
    file = home.skill(".codex/skills/pdf")
    before = file.read_text()
    home.manifest("agents: [cursor]\nsources: {lib: ~/.codex/skills}\nskills: {lib/*: on, pdf: {model: off}}\n")
    home.env["EDITOR"] = "sed -i s/Body/Edited/"
    home.ok("edit", "pdf", "--yes")
    assert "Edited" in file.read_text()
    home.ok("undo", "--yes")
    assert file.read_text() == before
