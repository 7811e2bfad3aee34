"""This process's surroundings, as a machine."""

import os
import sys

from reconciler.core.machine import Machine, environment_of
from reconciler.disk.trail import Variables


def this_machine() -> Machine:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return Machine(
        Variables(environment_of(os.environ)), os.path.expanduser("~"), os.getcwd(), system, host, _program()
    )


def _program() -> str:
    """As it was started, since a link on PATH outlasts the installation that it leads to."""
    if os.path.splitext(os.path.basename(sys.argv[0]))[0] == "skillmcp" and os.path.isfile(sys.argv[0]):
        return os.path.abspath(sys.argv[0])
    return os.path.join(os.path.dirname(sys.executable), "skillmcp.exe" if os.name == "nt" else "skillmcp")
