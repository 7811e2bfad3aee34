"""Requests and queries, and the steps from a request to its outcome."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from reconciler.agents.registry import spec_of
from reconciler.core.changes import WRITING, Action, Edit, Report
from reconciler.core.digests import digest
from reconciler.core.layers import LAYERED_KINDS, Kind, Label
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.core.servers import Fields
from reconciler.core.wording import which_agents
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.engine.ledger_format import ledger_path
from reconciler.engine.plan import Plan
from reconciler.manifest.inheritance import defined_in
from reconciler.manifest.lockfile import lockfile_path
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES, Workspace

Answer = TypeVar("Answer")


class Query(ABC, Generic[Answer]):
    """An operation that changes nothing. A subclass is a dataclass of plain data."""

    @abstractmethod
    def answer(self, reading: Reading) -> Answer: ...


class Request(ABC):
    """An operation that writes. A subclass is a dataclass of plain data."""

    is_about_found_manifest = True
    """False where it does not matter which manifest the workspace has found."""

    @property
    @abstractmethod
    def command(self) -> str:
        """What the journal says of it: the command, and the names that it is about. Never a value."""

    @abstractmethod
    def propose(self, reading: Reading) -> "Proposal": ...

    def redirected(self, workspace: Workspace) -> Workspace:
        """The workspace that it really works on."""
        return workspace


class Doubt(NamedTuple):
    """A value that may or may not be a secret. It stays out of the manifest unless the user says otherwise."""

    server: str
    field: str
    where: str
    context: str
    """What the server runs or contacts, masked."""

    @property
    def key(self) -> str:
        return f"{self.server}:{self.field}"


class Proposal(NamedTuple):
    """What a request would do. Its values are not masked yet."""

    request: Request
    workspace: Workspace
    plan: Plan
    dormant: Sequence[tuple[Label, Fields]] = ()
    """Servers that no change shows, and that going ahead would allow to be started."""
    saved_variables: Sequence[tuple[str, str]] = ()
    """Each variable whose value would be saved in an agent's `.env`, and the file."""
    doubts: Sequence[Doubt] = ()
    absent: Collection[str] = ()
    """The agents that are not on this machine, even afterwards. They send nothing, and need no restart."""

    @property
    def report(self) -> Report:
        return self.plan.report._replace(agents=self.plan.manifest.agents)

    @property
    def digest(self) -> str:
        """Equal for two proposals that would do the same, from the same state."""
        return digest([self.plan.digest, sorted(self.plan.own_facts)])

    @property
    def needs_consent(self) -> bool:
        is_done = all(write.done for write in self.plan.files)
        deletes = self.plan.purges or self.plan.discards
        return bool(self.report.changes or self.dormant or self.plan.folders or deletes) or not is_done

    @property
    def own_edits(self) -> list[Edit]:
        """What it would write in the user's own skills and files, except in the manifest and its lock."""
        manifest = self.plan.manifest.path
        shown_elsewhere = (manifest, look.realpath(lockfile_path(manifest)))
        edits = [edit for write in self.plan.folders if write.own for edit in write.edits()]
        files = (write.edit for write in self.plan.files if write.own and not write.done)
        edits += [edit for edit in files if edit.path not in shown_elsewhere]
        return [edit for edit in edits if not edit.of_mode]

    def saying(self, *, notes: Iterable[Problem] = (), warnings: Iterable[Problem] = ()) -> "Proposal":
        """The same, with more for the user to know."""
        report = self.report._replace(warnings=[*self.report.warnings, *warnings], notes=[*self.report.notes, *notes])
        return self._replace(plan=self.plan._replace(report=report))


class Outcome(NamedTuple):
    """What a request has done."""

    proposal: Proposal
    journal_number: int | None
    """What `undo` takes to reverse it."""
    backup: str | None
    """The folder that now holds whatever it took away that the user wrote."""
    reload_advice: Sequence[tuple[str, str]]
    """Which of the agents that were written to, in words, and what it takes for them to see the change."""


def ask(workspace: Workspace, query: Query[Answer]) -> Answer:
    return query.answer(Reading(workspace))


def preview(workspace: Workspace, request: Request) -> Proposal:
    """Writes nothing but the cache."""
    while True:
        reading = Reading(request.redirected(workspace))
        proposal = request.propose(reading)._replace(workspace=workspace)
        # Planning takes no lock, so the writes of an apply that ran meanwhile can pass for hand edits.
        if not proposal.report.conflicts or read(ledger_path(workspace.machine)) == reading.ledger_bytes:
            gone = _servers_that_go(reading, proposal.plan)
            notes = [*_sign_in_notes(proposal.plan), *staying_sign_ins(reading, gone)]
            return _without_repeats(_with_cost(reading, proposal).saying(notes=notes))


def _without_repeats(proposal: Proposal) -> Proposal:
    report = proposal.report
    if len(report.warnings) < 2 and len(report.notes) < 2:
        return proposal
    from reconciler.core.repeats import said_once

    report = report._replace(warnings=said_once(report.warnings), notes=said_once(report.notes))
    return proposal._replace(plan=proposal.plan._replace(report=report))


def _with_cost(reading: Reading, proposal: Proposal) -> Proposal:
    plan = proposal.plan
    written = [change for change in plan.report.changes if change.action in WRITING and change.label.agent]
    if not written:
        return proposal
    from reconciler.agents.presence import stays_absent
    from reconciler.ops.cost_change import with_cost

    agents, paths = reading.agents_for(plan.manifest, plan.ledgers.before), {change.path for change in written}
    names = {*plan.manifest.agents, *(change.label.agent for change in written)}
    absent = {name for name in names if stays_absent(agents[name], paths)}
    return proposal._replace(plan=plan._replace(report=with_cost(reading, plan, absent)), absent=absent)


def _sign_in_notes(plan: Plan) -> list[Problem]:
    changes = plan.report.changes
    new = {one.label.name for one in changes if one.action is Action.CREATE and one.label.kind is Kind.SERVER}
    rules = plan.manifest.rules(Kind.SERVER) if new else []
    names = sorted(new & {rule.name for rule in rules if rule.server and rule.server.oauth is not None})
    message = "server {} asks you to sign in"
    return [Problem(Code.NOT_SIGNED_IN, message.format(name), remedies=(Fix.LOG_IN.of(name),)) for name in names]


def _servers_that_go(reading: Reading, plan: Plan) -> set[str]:
    if plan.is_idle:
        return set()
    deleted = (one.label for one in plan.report.changes if one.action is Action.DELETE)
    names = {label.name for label in deleted if label.kind is Kind.SERVER}
    with suppress(Failure):  # the request may be a repair
        names.update(defined_in(layer.servers for layer in reading.manifest.layers))
    return names.difference(defined_in(layer.servers for layer in plan.manifest.layers))


def staying_sign_ins(reading: Reading, servers: Collection[str]) -> list[Problem]:
    """A note for each of these servers that the bridge has tokens for. They stay, so that `undo` brings back all."""
    if not servers:
        return []
    from reconciler.bridge.tokens import labelled_tokens

    names = sorted({one.name for one in labelled_tokens(reading.machine.state) if one.name in servers})
    return [
        Problem(Code.EXPLANATION, f"you stay signed in to {name}", remedies=(Fix.LOG_OUT.of(name),)) for name in names
    ]


def commit(workspace: Workspace, request: Request, digest: str) -> Outcome:
    """Do what the proposal with this digest showed, provided that the request would still do just that."""
    proposal = preview(workspace, request)
    if proposal.digest != digest:
        message = "the manifest or the machine has changed since this was shown, so nothing was written"
        raise Failure(Code.STALE, message, hint="Look at it again.")
    return carry_out(proposal)


def carry_out(proposal: Proposal) -> Outcome:
    """`commit`, for a caller that still holds the proposal. Each file is checked again before it is written."""
    raise_all(proposal.report.conflicts)
    if proposal.plan.is_idle:
        return Outcome(proposal, None, None, [])
    from reconciler.engine.apply import apply_plan
    from reconciler.engine.cache_sweep import sweep_cache_if_due

    request = proposal.request
    applied = apply_plan(proposal.plan, request.command, lambda: preview(proposal.workspace, request).plan)
    sweep_cache_if_due(proposal.plan.machine, proposal.plan.manifest.path)
    return Outcome(proposal, applied.number, applied.backup, _reload_advice(proposal))


def _reload_advice(proposal: Proposal) -> list[tuple[str, str]]:
    everyone = [spec_of(name).title for name in proposal.plan.manifest.agents]
    return [
        (which_agents(titles, everyone), advice or f"restart {'them' if len(titles) > 1 else 'it'} to see the change")
        for advice, titles in _titles_by_advice(proposal).items()
    ]


def _titles_by_advice(proposal: Proposal) -> dict[str, list[str]]:
    """Of the agents that are written to. Those that simply need a restart are under the empty text."""
    written = {
        (change.label.agent, change.label.kind) for change in proposal.report.changes if change.action in WRITING
    }
    titles: dict[str, list[str]] = {}
    for name in (name for name in AGENT_NAMES if name not in proposal.absent):
        kinds = [kind for kind in LAYERED_KINDS if (name, kind) in written]
        for advice in dict.fromkeys(spec_of(name).reload_advice.get(kind, "") for kind in kinds):
            titles.setdefault(advice, []).append(spec_of(name).title)
    return titles
