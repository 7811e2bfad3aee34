"""What keeps credentials out of everything that we print. What is not known to be harmless does not show."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reconciler.core import credentials
from reconciler.core.changes import Change
from reconciler.core.references import refs_in, resolve
from reconciler.core.servers import TEXT_FIELDS, Fields, Js, Value, map_texts, texts_in
from reconciler.core.wording import MASK, command_line

_HARMLESS_FIELDS = frozenset(
    {"timeout", "enabled", "state", "commit", "ref", "when", "agents", "overrides", "model", "user", "optional"}
    | {"transport", "tools", "bridge"}
)
_ADDRESS_FIELDS = ("from", "address")
_VARIABLES = ("env.", "headers.")
_SENT_TO_A_SERVER = ("env", "envs", "environment", "headers", "entry", "args")
_SHORTEST_KNOWN = 4
_JOINERS = "\u200c\u200d"
"""Invisible, but Persian and emoji are spelled with them."""
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def printable(text: str, keep: str = "") -> str:
    """Spells out whatever would move the cursor, change colours, reorder or hide text."""
    if text.isascii() and text.isprintable():
        return text
    hidden = {character for character in set(text) if character not in keep and not _is_visible(character)}
    return text.translate({ord(character): ascii(character)[1:-1] for character in hidden})


def _is_visible(character: str) -> bool:
    if character in _BLANK_LETTERS or character >= "\U000e0000":
        return False
    is_new_emoji = "\U0001f000" <= character <= "\U0001faff"  # which this Python may not know yet
    return character.isprintable() or is_new_emoji or character in _JOINERS or character in "\u00a0\u202f\u3000"


def mask_text(text: str, known: Iterable[str] = ()) -> str:
    """For free text such as a server's stderr or an error. `known` are values that must not show."""
    for secret in sorted({secret for secret in known if len(secret) >= _SHORTEST_KNOWN}, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return credentials.replace(text, credentials.in_prose(text))


def mask_key(key: str) -> str:
    """The name of a variable, header or setting, which a slip can make a secret: `{TOKEN=abc}`."""
    return credentials.replace(key, credentials.in_key(key))


def mask_fields(fields: Fields | None, *, found: bool) -> dict[str, Any] | None:
    """A server's or a source's fields as JSON.

    Of those `found` on disk, nothing doubtful shows, and no literal `env` or `headers` value. Of a manifest's, what
    is doubtful shows where it is part of what is executed, since a reviewer must be able to read that.
    """
    if fields is None:
        return None
    is_server = not fields.keys().isdisjoint(TEXT_FIELDS)
    findings = credentials.find(fields, for_review=not found) if is_server else {}

    def mask(address: str, value: Value) -> str:
        value = value if isinstance(value, Js) else str(value)
        if found and address.startswith(_VARIABLES):
            return _masked(value, credentials.literal_parts(value))
        return _masked(value, findings.get(address, []))

    masked = map_texts(fields, mask)
    for field, value in masked.items():
        if field in _ADDRESS_FIELDS:
            masked[field] = mask_text(str(value))
        elif field == "secrets" and isinstance(value, dict):
            masked[field] = {name: _masked_source(source, found) for name, source in value.items()}
        elif field in TEXT_FIELDS and isinstance(value, dict):
            masked[field] = _with_masked_keys(value)
        elif field not in _HARMLESS_FIELDS and not (field in TEXT_FIELDS and isinstance(value, str | list | tuple)):
            masked[field] = _mask_data(field, value, found)
    return masked


def _masked_source(source: object, found: bool) -> str:
    """Where a secret comes from. A reviewer must be able to read a command."""
    if not isinstance(source, dict):
        return "stored"
    program, *arguments = source["command"]
    return command_line(mask_fields({"command": program, "args": arguments}, found=found) or {})


def mask_sides(change: Change) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """A change's fields before and after."""
    return mask_fields(change.before, found=not change.declared), mask_fields(change.after, found=False)


def _masked(value: Value, findings: "Iterable[credentials.Finding]") -> str:
    if isinstance(value, Js):
        return f"!!js {credentials.replace(value.code, findings)}"
    return credentials.replace(value, findings) if findings else value


def _with_masked_keys(values: Mapping[str, object]) -> dict[str, object]:
    masked: dict[str, object] = {}
    for key, value in values.items():
        shown = mask_key(str(key))
        masked[f"{shown} ({len(masked) + 1})" if shown in masked else shown] = value
    return masked


def _mask_data(field: str, data: object, found: bool) -> object:
    """A field of any shape. If `found`, only text that is known to be harmless shows, and none that a server gets."""
    findings = {item.path: item.findings for item in credentials.in_data(data, (field,), for_review=not found)}

    def mask(value: object, path: tuple[str | int, ...]) -> object:
        if isinstance(value, Mapping):
            return _with_masked_keys({key: mask(item, (*path, str(key))) for key, item in value.items()})
        if isinstance(value, list | tuple):
            return [mask(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, bool | None):
            return value
        if found and any(str(step).lower().endswith(_SENT_TO_A_SERVER) for step in path):
            return _masked(value, credentials.literal_parts(value)) if isinstance(value, str) else MASK
        if found and isinstance(value, str) and not credentials.is_known_setting(_last_key(path), value):
            return _masked(value, credentials.literal_parts(value))
        if isinstance(value, int | float):
            return MASK if findings[path] else value
        return _masked(value if isinstance(value, Js) else str(value), findings[path])

    return mask(data, (field,))


def _last_key(path: tuple[str | int, ...]) -> str:
    return next(step for step in reversed(path) if isinstance(step, str))


def secrets_of(fields: Fields, variables: Mapping[str, str], *, doubtful: bool = True) -> Iterator[str]:
    """Every secret that the server could echo, in the spellings that a log would give it.

    Without `doubtful`, a literal piece of its command line or address counts only if it is a credential for certain.
    """
    for secret in {
        *_literal_secrets(fields, doubtful),
        *_secrets_in_other_fields(fields),
        *_secret_variables(fields, variables),
    }:
        yield from spellings_of(secret)


def spellings_of(secret: str) -> list[str]:
    from urllib.parse import quote, unquote

    return [*secret.splitlines(), json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"), unquote(secret)]


def _literal_secrets(fields: Fields, doubtful: bool) -> Iterator[str]:
    findings = credentials.find(fields)
    for address, value in texts_in(fields):
        text = value.code if isinstance(value, Js) else value
        is_variable = address.startswith(_VARIABLES) and isinstance(value, str)
        secrets = [one for one in findings.get(address, []) if one.certain or doubtful or is_variable]
        if is_variable and not secrets and not credentials.is_known_setting(address.partition(".")[2], text):
            secrets = credentials.literal_parts(text)
        yield from (resolve(text[found.start : found.end], {}) for found in secrets)


def _secrets_in_other_fields(fields: Fields) -> Iterator[str]:
    for field, data in fields.items():
        if field not in TEXT_FIELDS and field not in _HARMLESS_FIELDS:
            yield from (secret for item in credentials.in_data(data, (field,)) for secret in item.secrets)


def _secret_variables(fields: Fields, variables: Mapping[str, str]) -> Iterator[str]:
    """A server may echo any variable that it inherits. One that it refers to was likely kept out on purpose."""
    referenced = {ref.name for _, value in texts_in(fields) for ref in refs_in(value)}
    for name, value in variables.items():
        findings = credentials.in_variable(name, value)
        yield from (value[found.start : found.end] for found in findings if found.certain or name in referenced)
        if name in referenced and not credentials.is_known_setting(name, value):
            yield value
