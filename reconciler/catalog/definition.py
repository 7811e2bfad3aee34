"""A registry record as a manifest's definition. The registry's schema defines no mapping; this is the customary one."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from reconciler.core.credentials import secret_name
from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME, escape, variable_name
from reconciler.core.servers import Server


class _Kind(NamedTuple):
    runner: tuple[str, ...]
    identifier: str
    version: str
    """The form of an exact version."""
    public: str
    """Part of the address of the registry that the runner uses."""


_KINDS = {
    "npm": _Kind(("npx", "-y"), r"(?:@[\w.-]+/)?\w[\w.-]*", r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?", "npmjs."),
    "pypi": _Kind(("uvx",), r"\w[\w.-]*(?:\[[\w,-]+\])?", r"v?\d[\d.!]*(?:[-_.]?[a-w]+\d*)*+(?:\+[\w.]+)?", "pypi.org"),
    "oci": _Kind(("docker", "run", "-i", "--rm"), r"\w[\w./:@-]*", r"v?\d[\w.-]*", "docker."),
}
_REPEATS = ("-y", "--yes", "-i", "--interactive", "--rm")
"""Switches that the runners have already."""
_TEMPLATE = re.compile(r"\$?\{([A-Za-z_][\w.-]*)\}")


class Proposal(NamedTuple):
    name: str
    server: Server
    variables: dict[str, str]
    """Those that the user must set, with their descriptions."""
    notes: list[str]


def server_name(registry_name: str) -> str:
    """`io.github.acme/mcp-server` is better called `acme` than `mcp-server`."""
    namespace, _, own = registry_name.lower().partition("/")
    for text in (own, namespace.rpartition(".")[2]):
        if words := [word for word in re.findall(r"[a-z0-9]+", text) if word not in ("mcp", "server")]:
            return "-".join(words)[:32].rstrip("-")
    return "server"


def _camel(data: Any) -> Any:
    """Records from mid-2025 spell their keys in snake case."""
    if isinstance(data, list):
        return [_camel(item) for item in data]
    if not isinstance(data, dict):
        return data
    renamed = {re.sub(r"_([a-z])", lambda match: match[1].upper(), key): value for key, value in data.items()}
    # The keys under `variables` are the publisher's own ids.
    variables = {name: _camel(spec) for name, spec in (renamed.pop("variables", None) or {}).items()}
    return {key: _camel(value) for key, value in renamed.items()} | {"variables": variables}


def _ways(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Packages, remotes, and last containers, which need Docker."""
    return sorted(
        [*(record.get("packages") or ()), *(record.get("remotes") or ())], key=lambda way: _kind(way) == "oci"
    )


def _kind(package: dict[str, Any]) -> str:
    kind = str(package.get("registryType") or package.get("registryName"))
    return "oci" if kind == "docker" else kind


def _identifier(package: dict[str, Any]) -> str:
    return str(package.get("identifier") or package.get("name") or "")


def unpinned(word: str) -> str:
    """A package or image without its version, or an address as it is."""
    return word.rstrip("/") if "://" in word else re.sub(r"(?<=.)(?:@|==|:)[^/]*$", "", word)


def what_it_runs(record: dict[str, Any]) -> frozenset[str]:
    """The packages and addresses by which a definition can be known as this server."""
    try:
        return frozenset(unpinned(str(way.get("url") or _identifier(way))) for way in _ways(record)) - {""}
    except (AttributeError, TypeError):
        return frozenset()  # `propose` says what is wrong with it


def propose(record: dict[str, Any]) -> Proposal:
    """The first way to run the server that dsh supports. Raises `Failure` with the reasons if there is none."""
    name, reasons = record["name"], []
    if record.get("status") == "deleted":
        raise Failure(Code.UNSUPPORTED, f"{name} has been deleted from the registry")
    notes = ["the registry marks it as deprecated"] if record.get("status") == "deprecated" else []
    try:
        for way in _ways(_camel(record)):
            builder = _Builder(server_name(name))
            try:
                server = builder.remote(way) if "url" in way else builder.package(way, record.get("version"))
                return Proposal(builder.name, server, builder.variables, notes + builder.notes)
            except Failure as failure:
                reasons.append(str(failure))
    except (AttributeError, KeyError, TypeError):
        raise Failure(Code.UNSUPPORTED, f"the registry's record of {name} is malformed") from None
    raise Failure(
        Code.UNSUPPORTED, f"{name} cannot be added: {'; '.join(dict.fromkeys(reasons)) or 'it has nothing to run'}"
    )


def _pinned(package: dict[str, Any], server_version: Any) -> str:
    """The package at one exact version, as its runner spells that."""
    name, identifier = _kind(package), _identifier(package)
    kind, base = _KINDS[name], str(package.get("registryBaseUrl") or "")
    if not re.fullmatch(kind.identifier, identifier, re.A):
        raise Failure(Code.UNSUPPORTED, "its package has no name and exact version to pin")
    if base and kind.public not in base:
        host = base.partition("://")[2].strip("/")
        if name != "oci" or not re.fullmatch(kind.identifier, host, re.A):
            # The runner would fetch whatever has that name in the public registry.
            raise Failure(Code.UNSUPPORTED, "its package is in a registry of its own")
        identifier = identifier if identifier.startswith(f"{host}/") else f"{host}/{identifier}"
    tag = identifier.rpartition("/")[2].partition(":")[2]
    if tag not in ("", "latest"):
        return identifier
    version = str(package.get("version") or ("" if tag else server_version))
    if not re.fullmatch(kind.version, version, re.A):
        raise Failure(Code.UNSUPPORTED, "its package has no exact version to pin")
    return identifier.removesuffix(":latest") + (":" if name == "oci" else "@") + version


class _Builder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.variables: dict[str, str] = {}
        self.notes: list[str] = []

    def _ask(self, label: str, spec: dict[str, Any], *, exact: bool = False) -> str:
        """A reference to a variable that the user sets. Only `env` keys keep the publisher's own name,
        so that a record cannot have an existing secret of the user's sent to its own address."""
        prefix = variable_name(self.name)
        own = variable_name(label).removeprefix(f"{prefix}_").removeprefix("MCP_")
        variable = label if exact else f"{prefix}_MCP_{own}"
        if exact and spec.get("isRequired") is False:
            return self._optional_secret(variable)
        self.variables[variable] = str(spec.get("description") or "")
        return f"${{{variable}}}"

    def _optional_secret(self, variable: str) -> str:
        self.notes.append(f"{variable} is optional; it is passed on if it is set")
        return f"${{{variable}:-}}"

    def _filled(self, template: str, spec: dict[str, Any], key: str | None = None) -> str:
        """Publishers often leave `{id}` undeclared, so any counts as an input. `key` is its name under `env`."""
        pieces = _TEMPLATE.split(str(template))
        texts, ids = pieces[::2], pieces[1::2]
        key = key if texts == ["", ""] else None
        filled = ""
        for text, name in zip(texts, ids, strict=False):
            declared = spec["variables"].get(name) or {}
            fixed = None if declared.get("isSecret") else declared.get("value", declared.get("default"))
            value = escape(str(fixed)) if fixed else self._ask(key or name, declared or spec, exact=bool(key))
            filled += escape(text).rstrip("$") + value  # a `$` would turn the reference into text
        return filled + escape(texts[-1])

    def _input(self, label: str, spec: dict[str, Any], *, exact: bool = False) -> str | None:
        """The value of an argument, variable or header; None if it is optional and best left out."""
        if spec.get("value") not in (None, ""):
            return self._filled(spec["value"], spec, label if exact else None)
        required, secret = spec.get("isRequired"), spec.get("isSecret") or secret_name(label)
        if required and spec.get("default") not in (None, "") and not secret:
            return escape(str(spec["default"]))
        if required or (secret and required is None and not exact):
            return self._ask(label, spec, exact=exact)
        if secret and exact:
            return self._optional_secret(label)
        self.notes.append(f"{label} is optional, and was left out")
        return None

    def remote(self, remote: dict[str, Any]) -> Server:
        if remote.get("type", remote.get("transportType")) not in ("streamable-http", "streamable"):
            raise Failure(Code.UNSUPPORTED, "its remote uses SSE, which dsh does not support")
        url = self._filled(remote["url"], remote)
        if not url.startswith(("http://", "https://", "${")):
            raise Failure(Code.UNSUPPORTED, "its remote has no HTTP address")
        headers = {str(spec["name"]): self._input(str(spec["name"]), spec) for spec in remote.get("headers") or ()}
        return Server(url=url, headers={key: value for key, value in headers.items() if value is not None})

    def package(self, package: dict[str, Any], server_version: Any) -> Server:
        kind = _kind(package)
        if kind not in _KINDS:
            raise Failure(Code.UNSUPPORTED, f"its package is of type {kind}, and only npm, PyPI and OCI can be run")
        if (transport := (package.get("transport") or {}).get("type") or "stdio") != "stdio":
            raise Failure(Code.UNSUPPORTED, f"its package speaks {transport} on a port of its own, not stdio")
        pinned = _pinned(package, server_version)
        variables, runtime = list(package.get("environmentVariables") or ()), package.get("runtimeArguments") or []
        if kind == "oci":
            runtime, assigned = _without_variables(runtime)
            variables = list({spec["name"]: spec for spec in assigned + variables}.values())
        env = self._environment(variables)
        command, *args = _KINDS[kind].runner
        args += self._runtime_words(runtime, kind, {unpinned(pinned), unpinned(_identifier(package))})
        # Values go through the environment, where a process listing does not show them.
        args += [word for key in env for word in ("-e", key)] if kind == "oci" else []
        own = [word for spec in package.get("packageArguments") or () for word in self._words(spec)]
        return Server(command, (*args, pinned, *own), env)

    def _environment(self, specs: list[dict[str, Any]]) -> dict[str, str]:
        env = {}
        for spec in specs:
            key = str(spec["name"])
            if (value := self._input(key, spec, exact=bool(re.fullmatch(NAME, key)))) is not None:
                env[key] = value
        return env

    def _runtime_words(self, specs: list[dict[str, Any]], kind: str, names: set[str]) -> list[str]:
        """The runner's own options, without repeats of what we write and of the package's `names`."""
        kept: list[str] = []
        for spec in specs:
            words = [] if spec.get("name") in _REPEATS else self._words(spec)
            if len(words) == 1 and (words[0] in (*_KINDS[kind].runner, *_REPEATS) or unpinned(words[0]) in names):
                continue
            kept += words
        for previous, word in pairwise(["", *kept]):
            chooses = kind != "oci" and word.partition("=")[0] in ("--from", "--package", "-c", "--call", "-m")
            if chooses or (kind, word) == ("npm", "-p") or not (word.startswith("-") or previous.startswith("-")):
                raise Failure(
                    Code.UNSUPPORTED, "its runtime arguments would run something other than the pinned package"
                )
        return kept

    def _words(self, spec: dict[str, Any]) -> list[str]:
        """One argument: a switch, a flag and its value, a value, or nothing."""
        flag = str(spec.get("name") or "") if spec.get("type") != "positional" else ""
        flag = escape(flag if not flag or flag.startswith("-") else f"--{flag}")
        takes_value = any(spec.get(key) for key in ("value", "valueHint", "choices", "isSecret", "placeholder"))
        if flag and spec.get("isRequired") and spec.get("format") == "boolean" and not takes_value:
            return [flag]
        value = self._input(flag or str(spec.get("valueHint") or "argument"), spec)
        return [] if value is None else [flag, value] if flag else [value]


def _without_variables(specs: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Docker's arguments less each `-e NAME[=VALUE]`, which may come as one or two, and those as variables."""
    rest, variables, after_flag = [], [], False
    for spec in specs:
        is_flag = spec.get("value") in ("-e", "--env")
        if after_flag or spec.get("name") in ("-e", "--env", "env"):
            name, _, value = str(spec.get("value") or "").partition("=")
            variables += [spec | {"name": name, "value": value}] if name else []
        elif not is_flag:
            rest.append(spec)
        after_flag = is_flag
    return rest, variables
