"""What goes into a skill root: a link, a copy with other flags, or a stub."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from reconciler.claims.agent import Agent
from reconciler.claims.context import Context
from reconciler.claims.slots import FLAGS, Content, Slot
from reconciler.core.digests import file_digest
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import OFF, SKILL_FILE, File, Flags, Skill
from reconciler.disk import content_of, files_of
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, Frontmatter, flags_of, keys_for
from reconciler.formats.text import decode
from reconciler.formats.tree import settled
from reconciler.formats.yaml_emit import block
from reconciler.manifest.layers import Rules, Setting, inherit

STUB_DESCRIPTION = "Switched off by skillmcp."
FIRST = "_skillmcp-"
"""Sorts ahead of any skill's folder, so that ours wins where the usual name is taken."""


def generated(text: str, executable: bool = False) -> File:
    return File(file_digest(text.encode(), executable), text.encode())


def stub(name: str) -> dict[str, File]:
    """A skill that nobody can invoke, which hides the real one in a weaker root."""
    keys = {"name": name, "description": STUB_DESCRIPTION, MODEL_KEY: True, USER_KEY: False}
    return {SKILL_FILE: generated(f"---\n{block(keys, '')}---\n")}


def is_stub(skill: Skill) -> bool:
    return skill.metadata.description == STUB_DESCRIPTION


def is_overlay(skill: Skill) -> bool:
    """Whether we made it only to stand in front of another skill."""
    return is_stub(skill) or skill.path.rpartition(os.sep)[2].startswith(FIRST)


@cache
def links_available(cache_folder: str) -> bool:
    """Windows grants symbolic links only to administrators and in developer mode."""
    if os.name != "nt":
        return True
    probe = os.path.join(cache_folder, f"link-{os.getpid()}")
    try:
        os.makedirs(cache_folder, exist_ok=True)
        os.symlink(cache_folder, probe, target_is_directory=True)
        os.unlink(probe)
    except OSError:
        return False
    return True


class Choice(NamedTuple):
    skill: Skill
    setting: Setting
    flags: Flags


class Contents:
    def __init__(self, context: Context, chosen: Iterable[Skill]) -> None:
        self.context = context
        self.switched: dict[str, Flags] = {}
        """The flags that this plan sets in skills' own files."""
        self.toggled: set[str] = set()
        """The names for which it sets an agent's toggle."""
        self.offered: dict[str, list[Skill]] = {}
        for skill in chosen:
            if not is_overlay(skill):  # a source that is a root holds ours, once the ledger is lost
                self.offered.setdefault(skill.metadata.name, []).append(skill)
        self._links = links_available(context.machine.cache)

    @cached_property
    def _recorded(self) -> set[str]:
        return {slot.path for slot in self.context.records if slot.format == FLAGS}

    def earlier_keys(self, skill: Skill) -> dict[str, object]:
        """What to put back to undo every manifest's switches in the skill's file."""
        context, keys = self.context, {}
        for slot in (Slot(FLAGS, skill.file, (key,)) for key in (MODEL_KEY, USER_KEY)):
            if (record := context.records.get(slot)) and context.holds(slot, record):
                keys[slot.selector[0]] = context.document(slot).revive(record.kept)
        return keys

    def original_flags(self, skill: Skill) -> Flags:
        """The flags as they were before any manifest touched them."""
        if skill.file not in self._recorded or skill.metadata.problem:
            return skill.metadata.flags
        now = {MODEL_KEY: not skill.metadata.flags.model, USER_KEY: skill.metadata.flags.user}
        return flags_of(now | settled(self.earlier_keys(skill)))

    def coming_flags(self, skill: Skill) -> Flags:
        """The flags in the skill's own file once this plan is applied."""
        return self.switched.get(skill.file) or self.flags_without_ours(skill)

    def flags_without_ours(self, skill: Skill) -> Flags:
        if skill.file not in self._recorded or skill.metadata.problem:
            return skill.metadata.flags
        return flags_of({key: self.context.original(Slot(FLAGS, skill.file, (key,))) for key in (MODEL_KEY, USER_KEY)})

    def choose(self, agent: Agent, stack: Sequence[Rules], name: str) -> Choice | None:
        """The source's skill that these layers install under this name."""
        context, choice = self.context, None
        for skill in self.offered.get(name, ()):
            setting = inherit(stack, agent.name, context.machine, name, skill.source)
            if not setting.definition or (flags := setting.flags(self.original_flags(skill))) == OFF:
                continue
            if (problem := skill.metadata.problem) and not (agent.loads(skill) and flags == skill.metadata.flags):
                context.warnings.append(problem._replace(message=f"skill {name} is skipped: {problem.message}"))
                continue
            if choice and choice.skill.file != skill.file:
                message = f"sources {choice.skill.source} and {skill.source} both offer the skill {name}"
                context.problems.append(context.at(setting.definition, message, f"Add `{skill.source}/{name}: off`."))
            choice = choice or Choice(skill, setting, flags)
        return choice

    def of(self, agent: Agent, skill: Skill, flags: Flags) -> Content:
        if skill.target and self._links and self.coming_flags(skill) == flags and agent.can_link(skill, flags):
            return skill.target
        return self.copy(agent, skill, flags)

    def copy(self, agent: Agent, skill: Skill, flags: Flags) -> dict[str, File]:
        files = files_of(skill)
        if SKILL_FILE not in files:
            raise Failure(
                Code.UNSUPPORTED,
                "the skill vanished while skillmcp was running",
                skill.file,
                hint="Run the command again.",
            )
        earlier = self.earlier_keys(skill)
        keys = keys_for(flags, self.original_flags(skill))
        if earlier or keys:
            with located(skill.file):
                text = decode(content_of(files[SKILL_FILE]))
                # In two steps, so that the copy is the same before and after the original is switched.
                text = Frontmatter(text).rewrite(earlier) if earlier else text
                files[SKILL_FILE] = generated(Frontmatter(text).rewrite(keys), files[SKILL_FILE].executable)
        with located(skill.file):
            return agent.adapt(files, flags)
