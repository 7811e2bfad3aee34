"""From the templates in an agent's description to paths and slots on this machine."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from reconciler.agents.spec import (
    THE_LOWERCASE_NAME,
    THE_NAME,
    THE_REPOSITORY,
    THE_SKILL_FILE,
    AgentSpec,
    Ascent,
    ConfigFile,
    Place,
    RuleWords,
    Switch,
    Switches,
)
from reconciler.core.claims import Claims
from reconciler.core.layers import Label
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.references import refs_in, resolve
from reconciler.core.skills import ON, Flags, on_or_off
from reconciler.core.slots import Slot
from reconciler.disk.repositories import main_checkout
from reconciler.formats.documents import Settings
from reconciler.formats.tree import as_map, peek
from reconciler.observed.ownership import Ownership
from reconciler.observed.snapshot import Snapshot

if TYPE_CHECKING:
    from reconciler.agents.rule_maps import NestedRules, RuleMaps


class SwitchSlot(NamedTuple):
    """An agent's switch for one particular skill or server."""

    slot: Slot
    values: Mapping[Flags, object]
    overrides_wider: bool
    personal: bool
    name: str = ""
    rules: "NestedRules | None" = None
    """The maps that decide together with its own."""
    can_be_set: bool = True
    """Otherwise a rule of the user's is in the way. `slot` is then the setting that holds all the file's rules."""

    def deciding(self, value_of: Callable[[Slot], object]) -> Slot | None:
        return self.rules.deciding(self.name, value_of) if self.rules else self.slot

    def state(self, value_of: Callable[[Slot], object]) -> Flags | None:
        """What it says, given what each slot holds. A rule that is neither of its values, such as `ask`, is on."""
        if not self.rules:
            return self.state_of(value_of(self.slot))
        deciding = self.deciding(value_of)
        return on_or_off(not self.rules.words.denies(value_of(deciding))) if deciding else None

    def state_of(self, value: object) -> Flags | None:
        return next((state for state, spelled in self.values.items() if spelled == value), None)


def allowed_by(switches: Iterable[SwitchSlot], state_of: Callable[[SwitchSlot], Flags | None]) -> Flags:
    """What the first of these switches that decides anything allows. Give the narrowest first."""
    for switch in switches:
        state = state_of(switch)
        if switch.rules:  # they have the wider layers merged in, where a word may have been replaced
            return ON if state is None else state
        if state is not None and (state != ON or switch.overrides_wider):
            return state
    return ON


class Places:
    """One agent's templates, filled in. `project` is a real folder, or None for the global layer."""

    def __init__(
        self, agent: str, snapshot: Snapshot, project_formats: Mapping[str, str] = {}, ascent: Ascent = Ascent.NONE
    ) -> None:
        """`project_formats` gives, by path, the one format in which every agent opens a project's file of servers."""
        self._agent, self._snapshot, self._project_formats = agent, snapshot, project_formats
        self._files: dict[tuple[ConfigFile, str | None], Slot] = {}
        self._repositories: dict[str, str] = {}
        self._slots: dict[tuple[Place, str | None], tuple[Slot, ...]] = {}
        self._nested_rules: dict[tuple[Place, str | None], NestedRules] = {}
        self._ascent = ascent
        self._rule_maps: dict[tuple[tuple[Place, ...], str | None], RuleMaps] = {}

    def path(self, template: str, project: str | None = None) -> str:
        machine = self._snapshot.machine
        if any(ref.default is None and not machine.env.get(ref.name) for ref in refs_in(template)):
            return ""
        expanded = resolve(template, machine.env)
        return expanded and machine.path(expanded, None if template.startswith("$") else project)

    def file_path(self, file: ConfigFile, project: str | None = None) -> str:
        """The path as the agent names it, which may be a link."""
        for template in file.moved_to:
            if moved := self.path(template, project):
                return moved
        preferred = file.preferred_path and self.path(file.preferred_path, project)
        return preferred if preferred and self._snapshot.has_file(preferred) else self.path(file.path, project)

    def folders_from(self, folder: str, project: str | None = None) -> list[str]:
        """Those whose project files it reads when it starts in `folder`, nearest first. If it reads one, `project`."""
        if self._ascent is Ascent.NONE:
            return [project or folder]
        top, folders = self._snapshot.disk.repository(folder), [folder]
        if not top and self._ascent is Ascent.IN_GIT:
            return folders
        home = self._snapshot.disk.real(self._snapshot.machine.home)  # its files are the global ones
        while folders[-1] not in (top, home) and (parent := os.path.dirname(folders[-1])) not in (folders[-1], home):
            folders.append(parent)
        return folders

    def file(self, file: ConfigFile, project: str | None) -> Slot:
        if (file, project) not in self._files:
            format = self._project_formats.get(file.path) or f"{self._agent}.{file.format}"
            self._files[file, project] = self._snapshot.slot(format, self.file_path(file, project))
        return self._files[file, project]

    def repository(self, project: str) -> str:
        """What `THE_REPOSITORY` stands for."""
        if project not in self._repositories:
            repository = self._snapshot.disk.repository(project)
            self._repositories[project] = main_checkout(repository) if repository else project
        return self._repositories[project]

    def slot(self, place: Place, project: str | None, filled: Mapping[str, str] = {}) -> Slot:
        """`filled` gives the placeholders that do not follow from the project."""
        if project and THE_REPOSITORY in place.keys:
            filled = {**filled, THE_REPOSITORY: self._project_key(place, self.repository(project))}
        file = self.file(place.file, project)
        return Slot(file.format, file.path, tuple([filled.get(key, key) for key in place.keys]))

    def slots(self, place: Place, project: str | None) -> list[Slot]:
        """The place in each file that the agent reads for it, strongest first."""
        if (place, project) not in self._slots:
            named = (one for one in place.in_each_file if self.path(one.file.path, project))
            self._slots[place, project] = tuple(dict.fromkeys(self.slot(one, project) for one in named))
        return list(self._slots[place, project])

    def rule_maps(self, places: Sequence[Place], words: RuleWords, project: str | None) -> "RuleMaps":
        """`places` are weakest first."""
        key = tuple(places), project
        if key not in self._rule_maps:
            from reconciler.agents.rule_maps import RuleMaps

            folders: list[str | None] = [*reversed(self.folders_from(project))] if project else []
            located = ((place, one) for place in places for one in (folders if is_a_projects(place) else [None]))
            maps = [slot for place, folder in located for slot in reversed(self.slots(place, folder))]
            self._rule_maps[key] = RuleMaps(maps, words, self._snapshot)
        return self._rule_maps[key]

    def _project_key(self, place: Place, repository: str) -> str:
        """On Windows the key has `/`. Failing that, one that is there in another case or with `\\` stands in."""
        if os.name != "nt":
            return os.path.normpath(repository)
        key = self._snapshot.disk.real(repository).replace(os.sep, "/")
        keys = self._projects_in(place)
        if key in keys:
            return key
        alike = (one for one in keys if os.path.normcase(one) == os.path.normcase(key))
        return min(alike, key=lambda one: os.sep in one, default=key)

    def _projects_in(self, place: Place) -> Mapping[str, object]:
        return as_map(self.value(place.file.at(*place.keys[: place.keys.index(THE_REPOSITORY)]), None))

    def under_other_keys(self, place: Place) -> Iterator[tuple[Slot, str, str]]:
        """The place under each key that is not the one which counts for its project: the slot, that key and this one."""
        if THE_REPOSITORY not in place.keys:
            return
        for key in self._projects_in(place):
            counting = self._project_key(place, self.repository(os.path.normpath(key)))
            if key != counting:
                yield self.slot(place, None, {THE_REPOSITORY: key}), key, counting

    def value(self, place: Place, project: str | None) -> object:
        """For settings that we only read. None too if the file is broken, or is a project's and there is no project."""
        path = "" if is_a_projects(place) and not project else self.file_path(place.file, project)
        if not (path and self._snapshot.has_file(path)):
            return None
        slot = self.slot(place, project)
        with suppress(Failure):
            document = self._snapshot.document(slot)
            return peek(document.parsed.data, slot.selector) if isinstance(document, Settings) else None
        return None

    def switches(
        self,
        switches: Switches,
        project: str | None,
        name: str,
        skill_file: str = "",
        of_plugin: Mapping[str, str] = {},
    ) -> list[SwitchSlot]:
        """One layer's switches for one skill or server. `of_plugin` gives the further placeholders of a plugin's."""
        filled = {THE_NAME: name, THE_LOWERCASE_NAME: name.lower(), THE_SKILL_FILE: skill_file, **of_plugin}
        found = []
        for switch in switches.project if project else switches.user:
            if project and THE_SKILL_FILE in switch.place.keys and not within(skill_file, project):
                continue  # a switch by path would hold in other projects too
            values = {state: _filled_in(value, filled) for state, value in switch.values.items()}
            slot = self.slot(switch.place, project, filled)
            one = SwitchSlot(slot, values, switch.overrides_wider, switch.personal, name)
            if switch.merged_from:
                rules = self._rules_around(switch, switches.user[0], project)
                free = rules.slot_for(name)
                one = one._replace(
                    slot=free or slot._replace(selector=slot.selector[:1]), rules=rules, can_be_set=bool(free)
                )
            found.append(one)
        return found

    def _rules_around(self, switch: Switch, users: Switch, project: str | None) -> "NestedRules":
        if (switch.place, project) not in self._nested_rules:
            from reconciler.agents.rule_maps import NestedRules

            outer = self.rule_maps(switch.merged_from, switch.words, project)
            ours = [self.slot(users.place, None).parent, self.slot(switch.place, project).parent]
            self._nested_rules[switch.place, project] = NestedRules(outer, ours, switch.words, self._snapshot)
        return self._nested_rules[switch.place, project]

    def state_of(self, switch: SwitchSlot) -> Flags | None:
        """What a switch says now."""
        return switch.state(self._snapshot.find)

    def is_shared(self, switch: SwitchSlot, project: str) -> bool:
        """Whether the switch lies in a file that a team commits."""
        path = switch.slot.path
        return within(path, project) and (not switch.personal or self._snapshot.disk.tracked(path))

    def switch_files(self, switches: Switches, project: str | None) -> set[str]:
        return {
            self.file(switch.place.file, project).path for switch in (switches.project if project else switches.user)
        }


def is_a_projects(place: Place) -> bool:
    return THE_REPOSITORY in place.keys or not place.file.path.startswith(("$", "~"))


def _filled_in(value: object, filled: Mapping[str, str]) -> object:
    return {key: filled.get(item, item) for key, item in value.items()} if isinstance(value, dict) else value


def refusal_of_bom(spec: AgentSpec, snapshot: Snapshot, slot: Slot) -> Problem | None:
    """For an agent that gets no server from the slot's file, since that starts with a BOM."""
    if not spec.servers or spec.formats[spec.servers.user.file.format].allows_bom:
        return None
    if not (snapshot.document(slot).raw or "").startswith("\ufeff"):
        return None
    message = f"{spec.title} refuses a file that starts with a BOM"
    return Problem(Code.INVALID_SYNTAX, message, slot.path, 1, "Save it without one.")


def is_anothers(switch: SwitchSlot, label: Label, spec: AgentSpec, ownership: Ownership, claims: Claims) -> bool:
    """Whether another manifest set this switch, as a member may against the team's. It then stands, with a warning."""
    owner = ownership.other_owner(switch.slot)
    if owner:
        warn_of_other_manifest(claims, label, spec, owner)
    return owner is not None


def warn_of_other_manifest(claims: Claims, label: Label, spec: AgentSpec, owner: str) -> None:
    message = f"another manifest keeps {label.name} from {spec.title}"
    claims.warn(*label.subject, Problem(Code.OTHER_MANIFEST, message, owner))
