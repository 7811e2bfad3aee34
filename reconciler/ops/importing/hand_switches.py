"""`import NAME` for something of the manifest's that the user has switched in one agent. The others keep theirs."""

from reconciler.agents.places import allowed_by
from reconciler.agents.skills import AgentSkills
from reconciler.core.layers import Kind, LayerId
from reconciler.core.skills import OFF, Skill
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Manifest
from reconciler.manifest.server_values import switched_per_agent
from reconciler.manifest.values import defines_server
from reconciler.ops.editing import manifest_of
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.found_skills import FoundSkill
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.standing import Standing, State
from reconciler.ops.toggle_agents import AgentSwitch
from reconciler.ops.wish import Wish


class HandSwitches:
    """Writes such switches into the layer that the request chose, or else the one in which they were found."""

    def __init__(self, reading: Reading, draft: Draft, layer: LayerId | None) -> None:
        self._reading, self._draft, self._layer, self._names = reading, draft, layer, Names(reading)
        self._skills = Standing(self._names, Kind.SKILL)

    def of_server(self, found: Candidate, *, has_other_edit: bool) -> None:
        """An entry with another edit may be on only because an `off` in the manifest has not been applied yet."""
        agent, layer = str(found.agent), self._layer or found.layer
        setting = self._setting(self._reading.manifest, found.layer, agent, found.name)
        if not setting.definition:
            return
        is_enabled_in_entry = found.server.enabled and not (found.as_applied or has_other_edit)
        if setting.on and (found.is_switched_off or not (found.as_applied or found.server.enabled)):
            self._switch_server_off(layer, agent, found.name)
        elif not setting.on and (found.is_switched_on or is_enabled_in_entry):
            self._switch(layer, Kind.SERVER, agent, found.name, on=True)

    def _switch_server_off(self, layer: LayerId, agent: str, name: str) -> None:
        """The agent stays among the server's, so that its entry can stay too."""
        value, manifest = self._draft.section(layer, Kind.SERVER).get(name), manifest_of(self._draft)
        others = (one.name for one in self._reading.agents.reached_by(layer) if one.name != agent)
        if not defines_server(value):
            self._switch(layer, Kind.SERVER, agent, name, on=False)
        elif any(self._setting(manifest, layer, other, name).on for other in others):
            self._draft.set(layer, Kind.SERVER, name, switched_per_agent(value, [agent], on=False))
        else:
            self._draft.switch(layer, Kind.SERVER, name, False)

    def of_skill(self, layer: LayerId, found: FoundSkill) -> None:
        """For a skill that the manifest gives to the agent in this layer."""
        reading, name = self._reading, found.skill.name
        if not (found.agent and found.agent in reading.agents.managed and found.is_in_use and found.state == OFF):
            return
        setting = self._skills.setting(reading.manifest, layer, found.agent.name, name)
        project = reading.inputs.projects.of_layer(layer)
        is_given = setting and setting.definition and State.of(setting).on
        if is_given and self._is_off_by_hand(found.agent.skills, found.skill, project.path if project else None):
            self._switch(self._layer or layer, Kind.SKILL, found.agent.name, name, on=False)

    def _is_off_by_hand(self, skills: AgentSkills, skill: Skill, project: str | None) -> bool:
        value_of = self._reading.inputs.ownership.set_by_hand
        switches = skills.switches(skills.name_of(skill), skill.file, project)
        is_shut = not skill.is_overlay and skills.is_shut(skill, value_of)
        return is_shut or allowed_by(switches, lambda switch: switch.state(value_of)) == OFF

    def _setting(self, manifest: Manifest, layer: LayerId, agent: str, name: str) -> Setting:
        return inherit([one.servers for one in manifest.stack_of(layer)], agent, self._reading.machine, name)

    def _switch(self, layer: LayerId, kind: Kind, agent: str, name: str, *, on: bool) -> None:
        AgentSwitch(self._names, self._draft, layer, kind, Wish(on), [agent]).switch(name)
