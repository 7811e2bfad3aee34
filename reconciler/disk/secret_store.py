"""The private store: a file for each secret, and a mark for each recipe that may be given secrets."""

import os

from reconciler.core.digests import sha256
from reconciler.disk import look
from reconciler.disk.reading import names_in, read


class SecretStore:
    """Reads the store in one state folder. The engine writes it, as part of an apply."""

    def __init__(self, state: str) -> None:
        self.folder = os.path.join(state, "secrets")
        self._marks = os.path.join(state, "applied-recipes")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def value(self, name: str) -> str | None:
        data = read(self.path(name))
        return data.decode() if data and not self.namesake(name) else None

    def has(self, name: str) -> bool:
        return look.exists(self.path(name)) and not self.namesake(name)

    def namesake(self, name: str) -> str | None:
        """The secret in another case whose file this disk would take for this one's."""
        if not (look.IGNORES_CASE and look.exists(self.path(name))):
            return None
        alike = [one for one in names_in(self.folder) if one.lower() == name.lower()]
        return alike[0] if alike and name not in alike else None

    def mark_of(self, recipe_text: str) -> str:
        """The path of an empty file that says that this very recipe has been applied on this machine.

        An entry can come with a clone, so without it the bridge neither runs a secret's command nor reads the store.
        """
        return os.path.join(self._marks, sha256(recipe_text.encode()))

    def is_applied(self, recipe_text: str) -> bool:
        return look.exists(self.mark_of(recipe_text))
