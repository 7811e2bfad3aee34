"""The names under which one agent has the manifest's servers."""

import re

from reconciler.agents.spec import EntryFormat
from reconciler.core.digests import sha256
from reconciler.core.layers import Kind
from reconciler.manifest.model import Manifest

_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
"""Every agent takes lower-case letters and hyphens."""


class ServerNames:
    """A server keeps its name wherever the agent takes it. Otherwise it gets the nearest that is free."""

    def __init__(self, format: EntryFormat, manifest: Manifest) -> None:
        self._format, self._pattern = format, re.compile(format.name_pattern)
        defined = {rule.name for rule in manifest.rules(Kind.SERVER) if rule.server}
        self._others: dict[str, str] = {}
        for name in sorted(name for name in defined if not self.is_taken_as_it_is(name)):
            self._others[name] = self._another(name, taken={*defined, *self._others.values()})
        self._meanings = {other: name for name, other in self._others.items()}

    def of(self, name: str) -> str:
        return self._others.get(name, name)

    def meant_by(self, agents_name: str) -> str:
        """The inverse of `of`."""
        return self._meanings.get(agents_name, agents_name)

    def is_taken_as_it_is(self, name: str) -> bool:
        return name not in self._format.reserved_names and bool(self._pattern.fullmatch(name))

    def _another(self, name: str, taken: set[str]) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")
        letters = re.sub(r"[^a-z]+", "-", name.lower()).strip("-")
        unique = f"{letters[:25].rstrip('-') or 'server'}-{sha256(name.encode())[:6].translate(_DIGITS_AS_LETTERS)}"
        candidates = (plain, f"{plain}-mcp", letters) if letters else ()
        return next((one for one in candidates if self.is_taken_as_it_is(one) and one not in taken), unique)
