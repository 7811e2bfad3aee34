"""Brings a skill into the folder source beside the manifest, and so into the dotfiles."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from reconciler.claims.contents import generated
from reconciler.claims.context import Context
from reconciler.disk import within
from reconciler.errors import Failure
from reconciler.formats.frontmatter import Frontmatter, read_head
from reconciler.formats.text import Text
from reconciler.manifest.edit import Draft, left_out, switch
from reconciler.manifest.layers import Source
from reconciler.model import GLOBAL, SKILL_FILE, File
from reconciler.sources.kinds import folder as folder_kind


class OwnFolder:
    def __init__(self, context: Context) -> None:
        self.manifest = manifest = context.manifest
        self.source = Source("mine", "./skills")
        for source in manifest.sources.values():
            path = context.machine.path(source.address, manifest.folder)
            beside = (
                folder_kind.accepts(source.address)
                and within(path, manifest.folder)
                and not source.address.startswith("~")
            )
            if beside and not os.path.exists(os.path.join(path, SKILL_FILE)):
                self.source = source
                break
        self.path = context.disk.real(context.machine.path(self.source.address, manifest.folder))

    def select(self, draft: Draft, layer: str, name: str, rivals: Iterable[str] = ()) -> None:
        """Make this folder's skill the one that the manifest installs, in place of the `rivals`' skills."""
        source = draft.source(self.source.address, "mine")
        key, moved = f"{source}/{name}", False
        for one in self.manifest.layers:
            for rival in sorted(set(rivals) - {source}):
                entry: Any = draft.section(one.name, "skills").get(f"{rival}/{name}")
                globs = [rule for rule in one.skills.matching(name, rival) if rule.source and rule.name != name]
                if entry is not None or globs:
                    taken_over = entry if entry is not None else draft.section(one.name, "skills")[globs[0].key]
                    draft.set(one.name, "skills", key, taken_over)
                    moved = True
                if globs:
                    draft.set(one.name, "skills", f"{rival}/{name}", left_out())
                elif entry is not None:
                    draft.remove(one.name, "skills", f"{rival}/{name}")
        covered = {
            one.name
            for one in self.manifest.layers
            if any(r.source and r.on is not False for r in one.skills.matching(name, source))
        }
        if not moved and layer not in covered:
            draft.set(layer, "skills", key, switch(True))
            if GLOBAL in covered:
                draft.set(GLOBAL, "skills", key, switch(False))


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def new_skill(text: str, path: str, given: Mapping[str, str]) -> tuple[str, File]:
    """A skill's name and file from Markdown. Keys that are not `given`, and the body, stay verbatim."""
    if not re.match(r"\ufeff?---\r?\n", text):
        newline = Text(text).newline
        text = f"---{newline}---{newline}{newline}" + text.removeprefix("\ufeff")
    document = Frontmatter(text)
    heading = re.search(r"^#{1,6} +(.+)", document.body, re.M)
    paragraph = re.search(r"^[^\W\d_].*", document.body, re.M)
    named = document.data.get("name") or document.data.get("title") or (heading[1] if heading else "")
    values = {
        "name": _slug(str(named)),
        "description": document.data.get("description") or (paragraph[0].strip() if paragraph else ""),
    }
    values |= given
    for key, option in (("name", "NAME"), ("description", "--description")):
        if not values[key]:
            raise Failure(f"the skill has no {key}", hint=f"Give {option}.")
    file = generated(document.rewrite(values))
    assert isinstance(file.content, bytes)
    if problem := read_head(file.content, path, "").problem:
        raise Failure(f"dsh would drop this skill: {problem.message}", hint=problem.hint)
    return values["name"], file
