"""From an entry as it was read to the server that it comes to, in a manifest's terms."""

from typing import NamedTuple

from reconciler.agents.own_forms import from_own_keys
from reconciler.agents.spec import EntryFormat
from reconciler.core.problems import Failure
from reconciler.core.recipes import ALIAS_PREFIX, BRIDGE, Recipe, text_in
from reconciler.core.references import refs_in, resolve
from reconciler.core.servers import Fields, Js, Server, Stdio, Value
from reconciler.core.tools import shown_switches

HANDED_PREFIX = "FIELD_"
"""Starts the name of a variable that stands for a part of a recipe, whose value is in the entry."""
_PLAIN = EntryFormat()


class Bridged(NamedTuple):
    """An entry that starts the bridge."""

    recipe: Recipe
    launcher: Stdio
    """What the agent itself starts."""


def lifted(read: Server, agent: str, format: EntryFormat = _PLAIN) -> tuple[Server, Bridged | None]:
    """With the agent's own keys for SSE, sign-in and tools as fields, and with a bridge's server in place of the bridge."""
    server = from_own_keys(format, read, agent)
    bridged = _bridged(server)
    if not bridged:
        return server, None

    def as_declared(_field: str, value: Value) -> Value:
        for ref in refs_in(value):
            handed = bridged.launcher.env.get(ALIAS_PREFIX + ref.name) if ref.name.startswith(HANDED_PREFIX) else None
            if handed is not None:
                value = handed if isinstance(handed, Js) else str(value).replace(str(ref), handed)
        return value

    inner = bridged.recipe.server.map(as_declared)
    tools = {**inner.tools, **server.tools}
    return inner._replace(timeout=server.timeout, enabled=server.enabled, extra=server.extra, tools=tools), bridged


def _bridged(server: Server) -> Bridged | None:
    stdio = server.transport
    if not (isinstance(stdio, Stdio) and len(stdio.args) == 2 and stdio.args[0] == BRIDGE):
        return None
    if not str(stdio.command).removesuffix(".exe").endswith("skillmcp"):
        return None
    try:
        return Bridged(Recipe.from_text(text_in(resolve(str(stdio.args[1]), {}))), stdio)
    except Failure:
        return None


def shown_fields(fields: Fields, agent: str, format: EntryFormat = _PLAIN) -> Fields:
    """An entry's meaning, for people."""
    if "extra" not in fields and BRIDGE not in str(fields.get("args")):
        return fields
    server, bridged = lifted(Server.from_fields(fields), agent, format)
    shown = described(server)
    if bridged:
        shown["bridge"] = str(bridged.launcher.command)
    if bridged and bridged.recipe.secrets:
        shown["secrets"] = {name: secret.as_field() for name, secret in bridged.recipe.secrets.items()}
    return shown


def described(server: Server) -> dict[str, object]:
    """Its fields, with its switches in words."""
    fields = server.fields()
    if server.tools:
        fields["tools"] = shown_switches(server.tools)
    if fields.get("oauth") is True:
        fields["oauth"] = "on"
    return fields
