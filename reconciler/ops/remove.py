"""remove: a skill, a server or a source."""

from dataclasses import dataclass

from reconciler.core.layers import GLOBAL, Kind, Label, LayerId
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.slots import Slot
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest
from reconciler.manifest.values import left_out
from reconciler.ops.editing import EditRequest
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal
from reconciler.sources.kinds.folder import is_folder_address


@dataclass(frozen=True)
class Remove(EditRequest):
    """Remove a name from every layer, or from the chosen one. What no manifest manages is deleted with a backup."""

    name: str
    kind: Kind | None = None

    @property
    def command(self) -> str:
        return f"remove {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        layer, name, draft = reading.chosen_layer(self.layer), self.name, reading.draft()
        names = Names(reading, layer)
        if (
            name in reading.manifest.sources
            and self.kind in (None, Kind.SOURCE)
            and (self.kind or name not in names.all())
        ):
            _remove_source(reading.manifest, draft, name)
            return self.proposal(reading, ManifestEdit(draft, [f"{name}/*"]))
        kind = names.kinds(name, self.kind)[0]
        if remove_rules(names, draft, name, kind, layer):
            # Taking a switch away would bring the thing back, not remove it.
            discard = _unmanaged(names, name, kind, None) if not layer and _is_only_switched(names, name, kind) else {}
            return self.proposal(reading, ManifestEdit(draft, [name], discard=discard))
        return self.proposal(reading, self._outside_the_manifest(names, draft, kind, layer))

    def _outside_the_manifest(self, names: Names, draft: Draft, kind: Kind, layer: LayerId | None) -> ManifestEdit:
        if self.save_only:
            raise Failure(Code.NOT_MANAGED, f"{self.name} is not in the manifest, so there is nothing to save")
        if not layer and names.is_recorded(kind, self.name):  # it has left the manifest already
            return ManifestEdit(draft, [self.name])
        if discard := _unmanaged(names, self.name, kind, layer):
            return ManifestEdit(draft, discard=discard)
        raise _not_removable(names, self.name, kind, layer)


def remove_rules(names: Names, draft: Draft, name: str, kind: Kind, layer: LayerId | None) -> bool:
    """Take a name out of the draft. Returns whether the manifest spoke of it."""
    rules = [rule for rule in names.rules(name, kind) if layer in (None, rule.layer)]
    globs = names.installing_globs(name, layer) if kind is Kind.SKILL else {}
    for where, key in globs:
        draft.set(where, kind, key, left_out())
    for rule in rules:
        if (rule.layer, rule.key) not in globs:
            draft.remove(rule.layer, kind, rule.key)
    _remove_unused_sources(names.manifest, draft, {rule.source for rule in rules if rule.source})
    return bool(rules or globs)


def _remove_unused_sources(manifest: Manifest, draft: Draft, candidates: set[str]) -> None:
    """A folder stays, since `new` and `import` put skills there."""
    used = {key.rpartition("/")[0] for layer in manifest.layers for key in draft.section(layer.id, Kind.SKILL)}
    for name in candidates - used:
        if name in draft.section(GLOBAL, Kind.SOURCE) and not is_folder_address(manifest.sources[name].address):
            draft.remove(GLOBAL, Kind.SOURCE, name)


def _remove_source(manifest: Manifest, draft: Draft, source: str) -> None:
    for rule in manifest.rules(Kind.SKILL):
        if rule.source == source:
            draft.remove(rule.layer, Kind.SKILL, rule.key)
    if source in draft.section(GLOBAL, Kind.SOURCE):
        draft.remove(GLOBAL, Kind.SOURCE, source)


def _is_only_switched(names: Names, name: str, kind: Kind) -> bool:
    is_defined = any(rule.defines for rule in names.rules(name, kind))
    return not (is_defined or (kind is Kind.SKILL and names.installing_globs(name, None)))


def _unmanaged(names: Names, name: str, kind: Kind, layer: LayerId | None) -> dict[Slot, Label]:
    """The entries and folders of this name that no manifest has written."""
    return {
        item.slot: Label(item.agent, item.layer or GLOBAL, kind, name)
        for item in names.items(kind, name, layer)
        if item.slot and item.slot not in names.reading.ledger.records
    }


def _not_removable(names: Names, name: str, kind: Kind, layer: LayerId | None) -> Failure:
    items, records = names.items(kind, name, layer), names.reading.ledger.records
    owners = [records[item.slot].owner for item in items if item.slot and item.slot in records]
    if owners:
        reason = f"belongs to the manifest {owners[0]}"
    elif items:
        reason = "comes with a plugin"
    else:
        reason = f"is not in {layer or 'the manifest'}"
    return Failure(Code.NOT_MANAGED, f"{name} {reason}", remedies=[Fix.DISABLE.of(name)])
