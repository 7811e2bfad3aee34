"""What every view of a plan shares: the order of its changes, and the words for each."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from reconciler.agents.registry import AGENT_NAMES, DEFAULT_AGENT, spec_of
from reconciler.core.changes import Action, Change, differing, flattened
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.masking import mask_key, mask_sides
from reconciler.core.servers import Fields
from reconciler.core.wording import command_line

DIFFERENCES = {Action.CREATE: "added", Action.UPDATE: "changed", Action.DELETE: "removed"}
SIGNS = dict(zip(Action, "+~-=.!", strict=True))
_DONE = dict(zip(Action, ("created", "updated", "deleted", "adopted", "forgotten"), strict=False))
_HEADLINE_FIELDS = ("command", "args", "url", "from", "address", "state", "bridge")


def as_shown(value: object) -> str:
    """Text bare where that is unambiguous, and anything else as JSON."""
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)


def _readable(fields: Fields | None) -> dict[str, object]:
    """Flat fields, with each spelling of on and off as `state`."""
    flat = dict(flattened(fields))
    if flat.pop("enabled", True) is False:
        flat["state"] = "off"
    agents = flat.get("agents")
    if isinstance(agents, list):
        flat["agents"] = ", ".join(agents) or "none"
    return flat


def in_manifests_terms(change: Change) -> Change:
    return change._replace(before=change.shown[0], after=change.shown[1]) if change.shown else change


def is_switch(change: Change) -> bool:
    """Whether a server's entry is there only to switch one that is defined elsewhere."""
    if change.shown is None:
        return False
    before, after = change.shown
    return (before if change.after is None else after) == {}


def is_our_plugin(label: Label) -> bool:
    """The ledger and the JSON call it a server, but people should not take it for one."""
    is_an_agents_server = label.kind is Kind.SERVER and label.agent in AGENT_NAMES
    return is_an_agents_server and label.name.startswith(spec_of(label.agent).our_plugins)


def changed_fields(change: Change) -> list[str]:
    """Going by the values before masking, so that one secret in place of another counts."""
    change = in_manifests_terms(change)
    before, after = ({"state": "on", **_readable(side)} for side in (change.before, change.after))
    return differing_names(before, after)


def differing_names(before: Fields, after: Fields) -> list[str]:
    """The fields that differ, masked, since a slip can make a variable's name the secret."""
    return [".".join(map(mask_key, field.split(".", 1))) for field in differing(before, after)]


def describe(change: Change) -> tuple[str, list[str]]:
    """A change's headline, and a line for each field that matters, masked."""
    headline, lines = (change.detail or "put back as it was", []) if is_switch(change) else _describe_fields(change)
    if change.facts:
        from reconciler.render.facts import fact_lines

        lines += fact_lines(change.facts)
    return headline, [f"at {change.path}", *lines] if change.show_path else lines


def _describe_fields(change: Change) -> tuple[str, list[str]]:
    if change.before is None and change.after is None:
        return change.detail, []
    before, after = map(_readable, mask_sides(in_manifests_terms(change)))
    if before and after and change.action is not Action.ADOPT:
        lines = [f"{field}: {_value(before, field)} -> {_value(after, field)}" for field in changed_fields(change)]
        return change.detail, lines
    side = after or before
    headline = _headline(side, change.detail)
    if change.action is not Action.CREATE:
        return headline, []
    return headline, [f"{field}: {as_shown(value)}" for field, value in side.items() if field not in _HEADLINE_FIELDS]


def _headline(fields: Fields, detail: str) -> str:
    """What a server runs, or where a source is, and then any remarks in brackets."""
    what = command_line(fields) or str(fields.get("from") or fields.get("address") or "")
    remarks = ", ".join(str(remark) for remark in (fields.get("state"), detail) if remark)
    return f"{what}  ({remarks})" if what and remarks else what or remarks


def _value(side: Fields, field: str) -> str:
    if field in side:
        return as_shown(side[field])
    return "on" if field == "state" else "(none)"


def reading_order(change: Change) -> tuple[object, ...]:
    agent, layer, kind, name = change.label
    by_place = (kind is not Kind.SOURCE, layer != GLOBAL, layer, kind is not Kind.SKILL)
    return (*by_place, name, agent != DEFAULT_AGENT, agent, change.action)


def names_other_agents(agents: Iterable[str]) -> bool:
    """Whether it is worth saying which agent a line is about."""
    return any(agent not in ("", DEFAULT_AGENT) for agent in agents)


def counts_of(changes: Iterable[Change], *, done: bool) -> str:
    counts = Counter(change.action for change in changes)
    parts = [f"{counts[action]} {past if done else 'to ' + action}" for action, past in _DONE.items() if counts[action]]
    if counts[Action.CONFLICT]:
        parts.append(f"{counts[Action.CONFLICT]} in conflict")
    return ", ".join(parts)


def summary(changes: Sequence[Change], *, done: bool = False) -> str:
    if not changes:
        return "No changes."
    if changes[0].declared:
        counts = Counter(change.action for change in changes)
        return ", ".join(f"{counts[action]} {word}" for action, word in DIFFERENCES.items() if counts[action]) + "."
    return f"{'Applied' if done else 'Plan'}: {counts_of(changes, done=done)}."
