"""The state that all visits of one panel share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple

from reconciler import ops
from reconciler.ops.check import Checked
from reconciler.ops.plain_switch import PlainSwitches
from reconciler.web.live import LiveServers
from reconciler.web.memory import Recent

PENDING_SECONDS = 30 * 60


class Tab(NamedTuple):
    """A screen's place in the navigation."""

    route: str
    title: str
    icon: str


class PendingRequest(NamedTuple):
    """A request that a button stands for. It stays here, since it may hold a secret or a path."""

    request: ops.Request
    title: str
    digest: str | None = None
    """That of the plan which was shown, once one was."""


class Attempt(NamedTuple):
    """A sign-in that has begun."""

    agents: Sequence[str]
    address: Future[str]
    """Of the page on which the user agrees."""
    ending: Future[None]


class Panel:
    """One workspace, and what has been shown of it."""

    def __init__(self, workspace: ops.Workspace, tabs: Sequence[Tab], is_framed: bool, live: LiveServers) -> None:
        self.workspace = workspace._replace(progress=self._fetch)
        self.tabs, self.is_framed, self.live_servers = tabs, is_framed, live
        self.pending: Recent[PendingRequest] = Recent(5000, PENDING_SECONDS)
        self.answers: Recent[object] = Recent(8)
        self.checks: Recent[list[Checked]] = Recent(5000)
        self.sign_ins: Recent[list[Attempt]] = Recent(20)
        self.fetching: list[str] = []
        self.switches = PlainSwitches()
        self.writing = threading.Lock()
        """Quick clicks wait for each other, so that each plans from what the last one left."""

    @contextmanager
    def _fetch(self, sources: list[str]) -> Iterator[Callable[[str], None]]:
        left = list(sources)

        def done(source: str) -> None:
            if source in left:
                left.remove(source)
                self.fetching.remove(source)

        self.fetching += sources
        try:
            yield done
        finally:
            for source in sources:
                done(source)
