"""The way of the agents that are on this machine into a manifest's `agents`."""

import re
from collections.abc import Sequence

from reconciler.agents.registry import agents_with
from reconciler.core.layers import LAYERED_KINDS, Kind, LayerKind
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Group
from reconciler.manifest.values import agents_of
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading

_LIST_OF_OTHER_AGENTS = r"(?m)^(agents: \[.*\])  # also: [a-z, ]+$"
"""A comment of an earlier release's template, which would no longer be true."""


def with_agents(reading: Reading, draft: Draft, installed: Sequence[str]) -> Draft:
    """A draft that names these agents too. The rules that are there stay with the agents that they were for."""
    manifest = reading.manifest
    earlier = list(manifest.agents) if reading.text is not None else []
    agents = list(dict.fromkeys([*earlier, *installed]))
    if not agents or agents == list(manifest.agents):
        return draft
    draft = Draft(re.sub(_LIST_OF_OTHER_AGENTS, r"\1", draft.text), draft.path)
    draft.set_agents(agents)
    rules = RuleAgents(manifest, draft, agents)
    gains_profiles = not set(agents_with(LayerKind.PROFILE)).isdisjoint(set(agents) - set(earlier))
    for layer in (manifest.base, *manifest.projects.values(), *(manifest.profiles.values() if gains_profiles else ())):
        for kind in (*LAYERED_KINDS, Kind.GROUP):
            for key, value in draft.section(layer.id, kind).items():
                if agents_of(value) is None and (kind is not Kind.GROUP or _needs_narrowing(layer.groups[key])):
                    rules.set(layer.id, kind, key, value, earlier)
    return draft


def _needs_narrowing(group: Group) -> bool:
    """A definition is off for the agents that it leaves out, so it leaves out none unless it installs skills."""
    return not group.is_definition or any(member.source for member in group.members[Kind.SKILL])
