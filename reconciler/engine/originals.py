"""What we take out of a slot that was not ours: when it is kept for good, and how it finds its way back."""

from reconciler.core.changes import Change
from reconciler.core.claims import Claim
from reconciler.core.problems import located
from reconciler.core.skills import SKILL_FILE
from reconciler.core.slots import FOLDER, Content, FolderState, KeyPath, Record, Role, Slot, State, Tree
from reconciler.disk.reading import read_text
from reconciler.engine.guards import replaced_literals
from reconciler.engine.journal import Journal
from reconciler.engine.ledger import THIS_APPLY, Ledger, SavedCopy
from reconciler.engine.step import Step
from reconciler.engine.stores.document import value_state
from reconciler.engine.stores.folder import saved_content
from reconciler.formats.documents import Document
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
        old = self._snapshot.find(slot)
        return self._with_agents_keys(step._replace(precious=precious), old, self._removed_entry(step))

    def restored(self, step: Step, record: Record | None, copy: str | None) -> Step:
        """The same for a step that puts back the value in `copy`. `record` is the slot's own."""
        slot, found = step.slot, step.seen.found
        is_generated = False
        if record and record.replacing is None and _is_part_of(found, record.state):
            is_generated = not record.adopted or bool(self.copy_of_original(slot))
        step = step._replace(precious=step.role is Role.ENTRY and found is not None and not is_generated)
        if slot.format == FOLDER:
            return step
        document, value = self._snapshot.document(slot), step.value
        present = document.find(slot.selector)
        if value is not None:
            earlier = self.saved_document(slot, copy).find(slot.selector) if copy else None
            # An entry of another transport, such as the bridge's for an address, may lack some of this one's keys.
            for source in (present,) if _are_alike(present, value) and slot not in self.removed else (present, earlier):
                value = document.with_agents_keys(slot.selector, value, source, step.seen.own_keys)
        step = step._replace(value=value, spelled_like=copy)
        return self._saying_what_goes(step, present) if self._loses_others_keys(step, present) else step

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
        if known and not is_original:
            self.originals[slot] = known._replace(owner=self._owner, displaced=displaced)
        else:
            self.originals[slot] = SavedCopy(self._owner, step.change.label, THIS_APPLY, slot.path, displaced)

    def _displaces(self, step: Step, claim: Claim | None) -> bool:
        """Whether the step does more to what is there than update it."""
        # A link that gives way to anything, even another link, is no longer the thing that was there.
        both_are_copies = isinstance(step.seen.found, FolderState) and isinstance(step.seen.wanted, FolderState)
        changes_form = step.slot.format == FOLDER and not both_are_copies
        is_taken_over = step.foreign or self._ownership.other_owner(step.slot) is not None
        # The user's own entry worked with no variable, and without skillmcp.
        is_respelled = bool(replaced_literals(step.change)) or _gains_bridge(step.change)
        return is_taken_over or is_respelled or step.value is None or changes_form or bool(claim and claim.holds_back)

    def _removed_entry(self, step: Step) -> object:
        """The entry whose keys we once took out of this slot, if it was for the server that now returns."""
        slot = step.slot
        copy = self._journal.copy_of_saved(self.removed.get(slot))
        if not copy:
            self.removed.pop(slot, None)
            return None
        document = self.saved_document(slot, copy)
        entry = document.find(slot.selector)
        was = value_state(document, slot, document.own_part(slot.selector, entry, step.seen.own_keys))
        if was != step.seen.wanted:
            return None
        del self.removed[slot]
        return entry

    def _with_agents_keys(self, step: Step, old: object, returning: object) -> Step:
        slot, document = step.slot, self._snapshot.document(step.slot)
        for source in (old, returning):
            if source is not None and step.value is not None:
                value = document.with_agents_keys(slot.selector, step.value, source, step.seen.own_keys)
                step = step._replace(value=value)
        if old is None or not self._loses_others_keys(step, old):
            return step
        self.removed[slot] = SavedCopy(self._owner, step.change.label, THIS_APPLY, slot.path)
        return self._saying_what_goes(step, old)

    def _lost_keys(self, step: Step, old: object) -> set[KeyPath]:
        document, selector = self._snapshot.document(step.slot), step.slot.selector
        theirs = set(document.free_keys(selector, old)).difference(step.seen.own_keys)
        return theirs.difference(document.free_keys(selector, step.value))

    def _loses_others_keys(self, step: Step, old: object) -> bool:
        document = self._snapshot.document(step.slot)
        return bool(self._lost_keys(step, old)) or (
            step.value is None and document.beyond_meaning(step.slot.selector, old)
        )

    def _saying_what_goes(self, step: Step, old: object) -> Step:
        from reconciler.core.masking import mask_key

        keys = sorted({f"`{mask_key(path[0])}`" for path in self._lost_keys(step, old)})
        remark = f"the agent's own {', '.join(keys)} will be only in the backup" if keys else ""
        detail = "; ".join(filter(None, (step.change.detail, remark)))
        return step._replace(change=step.change._replace(detail=detail), precious=True)


def _are_alike(first: object, second: object) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and ("command" in first) == ("command" in second)


def _is_part_of(found: State | None, recorded: State) -> bool:
    """Of a copy, a step may have looked at only some files."""
    if isinstance(found, FolderState) and isinstance(recorded, FolderState):
        return found.items() <= recorded.items()
    return found == recorded


def _gains_bridge(change: Change) -> bool:
    before, after = change.shown or (None, None)
    return "bridge" in (after or {}) and "bridge" not in (before or {})
