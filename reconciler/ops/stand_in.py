"""Planning a manifest for machines that have nothing but its repository, to see what any machine would refuse."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import NamedTuple

from reconciler.core.changes import Action
from reconciler.core.layers import LAYERED_KINDS, Kind
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata, plain_name
from reconciler.core.slots import FOLDER, Role, Slot
from reconciler.disk import look
from reconciler.engine.baseline import Baseline
from reconciler.engine.step import Step
from reconciler.engine.sync import plan_sync
from reconciler.manifest.model import Manifest, When
from reconciler.sources.available import Available, Sources
from reconciler.sources.opening import Uncached
from reconciler.sources.registry import kind_of

MAX_STAND_INS = 16
_MAKE_THEM_AGREE = "Make the manifest and this file agree, and commit both."
_OF_ANY_MACHINE = (Code.INVALID_SKILL, Code.UNSUPPORTED, Code.CREDENTIAL)
"""The warnings that are not about what a stand-in lacks."""


class Findings(NamedTuple):
    """A manifest is valid if there are no errors."""

    errors: list[Problem]
    warnings: list[Problem]


class _Outcome(NamedTuple):
    """What one stand-in makes of a manifest."""

    errors: list[Problem]
    warnings: list[Problem]
    committed: list[Step] | None = None
    """Its steps in committed files. None if it has no plan."""


def plan_for_stand_ins(manifest: Manifest, previous: Manifest | None) -> Findings:
    """There is one stand-in for each `when`. What only some of them refuse is a warning."""
    conditions = _conditions(manifest)
    with TemporaryDirectory(prefix="skillmcp-") as folder:
        home = os.path.join(look.realpath(folder), "home")
        machines = [_machine_where(when, home, manifest.folder) for when in conditions[:MAX_STAND_INS]]
        each = [_outcome(_StandIn(machine, manifest)) for machine in machines]
        errors = [error for error in each[0].errors if all(error in other.errors for other in each)]
        if previous and previous.projects and len(each) == len(conditions):
            errors += _left_over(_outcome(_StandInWithoutSkills(machines[0], previous)), each)
    on_some = [error.prefixed("on some machines") for one in each for error in one.errors if error not in errors]
    warnings = dict.fromkeys([*on_some, *(warning for one in each for warning in one.warnings)])
    return Findings(_away_from(home, errors), _away_from(home, [*warnings, *_unchecked(manifest, conditions)]))


def _conditions(manifest: Manifest) -> list[When]:
    given = (rule.when for kind in LAYERED_KINDS for rule in manifest.rules(kind) if rule.when)
    return list(dict.fromkeys([When(), *given]))


def _unchecked(manifest: Manifest, conditions: Sequence[When]) -> Iterator[Problem]:
    if len(conditions) > MAX_STAND_INS:
        message = f"only {MAX_STAND_INS} of the {len(conditions)} kinds of machine that `when` tells apart were checked"
        yield Problem(Code.OVER_LIMIT, message, manifest.path, hint="Look at a plan on each of the others.")


def _machine_where(when: When, home: str, folder: str) -> Machine:
    host = re.sub(r"[*?]|\[(.).*?\]", lambda wild: wild[1] or "x", when.host[0]) if when.host else ""
    # A path, since the variable may be one that moves an agent's home.
    variables = {name: os.path.join(home, name) for name in when.env}
    return Machine(variables, home, folder, when.os[0] if when.os else "linux", host)


def _away_from(home: str, problems: Iterable[Problem]) -> list[Problem]:
    """The problems without the stand-in's own paths."""

    def moved(problem: Problem) -> Problem:
        path, hint = (text and text.replace(home, "~") for text in (problem.path, problem.hint))
        return problem._replace(message=problem.message.replace(home, "~"), path=path, hint=hint)

    return list(map(moved, problems))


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


class _StandInWithoutSkills(_StandIn):
    """For an earlier manifest, whose sources may have gone."""

    @cached_property
    def manifest(self) -> Manifest:
        return super().manifest._replace(sources={})

    def sources(self, uncached: Uncached = Uncached.FETCH) -> Sources:
        return Sources(self.machine, self.disk)


def _outcome(stand_in: _StandIn) -> _Outcome:
    try:
        plan = plan_sync(stand_in, (), Uncached.FAIL, locked=False)
    except Failure as failure:
        return _Outcome(failure.problems, [])
    warnings = [warning for warning in plan.report.warnings if warning.code in _OF_ANY_MACHINE]
    places = {step.slot.path: step.slot for step in plan.steps}
    paths = {path for path, slot in places.items() if _is_committed(stand_in, slot)}
    committed = [step for step in plan.steps if step.slot.path in paths]
    return _Outcome(list(dict.fromkeys(_drift(committed))), warnings, committed)


def _is_committed(stand_in: _StandIn, slot: Slot) -> bool:
    """In an export, which git does not know, any file is."""
    if stand_in.disk.repository(stand_in.manifest.folder):
        return stand_in.disk.tracked(slot.path)
    return look.isfile(slot.path) and slot.format != FOLDER


def _drift(committed: Iterable[Step]) -> Iterator[Problem]:
    """Where a committed file is not what the manifest makes it."""
    for step in committed:
        label, is_conflict = step.change.label, step.change.action is Action.CONFLICT
        if step.writes or is_conflict:
            message = f"{label.kind.noun} {label.name} is not here as the manifest has it"
            fix = Fix.APPLY_OVERWRITING.of(label.name) if is_conflict else Fix.APPLY.of()
            yield Problem(Code.PENDING_CHANGE, message, step.slot.path, hint=_MAKE_THEM_AGREE, remedies=(fix,))


def _left_over(previous: _Outcome, present: Sequence[_Outcome]) -> Iterator[Problem]:
    """The servers that are still just as the previous manifest wrote them, and that no machine gets from this one."""
    if any(outcome.committed is None for outcome in present):
        return
    wanted = {step.slot for outcome in present for step in outcome.committed or ()}
    for step in previous.committed or ():
        label, is_as_written = step.change.label, step.change.action is Action.ADOPT
        if is_as_written and label.kind is Kind.SERVER and step.role is Role.ENTRY and step.slot not in wanted:
            message = f"server {label.name} is still here, and the manifest no longer puts it here"
            hint = "Take it out of this file or put it back in the manifest, and commit both."
            yield Problem(Code.PENDING_CHANGE, message, step.slot.path, hint=hint, remedies=(Fix.APPLY.of(),))
