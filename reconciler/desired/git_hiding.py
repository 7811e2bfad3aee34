"""Keeps what we add to a repository out of `git status`, with lines in its exclude file."""

import os

from reconciler.core import credentials
from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.layers import Label
from reconciler.core.paths import parent_of
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import Files
from reconciler.core.slots import FOLDER, LINES, FolderState, Role, Slot, Tree
from reconciler.disk import look
from reconciler.disk.repositories import common_git_folder, ignore_line
from reconciler.disk.skill_files import content_of, private_names
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project


def keep_out_of_git(inputs: Inputs, claims: Claims) -> None:
    """Add the claims that hide the others from git."""
    lines = _ExcludeLines(inputs)
    for slot, claim in list(claims.by_slot.items()):
        for path in _paths_to_hide(inputs, claims, lines, slot, claim):
            line = lines.line_for(path)
            # A file that was there before us is the user's, and so is its place in `git status`.
            if line and (slot.format == FOLDER or line in inputs.ownership.records or not look.exists(path)):
                claims.by_slot.setdefault(line, Claim(claim.label, True, Role.SUPPORT))
                claims.supported.append((slot, line))
    _check_team_files(inputs, claims)


def _check_team_files(inputs: Inputs, claims: Claims) -> None:
    files: dict[str, Slot] = {}
    for slot, claim in claims.by_slot.items():
        is_shareable = claim.in_git is InGit.SHAREABLE and claim.value is not None
        project = inputs.projects.of_layer(claim.label.layer) if is_shareable else None
        if project and project.shared:
            files.setdefault(slot.path, slot)
    for slot in files.values():
        if not inputs.disk.tracked(slot.path):
            from reconciler.desired.team_files import check_untracked

            check_untracked(inputs, claims, slot)


class _ExcludeLines:
    """Finds the line that would hide a path."""

    def __init__(self, inputs: Inputs) -> None:
        self._disk = inputs.disk
        self._exclude_files: dict[str, str] = {}

    def line_for(self, path: str) -> Slot | None:
        """None outside any repository."""
        repository = self._disk.repository(parent_of(path))
        if not repository:
            return None
        if repository not in self._exclude_files:
            exclude_file = os.path.join(common_git_folder(repository), "info", "exclude")
            self._exclude_files[repository] = self._disk.real(exclude_file)
        return Slot(LINES, self._exclude_files[repository], (ignore_line(path, repository),))


def _paths_to_hide(inputs: Inputs, claims: Claims, lines: _ExcludeLines, slot: Slot, claim: Claim) -> list[str]:
    if claim.value is None:
        return []
    project = inputs.projects.of_layer(claim.label.layer)
    if project and claim.in_git is InGit.SHAREABLE:
        _check_sharing(inputs, claims, slot, claim.label, project)
        return [] if project.shared else [slot.path]
    if claim.in_git is InGit.HIDDEN:
        return [slot.path]
    if isinstance(claim.value, Tree) and inputs.disk.repository(parent_of(slot.path)):
        return _confidential_paths(inputs, lines, slot, claim.value.files)
    return []


def _confidential_paths(inputs: Inputs, lines: _ExcludeLines, slot: Slot, files: Files) -> list[str]:
    """The files of a copy that are private or hold a credential. An agent's folder may be linked into the dotfiles."""
    records, private, paths = inputs.ownership.records, private_names(files), []
    record = records.get(slot)
    written = record.state if record and isinstance(record.state, FolderState) else {}
    for name, file in sorted(files.items()):
        path = os.path.join(slot.path, name)
        if name in private:
            is_confidential = True
        elif written.get(name) == file.digest:  # it was searched when it was written, which is slow
            is_confidential = lines.line_for(path) in records
        else:
            is_confidential = credentials.in_file(name, content_of(file)) is not None
        if is_confidential:
            paths.append(path)
    return paths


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
