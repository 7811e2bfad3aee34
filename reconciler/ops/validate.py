"""validate: check manifests, their locks and the files committed with them, without looking at the machine."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from reconciler.core.paths import ancestors, within
from reconciler.core.problems import Failure, Problem
from reconciler.core.repeats import said_once
from reconciler.disk import look
from reconciler.manifest.model import MANIFEST
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.stand_in import Findings, plan_for_stand_ins
from reconciler.ops.versions import existing_version, previous_manifest
from reconciler.ops.workspace import Workspace
from reconciler.sources.audit import audit


@dataclass(frozen=True)
class Validate(Query[Findings]):
    """Check these manifests or locks, or else the workspace's own."""

    paths: tuple[str, ...] = ()
    changed: bool = False
    """The paths are any files of a commit. Check the manifests above them, as far up as the working directory."""

    def answer(self, reading: Reading) -> Findings:
        errors: list[Problem] = []
        warnings: list[Problem] = []
        for workspace in {one.manifest: one for one in self._workspaces(reading)}.values():
            try:
                version = existing_version(workspace)
                warnings += version.manifest.warnings
                audit(version.manifest, version.pins, reading.machine)
            except Failure as failure:
                errors += failure.problems
                continue
            planned = plan_for_stand_ins(version.manifest, previous_manifest(workspace.manifest, reading.disk))
            errors += planned.errors
            warnings += [warning for warning in planned.warnings if warning not in warnings]
        return Findings(errors, said_once(warnings))

    def _workspaces(self, reading: Reading) -> list[Workspace]:
        paths = [reading.machine.path(path) for path in self.paths]
        if self.changed:
            return [reading.workspace.naming(path) for path in _manifests_above(paths, reading.machine.cwd)]
        return [reading.workspace.naming(_manifest_of(path)) for path in paths] or [reading.workspace]


def _manifests_above(paths: Iterable[str], top: str) -> list[str]:
    folders = {top, *(folder for folder in ancestors(paths) if within(folder, top))}
    return sorted(filter(look.isfile, (os.path.join(folder, MANIFEST) for folder in folders)))


def _manifest_of(path: str) -> str:
    """The manifest, given either it or its lock."""
    stem, extension = os.path.splitext(path)
    candidates = [stem + other for other in (".yaml", ".yml", ".json")] if extension == ".lock" else [path]
    return next(filter(look.isfile, candidates), candidates[0])
