"""The skills that a manifest's sources have, checked against its rules."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconciler.core.layers import Kind, is_glob
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem, did_you_mean, raise_all
from reconciler.core.skills import Skill
from reconciler.core.wording import some_of
from reconciler.disk.view import Disk
from reconciler.manifest.lockfile import Pins
from reconciler.manifest.model import Manifest, Rule, Source
from reconciler.sources.kind import Offer, SourceRequest, UnwrittenSkills
from reconciler.sources.opening import Network, Opened


class Available(NamedTuple):
    """What a manifest can install."""

    offers: Mapping[str, Offer] = {}
    chosen: Sequence[Skill] = ()
    """The skills that some rule takes, on some machine."""
    pins: Pins = {}
    notes: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()

    @property
    def offered(self) -> list[Skill]:
        return [skill for offer in self.offers.values() for skill in offer.skills.values()]


class Sources(NamedTuple):
    """All that it takes to open a manifest's sources."""

    machine: Machine
    disk: Disk
    pins: Pins = {}
    network: Network = Network()
    placed: Container[str] = ()
    unwritten: UnwrittenSkills = {}
    unpin: Container[str] = ()
    """The sources whose pins move to the newest commit."""

    def open(self, manifest: Manifest) -> Available:
        requests = [self._request(manifest, source) for source in manifest.sources.values()]
        opened = Opened(requests, self.network, manifest.path)
        offers = {name: opened.offers[name] for name in manifest.sources if name in opened.offers}
        rules = [rule for rule in manifest.rules(Kind.SKILL) if rule.source in offers]
        raise_all(filter(None, (self._error(manifest, rule, offers[str(rule.source)]) for rule in rules)))
        chosen = [
            skill
            for source, offer in offers.items()
            for name, skill in offer.skills.items()
            if manifest.chooses(source, name, by_glob=name not in offer.unlisted)
        ]
        warnings = [warning for name, offer in offers.items() for warning in self._shortfalls(name, offer)]
        chosen = list(_installable(chosen, rules, warnings))
        notes = [*opened.notes, *_idle_rules(manifest, rules, offers), *_twins(manifest, chosen, offers)]
        pins = {name: offer.pin for name, offer in offers.items() if offer.pin}
        return Available(offers, chosen, pins, notes, warnings)

    def _shortfalls(self, source: str, offer: Offer) -> list[Problem]:
        warnings = [warning.prefixed(f"source {source}") for warning in offer.warnings]
        if not offer.gaps:
            return warnings
        from reconciler.sources.shortfalls import gap_warnings, passing_losses

        if source in self.unpin and source in self.pins:
            raise_all(passing_losses(source, self.pins[source], offer.gaps))
        return [*warnings, *gap_warnings(source, offer.gaps)]

    def _request(self, manifest: Manifest, source: Source) -> SourceRequest:
        names = {rule.name for rule in manifest.rules(Kind.SKILL) if rule.source == source.name and rule.selects}
        return SourceRequest(
            source,
            manifest.folder,
            self.machine,
            self.disk,
            chooses=lambda name, listed: manifest.chooses(source.name, name, by_glob=listed),
            pins=self._pins_for(manifest, source.name),
            placed=self.placed,
            unwritten=self.unwritten,
            only=None if any(map(is_glob, names)) else names,
        )

    def _pins_for(self, manifest: Manifest, source: str) -> Pins:
        """Never another source's: `update` must move one of two sources in the same repository."""
        if source in self.unpin:
            return {}
        if source in self.pins:
            return {source: self.pins[source]}
        return {name: pin for name, pin in self.pins.items() if name not in manifest.sources}

    def _error(self, manifest: Manifest, rule: Rule, offer: Offer) -> Problem | None:
        """Why a skill that a rule names exactly cannot be had."""
        source = str(rule.source)
        if rule.on is False or rule.leaves_out or is_glob(rule.name):
            return None
        if rule.name not in offer.skills:
            return None if manifest.sources[source].optional else self._lacks(manifest, rule, offer)
        fault = offer.skills[rule.name].metadata.problem
        if not (fault and offer.pin and source in self.unpin):
            return None
        problem = fault.prefixed(f"source {source} keeps its pin, since its newest {rule.name} is broken")
        return problem._replace(hint="Report it upstream", remedies=(Fix.DISABLE.of(rule.key),))

    def _lacks(self, manifest: Manifest, rule: Rule, offer: Offer) -> Problem:
        source = str(rule.source)
        message, hint = f"source {source} has no skill {rule.name}", skills_like(rule.name, offer.skills)
        if not offer.pin:
            return manifest.problem(Code.NOT_FOUND, rule, message, hint)
        if offer.gaps:
            lacking = some_of([f"{gap.path} ({gap.cause.message})" for gap in offer.gaps], 3)
            hint += f" It may be in what was left out: {lacking}."
        commit = offer.pin["commit"]
        if any(pin["commit"] == commit for pin in self._pins_for(manifest, source).values()):
            problem = manifest.problem(Code.NOT_FOUND, rule, f"{message} at its pinned commit {commit[:12]}", hint)
            return problem._replace(remedies=(Fix.UPDATE.of(source),))
        hint += " If it has gone, take it out of the manifest, or name an older commit after `#` in the address."
        return manifest.problem(Code.NOT_FOUND, rule, f"{message} at its newest commit {commit[:12]}", hint)


def _installable(chosen: Iterable[Skill], rules: Iterable[Rule], warnings: list[Problem]) -> Iterator[Skill]:
    """A skill whose files cannot be had is skipped with a warning. One that is named exactly fails when it is placed."""
    named = {(rule.source, rule.name) for rule in rules}
    for skill in chosen:
        try:
            if skill.listed and (skill.source, skill.name) not in named:
                skill.listed()
        except Failure as failure:
            warnings.append(failure.problem.prefixed(f"skill {skill.name} is skipped"))
        else:
            yield skill


def _idle_rules(manifest: Manifest, rules: Iterable[Rule], offers: Mapping[str, Offer]) -> Iterator[Problem]:
    for rule in rules:
        skills = offers[str(rule.source)].skills
        has_match = any(map(rule.matches, skills)) if is_glob(rule.name) else rule.name in skills
        if not (has_match or rule.leaves_out):
            yield manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no skill")


def _twins(manifest: Manifest, chosen: Iterable[Skill], offers: Mapping[str, Offer]) -> Iterator[Problem]:
    """One note for each source."""
    by_source: dict[str, list[Skill]] = {}
    for skill in chosen:
        if skill.name in offers[str(skill.source)].twins:
            by_source.setdefault(str(skill.source), []).append(skill)
    for source, (skill, *others) in by_source.items():
        twin = offers[source].twins[skill.name]
        message = f"source {source} has two skills named {skill.name}: {skill.path or '.'} is taken, not {twin.path}"
        if others:
            message += f"; likewise {some_of([other.name for other in others], 12)}"
        hint = "For the other, add its folder as a source of its own."
        yield Problem(Code.CLASH, message, manifest.path, manifest.sources[source].line, hint)


def skills_like(name: str, skills: Mapping[str, Skill]) -> str:
    """The hint for a name that a source lacks."""
    names = sorted(skills)
    some = ", ".join([*names[:12], "..."] if len(names) > 12 else names)
    return did_you_mean(name, names) or f"It has: {some or 'no skills'}."
