"""The paths of an untrusted repository: which are safe to write, and where its links lead.

Links are never created on disk. Each is replaced by the files that it leads to.
"""

import posixpath
import re
from collections.abc import Iterator

from reconciler.core.problems import Code, Failure
from reconciler.sources.git.worktree import Worktree

# macOS ignores the joiners and direction marks in a name, so they could spell `.git`.
_UNSAFE_LETTERS = r"\\\x00-\x1f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ufffd"
_UNSAFE_NAME = re.compile(rf"[. ]*|\.git[. ]*|git~1|.*[{_UNSAFE_LETTERS}].*|.{{256,}}", re.I | re.S)
_MAX_LINKS = 20
_MAX_LINK_BYTES = 4096
_MAX_NESTED_FOLDER_LINKS = 5


class UnsafePath(Failure):
    """A path or link for which a skill is refused."""

    def __init__(self, why: str, where: str) -> None:
        super().__init__(Code.UNSAFE_SOURCE, why, where, hint="Switch the skill off in the manifest.")


def is_safe(path: str) -> bool:
    return not any(map(_UNSAFE_NAME.fullmatch, path.split("/")))


def prefix_of(folder: str) -> str:
    """What the paths in a folder start with."""
    return folder + "/" if folder else ""


def real_path(tree: Worktree, folder: str, path: str) -> str | None:
    """Where a path from a real folder leads, walked one step at a time as the system would. Nothing need be there.

    None if it leaves the repository, or has no end.
    """
    place, steps = folder, path.split("/")
    links_followed = 0
    while steps:
        place = posixpath.normpath(posixpath.join(place, steps.pop(0)))
        if place == ".." or links_followed > _MAX_LINKS:
            return None
        if place in tree.submodules:
            tree.open_submodules([place])
        elif place in tree.links:
            links_followed += 1
            target = tree.read(place, likely=tree.links)[:_MAX_LINK_BYTES].decode(errors="replace")
            if target.startswith("/"):
                return None
            place, steps = posixpath.dirname(place), target.split("/") + steps
    return "" if place == "." else place


def follow_links(tree: Worktree, skill_folder: str, path: str) -> str:
    """Where a file of a skill leads. Under an old pin, that has to be inside the skill."""
    if path not in tree.links:
        return path
    target = real_path(tree, *posixpath.split(path))
    if target is None:
        raise UnsafePath("this link leads out of the repository, or round in a loop", tree.where(path))
    if not (tree.fetcher.rules.follows_all_links or target.startswith(prefix_of(skill_folder))):
        raise UnsafePath(
            "this link leads out of the skill, and is followed only after an update of the source", tree.where(path)
        )
    return target


def open_submodules_under(tree: Worktree, folder: str) -> None:
    prefix = prefix_of(folder)
    while inside := [path for path in tree.submodules if path.startswith(prefix)]:
        tree.open_submodules(inside)


def skill_paths(tree: Worktree, skill_folder: str, without: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """For each file of a skill, its name there, and the path that has its content. `without` are prefixes of paths.

    Nothing need be at that path: a link may lead nowhere, and a submodule may be left out.
    """

    def expand(folder: str, depth: int) -> Iterator[tuple[str, str]]:
        open_submodules_under(tree, folder)
        prefix = prefix_of(folder)
        yield from (("", path) for path in tree.absent if path.startswith(prefix) and not path.startswith(without))
        for path in tree.paths_under(folder):
            name = path.removeprefix(prefix)
            if without and f"{path}/".startswith(without):
                if depth:  # so that it counts against the limits
                    yield name, ""
                continue
            if not is_safe(name):
                raise UnsafePath("this path is not safe to write", tree.where(path))
            target = follow_links(tree, skill_folder, path)
            if target in tree.listing or not tree.paths_under(target):
                yield name, target
            elif depth >= _MAX_NESTED_FOLDER_LINKS or path.startswith(prefix_of(target)):
                raise UnsafePath("this link leads round in a loop", tree.where(path))
            else:
                yield from ((f"{name}/{inner}", content) for inner, content in expand(target, depth + 1))

    return expand(skill_folder, 0)
