"""Writes to the cache, which is safe to delete and to share between runs."""

import os
import sys
from _thread import get_ident


def store(path: str, data: bytes) -> None:
    """Readers see the whole file or none."""
    draft = f"{path}.{os.getpid()}.{get_ident()}.tmp"
    try:
        file = open(draft, "wb")  # noqa: SIM115
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        file = open(draft, "wb")  # noqa: SIM115
    with file:
        file.write(data)
    replace_shared(draft, path)


def replace_shared(draft: str, path: str) -> None:
    """Rename a draft onto a file that another run or thread may be reading, which Windows has to wait for."""
    if sys.platform == "win32":
        from reconciler.disk.in_use import patiently

        patiently(os.replace, draft, path)
    else:
        os.replace(draft, path)
