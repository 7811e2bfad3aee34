"""Opens every source of a manifest: first from disk and cache, then the rest side by side."""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import ModuleType
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.machine import Machine, load_module, modules_in
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, located, raise_all
from reconciler.core.skills import Skill
from reconciler.disk import Disk
from reconciler.manifest.layers import Manifest, Rule, Source, is_glob
from reconciler.manifest.lock import Pins
from reconciler.sources import Absent, NotCached, Offer, Request

FETCHES_AT_ONCE = 12
Progress = Callable[[list[str]], AbstractContextManager[Callable[[str], None]]]
"""Takes the sources about to be fetched, and gives a function to call as each is done."""


class Network(NamedTuple):
    allowed: bool = True
    progress: Progress = lambda _names: nullcontext(lambda _name: None)


class Stock(NamedTuple):
    """What a manifest can install."""

    offers: Mapping[str, Offer]
    chosen: list[Skill]
    pins: Pins
    notes: list[Problem]


def refuse_credentials(address: str) -> None:
    """For an address that no manifest has vetted, before any message can quote it."""
    if credentials.in_address(address):
        raise Failure(Code.NOT_FOUND, "the address holds credentials", hint=credentials.ADDRESS_HINT)


def kind_of(address: str) -> ModuleType:
    for name in modules_in("sources.kinds"):
        if (kind := load_module("sources.kinds", name)).accepts(address):
            return kind
    hint = "Write ./folder, owner/repo, a git URL or npm:PACKAGE. `#` names a branch, tag or commit."
    raise Failure(Code.NOT_FOUND, f"{address!r} is not the address of a source", hint=hint)


def _side_by_side(work: Callable[[Request], None], requests: Iterable[Request]) -> None:
    """On daemon threads: an executor would make Ctrl-C wait for a silent server."""
    from threading import Semaphore, Thread

    turn, errors = Semaphore(FETCHES_AT_ONCE), []

    def run(request: Request) -> None:
        try:
            with turn:
                work(request)
        except Exception as error:
            errors.append(error)

    threads = [Thread(target=run, args=(request,), daemon=True) for request in requests]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]


def open_all(requests: Iterable[Request], network: Network, where: str) -> tuple[dict[str, Offer], list[Problem]]:
    """The offers, and a note for each optional source that is absent."""
    offers: dict[str, Offer] = {}
    notes: list[Problem] = []
    problems: list[Problem] = []
    uncached: list[Request] = []

    def attempt(request: Request) -> str:
        source = request.source
        try:
            with located(where, source.line):
                offers[source.name] = kind_of(source.address).offer(request)
        except Absent as absent:
            problem = Problem(Code.NOT_FOUND, f"source {source.name}: {absent}", where, source.line)
            if source.optional:
                notes.append(problem._replace(message=f"skipped the optional {problem.message}"))
            else:
                problems.append(problem._replace(hint="Correct it, or write {from: ..., optional: true}."))
        except NotCached:
            if network.allowed:
                uncached.append(request._replace(online=True))
            else:
                hint = "Run once without --offline."
                problems.append(
                    Problem(Code.NOT_FOUND, f"source {source.name} is not in the cache", where, source.line, hint)
                )
        except Failure as failure:
            problems.extend(p._replace(message=f"source {source.name}: {p.message}") for p in failure.problems)
        return source.name

    for request in requests:
        attempt(request)
    if uncached and not problems:
        with network.progress([request.source.name for request in uncached]) as done:
            _side_by_side(lambda request: done(attempt(request)), uncached)
    raise_all(sorted(problems, key=lambda problem: problem.line or 0))
    return offers, notes


def peek(source: Source, base: str, machine: Machine, network: Network, wanted: str | None) -> Offer:
    """A source that no manifest names, at its newest. Only the `wanted` skill has its files."""
    refuse_credentials(source.address)
    request = Request(source, base, machine, Disk(), lambda name, _listed: name == wanted)
    return open_all([request], network, source.address)[0][source.name]


def gather(
    manifest: Manifest,
    pins: Pins,
    machine: Machine,
    disk: Disk,
    placed: Container[str],
    network: Network,
    unpin: Container[str] = (),
) -> Stock:
    def chooses(source: str, name: str, listed: bool) -> bool:
        return manifest.chooses(source, name, by_glob=listed)

    def pins_for(source: str) -> Pins:
        """Never another source's: `update` must move one of two sources in the same repository."""
        if source in pins:
            return {source: pins[source]}
        return {name: pin for name, pin in pins.items() if name not in manifest.sources and source not in unpin}

    pins = {name: pin for name, pin in pins.items() if name not in unpin}
    requests = (
        Request(source, manifest.folder, machine, disk, partial(chooses, name), pins_for(name), placed)
        for name, source in manifest.sources.items()
    )
    offers, notes = open_all(requests, network, manifest.path)
    problems = []
    for rule in (rule for layer in manifest.layers for rule in layer.skills.all if rule.source in offers):
        source, skills = str(rule.source), offers[str(rule.source)].skills
        pin, needed = offers[source].pin, rule.on is not False and not is_glob(rule.name)
        if rule.name in skills:
            if pin and needed and source in unpin and (fault := skills[rule.name].metadata.problem):
                message = f"source {source} keeps its pin, since its newest {rule.name} is broken: {fault.message}"
                hint = f"Report it upstream, or run `skillmcp disable {rule.key}` and update again."
                problems.append(fault._replace(message=message, hint=hint))
        elif needed and not manifest.sources[source].optional:
            problems.append(_lacks(manifest, rule, offers[source], pins_for(source)))
        elif not (is_glob(rule.name) and any(map(rule.matches, skills))):
            notes.append(Problem(Code.NOT_FOUND, f"{rule.key} matches no skill", manifest.path, rule.line))
    raise_all(problems)
    chosen = [
        skill
        for source in manifest.sources
        if (offer := offers.get(source))
        for name, skill in offer.skills.items()
        if chooses(source, name, name not in offer.unlisted)
    ]
    for skill in chosen:
        if twin := offers[str(skill.source)].twins.get(skill.metadata.name):
            message = f"source {skill.source} has two skills named {skill.metadata.name}: {skill.path} is taken, not {twin.path}"
            hint = "For the other, add its folder as a source of its own."
            notes.append(
                Problem(Code.NOT_FOUND, message, manifest.path, manifest.sources[str(skill.source)].line, hint)
            )
    return Stock(offers, chosen, {name: offer.pin for name, offer in offers.items() if offer.pin}, notes)


def _lacks(manifest: Manifest, rule: Rule, offer: Offer, earlier: Pins) -> Problem:
    message, hint = f"source {rule.source} has no skill {rule.name}", near(rule.name, offer.skills)
    if offer.pin:
        commit = offer.pin["commit"]
        if any(pin["commit"] == commit for pin in earlier.values()):
            message += f" at its pinned commit {commit[:12]}"
            hint += f" If it came later, run `skillmcp update {rule.source}`."
        else:
            message += f" at its newest commit {commit[:12]}"
            hint += " If it has gone, take it out of the manifest, or name an older commit after `#` in the address."
    return Problem(Code.NOT_FOUND, message, manifest.path, rule.line, hint)


def near(name: str, skills: Mapping[str, Skill]) -> str:
    """The hint for a name that a source lacks."""
    names = sorted(skills)
    return did_you_mean(name, names) or f"It has: {', '.join(names[:12]) or 'no skills'}{', ...' * (len(names) > 12)}."
