"""Keeps what we add to a repository out of `git status`, with lines in its exclude file."""

import os

from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.layers import Label
from reconciler.core.paths import parent_of
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import FOLDER, LINES, Role, Slot, Tree
from reconciler.disk.repositories import common_git_folder, ignore_line
from reconciler.disk.skill_files import private_names
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project


def keep_out_of_git(inputs: Inputs, claims: Claims) -> None:
    """Add the claims that hide the others from git."""
    exclude_files: dict[str, str] = {}

    def line_for(path: str) -> Slot | None:
        repository = inputs.disk.repository(parent_of(path))
        if not repository:
            return None
        if repository not in exclude_files:
            exclude_files[repository] = inputs.disk.real(os.path.join(common_git_folder(repository), "info", "exclude"))
        return Slot(LINES, exclude_files[repository], (ignore_line(path, repository),))

    for slot, claim in list(claims.by_slot.items()):
        for path in _paths_to_hide(inputs, claims, slot, claim):
            line = line_for(path)
            # A file that was there before us is the user's, and so is its place in `git status`.
            if line and (slot.format == FOLDER or line in inputs.ownership.records or not os.path.exists(path)):
                claims.by_slot.setdefault(line, Claim(claim.label, True, Role.SUPPORT))


def _paths_to_hide(inputs: Inputs, claims: Claims, slot: Slot, claim: Claim) -> list[str]:
    if claim.value is None:
        return []
    project = inputs.projects.of_layer(claim.label.layer)
    if project and claim.in_git is InGit.SHAREABLE:
        _check_sharing(inputs, claims, slot, claim.label, project)
        return [] if project.shared else [slot.path]
    if claim.in_git is InGit.HIDDEN:
        return [slot.path]
    if isinstance(claim.value, Tree):  # an agent's own folder may be linked into the dotfiles
        return [os.path.join(slot.path, name) for name in sorted(private_names(claim.value.files))]
    return []


def _check_sharing(inputs: Inputs, claims: Claims, slot: Slot, label: Label, project: Project) -> None:
    """A project's file is either committed or hidden from git, so it cannot serve both a team and a member."""
    other = inputs.opposite_writer(slot.path, project)
    if not other:
        return
    if project.shared:
        message = f"the personal manifest {other} has entries here, so {label} cannot be shared in this file"
        hint = f"Take them out of that manifest, or keep them from {label.agent} with `agents`, and apply it first."
    elif inputs.disk.tracked(slot.path):
        return  # the engine refuses to write that
    else:
        message = f"the team's manifest {other} shares this file, so {label} cannot be written here"
        hint = f"Declare it in that manifest, or keep it from {label.agent} with `agents`."
    claims.errors.append(Problem(Code.OTHER_MANIFEST, message, slot.path, hint=hint))
