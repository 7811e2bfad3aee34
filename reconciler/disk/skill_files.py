"""The files that a skill consists of, and which of them are private."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.digests import file_digest
from reconciler.core.paths import ancestors, within
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import LITTER, SKILL_FILE, File, Files, Link, Skill, is_litter
from reconciler.disk import look
from reconciler.disk.reading import HAS_MODES, is_folder, list_folder, read, read_with_mode

MAX_SKILL_FILES = 20_000
MAX_SKILL_BYTES = 512 * 2**20
NOT_PART_OF_A_SKILL = LITTER | {".git", "__pycache__"}
_ANYONE = 0o777
READABLE_BY_OTHERS = 0o044


def read_file(path: str, at_most: int = _ANYONE) -> File | None:
    """`at_most` narrows the permissions of its copies further than its own do."""
    found = read_with_mode(path)
    if not found:
        return None
    data, mode = found
    if not HAS_MODES:
        return File(file_digest(data), path)
    return File(file_digest(data, executable=bool(mode & 0o100)), path, (mode | 0o700) & at_most)


def content_of(file: File) -> bytes:
    """For a link, the text of its target."""
    if isinstance(file.content, Link):
        return os.fsencode(file.content.target)
    if isinstance(file.content, bytes):
        return file.content
    data = read(file.content)
    if data is None or file_digest(data, file.executable) != file.digest:
        raise Failure(Code.STALE, "changed while skillmcp was running", file.content, hint="Run the command again.")
    return data


def digest_with_lf(file: File) -> str:
    """The same for a text with either kind of line end, executable or not. It is for comparing, and is never stored."""
    data = content_of(file)
    is_crlf_text = b"\r\n" in data and b"\0" not in data
    return file_digest(data.replace(b"\r\n", b"\n")) if is_crlf_text else file.digest.removesuffix("x")


def check_skill_size(where: str, files: int, size: int) -> None:
    if files > MAX_SKILL_FILES or size > MAX_SKILL_BYTES:
        message = f"the skill holds more than {MAX_SKILL_FILES:,} files or {MAX_SKILL_BYTES >> 20} MB"
        raise Failure(Code.OVER_LIMIT, message, where, hint="Switch it off in the manifest.")


class WalkedFile(NamedTuple):
    """A file that `walk` has met."""

    name: str
    path: str
    """Its real path."""
    reachable_by: int
    """The permissions that mean anything, given who may enter the folders on the way."""


def walk(
    top: str, skip: Collection[str] = (), follows: Callable[[str], bool] = lambda _name: True
) -> Iterator[WalkedFile]:
    """Every file under a folder. It goes through the links that `follows` accepts, but never round a loop."""
    pending: list[tuple[str, str, int, tuple[str, ...]]] = [("", look.realpath(top), _ANYONE, ())]
    visits = 0
    while pending:
        prefix, folder, reachable_by, above = pending.pop()
        # A few links can lead to the same folders in millions of ways.
        visits += 1
        if visits > MAX_SKILL_FILES:
            message = f"it holds more than {MAX_SKILL_FILES:,} folders, counting each way that links lead to one"
            raise Failure(Code.OVER_LIMIT, message, top, hint="Remove some of its links.")
        listing = list_folder(folder)
        reachable_by &= who_may_enter(folder) if listing else _ANYONE
        for entry in listing:
            name, is_link = prefix + entry.name, look.is_link(entry)
            if entry.name in skip or (is_link and not follows(name)):
                continue
            real, allowed = entry.path, reachable_by
            if is_link and look.exists(entry.path):
                real = look.realpath(entry.path)
                allowed &= _who_may_reach(real, start=folder)
            if is_folder(entry):
                if real != folder and real not in above:
                    pending.append((name + "/", real, allowed, (*above, folder)))
            elif look.isfile(real):
                yield WalkedFile(name, real, allowed)


def _who_may_reach(path: str, start: str) -> int:
    """A link must not open to others what the folders on the way from `start` to its target keep from them."""
    allowed = _ANYONE
    for folder in ancestors([path]):
        if not within(start, folder):
            allowed &= who_may_enter(folder)
    return allowed


def who_may_enter(folder: str) -> int:
    """The permission bits of those classes of user that may enter the folder."""
    mode = look.stat(folder).st_mode
    group = 0o070 if mode & stat.S_IXGRP else 0
    others = 0o007 if mode & stat.S_IXOTH else 0
    return 0o700 | group | others


def read_file_in(folder: str, name: str) -> File | None:
    """One file of a skill, with no more permissions than the folders on the way to it leave."""
    path = os.path.join(folder, *name.split("/"))
    return read_file(path, _who_may_reach(look.realpath(path), start=os.path.dirname(folder)))


def read_files(folder: str, walked: Iterable[WalkedFile]) -> dict[str, File]:
    """The files of the skill in `folder`, within the limits of a skill."""
    files: dict[str, File] = {}
    size = 0
    for name, path, reachable_by in walked:
        size += look.getsize(path)
        check_skill_size(folder, len(files) + 1, size)
        if file := read_file(path, reachable_by):
            files[name] = file
    return files


def confined_files(folder: str, without: tuple[str, ...] = ()) -> dict[str, File]:
    """The files of a skill that someone else made, `without` those under these prefixes. No link may lead out of it."""

    def stays_inside(name: str) -> bool:
        if f"{name}/".startswith(without):
            return False
        path = os.path.join(folder, name)
        if look.exists(path) and not within(look.realpath(path), folder):
            hint = "Switch the skill off in the manifest."
            raise Failure(Code.UNSAFE_SOURCE, "this link leads out of the skill", path, hint=hint)
        return True

    walked = walk(folder, NOT_PART_OF_A_SKILL | {"node_modules"}, stays_inside)
    return read_files(folder, (file for file in walked if not file.name.startswith(without)))


def files_of(skill: Skill) -> dict[str, File]:
    if skill.listed:
        return {name: file for name, file in skill.listed().items() if not is_litter(name)}  # though the lock counts it
    if skill.target and not skill.is_single_file:
        return read_files(skill.target, walk(skill.target, NOT_PART_OF_A_SKILL))
    file = read_file(skill.file)
    return {SKILL_FILE: file} if file else {}


def private_names(files: Files) -> set[str]:
    """The files that are for their owner alone: by their name, or because fewer may read them than SKILL.md."""
    usual = files[SKILL_FILE].mode if SKILL_FILE in files else _ANYONE
    readers = usual & READABLE_BY_OTHERS
    return {name for name, file in files.items() if readers & ~file.mode or _has_secret_name(name, file)}


def _has_secret_name(name: str, file: File) -> bool:
    """A link counts under the name of its target too."""
    if credentials.is_secret_file(name):
        return True
    is_elsewhere = isinstance(file.content, str) and not file.content.endswith(name)
    return is_elsewhere and credentials.is_secret_file("/".join(str(file.content).split(os.sep)[-2:]))
