"""What goes into a skill root: a link to a skill, a copy of it with other flags, or a stub."""

import os
import sys

from reconciler.agents.agent import Agent
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import SKILL_FILE, STUB_DESCRIPTION, File, Flags, Link, Skill
from reconciler.core.slots import Tree
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.disk import look
from reconciler.disk.skill_files import content_of, files_of
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, keys_for, with_keys
from reconciler.formats.text import decode
from reconciler.observed.inputs import Inputs

if sys.platform == "win32":
    from reconciler.disk import windows


def stub(name: str) -> Tree:
    """A skill that nobody can invoke, which hides the real one in a weaker root."""
    from reconciler.formats.yaml_emit import block

    keys = {"name": name, "description": STUB_DESCRIPTION, MODEL_KEY: True, USER_KEY: False}
    return Tree({SKILL_FILE: File.of_text(f"---\n{block(keys, '')}---\n")})


def link_or_copy(
    agent: Agent, frontmatter: FrontmatterFlags, skill: Skill, flags: Flags, present: Flags, root: str
) -> Link | Tree:
    """A link in `root` if that gives the agent these `flags`, given the `present` ones of the skill's own file."""
    inputs = frontmatter.inputs
    is_linkable = present == flags and agent.skills.can_link(skill, flags)
    is_linkable = is_linkable and not links_to_left_behind(inputs, skill)
    if skill.target and is_linkable and _system_can_link(inputs.machine, skill, root):
        return Link(skill.target)
    return copy_of(agent, frontmatter, skill, flags)


def copy_of(agent: Agent, frontmatter: FrontmatterFlags, skill: Skill, flags: Flags) -> Tree:
    files = files_of(skill)
    if SKILL_FILE not in files:
        message = "the skill vanished while skillmcp was running"
        raise Failure(Code.STALE, message, skill.file, hint="Run the command again.")
    put_back, keys = frontmatter.authors_keys(skill), keys_for(flags, frontmatter.authors(skill))
    with located(skill.file):
        if put_back or keys:
            text = decode(content_of(files[SKILL_FILE]))
            # In two steps, so that the copy is the same before and after the original is switched.
            text = with_keys(text, put_back) if put_back else text
            files[SKILL_FILE] = File.of_text(with_keys(text, keys), like=files[SKILL_FILE])
        return Tree(links_to_left_behind(frontmatter.inputs, skill) | agent.skills.adapted(files, flags))


def links_to_left_behind(inputs: Inputs, skill: Skill) -> dict[str, File]:
    """Links to what `import` kept out of the dotfiles, so that the skill still works on this machine."""
    paths = inputs.left_behind.get(skill.target or "")
    if not paths or not links_available(inputs.machine):
        return {}
    missing = [name for name in paths if not look.lexists(os.path.join(str(skill.target), name))]
    return {name: File.of_link(paths[name]) for name in missing if look.lexists(paths[name])}


def links_available(machine: Machine) -> bool:
    """Whether a link to a file can be made."""
    if sys.platform == "win32":
        return windows.can_symlink(machine.cache)
    return True


def _system_can_link(machine: Machine, skill: Skill, root: str) -> bool:
    if sys.platform == "win32" and not skill.is_single_file:
        return windows.can_link_folder(str(skill.target), root, machine.cache)
    return links_available(machine)
