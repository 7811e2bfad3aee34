"""Digests of bytes and of parsed data. The ledger, the lock and saved plans store these, so they never change."""

import hashlib
import json
from typing import NewType

Digest = NewType("Digest", str)

canonical = json.JSONEncoder(sort_keys=True, default=lambda odd: {"!": repr(odd)}, check_circular=False).encode
"""Data as one JSON text, whatever the order of its keys."""


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: object) -> Digest:
    """Equal for values that are equal after parsing."""
    return Digest(sha256(canonical(value).encode())[:32])


def file_digest(data: bytes, executable: bool = False) -> Digest:
    content = sha256(data)[:32]
    return Digest(content + "x" if executable else content)
