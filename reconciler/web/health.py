"""What is known of each server's health: from the agent's files, from the last check, and from a running agent."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from reconciler.core.layers import is_glob
from reconciler.core.masking import mask_text, secrets_of
from reconciler.core.tools import is_on
from reconciler.ops.check import Checked, Health
from reconciler.ops.inventory import Item
from reconciler.ops.overview import Overview
from reconciler.ops.rows import Row
from reconciler.web.language import phrase
from reconciler.web.live import LiveServer
from reconciler.web.visit import Visit


class ServerHealth(NamedTuple):
    """One server's status. Its text is masked."""

    tone: str
    word: str
    reason: str
    checks: Sequence[Checked]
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
    checks, running = visit.panel.checks.get(_key(overview, row)) or [], live.get(row.name)
    switches = _tool_switches(row.item)
    names = {name for check in checks for name in check.all_tools or ()} | set(running.tools if running else ())
    names |= {name for name in switches if not is_glob(name)}
    children = next((check.children for check in checks if check.children is not None), None)
    tools = {name: is_on(switches, name) for name in sorted(names)}
    knows_all = bool(running and running.tools) or any(check.all_tools is not None for check in checks)
    return ServerHealth(*_status(visit, row, checks, running), checks, tools, knows_all, children)


def _tool_switches(item: Item) -> Mapping[str, bool]:
    if item.setting.tools:
        return item.setting.tools.tools
    return item.server.tools if item.server else {}


def _status(visit: Visit, row: Row, checks: Sequence[Checked], live: LiveServer | None) -> tuple[str, str, str]:
    faults = [mask_text(item.problem.message) for item in row.by_agent.values() if item.problem]
    if faults:
        return "bad", phrase("Broken"), faults[0]
    if not row.is_on or row.item.cause:
        return "", phrase("Off"), row.item.cause or ""
    if not live:
        return _checked_status(checks)
    if live.is_connected:
        return "good", phrase("Connected"), ""
    known = secrets_of(row.item.server.fields(), visit.workspace.machine.env) if row.item.server else ()
    return "bad", phrase("Not connected"), mask_text(live.reason, known)


def _checked_status(checks: Sequence[Checked]) -> tuple[str, str, str]:
    messages = {check.health: check.message for check in reversed(checks)}
    if Health.BROKEN in messages:
        return "bad", phrase("Failing"), messages[Health.BROKEN]
    if Health.OK in messages:
        return "good", phrase("Works"), ""
    return "", phrase("Not checked"), messages.get(Health.SKIPPED, "")
