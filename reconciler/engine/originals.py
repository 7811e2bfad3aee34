"""What we take out of a slot that was not ours: when it is kept for good, and how it finds its way back."""

from collections.abc import Iterable

from reconciler.core.changes import Change
from reconciler.core.claims import Claim
from reconciler.core.problems import located
from reconciler.core.skills import SKILL_FILE
from reconciler.core.slots import FOLDER, Content, FolderState, KeyPath, Record, Role, Slot, State, Tree
from reconciler.disk.reading import read_text
from reconciler.disk.skill_files import content_of
from reconciler.engine.agents_keys import AgentsKeys, Earlier, key_digests
from reconciler.engine.guards import replaced_literals
from reconciler.engine.journal import Journal
from reconciler.engine.ledger import THIS_APPLY, Ledger, SavedCopy
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import saved_content
from reconciler.formats.documents import Document
from reconciler.formats.frontmatter import read_metadata
from reconciler.observed.inputs import Inputs


class Originals:
    """One plan's changes to the ledger's `originals` and `removed`."""

    def __init__(self, ledger: Ledger, inputs: Inputs, journal: Journal) -> None:
        self._owner, self._snapshot, self._journal = inputs.manifest.path, inputs.snapshot, journal
        self._ownership = inputs.ownership
        self.originals, self.removed = dict(ledger.originals), dict(ledger.removed)
        self._documents: dict[str, Document] = {}

    def has(self, slot: Slot) -> bool:
        return slot in self.originals

    def forget(self, slot: Slot) -> None:
        self.originals.pop(slot, None)
        self.removed.pop(slot, None)

    def copy_of_original(self, slot: Slot) -> str | None:
        """None too if the copy was purged, or an apply was killed before it could make it."""
        return self._journal.copy_of_saved(self.originals.get(slot))

    def original_skill(self, slot: Slot, copy: str) -> Content:
        """What was in a FOLDER slot, given the `copy_of_original`."""
        original, content = self.originals[slot], saved_content(copy)
        for later in filter(None, (self._journal.copy_of(name, original.path) for name in original.remains)):
            remains = saved_content(later)
            if isinstance(content, Tree) and isinstance(remains, Tree):
                links = tuple(f"{name}/" for name in content.files)
                files = {name: file for name, file in remains.files.items() if not name.startswith(links)}
                modes = {**(remains.folder_modes or {}), **(content.folder_modes or {})}
                content = Tree({**files, **content.files}, modes)
        return content

    def saved_document(self, slot: Slot, copy: str) -> Document:
        if copy not in self._documents:
            with located(copy):
                self._documents[copy] = self._snapshot.open_document(slot.format, copy, read_text(copy))
        return self._documents[copy]

    def preserve(self, step: Step, record: Record | None, claim: Claim | None, *, is_ours: bool) -> Step:
        """Note what writing an entry takes away, and carry the agent's own keys over."""
        slot, precious = step.slot, False
        if step.seen.found is not None:
            is_original = step.foreign or bool(record and record.adopted and not self.copy_of_original(slot))
            was_interrupted = bool(record and record.replacing is not None)
            precious = is_original or was_interrupted or not is_ours
            self._note_original(step, claim, is_original)
            if record and record.is_respelled and slot in self.originals:
                self.originals[slot] = self.originals[slot]._replace(displaced=True)
        if slot.format == FOLDER:
            return step._replace(precious=precious)
        keys = AgentsKeys(self._snapshot.document(slot), step)
        removed = keys.take_back(self._removed_entries(slot, keys))
        return self._with_agents_keys(step._replace(precious=precious), keys, removed)

    def restored(self, step: Step, record: Record | None, copy: str | None) -> Step:
        """The same for a step that puts back the value in `copy`. `record` is the slot's own."""
        slot, found = step.slot, step.seen.found
        is_generated = False
        if record and record.replacing is None and _is_part_of(found, record.state):
            is_generated = not record.adopted or bool(self.copy_of_original(slot))
        step = step._replace(precious=step.role is Role.ENTRY and found is not None and not is_generated)
        if slot.format == FOLDER:
            return step
        keys = AgentsKeys(self._snapshot.document(slot), step)
        entries = self._removed_entries(slot, keys)
        removed = keys.take_back(entries)
        if copy:
            earlier = self.saved_document(slot, copy).find(slot.selector)
            for one in reversed(entries):  # its own keys, even if we took them out once it had another address
                keys.take_from(one.entry, one.keys & keys.keys_of(earlier))
            keys.take_from(earlier, self._keys_to_restore(step, record, copy, keys))
        return self._with_agents_keys(step._replace(spelled_like=copy), keys, removed)

    def _keys_to_restore(self, step: Step, record: Record | None, copy: str, keys: AgentsKeys) -> frozenset[KeyPath]:
        """The keys that go back from `copy` itself. Any other is in the entry, is in `removed`, or was revoked."""
        slot, original = step.slot, self.originals.get(step.slot)
        earlier = self.saved_document(slot, copy).find(slot.selector)
        was_deleted_by_hand = record is not None and step.seen.found is None
        if original and copy == self.copy_of_original(slot) and not was_deleted_by_hand:
            return keys.earlier(original, earlier).keys
        return keys.that_cannot_have_stayed(earlier)

    def note_displaced(self, step: Step) -> None:
        """What the step takes away is the slot's original from now on."""
        self.originals[step.slot] = SavedCopy(
            self._owner, step.change.label, THIS_APPLY, step.slot.path, displaced=True
        )

    def _note_original(self, step: Step, claim: Claim | None, is_original: bool) -> None:
        """`is_original` says that what the slot holds now is what was there before us."""
        slot, known = step.slot, self.originals.get(step.slot)
        if not (is_original or known):
            return
        is_no_skill = isinstance(step.seen.found, FolderState) and SKILL_FILE not in step.seen.found
        if known and step.foreign and is_no_skill and self.copy_of_original(slot):
            self.originals[slot] = known._replace(owner=self._owner, remains=(*known.remains, THIS_APPLY))
            return
        displaced = self._displaces(step, claim) or bool(known and known.displaced)
        original = known._replace(owner=self._owner) if known and not is_original else self._saved_now(step)
        if original.keys is not None:
            original = original._replace(keys=original.keys | key_digests(step.seen.own_keys))
        self.originals[slot] = original._replace(displaced=displaced)

    def _saved_now(self, step: Step, keys: Iterable[KeyPath] = ()) -> SavedCopy:
        digests = None if step.slot.format == FOLDER else key_digests(keys)
        return SavedCopy(self._owner, step.change.label, THIS_APPLY, step.slot.path, keys=digests)

    def _displaces(self, step: Step, claim: Claim | None) -> bool:
        """Whether the step does more to what is there than update it."""
        # A link that gives way to anything, even another link, is no longer the thing that was there.
        both_are_copies = isinstance(step.seen.found, FolderState) and isinstance(step.seen.wanted, FolderState)
        changes_form = step.slot.format == FOLDER and not both_are_copies
        is_taken_over = step.foreign or self._ownership.other_owner(step.slot) is not None
        # The user's own entry worked with no variable, and without skillmcp.
        is_respelled = bool(replaced_literals(step.change)) or _gains_bridge(step.change)
        is_switched = bool(claim and claim.holds_back) or _switches_server(step.change) or self._switches_skill(step)
        return is_taken_over or is_respelled or step.value is None or changes_form or is_switched

    def _switches_skill(self, step: Step) -> bool:
        """Whether a copy is updated with other flags than it has."""
        file = step.value.files.get(SKILL_FILE) if isinstance(step.value, Tree) else None
        present = self._snapshot.disk.skill(step.slot.path) if file else None
        if not (file and present):
            return False
        return read_metadata(content_of(file), present.file, present.name).flags != present.metadata.flags

    def _removed_entries(self, slot: Slot, keys: AgentsKeys) -> list[Earlier]:
        """The entries of this slot that we have taken keys out of, and that the journal still has."""
        files = ((saved, self._journal.copy_of_saved(saved)) for saved in self.removed.get(slot, ()))
        return [
            keys.earlier(saved, self.saved_document(slot, file).find(slot.selector)) for saved, file in files if file
        ]

    def _with_agents_keys(self, step: Step, keys: AgentsKeys, removed: tuple[SavedCopy, ...]) -> Step:
        """The step with its final value. What it takes out joins the copies that are still `removed`."""
        step = step._replace(value=keys.value)
        if keys.loses_something:
            removed += (self._saved_now(step, keys.lost),)
            step = _saying_what_goes(step, keys.lost)
        if removed:
            self.removed[step.slot] = removed
        else:
            self.removed.pop(step.slot, None)
        return step


def _saying_what_goes(step: Step, lost: Iterable[KeyPath]) -> Step:
    from reconciler.core.masking import mask_key

    keys = sorted({f"`{mask_key(path[0])}`" for path in lost})
    remark = f"the agent's own {', '.join(keys)} will be only in the backup" if keys else ""
    detail = "; ".join(filter(None, (step.change.detail, remark)))
    return step._replace(change=step.change._replace(detail=detail), precious=True)


def _is_part_of(found: State | None, recorded: State) -> bool:
    """Of a copy, a step may have looked at only some files."""
    if isinstance(found, FolderState) and isinstance(recorded, FolderState):
        return found.items() <= recorded.items()
    return found == recorded


def _switches_server(change: Change) -> bool:
    """Whether it switches a server or some of its tools, in either direction."""
    before, after = (side or {} for side in change.shown or (None, None))
    return any(before.get(field) != after.get(field) for field in ("enabled", "state", "tools"))


def _gains_bridge(change: Change) -> bool:
    before, after = change.shown or (None, None)
    return "bridge" in (after or {}) and "bridge" not in (before or {})
