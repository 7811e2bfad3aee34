"""A skill from a folder is a symbolic link, or else a junction, or else a copy. No link's target is ever touched."""

import os
import shutil

import pytest
from support.needs import has, needs

from reconciler.core.digests import file_digest
from reconciler.core.skills import File, Link
from reconciler.core.slots import Tree
from reconciler.desired.skills import content
from reconciler.disk import look
from reconciler.disk.view import Disk
from reconciler.engine import files
from reconciler.engine.slot_folder import SlotFolder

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


@needs("links to folders")
def test_a_file_takes_the_place_of_a_link_to_a_folder(home):
    kept = home.write("elsewhere/kept", "Kept.")
    (home / "one").mkdir()
    files.place(str(home / "one/notes"), Link(str(kept.parent)))
    SlotFolder(str(home / "one")).put("notes", str(home.write("staged", "Notes.")))
    assert (home.read("one/notes"), kept.read_text()) == ("Notes.", "Kept.")


def test_a_reparse_point_of_another_kind_is_no_link(home, monkeypatch):
    def as_for_a_file_in_onedrive(_path):
        raise ValueError("not a symbolic link")

    path = str(home.write("file", ""))
    with monkeypatch.context() as windows:
        windows.setattr(os, "readlink", as_for_a_file_in_onedrive)
        assert Disk().link(path) is None


@needs("Windows")
def test_a_relative_link_never_becomes_a_junction(home, monkeypatch):
    """In the journal it would lead into the journal, and `undo` would put that back."""
    from reconciler.disk import windows

    def without_the_privilege(*_, **__):
        raise OSError(22, "A required privilege is not held by the client", None, 1314)

    made = []
    monkeypatch.setattr(os, "symlink", without_the_privilege)
    monkeypatch.setattr(windows, "make_junction", lambda target, _path: made.append(target))
    files.place(str(home / "link"), Link(str(home / "next.js")))
    with pytest.raises(OSError, match="privilege"):
        files.place(str(home / "link"), Link(r"..\shared"))
    assert made == [str(home / "next.js")]


@needs("Windows")
def test_a_restored_link_says_whether_it_leads_to_a_folder(home, monkeypatch):
    is_folder = {}
    monkeypatch.setattr(os, "symlink", lambda to, _, target_is_directory: is_folder.update({to: target_is_directory}))
    expected = {"LICENSE": False, r"..\shared\run.py": False, r"..\shared": True}
    links = {f"link{number}": File.of_link(target) for number, target in enumerate(expected)}
    files.place(str(home / "one"), Tree({**links, "LICENSE": File(file_digest(b""), b"")}))
    assert is_folder == expected
