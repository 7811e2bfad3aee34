"""A skill's text in a form: filled from a file or from the skill, and saved without an editor."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.digests import sha256
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import SKILL_FILE, File, slug
from reconciler.disk.skill_files import read_file
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import own_file_write, own_folder_write
from reconciler.formats.frontmatter import Frontmatter
from reconciler.ops.edit import FindEditable, ForkSkill, require_loadable, skill_to_edit
from reconciler.ops.editing import EditRequest
from reconciler.ops.names import Names
from reconciler.ops.new import MAX_TEXT_BYTES, guessed
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Query


class SkillForm(NamedTuple):
    """The fields of `New`. The body keeps its frontmatter, which may have more keys."""

    name: str
    description: str
    when_to_use: str
    body: str


@dataclass(frozen=True)
class ReadUpload(Query[SkillForm]):
    """What a Markdown file says of itself. `file` is only its name, and is never opened."""

    file: str
    text: str

    def answer(self, reading: Reading) -> SkillForm:
        if len(self.text.encode()) > MAX_TEXT_BYTES:
            raise Failure(Code.OVER_LIMIT, "larger than 1 MB", self.file, hint="Move reference text out of it.")
        if "\0" in self.text or "\ufffd" in self.text:
            raise Failure(Code.INVALID_SYNTAX, "this is not UTF-8 text", self.file, hint="Choose a Markdown file.")
        has_frontmatter = re.match(r"\ufeff?---\r?\n", self.text)
        with located(self.file):
            document = Frontmatter(self.text if has_frontmatter else f"---\n---\n{self.text}")
        values, stem = guessed(document), os.path.splitext(self.file)[0]
        name = values["name"] or ("" if self.file == SKILL_FILE else slug(stem))
        return SkillForm(str(name), str(values["description"]), str(document.data.get("whenToUse") or ""), self.text)


def version_of(text: str) -> str:
    return sha256(text.encode())


@dataclass(frozen=True)
class SaveSkill(EditRequest):
    """Replace a skill's text, provided that it still has this `version_of`. A pinned skill is forked."""

    name: str
    version: str
    text: str

    @property
    def command(self) -> str:
        return f"edit {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        editable = FindEditable(self.name, Kind.SKILL, self.layer).answer(reading)
        if version_of(editable.text) != self.version:
            hint = "Copy your text, and open the skill again."
            raise Failure(Code.STALE, f"skill {self.name} changed while it was being edited", hint=hint)
        text = re.sub(r"\r?\n", "\r\n" if "\r\n" in editable.text else "\n", self.text)  # a form has just one kind
        if editable.what == "pinned skill":
            fork = ForkSkill(text, name=editable.name, overwrite=self.overwrite)
            return fork.propose(reading)._replace(request=self)
        skill = skill_to_edit(Names(reading, reading.chosen_layer(self.layer)), self.name)
        require_loadable(reading, skill, editable.text, text, skill.file)
        edit = ManifestEdit(reading.draft(), [skill.name] if skill.source else [], keeps_text=True)
        if skill.source and skill.file == os.path.join(skill.target or "", SKILL_FILE):  # so that its copies follow
            files = {SKILL_FILE: File.of_text(text, like=read_file(skill.file))}
            write = own_folder_write(reading.disk, os.path.dirname(skill.file), skill.name, files)
            return self.proposal(reading, edit._replace(folders=[write] if write else []))
        file = own_file_write(skill.file, editable.text.encode(), text.encode())
        return self.proposal(reading, edit._replace(files=[file] if text != editable.text else []))
