"""update: move the pins of git sources, and apply only that."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from reconciler.agents.skills import newly_dropped
from reconciler.core.changes import Edit, Report
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Fix, Problem, did_you_mean, raise_all
from reconciler.core.skills import Files
from reconciler.disk.skill_files import files_of
from reconciler.engine.plan import Plan
from reconciler.engine.sync import plan_update
from reconciler.engine.writes import file_edits
from reconciler.ops.plain_switch import has_unapplied_edits
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.sources.available import Available


@dataclass(frozen=True)
class Update(Request):
    """Move the pins of these sources, or of all, to their newest commits."""

    sources: tuple[str, ...] = ()
    overwrite: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return " ".join(["update", *self.sources])

    def propose(self, reading: Reading) -> Proposal:
        reading.require_manifest()
        known = reading.manifest.sources
        for name in self.sources:
            if name not in known:
                raise Failure(
                    Code.UNKNOWN_NAME, f"there is no source {name}", reading.path, hint=did_you_mean(name, known)
                )
        plan = plan_update(reading, self.sources or tuple(known), self.overwrite)
        assert plan.available
        raise_all(_newly_broken(reading, plan, self.sources or known))
        unpinned = [name for name in self.sources if name not in plan.available.pins]
        notes = [Problem(Code.NO_EFFECT, f"source {name} has no pin, so there is nothing to move") for name in unpinned]
        if has_unapplied_edits(reading):
            message = (
                "update applies only what the pins change, and the manifest has other edits that are not applied yet"
            )
            notes.append(Problem(Code.PENDING_CHANGE, message, remedies=(Fix.APPLY.of(),)))
        return Proposal(self, reading.workspace, plan).saying(notes=notes)


def _newly_broken(reading: Reading, plan: Plan, sources: Container[str]) -> Iterator[Problem]:
    """The skills that a rule names exactly, and that an agent would lose at the newest commit."""
    before, after = (
        {(skill.source, skill.name): skill for skill in side.chosen if skill.source in side.pins} if side else {}
        for side in (plan.available_before, plan.available)
    )
    for rule in reading.manifest.rules(Kind.SKILL):
        skill = after.get((rule.source, rule.name))
        if not skill or rule.on is False or str(rule.source) not in sources:
            continue
        readers = [agent.skills for agent in reading.agents.managed if rule.agents is None or agent.name in rule.agents]
        if fault := newly_dropped(readers, before.get((rule.source, rule.name)), skill):
            problem = fault.prefixed(f"source {rule.source} keeps its pin, since its newest {rule.name} is broken")
            yield problem._replace(hint="Report it upstream", remedies=(Fix.DISABLE.of(rule.key),))


def moving_pins(proposal: Proposal) -> Report:
    """What the update does to the lock, whatever that would do to this machine."""
    return proposal.report._replace(changes=[one for one in proposal.report.changes if one.label.kind is Kind.SOURCE])


def published_edits(proposal: Proposal) -> Iterator[Edit]:
    """The text that changes between the two commits, so that skills which are not installed here are reviewed too."""
    plan = proposal.plan
    for change in moving_pins(proposal).changes:
        source = change.label.name
        for _, name in change.items:
            old, new = (_pinned_files(side, source, name) for side in (plan.available_before, plan.available))
            for file in sorted({*old, *new}):
                yield from file_edits(f"{source}/{name}/{file}", old.get(file), new.get(file))


def _pinned_files(available: Available | None, source: str, name: str) -> Files:
    pin = available.pins.get(source) if available else None
    return files_of(available.offers[source].skills[name]) if available and pin and name in pin["skills"] else {}
