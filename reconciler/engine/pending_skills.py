"""Sets a skill's flags without taking in what its source has gained since it was applied."""

import os

from reconciler.agents.skills import AgentSkills
from reconciler.core.claims import Claim, Claims
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.skills import SKILL_FILE, USER_ONLY, File, Files, Flags, Link
from reconciler.core.slots import FOLDER, FolderState, Record, Slot, Tree
from reconciler.disk import look
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, content_of, read_file, read_files, walk
from reconciler.engine.planner import Planner
from reconciler.engine.stores.folder import as_content, state_of
from reconciler.engine.visiting import Slots
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, keys_for, read_metadata, with_keys
from reconciler.formats.text import decode


def keep_applied_content(own: Slots, earlier: Claims, planner: Planner) -> None:
    """Where a slot's skill has changed at its source, claim the files that are there now, with the new flags."""
    for slot, claim in list(own.items()):
        record, was = planner.ownership.owned.get(slot), earlier.by_slot.get(slot)
        if slot.format != FOLDER or not (claim and claim.source and record and record.source):
            continue
        if state_of(as_content(was.value if was else None)) != record.state and _keep(
            own, slot, claim, record, planner
        ):
            message = f"skill {claim.label.name} has changed at its source, which stays pending"
            planner.claims.notes.append(Problem(Code.PENDING_CHANGE, message, remedies=(Fix.APPLY.of(),)))


def _keep(own: Slots, slot: Slot, claim: Claim, record: Record, planner: Planner) -> bool:
    """Returns whether anything but flags is pending."""
    old, new = _applied_files(slot, record), _files_of(claim.value)
    if SKILL_FILE not in old or SKILL_FILE not in new:
        return False
    flag_files = _flag_files(planner.agents[claim.label.agent].skills, new)
    if _without_flags(old, flag_files) == _without_flags(new, flag_files):
        return False
    keys = keys_for(_flags_of(new), _flags_of(old))
    if not keys:
        del own[slot]
        return True
    files = {name: file for name, file in old.items() if name not in flag_files}
    files |= {name: file for name, file in new.items() if name in flag_files}
    files[SKILL_FILE] = File.of_text(with_keys(_text_of(old), keys), like=old[SKILL_FILE])
    own[slot] = claim._replace(value=Tree(files), source=record.source)
    return True


def _applied_files(slot: Slot, record: Record) -> Files:
    """Empty if the slot has been edited, which is a conflict of its own."""
    if not isinstance(record.state, FolderState):
        link = Link(look.readlink(slot.path)) if look.islink(slot.path) else None
        return _files_of(link) if link and link.digest == record.state else {}
    files = {}
    for name in record.state:
        path = os.path.join(slot.path, *name.split("/"))
        if file := File.of_link(look.readlink(path)) if look.islink(path) else read_file(path):
            files[name] = file
    return files if state_of(Tree(files)) == record.state else {}


def _files_of(content: object) -> Files:
    if isinstance(content, Link) and look.isdir(content.target):
        return read_files(content.target, walk(content.target, NOT_PART_OF_A_SKILL))
    return content.files if isinstance(content, Tree) else {}


def _flag_files(skills: AgentSkills, files: Files) -> set[str]:
    """Those in which an agent reads flags, beside the frontmatter."""
    return skills.adapted({SKILL_FILE: files[SKILL_FILE]}, USER_ONLY).keys() - {SKILL_FILE}


def _without_flags(files: Files, flag_files: set[str]) -> dict[str, str]:
    digests: dict[str, str] = {name: file.digest for name, file in files.items() if name not in flag_files}
    return digests | {SKILL_FILE: with_keys(_text_of(files), dict.fromkeys((MODEL_KEY, USER_KEY)))}


def _text_of(files: Files) -> str:
    return decode(content_of(files[SKILL_FILE]))


def _flags_of(files: Files) -> Flags:
    return read_metadata(content_of(files[SKILL_FILE]), SKILL_FILE, "").flags
