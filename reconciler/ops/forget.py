"""forget: stop managing a skill or server, and leave it in place."""

from dataclasses import dataclass

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure
from reconciler.core.slots import Record
from reconciler.engine.ledger import SavedCopy
from reconciler.engine.sync import ManifestEdit, plan_edit
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.remove import remove_rules
from reconciler.ops.request import Proposal, Request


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
        kind = names.kinds(self.name, self.kind)[0]
        known: list[Record | SavedCopy] = [*reading.ledger.records.values(), *reading.ledger.originals.values()]
        is_recorded = any(one.owner == reading.path and one.label.subject == (kind, self.name) for one in known)
        if not remove_rules(names, draft, self.name, kind, None) and not is_recorded:
            raise Failure(Code.NOT_MANAGED, f"{self.name} is not managed by this manifest", reading.path)
        return Proposal(self, reading.workspace, plan_edit(reading, ManifestEdit(draft, [self.name], release=kind), ()))
