"""A folder on this machine. Its skills are linked, so edits are live."""

import os
import re

from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix
from reconciler.disk import look
from reconciler.manifest.model import Manifest
from reconciler.manifest.paths import spelled_path
from reconciler.sources.finder import folder_offer
from reconciler.sources.kind import Absent, Offer, SourceKind, SourceRequest


def is_folder_address(address: str) -> bool:
    """`a/b` always means GitHub, so a nested folder needs its `./`."""
    return bool(re.match(r"[.~/\\]|[A-Za-z]:[/\\]|(?!builtin$)[^/:#@]+/?$", address))


def _offer(request: SourceRequest) -> Offer:
    folder = request.disk.real(request.machine.path(request.source.address, request.base))
    will_exist = any(files and within(path, folder) for path, files in request.unwritten.items())
    if not (will_exist or look.isdir(folder)):
        raise Absent(f"{folder} is not a folder")
    return folder_offer(request, folder)


def _declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    path = look.realpath(machine.path(typed))
    if not look.isdir(path):
        hint = "For a repository, write owner/repo."
        raise Failure(Code.NOT_FOUND, f"{typed} is not a folder", hint=hint, remedies=[Fix.GIVE_COMMAND.of()])
    known = (source.address for source in manifest.sources.values())
    same = (address for address in known if look.realpath(machine.path(address, manifest.folder)) == path)
    return next(same, spelled_path(path, manifest, machine)), os.path.basename(path)


def _travels(address: str, manifest: Manifest, machine: Machine) -> bool:
    return address.startswith(".") and within(machine.path(address, manifest.folder), manifest.folder)


KIND = SourceKind(is_folder_address, _offer, _declared, travels=_travels)
