"""A large import in a few lines: the manifest's diff without its long runs of skills, and counts for the rest."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from reconciler.agents.registry import ROSTER
from reconciler.core.changes import Action
from reconciler.core.layers import Kind, is_glob
from reconciler.core.masking import printable
from reconciler.engine.plan import Plan
from reconciler.manifest.load import load_manifest
from reconciler.manifest.model import Manifest
from reconciler.ops.request import Proposal
from reconciler.render.colours import Colour, Paint
from reconciler.render.diff import diff_lines

_MOST_LINES_IN_FULL = 20
_NAMES_SHOWN = 6
_COLOURS = {"+": Colour.GREEN, "-": Colour.RED, "@": Colour.CYAN}


class _RuleLine(NamedTuple):
    """A line of the diff that holds one whole `SOURCE/NAME` rule."""

    start: str
    """Its sign, its indent and its source."""
    name: str
    value: str


def is_large(proposal: Proposal) -> bool:
    files = sum(len(write.files) for write in proposal.plan.folders)
    edit = proposal.plan.manifest_edit
    before = set((edit.before or b"").decode().splitlines()) if edit else set()
    added = _rule_lines("+", edit.after, proposal.plan.manifest) if edit else {}
    rules = sum(line[1:] not in before for line in added)
    return max(len(proposal.report.changes) + files, rules) > _MOST_LINES_IN_FULL


def _rule_lines(sign: str, text: bytes | None, manifest: Manifest) -> dict[str, _RuleLine]:
    """By the line as a diff has it, the rules of one side."""
    lines, found = (text or b"").decode().split("\n"), {}
    for rule in manifest.written_rules(Kind.SKILL):
        line = lines[rule.line - 1].rstrip("\r") if rule.line <= len(lines) else ""
        indent, _, value = line.partition(f"{rule.key}: ")
        if rule.source and not is_glob(rule.name) and indent.isspace() and value and "#" not in value:
            found[sign + line] = _RuleLine(f"{sign}{indent}{rule.source}/", rule.key.rpartition("/")[2], value)
    return found


def digest_lines(proposal: Proposal, paint: Paint) -> Iterator[str]:
    if edit := proposal.plan.manifest_edit:
        rules = _rule_lines("+", edit.after, proposal.plan.manifest)
        if edit.before:
            rules |= _rule_lines("-", edit.before, load_manifest(edit.before.decode(), edit.path, ROSTER))
        for is_rule, run in groupby(diff_lines([edit]), key=rules.__contains__):
            for line in _folded([rules[one] for one in run]) if is_rule else run:
                yield paint(line, _COLOURS[line[0]]) if line[:1] in _COLOURS else line
        yield ""
    yield from _written_lines(proposal)
    yield from _adoption_lines(proposal.plan)


def _written_lines(proposal: Proposal) -> Iterator[str]:
    plan, short = proposal.plan, proposal.workspace.machine.short
    for folder, count in Counter(os.path.dirname(write.path) for write in plan.folders).items():
        yield printable(f"+ {_counted(count, 'skill')} in {short(folder)}")
    others = [write.edit.path for write in plan.files if write.edit is not plan.manifest_edit]
    for folder, paths in groupby(others, key=os.path.dirname):
        yield printable(f"+ {', '.join(map(os.path.basename, paths))} in {short(folder)}")
    for name, path in proposal.saved_variables:
        yield printable(f"+ {name}=*** in {short(path)}")


def _adoption_lines(plan: Plan) -> Iterator[str]:
    adopted = [change.label for change in plan.report.changes if change.action is Action.ADOPT]
    for agent in plan.manifest.agents:
        kinds = Counter(label.kind for label in adopted if label.agent == agent)
        if counts := [_counted(kinds[kind], kind.noun) for kind in (Kind.SERVER, Kind.SKILL) if kinds[kind]]:
            yield f"= {agent}: {' and '.join(counts)} adopted in place"


def _folded(rules: Sequence[_RuleLine]) -> Iterator[str]:
    """Rules that differ only in the skill's name, on one line."""
    alike: dict[tuple[str, str], list[str]] = {}
    for rule in rules:
        alike.setdefault((rule.start, rule.value), []).append(rule.name)
    for (start, value), names in alike.items():
        more = f", and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        shown = names[0] if len(names) == 1 else f"({', '.join(names[:_NAMES_SHOWN])}{more})"
        yield f"{start}{shown}: {value}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
