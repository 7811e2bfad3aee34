"""The place for files that last no longer than one command."""

from reconciler.core.machine import Machine
from reconciler.disk import look


def temporary_folder(machine: Machine) -> str:
    """The folder that `tempfile` would choose, if it read the machine's variables and not the process's."""
    named = [machine.path(machine.env[name]) for name in ("TMPDIR", "TEMP", "TMP") if machine.env.get(name)]
    for folder in (*named, "/tmp", "/var/tmp"):
        if look.isdir(folder) and look.is_writable(folder):
            return folder
    return machine.cwd
