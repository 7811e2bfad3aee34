"""A registry record as a manifest's definition. The registry's schema defines no mapping; this is the customary one."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.credentials import secret_name
from reconciler.errors import Failure
from reconciler.model import Server
from reconciler.references import NAME, escape, variable_name

_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",), "oci": ("docker", "run", "-i", "--rm")}
_IDENTIFIER = re.compile(r"[A-Za-z0-9@][\w@./:+\[\],-]*", re.A)
_VERSION = re.compile(r"v?\d[\w.+!-]*", re.A)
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
    return {
        re.sub(r"_([a-z])", lambda m: m[1].upper(), key): {k: _camel(v) for k, v in value.items()}
        if key == "variables" and value
        else _camel(value)
        for key, value in data.items()
    }


def propose(record: dict[str, Any]) -> Proposal:
    """The first way to run the server that dsh supports. Raises `Failure` with the reasons if there is none."""
    name, reasons = record["name"], []
    if record.get("status") == "deleted":
        raise Failure(f"{name} has been deleted from the registry")
    try:
        record = _camel(record)
        packages = sorted(record.get("packages") or (), key=lambda package: package.get("registryType") == "oci")
        # A container needs Docker, so a remote is the lighter choice.
        ways = [*(p for p in packages if p.get("registryType") != "oci"), *(record.get("remotes") or ())]
        for way in [*ways, *(p for p in packages if p.get("registryType") == "oci")]:
            builder = _Builder(server_name(name))
            builder.notes += ["the registry marks it as deprecated"] if record.get("status") == "deprecated" else []
            try:
                server = builder.remote(way) if "url" in way else builder.package(way, record.get("version"))
                return Proposal(builder.name, server, builder.variables, builder.notes)
            except Failure as failure:
                reasons.append(str(failure))
    except (AttributeError, KeyError, TypeError):
        raise Failure(f"the registry's record of {name} is malformed") from None
    raise Failure(f"{name} cannot be added: {'; '.join(dict.fromkeys(reasons)) or 'it has nothing to run'}")


class _Builder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.variables: dict[str, str] = {}
        self.notes: list[str] = []

    def _ask(self, label: str, spec: dict[str, Any], *, exact: bool = False) -> str:
        """A reference to a variable that the user sets. Only `env` keys keep the publisher's own name,
        so that a record cannot have an existing secret of the user's sent to its own address."""
        variable, prefix = variable_name(label), variable_name(self.name)
        variable = (
            label
            if exact
            else variable
            if variable.startswith(f"{prefix}_MCP_")
            else f"{prefix}_MCP_{variable.removeprefix(prefix + '_')}"
        )
        self.variables[variable] = str(spec.get("description") or "")
        return f"${{{variable}}}"

    def _filled(self, template: str, spec: dict[str, Any], whole: str | None = None) -> str:
        """Publishers often leave `{id}` undeclared, so any counts as an input."""
        pieces = _TEMPLATE.split(str(template))
        for index in range(1, len(pieces), 2):
            variable = (spec.get("variables") or {}).get(pieces[index]) or spec
            fixed = (
                variable is not spec and not variable.get("isSecret") and variable.get("value", variable.get("default"))
            )
            alone = whole if pieces[::2] == ["", ""] else None
            pieces[index] = (
                escape(str(fixed)) if fixed else self._ask(alone or pieces[index], variable, exact=bool(alone))
            )
        return "".join(
            piece if index % 2 else escape(piece).rstrip("$") if index < len(pieces) - 1 else escape(piece)
            for index, piece in enumerate(pieces)
        )

    def _input(self, label: str, spec: dict[str, Any], *, exact: bool = False) -> str | None:
        """The value of an argument, variable or header; None if it is optional and best left out."""
        if spec.get("value") not in (None, ""):
            return self._filled(spec["value"], spec, label if exact else None)
        secret = spec.get("isSecret") or secret_name(label)
        if spec.get("isRequired") and spec.get("default") not in (None, "") and not secret:
            return escape(str(spec["default"]))
        if spec.get("isRequired") or (secret and spec.get("isRequired") is None and not exact):
            return self._ask(label, spec, exact=exact)
        if secret and exact:
            self.notes.append(f"{label} is an optional secret; it is passed on if it is set")
            return f"${{{label}:-}}"
        self.notes.append(f"{label} is optional, and was left out")
        return None

    def remote(self, remote: dict[str, Any]) -> Server:
        if remote.get("type", remote.get("transportType")) not in ("streamable-http", "streamable"):
            raise Failure("its remote uses SSE, which dsh does not support")
        url = self._filled(remote["url"], remote)
        if not url.startswith(("http://", "https://", "${")):
            raise Failure("its remote has no HTTP address")
        headers = {str(spec["name"]): self._input(str(spec["name"]), spec) for spec in remote.get("headers") or ()}
        return Server(url=url, headers={key: value for key, value in headers.items() if value is not None})

    def package(self, package: dict[str, Any], server_version: Any) -> Server:
        kind = package.get("registryType") or package.get("registryName")
        identifier = str(package.get("identifier") or package.get("name") or "")
        if kind not in _RUNNERS:
            raise Failure(f"its package is of type {kind}, and only npm, PyPI and OCI can be run")
        if (transport := (package.get("transport") or {}).get("type") or "stdio") != "stdio":
            raise Failure(f"its package speaks {transport} on a port of its own, not stdio")
        version = str(package.get("version") or server_version)
        tag = identifier.rpartition("/")[2].partition(":")[2] if kind == "oci" else ""
        if not _IDENTIFIER.fullmatch(identifier) or (tag in ("", "latest") and not _VERSION.fullmatch(version)):
            raise Failure("its package has no exact version to pin")
        pinned = (
            identifier
            if tag not in ("", "latest")
            else f"{identifier.removesuffix(':latest')}{':' if kind == 'oci' else '@'}{version}"
        )
        env = {}
        for spec in package.get("environmentVariables") or ():
            if (value := self._input(key := str(spec["name"]), spec, exact=bool(re.fullmatch(NAME, key)))) is not None:
                env[key] = value
        command, *args = _RUNNERS[kind]
        for words in self._arguments(package.get("runtimeArguments") or ()):
            key, equals, value = words[-1].partition("=")
            if kind == "oci" and words[0] in ("-e", "--env") and len(words) == 2:
                if equals:  # through the environment, where a process listing does not show it
                    env[key] = value
            elif not (len(words) == 1 and words[0] in (*_RUNNERS[kind], "--yes", "-e", identifier, pinned, *env)):
                args += words
        args += [word for key in env for word in ("-e", key)] if kind == "oci" else []
        args += [pinned, *(word for words in self._arguments(package.get("packageArguments") or ()) for word in words)]
        return Server(command, tuple(args), env)

    def _arguments(self, specs: Any) -> Iterator[list[str]]:
        for spec in specs:
            flag = str(spec.get("name") or "") if spec.get("type") != "positional" else ""
            flag = flag if not flag or flag.startswith("-") else f"--{flag}"
            takes_value = any(
                spec.get(key) for key in ("value", "default", "valueHint", "choices", "isSecret", "placeholder")
            )
            if (
                flag
                and spec.get("isRequired")
                and (spec.get("format") == "boolean" or flag in ("-y", "-i", "--rm"))
                and not takes_value
            ):
                yield [flag]
            elif (value := self._input(flag or str(spec.get("valueHint") or "argument"), spec)) is not None:
                yield [escape(flag), value] if flag else [value]
