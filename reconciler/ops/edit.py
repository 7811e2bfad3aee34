"""edit: change a skill's text, or a server's definition. A front end asks what to open, and hands back the result."""

import os
from dataclasses import dataclass
from itertools import chain, count
from typing import Literal, NamedTuple

from reconciler.agents.skills import newly_dropped
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import SKILL_FILE, File, Skill, invalid_skill
from reconciler.disk import look
from reconciler.disk.reading import read, read_text
from reconciler.disk.skill_files import content_of, files_of
from reconciler.engine import files
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import own_file_write
from reconciler.formats.frontmatter import read_metadata
from reconciler.formats.text import decode
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import MANIFEST
from reconciler.manifest.values import switch_value
from reconciler.ops.editing import EditRequest
from reconciler.ops.inventory import STUB
from reconciler.ops.names import Names
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Proposal, Query


class Editable(NamedTuple):
    """A text for the user to edit."""

    what: Literal["manifest", "own skill", "pinned skill"]
    name: str
    text: str
    path: str
    """An own skill's real file. For the others, a private place to keep the text while it is edited."""

    def keep(self, machine: Machine) -> None:
        """Put the text in its private place, where an editor can open it."""
        files.make_state_folder(machine.state)
        files.replace(self.path, self.text.encode(), private=True)

    def discard(self, *, is_saved: bool) -> bool:
        """Remove it from that place, unless it is the only copy of what the user typed. Returns whether it is gone."""
        if is_saved or read(self.path) in (None, self.text.encode()):
            files.remove(self.path)
        return not look.lexists(self.path)

    def edited(self) -> str:
        text = read_text(self.path)
        if text is None:
            raise Failure(Code.NOT_FOUND, "the file is gone", self.path)
        return text


@dataclass(frozen=True)
class FindEditable(Query[Editable]):
    """What editing this name means."""

    name: str
    kind: Kind | None = None
    layer: LayerChoice = LayerChoice()

    def answer(self, reading: Reading) -> Editable:
        names = Names(reading, reading.chosen_layer(self.layer))
        if names.kinds(self.name, self.kind) == [Kind.SERVER]:
            if not names.rules(self.name, Kind.SERVER):
                message = f"server {self.name} is not in the manifest"
                raise Failure(Code.NOT_MANAGED, message, remedies=[Fix.IMPORT.of(self.name)])
            return Editable("manifest", self.name, reading.text or "", _unsaved(reading.machine, MANIFEST))
        skill = skill_to_edit(names, self.name)
        if skill.target:
            return Editable("own skill", skill.name, read_text(skill.file) or "", skill.file)
        OwnFolder(reading).new_skill(skill.name, files_of(skill))  # refuse now what could not be saved later
        text = decode(content_of(files_of(skill)[SKILL_FILE]))
        return Editable(
            "pinned skill", f"{skill.source}/{skill.name}", text, _unsaved(reading.machine, f"{skill.name}.md")
        )


def _unsaved(machine: Machine, name: str) -> str:
    """A path that holds no text which an earlier edit left unsaved."""
    stem, suffix = os.path.splitext(os.path.join(machine.state, "unsaved", name))
    paths = chain([stem + suffix], (f"{stem}-{number}{suffix}" for number in count(2)))
    return next(path for path in paths if not look.lexists(path))


def skill_to_edit(names: Names, name: str) -> Skill:
    """The one that the manifest installs, or else one that an agent has, or else one that a source offers."""
    source, _, name = names.installed_as(names.spelled(name, Kind.SKILL)).rpartition("/")
    offered = [skill for skill in names.offered if skill.name == name]
    sources = [source] if source else names.sources_of(name)
    candidates = sorted((skill for skill in offered if skill.source in sources), key=lambda skill: not skill.target)
    if not (candidates or source):
        candidates = [
            item.skill
            for item in names.items(Kind.SKILL, name)
            if item.skill and item.origin != STUB and not item.plugin
        ] or offered
    if not candidates:
        raise Failure(Code.UNKNOWN_NAME, f"{source or 'this machine'} has no skill {name}", remedies=[Fix.LIST.of()])
    return candidates[0]


def require_loadable(reading: Reading, skill: Skill, before: str | None, text: str, path: str) -> None:
    """An edit must not cost an agent the skill. With no text `before`, it starts from the skill as it is."""

    def saying(words: str) -> Skill:
        return skill._replace(metadata=read_metadata(words.encode(), path, skill.name))

    readers = [agent.skills for agent in reading.agents.managed]
    if problem := newly_dropped(readers, skill if before is None else saying(before), saying(text)):
        raise invalid_skill(problem)


@dataclass(frozen=True, kw_only=True)
class _Edited(EditRequest):
    """The result of editing what `FindEditable` gave for `name`."""

    name: str

    @property
    def command(self) -> str:
        return f"edit {self.name}"


@dataclass(frozen=True)
class EditManifest(_Edited):
    """Replace the manifest's text, provided that it is still `before`."""

    before: str
    text: str

    def propose(self, reading: Reading) -> Proposal:
        if reading.text != self.before:
            raise Failure(Code.STALE, "changed while it was being edited", reading.path, hint="Edit it again.")
        return self.proposal_as_typed(reading, ManifestEdit(Draft(self.text, reading.path), [self.name]))


@dataclass(frozen=True)
class ForkSkill(_Edited):
    """Copy a pinned skill into the folder beside the manifest, with this text, and use that from now on."""

    text: str

    def propose(self, reading: Reading) -> Proposal:
        skill, own, draft = skill_to_edit(Names(reading), self.name), OwnFolder(reading), reading.draft()
        require_loadable(reading, skill, None, self.text, os.path.join(own.path, skill.name, SKILL_FILE))
        files = files_of(skill)
        write = own.new_skill(skill.name, files | {SKILL_FILE: File.of_text(self.text, like=files[SKILL_FILE])})
        if not own.take_over(draft, skill.name, [str(skill.source)]):
            own.select(draft, reading.manifest.default_layer, skill.name, switch_value(True))
        return self.proposal(reading, ManifestEdit(draft, [skill.name], folders=[write]))


@dataclass(frozen=True)
class SkillEdited(_Edited):
    """The user has edited a skill's real file, which said `before`. Check it, journal it, and let its copies follow."""

    before: str

    def propose(self, reading: Reading) -> Proposal:
        skill = skill_to_edit(Names(reading), self.name)
        text = read_text(skill.file) or ""
        require_loadable(reading, skill, self.before, text, skill.file)
        done = [own_file_write(skill.file, self.before.encode(), text.encode())._replace(done=True)]
        edit = ManifestEdit(
            reading.draft(), [skill.name] if skill.source else [], files=done if text != self.before else []
        )
        return self.proposal(reading, edit._replace(keeps_text=True))
