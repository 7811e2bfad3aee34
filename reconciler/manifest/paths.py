"""Paths in a manifest: from this machine's spelling to one that suits any machine."""

import os
import re

from reconciler.core.layers import LayerId, LayerKind
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.disk import look
from reconciler.manifest.model import Manifest


def spelled_path(path: str, manifest: Manifest, machine: Machine) -> str:
    """A real path as the manifest should hold it, so that it works on other machines too."""
    home = look.realpath(machine.home)
    if within(path, manifest.folder) and not within(home, manifest.folder):
        return "." if path == manifest.folder else "./" + os.path.relpath(path, manifest.folder).replace(os.sep, "/")
    return machine._replace(home=home).short(path)


def spelled_argument(path: str, manifest: Manifest, machine: Machine) -> str:
    """`spelled_path`, for any value of a server: only `command` and `cwd` expand a leading `./`."""
    return re.sub(r"^\.(?=/|$)", "${MANIFEST_DIR}", spelled_path(path, manifest, machine))


def project_layer(manifest: Manifest, machine: Machine, folder: str) -> LayerId:
    """The layer for a folder, under the key that the manifest already uses if it has one."""
    real = look.realpath(folder)
    keys = (key for key in manifest.projects if look.realpath(machine.path(key, manifest.folder)) == real)
    new_key = "~" if real == look.realpath(machine.home) else spelled_path(real, manifest, machine)
    return LayerId(LayerKind.PROJECT, next(keys, new_key))
