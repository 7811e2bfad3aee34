"""Names that one system cannot hold, other spellings of one name, and what Finder leaves behind."""

# ruff: noqa: F811

import json
import os
import unicodedata

import pytest
from support.git_server import skill
from support.git_sources import declare, home, installed, pins, server  # noqa: F401
from support.needs import WINDOWS, needs
from support.snapshots import LEDGER
from support.web import machine_of

from reconciler import ops
from reconciler.core.digests import file_digest
from reconciler.core.file_names import folded, why_unwritable
from reconciler.core.skills import File
from reconciler.disk import look, spelling
from reconciler.disk.view import Disk
from reconciler.engine.stores.folder import Probe
from reconciler.manifest.lockfile import content_hash
from reconciler.ops.apply import Apply

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def hash_of(files):
    return content_hash({name: File.of_text(text) for name, text in files.items()})


@pytest.mark.parametrize("rules", [["*"], ["odd", "plain"]], ids=["glob", "named"])
@pytest.mark.parametrize("names", [["README.md", "readme.md"], ["aux.md"], ["a:b.md"]], ids=["case", "device", "colon"])
def test_a_skill_that_windows_cannot_hold_is_skipped_alone_and_still_pinned(home, server, names, rules):
    odd = {"SKILL.md": skill("odd"), **{name: name for name in names}}
    server.repository("a/b", {"plain/SKILL.md": skill("plain"), **{f"odd/{name}": text for name, text in odd.items()}})
    declare(home, "a/b", *rules)
    report = ops.preview(ops.open_workspace(machine_of(home)._replace(os="windows")), Apply()).report
    [warning] = report.warnings
    assert warning.message.startswith("skill odd is skipped: Windows")
    assert names[-1] in warning.message
    assert {change.label.name for change in report.changes} == {"s", "plain"}
    home.apply()
    assert pins(home)["s"]["skills"]["odd"]["hash"] == hash_of(odd)
    assert ("plain/SKILL.md" in installed(home), "odd/SKILL.md" in installed(home)) == (True, not WINDOWS)


@pytest.mark.parametrize(
    ("paths", "systems"),
    [
        (["a/README.md", "a/readme.md"], {"windows", "macos"}),
        (["Docs", "docs/a"], {"windows", "macos"}),
        ([COMPOSED, DECOMPOSED], {"macos"}),
        *(([name], {"windows"}) for name in ("con/a", "NUL.tar.gz", "a/COM1", "what?", "dot.", "space /a", "c:x")),
        (["Docs/a", "docs/b", "auxiliary.md", "com10", ".env"], set()),
    ],
)
def test_which_systems_cannot_hold_these_files(paths, systems):
    assert {system for system in ("linux", "macos", "windows") if why_unwritable(paths, system)} == systems


def test_macos_ignores_case_and_unicode_form():
    assert folded(COMPOSED.upper()) == folded(DECOMPOSED) != folded("cafe")


@needs("case-blind file names")
def test_a_path_gets_the_spelling_that_it_has_on_disk(home):
    (home / "Code/Api").mkdir(parents=True)
    assert spelling.as_on_disk(str(home / "code/API/New")) == str(home / "Code/Api/New")


def test_names_that_the_volume_tells_apart_stay_apart(home):
    (home / "Code").mkdir()
    expected = "Code" if (home / "code").exists() else "code"
    assert spelling.as_on_disk(str(home / "code")) == str(home / expected)


@pytest.fixture
def like_macos(home, monkeypatch):
    """Where the volume tells names apart, a link stands in for another spelling, and is neither listed nor seen as one."""
    (home / "Code" / COMPOSED).mkdir(parents=True)
    typed = home / "code" / DECOMPOSED
    if not typed.exists():
        aliases = {home / "code": "Code", home / "Code" / DECOMPOSED: COMPOSED}
        for alias, name in aliases.items():
            alias.symlink_to(name)
        hidden, lstat, listdir, readlink = {*map(str, aliases), str(typed)}, os.lstat, os.listdir, os.readlink
        monkeypatch.setattr(os, "lstat", lambda path, **keys: (os.stat if path in hidden else lstat)(path, **keys))
        monkeypatch.setattr(os, "listdir", lambda path: [one for one in listdir(path) if f"{path}/{one}" not in hidden])
        monkeypatch.setattr(os, "readlink", lambda path: readlink(home.path if path in hidden else path))
    return lambda: monkeypatch.setattr(look, "KEEPS_TYPED_SPELLING", True)


def test_a_project_typed_in_another_spelling_is_the_same_project(home, like_macos):
    home.skill("dotfiles/skills/one")
    project = {"skills": {"mine/one": "on"}, "mcp": {"x": {"command": "x"}}}
    manifest = {"agents": ["dsh", "claude"], "sources": {"mine": "./skills"}}
    home.manifest(json.dumps(manifest | {"projects": {f"~/code/{DECOMPOSED}": project}}, ensure_ascii=False))
    home.apply()  # as an earlier release did, with the typed spelling in its ledger
    like_macos()
    assert [change for change in home.changes() if change[3] == "skill"] == []
    home.apply()
    home.cwd = home / "Code" / COMPOSED
    assert (home.cwd / ".dsh/skills/one/SKILL.md").exists()
    projects = json.loads(home.read(".claude.json"))["projects"]
    assert [folder for folder, settings in projects.items() if settings.get("mcpServers")] == [home.cwd.as_posix()]
    home.ok("disable", "one", "--project", ".", "--yes")
    assert home.read("dotfiles/skillmcp.yaml").lower().count("~/code/") == 1
    assert not (home.cwd / ".dsh/skills/one").exists()


def test_finders_file_is_no_part_of_a_skill(home):
    home.skill("dotfiles/skills/one")
    home.manifest("agents: [cursor]\nsources: {mine: ./skills}\nskills: {mine/*: on}\n")
    home.apply()
    for folder in ("dotfiles/skills/one", ".cursor/skills/one"):
        home.write(f"{folder}/.DS_Store", folder)
        assert home.changes() == []
    home.ok("disable", "one", "--yes")
    assert not (home / ".cursor/skills/one").exists()


def test_a_folder_with_only_finders_file_is_not_in_the_way(home):
    home.skill("dotfiles/skills/one")
    home.write(".dsh/skills/one/.DS_Store", "view")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    home.apply()
    assert (home / ".dsh/skills/one/SKILL.md").exists()


def test_a_lock_and_a_ledger_that_count_finders_file_still_hold(home, server):
    files = {"SKILL.md": skill("one"), ".DS_Store": "view"}
    server.repository("a/b", {f"one/{name}": text for name, text in files.items()})
    declare(home, "a/b")
    home.apply()
    assert pins(home)["s"]["skills"]["one"]["hash"] == hash_of(files)
    assert list(installed(home)) == ["one/SKILL.md"]
    ledger = json.loads(home.read(LEDGER))
    [[record]] = ledger["records"].values()
    record["state"][".DS_Store"] = file_digest(b"view")
    home.write(LEDGER, json.dumps(ledger))
    home.write(".dsh/skills/one/.DS_Store", "another view")
    assert home.changes() == []
    home.ok("destroy", "--yes")
    assert not (home / ".dsh/skills/one").exists()


@pytest.mark.parametrize("text", ["Text.", "New text."], ids=["same text", "new text"])
@pytest.mark.parametrize("name", ["one/{}.md", "one/{}/guide.md", "one/{0}/{0}/{0}.md"], ids=["file", "folder", "both"])
def test_an_update_that_changes_the_case_of_names(home, server, name, text):
    """Of several names, so that no order of a set lets it pass by chance."""
    old, new = ([name.format(letter) for letter in letters] for letters in ("abcdefghij", "ABCDEFGHIJ"))
    repository = server.repository("a/b", {"one/SKILL.md": skill("one"), **dict.fromkeys(old, "Text.")})
    declare(home, "a/b")
    home.apply()
    before = installed(home)
    repository.commit(dict.fromkeys(old) | dict.fromkeys(new, text))
    home.ok("update", "--yes")
    assert set(installed(home)) == {"one/SKILL.md", *new}
    assert home.changes() == []
    home.ok("undo", "--yes")
    assert installed(home) == before
    assert home.changes() == []


def test_a_file_that_answers_to_two_unicode_forms_is_found_under_its_own(home, monkeypatch):
    """Otherwise an update from one form to the other would find the new name in place, and only delete the old."""
    home.write(f"one/{COMPOSED}", "Text.")
    for module, name in ((os, "open"), (os.path, "isfile")):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda path, *rest, real=real: real(str(path).replace(DECOMPOSED, COMPOSED), *rest)
        )
    monkeypatch.setattr(look, "IGNORES_CASE", True)
    found = Probe(names={COMPOSED, DECOMPOSED}).state(Disk(), str(home / "one"))
    monkeypatch.undo()
    assert list(found) == [COMPOSED]
