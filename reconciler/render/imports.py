"""A large import in a few lines: the manifest's diff without its long runs of skills, and counts for the rest."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from reconciler.core.changes import Action
from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.engine.plan import Plan
from reconciler.ops.request import Proposal
from reconciler.render.colours import Colour, Paint
from reconciler.render.diff import diff_lines

_MOST_LINES_IN_FULL = 20
_SKILL_RULE = re.compile(r"(?P<indent>[-+] +)(?P<source>[\w.-]+)/(?P<name>[\w.-]+): (?P<value>on|off|\{.*\})")
_NAMES_SHOWN = 6
_COLOURS = {"+": Colour.GREEN, "-": Colour.RED, "@": Colour.CYAN}


def is_large(proposal: Proposal) -> bool:
    files = sum(len(write.files) for write in proposal.plan.folders)
    edit = proposal.plan.manifest_edit
    before, after = (set((text or b"").splitlines()) for text in (edit.before, edit.after)) if edit else (set(), set())
    rules = sum(bool(_SKILL_RULE.fullmatch("+" + line.decode())) for line in after - before)
    return max(len(proposal.report.changes) + files, rules) > _MOST_LINES_IN_FULL


def digest_lines(proposal: Proposal, paint: Paint) -> Iterator[str]:
    if edit := proposal.plan.manifest_edit:
        for is_rule, run in groupby(diff_lines([edit]), key=lambda line: bool(_SKILL_RULE.fullmatch(line))):
            for line in _folded(list(run)) if is_rule else run:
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


def _folded(rules: Sequence[str]) -> Iterator[str]:
    """Rules that differ only in the skill's name, on one line."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for match in filter(None, map(_SKILL_RULE.fullmatch, rules)):
        alike.setdefault((match["indent"], match["source"], match["value"]), []).append(match["name"])
    for (indent, source, value), names in alike.items():
        more = f", and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        shown = names[0] if len(names) == 1 else f"({', '.join(names[:_NAMES_SHOWN])}{more})"
        yield f"{indent}{source}/{shown}: {value}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
