"""Planning a manifest for machines that have nothing but its repository, to see what any machine would refuse."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import NamedTuple

from reconciler.core.changes import WRITING, Action
from reconciler.core.layers import LAYERED_KINDS
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata, plain_name
from reconciler.core.slots import FOLDER
from reconciler.engine.baseline import Baseline
from reconciler.engine.plan import Plan
from reconciler.engine.sync import plan_sync
from reconciler.manifest.model import Manifest, When
from reconciler.sources.available import Available, Sources
from reconciler.sources.opening import Uncached
from reconciler.sources.registry import kind_of

MAX_STAND_INS = 16
_OF_ANY_MACHINE = (Code.INVALID_SKILL, Code.UNSUPPORTED, Code.CREDENTIAL)
"""The warnings that are not about what a stand-in lacks."""


class Findings(NamedTuple):
    """A manifest is valid if there are no errors."""

    errors: list[Problem]
    warnings: list[Problem]


def plan_for_stand_ins(manifest: Manifest) -> Findings:
    """There is one stand-in for each `when`. What only some of them refuse is a warning."""
    with TemporaryDirectory(prefix="skillmcp-") as folder:
        home = os.path.join(os.path.realpath(folder), "home")
        machines = [_machine_where(when, home, manifest.folder) for when in _conditions(manifest)]
        each = [_findings(_StandIn(machine, manifest)) for machine in machines]
    errors = [error for error in each[0].errors if all(error in other.errors for other in each)]
    on_some = [error.prefixed("on some machines") for one in each for error in one.errors if error not in errors]
    warnings = dict.fromkeys([*on_some, *(warning for one in each for warning in one.warnings)])
    return Findings([_away_from(home, one) for one in errors], [_away_from(home, one) for one in warnings])


def _conditions(manifest: Manifest) -> list[When]:
    given = (rule.when for kind in LAYERED_KINDS for rule in manifest.rules(kind) if rule.when)
    return list(dict.fromkeys([When(), *given]))[:MAX_STAND_INS]


def _machine_where(when: When, home: str, folder: str) -> Machine:
    host = re.sub(r"[*?]|\[(.).*?\]", lambda wild: wild[1] or "x", when.host[0]) if when.host else ""
    # A path, since the variable may be one that moves an agent's home.
    variables = {name: os.path.join(home, name) for name in when.env}
    return Machine(variables, home, folder, when.os[0] if when.os else "linux", host)


def _away_from(home: str, problem: Problem) -> Problem:
    """The problem without the stand-in's own paths."""
    path, hint = (text and text.replace(home, "~") for text in (problem.path, problem.hint))
    return problem._replace(message=problem.message.replace(home, "~"), path=path, hint=hint)


class _TravellingSources(Sources):
    """The sources that lie beside the manifest, and in place of each git source the names that the lock has for it."""

    def open(self, manifest: Manifest) -> Available:
        here = {
            name: source
            for name, source in manifest.sources.items()
            if kind_of(source.address).travels(source.address, manifest, self.machine)
        }
        available = super().open(manifest._replace(sources=here))
        locked = [_blank_skill(source, name) for source, pin in self.pins.items() for name in pin["skills"]]
        return available._replace(chosen=[*available.chosen, *locked], pins=self.pins)


def _blank_skill(source: str, name: str) -> Skill:
    files = {SKILL_FILE: File.of_text("---\ndescription: Pinned.\n---\n")}
    place = f"{source}/{name}"
    return Skill(SkillMetadata(plain_name(name)), place, place, source=source, listed=lambda: files)


class _StandIn(Baseline):
    """An empty home, with an empty folder for each project under `~`."""

    def __init__(self, machine: Machine, manifest: Manifest) -> None:
        super().__init__(machine, manifest.path)
        self._whole = manifest

    @cached_property
    def manifest(self) -> Manifest:
        """Without the projects that would lead to this machine's own folders."""
        whole, projects = self._whole, {}
        top = self.disk.repository(whole.folder) or whole.folder
        for key, layer in whole.projects.items():
            path = self.machine.path(key, whole.folder)
            if within(path, self.machine.home):
                os.makedirs(path, exist_ok=True)
            if within(path, self.machine.home) or (within(path, top) and not os.path.isabs(key)):
                projects[key] = layer
        return whole._replace(projects=projects)

    def sources(self, uncached: Uncached = Uncached.FETCH) -> Sources:
        return _TravellingSources(*super().sources(uncached))


def _findings(stand_in: _StandIn) -> Findings:
    try:
        plan = plan_sync(stand_in, (), Uncached.FAIL, locked=False)
    except Failure as failure:
        return Findings(failure.problems, [])
    warnings = [warning for warning in plan.report.warnings if warning.code in _OF_ANY_MACHINE]
    return Findings(list(dict.fromkeys(_drift(stand_in, plan))), warnings)


def _drift(stand_in: _StandIn, plan: Plan) -> Iterator[Problem]:
    """Where a committed file is not what the manifest makes it. In an export, which git does not know, any file is."""
    disk, is_export = stand_in.disk, not stand_in.disk.repository(plan.manifest.folder)
    for step in plan.steps:
        path, label, action = step.slot.path, step.change.label, step.change.action
        is_committed = os.path.isfile(path) and step.slot.format != FOLDER if is_export else disk.tracked(path)
        if is_committed and (action in WRITING or action is Action.CONFLICT):
            message = f"{label.kind.noun} {label.name} is not here as the manifest has it"
            fix = Fix.APPLY_OVERWRITING.of(label.name) if action is Action.CONFLICT else Fix.APPLY.of()
            yield Problem(
                Code.PENDING_CHANGE,
                message,
                path,
                hint="Make the manifest and this file agree, and commit both.",
                remedies=(fix,),
            )
