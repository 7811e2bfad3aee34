"""The facts about third parties' skills, in words and as data."""

from collections.abc import Iterable, Sequence

from reconciler.core import credentials
from reconciler.core.changes import Change, Fact, FactKind
from reconciler.core.skills import SKILL_FILE
from reconciler.core.wording import some_of

_WORDS = {
    FactKind.COMMANDS: "runs commands when loaded",
    FactKind.HOOKS: "declares hooks",
    FactKind.SERVERS: "starts servers",
    FactKind.PLUGIN: "loads as a plugin",
    FactKind.INVISIBLE: "has invisible characters",
    FactKind.TOOLS: "pre-approves tools",
    FactKind.EXECUTABLES: "ships executables",
    FactKind.ORIGIN: "comes from another repository",
}
_ITEMS_SHOWN = {FactKind.TOOLS: 12, FactKind.PLUGIN: 12}
_LONGEST_ITEM = 100
NAMES_SHOWN = 8


def fact_lines(facts: Sequence[Fact]) -> list[str]:
    """One for each kind."""
    lines = []
    for kind, items, is_new in facts:
        limit = _ITEMS_SHOWN.get(kind, 3)
        shown = [*map(_shortened, items[:limit]), *items[limit:]]
        lines.append(f"{'new: ' if is_new else ''}{_WORDS[kind]}: {some_of(shown, limit)}")
    return lines


def _shortened(item: str) -> str:
    text = " ".join(_masked(item).split())
    return text if len(text) <= _LONGEST_ITEM else text[: _LONGEST_ITEM - 3] + "..."


def _masked(item: str) -> str:
    """As in a diff of the skill: only real credentials, since a reviewer must be able to read what will run."""
    return credentials.replace(item, credentials.in_source_text(SKILL_FILE, item))


def fact_data(fact: Fact) -> dict[str, object]:
    return {"kind": fact.kind, "items": list(map(_masked, fact.items)), "new": fact.is_new}


def skills_by_fact(changes: Iterable[Change]) -> dict[str, list[str]]:
    """The names of the skills, under the words for each kind of fact that any has."""
    names: dict[FactKind, set[str]] = {kind: set() for kind in FactKind}
    for change in changes:
        for fact in change.facts:
            names[fact.kind].add(change.label.name)
    return {_WORDS[kind].capitalize(): sorted(skills) for kind, skills in names.items() if skills}
