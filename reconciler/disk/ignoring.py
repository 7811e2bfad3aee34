"""Whether git ignores a file, by the ignore files that it reads."""

import glob
import os
import re
from collections.abc import Container, Iterator
from fnmatch import fnmatchcase

from reconciler.core.machine import Machine
from reconciler.core.paths import can_be_a_path
from reconciler.core.slots import LINES, Slot
from reconciler.disk.reading import read
from reconciler.disk.repositories import common_git_folder
from reconciler.disk.view import Disk
from reconciler.formats.git_config import read_config

# The ranges leave out `/`, which no name holds, and none starts with the `!` that would negate its set.
_CHARACTER_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": " \t",
    "[:cntrl:]": "\x01-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "0-~!-.",
    "[:lower:]": "a-z",
    "[:print:]": " -.0-~",
    "[:punct:]": ":-@!-.[-`{-~",
    "[:space:]": " \t\n\r",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


def ignored_by(machine: Machine, disk: Disk, path: str, passed_over: Container[Slot]) -> str | None:
    """The ignore file that keeps an untracked file out of git. The lines that are `passed_over` do not count."""
    repository = disk.repository(os.path.dirname(path))
    if not repository:
        return None
    exclude_file = disk.real(os.path.join(common_git_folder(repository), "info", "exclude"))
    rules: list[tuple[str, str, int]] = []  # each line, with its file and the depth of the folder for which it holds

    def take(file: str, depth: int) -> None:
        rules.extend((line, file, depth) for line in _lines(file) if Slot(LINES, file, (line,)) not in passed_over)

    take(_users_file(machine, repository), 0)
    take(exclude_file, 0)
    steps = os.path.relpath(path, repository).split(os.sep)
    for end in range(1, len(steps) + 1):  # nothing in an ignored folder can be brought back
        take(os.path.join(repository, *steps[: end - 1], ".gitignore"), end - 1)
        for line, file, depth in reversed(rules):
            if _matches(line, steps[depth:end], is_folder=end < len(steps)):
                if not line.startswith("!"):
                    return file
                break
    return None


def _users_file(machine: Machine, repository: str) -> str:
    folder = os.path.join(machine.folder("XDG_CONFIG_HOME", "~/.config"), "git")
    own = os.path.join(common_git_folder(repository), "config")
    for config in (own, os.path.join(machine.home, ".gitconfig"), os.path.join(folder, "config")):
        named = read_config(read(config) or b"").get("core", {}).get("excludesfile")
        if named and can_be_a_path(named):
            return machine.path(named, repository)
    return os.path.join(folder, "ignore")


def _lines(file: str) -> Iterator[str]:
    lines = map(str.rstrip, (read(file) or b"").decode("utf-8-sig", errors="replace").splitlines())
    return (line for line in lines if line and not line.startswith("#"))


def _matches(line: str, steps: list[str], *, is_folder: bool) -> bool:
    """`steps` lead from the folder for which the line holds. dulwich has this too, but takes long to import."""
    pattern = line.removeprefix("!")
    if pattern.endswith("/") and not is_folder:
        return False
    pattern = re.sub(r"(?<![^/])(?:\*\*/)+", "**/", pattern.removesuffix("/"))
    parts = re.sub(r"\\(.)|\[\^|\[:[a-z]+:\](?=[^/]*\])", _for_fnmatch, pattern).split("/")
    return _match(parts[1:] if not parts[0] else parts if len(parts) > 1 else ["**", *parts], steps)


def _for_fnmatch(match: re.Match[str]) -> str:
    """It has no backslash and no character classes, and negates a set only by `!`."""
    if match[1]:
        return glob.escape(match[1])
    if match[0] == "[^":
        return "[!"
    return _CHARACTER_CLASSES.get(match[0], match[0])


def _match(parts: list[str], steps: list[str]) -> bool:
    if not (parts and steps):
        return not (parts or steps)
    if parts[0] == "**":
        return len(parts) == 1 or any(_match(parts[1:], steps[start:]) for start in range(len(steps)))
    return fnmatchcase(steps[0], parts[0]) and _match(parts[1:], steps[1:])
