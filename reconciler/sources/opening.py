"""Opens several sources: first from disk and cache, then the rest side by side over the network."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import Enum, auto
from typing import NamedTuple

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Fix, Problem, located, raise_all
from reconciler.sources.kind import Absent, NotCached, Offer, SourceRequest
from reconciler.sources.registry import kind_of

Progress = Callable[[list[str]], AbstractContextManager[Callable[[str], None]]]
"""Takes the sources about to be fetched, and gives a function to call as each is done."""


def no_progress(_names: list[str]) -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda _name: None)


class Uncached(Enum):
    """What to do about a source that is not in the cache."""

    FETCH = auto()
    FAIL = auto()
    SKIP = auto()


class Network(NamedTuple):
    """Whether sources may be fetched, and whom to tell while they are."""

    uncached: Uncached = Uncached.FETCH
    progress: Progress = no_progress


class Opened:
    """The offers of some sources, and what went wrong with the others. `where` is the file that names them."""

    def __init__(self, requests: Iterable[SourceRequest], network: Network, where: str) -> None:
        self.offers: dict[str, Offer] = {}
        self.notes: list[Problem] = []
        self._where = where
        self._errors: list[Problem] = []
        uncached = [request for request in requests if not self._open(request)]
        if network.uncached is Uncached.FAIL:
            self._errors += map(self._not_cached, uncached)
        elif network.uncached is Uncached.FETCH and uncached and not self._errors:
            self._fetch(uncached, network.progress)
        raise_all(sorted(self._errors, key=lambda problem: problem.line or 0))

    def _open(self, request: SourceRequest) -> bool:
        """False if it needs the network."""
        source = request.source
        try:
            with located(self._where, source.line):
                self.offers[source.name] = kind_of(source.address).offer(request)
        except NotCached:
            return False
        except Absent as absent:
            problem = Problem(Code.NOT_ON_THIS_MACHINE, f"source {source.name}: {absent}", self._where, source.line)
            if source.optional:
                self.notes.append(
                    problem._replace(message=f"skipped the optional {problem.message}").concerning(
                        Kind.SOURCE, source.name
                    )
                )
            else:
                self._errors.append(problem._replace(hint="Correct it, or write {from: ..., optional: true}."))
        except Failure as failure:
            self._errors.extend(problem.prefixed(f"source {source.name}") for problem in failure.problems)
        return True

    def _not_cached(self, request: SourceRequest) -> Problem:
        message = f"source {request.source.name} is not in the cache"
        return Problem(Code.OFFLINE, message, self._where, request.source.line, remedies=(Fix.ALLOW_NETWORK.of(),))

    def _fetch(self, requests: Sequence[SourceRequest], progress: Progress) -> None:
        from reconciler.core.threads import side_by_side

        def fetch(request: SourceRequest) -> None:
            self._open(request._replace(online=True))
            done(request.source.name)

        with progress([request.source.name for request in requests]) as done:
            side_by_side(fetch, requests)
