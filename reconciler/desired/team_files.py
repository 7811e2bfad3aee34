"""What to know before committing a file that a team's manifest writes, and that git does not track yet."""

import re
from contextlib import suppress

from reconciler.agents.registry import spec_of
from reconciler.core import credentials
from reconciler.core.claims import Claims
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.slots import Slot
from reconciler.core.wording import some_of
from reconciler.disk.ignoring import ignored_by
from reconciler.formats.text import shown_key
from reconciler.observed.inputs import Inputs

_MOST_NAMED = 4


def check_untracked(inputs: Inputs, claims: Claims, file: Slot) -> None:
    """`file` is any claimed slot in it."""
    with suppress(Failure):  # a file that cannot be read is reported where it matters
        _warn_of_credentials(inputs, claims, file)
    with suppress(Failure):
        _note_if_ignored(inputs, claims, file.path)


def _warn_of_credentials(inputs: Inputs, claims: Claims, file: Slot) -> None:
    """In the parts that are not the manifest's, since those are about to be rewritten or removed."""
    ours = [slot.selector for slot in (*claims.by_slot, *inputs.ownership.owned) if slot.path == file.path]
    judged = credentials.in_data(inputs.snapshot.children(Slot(file.format, file.path)))
    references = spec_of(claims.by_slot[file].label.agent).entries.references
    reference = re.compile("|".join(filter(None, (references.pattern, references.others))))
    paths = (
        one.path
        for one in judged
        if any(
            found.certain and not reference.match(text) for found, text in zip(one.findings, one.secrets, strict=True)
        )
    )
    theirs = [path for path in paths if not any(path[: len(keys)] == keys for keys in ours)]
    if theirs:
        places = [".".join(shown_key(str(key)) for key in path) for path in theirs]
        message = f"this file is for the team to commit, and holds a credential in {some_of(places, _MOST_NAMED)}"
        hint = "Before you commit it, move that to your global settings, or put a variable in its place."
        claims.warnings.append(Problem(Code.CREDENTIAL, message, file.path, hint=hint))


def _note_if_ignored(inputs: Inputs, claims: Claims, path: str) -> None:
    if ignore_file := ignored_by(inputs.machine, inputs.disk, path, passed_over=inputs.ownership.records):
        message = "git ignores this file, so teammates get it only by running `skillmcp apply`"
        hint = f"To commit it, change {inputs.machine.short(ignore_file)}."
        claims.notes.append(Problem(Code.NO_EFFECT, message, path, hint=hint))
