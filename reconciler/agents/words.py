"""The words of an agent's own syntax. They are no secret, so a diff of its files shows them."""

import re

from reconciler.agents.spec import AgentSpec, Switches


def words_of(spec: AgentSpec) -> list[str]:
    """Those that we write around a name: in the keys and values of its switches, and as an entry's type."""
    groups: list[Switches] = [spec.skills.switches]
    texts: list[object] = [*spec.entries.types.values()]
    if spec.plugins:
        groups += [spec.plugins.skill_switches, spec.plugins.server_switches]
    if spec.servers:
        groups.append(spec.servers.switches)
        texts += [spec.servers.user.keys, *(one.place.keys for one in spec.servers.filters)]
    if spec.entries.shape:
        texts += spec.entries.shape.type_names.values()
    for switch in (switch for group in groups for layer in group for switch in layer):
        texts += [switch.place.keys, *switch.values.values()]
    return re.findall(r"\w+", str(texts))
