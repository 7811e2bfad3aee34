"""The paths inside a skill of an untrusted repository: which are safe to write, and where its links lead.

Links are never created on disk. Each is replaced by the files that it leads to.
"""

import os
import posixpath
import re
from collections.abc import Iterator

from reconciler.core.problems import Code, Failure
from reconciler.sources.git.commit import Commit

# macOS ignores the joiners and direction marks in a name, so they could spell `.git`.
_UNSAFE_LETTERS = r"\\\x00-\x1f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ufffd"
if os.name == "nt":
    _UNSAFE_LETTERS += ":"
_UNSAFE_NAME = re.compile(rf"[. ]*|\.git[. ]*|git~1|.*[{_UNSAFE_LETTERS}].*|.{{256,}}", re.I | re.S)
_MAX_LINKS = 20
_MAX_LINK_BYTES = 4096
_MAX_NESTED_FOLDER_LINKS = 5


class UnsafePath(Failure):
    """A path or link for which a skill is refused, if it is ever installed."""

    def __init__(self, why: str, where: str) -> None:
        super().__init__(Code.UNSAFE_SOURCE, why, where, hint="Switch the skill off in the manifest.")


def safe_subfolders(commit: Commit, folder: str) -> list[str]:
    """The folders directly in one. A skill without a valid name goes by its folder's, so that must be safe to write."""
    prefix = _prefix(folder)
    names = []
    for path in commit.paths_under(folder):
        name, slash, _ = path.removeprefix(prefix).partition("/")
        if slash:
            names.append(name)
    return [name for name in dict.fromkeys(names) if not _UNSAFE_NAME.fullmatch(name)]


def follow_links(commit: Commit, skill_folder: str, path: str) -> str:
    """Where a path leads, provided that is inside the skill. Nothing need be there."""
    if not commit.is_link(path):
        return path
    target = _link_target(commit, path)
    if target is None or not _is_inside(target, skill_folder):
        raise UnsafePath("this link leads out of the skill, or round in a loop", commit.where(path))
    return target


def _link_target(commit: Commit, link: str) -> str | None:
    """The end of a chain of links, walked one step at a time as the system would. None if it has no end."""
    place, _, name = link.rpartition("/")
    steps = [name]
    links_followed = 0
    while steps:
        if links_followed > _MAX_LINKS:
            return None
        place = posixpath.normpath(posixpath.join(place, steps.pop(0)))
        if commit.is_link(place):
            links_followed += 1
            target = commit.read(place)[:_MAX_LINK_BYTES].decode(errors="replace")
            place = "/" if target.startswith("/") else posixpath.dirname(place)
            steps = target.split("/") + steps
    return place


def _is_inside(path: str, folder: str) -> bool:
    leaves_repository = path.split("/")[0] in ("", ".", "..")
    return not leaves_repository and path.startswith(_prefix(folder))


def _prefix(folder: str) -> str:
    """What the paths in a folder start with."""
    return folder + "/" if folder else ""


def skill_paths(commit: Commit, skill_folder: str) -> Iterator[tuple[str, str]]:
    """For each file of a skill, its name there, and the path in the repository that has its content."""

    def expand(folder: str, depth: int) -> Iterator[tuple[str, str]]:
        prefix = _prefix(folder)
        for path in commit.paths_under(folder):
            name = path.removeprefix(prefix)
            if any(map(_UNSAFE_NAME.fullmatch, name.split("/"))):
                raise UnsafePath("this path is not safe to write", commit.where(path))
            target = follow_links(commit, skill_folder, path)
            linked_paths = commit.paths_under(target)
            if not linked_paths:
                yield name, target
            elif depth >= _MAX_NESTED_FOLDER_LINKS or path in linked_paths:
                raise UnsafePath("this link leads round in a loop", commit.where(path))
            else:
                for inner_name, inner_path in expand(target, depth + 1):
                    yield f"{name}/{inner_name}", inner_path

    return expand(skill_folder, 0)
