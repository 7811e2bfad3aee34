"""completion: the words that could come next on a command line."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from reconciler.core.layers import LAYERED_KINDS, is_glob
from reconciler.core.problems import Failure
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query


@dataclass(frozen=True)
class Candidates(Query[list[str]]):
    """The known names of one sort. It never fails."""

    sort: Literal["names", "groups", "profiles", "sessions", "sources"]

    def answer(self, reading: Reading) -> list[str]:
        with suppress(Failure, OSError):
            return sorted(self._words(reading))
        return []

    def _words(self, reading: Reading) -> Iterable[str]:
        manifest = reading.manifest
        if self.sort == "profiles":
            return reading.profiles
        if self.sort == "groups":
            return manifest.group_names
        if self.sort != "names":
            return manifest.sessions if self.sort == "sessions" else manifest.sources
        rules = (rule for kind in LAYERED_KINDS for rule in manifest.rules(kind) if not is_glob(rule.name))
        return {item.name for item in Names(reading).present} | {rule.name for rule in rules} | manifest.group_names
