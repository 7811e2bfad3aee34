"""A skill from a folder is a symbolic link, or else a junction, or else a copy. No link's target is ever touched."""

import os
import shutil

import pytest
from support.needs import has, needs

from reconciler.desired.skills import content
from reconciler.disk import look

MANIFEST = "sources: {mine: ./skills}\nskills: {mine/*: on}\n"
INSTALLED = ".dsh/skills/one"


def start(home):
    home.skill("dotfiles/skills/one")
    home.write("dotfiles/skills/one/docs/guide.md", "Guide.\n").chmod(0o444)
    home.manifest(MANIFEST)


@needs("links to folders")
def test_edits_are_live_and_the_source_outlasts_every_removal(home):
    start(home)
    home.apply()
    assert look.readlink(str(home / INSTALLED)) == str(home / "dotfiles/skills/one")
    home.skill("dotfiles/skills/one", body="Edited.\n")
    assert "Edited." in home.read(f"{INSTALLED}/SKILL.md")
    assert home.changes() == []
    source = {name: found for name, found in home.snapshot().items() if name.startswith("dotfiles/skills")}
    for command, is_there in (("disable one", False), ("undo", True), ("destroy", False), ("history --purge", False)):
        home.ok(*command.split(), "--yes")
        assert look.islink(str(home / INSTALLED)) == is_there
        assert source.items() <= home.snapshot().items()


@needs("links to folders")
def test_the_link_to_a_skill_that_has_left_its_source_is_pruned(home):
    start(home)
    home.apply()
    shutil.move(home / "dotfiles/skills/one", home / "moved")
    home.apply()
    assert not os.path.lexists(home / INSTALLED)


@needs("links to folders")
def test_an_earlier_copy_becomes_a_link_when_its_source_changes(home, monkeypatch):
    start(home)
    with monkeypatch.context() as earlier:
        earlier.setattr(content, "_system_can_link", lambda *_: False)
        home.apply()
    assert home.changes() == []
    home.skill("dotfiles/skills/one", body="Edited.\n")
    home.apply()
    assert look.islink(str(home / INSTALLED))


@needs("Windows")
def test_a_copy_stands_in_where_no_link_can_be_made(home):
    start(home)
    assert ("copy of" in home.apply().out) != has("links to folders")
    assert home.read(f"{INSTALLED}/docs/guide.md") == "Guide.\n"
    assert not list((home / ".cache").rglob("link-*"))


@pytest.mark.parametrize(
    ("stored", "usual"),
    [
        (r"\\?\C:\Users\a", r"C:\Users\a"),
        (r"\\?\UNC\host\share\a", r"\\host\share\a"),
        (r"\\?\Volume{1}\a", r"\\?\Volume{1}\a"),
        (r"..\a", r"..\a"),
    ],
)
def test_a_links_target_is_spelled_like_any_other_path(stored, usual):
    assert look.without_device_prefix(stored) == usual


@needs("Windows")
@pytest.mark.parametrize("target", ["tmp", "not & there"])
def test_a_junction_is_made_or_nothing_is_left(home, target):
    from reconciler.disk.windows import make_junction

    path = str(home / "link")
    try:
        make_junction(str(home / target), path)
    except OSError:
        assert not has("links to folders")
        assert not os.path.lexists(path)
    else:
        assert look.readlink(path) == str(home / target)
