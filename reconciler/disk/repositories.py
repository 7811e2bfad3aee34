"""The files in which git keeps a repository's own state."""

import os
import re
from collections.abc import Container

from reconciler.core.problems import located
from reconciler.disk import look
from reconciler.disk.reading import read, read_text


def git_folder(repository: str) -> str:
    """The `.git` folder. In a worktree or a submodule, `.git` is a file that names it."""
    folder = os.path.join(repository, ".git")
    if look.isfile(folder):
        folder = os.path.join(repository, (read_text(folder) or "").removeprefix("gitdir:").strip())
    return look.realpath(folder)


def common_git_folder(repository: str) -> str:
    """The `.git` folder that all worktrees of a repository share."""
    folder = git_folder(repository)
    shared = read_text(os.path.join(folder, "commondir")) or ""
    return look.realpath(os.path.join(folder, shared.strip()))


def main_checkout(repository: str) -> str:
    """The repository itself or, for a worktree, the one that it was made from."""
    parent, name = os.path.split(common_git_folder(repository))
    return parent if name == ".git" else repository


def ignore_line(path: str, top: str) -> str:
    """The line of an ignore file in the folder `top` that matches just this path."""
    return re.sub(r"[\\*?\[]", r"\\\g<0>", path.removeprefix(top).replace(os.sep, "/"))


def tracked_in(repository: str) -> Container[str]:
    """The paths in git's index, and the folders that hold them. A new repository has no index."""
    folder = git_folder(repository)
    index = os.path.join(folder, "index")
    data = read(index)
    if data is None:
        return ()
    from reconciler.formats.git_index import tracked_paths

    with located(index):
        return tracked_paths(data, lambda name: read(os.path.join(folder, name)))
