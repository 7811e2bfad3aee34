"""init: start a manifest."""

import os
from dataclasses import dataclass

from reconciler.agents.registry import ROSTER
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix
from reconciler.disk import look
from reconciler.disk.view import Disk
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import MANIFEST
from reconciler.manifest.values import team_template
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace


@dataclass(frozen=True)
class Init(Request):
    """Write a commented manifest: the one that is named, or else one in the working directory."""

    team: bool = False
    """It is for a repository, and goes to the top of that."""

    command = "init"
    is_about_found_manifest = False

    def redirected(self, workspace: Workspace) -> Workspace:
        folder = look.realpath(workspace.machine.cwd)
        top = Disk().repository(folder) if self.team else None
        is_projects = top and not within(look.realpath(workspace.machine.home), top)
        here = os.path.join(top if top and is_projects else folder, MANIFEST)
        return workspace if workspace.is_named else workspace._replace(manifest=here, elsewhere=())

    def propose(self, reading: Reading) -> Proposal:
        if look.lexists(reading.path):
            message, remedies = "a manifest is there already", [Fix.FILL_MANIFEST.of()]
            raise Failure(Code.ALREADY_EXISTS, message, reading.path, hint="Edit it", remedies=remedies)
        draft = _team_draft(reading) if self.team else reading.draft()
        return Proposal(self, reading.workspace, plan_save(reading, ManifestEdit(draft)))


def _team_draft(reading: Reading) -> Draft:
    if not reading.inputs.projects.with_key(".").shared:
        message = "a team's manifest belongs in a project, and this folder holds your home"
        raise Failure(Code.USAGE, message, os.path.dirname(reading.path), hint="Go to the project's repository first.")
    return Draft(team_template(ROSTER, reading.manifest.agents), reading.path)
