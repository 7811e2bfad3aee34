"""forget: stop managing a skill or server, and leave it in place."""

from contextlib import suppress
from dataclasses import dataclass

from reconciler.core.layers import Kind, Patterns
from reconciler.core.problems import Code, Failure
from reconciler.core.slots import Record
from reconciler.engine.ledger import SavedCopy
from reconciler.engine.sync import ManifestEdit, plan_edit
from reconciler.manifest.draft import Draft
from reconciler.manifest.values import left_out
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.remove import remove_rules
from reconciler.ops.request import Proposal, Request
from reconciler.sources.opening import Uncached


@dataclass(frozen=True)
class Forget(Request):
    """It leaves the manifest too, or the next apply would claim it again."""

    name: str
    kind: Kind | None = None

    @property
    def command(self) -> str:
        return f"forget {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        names, draft = Names(reading), reading.draft()
        kind, name = names.resolve(self.name, self.kind)
        installed = names.installed_as(name) if kind is Kind.SKILL else name
        known: list[Record | SavedCopy] = [*reading.ledger.records.values(), *reading.ledger.originals.values()]
        is_recorded = any(one.owner == reading.path and one.label.subject == (kind, name) for one in known)
        if not remove_rules(names, draft, name, kind, None) and not is_recorded:
            raise Failure(Code.NOT_MANAGED, f"{name} is not managed by this manifest", reading.path)
        if kind is Kind.SKILL:
            _keep_from_globs(reading, draft, installed)
        return Proposal(self, reading.workspace, plan_edit(reading, ManifestEdit(draft, [installed], release=kind), ()))


def _keep_from_globs(reading: Reading, draft: Draft, name: str) -> None:
    """An agent's root can be a source too, whose glob would take up again what is left there."""
    manifest, named = reading.manifest, Patterns([name])
    placed = reading.inputs.ownership.placed
    left = {path for path, one in placed.items() if one.owner == reading.path and named.match(one.label, one.source)}
    with suppress(Failure):  # the plan that follows reports a source that is at fault
        sources = reading.sources(Uncached.SKIP)._replace(placed=placed.keys() - left)
        for skill in (skill for skill in sources.open(manifest).chosen if skill.path in left):
            for layer in manifest.layers:
                if any(rule.selects for rule in layer.skills.matching(skill.name, skill.source)):
                    draft.set(layer.id, Kind.SKILL, f"{skill.source}/{skill.name}", left_out())
