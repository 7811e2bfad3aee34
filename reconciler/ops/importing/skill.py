"""`import NAME` for a skill that the manifest knows, or a project has: brings it or its hand edit into the dotfiles."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconciler.core.digests import Digest
from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.core.skills import MODEL_ONLY, ON, SKILL_FILE, USER_ONLY, File, Files, Flags, Skill
from reconciler.core.slots import FOLDER, FolderState, LeftBehind, Slot, Tree
from reconciler.desired.skills.content import copy_of
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.disk.reading import read_text
from reconciler.disk.skill_files import content_of, files_of
from reconciler.engine.stores.folder import probe_for, state_of
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import own_folder_write
from reconciler.formats.frontmatter import FLAG_KEYS, Frontmatter
from reconciler.formats.text import decode
from reconciler.manifest.draft import Draft
from reconciler.manifest.paths import project_layer
from reconciler.ops.importing.skill_parts import SkillParts, leaving_behind, own_parts, split_for_dotfiles
from reconciler.ops.importing.states import PresentStates
from reconciler.ops.names import Names
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import Reading


class SkillCopy(NamedTuple):
    """A skill in one of an agent's roots."""

    skill: Skill
    layer: LayerId
    state: Flags
    in_the_way: bool
    """It lies where the manifest would place its own."""


def copies_of(reading: Reading, name: str, agent: str, folder: str) -> Iterator[SkillCopy]:
    """The skills of this name that an agent finds: globally, around `folder`, and in the manifest's projects."""
    skills, is_managed = reading.agents[agent].skills, agent in reading.manifest.agents
    projects = [project.path for project in reading.inputs.projects.present]
    for project in (None, skills.project_root(folder), *projects):
        layer = project_layer(reading.manifest, reading.machine, project) if project else GLOBAL
        own_root = reading.disk.real(skills.own_root(project))
        for root in skills.real_roots(project):
            if project and root in skills.real_roots(None):  # as in the home folder
                continue
            for skill in skills.found_in(root):
                if name in (skill.name, skills.name_of(skill)) and not skill.is_stub:
                    yield SkillCopy(skill, layer, skills.state_of(skill, project), is_managed and root == own_root)


def is_edited(reading: Reading, skill: Skill) -> bool:
    """Whether it is a copy of ours that has been edited by hand."""
    record = reading.inputs.ownership.placed.get(skill.path)
    if not record or os.path.islink(skill.path):
        return False
    return probe_for(None, record).state(reading.disk, skill.path) != record.state


class SkillImport:
    """Works out the files and the rule for one skill."""

    def __init__(self, reading: Reading, copies: Sequence[SkillCopy], literal: Container[str]) -> None:
        self._reading, self._own, self._literal = reading, OwnFolder(reading), literal
        placed = reading.inputs.ownership.placed
        news = [copy for copy in copies if copy.skill.path not in placed or is_edited(reading, copy.skill)]
        self.copy = min(news or copies, key=lambda copy: not copy.in_the_way)
        self._skill, self.name = self.copy.skill, self.copy.skill.name
        if not any(agent.skills.loads(self._skill) for agent in reading.agents.managed):
            raise_all(filter(None, [self._skill.metadata.problem]))
        self._record = reading.inputs.ownership.placed.get(self._skill.path)
        self._offered = {skill.source: skill for skill in Names(reading).offered if skill.name == self.name}
        self._existing = self._in_dotfiles()
        self._path = self._existing or os.path.join(self._own.path, self.name)
        self._is_edit = bool(news) and self.copy.in_the_way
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
    def is_installed(self) -> bool:
        """Whether the manifest installs it, and there is no edit to take."""
        chooses = self._reading.manifest.chooses
        return not self._is_edit and any(chooses(str(source), self.name) for source in self._offered)

    def added_to(self, edit: ManifestEdit, layer: LayerId, *, overwrite: bool) -> ManifestEdit:
        if self._existing and not (self._is_edit or overwrite):  # whatever else has this name is older
            self._select(edit.draft, layer)
            return edit
        if os.path.isfile(self._path):
            hint = f"Copy {self._skill.file} over it."
            raise Failure(Code.ALREADY_EXISTS, "this skill is a single file", self._path, hint=hint)
        self._own.require_unplaced(self._path)
        parts = split_for_dotfiles(self._skill, own_parts(self._skill), self._literal)
        files, deleted = as_authored(self._reading, self._skill, parts.files, self._origin), self._deleted()
        if self._record and self._origin and self._origin.target == self._path:
            files, deleted = self._only_the_edit(files, deleted, self._origin, overwrite=overwrite)
            files = _under_its_own_name(files, self._origin)
        elif not overwrite and (not self._existing or self._is_other_agents):
            self._refuse_to_replace(files)
        write = own_folder_write(self._reading.disk, self._path, self.name, files, deleted)
        self._select(edit.draft, layer)
        return edit._replace(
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
        return [name for name in self._recorded() if not os.path.lexists(os.path.join(self._skill.path, name))]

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
        if os.path.lexists(self._path) and state_of(Tree(files_of(there) if there else {})) != state_of(Tree(files)):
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
        rivals = [source for source in self._offered if source and manifest.chooses(source, self.name)]
        if self._own.take_over(draft, self.name, rivals) or (self._existing and self._own.installs(layer, self.name)):
            return
        # The new rule beats the bare ones that the skill has, so it must say what they say.
        bare = next((rule for rule in manifest.layer(layer).skills.matching(self.name) if not rule.leaves_out), None)
        base = draft.section(layer, Kind.SKILL)[bare.key] if bare and bare.agents is None else None
        authors = FrontmatterFlags(self._reading.inputs).authors(self._skill)
        value = PresentStates(self._reading, layer).value(self.name, base, authors, elsewhere=self.copy.state)
        if bare and bare.key == self.name and bare.on is not False and value == base:
            source = draft.source(self._own.address, "mine")
            draft.move(Kind.SKILL, (layer, self.name), (layer, f"{source}/{self.name}"))
        self._own.select(draft, layer, self.name, value)


def as_authored(reading: Reading, skill: Skill, files: dict[str, File], origin: Skill | None = None) -> dict[str, File]:
    """Flags that a manifest has set are no part of the skill. `origin` is the source's, if this is our copy."""
    keys = {} if skill.metadata.problem else FrontmatterFlags(reading.inputs).authors_keys(skill)
    if origin:
        theirs = Frontmatter(decode(content_of(files_of(origin)[SKILL_FILE])))
        keys = {key: theirs.data.get(key) for key in FLAG_KEYS}
    if not keys:
        return files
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
