"""What a search of any catalog gives."""

from typing import NamedTuple


class Result(NamedTuple):
    """A skill or a server that a catalog lists."""

    kind: str
    name: str
    source: str
    target: str
    """What `add` and `show` take. It is empty if the result cannot be added."""
    link: str
    description: str = ""
    installs: int | None = None
    deprecated: bool = False
    runs: frozenset[str] = frozenset()
    """A server's packages and addresses."""
