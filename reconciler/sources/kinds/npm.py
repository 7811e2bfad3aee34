"""`npm:PACKAGE`: the skills that a package in the nearest `node_modules` ships."""

import os
import re

from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.disk import look
from reconciler.manifest.model import Manifest
from reconciler.sources.finder import folder_offer
from reconciler.sources.kind import Absent, Offer, SourceKind, SourceRequest


def _accepts(address: str) -> bool:
    return bool(re.fullmatch(r"npm:(?:@\w[\w.-]*/)?\w[\w.-]*(?://.+)?", address)) and ".." not in address.split("/")


def _offer(request: SourceRequest) -> Offer:
    package, _, inside = request.source.address.removeprefix("npm:").partition("//")
    folder = request.base
    while not look.isdir(path := os.path.join(folder, "node_modules", *package.split("/"))):
        if folder == os.path.dirname(folder):
            raise Absent(f"no node_modules at or above {request.base} holds {package}")
        folder = os.path.dirname(folder)
    top = request.disk.real(os.path.join(path, *inside.split("/")))
    if not (look.isdir(top) and within(top, request.disk.real(path))):
        raise Absent(f"{package} has no folder {inside}")
    return folder_offer(request, top, copied=True)._replace(is_third_party=True)


def _declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    return typed, typed.removeprefix("npm:").partition("//")[0].rpartition("/")[2]


KIND = SourceKind(_accepts, _offer, _declared)
