"""The spelling that a path has on disk. macOS finds it in any case or Unicode form, and its `realpath` corrects neither."""

import os
from collections.abc import Mapping
from functools import lru_cache

from reconciler.core.file_names import folded
from reconciler.disk import trail


def as_on_disk(path: str) -> str:
    """For a path without links. What is not there stays as it is spelled."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = as_on_disk(folder)
    return os.path.join(folder, name_on_disk(folder, name))


def name_on_disk(folder: str, name: str) -> str:
    try:
        os.lstat(os.path.join(folder, name))
        status = os.stat(folder)
        spellings = _spellings(folder, (status.st_ino, status.st_mtime_ns)).get(folded(name), [name])
    except OSError:
        return name
    if name in spellings:
        return name
    trail.note_content(folder)
    return spellings[0]


@lru_cache(256)
def _spellings(folder: str, _version: tuple[int, int]) -> Mapping[str, list[str]]:
    """A volume that does tell names apart may have several for one folded name."""
    spellings: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        spellings.setdefault(folded(name), []).append(name)
    return spellings
