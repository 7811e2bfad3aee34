"""`import NAME` for a hand edit of a skill that the manifest installs: brings the edit into the dotfiles."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.core.digests import Digest
from reconciler.core.layers import LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.core.skills import MODEL_ONLY, OFF, ON, SKILL_FILE, USER_ONLY, File, Files, Skill
from reconciler.core.slots import FOLDER, FolderState, LeftBehind, Slot, Tree
from reconciler.desired.skills.content import copy_of
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.shut_copies import is_only_shut
from reconciler.desired.skills.twins import has_files_of
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.disk.skill_files import content_of, files_of
from reconciler.engine.stores.folder import probe_for, state_of
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import own_folder_write
from reconciler.formats.frontmatter import FLAG_KEYS, Frontmatter
from reconciler.formats.text import decode
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.values import switch_value
from reconciler.ops.importing.found_skills import FoundSkill
from reconciler.ops.importing.skill_parts import Privacy, SkillParts, leaving_behind, own_parts, split_for_dotfiles
from reconciler.ops.names import Names
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import Reading


class EditedCopy(NamedTuple):
    """A skill that lies where the manifest places its own, and is not as that has it."""

    skill: Skill
    layer: LayerId
    agent: str


def is_edited(reading: Reading, skill: Skill) -> bool:
    """Whether it is a copy of ours that has been edited by hand."""
    record = reading.inputs.ownership.placed.get(skill.path)
    if not record or look.islink(skill.path):
        return False
    return probe_for(None, record).state(reading.disk, skill.path) != record.state


def is_in_the_way(reading: Reading, found: FoundSkill, layer: LayerId) -> bool:
    """Whether it is not ours, and the next apply would have to push it aside for the manifest's skill."""
    skill, agent = found.skill, found.agent
    if not agent or agent not in reading.agents.managed or skill.path in reading.inputs.ownership.placed:
        return False
    project = reading.inputs.projects.of_layer(layer)
    root = reading.disk.real(agent.skills.own_root(project.path if project else None))
    stack = [one.skills for one in reading.manifest.stack_of(layer)]
    namesakes = [one for one in Names(reading).offered if one.name == skill.name and one.file != skill.file]
    for offered in namesakes:
        setting = inherit(stack, agent.name, reading.machine, skill.name, offered.source)
        is_installed = setting.definition and setting.on and setting.decided_in(reading.manifest.layer(layer))
        place = os.path.join(root, agent.skills.folder_for(offered))
        if is_installed and _competes(found, offered, place, FrontmatterFlags(reading.inputs)):
            return True
    return False


def _competes(found: FoundSkill, offered: Skill, place: str, flags: FrontmatterFlags) -> bool:
    """Whether it lies at the offered skill's place, or is on beside that with other files."""
    is_beside = found.root == os.path.dirname(place) and found.state != OFF
    return found.skill.path == place or (is_beside and not has_files_of(found.skill, offered, flags))


class SkillEdit:
    """The files and the rule that take one hand edit in."""

    def __init__(self, reading: Reading, copy: EditedCopy, privacy: Privacy) -> None:
        self._reading, self._own, self._privacy = reading, OwnFolder(reading), privacy
        self.copy, self._skill, self.name = copy, copy.skill, copy.skill.name
        if not any(agent.skills.loads(self._skill) for agent in reading.agents.managed):
            raise_all(filter(None, [self._skill.metadata.problem]))
        self._record = reading.inputs.ownership.placed.get(self._skill.path)
        self._offered = {skill.source: skill for skill in Names(reading).offered if skill.name == self.name}
        self._existing = self._in_dotfiles()
        self._path = self._existing or os.path.join(self._own.path, self.name)
        self.notes: list[Problem] = []

    def _in_dotfiles(self) -> str | None:
        """The folder beside the manifest that has the skill already. Agents may each have their own."""
        if self._own_source:
            return self._offered[self._own_source].target
        in_own = (skill for skill in self._offered.values() if skill.target and within(skill.path, self._own.path))
        return next((skill.target for skill in in_own), None)

    @property
    def _own_source(self) -> str | None:
        """The source of our copy, if that is a folder beside the manifest."""
        source = self._reading.manifest.sources.get(self._record.source or "") if self._record else None
        return source.name if source and source.name in self._offered and source.address.startswith("./") else None

    @property
    def _is_other_agents(self) -> bool:
        """Whether the dotfiles' skill of this name is installed too, while our copy is from another source."""
        return bool(self._record and self._record.source and self._own.installs(self.copy.layer, self.name))

    @property
    def _is_only_switched(self) -> bool:
        """Then there is nothing to copy. See `hand_switches`."""
        skills = self._reading.agents[self.copy.agent].skills if self.copy.agent else None
        return bool(skills and self._origin and is_only_shut(skills, self._skill, [self._origin]))

    def added_to(self, edit: ManifestEdit, layer: LayerId, *, overwrite: bool) -> ManifestEdit:
        if self._is_only_switched:
            return edit
        if look.isfile(self._path):
            hint = f"Copy {self._skill.file} over it."
            raise Failure(Code.ALREADY_EXISTS, "this skill is a single file", self._path, hint=hint)
        self._own.require_unplaced(self._path)
        parts = split_for_dotfiles(self._skill, own_parts(self._skill), self._privacy)
        files, deleted = as_authored(self._reading, self._skill, parts.files, self._origin), self._deleted()
        if self._record and self._origin and self._origin.target == self._path:
            files, deleted = self._only_the_edit(files, deleted, self._origin, overwrite=overwrite)
            files = _under_its_own_name(files, self._origin)
        elif not overwrite and (not self._existing or self._is_other_agents):
            self._refuse_to_replace(files)
        write = own_folder_write(self._reading.disk, self._path, self.name, files, deleted)
        self._select(edit.draft, layer)
        # The lock no longer holds a skill that has been forked.
        pins = {source: pin for source, pin in self._reading.pins.items() if source in self._rivals}
        return edit._replace(
            pins={**pins, **edit.pins},
            folders=[*edit.folders, *filter(None, [write])],
            left_behind={**edit.left_behind, **self._left_behind(parts)},
            imported=[*edit.imported, Slot(FOLDER, self._skill.path)],
        )

    @property
    def _origin(self) -> Skill | None:
        """The source's skill of which this is our copy."""
        origin = self._offered.get(self._record.source) if self._record else None
        return origin if origin and origin.file != self._skill.file else None

    def _recorded(self) -> Mapping[str, Digest]:
        return self._record.state if self._record and isinstance(self._record.state, FolderState) else {}

    def _deleted(self) -> list[str]:
        """The files of our copy that the edit has removed."""
        return [name for name in self._recorded() if not look.lexists(os.path.join(self._skill.path, name))]

    def _only_the_edit(
        self, files: Files, deleted: list[str], origin: Skill, *, overwrite: bool
    ) -> tuple[dict[str, File], list[str]]:
        """The source may have changed since our copy was made, and keeps those changes."""
        assert self._record
        recorded, in_copy = self._recorded(), files_of(self._skill)
        edited = {name: file for name, file in files.items() if in_copy[name].digest != recorded.get(name)}
        # What we would write now tells which files the source has changed, whatever flags the copy was given.
        agent, flags = self._reading.agents[self._record.label.agent], FrontmatterFlags(self._reading.inputs)
        afresh = [copy_of(agent, flags, origin, one).files for one in (ON, USER_ONLY, MODEL_ONLY)]
        in_source = files_of(origin)
        for name in sorted([*edited, *deleted]):
            is_unchanged = any(_digest(one.get(name)) == recorded.get(name) for one in afresh)
            if not (is_unchanged or overwrite or _digest(in_source.get(name)) == _digest(edited.get(name))):
                message = f"{name} has been edited both here and in {self._skill.path}"
                hint = "Merge the two by hand"
                raise Failure(Code.EDITED, message, self._path, hint=hint, remedies=[Fix.REPLACE.of(self.name)])
        return edited, deleted

    def _refuse_to_replace(self, files: Files) -> None:
        there = self._reading.disk.skill(self._path)
        if look.lexists(self._path) and state_of(Tree(files_of(there) if there else {})) != state_of(Tree(files)):
            message = f"another skill of this name than {self._skill.path} is there already"
            raise Failure(Code.ALREADY_EXISTS, message, self._path, remedies=[Fix.REPLACE.of(self.name)])

    def _left_behind(self, parts: SkillParts) -> dict[str, LeftBehind]:
        reasons = {name: reason for name, reason in parts.left_behind.items() if name not in self._recorded()}
        if not reasons:
            return {}
        paths, note = leaving_behind(self._reading, self._skill, reasons, self._path)
        self.notes.append(note)
        return {self._path: paths}

    def _select(self, draft: Draft, layer: LayerId) -> None:
        """Make the manifest install the folder's skill, without changing what any agent gets."""
        if not (self._own_source and self._record and layer == self._record.label.layer):
            self._write_rule(draft, layer)

    def _write_rule(self, draft: Draft, layer: LayerId) -> None:
        manifest = self._reading.manifest
        if self._own.take_over(draft, self.name, self._rivals):
            return
        if not (self._existing and self._own.installs(layer, self.name)):
            records = self._reading.inputs.ownership.placed_by_us.values()
            having = {one.label.agent for one in records if (one.label.layer, one.label.name) == (layer, self.name)}
            agents = [agent for agent in manifest.agents if agent in {*having, self.copy.agent}]
            is_for_all = len(agents) == len(manifest.agents) or not agents
            self._own.select(draft, layer, self.name, switch_value(True) if is_for_all else Inline(agents=agents))

    @property
    def _rivals(self) -> list[str]:
        """The sources from which the manifest takes a skill of this name."""
        return [source for source in self._offered if source and self._reading.manifest.chooses(source, self.name)]


def as_authored(reading: Reading, skill: Skill, files: dict[str, File], origin: Skill | None = None) -> dict[str, File]:
    """Flags, and an agent's own switch in our copy, are no part of the skill. `origin` is the source's, if this is our copy."""
    if not origin:
        return FrontmatterFlags(reading.inputs).as_authored(skill, files)
    theirs = Frontmatter(decode(content_of(files_of(origin)[SKILL_FILE])))
    off_keys = (agent.spec.skills.off_key for agent in reading.agents.managed if agent.skills.is_shut(skill))
    keys = {key: theirs.data.get(key) for key in (*FLAG_KEYS, *filter(None, off_keys))}
    text = Frontmatter(decode(content_of(files[SKILL_FILE]))).rewrite(keys)
    return files | {SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}


def _under_its_own_name(files: dict[str, File], origin: Skill) -> dict[str, File]:
    """The name that `as` gave our copy is no part of the edit."""
    if not (origin.metadata.original_name and SKILL_FILE in files):
        return files
    name = Frontmatter(read_text(origin.file) or "").data.get("name")
    text = Frontmatter(decode(content_of(files[SKILL_FILE]))).rewrite({"name": name})
    return files | {SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}


def _digest(file: File | None) -> str | None:
    return file.digest if file else None
