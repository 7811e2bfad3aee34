"""Paths in a manifest: from its spelling, which suits any machine, to this machine's, and back."""

import os
import re

from reconciler.core.layers import LayerId, LayerKind
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.references import Ref, escape, parse, unparse
from reconciler.core.servers import Js, Server, Value
from reconciler.manifest.model import Manifest


def localized(server: Server, folder: str, machine: Machine) -> Server:
    """A definition with `~/`, `${MANIFEST_DIR}` and relative paths expanded for this machine."""

    def expand(field: str, value: Value) -> Value:
        if isinstance(value, Js):
            return value
        if "${MANIFEST_DIR" in value:
            value = unparse(folder if isinstance(p, Ref) and p.name == "MANIFEST_DIR" else p for p in parse(value))
        if value.startswith("~/") or (field == "cwd" and value == "~"):
            return escape(machine.home) + value[1:]
        if field in ("command", "cwd") and (value.startswith(("./", "../")) or value in (".", "..")):
            return os.path.normpath(os.path.join(escape(folder), value))
        return value

    return server.map(expand)


def spelled_path(path: str, manifest: Manifest, machine: Machine) -> str:
    """A real path as the manifest should hold it, so that it works on other machines too."""
    home = os.path.realpath(machine.home)
    if within(path, manifest.folder) and not within(home, manifest.folder):
        return "." if path == manifest.folder else "./" + os.path.relpath(path, manifest.folder).replace(os.sep, "/")
    return machine._replace(home=home).short(path)


def spelled_argument(path: str, manifest: Manifest, machine: Machine) -> str:
    """`spelled_path`, for any value of a server: only `command` and `cwd` expand a leading `./`."""
    return re.sub(r"^\.(?=/|$)", "${MANIFEST_DIR}", spelled_path(path, manifest, machine))


def project_layer(manifest: Manifest, machine: Machine, folder: str) -> LayerId:
    """The layer for a folder, under the key that the manifest already uses if it has one."""
    real = os.path.realpath(folder)
    keys = (key for key in manifest.projects if os.path.realpath(machine.path(key, manifest.folder)) == real)
    return LayerId(LayerKind.PROJECT, next(keys, spelled_path(real, manifest, machine)))
