"""A folder on this machine. Its skills are linked, so edits are live."""

import os
import re

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.disk import within
from reconciler.manifest.layers import Manifest
from reconciler.sources import Absent, Offer, Request
from reconciler.sources.finder import folder_offer


def accepts(address: str) -> bool:
    """`a/b` always means GitHub, so a nested folder needs its `./`."""
    return bool(re.match(r"[.~/\\]|[A-Za-z]:[/\\]|(?!builtin$)[^/:#@]+/?$", address))


def offer(request: Request) -> Offer:
    folder = request.disk.real(request.machine.path(request.source.address, request.base))
    if not os.path.isdir(folder):
        raise Absent(f"{folder} is not a folder")
    return folder_offer(request, folder)


def declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    from reconciler.manifest.edit import spelled_path

    path = os.path.realpath(machine.path(typed))
    if not os.path.isdir(path):
        hint = "For a repository write owner/repo; for a server add -- COMMAND or --url."
        raise Failure(Code.NOT_FOUND, f"{typed} is not a folder", hint=hint)
    known = (source.address for source in manifest.sources.values())
    same = (address for address in known if os.path.realpath(machine.path(address, manifest.folder)) == path)
    return next(same, spelled_path(path, manifest, machine)), os.path.basename(path)


def travels(address: str, manifest: Manifest, machine: Machine) -> bool:
    return address.startswith(".") and within(machine.path(address, manifest.folder), manifest.folder)
