"""A link inside a skill's folder is removed as a link. Nothing is written or deleted through it."""

import shutil

import pytest

MANIFEST = "sources: {mine: ./skills}\nskills: {mine/a: %s}\n"
INSTALLED = ".dsh/skills/a"


def under(home, folder):
    return {path: entry for path, entry in home.snapshot(times=True).items() if path.startswith(folder)}


def test_disabling_an_imported_skill_leaves_the_folder_that_it_linked_to(home):
    home.skill(INSTALLED)
    home.write("work/docs/guide.md", "guide\n")
    (home / "work/docs/empty").mkdir()
    (home / INSTALLED / "references").symlink_to(home / "work/docs")
    outside = under(home, "work")
    home.ok("import", "a", "--yes")
    home.apply()
    home.ok("disable", "a", "--yes")
    assert under(home, "work") == outside
    assert not (home / INSTALLED / "SKILL.md").exists()


@pytest.mark.parametrize("later", ["off", "{model: off}"])
def test_a_folder_of_links_into_the_source_never_changes_the_source(home, later):
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/docs/deep/guide.md", "guide\n")
    home.write(f"{INSTALLED}/stray.txt", "stray\n")
    for name in ("SKILL.md", "docs"):
        (home / INSTALLED / name).symlink_to(home / "dotfiles/skills/a" / name)
    source = under(home, "dotfiles/skills")
    for setting in ("on", later):
        home.manifest(MANIFEST % setting)
        home.apply()
    assert under(home, "dotfiles/skills") == source


@pytest.mark.parametrize("change", ["edit", "add", "delete"])
def test_a_link_put_into_our_copy_gives_way_to_a_real_folder(home, change):
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/docs/kept.md", "kept\n")
    guide = home.write("dotfiles/skills/a/docs/guide.md", "guide\n")
    home.manifest(MANIFEST % "{model: off}")
    home.apply()
    shutil.move(home / INSTALLED / "docs", home / "elsewhere")
    (home / INSTALLED / "docs").symlink_to(home / "elsewhere")
    outside = under(home, "elsewhere")
    if change == "delete":
        guide.unlink()
    else:
        home.write("dotfiles/skills/a/docs/" + {"edit": "guide.md", "add": "new.md"}[change], "new\n")
    home.apply()
    assert under(home, "elsewhere") == outside
    assert not (home / INSTALLED / "docs").is_symlink()
    assert home.read(f"{INSTALLED}/docs/kept.md") == "kept\n"
