"""Brings a skill into the folder source beside the manifest, and so into the dotfiles."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconciler.claims.contents import generated, is_stub
from reconciler.claims.context import Context
from reconciler.claims.slots import FLAGS, Slot
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure, raise_all
from reconciler.core.skills import SKILL_FILE, File, Skill
from reconciler.disk import content_of, files_of, within
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, Frontmatter
from reconciler.formats.text import decode
from reconciler.manifest.edit import Draft, left_out, project_layer, switch
from reconciler.manifest.layers import Layer, inherit, is_glob
from reconciler.sources.kinds import folder as folder_kind

_USUAL = "./skills"

_ENV_FILE = re.compile(r"(?:^|/)\.env(?:\.(?!example$|sample$|template$)\w+)?$")


class OwnFolder:
    """`./skills`, unless the manifest has only some other folder of skills beside it."""

    def __init__(self, context: Context) -> None:
        self.context, self.manifest = context, context.manifest
        beside = [source.address for source in self.manifest.sources.values() if self._is_beside(source.address)]
        self.address = min(beside, key=lambda address: self._real(address) != self._real(_USUAL), default=_USUAL)
        self.path = self._real(self.address)

    def _real(self, address: str) -> str:
        return self.context.disk.real(self.context.machine.path(address, self.manifest.folder))

    def _is_beside(self, address: str) -> bool:
        if not folder_kind.accepts(address) or address.startswith("~"):
            return False
        path = self.context.machine.path(address, self.manifest.folder)
        return within(path, self.manifest.folder) and not os.path.exists(os.path.join(path, SKILL_FILE))

    def select(self, draft: Draft, layer: str, name: str, rivals: Iterable[str] = (), *, new: bool = False) -> None:
        """Make this folder's skill the one that the manifest installs, in place of the `rivals`' skills."""
        source = draft.source(self.address, "mine")
        key, others = f"{source}/{name}", sorted(set(rivals) - {source})
        replaced = [_replace(draft, one, rival, key) for one in self.manifest.layers for rival in others]
        covered = {one.name for one in self.manifest.layers if _installs(one, source, name)}
        if any(replaced) or layer in covered:
            return
        # The new entry beats the switches that the skill has, so it must say what they say.
        stack = [one.skills for one in self.manifest.layers if one.name == layer]
        is_off = not new and inherit(stack, "dsh", self.context.machine, name).on is False
        if name in draft.section(layer, "skills") and not (new or is_off):
            draft.move("skills", (layer, name), (layer, key))
        else:
            draft.set(layer, "skills", key, switch(not is_off))
        if GLOBAL in covered and key not in draft.section(GLOBAL, "skills"):
            draft.set(GLOBAL, "skills", key, switch(False))


def _installs(layer: Layer, source: str, name: str) -> bool:
    strongest = next((rule for rule in layer.skills.matching(name, source) if rule.source), None)
    return bool(strongest and strongest.on is not False and strongest.agents != ())


def _replace(draft: Draft, layer: Layer, rival: str, key: str) -> bool:
    """Give `key` whatever this layer says of the rival's skill. Returns whether it says anything."""
    name, entries = key.rpartition("/")[2], draft.section(layer.name, "skills")
    theirs, rules = f"{rival}/{name}", layer.skills.matching(name, rival)
    if entries.get(theirs) == left_out() or not any(rule.source for rule in rules):
        return False
    if theirs in entries:
        draft.move("skills", (layer.name, theirs), (layer.name, key))
    if rules[0].key != theirs:  # the new entry comes last, so it must say what the strongest one says
        draft.set(layer.name, "skills", key, entries[rules[0].key])
    if any(rule.source and is_glob(rule.name) for rule in rules):
        draft.set(layer.name, "skills", theirs, left_out())
    return True


class Copy(NamedTuple):
    """A skill in one of an agent's folders."""

    skill: Skill
    layer: str
    in_the_way: bool
    """It lies where the manifest would place its own."""


def copies_of(context: Context, name: str, agents: Iterable[str], folder: str) -> Iterator[Copy]:
    for agent in map(context.agent, agents):
        project = agent.project_root(folder)
        for place in (None, project, *(one.path for one in context.projects)):
            layer = project_layer(context.manifest, context.machine, place) if place else GLOBAL
            for root in agent.skill_roots(place):
                is_ours = agent.name in context.manifest.agents and root == agent.skill_home(place)
                for skill in agent.skills_in(context.disk.real(root)):
                    if skill.metadata.name == name and not is_stub(skill):
                        yield Copy(skill, layer, is_ours)


class SkillAdoption:
    """`import NAME` for a skill: an edited copy, or one that lives only in an agent's folder."""

    def __init__(self, context: Context, copies: Sequence[Copy], offered: Sequence[Skill]) -> None:
        self.context, self.own = context, OwnFolder(context)
        news = [copy for copy in copies if self._is_news(copy.skill)]
        self.copy = min(news or copies, key=lambda copy: not copy.in_the_way)
        self.name = self.copy.skill.metadata.name
        raise_all(filter(None, [self.copy.skill.metadata.problem]))
        self.offered = {skill.source: skill for skill in offered if skill.metadata.name == self.name}
        in_folder = (s.target for s in self.offered.values() if s.target and within(s.path, self.own.path))
        self.path = next(in_folder, os.path.join(self.own.path, self.name))
        self.is_edit = bool(news) and self.copy.in_the_way

    def _is_news(self, skill: Skill) -> bool:
        """Not ours, or ours and edited."""
        record = self.context.placed.get(skill.path)
        if not record or os.path.islink(skill.path):
            return not record
        files = {name: file.digest for name, file in files_of(skill).items()}
        return not isinstance(record.state, dict) or any(files.get(name) != was for name, was in record.state.items())

    @property
    def deleted(self) -> list[str]:
        """The files of our copy that the edit has removed."""
        record = self.context.placed.get(self.copy.skill.path)
        placed = record.state if record and isinstance(record.state, dict) else ()
        return [name for name in placed if not os.path.lexists(os.path.join(self.copy.skill.path, name))]

    def files(self, *, overwrite: bool) -> dict[str, File] | None:
        """What the folder should hold, or None to leave it as it is."""
        if os.path.lexists(self.path) and not (self.is_edit or overwrite):
            if any(skill.target == self.path for skill in self.offered.values()):
                return None  # whatever else has this name is older than the folder's own
            if _digests(self.copy.skill) != _digests(self.context.disk.skill(self.path)):
                hint = f"To replace it with {self.copy.skill.path}, add --overwrite {self.name}."
                raise Failure(Code.LEFT_OUT, "another skill of this name is there already", self.path, hint=hint)
        if os.path.isfile(self.path):
            raise Failure(
                Code.LEFT_OUT, "this skill is a single file", self.path, hint=f"Copy {self.copy.skill.file} over it."
            )
        # A .env stays where it is: this folder gets committed.
        files = {name: file for name, file in files_of(self.copy.skill).items() if not _ENV_FILE.search(name)}
        if flags := self._authors_flags():
            files[SKILL_FILE] = generated(_frontmatter(files).rewrite(flags))
        return files

    def _authors_flags(self) -> dict[str, object]:
        """Flags that the manifest has set are no part of the skill: these values undo them."""
        skill, keys = self.copy.skill, (MODEL_KEY, USER_KEY)
        record = self.context.placed.get(skill.path)
        if record and (origin := self.offered.get(record.source)) and origin.file != skill.file:
            theirs = _frontmatter(files_of(origin)).data
            return {key: theirs.get(key) for key in keys}
        slots = [Slot(FLAGS, skill.file, (key,)) for key in keys]
        return {slot.selector[0]: self.context.original(slot) for slot in slots if self.context.mine(slot)}

    def select(self, draft: Draft, layer: str | None) -> None:
        rivals = [source for source in self.offered if source and self.context.manifest.chooses(source, self.name)]
        self.own.select(draft, layer or self.copy.layer, self.name, rivals)


def _frontmatter(files: Mapping[str, File]) -> Frontmatter:
    return Frontmatter(decode(content_of(files[SKILL_FILE])))


def _digests(skill: Skill | None) -> dict[str, str]:
    return {name: file.digest for name, file in files_of(skill).items()} if skill else {}
