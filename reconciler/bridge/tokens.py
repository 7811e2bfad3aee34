"""The OAuth tokens of one server: where they lie, and what can be told of them without the SDK."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from reconciler.core.digests import digest
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.recipes import Recipe
from reconciler.core.servers import OAuth, Server
from reconciler.disk.cache import replace_shared
from reconciler.disk.reading import list_folder, read

_LABEL = ".server"
_PRIVATE_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class TokenFile(NamedTuple):
    """The file of one client's tokens for one address. Its text is resolved."""

    name: str
    url: str
    oauth: OAuth
    state: str

    @staticmethod
    def of(recipe: Recipe, server: Server, machine: Machine) -> "TokenFile | None":
        """`server` is the recipe's, resolved. None if it does not sign in."""
        if server.oauth is None or server.url is None:
            return None
        return TokenFile(recipe.name, str(server.url), server.oauth, recipe.state or machine.state)

    @property
    def path(self) -> str:
        """Not by the server's name, so that tokens never follow a name to another address."""
        return os.path.join(self.state, "tokens", digest([self.url, self.oauth.client_id or None]) + ".json")

    @property
    def _label_path(self) -> str:
        return f"{self.path.removesuffix('.json')}.{digest(self.name)[:16]}{_LABEL}"

    def label(self) -> None:
        """Note whose tokens these are, so that they can be found once the server is gone."""
        with self._locked():
            _write(self._label_path, json.dumps([self.name, self.url, self.oauth.client_id or None]).encode())

    def delete(self) -> None:
        self.replace(self.text(), None)
        for entry in list_folder(os.path.dirname(self.path)):
            if entry.path.startswith(self.path.removesuffix("json")) and entry.name.endswith(_LABEL):
                with suppress(FileNotFoundError):
                    os.unlink(entry.path)

    def text(self) -> str | None:
        """The SDK's `StoredTokens`, as JSON."""
        data = read(self.path)
        return data.decode(errors="replace") if data else None

    def replace(self, expected: str | None, text: str | None) -> bool:
        """Store this text, or nothing, unless another process has changed the file from what is `expected`."""
        with self._locked():
            if self.text() != expected:
                return False
            if text is None:
                with suppress(FileNotFoundError):
                    os.unlink(self.path)
            else:
                _write(self.path, text.encode())
        return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """SQLite's is the one file lock in the standard library that waits, and that every system has."""
        import sqlite3

        folder = os.path.dirname(self.path)
        for private in (self.state, folder):
            os.makedirs(private, 0o700, exist_ok=True)
        lock, ignore = os.path.join(folder, "lock"), os.path.join(folder, ".gitignore")
        with suppress(FileExistsError):
            os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0o600))
        with closing(sqlite3.connect(lock)) as database:
            database.execute("BEGIN EXCLUSIVE")
            if not read(ignore):  # a home may be a git repository
                _write(ignore, b"*\n")
            yield

    def _stored(self) -> Any:
        return json.loads(self.text() or "{}")

    @property
    def issuer(self) -> str | None:
        """The authorization server that the tokens came from."""
        with suppress(ValueError, LookupError, TypeError):
            return str(self._stored()["tokens"]["authorization_server"]["issuer"])
        return None

    @property
    def is_usable(self) -> bool:
        """Whether there is a token that has not expired, or can be refreshed, as far as is known here."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            stored = self._stored()
            tokens, failure = stored["tokens"], stored.get("failure") or {}
            is_fresh = tokens.get("expires_at") is None or time.time() < tokens["expires_at"]
            was_refused = failure.get("kind") == "authorization_required"
            return not was_refused and (is_fresh or bool(tokens.get("refresh_token")))
        return False

    def require(self) -> None:
        """Fail if there are no tokens at all. Whether old ones deserve another try is for the SDK to say."""
        if self.issuer is None:
            raise self.needed("not signed in")

    def needed(self, why: str) -> Failure:
        return Failure(Code.NOT_SIGNED_IN, why, remedies=[Fix.LOG_IN.of(self.name)])


def labelled_tokens(state: str) -> list[TokenFile]:
    """Every set of tokens in this state folder, once for each server that has signed in to it."""
    found = []
    for entry in list_folder(os.path.join(state, "tokens")):
        if entry.name.endswith(_LABEL):
            with suppress(ValueError, TypeError):
                name, url, client_id = json.loads(read(entry.path) or b"")
                found.append(TokenFile(name, url, OAuth(client_id=client_id), state))
    return [one for one in found if one.text()]


def _write(path: str, data: bytes) -> None:
    """Whole and on disk: a refresh token that has been rotated exists nowhere else."""
    draft = path + ".draft"
    with open(os.open(draft, _PRIVATE_FILE, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    replace_shared(draft, path)
