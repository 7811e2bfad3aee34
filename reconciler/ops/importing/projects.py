"""The folders in which the agents are known to have been used."""

from collections.abc import Iterator
from contextlib import suppress

from reconciler.agents.agent import Agent
from reconciler.core.problems import Failure
from reconciler.disk import look
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES


def projects_of(reading: Reading, agent: Agent, folder: str) -> list[str]:
    """That of `folder`, the manifest's, and those that the agent has opened."""
    folders = [folder, *(project.path for project in reading.inputs.projects.present), *_opened_in(agent)]
    present = (reading.disk.real(one) for one in folders if look.isdir(one))
    return list(dict.fromkeys(map(agent.skills.project_root, present)))


def projects_with_settings(reading: Reading) -> Iterator[str]:
    """The folders in which some agent is known to have other servers than elsewhere. Other agents may have too."""
    for agent in (reading.agents[name] for name in AGENT_NAMES):
        for folder in filter(look.isdir, _opened_in(agent)):
            with suppress(Failure):  # whoever needs that file reports it
                found = agent.servers.found(None, folder)
                has_own = any(one.project and not reading.disk.tracked(one.slot.path) for one in found)
                if has_own or [one for one in found if not one.project] != agent.servers.found(None, None):
                    yield folder


def _opened_in(agent: Agent) -> list[str]:
    place = agent.spec.servers.opened_projects if agent.spec.servers else None
    projects = agent.servers.places.value(place, None) if place else None
    return list(projects) if isinstance(projects, dict) else []
