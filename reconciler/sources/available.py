"""The skills that a manifest's sources have, checked against its rules."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconciler.core.layers import Kind, is_glob
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem, did_you_mean, raise_all
from reconciler.core.skills import Skill, rule_name
from reconciler.core.wording import some_of
from reconciler.disk.view import Disk
from reconciler.manifest.lockfile import Pin, Pins
from reconciler.manifest.model import Manifest, Rule, Source
from reconciler.sources.kind import Offer, SourceRequest, UnwrittenSkills, refuse_credentials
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


class Wanted(NamedTuple):
    """The skills whose files a look at a source needs. None is all of them."""

    names: Collection[str] | None
    ends_search: bool = False
    """Once it has these, no further submodule or plugin is opened."""
    also_found: Collection[str] = ()
    """Further skills that it must have met by then, though their files are not needed."""


class Sources(NamedTuple):
    """All that it takes to open a manifest's sources."""

    machine: Machine
    disk: Disk
    pins: Pins = {}
    network: Network = Network()
    placed: Container[str] = ()
    ignored_folders: Container[str] = ()
    unwritten: UnwrittenSkills = {}
    unpin: Container[str] = ()
    """The sources whose pins move to the newest commit."""

    def open(self, manifest: Manifest) -> Available:
        requests = [self._request(manifest, source) for source in manifest.sources.values()]
        opened = Opened(requests, self.network, manifest.path)
        offers = {name: opened.offers[name] for name in manifest.sources if name in opened.offers}
        rules = [rule for rule in manifest.rules(Kind.SKILL) if rule.source in offers]
        for source in self._sources_to_rename(manifest, rules, offers):
            offers[source] = self._renamed(manifest, source, offers[source])
        raise_all(filter(None, (self._error(manifest, rule, offers[str(rule.source)]) for rule in rules)))
        chosen = [
            skill
            for source, offer in offers.items()
            for name, skill in offer.skills.items()
            if manifest.chooses(source, name, by_glob=name not in offer.unlisted)
        ]
        warnings = [warning for name, offer in offers.items() for warning in self._warnings(name, offer)]
        chosen = list(self._writable(_installable(chosen, rules, warnings), warnings))
        notes = [*opened.notes, *_idle_rules(manifest, rules, offers), *_namesakes(manifest, chosen, offers)]
        pins = {name: offer.pin for name, offer in offers.items() if offer.pin}
        return Available(offers, chosen, pins, notes, warnings)

    def _writable(self, chosen: Iterable[Skill], warnings: list[Problem]) -> Iterable[Skill]:
        if self.machine.os == "linux":
            return chosen
        from reconciler.sources.writable import writable_skills

        return writable_skills(chosen, self.machine.os, warnings)

    def peek(self, source: Source, base: str, wanted: Wanted, pin: Pin | None = None, where: str = "") -> Offer:
        """One source, whatever a manifest takes from it: at this pin, or else at its newest.

        A relative address starts from `base`. Errors name the file `where`, or else the address.
        """
        refuse_credentials(source.address)
        request = SourceRequest(
            source,
            base,
            self.machine,
            self.disk,
            chooses=lambda name, _listed: wanted.names is None or name in wanted.names,
            pins={source.name: pin} if pin else {},
            placed=self.placed,
            ignored_folders=self.ignored_folders,
            only={*wanted.names, *wanted.also_found} if wanted.ends_search and wanted.names is not None else None,
        )
        return Opened([request], self.network, where or source.address).offers[source.name]

    def _warnings(self, source: str, offer: Offer) -> list[Problem]:
        warnings = [warning.prefixed(f"source {source}").concerning(Kind.SOURCE, source) for warning in offer.warnings]
        if not (offer.missing or offer.unreadable):
            return warnings
        from reconciler.sources.missing_parts import missing_part_warnings, outage_errors

        if source in self.unpin and source in self.pins:
            raise_all(outage_errors(source, self.pins[source], [*offer.missing, *offer.unreadable]))
        return [*warnings, *missing_part_warnings(source, offer.missing)]

    def _sources_to_rename(self, manifest: Manifest, rules: Iterable[Rule], offers: Mapping[str, Offer]) -> list[str]:
        unmatched = (
            rule for rule in rules if not is_glob(rule.name) and rule.name not in offers[str(rule.source)].skills
        )
        return sorted({str(rule.source) for rule in unmatched} | (manifest.renames.keys() & offers.keys()))

    def _renamed(self, manifest: Manifest, source: str, offer: Offer) -> Offer:
        from reconciler.sources.renaming import renamed_offer, renamed_request, renames_for

        renames = renames_for(manifest, source, offer.skills)
        if renames and offer.pin:  # only now is it known which files to fetch and pin
            request = self._request(manifest, manifest.sources[source])
            request = renamed_request(request._replace(pins=request.pins or {source: offer.pin}), renames)
            offer = Opened([request], self.network, manifest.path).offers.get(source, offer)
        return renamed_offer(manifest, source, offer, renames)

    def _request(self, manifest: Manifest, source: Source) -> SourceRequest:
        names = {rule.name for rule in manifest.rules(Kind.SKILL) if rule.source == source.name and rule.selects}
        names |= manifest.renames.get(source.name, {}).keys()
        names -= set(manifest.renames.get(source.name, {}).values())
        return SourceRequest(
            source,
            manifest.folder,
            self.machine,
            self.disk,
            chooses=lambda name, listed: manifest.chooses(source.name, name, by_glob=listed),
            pins=self._pins_for(manifest, source.name),
            placed=self.placed,
            ignored_folders=self.ignored_folders,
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
        is_missing = rule.name not in offer.skills and not manifest.sources[source].optional
        return self._lacks(manifest, rule, offer) if is_missing else None

    def _lacks(self, manifest: Manifest, rule: Rule, offer: Offer) -> Problem:
        source = str(rule.source)
        name = rule_name(rule.key.rpartition("/")[2])
        message, hint = f"source {source} has no skill {name}", skills_like(name, offer.skills)
        if not offer.pin:
            return manifest.problem(Code.NOT_FOUND, rule, message, hint)
        if offer.missing:
            lacking = some_of([f"{part.path} ({part.cause.message})" for part in offer.missing], 3)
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
            warnings.append(
                failure.problem.prefixed(f"skill {skill.name} is skipped").concerning(Kind.SKILL, skill.name)
            )
        else:
            yield skill


def _idle_rules(manifest: Manifest, rules: Iterable[Rule], offers: Mapping[str, Offer]) -> Iterator[Problem]:
    for rule in rules:
        skills = offers[str(rule.source)].skills
        has_match = any(map(rule.matches, skills)) if is_glob(rule.name) else rule.name in skills
        if not (has_match or rule.leaves_out):
            yield manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no skill").concerning(
                Kind.SKILL, rule.key
            )


def _namesakes(manifest: Manifest, chosen: Iterable[Skill], offers: Mapping[str, Offer]) -> Iterator[Problem]:
    """One note for each source."""
    by_source: dict[str, list[Skill]] = {}
    for skill in chosen:
        if skill.name in offers[str(skill.source)].namesakes:
            by_source.setdefault(str(skill.source), []).append(skill)
    for source, (skill, *others) in by_source.items():
        namesake = offers[source].namesakes[skill.name]
        message = (
            f"source {source} has two skills named {skill.name}: {skill.path or '.'} is taken, not {namesake.path}"
        )
        if others:
            message += f"; likewise {some_of([other.name for other in others], 12)}"
        hint = "For the other, add its folder as a source of its own."
        yield Problem(Code.CLASH, message, manifest.path, manifest.sources[source].line, hint).concerning(
            Kind.SOURCE, source
        )


def skills_like(name: str, skills: Mapping[str, Skill]) -> str:
    """The hint for a name that a source lacks."""
    names = sorted(skills)
    some = ", ".join([*names[:12], "..."] if len(names) > 12 else names)
    return did_you_mean(name, names) or f"It has: {some or 'no skills'}."
