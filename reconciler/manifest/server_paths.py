"""The paths in a server's definition: from a manifest's spelling, which suits any machine, to this machine's."""

import os
from collections.abc import Sequence

from reconciler.core.machine import Machine
from reconciler.core.references import Ref, escape, parse, unparse
from reconciler.core.servers import Js, Server, Stdio, Value
from reconciler.disk import look

_RELATIVE = ("./", "../")


def localized(server: Server, folder: str, machine: Machine, project: str | None = None) -> Server:
    """With `~/`, `${MANIFEST_DIR}` and relative paths expanded. `folder` is the manifest's."""
    has_cwd = isinstance(server.transport, Stdio) and server.transport.cwd

    def expand(field: str, value: Value) -> Value:
        if isinstance(value, Js):
            return value
        if "${MANIFEST_DIR" in value:
            value = unparse(folder if isinstance(p, Ref) and p.name == "MANIFEST_DIR" else p for p in parse(value))
        if value.startswith("~/") or (field == "cwd" and value == "~"):
            return escape(machine.home) + value[1:]
        if field in ("command", "cwd") and (value.startswith(_RELATIVE) or value in (".", "..")):
            return os.path.normpath(os.path.join(escape(folder), value))
        if field.startswith("args.") and value.startswith(_RELATIVE) and not has_cwd:
            return _existing_file(value, [project, folder] if project else [folder]) or value
        return value

    return server.map(expand)


def _existing_file(path: str, folders: Sequence[str]) -> str | None:
    """A script must be found wherever the agent starts. Any other path may well mean the agent's own folder."""
    candidates = (os.path.normpath(os.path.join(folder, path)) for folder in folders)
    return next((escape(one) for one in candidates if look.isfile(one)), None)
