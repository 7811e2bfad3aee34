"""The facts that a plan states about each skill of a third party that it installs or updates."""

from collections.abc import Mapping, Sequence

from reconciler.core.changes import Action, Change, Fact, FactKind
from reconciler.core.layers import Label
from reconciler.core.skills import File, Files
from reconciler.core.slots import FolderState, Tree
from reconciler.disk.skill_files import read_file_in
from reconciler.engine.plan import Plan
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import state_of
from reconciler.sources.facts import facts_of
from reconciler.sources.kind import Offer

_INSTALLING = (Action.CREATE, Action.UPDATE)


def changes_with_facts(plan: Plan, offers: Mapping[str, Offer]) -> list[Change]:
    facts: dict[Label, Sequence[Fact]] = {}
    by_content: dict[object, list[Fact]] = {}  # several agents mostly get the same files
    for step in plan.steps:
        record = plan.ledgers.after.records.get(step.slot)
        offer = offers.get(record.source or "") if record else None
        if not (offer and offer.is_third_party and isinstance(step.value, Tree) and step.change.action in _INSTALLING):
            continue
        earlier = _earlier_files(step, step.value.files)
        key = (_digests(step.value.files), _digests(earlier))
        if key not in by_content:
            by_content[key] = facts_of(step.value.files, earlier)
        url = None if earlier else offer.repositories.get(step.change.label.name)
        facts[step.change.label] = [*by_content[key], *([Fact(FactKind.ORIGIN, (url,))] if url else [])]
    return [
        change._replace(facts=facts.get(change.label, ())) if change.action in _INSTALLING else change
        for change in plan.report.changes
    ]


def _digests(files: Files) -> frozenset[tuple[str, str]]:
    return frozenset((name, file.digest) for name, file in files.items())


def _earlier_files(step: Step, wanted: Files) -> dict[str, File]:
    """The copy that is installed now. Only the files that differ are read."""
    found = step.seen.found
    if step.foreign or not isinstance(found, FolderState):
        return {}
    as_placed = state_of(Tree(wanted))  # on Windows, without the mark of an executable
    assert isinstance(as_placed, FolderState)
    files = {
        name: file if found[name] == as_placed[name] else read_file_in(step.slot.path, name)
        for name, file in wanted.items()
        if name in found
    }
    return {name: file for name, file in files.items() if file}
