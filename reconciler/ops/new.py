"""new: write a skill into the folder beside the manifest."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from reconciler.core import credentials
from reconciler.core.file_names import why_unwritable
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, located
from reconciler.core.skills import SKILL_FILE, File, invalid_skill, slug
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.disk.skill_files import content_of, read_file
from reconciler.engine.sync import ManifestEdit
from reconciler.formats.frontmatter import Frontmatter, read_metadata
from reconciler.formats.text import Text
from reconciler.manifest.values import switch_value
from reconciler.ops.editing import EditRequest
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal

MAX_TEXT_BYTES = 2**20


@dataclass(frozen=True)
class New(EditRequest):
    """A skill from Markdown, which may lack a name, a description or any frontmatter."""

    name: str | None = None
    description: str | None = None
    when_to_use: str | None = None
    body: str | None = None
    file: str | None = None
    """Take the Markdown from this file, instead of `body`."""

    @property
    def command(self) -> str:
        return f"new {self.name or os.path.basename(self.file or '')}"

    def propose(self, reading: Reading) -> Proposal:
        if self.layer.profile:
            raise skill_in_profile()
        layer, draft = reading.chosen_layer(self.layer) or reading.manifest.default_layer, reading.draft()
        given = {"name": self.name, "description": self.description, "whenToUse": self.when_to_use}
        text = self._text(reading.machine)
        if line := credentials.in_file(SKILL_FILE, text.encode()):
            message = "this line seems to hold a credential, and the skill would go into your dotfiles"
            hint = "Take it out. If it is only an example, put it back afterwards by editing the skill."
            raise Failure(Code.CREDENTIAL, message, self.file, line, hint)
        with located(self.file or "the new skill"):
            name, file = _completed(text, {key: value for key, value in given.items() if value})
        if reason := why_unwritable([name], reading.machine.os):
            raise Failure(Code.INVALID_SKILL, reason, hint="Choose another name.")
        if self.file:
            file = _no_more_readable(file, reading.machine.path(self.file))
        own = OwnFolder(reading)
        write = own.new_skill(name, {SKILL_FILE: file})
        own.select(draft, layer, name, switch_value(True))
        return self.proposal(reading, ManifestEdit(draft, [name], folders=[write]))

    def _text(self, machine: Machine) -> str:
        if not self.file:
            return (self.body or (f"# {self.name}" if self.name else "")).rstrip("\n") + "\n"
        path = machine.path(self.file)
        if look.isfile(path) and look.getsize(path) > MAX_TEXT_BYTES:
            hint = "Move reference text into files of its own beside the skill."
            raise Failure(Code.OVER_LIMIT, "larger than 1 MB", self.file, hint=hint)
        text = read_text(path)
        if text is None:
            raise Failure(Code.NOT_FOUND, "no such file", self.file)
        return text


def _no_more_readable(file: File, source: str) -> File:
    original = read_file(source) if look.isfile(source) else None
    return file._replace(mode=file.mode & original.mode) if original else file


def _completed(text: str, given: Mapping[str, str]) -> tuple[str, File]:
    """The skill's name and file. Keys that are not `given`, and the body, stay verbatim."""
    if not re.match(r"\ufeff?---\r?\n", text):
        newline = Text(text).newline
        text = f"---{newline}---{newline}{newline}" + text.removeprefix("\ufeff")
    document = Frontmatter(text)
    values = guessed(document) | dict(given)
    for key, fix in (("name", Fix.GIVE_NAME), ("description", Fix.GIVE_DESCRIPTION)):
        if not values[key]:
            raise Failure(Code.INVALID_SKILL, f"the skill has no {key}", remedies=[fix.of()])
    file = File.of_text(document.rewrite(values))
    if problem := read_metadata(content_of(file), "", "").problem:
        raise invalid_skill(problem._replace(path=None, line=None))  # the line is in text that we made
    return str(values["name"]), file


def guessed(document: Frontmatter) -> dict[str, object]:
    """The name falls back to the title or the first heading, and the description to the first paragraph."""
    prose = re.sub(r"^(```|~~~).*?^\1", "", document.body, flags=re.M | re.S)
    heading = re.search(r"^#{1,6} +(.+)", prose, re.M)
    paragraph = re.search(r"^[^\W\d_].*", prose, re.M)
    name = document.data.get("name") or document.data.get("title") or (heading[1] if heading else "")
    description = document.data.get("description") or (paragraph[0].strip() if paragraph else "")
    return {"name": slug(str(name)), "description": description}
