"""Writes to the cache, which is safe to delete and to share between runs."""

import os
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
    os.replace(draft, path)
