"""Manifest text to a `Manifest`, with every error at once, each on its line."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from reconciler import __version__
from reconciler.cache import store
from reconciler.core import credentials
from reconciler.core.digests import sha256
from reconciler.core.layers import GLOBAL
from reconciler.core.machine import Machine, modules_in
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, located, raise_all
from reconciler.core.references import NAME
from reconciler.core.servers import SERVER_NAME, Server
from reconciler.core.skills import SKILL_NAME
from reconciler.disk import Disk, read
from reconciler.formats.frontmatter import boolean
from reconciler.formats.yaml_read import Node, Plain, Yaml, typed
from reconciler.manifest import mapped
from reconciler.manifest.layers import DEFAULT_AGENTS, MANIFEST, Layer, Manifest, Rule, Rules, Source, When, is_glob
from reconciler.manifest.validate import validate

BUILTIN = "builtin"
HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamablehttp")
PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_SYSTEMS = {
    "linux": "linux",
    "macos": "macos",
    "darwin": "macos",
    "mac": "macos",
    "windows": "windows",
    "win32": "windows",
}
Path = tuple[Any, ...]


def load(text: str, path: str, cache: str | None = None, parsed: Yaml | None = None) -> Manifest:
    """With a `cache` folder, text that has passed this version's checks is not checked again."""
    with located(path):
        document = parsed or Yaml(text, as_typed=True)
    if not document.data:
        raise Failure(Code.INVALID_MANIFEST, "the manifest is empty", path, 1, "Write `version: 1` to manage nothing.")
    digest = sha256(text.encode())
    stamp = cache and os.path.join(cache, "valid", sha256(os.fsencode(path))[:16])
    passed = f"{__version__} {digest}".encode()
    if stamp and read(stamp) == passed:
        return _Loader(document, path, check=False).manifest(digest)
    manifest = _Loader(document, path, check=True).manifest(digest)
    if stamp and not manifest.warnings:
        with suppress(OSError):  # a cache that cannot be written only costs time
            store(stamp, passed)
    return manifest


def no_manifest(path: str, machine: Machine, hint: str = "Check the path.") -> Failure:
    """Only the working directory is searched, so one further up is worth a mention."""
    disk = Disk()
    top = disk.repository(disk.real(machine.cwd))
    if top and os.path.isfile(above := os.path.join(top, MANIFEST)):
        hint = f"This repository has one at its top: run the command there, or add -f {machine.short(above)}."
    return Failure(Code.INVALID_MANIFEST, "there is no manifest", path, hint=hint)


def _listed(value: Any) -> tuple[str, ...]:
    return () if value is None else tuple(map(str, value if isinstance(value, list) else [value]))


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, str) else "" if value is None else value


def _typed(value: Any) -> Any:
    """`extra` reaches an agent with YAML's own types."""
    return typed(value) if isinstance(value, Plain) else value


def _unusable(field: str, text: str) -> str | None:
    """What would keep a value from reaching the server as the text that it is."""
    group, _, key = field.partition(".")
    if "\0" in text:
        return "holds a NUL character"
    if group in ("headers", "url") and ("\n" in text or "\r" in text):
        return "holds a line break"
    if group == "headers" and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", key, re.A):
        return "is not a header's name"
    return "is not a variable's name" if group == "env" and (not key or "=" in key) else None


class _Loader:
    def __init__(self, document: Yaml, path: str, *, check: bool) -> None:
        self.document, self.path, self.check = document, path, check
        self.problems = [failure.problem._replace(path=path) for failure in document.problems]
        self.warnings: list[Problem] = []
        self.sources: dict[str, Source] = {}
        self.invalid: set[Path] = set()
        """Each path that the schema refused, and every path above it."""
        for path_in_file, message, hint in validate("manifest", document.data) if check else ():
            self.fail(path_in_file, message, hint)
            self.invalid.update(path_in_file[:depth] for depth in range(len(path_in_file) + 1))

    def fail(self, path: Path, message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(Code.INVALID_MANIFEST, message, self.path, self.document.line(path), hint))

    def entries(self, path: Path) -> Iterator[tuple[str, Any, int]]:
        """The key, value and line of each entry of the map at `path`."""
        node: Node | None = self.document.root
        data = self.document.data
        for step in path:
            member = node.child(step) if node else None
            node = member.value if member else node
            data = data.get(step) if isinstance(data, dict) else None
        if node and isinstance(data, dict):
            # Entries that an alias brings in have no place of their own.
            starts = {member.key: member.start for member in node.members or ()}
            for key, value in data.items():
                yield key, value, self.document.text.line(starts.get(key, node.start))

    def manifest(self, digest: str) -> Manifest:
        self.sources = {name: self.source(name, value, line) for name, value, line in self.entries(("sources",))}
        usable = isinstance(self.document.data, dict) and ("agents",) not in self.invalid
        agents = self.agents((), self.document.data) if usable else None
        base = self.layer((), GLOBAL, 1)
        profiles, projects, sessions = (
            {key: self.layer((f"{kind}s", key), f"{kind}:{key}", line) for key, _, line in self.entries((f"{kind}s",))}
            for kind in ("profile", "project", "session")
        )
        for name in profiles:
            if not PLAIN_NAME.fullmatch(name):
                self.fail(("profiles", name), f"{name!r} is not a profile's name", "Use a name such as web.")
        raise_all(sorted(self.problems, key=lambda problem: problem.line or 0))
        agents = DEFAULT_AGENTS if agents is None else agents
        return Manifest(self.path, digest, agents, self.sources, base, profiles, projects, sessions, self.warnings)

    def source(self, name: str, value: Any, line: int) -> Source:
        if ("sources", name) in self.invalid:
            return Source(name, "")
        if not PLAIN_NAME.fullmatch(name):
            self.fail(("sources", name), f"{name!r} cannot name a source", "Use letters, digits, `.`, `_` and `-`.")
        options = value if isinstance(value, dict) else {"from": value}
        if self.check and credentials.in_address(options["from"]):
            self.fail(("sources", name), f"the address of source {name} holds credentials", credentials.ADDRESS_HINT)
        return Source(name, str(options["from"]), bool(boolean(options.get("optional"))), line)

    def layer(self, path: Path, name: str, line: int) -> Layer:
        skills, servers = (
            Rules(
                build((*path, section, key), value, Rule(key, key, name, at, None))
                for key, value, at in self.entries((*path, section))
                if (*path, section, key) not in self.invalid
            )
            for section, build in (("skills", self.skill), ("mcp", self.server))
        )
        return Layer(name, skills, servers, line)

    def agents(self, path: Path, options: dict[str, Any], key: str = "agents") -> tuple[str, ...] | None:
        if key not in options:
            return None
        value = list(options[key]) if isinstance(options[key], dict) else options[key]
        names, known = tuple(dict.fromkeys(name.lower() for name in _listed(value))), modules_in("agents")
        for name in names:
            if name not in known:
                self.fail(
                    (*path, key), f"unknown agent {name!r}", did_you_mean(name, known) or f"Use {', '.join(known)}."
                )
        return names

    def when(self, path: Path, options: dict[str, Any]) -> When | None:
        if "when" not in options:
            return None
        systems, hosts, variables = (_listed(options["when"].get(key)) for key in When._fields)
        for system in systems:
            if system.lower() not in _SYSTEMS:
                self.fail((*path, "when", "os"), f"unknown system {system!r}", "Use linux, macos or windows.")
        for variable in variables:
            if not re.fullmatch(NAME, variable):
                meant = re.search(NAME, variable.partition("=")[0])
                hint = f"Write `env: {meant[0] if meant else 'NAME'}`, which holds while that is set to anything."
                self.fail((*path, "when", "env"), "`when.env` takes just the name of a variable", hint)
        return When(tuple(_SYSTEMS.get(system.lower(), "") for system in systems), hosts, variables)

    def skill(self, path: Path, value: Any, rule: Rule) -> Rule:
        source, slash, name = rule.key.rpartition("/")
        rule = rule._replace(source=source if slash else None, name=name.lower())
        if slash and source == BUILTIN:
            self.sources.setdefault(BUILTIN, Source(BUILTIN, BUILTIN, line=rule.line))
        elif slash and source not in self.sources:
            hint = did_you_mean(source, self.sources) or "Declare it under `sources`, then write SOURCE/NAME here."
            self.fail(path, f"unknown source {source!r}", hint)
        if not is_glob(name) and not SKILL_NAME.fullmatch(rule.name):
            self.fail(path, f"{name!r} is not a skill's name", "Use lower-case letters, digits and single hyphens.")
        if not isinstance(value, dict):
            return rule._replace(on=boolean(value))
        model, user = boolean(value.get("model")), boolean(value.get("user"))
        on = True if model is None and user is None else None
        if boolean(value.get("enabled")) is False:
            on, model, user = False, None, None
        return rule._replace(
            on=on, model=model, user=user, when=self.when(path, value), agents=self.agents(path, value)
        )

    def server(self, path: Path, value: Any, rule: Rule) -> Rule:
        if not isinstance(value, dict):
            return rule._replace(on=boolean(value))
        on = boolean(value.get("enabled", "on"))
        server = None
        if "enabled" not in value or not value.keys() <= {"enabled", "when", "agents"}:
            self.agents(path, value, "extra")
            seconds = float(value.get("timeout", 0))
            server = Server(
                _text(value.get("command")) or None,
                tuple(map(_text, value.get("args") or ())),
                {key: _text(item) for key, item in (value.get("env") or {}).items()},
                _text(value.get("cwd")) or None,
                _text(value.get("url")) or None,
                {key: _text(item) for key, item in (value.get("headers") or {}).items()},
                (int(seconds) if seconds.is_integer() else seconds) or None,
                extra={agent.lower(): mapped(keys, _typed) for agent, keys in value.get("extra", {}).items()},
            )
            if self.check:
                self.check_server(path, value, server, rule)
        when, agents = self.when(path, value), self.agents(path, value)
        return Rule(rule.key, rule.name, rule.layer, rule.line, on, None, None, None, server, when, agents)

    def check_server(self, path: Path, value: dict[str, Any], server: Server, rule: Rule) -> None:
        name = rule.name
        if not SERVER_NAME.fullmatch(name):
            self.fail(path, f"{name!r} cannot name a server", "Use at most 32 letters, digits, `_` and `-`.")
        if (server.command is None) == (server.url is None):
            self.fail(path, f"server {name} needs either `command` or `url`", "Give exactly one of them.")
            return
        has, lacks, types = ("url", "command", HTTP_TYPES) if server.url else ("command", "url", ("stdio",))
        for key in ("args", "env", "cwd") if server.url else ("headers",):
            if value.get(key):
                self.fail((*path, key), f"`{key}` goes with `{lacks}`, but server {name} has `{has}`", "Remove it.")
        for key in ("type", "transport"):
            if key in value and value[key].lower() not in types:
                message = f"{key} {str(value[key])!r} does not agree with the `{has}` of server {name}"
                self.fail((*path, key), message, "Only stdio and streamable HTTP are supported; SSE is not.")
        if isinstance(server.url, str) and not server.url.lower().startswith(("http://", "https://", "${")):
            self.fail((*path, "url"), f"the url of server {name} is not an HTTP address", "Start it with https://.")
        if "timeout" in value and not server.timeout:
            self.fail((*path, "timeout"), f"the timeout of server {name} is zero", "Give it some seconds.")
        for field, text in server.values():
            if fault := _unusable(field, str(text)):
                self.fail((*path, *field.split(".", 1)), f"{field} of server {name} {fault}", "Remove it.")
        findings = credentials.find(server.fields())
        fields = [tuple(field.split(".", 1)) for field in findings if any(one.certain for one in findings[field])]
        for steps in dict.fromkeys([*fields, *credentials.in_extra(value.get("extra"), ("extra",))]):
            message = f"{'.'.join(steps)} of server {name} looks like a credential"
            line = self.document.line((*path, *steps))
            self.warnings.append(
                Problem(Code.INVALID_MANIFEST, message, self.path, line, "Write a reference instead, as in ${TOKEN}.")
            )
