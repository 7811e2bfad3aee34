"""remove: a skill, a server, a group or a source."""

from dataclasses import dataclass

from reconciler.agents.registry import spec_of
from reconciler.core.layers import GLOBAL, Kind, Label, LayerId
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.slots import Slot
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.values import left_out
from reconciler.ops.editing import EditRequest, manifest_of
from reconciler.ops.group import remove_group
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
        layer = reading.chosen_layer(self.layer)
        draft = reading.draft()
        names = Names(reading, layer)
        if names.is_group(self.name, self.kind):
            remove_group(names, draft, self.name, layer)
            return self.proposal(reading, ManifestEdit(draft))
        if self._means_a_source(names):
            _remove_source(reading.manifest, draft, self.name)
            return self.proposal(reading, ManifestEdit(draft, [f"{self.name}/*"]))
        kind, name = names.resolve(self.name, self.kind)
        is_only_left_out = all(rule.leaves_out for rule in names.mentions(name, kind))
        if not remove_rules(names, draft, name, kind, layer) or (is_only_left_out and draft.text == reading.text):
            return self.proposal(reading, self._outside_the_manifest(names, draft, name, kind, layer))
        others = {} if layer else names.unmanaged(kind, name)
        if _is_only_switched(names, name, kind):  # taking a switch away would bring the thing back, not remove it
            return self.proposal(reading, ManifestEdit(draft, [name], discard=others))
        notes = [_stays(slot, label) for slot, label in others.items()]
        return self.proposal(reading, ManifestEdit(draft, [name])).saying(notes=notes)

    def _means_a_source(self, names: Names) -> bool:
        if self.name not in names.manifest.sources:
            return False
        return self.kind is Kind.SOURCE or (self.kind is None and self.name not in names.all())

    def _outside_the_manifest(
        self, names: Names, draft: Draft, name: str, kind: Kind, layer: LayerId | None
    ) -> ManifestEdit:
        if self.save_only:
            raise Failure(Code.NOT_MANAGED, f"{name} is not in the manifest, so there is nothing to save")
        if not layer and names.is_recorded(kind, name):  # it has left the manifest already
            return ManifestEdit(draft, [name])
        if discard := names.unmanaged(kind, name, layer):
            return ManifestEdit(draft, discard=discard)
        raise _not_removable(names, name, kind, layer)


def remove_rules(names: Names, draft: Draft, name: str, kind: Kind, layer: LayerId | None) -> bool:
    """Take a name out of the draft. Returns whether the manifest spoke of it."""
    rules = [rule for rule in names.mentions(name, kind) if _is_written(names, rule) and layer in (None, rule.layer)]
    globs = names.installing_globs(name, layer) if kind is Kind.SKILL else {}
    for where, key in globs:
        draft.set(where, kind, key, left_out())
    # `per_agent` makes several rules of one key.
    for rule in {(rule.layer, rule.key, rule.group): rule for rule in rules}.values():
        if rule.group or (rule.layer, rule.key) not in globs:
            _remove_rule(draft, kind, rule)
    _remove_unused_sources(names.manifest, draft, {rule.source for rule in rules if rule.source})
    return bool(rules or globs)


def _is_written(names: Names, rule: Rule) -> bool:
    """A group's members are written where it is defined, and not where it is only switched."""
    return not rule.group or names.manifest.layer(rule.layer).groups[rule.group].is_definition


def _remove_rule(draft: Draft, kind: Kind, rule: Rule) -> None:
    if rule.group:
        draft.remove_member(rule.layer, rule.group, kind, rule.key)
    else:
        draft.remove(rule.layer, kind, rule.key)


def _remove_unused_sources(manifest: Manifest, draft: Draft, candidates: set[str]) -> None:
    """A folder stays, since `new` and `import` put skills there."""
    used = {rule.source for rule in manifest_of(draft).rules(Kind.SKILL)} if candidates else set()
    for name in candidates - used:
        if name in draft.section(GLOBAL, Kind.SOURCE) and not is_folder_address(manifest.sources[name].address):
            draft.remove(GLOBAL, Kind.SOURCE, name)


def _remove_source(manifest: Manifest, draft: Draft, source: str) -> None:
    for rule in manifest.rules(Kind.SKILL):
        if rule.source == source:
            _remove_rule(draft, Kind.SKILL, rule)
    if source in draft.section(GLOBAL, Kind.SOURCE):
        draft.remove(GLOBAL, Kind.SOURCE, source)


def _is_only_switched(names: Names, name: str, kind: Kind) -> bool:
    is_defined = any(rule.defines for rule in names.mentions(name, kind))
    return not (is_defined or (kind is Kind.SKILL and names.installing_globs(name, None)))


def _stays(slot: Slot, label: Label) -> Problem:
    message = f"{spec_of(label.agent).title} keeps this {label.kind.noun} {label.name}, which is not ours"
    return Problem(Code.NOT_OURS, message, slot.path, hint="Remove it once more to delete that too.")


def _not_removable(names: Names, name: str, kind: Kind, layer: LayerId | None) -> Failure:
    items, records = names.items(kind, name, layer), names.reading.ledger.records
    owners = [records[item.slot].owner for item in items if item.slot and item.slot in records]
    if owners:
        reason = f"belongs to the manifest {owners[0]}"
    elif items:
        reason = f"comes with a plugin, {items[0].plugin}" if items[0].plugin else "comes with a plugin"
    else:
        reason = f"is not in {layer or 'the manifest'}"
    return Failure(Code.NOT_MANAGED, f"{name} {reason}", remedies=[Fix.DISABLE.of(name)] if items or layer else [])
