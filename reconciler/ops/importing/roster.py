"""The agents that are on this machine, and their way into a manifest's `agents`."""

import os
import re
from collections.abc import Sequence

from reconciler.agents.agent import Agent
from reconciler.core.layers import LAYERED_KINDS
from reconciler.manifest.draft import Draft
from reconciler.ops.importing.drafted import for_agents
from reconciler.ops.reading import Reading

_LIST_OF_OTHER_AGENTS = r"(?m)^(agents: \[.*\])  # also: [a-z, ]+$"
"""A comment of the template's, which would no longer be true."""


def is_installed(agent: Agent) -> bool:
    """Whether it has left its folder, or the file for its servers, on this machine."""
    paths = [os.path.dirname(agent.skills.own_root(None))]
    if agent.spec.servers:
        paths.append(agent.servers.places.file_path(agent.spec.servers.user.file))
    return any(map(os.path.exists, paths))


def with_agents(reading: Reading, draft: Draft, installed: Sequence[str]) -> Draft:
    """A draft that names these agents too. The rules that are there stay with the agents that they were for."""
    manifest = reading.manifest
    earlier = list(manifest.agents) if reading.text is not None else []
    agents = list(dict.fromkeys([*earlier, *installed]))
    if not agents or agents == list(manifest.agents):
        return draft
    draft = Draft(re.sub(_LIST_OF_OTHER_AGENTS, r"\1", draft.text), draft.path)
    draft.set_agents(agents)
    for layer in (manifest.base, *manifest.projects.values()):
        for kind in LAYERED_KINDS:
            for key, value in draft.section(layer.id, kind).items():
                if not (isinstance(value, dict) and "agents" in value):
                    draft.set(layer.id, kind, key, for_agents(value, kind, earlier, agents))
    return draft
