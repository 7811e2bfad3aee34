"""A folder on this machine. Its skills are linked, so edits are live."""

import os
import re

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
