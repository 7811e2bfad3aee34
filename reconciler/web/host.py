"""The program that the panel is shown in."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler.web.live import LiveServers, no_live_servers
from reconciler.web.visit import Screen


class Host(NamedTuple):
    """What an agent's web UI adds to the panel."""

    screens: Sequence[Screen] = ()
    live_servers: LiveServers = no_live_servers
