"""`import NAME` for something of the manifest's that the user has switched in one agent. The others keep theirs."""

from reconciler.core.layers import Kind, LayerId
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Manifest
from reconciler.manifest.server_values import switched_per_agent
from reconciler.manifest.values import defines_server
from reconciler.ops.editing import manifest_of
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.toggle_agents import AgentSwitch
from reconciler.ops.wish import Wish


class HandSwitches:
    """Writes such switches into the layer that the request chose, or else the one in which they were found."""

    def __init__(self, reading: Reading, draft: Draft, layer: LayerId | None) -> None:
        self._reading, self._draft, self._layer, self._names = reading, draft, layer, Names(reading)

    def of_server(self, found: Candidate, *, has_other_edit: bool) -> None:
        """An entry with another edit may be on only because an `off` in the manifest has not been applied yet."""
        agent, layer = str(found.agent), self._layer or found.layer
        setting = self._setting(self._reading.manifest, found.layer, agent, found.name)
        if not setting.definition:
            return
        if setting.on and (found.is_switched_off or not (found.as_applied or found.server.enabled)):
            self._switch_server_off(layer, agent, found.name)
        elif not setting.on and found.server.enabled and not (found.as_applied or has_other_edit):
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

    def _setting(self, manifest: Manifest, layer: LayerId, agent: str, name: str) -> Setting:
        return inherit([one.servers for one in manifest.stack_of(layer)], agent, self._reading.machine, name)

    def _switch(self, layer: LayerId, kind: Kind, agent: str, name: str, *, on: bool) -> None:
        AgentSwitch(self._names, self._draft, layer, kind, Wish(on), [agent]).switch(name)
