"""plan: the preview of `Apply`, saved to a file, to be applied later only if it is still the same."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.core.digests import digest
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, located
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.engine import files
from reconciler.formats.json_edit import Json
from reconciler.manifest.validate import validate
from reconciler.ops.apply import Apply
from reconciler.ops.request import Proposal


class SavedPlan(NamedTuple):
    """What `plan --out` wrote."""

    path: str
    manifest: str
    overwrite: tuple[str, ...]
    digest: str
    changes: object

    def check(self, proposal: Proposal, shown_changes: object) -> None:
        """Raises unless the proposal, which reads as `shown_changes`, is the one that was saved."""
        remedies = [Fix.SAVE_PLAN.of()]
        if self.digest != proposal.plan.digest:
            message = (
                "the saved plan is out of date: the manifest, a pin or a managed entry has changed, or it was applied"
            )
            raise Failure(Code.STALE, message, self.path, remedies=remedies)
        if digest(self.changes) != digest(shown_changes):
            message = "the saved plan has been edited, and does not say what it would do"
            raise Failure(Code.INVALID_PLAN, message, self.path, remedies=remedies)


def save_plan(proposal: Proposal, shown: Mapping[str, object], destination: str) -> str:
    """`shown` is the masked report. Returns the real path."""
    assert isinstance(proposal.request, Apply)
    path = look.realpath(proposal.workspace.machine.path(destination))
    old = read_text(path)
    if old and not ('"digest"' in old and '"changes"' in old):
        raise Failure(Code.ALREADY_EXISTS, "the file exists, and is not a saved plan", path, hint="Give another name.")
    plan = proposal.plan
    saved = {"version": 1, **shown, "manifest": plan.manifest.path}
    saved.pop("cost", None)  # it is no part of the stored format
    saved |= {"overwrite": proposal.request.overwrite, "digest": plan.digest}
    files.replace(path, (json.dumps(saved, indent=2) + "\n").encode())
    return path


def read_saved_plan(machine: Machine, path: str) -> SavedPlan:
    text = read_text(machine.path(path)) or ""
    with located(path):
        saved = Json(text).data if text.lstrip("\ufeff \r\n").startswith("{") else {}
    if validate("plan", saved):
        message = "this is not a saved plan" if text else "there is no saved plan"
        raise Failure(Code.INVALID_PLAN, message, path, remedies=[Fix.SAVE_PLAN.of(), Fix.CHOOSE_MANIFEST.of(path)])
    return SavedPlan(path, saved["manifest"], tuple(saved["overwrite"]), saved["digest"], saved["changes"])
