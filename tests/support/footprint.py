"""Checks on the files that one command changed. `before` and `after` are snapshots."""

import os
import re

from support.config_files import leaves, parse
from support.hand_edits import AGENTS_KEY
from support.lived_in import SECOND_NAME, SKILL_ROOTS
from support.readers import read_skill
from support.snapshots import is_within

_FLAGS = ("disable-model-invocation", "user-invocable", "disabled")
_SCOPE_ROW = "skillmcp_scope"
_CONFIG = re.compile(
    r"(cordis\.patch\.yml|config\.toml|(claude|mcp|mcp-config|opencode|settings|settings\.local|enablement)\.json)$"
)
_STANDING_COMMENT = re.compile(rb"(?:#|//) above \w+")
_FILE_IN_DIFF = re.compile(r"^(?:[-+~]|---|\+\+\+) (?:~/)?(\S+)$", re.M)
_GOES_ALONG = re.compile(rf"^{SECOND_NAME}|/skillmcp/{_SCOPE_ROW}|/skillmcp\.lock$")
"""Files that a plan shows under another name: a hard link's twin, dsh's plugin, and the lock."""


def check_only_shown_changes(home, before, after, report):
    """Nothing has changed but the slots and files that `report`, the command's JSON, names."""
    written = [change for change in report["changes"] if change["action"] in ("create", "update", "delete")]
    names = {change["name"] for change in written}
    skill_folders = _skill_folders(home, written)
    shown_files = [path.removeprefix(f"{home.path}/") for path in _FILE_IN_DIFF.findall(report.get("diff", ""))]
    for path in _more_than_folders(before, after):
        if _GOES_ALONG.search(path) or any(is_within(file, path) for file in shown_files):
            continue
        if _CONFIG.search(path):
            _check_config(path, before, after, names)
        elif path.endswith(".git/info/exclude"):
            _check_comments(path, before, after)
        elif not any(is_within(path, folder) for folder in skill_folders):
            _check_only_flags_changed(path, before.data(path), after.data(path), names)


def _more_than_folders(before, after):
    """The paths that differ, except for folders that come or go."""
    for path in before.differences(after):
        if (path in before and path in after) or not (before.get(path) or after[path]).is_folder:
            yield path


def _skill_folders(home, changes):
    """A plan has one line for each skill, however many places it takes."""
    roots = [(home / root).resolve() for root in SKILL_ROOTS]
    names = [prefix + change["name"] for change in changes for prefix in ("", "_skillmcp-")]
    paths = [root / name for root in roots for name in names]
    paths += [change["path"] for change in changes if not change["path"].endswith("SKILL.md")]
    return {os.path.relpath(path, home.path) for path in paths}


def _leaves(snapshot, path):
    return leaves(parse(path, (snapshot.data(path) or b"").decode()))


def _check_config(path, before, after, names):
    if path in before and path in after:
        assert before[path].mode == after[path].mode, f"mode or link changed: {path}"
    _check_comments(path, before, after)
    was, now = _leaves(before, path), _leaves(after, path)
    for keys in {*was, *now}:
        is_shown = any(name in key for key in keys for name in (*names, _SCOPE_ROW))
        assert is_shown or was.get(keys) == now.get(keys), f"changed, and not shown: {keys} in {path}"


def _check_comments(path, before, after):
    for comment in _STANDING_COMMENT.findall(before.data(path) or b""):
        assert comment in (after.data(path) or b""), f"comment gone: {comment} from {path}"


def _check_only_flags_changed(path, old, new, names):
    assert old and new and path.endswith("/SKILL.md"), f"changed, and not shown: {path}"
    was, now = read_skill(old.decode()), read_skill(new.decode())
    assert was["keys"]["name"] in names, f"changed, and not shown: {path}"
    for skill in (was, now):
        skill["keys"] = {key: value for key, value in skill["keys"].items() if key not in _FLAGS}
    assert was == now, f"more than flags changed: {path}"


def check_backups(home, before, after):
    """Each file and link that was overwritten or deleted is in the journal's new entry, byte for byte."""
    for path in before.differences(after):
        old = before.get(path)
        if old and not old.is_folder and not path.startswith(SECOND_NAME):
            copies = filter(None, (after.get(f"{entry}{home / path}") for entry in after.journal - before.journal))
            assert any((copy.data, copy.target) == (old.data, old.target) for copy in copies), f"no backup: {path}"


def check_hard_link(home, path):
    if path and (home / path).exists():
        assert (home / path).samefile(home / SECOND_NAME), "the hard link is broken"


def check_import(before, after, folder):
    """It writes only the manifest in this folder, the skills beside it, and saved secrets."""
    allowed = rf"{folder}/(skillmcp\.(yaml|lock)|skills(-[\w-]+)?(/.*)?)|(\.|.*/)dsh(/\.env|/\.gitignore)?"
    for path in before.differences(after):
        assert re.fullmatch(allowed, path), f"import changed: {path}"


def check_agents_keys(before, after):
    """An entry that stays keeps what its agent saved in it."""
    for path in filter(_CONFIG.search, before.differences(after)):
        was, now = _leaves(before, path), _leaves(after, path)
        for keys in (keys for keys in was.keys() - now.keys() if AGENTS_KEY in keys):
            entry = keys[: keys.index(AGENTS_KEY)]
            assert not any(other[: len(entry)] == entry for other in now), f"agent's key gone: {keys} from {path}"
