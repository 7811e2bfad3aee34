"""A group and its members, for `show`."""

from collections.abc import Iterator

from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.core.skills import on_or_off
from reconciler.manifest.model import Rule
from reconciler.ops.inventory import Status
from reconciler.ops.show_group import Member, ShownGroup
from reconciler.render.colours import Colour, Paint
from reconciler.render.tables import table


def _rule_data(rule: Rule | None, manifest: str) -> dict[str, object] | None:
    if not rule:
        return None
    entry = rule.written_key
    return {"entry": entry, "layer": str(rule.layer), "path": manifest, "line": rule.line}


def group_data(group: ShownGroup) -> dict[str, object]:
    members = group.definition.members
    return {
        "kind": Kind.GROUP,
        "name": group.name,
        "layer": str(group.definition.switch.layer),
        **{kind.section: [rule.key for rule in rules] for kind, rules in members.items()},
        "states": [
            {"agent": agent, "state": _state(rule), "decided_by": _rule_data(rule, group.manifest)}
            for agent, rule in group.switches.items()
        ],
        "members": [
            {
                "kind": member.kind,
                "name": member.name,
                "agent": member.agent,
                "state": str(member.state),
                "status": member.status,
                "decided_by": _rule_data(member.switch, group.manifest),
            }
            for member in group.members
        ],
    }


def _state(switch: Rule | None) -> str:
    return str(on_or_off(bool(switch and switch.on)))


def group_lines(group: ShownGroup, paint: Paint) -> Iterator[str]:
    yield paint(printable(f"group {group.name}"), Colour.BOLD)
    verdicts: dict[str, list[str]] = {}
    for agent, rule in group.switches.items():
        verdicts.setdefault(_verdict(group, rule), []).append(agent)
    for verdict, agents in verdicts.items():
        yield printable(f"  {verdict}" + (f", for {', '.join(agents)}" if len(verdicts) > 1 else ""))
    by_name: dict[tuple[Kind, str], list[Member]] = {}
    for member in group.members:
        by_name.setdefault((member.kind, member.name), []).append(member)
    rows = [(kind, name, *map(_cell, each), _remark(group, each)) for (kind, name), each in by_name.items()]
    if rows:
        yield ""
        yield from table(("KIND", "NAME", *map(str.upper, group.switches), "NOTE"), rows, None, paint)


def _verdict(group: ShownGroup, rule: Rule | None) -> str:
    if not rule:
        return f"not here: it is defined in layer {group.definition.switch.layer}"
    return f"{_state(rule)} in layer {rule.layer} ({group.manifest}:{rule.line})"


def _cell(member: Member) -> str:
    if member.status in (Status.NOT_APPLIED, Status.BROKEN):
        return member.status
    return "-" if member.status is Status.NOT_INSTALLED and not member.switch else str(member.state)


def _remark(group: ShownGroup, each: list[Member]) -> str:
    """Why a member does not follow the group."""
    if all(_cell(member) == "-" for member in each):
        return "not found"
    others = (member.switch for member in each if member.switch and member.switch.group != group.name)
    rule = next(others, None)
    if not rule:
        return ""
    return f"by group {rule.group}" if rule.group else f"by line {rule.line}"
