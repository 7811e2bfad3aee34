"""The folders in which the agents are known to have been used."""

from collections.abc import Iterator
from contextlib import suppress

from reconciler.agents.agent import Agent
from reconciler.core import credentials
from reconciler.core.problems import Code, Failure, Problem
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


def left_under_other_keys(reading: Reading, agent: Agent) -> Iterator[Problem]:
    """For the servers of a project that the agent has under further keys, such as `c:/app` beside `C:/app`."""
    place = agent.spec.servers.personal if agent.spec.servers else None
    for slot, key, counting in agent.servers.places.under_other_keys(place) if place else ():
        entries = reading.inputs.snapshot.find(slot)
        for name, entry in entries.items() if isinstance(entries, dict) else ():
            message = f"left out server {name}: it is under {key}, and skillmcp reads that project under {counting}"
            if any(item.findings for item in credentials.in_data({name: entry})):
                message += ". It seems to hold a credential, which stays in this file"
            if slot.child(name) not in reading.inputs.ownership.records:
                yield Problem(Code.LEFT_OUT, message, slot.path, hint="Move its entry there, and import again.")


def _opened_in(agent: Agent) -> list[str]:
    place = agent.spec.servers.opened_projects if agent.spec.servers else None
    projects = agent.servers.places.value(place, None) if place else None
    return list(projects) if isinstance(projects, dict) else []
