"""An agent's skills: where it looks, what it loads, and what state each has."""

import os
from collections.abc import Container

from reconciler.agents.places import Places, SwitchSlot, allowed_by
from reconciler.agents.spec import AgentSpec, LoadCheck, SameName
from reconciler.core.paths import name_of
from reconciler.core.skills import OFF, ON, SKILL_FILE, File, Flags, Skill, on_or_off
from reconciler.disk.skill_files import content_of
from reconciler.formats.text import decode
from reconciler.observed.inputs import Inputs


class AgentSkills:
    """Answers from an agent's `SkillSupport`. `project` is a real folder, or None for the global layer."""

    def __init__(self, spec: AgentSpec, places: Places, inputs: Inputs) -> None:
        self.spec, self.support, self.places, self.inputs = spec, spec.skills, places, inputs
        self.reads_flags = spec.skills.obeys != OFF
        self.lists_every_copy = spec.skills.same_name is SameName.LISTS_BOTH
        self.global_wins = spec.skills.same_name is SameName.GLOBAL_WINS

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
        paths = (self.places.path(template, project) for template in (*roots.stronger, roots.own, *roots.weaker))
        return [path for path in paths if path]

    def real_roots(self, project: str | None) -> list[str]:
        return list(dict.fromkeys(map(self.inputs.disk.real, self.roots(project))))

    def found_in(self, root: str, skip: Container[str] = ()) -> list[Skill]:
        """The skills in a real root, in the order in which it meets them."""
        ignored = {
            os.path.join(self.inputs.disk.real(self.own_root(None)), name) for name in self.support.ignored_folders
        }
        skills = self.inputs.snapshot.skills_in(root, self.support.depth, skip)
        return [skill for skill in skills if self._takes_form_of(skill) and skill.path not in ignored]

    def _takes_form_of(self, skill: Skill) -> bool:
        return self.support.single_files or not skill.is_single_file

    # What it loads

    def loads(self, skill: Skill) -> bool:
        is_invalid = skill.metadata.problem and LoadCheck.VALID_FRONTMATTER in self.support.load_checks
        return not is_invalid and self._can_read_file(skill)

    def _can_read_file(self, skill: Skill) -> bool:
        """By the rules that a copy of the skill would meet."""
        if skill.metadata.bom and LoadCheck.NO_BOM in self.support.load_checks:
            return False
        return (
            LoadCheck.FILE_IS_NO_LINK not in self.support.load_checks
            or skill.file == f"{skill.target}{os.sep}{SKILL_FILE}"
        )

    def name_of(self, skill: Skill) -> str:
        """The name under which it lists and switches a skill in one of its roots."""
        return name_of(skill.path) if self.support.named_by_folder else skill.name

    def alias_of(self, skill: Skill) -> str | None:
        """That name, if it is not the one in the frontmatter. A manifest may use either."""
        name = self.name_of(skill)
        return None if name == skill.name else name.lower()

    # Who may invoke a skill

    def switches(self, name: str, file: str, project: str | None) -> list[SwitchSlot]:
        return self.places.switches(self.support.switches, project, name, file)

    def state_of(self, skill: Skill, project: str | None) -> Flags:
        """The state of a skill that is there, given its files and the agent's switches."""
        name = self.name_of(skill)
        switches = [switch for layer in (project, None) for switch in self.switches(name, skill.file, layer)]
        allowed = allowed_by(switches, lambda switch: switch.state_of(self.inputs.snapshot.find(switch.slot)))
        return self.obeyed(skill.metadata.flags) & allowed

    def obeyed(self, flags: Flags) -> Flags:
        """What a skill with these flags in its frontmatter is to this agent."""
        obeys = self.support.obeys
        return flags if obeys == ON else Flags(flags.model or not obeys.model, flags.user or not obeys.user)

    def nearest_state(self, flags: Flags) -> Flags:
        """The closest state that it has, never more open to the model."""
        return flags if flags in self.support.states else on_or_off(flags.model)

    # What we place for it

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return self.support.follows_links and self._takes_form_of(skill) and self._can_read_file(skill)

    def opened_to_model(self, skill: Skill) -> Skill | None:
        """The skill with other files, if something beside its frontmatter keeps it from the model."""
        return None

    def adapted(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        """The files of a copy, with whatever this agent needs beyond the frontmatter."""
        if LoadCheck.NO_BOM in self.support.load_checks:
            text = decode(content_of(files[SKILL_FILE]))
            files[SKILL_FILE] = File.of_text(text.removeprefix("\ufeff"), like=files[SKILL_FILE])
        return files
