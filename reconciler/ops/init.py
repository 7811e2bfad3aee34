"""init: start a manifest."""

import os
from dataclasses import dataclass

from reconciler.core.problems import Code, Failure, Fix
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.manifest.model import MANIFEST
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace


@dataclass(frozen=True)
class Init(Request):
    """Write a commented manifest: the one that is named, or else one in the working directory."""

    command = "init"

    def redirected(self, workspace: Workspace) -> Workspace:
        here = os.path.join(os.path.realpath(workspace.machine.cwd), MANIFEST)
        return workspace if workspace.is_named else workspace._replace(manifest=here, elsewhere=())

    def propose(self, reading: Reading) -> Proposal:
        if os.path.lexists(reading.path):
            message, remedies = "a manifest is there already", [Fix.FILL_MANIFEST.of()]
            raise Failure(Code.ALREADY_EXISTS, message, reading.path, hint="Edit it", remedies=remedies)
        return Proposal(self, reading.workspace, plan_save(reading, ManifestEdit(reading.draft())))
