"""Whether an agent is on this machine, going by what it leaves in the home."""

import os
from collections.abc import Collection

from reconciler.agents.agent import Agent
from reconciler.core.paths import within
from reconciler.disk import look


def _traces_of(agent: Agent) -> list[str]:
    """Its folder, and the file for its servers."""
    paths = [os.path.dirname(agent.skills.own_root(None))]
    if agent.spec.servers:
        paths.append(agent.servers.places.file_path(agent.spec.servers.user.file))
    return paths


def is_installed(agent: Agent) -> bool:
    return any(map(look.exists, _traces_of(agent)))


def stays_absent(agent: Agent, written: Collection[str]) -> bool:
    """Whether it is not installed, and writing these real paths does not set it up either."""
    if is_installed(agent):
        return False
    traces = map(look.realpath, _traces_of(agent))
    return not any(within(path, trace) for trace in traces for path in written)
