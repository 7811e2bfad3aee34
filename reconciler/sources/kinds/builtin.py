"""`builtin`: the skills that skillmcp ships."""

import os

from reconciler.core.machine import Machine
from reconciler.manifest.layers import Manifest
from reconciler.manifest.load import BUILTIN
from reconciler.sources import Offer, Request
from reconciler.sources.finder import folder_offer


def accepts(address: str) -> bool:
    return address == BUILTIN


def offer(request: Request) -> Offer:
    sources = os.path.dirname(os.path.dirname(__file__))
    return folder_offer(request, request.disk.real(os.path.join(sources, "builtin_skills")), copied=True)


def declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    return BUILTIN, BUILTIN


def travels(address: str, manifest: Manifest, machine: Machine) -> bool:
    return True
