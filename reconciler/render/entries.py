"""The entries of a plan as people read it: one for each skill or server, however many agents it goes to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reconciler.core.changes import Change
from reconciler.core.layers import Kind
from reconciler.render.changes import describe, is_our_plugin, is_switch, reading_order

_SIGNS_IN = "oauth: on"


class Entry(NamedTuple):
    """A change that is the same for these agents, in masked words."""

    change: Change
    agents: Sequence[str]
    headline: str
    lines: Sequence[str]

    @property
    def kind(self) -> str:
        return "plugin" if is_our_plugin(self.change.label) else self.change.label.kind


def defines_a_server(change: Change) -> bool:
    return change.label.kind is Kind.SERVER and bool(change.before or change.after) and not is_switch(change)


def by_layer(changes: Iterable[Change]) -> dict[str, list[Entry]]:
    """Entries in reading order, under a heading for each layer."""
    layers: dict[str, dict[object, list[Entry]]] = {}
    ordered = sorted(changes, key=reading_order)
    places = Counter(label for label, _ in {(change.label, change.path) for change in ordered})
    for change in ordered:
        label = change.label
        if places[label] > 1:
            change = change._replace(show_path=True)
        # For a server, the detail says which form it takes in one agent.
        is_server = defines_a_server(change)
        headline, lines = describe(change._replace(detail="") if is_server else change)
        path = change.path if change.show_path else None
        key = (path, change.action, label.subject, headline, is_server or tuple(lines), *change.items)
        heading = "sources" if label.kind is Kind.SOURCE else f"{label.layer.kind} {label.layer.key}".rstrip()
        layers.setdefault(heading, {}).setdefault(key, []).append(Entry(change, [label.agent], headline, lines))
    return {heading: list(map(_joined, groups.values())) for heading, groups in layers.items()}


def _joined(each: Sequence[Entry]) -> Entry:
    first = each[0]._replace(agents=[one.change.label.agent for one in each])
    if not defines_a_server(first.change):
        return first
    forms: dict[str, list[str]] = {}
    for one in each:
        forms.setdefault(one.change.detail, []).extend(one.agents)
    lines = list(_definition(each))
    if len(forms) == 1:
        return first._replace(
            headline=describe(first.change)[0] if first.change.detail else first.headline, lines=lines
        )
    return first._replace(lines=[*lines, *(f"{', '.join(agents)}: {form}" for form, agents in forms.items() if form)])


def _definition(each: Sequence[Entry]) -> Iterator[str]:
    """Each line once. One that does not hold for every agent names those for which it does."""
    for line in dict.fromkeys(line for one in each for line in one.lines):
        agents = [one.change.label.agent for one in each if line in one.lines or _goes_without_saying(line, one)]
        yield line if len(agents) == len(each) else f"{line}  (in {', '.join(agents)})"


def _goes_without_saying(line: str, one: Entry) -> bool:
    """An agent may sign in unasked, and may deny tools in a list of its own instead of in the server's entry."""
    return line == _SIGNS_IN or (line.startswith("tools: ") and one.change.switch_beside.startswith("tools"))
