"""An agent's skills: where it looks, what it loads, and what state each has."""

import os
import re
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from reconciler.agents.places import Places, SwitchSlot, allowed_by
from reconciler.agents.spec import AgentSpec, SameName
from reconciler.core.paths import name_of
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF, ON, SKILL_FILE, File, Flags, LoadCheck, Skill, on_or_off, plain_name
from reconciler.core.slots import FLAGS, Slot
from reconciler.disk import look
from reconciler.disk.skill_files import content_of
from reconciler.formats.frontmatter import is_set, with_keys
from reconciler.formats.text import decode
from reconciler.observed.inputs import Inputs


class Plugin(NamedTuple):
    """A plugin or extension that an agent has installed."""

    id: str
    folder: str
    on: bool = True
    skill_roots: Sequence[str] | None = None
    """Given for a plugin that is a program. Its skills go by their own names, and its servers are the agent's entries."""
    profile: str | None = None
    beats_global: bool = False
    """Its skills may win over those in the agent's global roots."""
    beats_all: bool = False
    """They do win, and over a project's too."""


class AgentSkills:
    """Answers from an agent's `SkillSupport`. `project` is a real folder, or None for the global layer."""

    def __init__(self, spec: AgentSpec, places: Places, inputs: Inputs) -> None:
        self.spec, self.support, self.places, self.inputs = spec, spec.skills, places, inputs
        self.reads_flags = spec.skills.obeys != OFF
        self.lists_every_copy = spec.skills.same_name is SameName.LISTS_BOTH
        self.global_wins = spec.skills.same_name is SameName.GLOBAL_WINS
        self._has_switches: dict[str | None, bool] = {}

    # Where it looks

    def project_root(self, folder: str) -> str:
        """The project that the agent takes this real folder to belong to."""
        repository = self.inputs.disk.repository(folder) if self.spec.project_is_repository else None
        return repository or folder

    def own_root(self, project: str | None) -> str:
        """The root in which we place skills, as the agent names it."""
        return self.places.path((self.support.project if project else self.support.user).own, project)

    def roots(self, project: str | None) -> list[str]:
        """Every root that it reads in this one layer, strongest first."""
        roots = self.support.project if project else self.support.user
        templates = [*roots.stronger, roots.own, *roots.weaker]
        if roots.not_in_home and project == self.inputs.disk.real(self.inputs.machine.home):
            templates = [one for one in templates if one not in roots.not_in_home]
        counting = (one for one in templates if not any(map(self._is_set, roots.unless.get(one, ()))))
        paths = (self.places.path(template, project) for template in counting)
        return [path for path in paths if path]

    def _is_set(self, variable: str) -> bool:
        return self.inputs.machine.env.get(variable, "").lower() not in ("", "0", "false")

    def real_roots(self, project: str | None) -> list[str]:
        return list(dict.fromkeys(map(self.inputs.disk.real, self.roots(project))))

    def weakest_roots(self, project: str | None) -> set[str]:
        """The real roots of this one layer that lose to its others in any layer."""
        roots = self.support.project if project else self.support.user
        paths = (self.places.path(template, project) for template in roots.weakest)
        return (
            set(map(self.inputs.disk.real, paths)) - {self.inputs.disk.real(self.own_root(project))}
            if roots.weakest
            else set()
        )

    def found_in(self, root: str, skip: Container[str] = ()) -> list[Skill]:
        """The skills in a real root, in the order in which it meets them."""
        ignored = {
            os.path.join(self.inputs.disk.real(self.own_root(None)), name) for name in self.support.ignored_folders
        }
        skills = self.inputs.snapshot.skills_in(root, self.support.depth, skip)
        return [skill for skill in skills if self._takes_form_of(skill) and skill.path not in ignored]

    def _takes_form_of(self, skill: Skill) -> bool:
        return self.support.single_files or not skill.is_single_file

    def plugin_folders(self, project: str | None) -> list[str]:
        """The folders in this one layer's roots that it loads as plugins, with or without a SKILL.md."""
        plugins = self.spec.plugins
        if not (plugins and plugins.market_of_skill_roots):
            return []
        entries = (entry for root in self.real_roots(project) for entry in self.inputs.snapshot.listing(root).values())
        folders = (entry.path for entry in entries if not entry.name.startswith("."))
        return [one for one in folders for name in plugins.manifests if look.exists(f"{one}{os.sep}{name}")]

    def package_folders(self, project: str | None) -> list[str]:
        """Those of its `Packages` that are there, globally or in this project."""
        packages = self.spec.plugins and self.spec.plugins.packages
        if not packages:
            return []
        folders = [
            *([self.places.path(packages.project, project)] if project else ()),
            *map(self.places.path, packages.user),
        ]
        return list(filter(look.isdir, dict.fromkeys(folders)))

    def odd_plugins(self) -> list[Plugin]:
        """The plugins that no `PluginSupport` can describe."""
        return []

    # What it loads

    def loads(self, skill: Skill) -> bool:
        return not self.fault_of(skill)

    def fault_of(self, skill: Skill) -> Problem | None:
        """Why it drops a skill that lies in one of its roots."""
        return self.objection_to(skill, name_of(skill.path)) or self._fault_of_file(skill)

    def objection_to(self, skill: Skill, folder: str | None = None) -> Problem | None:
        """Why it would drop even a copy of the skill, in a folder of this name or else of the skill's own."""
        metadata, support = skill.metadata, self.support
        if metadata.problem and not metadata.failed:
            return metadata.problem
        for check, problem in metadata.failed.items():
            if check in support.load_checks:
                return problem
        if problem_with_text := self._objection_to_text(skill):
            return problem_with_text
        if support.skipped_folders and re.fullmatch(support.skipped_folders, folder or skill.name):
            return _dropped(skill, f"{self.spec.title} passes over a folder {folder or skill.name}", "Rename it.")
        return None

    def _objection_to_text(self, skill: Skill) -> Problem | None:
        name, support = skill.metadata.own_name or skill.name, self.support
        if support.longest_name and len(name) > support.longest_name:
            return _dropped(skill, f"its name is longer than {support.longest_name} characters", "Shorten it.")
        if support.name_pattern and not re.fullmatch(support.name_pattern, name):
            return _dropped(skill, "its name has a space or another odd character", "Use letters, digits and hyphens.")
        if (most := support.longest_description) and len(skill.metadata.description) > most:
            return _dropped(skill, f"its description is longer than {most} characters", "Shorten it.")
        return None

    def _fault_of_file(self, skill: Skill) -> Problem | None:
        """What a copy of the skill would mend."""
        checks = self.support.load_checks
        if skill.metadata.bom and LoadCheck.NO_BOM in checks:
            return _dropped(skill, "it starts with a BOM", "Save it without one.")
        if LoadCheck.FILE_IS_NO_LINK in checks and skill.file != f"{skill.target}{os.sep}{SKILL_FILE}":
            return _dropped(skill, f"its {SKILL_FILE} is a link", "Link the whole folder instead.")
        return None

    def may_load(self, skill: Skill) -> bool:
        """Where we only assume that it wants valid frontmatter, it may well load a skill without."""
        is_assumed = LoadCheck.VALID_FRONTMATTER in self.support.load_checks and not self.support.load_checks_are_exact
        return bool(is_assumed and skill.metadata.problem) or self.loads(skill)

    def name_of(self, skill: Skill) -> str:
        """The name under which it lists and switches a skill in one of its roots."""
        metadata, edit = skill.metadata, self.support.name_edit
        if self.support.named_by_folder:
            return name_of(skill.path)
        if metadata.own_name:
            return re.sub(*edit, metadata.own_name).strip() if edit else metadata.own_name
        is_nameless = LoadCheck.HAS_NAME_KEY in metadata.failed and not skill.is_single_file
        return name_of(skill.path) if is_nameless else skill.name

    def alias_of(self, skill: Skill) -> str | None:
        """The other name by which a manifest may mean it: its folder's or its frontmatter's."""
        if skill.metadata.own_name:
            return skill.metadata.alias
        name = self.name_of(skill)
        return None if name == skill.name else plain_name(name)

    # Who may invoke a skill

    def switches(self, name: str, file: str, project: str | None) -> list[SwitchSlot]:
        return self.places.switches(self.support.switches, project, name, file)

    def switch_lists(self, project: str | None) -> list[Slot]:
        """The maps and lists that hold its switches for any skill, in this project or globally."""
        any_file = os.path.join(project or "", SKILL_FILE)
        switches = [switch for layer in (project, None) for switch in self.switches("", any_file, layer)]
        merged = [one for switch in switches if switch.rules for one in switch.rules.maps]
        return [*(switch.slot.parent for switch in switches), *merged]

    def has_switches(self, project: str | None) -> bool:
        """Whether its settings switch any skill. If not, there is no need to look each one up."""
        if project not in self._has_switches:
            self._has_switches[project] = any(map(self.inputs.snapshot.children, self.switch_lists(project)))
        return self._has_switches[project]

    def state_of(self, skill: Skill, project: str | None) -> Flags:
        """The state of a skill that is there, given its files and the agent's switches."""
        with suppress(Failure):  # a broken file is reported below, if this skill depends on it
            if not self.has_switches(project):
                return self.state_by_files(skill)
        name = self.name_of(skill)
        switches = [switch for layer in (project, None) for switch in self.switches(name, skill.file, layer)]
        return self.state_by_files(skill) & allowed_by(switches, self.places.state_of)

    def denied_by(self, skill: Skill, project: str | None) -> str | None:
        """The file of settings that forbids the model this skill, if one does."""
        for place in self.support.denials:
            items = self.places.value(place, project)
            for item in items if isinstance(items, list) else ():
                denial = re.fullmatch(self.support.denial_pattern, str(item))
                if denial and fnmatchcase(self.name_of(skill), denial[1] or "*"):
                    return self.places.file_path(place.file, project)
        return None

    def state_by_files(self, skill: Skill) -> Flags:
        return OFF if self.is_shut(skill) else self.obeyed(skill.metadata.flags)

    def is_shut(self, skill: Skill, value_of: Callable[[Slot], object] | None = None) -> bool:
        """Whether it is off whichever flags the agent obeys: as a stub, or by the agent's own key in the frontmatter."""
        if self.support.hides_by_stub and not self.support.obeys.user and skill.is_stub:
            return True
        key = self.support.off_key
        if not key or (key not in skill.metadata.other_keys and skill.file not in self.inputs.ownership.flagged_files):
            return False
        return (value_of or self.inputs.snapshot.find)(Slot(FLAGS, skill.file, (key,))) is True

    def obeyed(self, flags: Flags) -> Flags:
        """What a skill with these flags in its frontmatter is to this agent."""
        obeys = self.support.obeys
        return flags if obeys == ON else Flags(flags.model or not obeys.model, flags.user or not obeys.user)

    def nearest_state(self, flags: Flags) -> Flags:
        """The closest state that it has, never more open to the model."""
        return flags if flags in self.support.states else on_or_off(flags.model)

    # What we place for it

    def folder_for(self, skill: Skill) -> str:
        """The name of the folder that a source's skill gets."""
        if not self.support.named_by_folder:
            return skill.name
        folder = self.inputs.manifest.folder_name(skill.source, skill.name)
        if folder and os.name == "nt":
            from reconciler.core.file_names import is_possible_on_windows

            return folder if is_possible_on_windows(folder) else skill.name
        return folder or skill.name

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        is_as_it_should_be = self._takes_form_of(skill) and not skill.metadata.original_name
        is_as_it_should_be = is_as_it_should_be and not (skill.target and self.is_shut(skill))
        return self.support.follows_links and is_as_it_should_be and not self._fault_of_file(skill)

    def opened_to_model(self, skill: Skill) -> Skill | None:
        """The skill with other files, if something beside its frontmatter keeps it from the model."""
        return None

    def adapted(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        """The files of a copy, with whatever this agent needs beyond the frontmatter."""
        if LoadCheck.NO_BOM in self.support.load_checks:
            text = decode(content_of(files[SKILL_FILE]))
            files[SKILL_FILE] = File.of_text(text.removeprefix("\ufeff"), like=files[SKILL_FILE])
        key = self.support.off_key
        if key and is_set(text := decode(content_of(files[SKILL_FILE])), key):
            files[SKILL_FILE] = File.of_text(with_keys(text, {key: None}), like=files[SKILL_FILE])
        return files


def newly_dropped(readers: Sequence[AgentSkills], old: Skill | None, new: Skill) -> Problem | None:
    """Why a new version of a skill is lost to an agent that loaded the old one, or to all of them."""
    objections = {reader: problem for reader in readers if (problem := reader.objection_to(new))}
    for reader, problem in objections.items():
        if len(objections) == len(readers) or (old and not reader.objection_to(old)):
            return problem
    return None


def _dropped(skill: Skill, reason: str, hint: str) -> Problem:
    return Problem(Code.INVALID_SKILL, reason, skill.file, hint=hint)
