"""Recipes: all that the bridge needs to run one server. An agent's entry carries one as an argument.

So the bridge runs what was applied, and an entry works without any manifest. A recipe holds references, never values.
"""

import base64
import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Server, Stdio

BRIDGE = "bridge"
"""The command, which takes a recipe's `text` or `word` as its only argument."""
ALIAS_PREFIX = "SKILLMCP_VALUE_"
"""Before a variable's name, for an agent that will not hand it over under its own."""
_VERSION = 1


class Secret(NamedTuple):
    """Where the value of a variable comes from, when not from the environment."""

    command: tuple[str, ...] = ()
    """It prints the value. With none, the value is in the private store."""

    @property
    def as_server(self) -> Server:
        """Its command, for the code that finds and fills in the paths and references of a server's."""
        return Server(Stdio(self.command[0], self.command[1:]) if self.command else None)

    def as_field(self) -> object:
        """As a manifest spells it."""
        return {"command": list(self.command)} if self.command else "stored"


class Recipe(NamedTuple):
    """One server, as the bridge is to run it."""

    name: str
    """The manifest's name for it."""
    server: Server
    """Only its transport, `sse`, `oauth` and `tools` count."""
    secrets: Mapping[str, Secret] = {}
    """Those that it refers to."""
    manifest: str | None = None
    """In a file that a team shares, paths keep the manifest's spelling. This is then its path from the project."""
    state: str | None = None
    """skillmcp's state folder, if that is not the usual one. An agent may start without the variable that moves it."""

    @property
    def text(self) -> str:
        """JSON with no `$` in it, so that no agent expands anything."""
        data = {
            "version": _VERSION,
            "name": self.name,
            "server": self.server.fields(),
            "secrets": {name: secret.as_field() for name, secret in self.secrets.items()},
            "manifest": self.manifest,
            "state": self.state,
        }
        return json.dumps({key: value for key, value in data.items() if value}).replace("$", "\\u0024")

    @property
    def word(self) -> str:
        """`text` in base64, which no shell splits or acts on."""
        return base64.urlsafe_b64encode(self.text.encode()).decode()

    @staticmethod
    def from_text(text: str) -> "Recipe":
        try:
            data = json.loads(text)
            if data["version"] > _VERSION:
                raise Failure(Code.NEWER_FORMAT, "a newer skillmcp wrote this entry", hint="Upgrade skillmcp.")
            server = Server.from_fields(data["server"])
            secrets = {name: _secret(field) for name, field in data.get("secrets", {}).items()}
            recipe = Recipe(data["name"], server, secrets, data.get("manifest"), data.get("state"))
            if _is_sound(recipe):
                return recipe
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        hint = "Apply the manifest again, to rewrite the entry."
        raise Failure(Code.INVALID_SERVER, "the bridge's argument is not one that skillmcp wrote", hint=hint)


def text_in(argument: str) -> str:
    """The `text` of the recipe in the bridge's argument."""
    try:
        return base64.b64decode(argument, altchars=b"-_", validate=True).decode()
    except ValueError:
        return argument


def _secret(field: Mapping[str, list[str]] | str) -> Secret:
    return Secret() if isinstance(field, str) else Secret(tuple(field["command"]))


def _is_sound(recipe: Recipe) -> bool:
    server = recipe.server
    words = [word for secret in recipe.secrets.values() for word in secret.command]
    texts = [recipe.name, recipe.manifest or "", recipe.state or "", *words, *(text for _, text in server.texts())]
    has_switches = all(isinstance(on, bool) for on in server.tools.values())
    has_names = all(name.isidentifier() for name in recipe.secrets)
    is_rooted = not isinstance(recipe.state, str) or os.path.isabs(recipe.state)
    return (
        bool(server.transport)
        and is_rooted
        and has_switches
        and has_names
        and all(isinstance(text, str) for text in texts)
    )
