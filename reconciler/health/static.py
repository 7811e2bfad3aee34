"""The checks that start nothing: a server's command can be found, or its address answers."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from reconciler.core.machine import Machine
from reconciler.health.gateway import named_children
from reconciler.health.scripts import script_error
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict

AT_ONCE = 32


def check_static(targets: Sequence[Target], seconds: float, machine: Machine) -> list[Verdict]:
    """A verdict for each target, in their order."""

    def check(target: Target) -> Verdict:
        if not target.url:
            return Verdict(command_error(target) or script_error(target), children=named_children(target))
        from reconciler.health.http import check_address  # httpx2 is slow to import

        return check_address(target, seconds, target.machine or machine)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(check, targets))


def command_error(target: Target) -> str | None:
    """Why the server could not be started, if that can be told without trying."""
    if not os.path.isdir(target.cwd):
        return f"its folder {target.cwd} does not exist"
    if not target.executable():
        return f"the command {target.command} is not found, or not executable"
    return None
