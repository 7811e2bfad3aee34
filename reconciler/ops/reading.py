"""One operation's reading of a workspace, with the questions that many operations ask."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reconciler.agents.registry import ROSTER, agents_with
from reconciler.core.layers import LayerId, LayerKind
from reconciler.core.problems import Code, Failure, Fix, did_you_mean
from reconciler.disk import look
from reconciler.engine.baseline import Baseline
from reconciler.engine.trust import is_trusted
from reconciler.manifest.model import Layer, Manifest
from reconciler.manifest.paths import project_layer
from reconciler.ops.workspace import Workspace, repositorys_manifest, speaks_only_of_its_project

if TYPE_CHECKING:
    from reconciler.manifest.draft import Draft


@dataclass(frozen=True)
class LayerChoice:
    """The profile, project or session that a request is about. A project is a folder, or its key in the manifest."""

    profile: str | None = None
    project: str | None = None
    session: str | None = None


class Reading(Baseline):
    """A `Baseline` that knows how its manifest was found."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.machine, workspace.manifest, workspace.progress)
        self.workspace = workspace

    def require_manifest(self) -> None:
        if self.text is None:
            raise self.no_manifest()

    def require_named_manifest(self) -> None:
        """Without any manifest there is still a machine to look at, but a path that leads nowhere is a slip."""
        if self.workspace.is_named:
            self.require_manifest()

    def other_manifests(self) -> list[Manifest]:
        """Those that have been applied on this machine too, and can be read."""
        manifests = []
        for path in sorted(set(self.ledger.manifests) - {self.path}):
            with suppress(Failure):
                manifests.append(Baseline(self.machine, path).manifest)
        return manifests

    def no_manifest(self) -> Failure:
        others, hint = list(self.workspace.elsewhere), None
        if at_top := repositorys_manifest(self.machine):
            others, hint = [at_top], "This repository has one at its top."
        elif others:
            hint = "Another manifest has been applied on this machine."
        elif self.workspace.is_named:
            hint = "Check the path"
        remedies = [Fix.CHOOSE_MANIFEST.of(self.machine.short(path)) for path in others] or [Fix.START_MANIFEST.of()]
        return Failure(Code.NO_MANIFEST, "there is no manifest", self.path, hint=hint, remedies=remedies)

    def require_trust(self) -> None:
        """For operations that start what the manifest names."""
        self.require_named_manifest()
        if self.workspace.may_be_a_strangers and not is_trusted(self.ledger, self.manifest):
            message = "this manifest has not been applied here as it now stands, so nothing is started"
            remedies = [Fix.APPLY.of(), Fix.CHOOSE_MANIFEST.of(self.machine.short(self.path))]
            raise Failure(Code.UNTRUSTED_MANIFEST, message, self.path, remedies=remedies)

    def require_applied(self) -> None:
        """For operations that would hand out secrets."""
        if not is_trusted(self.ledger, self.manifest):
            message = "this manifest has not been applied here as it now stands, so it gets no secret"
            raise Failure(Code.UNTRUSTED_MANIFEST, message, self.path, remedies=[Fix.APPLY.of()])

    def draft(self, *, may_start_personal: bool = False) -> "Draft":
        """The manifest, to be edited, or the template if there is none.

        It is an error to start one while another has been applied here. With `may_start_personal`, a team's does not
        count as another.
        """
        from reconciler.manifest.draft import Draft
        from reconciler.manifest.values import template

        if self.text is not None:
            self.manifest  # noqa: B018 - only a valid manifest can be edited
            return Draft(self.text, self.path)
        if not look.isdir(os.path.dirname(self.path)) and self.path in self.ledger.manifests:
            message = "this manifest has been applied here, and its folder is not there now"
            hint = "Bring it back or, if it is gone for good, create it."
            raise Failure(Code.NOT_ON_THIS_MACHINE, message, self.path, hint=hint)
        others = self.workspace.elsewhere
        if others and not (
            may_start_personal and all(speaks_only_of_its_project(self.machine, path) for path in others)
        ):
            raise self.no_manifest()
        return Draft(template(ROSTER, self.manifest.agents), self.path)

    def folder(self, project: str | None) -> str:
        """The real folder of a project that a request names, or else the working directory."""
        is_key = project is not None and self._is_project_key(project)
        path = self.machine.path(project or ".", self.manifest.folder if is_key else None)
        if not look.isdir(path):
            raise Failure(Code.NOT_FOUND, "not a folder", path, hint="Check the path of the project.")
        return look.realpath(path)

    def _is_project_key(self, project: str) -> bool:
        """Whether it is a key of the manifest. A path with a leading dot always starts from the working directory."""
        return not project.startswith(".") and project in self.manifest.projects

    def chosen_layer(self, choice: LayerChoice) -> LayerId | None:
        if sum(one is not None for one in (choice.profile, choice.project, choice.session)) > 1:
            raise Failure(Code.USAGE, "more than one layer is chosen", remedies=[Fix.CHOOSE_LAYER.of()])
        if choice.profile:
            return LayerId(LayerKind.PROFILE, choice.profile)
        if choice.session:
            return LayerId(LayerKind.SESSION, choice.session)
        if choice.project is None:
            return None
        if self._is_project_key(choice.project):
            return LayerId(LayerKind.PROJECT, choice.project)
        return project_layer(self.manifest, self.machine, self.folder(choice.project))

    def session(self, name: str) -> Layer:
        if name not in self.manifest.sessions:
            hint = did_you_mean(name, self.manifest.sessions) or "Define it under `sessions`."
            raise Failure(Code.UNKNOWN_NAME, f"there is no session {name}", self.path, hint=hint)
        return self.manifest.sessions[name]

    @property
    def profiles(self) -> set[str]:
        agents = (self.agents[name] for name in agents_with(LayerKind.PROFILE))
        return set(self.manifest.profiles).union(*(agent.servers.profiles() for agent in agents))


def skill_in_profile() -> Failure:
    return Failure(Code.USAGE, "a profile holds only servers", hint="Choose a project or a session for a skill.")
