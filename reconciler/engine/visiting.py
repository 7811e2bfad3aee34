"""From a planner's claims to its plan: which slots it visits, and which of ours it must leave for now."""

import os
from collections.abc import Container, Iterable

from reconciler.core.claims import Claim
from reconciler.core.skills import SKILL_FILE, Link
from reconciler.core.slots import FLAGS, FOLDER, Role, Slot, Tree
from reconciler.disk.skill_files import read_file
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.reach import is_out_of_reach
from reconciler.sources.available import Available

Slots = dict[Slot, Claim | None]
"""The slots to visit, each with its claim. None takes back what we put there."""


def all_slots(planner: Planner) -> Slots:
    return {**dict.fromkeys(planner.ownership.owned), **planner.claims.by_slot}


def visit(planner: Planner, slots: Slots) -> None:
    made, records = set(planner.ledger.folders), planner.ownership.records
    unwanted = [slot for slot, claim in slots.items() if not claim and slot not in planner.claims.released]
    staying = {slot for slot in unwanted if not _can_be_taken_back(planner, slot, made)}
    staying |= _flags_that_copies_need(planner, unwanted)
    # A copy that stays may hold a secret, so the lines that hide it from git stay too.
    still_hidden = {records[slot].label for slot in staying if slot.format == FOLDER}
    staying |= {slot for slot in unwanted if records[slot].role is Role.SUPPORT and records[slot].label in still_hidden}
    for slot, claim in slots.items():
        if slot in planner.claims.released:
            planner.slots.release(slot)
        elif slot not in staying:
            planner.slots.visit(slot, claim)


def _can_be_taken_back(planner: Planner, slot: Slot, made: Container[str]) -> bool:
    """A switch inside an entry that is now ours stays, until that entry is first written. See `buried_switches`."""
    record = planner.ownership.records[slot]
    if is_out_of_reach(planner.agents, slot, record, made) and not _will_be_linked_to(planner, slot):
        return False
    return record.role is not Role.SWITCH or planner.baseline.snapshot.host_of(slot) not in planner.claims.by_slot


def _flags_that_copies_need(planner: Planner, unwanted: Iterable[Slot]) -> set[Slot]:
    """An adopted copy can be a folder of links, as GNU Stow makes. A flag in the file behind one is part of the copy."""
    flags = [slot for slot in unwanted if slot.format == FLAGS]
    wanted = set()
    for slot, claim in planner.claims.by_slot.items() if flags else ():
        if isinstance(claim.value, Tree) and (file := claim.value.files.get(SKILL_FILE)):
            wanted.add((planner.baseline.disk.real(os.path.join(slot.path, SKILL_FILE)), file.digest))
    return {slot for slot in flags if (file := read_file(slot.path)) and (slot.path, file.digest) in wanted}


def _will_be_linked_to(planner: Planner, slot: Slot) -> bool:
    """Whether a flag lies in a skill that this plan brings back within the agent's reach."""
    link = Link(os.path.dirname(slot.path))
    return slot.format == FLAGS and any(claim.value == link for claim in planner.claims.by_slot.values())


def finish(planner: Planner, available: Available) -> Plan:
    """The plan, with what a reviewer should know of its sources. An idle one loads nothing for that."""
    plan = planner.finish()
    changes, warnings = plan.report.changes, [*available.warnings, *plan.report.warnings]
    if plan.folders and any(offer.is_third_party for offer in available.offers.values()):
        from reconciler.engine.review import changes_with_facts

        changes = changes_with_facts(plan, available.offers)
    return plan._replace(available=available, report=plan.report._replace(changes=changes, warnings=warnings))
