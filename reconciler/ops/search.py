"""search: skills.sh and the MCP Registry, side by side."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.catalog import registry, skills_sh
from reconciler.catalog.record import unpinned
from reconciler.catalog.result import Result
from reconciler.core.layers import LAYERED_KINDS, Kind
from reconciler.core.problems import Failure, Problem
from reconciler.manifest.model import Source
from reconciler.ops.inventory import Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.sources.git.address import parse_address, split_skill


class Hit(NamedTuple):
    """One result, and whether this machine has it already."""

    result: Result
    installed: bool

    @property
    def skill(self) -> str | None:
        return split_skill(self.result.target)[1]


class Hits(NamedTuple):
    """If one catalog fails, the other's results still count."""

    hits: Sequence[Hit]
    errors: Sequence[Problem]


@dataclass(frozen=True)
class Search(Query[Hits]):
    """Up to `limit` results from each catalog that has one of the `kinds`."""

    text: str
    kinds: tuple[Kind, ...] = LAYERED_KINDS
    limit: int = 20

    def answer(self, reading: Reading) -> Hits:
        catalogs = {Kind.SKILL: skills_sh.search, Kind.SERVER: registry.search}
        results: list[Result] = []
        errors: list[Problem] = []
        here = _Installed()
        with ThreadPoolExecutor() as pool:
            answers = [pool.submit(catalogs[kind], self.text, self.limit, reading.machine) for kind in self.kinds]
            with suppress(Failure):  # a search should work on a machine that needs repair
                here = _installed(reading)
        for answer in answers:
            try:
                results += answer.result()
            except Failure as failure:
                errors += failure.problems
        return Hits([Hit(result, here.has(result)) for result in results], errors)


class _Installed(NamedTuple):
    """What this machine has, in the terms by which a result can be recognised."""

    skills: Collection[tuple[str, str]] = ()
    """Each skill with its repository, or with "" where that is not known."""
    runs: Collection[str] = ()
    """The packages and addresses of servers."""

    def has(self, result: Result) -> bool:
        if result.kind != Kind.SKILL:
            return any(word in self.runs for word in result.runs)
        name = result.target.rpartition("@")[2]
        return (name, "") in self.skills or (name, result.source.lower()) in self.skills


def _installed(reading: Reading) -> _Installed:
    manifest, items = reading.manifest, items_of(inventories(reading, Viewpoint()))
    servers = [item.server for item in items if item.server]
    servers += [rule.server for rule in manifest.rules(Kind.SERVER) if rule.server]
    texts = (text for server in servers for field, text in server.texts() if field.startswith(("url", "args")))
    skills = {(item.name, _repository(manifest.sources.get(item.origin))) for item in items if item.skill}
    return _Installed(skills, {unpinned(str(text)) for text in texts})


def _repository(source: Source | None) -> str:
    address = parse_address(source.address) if source else None
    return "/".join(address.url.lower().removesuffix(".git").split("/")[-2:]) if address else ""
