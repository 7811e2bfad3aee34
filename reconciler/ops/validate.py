"""validate: check manifests and their locks, without looking at the machine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.problems import Failure, Problem
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.versions import existing_version
from reconciler.sources.audit import audit


class Validation(NamedTuple):
    """A manifest is valid if there are no errors."""

    errors: Sequence[Problem]
    warnings: Sequence[Problem]


@dataclass(frozen=True)
class Validate(Query[Validation]):
    """Check these manifests or locks, or else the workspace's own."""

    paths: tuple[str, ...] = ()

    def answer(self, reading: Reading) -> Validation:
        named = [reading.workspace.naming(_manifest_of(reading.machine.path(path))) for path in self.paths]
        errors: list[Problem] = []
        warnings: list[Problem] = []
        for workspace in {one.manifest: one for one in named or [reading.workspace]}.values():
            try:
                version = existing_version(workspace)
                warnings += version.manifest.warnings
                warnings += audit(version.manifest, version.pins, reading.machine)
            except Failure as failure:
                errors += failure.problems
        return Validation(errors, warnings)


def _manifest_of(path: str) -> str:
    """A pre-commit hook passes whichever of the manifest and its lock has changed."""
    stem, extension = os.path.splitext(path)
    candidates = [stem + other for other in (".yaml", ".yml", ".json")] if extension == ".lock" else [path]
    return next(filter(os.path.isfile, candidates), candidates[0])
