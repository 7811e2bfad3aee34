"""What is known of each server's health: from the agent's files, from the last check, and from a running agent."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from reconciler.core.layers import is_glob
from reconciler.core.masking import mask_text, secrets_of
from reconciler.core.problems import Code, Problem
from reconciler.core.tools import is_on
from reconciler.ops.check import Checked, Health
from reconciler.ops.inventory import Item
from reconciler.ops.overview import Overview
from reconciler.ops.rows import Row
from reconciler.web.connections import CONNECTION_STATUS
from reconciler.web.language import phrase
from reconciler.web.live import LiveServer
from reconciler.web.visit import Visit


class ServerHealth(NamedTuple):
    """One server's status. Its text is masked."""

    tone: str
    word: str
    reason: str
    advice: Sequence[Problem]
    tools: Mapping[str, bool]
    """Those that are known, and whether each is on."""
    knows_all_tools: bool
    children: Sequence[str] | None


def _key(overview: Overview, row: Row) -> Hashable:
    """A result holds until the server is defined differently."""
    return overview.place.layer, row.name, repr(row.server and row.server.text_fields())


def remember_checks(visit: Visit, overview: Overview, results: Iterable[Checked]) -> None:
    by_name: dict[tuple[str, str], Checked] = {
        (one.item.agent, one.item.name): one for one in results if one.item.server
    }
    for row in overview.rows:
        names = ((agent, item.name) for agent, item in row.by_agent.items())
        if own := [by_name[name] for name in names if name in by_name]:
            visit.panel.checks.put(_key(overview, row), own)


def health_of(visit: Visit, overview: Overview, row: Row, live: Mapping[str, LiveServer]) -> ServerHealth:
    checks, running = visit.panel.checks.get(_key(overview, row)) or [], _running(row, live)
    switches = _tool_switches(row.item)
    names = {name for check in checks for name in check.all_tools or ()} | set(running.tools if running else ())
    names |= {name for name in switches if not is_glob(name)}
    children = next((check.children for check in checks if check.children is not None), None)
    tools = {name: is_on(switches, name) for name in sorted(names)}
    knows_all = bool(running and running.tools) or any(check.all_tools is not None for check in checks)
    sign_in = _sign_in_advice(overview, checks)
    status = _status(visit, row, running) or _checked_status(checks, sign_in)
    return ServerHealth(*status, _advice(checks, sign_in), tools, knows_all, children)


def _running(row: Row, live: Mapping[str, LiveServer]) -> LiveServer | None:
    """An agent may run it under another name, as it does a project's own version of a global server."""
    entries = ((agent, live.get(item.name)) for agent, item in row.by_agent.items())
    return next((server for agent, server in entries if server and server.agent == agent), None)


def _advice(checks: Sequence[Checked], sign_in: Problem | None) -> list[Problem]:
    others = (one.advice for one in checks if one.advice and one.advice.code is not Code.NOT_SIGNED_IN)
    return [*([sign_in] if sign_in else []), *dict.fromkeys(others)]


def _tool_switches(item: Item) -> Mapping[str, bool]:
    if item.setting.tools:
        return item.setting.tools.tools
    return item.server.tools if item.server else {}


def _status(visit: Visit, row: Row, live: LiveServer | None) -> tuple[str, str, str] | None:
    """None if only a check can tell."""
    faults = [mask_text(item.problem.message) for item in row.by_agent.values() if item.problem]
    if faults:
        return "bad", phrase("Broken"), faults[0]
    if not row.is_on or row.item.cause:
        return "", phrase("Off"), row.item.cause or ""
    if not live:
        return None
    known = secrets_of(row.item.server.fields(), visit.workspace.machine.env) if row.item.server else ()
    return *CONNECTION_STATUS[live.state], mask_text(live.reason, known) if live.state == "failed" else ""


def _sign_in_advice(overview: Overview, checks: Sequence[Checked]) -> Problem | None:
    """Which agents work and what the others need, said once."""
    needs = {one.item.agent: one.advice for one in checks if one.advice and one.advice.code is Code.NOT_SIGNED_IN}
    if not needs:
        return None
    message = f"Not signed in for {', '.join(overview.agents[agent] for agent in needs)}."
    if working := [overview.agents[one.item.agent] for one in checks if one.health is Health.OK]:
        message = f"Works in {', '.join(working)}. {message}"
    hints = dict.fromkeys(problem.hint for problem in needs.values() if problem.hint)
    remedies = dict.fromkeys(remedy for problem in needs.values() for remedy in problem.remedies)
    return Problem(Code.NOT_SIGNED_IN, message, hint=" ".join(hints) or None, remedies=tuple(remedies))


def _checked_status(checks: Sequence[Checked], sign_in: Problem | None) -> tuple[str, str, str]:
    others = [one for one in checks if not (one.advice and one.advice.code is Code.NOT_SIGNED_IN)]
    messages = {check.health: check.message for check in reversed(others)}
    if Health.BROKEN in messages:
        return "bad", phrase("Failing"), messages[Health.BROKEN]
    if sign_in:
        word = phrase("Works in some agents") if Health.OK in messages else phrase("Needs sign-in")
        return "warn", word, sign_in.message
    if Health.OK in messages:
        return "good", phrase("Works"), ""
    return "", phrase("Not checked"), messages.get(Health.SKIPPED, "")
