"""Paths as text."""

import os
from collections.abc import Iterable

RELATIVE = ("./", "../", ".\\", "..\\")
"""How a path starts that is plainly relative."""


def within(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies anywhere under it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def can_be_a_path(text: str) -> bool:
    """JSON can spell a NUL or half of a surrogate pair, which no system takes in a path."""
    return not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text)


def parent_of(path: str) -> str:
    """`os.path.dirname` for a normalised path. A plan asks thousands of times, and this is several times faster."""
    return path.rpartition(os.sep)[0]


def name_of(path: str) -> str:
    """`os.path.basename`, likewise."""
    return path.rpartition(os.sep)[2]


def ancestors(paths: Iterable[str]) -> set[str]:
    """Every folder above any of these paths, but the root."""
    folders: set[str] = set()
    for path in paths:
        folder = parent_of(path)
        while folder and folder not in folders:
            folders.add(folder)
            folder = parent_of(folder)
    return folders
