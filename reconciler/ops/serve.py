"""serve: what a model may do about skills. It cannot lift these limits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import SKILL_NAME
from reconciler.core.slots import Tree
from reconciler.disk.reading import list_folder
from reconciler.disk.skill_files import files_of
from reconciler.engine import files
from reconciler.engine.scratch import fill, scratch_folder
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.paths import project_layer
from reconciler.ops.add_skills import select_skill
from reconciler.ops.editing import EditRequest
from reconciler.ops.inventory import Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.lookup import remote_skill
from reconciler.ops.names import Names
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.remove import remove_rules
from reconciler.ops.request import Proposal, Query
from reconciler.ops.show import text_of_skill
from reconciler.ops.skill_targets import SkillTarget
from reconciler.ops.workspace import Workspace
from reconciler.sources.git.address import parse_address, split_skill

ModelScope = Literal["project", "global"]


@dataclass(frozen=True)
class MayServe(Query[None]):
    """Raises unless the manifest is one that the user has vouched for."""

    def answer(self, reading: Reading) -> None:
        reading.require_trust()


@dataclass(frozen=True)
class ListForModel(Query[list[Item]]):
    """The skills in the working directory, or in one of the user's projects."""

    project: str | None = None

    def answer(self, reading: Reading) -> list[Item]:
        folder = _users_project(reading, self.project) if self.project else None
        items = items_of(inventories(reading, Viewpoint(layer=LayerChoice(project=folder))))
        return list({item.name: item for item in items if item.skill and item.status is not Status.SHADOWED}.values())


@dataclass(frozen=True, kw_only=True)
class _ModelRequest(EditRequest):
    """An edit that a model asks for. Its layer follows from `scope` and `project`."""

    scope: ModelScope | None = None
    project: str | None = None

    def _layer(self, reading: Reading) -> LayerId | None:
        if self.scope == "project":
            return project_layer(reading.manifest, reading.machine, _users_project(reading, self.project))
        return GLOBAL if self.scope else None


@dataclass(frozen=True)
class InstallForModel(_ModelRequest):
    """Add one skill from a remote git repository."""

    source: str
    skill: str | None = None

    @property
    def command(self) -> str:
        return f"serve: install {self.skill or self.source.partition('?')[0]}"

    def propose(self, reading: Reading) -> Proposal:
        address, source, name = _remote_target(self.source, self.skill)
        name, layer = name or remote_skill(reading, address, None).name, self._layer(reading) or GLOBAL
        mentions = Names(reading).mentions(name, Kind.SKILL)
        if any(rule.on is False and rule.layer in (GLOBAL, layer) for rule in mentions):
            raise Failure(Code.NOT_ALLOWED, f"the user has switched {name} off", remedies=[Fix.ENABLE.of(name)])
        draft = reading.draft(may_start_personal=True)
        key = select_skill(draft, layer, SkillTarget(address, source, name))
        return self.proposal(reading, ManifestEdit(draft, [key]))


@dataclass(frozen=True)
class RemoveForModel(_ModelRequest):
    """Remove one skill that the manifest installs from a git repository."""

    name: str

    @property
    def command(self) -> str:
        return f"serve: remove {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        _require_one_name(self.name)
        names, draft, sources = Names(reading), reading.draft(), reading.manifest.sources
        keys = [f"{one}/{self.name}" for one in names.sources_of(self.name) if parse_address(sources[one].address)]
        if not (keys and remove_rules(names, draft, keys[0], Kind.SKILL, self._layer(reading))):
            raise not_the_models(self.name)
        return self.proposal(reading, ManifestEdit(draft, keys[:1]))


def not_the_models(name: str) -> Failure:
    message = f"{name} was not installed from a repository in that scope, so only the user can remove it"
    return Failure(Code.NOT_ALLOWED, message)


class TemporarySkills:
    """Skills for one conversation, in a folder that goes when the server ends."""

    def __init__(self, folder: str) -> None:
        self._top, self._folder = folder, os.path.join(folder, "skills")

    def names(self) -> list[str]:
        return sorted(entry.name for entry in list_folder(self._folder))

    def install(self, workspace: Workspace, source: str, name: str | None) -> tuple[str, str, str]:
        """Returns the skill's name, its folder and its text."""
        target = _remote_target(source, name)
        skill = remote_skill(Reading(workspace), target.address, target.skill)
        if not skill.metadata.flags.model:
            raise Failure(Code.NOT_ALLOWED, f"the author of {skill.name} keeps it for the user to invoke")
        folder = os.path.join(self._folder, skill.name)
        files.remove(folder)
        fill({folder: Tree(files_of(skill))})
        return skill.name, folder, text_of_skill(skill).text

    def remove(self, name: str) -> bool:
        """Returns whether there was one."""
        _require_one_name(name)
        was_there = name in self.names()
        files.remove(os.path.join(self._folder, name))
        return was_there

    def remove_all(self) -> None:
        files.remove(self._top)


@contextmanager
def temporary_skills(machine: Machine) -> Iterator[TemporarySkills]:
    with scratch_folder(machine) as folder:
        yield TemporarySkills(folder)


def _require_one_name(name: str) -> None:
    if not SKILL_NAME.fullmatch(name):
        raise Failure(Code.NOT_ALLOWED, "name exactly one skill")


def _remote_target(source: str, skill: str | None) -> SkillTarget:
    location, picked = split_skill(source)
    address = None if location.startswith((".", "/", "~")) else parse_address(location)
    if not address or address.url.lower().startswith("file:"):
        message = "only a remote git repository can be installed from"
        raise Failure(Code.NOT_ALLOWED, message, hint="Give owner/repo or its URL.")
    if name := skill or picked:
        _require_one_name(name)
    return SkillTarget(location, address.name, name)


def _users_project(reading: Reading, project: str | None) -> str:
    """The model can name only a project that the user has: in the manifest, or as the working directory."""
    here, asked = reading.folder(None), reading.folder(project)
    if known := reading.inputs.projects.at(asked):
        return known.path
    root = reading.disk.repository(here) or here
    if (reading.disk.repository(asked) or asked) != root or root == reading.disk.real(reading.machine.home):
        hint = "Ask the user to add it under `projects` in the manifest."
        raise Failure(Code.NOT_ALLOWED, f"{asked} is not one of the manifest's projects", hint=hint)
    return root
