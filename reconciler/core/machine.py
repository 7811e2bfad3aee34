"""The surroundings of a request, as a value, so that nothing below the front ends reads the process's own."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

PROGRAM = "skillmcp"


class CaseBlind(Mapping[str, str]):
    """Environment variables as Windows has them: `Path` is `PATH`. A later layer beats an earlier one."""

    def __init__(self, *layers: Mapping[str, str]) -> None:
        self._items = {name.upper(): (name, value) for layer in layers for name, value in layer.items()}

    def __getitem__(self, name: str) -> str:
        return self._items[name.upper()][1]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)


def environment_of(*layers: Mapping[str, str]) -> Mapping[str, str]:
    """These variables together, as this system compares their names. A later layer beats an earlier one."""
    if os.name == "nt":
        return CaseBlind(*layers)
    return {name: value for layer in layers for name, value in layer.items()}


class Machine(NamedTuple):
    """A user's environment variables, home folder, working folder, system and host name."""

    env: Mapping[str, str]
    home: str
    cwd: str
    os: str
    host: str
    program: str = PROGRAM
    """The path by which an agent can start skillmcp."""

    def path(self, text: str, base: str | None = None) -> str:
        """An absolute path from one that may be relative or start with `~`."""
        if text == "~" or text.startswith(("~/", "~" + os.sep)):
            text = self.home + text[1:]
        return os.path.normpath(os.path.join(base or self.cwd, text))

    def folder(self, variable: str, default: str) -> str:
        return self.path(self.env.get(variable) or default)

    def short(self, path: str) -> str:
        """The inverse of `path`, for people to read."""
        inside = path.startswith(self.home + os.sep)
        return "~" + path[len(self.home) :].replace(os.sep, "/") if inside else path

    @property
    def config(self) -> str:
        return os.path.join(self.folder("XDG_CONFIG_HOME", "~/.config"), "skillmcp")

    @property
    def state(self) -> str:
        return os.path.join(self.folder("XDG_STATE_HOME", "~/.local/state"), "skillmcp")

    @property
    def cache(self) -> str:
        return os.path.join(self.folder("XDG_CACHE_HOME", "~/.cache"), "skillmcp")

    @property
    def conversations(self) -> str:
        return os.path.join(self.state, "conversations")
