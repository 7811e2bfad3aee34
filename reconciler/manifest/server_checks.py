"""What the schema cannot see in a server's definition: fields that disagree, and credentials."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.servers import SSE, Http, Server
from reconciler.core.slots import KeyPath
from reconciler.formats.text import shown_key

SERVER_NAME = re.compile(r"(?! )[^*?\[\x00-\x1f\x7f-\x9f]{1,128}(?<! )")
"""What a manifest accepts. An agent that does not is given another name."""
HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamablehttp")


class Fault(NamedTuple):
    """Something wrong with a definition, and the keys that lead to it."""

    keys: KeyPath
    message: str
    hint: str


def faults_of(name: str, server: Server, options: Mapping[str, object]) -> Iterator[Fault]:
    """`options` is the map from which the server was read."""
    if not SERVER_NAME.fullmatch(name):
        yield Fault(
            (), f"{shown_key(name)!r} cannot name a server", "Use at most 128 characters, and no `*`, `?` or `[`."
        )
    if server.transport is None or "command" in server.misplaced:
        yield Fault((), f"server {name} needs either `command` or `url`", "Give exactly one of them.")
        return
    yield from _disagreements(name, server, options)
    yield from _sign_in_faults(name, server)
    if isinstance(server.url, str) and not server.url.lower().startswith(("http://", "https://", "${")):
        yield Fault(("url",), f"the url of server {name} is not an HTTP address", "Start it with https://.")
    if "timeout" in options and not server.timeout:
        yield Fault(("timeout",), f"the timeout of server {name} is zero", "Give it some seconds.")
    for address, text in server.texts():
        if fault := _unusable(name, address, str(text)):
            yield fault


def _disagreements(name: str, server: Server, options: Mapping[str, object]) -> Iterator[Fault]:
    has, lacks, types = ("url", "command", (*HTTP_TYPES, SSE)) if server.url else ("command", "url", ("stdio",))
    for key in server.misplaced:
        yield Fault((key,), f"`{key}` goes with `{lacks}`, but server {name} has `{has}`", "Remove it.")
    for key in ("type", "transport"):
        if key in options and str(options[key]).lower() not in types:
            message = f"{key} {str(options[key])!r} does not agree with the `{has}` of server {name}"
            yield Fault((key,), message, f"Write {types[0]}{' or sse' if server.url else ''}, or leave it out.")
    if server.sse and any(str(options.get(key)).lower() in HTTP_TYPES for key in ("type", "transport")):
        yield Fault(("type",), f"the type and the transport of server {name} disagree", "Remove one of them.")


def _sign_in_faults(name: str, server: Server) -> Iterator[Fault]:
    oauth = server.oauth
    if oauth is None:
        return
    if not isinstance(server.transport, Http):
        yield Fault(("oauth",), f"`oauth` goes with `url`, but server {name} has `command`", "Remove it.")
    elif server.sends_authorization:
        yield Fault(("oauth",), f"server {name} has both `oauth` and an Authorization header", "Keep one of them.")
    if oauth.client_secret and not oauth.client_id:
        yield Fault(("oauth",), f"server {name} has a client_secret and no client_id", "Add the client's id.")
    if (oauth.callback_port or 0) > 65535:
        yield Fault(("oauth", "callback_port"), f"the callback_port of server {name} is no port", "Use 1 to 65535.")


def _unusable(name: str, address: str, text: str) -> Fault | None:
    """What would keep a value from reaching the server as the text that it is."""
    field, _, key = address.partition(".")
    keys = tuple(address.split(".", 1))
    if field == "headers" and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", key, re.A):
        return Fault(keys, f"headers.{shown_key(key)} of server {name} is not a header's name", "Write NAME: VALUE.")
    if field == "env" and (not key or "=" in key):
        return Fault(keys, f"env.{shown_key(key)} of server {name} is not a variable's name", "Write NAME: VALUE.")
    if "\0" in text:
        return Fault(keys, f"{address} of server {name} holds a NUL character", "Remove it.")
    if field in ("headers", "url") and ("\n" in text or "\r" in text):
        return Fault(keys, f"{address} of server {name} holds a line break", "Remove it.")
    return None


def literal_credentials(server: Server) -> list[KeyPath]:
    """The keys that lead to each value which is certainly a credential."""
    found = credentials.find(server.text_fields())
    in_text = [tuple(address.split(".", 1)) for address in found if any(one.certain for one in found[address])]
    in_extra = [("extra", *keys) for keys in credentials.in_extra(dict(server.extra))]
    return list(dict.fromkeys([*in_text, *in_extra]))
