"""The place for files that last no longer than one command."""

import os

from reconciler.core.machine import Machine


def temporary_folder(machine: Machine) -> str:
    """The folder that `tempfile` would choose, if it read the machine's variables and not the process's."""
    named = [machine.path(machine.env[name]) for name in ("TMPDIR", "TEMP", "TMP") if machine.env.get(name)]
    for folder in (*named, "/tmp", "/var/tmp"):
        if os.path.isdir(folder) and os.access(folder, os.W_OK):
            return folder
    return machine.cwd
