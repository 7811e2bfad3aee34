"""The ways to run a server, as its record in the MCP Registry describes them, read from JSON into types."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reconciler.catalog.service import JsonObject


class Malformed(Exception):
    """A part of a record that does not have the shape which the registry's schema gives it."""


class Input(NamedTuple):
    """An argument, variable or header, whose value the publisher fixes or leaves to the user."""

    name: str
    value: str | None
    """A template, in which each `{id}` stands for one of `variables`."""
    default: str | None
    description: str
    required: bool | None
    """None where the publisher does not say."""
    secret: bool
    positional: bool
    value_hint: str
    is_switch: bool
    """Whether it is a flag that takes no value."""
    variables: Mapping[str, "Input"]


class Package(NamedTuple):
    """A server that is downloaded and run on the user's machine."""

    kind: str
    """Its registry's type, such as npm, pypi or oci."""
    identifier: str
    version: str
    registry_url: str
    transport: str
    variables: list[Input]
    runner_arguments: list[Input]
    own_arguments: list[Input]


class Remote(NamedTuple):
    """A server that is reached at an address."""

    transport: str
    url: Input
    headers: list[Input]


def ways_to_run(record: JsonObject) -> Iterator[Package | Remote]:
    """Packages, remotes, and last containers, which need Docker. Raises `Malformed` on reaching one that is."""
    for way in _ways(record):
        yield _remote(way) if "url" in way else _package(way)


def what_it_runs(record: JsonObject) -> frozenset[str]:
    """The packages and addresses by which a definition can be known as this server."""
    try:
        names = {_text(way, "url", "identifier", "name") for way in _ways(record)}
    except Malformed:
        return frozenset()  # `propose` says what is wrong with it
    return frozenset(map(unpinned, names)) - {""}


def unpinned(word: str) -> str:
    """A package or image without its version, or an address as it is."""
    if "://" in word:
        return word.rstrip("/")
    return re.sub(r"(?<=.)(?:@|==|:)[^/]*$", "", word)


def _ways(record: JsonObject) -> list[JsonObject]:
    ways = _objects(record.get("packages")) + _objects(record.get("remotes"))
    return sorted(ways, key=lambda way: _kind(way) == "oci")


def _kind(package: JsonObject) -> str:
    kind = _text(package, "registryType", "registryName")
    return "oci" if kind == "docker" else kind


def _package(package: JsonObject) -> Package:
    return Package(
        kind=_kind(package) or "unknown",
        identifier=_text(package, "identifier", "name"),
        version=_text(package, "version"),
        registry_url=_text(package, "registryBaseUrl"),
        transport=_text(_object(package.get("transport") or {}), "type") or "stdio",
        variables=_named_inputs(package.get("environmentVariables")),
        runner_arguments=_inputs(package.get("runtimeArguments")),
        own_arguments=_inputs(package.get("packageArguments")),
    )


def _remote(remote: JsonObject) -> Remote:
    return Remote(
        transport=_text(remote, "type", "transportType"),
        url=_input(remote)._replace(value=_text(remote, "url")),
        headers=_named_inputs(remote.get("headers")),
    )


def _inputs(items: object) -> list[Input]:
    return [_input(item) for item in _objects(items)]


def _named_inputs(items: object) -> list[Input]:
    inputs = _inputs(items)
    if not all(one.name for one in inputs):
        raise Malformed
    return inputs


def _input(fields: JsonObject) -> Input:
    required = fields.get("isRequired")
    takes_value = any(fields.get(key) for key in ("value", "valueHint", "choices", "isSecret", "placeholder"))
    variables = fields.get("variables") or {}
    if not isinstance(variables, dict):
        raise Malformed
    return Input(
        name=_text(fields, "name"),
        value=_optional_text(fields.get("value")),
        default=_optional_text(fields.get("default")),
        description=_text(fields, "description"),
        required=None if required is None else bool(required),
        secret=bool(fields.get("isSecret")),
        positional=fields.get("type") == "positional",
        value_hint=_text(fields, "valueHint"),
        is_switch=fields.get("format") == "boolean" and not takes_value,
        # These keys are the publisher's own ids, so they keep their spelling.
        variables={name: _input(_object(declared)) for name, declared in variables.items() if declared is not None},
    )


def _object(value: object) -> JsonObject:
    """An object with its keys in camel case. Records from mid-2025 spell them in snake case."""
    if not isinstance(value, dict):
        raise Malformed
    return {re.sub(r"_([a-z])", lambda match: match[1].upper(), key): item for key, item in value.items()}


def _objects(value: object) -> list[JsonObject]:
    if not value:
        return []
    if not isinstance(value, list):
        raise Malformed
    return [_object(item) for item in value]


def _text(fields: JsonObject, *keys: str) -> str:
    """The first of these fields that has a value, or ""."""
    for key in keys:
        if fields.get(key):
            return str(fields[key])
    return ""


def _optional_text(value: object) -> str | None:
    return None if value is None else str(value)
