"""Switches that we set inside a skill or server of the user's, which we then replace or delete whole.

They go into the journal with it. So their records go too, and its original remembers what to put back.
"""

from collections.abc import Collection

from reconciler.core.skills import SKILL_FILE, File
from reconciler.core.slots import FLAGS, Content, Role, Slot, Tree
from reconciler.disk.skill_files import content_of
from reconciler.engine.ledger import THIS_APPLY, SavedCopy
from reconciler.engine.originals import Originals
from reconciler.engine.steps import StepPlanner
from reconciler.formats.documents import Document, SkillFlags
from reconciler.formats.text import decode
from reconciler.observed.inputs import Inputs


def bury_switches(slots: StepPlanner, originals: Originals, inputs: Inputs) -> None:
    """For the entries that the steps so far write, whichever manifest set the switch."""
    written = {step.slot for step in slots.steps if step.writes and step.role is Role.ENTRY and step.change.label.agent}
    buried = _switches_inside(written, inputs)
    slots.steps = [step for step in slots.steps if step.slot not in buried]
    for slot, host in sorted(buried.items()):
        slots.records.pop(slot, None)
        original = originals.originals.get(host)
        if original and original.backup == THIS_APPLY and inputs.ownership.still_set(slot):
            switches = (*original.switches, (slot.selector, inputs.ownership.records[slot].previous))
            originals.originals[host] = original._replace(displaced=True, switches=switches)


def _switches_inside(entries: Collection[Slot], inputs: Inputs) -> dict[Slot, Slot]:
    """Each with the entry that it lies in."""
    paths, inside = {entry.path for entry in entries}, {}
    for slot, record in inputs.ownership.records.items():
        if record.role is Role.SWITCH and (slot.format == FLAGS or slot.path in paths):
            host = inputs.snapshot.host_of(slot)
            if host and host in entries:
                inside[slot] = host
    return inside


def text_without_switches(document: Document, original: SavedCopy) -> str:
    """The text of an original's file, as it was before we set them."""
    return document.splice({selector: document.recall(previous) for selector, previous in original.switches}, {})


def skill_without_switches(content: Content, original: SavedCopy) -> Content:
    if not (original.switches and isinstance(content, Tree) and SKILL_FILE in content.files):
        return content
    file = content.files[SKILL_FILE]
    text = text_without_switches(SkillFlags(SKILL_FILE, decode(content_of(file))), original)
    return content._replace(files={**content.files, SKILL_FILE: File.of_text(text, like=file)})
