"""Packages in which adding a module is all that it takes to add an agent, a kind of source or a command."""

import importlib
import os
from functools import cache
from types import ModuleType

_TOP = os.path.dirname(os.path.dirname(__file__))
listed_folders: list[str] = []
"""The packages that have been searched. What is in them is part of the program."""


@cache
def modules_in(package: str) -> tuple[str, ...]:
    """The names of the modules in a package, given as `agents.specs`."""
    folder = os.path.join(_TOP, *package.split("."))
    listed_folders.append(folder)
    files = os.listdir(folder)
    return tuple(sorted(name.removesuffix(".py") for name in files if name[0].isalpha()))


def load_module(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"reconciler.{package}.{name}")
