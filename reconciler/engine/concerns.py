"""Which warnings and notes concern one operation's own change. The others are left to a plan of the whole manifest."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from reconciler.core.claims import Claims
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, Label, LayerKind
from reconciler.core.problems import Failure, Problem, Subject
from reconciler.engine.baseline import Baseline
from reconciler.engine.plan import Plan
from reconciler.manifest.model import Manifest, Rule
from reconciler.sources.available import Available

IsNamed = Callable[[Label, str | None], bool]
"""Whether the operation names the thing with this label, from this source."""
Saved = tuple[Claims | None, Available | None]
"""What the saved manifest comes to, if it plans."""


def with_own_problems(plan: Plan, baseline: Baseline, is_named: IsNamed, saved: Callable[[], Saved]) -> Plan:
    """Keeps a problem that is about something which the operation names or changes, or that it brings about."""
    concerns, report = _Concerns(plan, baseline, is_named, saved), plan.report
    warnings, notes = (list(filter(concerns.include, problems)) for problems in (report.warnings, report.notes))
    return plan._replace(report=report._replace(warnings=warnings, notes=notes))


class _Concerns:
    """What one operation is about. Each part is worked out only if there is a problem to judge."""

    def __init__(self, plan: Plan, baseline: Baseline, is_named: IsNamed, saved: Callable[[], Saved]) -> None:
        self._plan, self._baseline, self._is_named, self._saved = plan, baseline, is_named, saved

    def include(self, problem: Problem) -> bool:
        is_own = self._is_own(problem.about) if problem.about else self._is_where_it_writes(problem.path)
        return is_own or _wherever(problem) not in self._earlier

    def _is_own(self, subject: Subject) -> bool:
        kind, name = subject.kind, subject.name
        if (kind, name) in self._changed:
            return True
        source = name if kind is Kind.SOURCE else self._sources.get(name)
        return isinstance(kind, Kind) and self._is_named(Label("", GLOBAL, kind, name), source)

    def _is_where_it_writes(self, path: str | None) -> bool:
        """In a file that it changes, or in a root where it changes a skill."""
        return path is not None and any(
            change.path == path
            or (change.label.kind is Kind.SKILL and os.path.dirname(change.path) == os.path.dirname(path))
            for change in self._plan.report.changes
        )

    @cached_property
    def _changed(self) -> set[tuple[Kind | LayerKind, str]]:
        return {*(change.label.subject for change in self._plan.report.changes), *self._spoken_of()}

    def _spoken_of(self) -> Iterator[tuple[Kind | LayerKind, str]]:
        """By the rules that the operation writes."""
        try:
            saved = self._baseline.manifest
        except Failure:
            return
        for kind in LAYERED_KINDS:
            for rule in _new_rules(saved, self._plan.manifest, kind):
                yield from ((kind, rule.name), rule.layer)
                if rule.source and rule.on:
                    yield Kind.SOURCE, rule.source

    @cached_property
    def _sources(self) -> dict[str, str | None]:
        return {skill.name: skill.source for skill in (self._plan.available or Available()).chosen}

    @cached_property
    def _earlier(self) -> set[Problem]:
        claims, available = self._saved()
        if not (claims and available):
            return set()
        return set(map(_wherever, [*available.warnings, *claims.warnings, *claims.notes]))


def _wherever(problem: Problem) -> Problem:
    """An edit moves the lines below it."""
    return problem._replace(line=None)


def _new_rules(before: Manifest, after: Manifest, kind: Kind) -> Sequence[Rule]:
    earlier = {(rule.layer, rule.key, rule.agents): rule._replace(line=0) for rule in before.rules(kind)}
    return [one for one in after.rules(kind) if earlier.get((one.layer, one.key, one.agents)) != one._replace(line=0)]
