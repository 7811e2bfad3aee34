"""From a manifest's text to a `Manifest`, with every error at once, each on its line."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from reconciler import __version__
from reconciler.core import credentials
from reconciler.core.digests import sha256
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, LayerId, LayerKind, is_glob
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, located, raise_all
from reconciler.core.recipes import Secret
from reconciler.core.references import NAME
from reconciler.core.servers import SSE, TRANSPORT_FIELDS, Server
from reconciler.core.skills import SKILL_NAME, is_folder_name, rule_name
from reconciler.core.slots import KeyPath
from reconciler.disk.cache import store
from reconciler.disk.reading import read
from reconciler.formats.frontmatter import boolean
from reconciler.formats.text import shown_key
from reconciler.formats.yaml_read import Node, Plain, Yaml, typed
from reconciler.manifest import mapped
from reconciler.manifest.model import (
    BUILTIN,
    Group,
    Layer,
    Manifest,
    Roster,
    Rule,
    Source,
    When,
    layer_of,
    source_address,
)

PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_SYSTEMS = {"linux": "linux"} | dict.fromkeys(("macos", "darwin", "mac"), "macos")
_SYSTEMS |= dict.fromkeys(("windows", "win32"), "windows")
_SWITCH_KEYS = {"enabled", "tools", "when", "agents"}
_Read = TypeVar("_Read")
Options = Mapping[str, Any]
"""A map of the manifest whose shape the schema has checked."""


def load_manifest(
    text: str, path: str, roster: Roster, *, cache: str | None = None, parsed: Yaml | None = None
) -> Manifest:
    """With a `cache` folder, text that has passed this version's checks is not checked again."""
    with located(path):
        document = parsed or Yaml(text, as_typed=True)
    if not document.data:
        raise Failure(Code.INVALID_MANIFEST, "the manifest is empty", path, 1, "Write `version: 1` to manage nothing.")
    digest = sha256(text.encode())
    mark = cache and os.path.join(cache, "valid", sha256(os.fsencode(path))[:16])
    passed = f"{__version__} {digest}".encode()
    if mark and read(mark) == passed:
        return _Loader(document, path, roster, check=False).manifest(digest)
    manifest = _Loader(document, path, roster, check=True).manifest(digest)
    if mark and not manifest.warnings:
        with suppress(OSError):  # a cache that cannot be written only costs time
            store(mark, passed)
    return manifest


def _listed(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(map(str, value)) if isinstance(value, list | dict) else (str(value),)


def _as_text(value: object) -> object:
    """A text field of a server, in which an empty scalar is empty text."""
    if isinstance(value, list):
        return ["" if item is None else _as_text(item) for item in value]
    if isinstance(value, dict):
        return {key: "" if item is None else _as_text(item) for key, item in value.items()}
    return (str(value) or None) if isinstance(value, Plain) else value


def _as_yaml_type(value: object) -> object:
    return typed(value) if isinstance(value, Plain) else value


def _server_of(options: Options) -> Server:
    fields = {key: _as_text(options[key]) for key in TRANSPORT_FIELDS if options.get(key)}
    if seconds := float(options.get("timeout", 0)):
        fields["timeout"] = int(seconds) if seconds.is_integer() else seconds
    # `extra` reaches an agent with YAML's own types.
    fields["extra"] = {agent.lower(): mapped(keys, _as_yaml_type) for agent, keys in options.get("extra", {}).items()}
    if any(str(options.get(key)).lower() == SSE for key in ("transport", "type")):
        fields["transport"] = SSE
    return Server.from_fields(fields | {"oauth": _oauth_of(options.get("oauth")), "tools": _tools_of(options)})


def _oauth_of(value: object) -> object:
    if not isinstance(value, dict):
        return boolean(value) or None
    scopes = [scope for listed in _listed(value.get("scopes")) for scope in listed.split()]
    fields = {key: str(item) for key, item in value.items()}
    return fields | {"scopes": scopes, "callback_port": int(value.get("callback_port", 0)) or None}


def _tools_of(options: Options) -> dict[str, bool]:
    return {str(tool): bool(boolean(switch)) for tool, switch in (options.get("tools") or {}).items()}


class _Loader:
    """Walks one parsed manifest, and collects its problems."""

    def __init__(self, document: Yaml, path: str, roster: Roster, *, check: bool) -> None:
        self.document, self.path, self.roster, self.check = document, path, roster, check
        self.problems = [failure.problem._replace(path=path) for failure in document.problems]
        self.warnings: list[Problem] = []
        self.sources: dict[str, Source] = {}
        self.renames: dict[str, dict[str, str]] = {}
        self.global_groups: dict[str, Group] = {}
        self.invalid: set[tuple[object, ...]] = set()
        """Each place that the schema refused, and every place above it."""
        if check:
            from reconciler.manifest.validate import validate

            for place, message, hint in validate("manifest", document.data):
                self.fail(place, message, hint)
                self.invalid.update(place[:depth] for depth in range(len(place) + 1))

    def fail(self, place: Sequence[object], message: str, hint: str | None = None) -> None:
        self.problems.append(Problem(Code.INVALID_MANIFEST, message, self.path, self.document.line(place), hint))

    def items(self, place: KeyPath) -> Iterator[tuple[str, object, int]]:
        """The key, value and line of each item of the map at `place`."""
        node: Node | None = self.document.root
        data = self.document.data
        for step in place:
            member = node.child(step) if node else None
            node = member.value if member else node
            data = data.get(step) if isinstance(data, dict) else None
        if node and isinstance(data, dict):
            # Items that an alias brings in have no place of their own.
            starts = {member.key: member.start for member in node.members or ()}
            for key, value in data.items():
                yield key, value, self.document.text.line(starts.get(key, node.start))

    def manifest(self, digest: str) -> Manifest:
        self.sources = {name: self.source(name, value, line) for name, value, line in self.items(("sources",))}
        self.read_renames()
        has_usable_agents = isinstance(self.document.data, dict) and ("agents",) not in self.invalid
        agents = self.agents((), self.document.data) if has_usable_agents else None
        manifest = Manifest(
            self.path,
            digest,
            agents=self.roster.default if agents is None else agents,
            sources=self.sources,
            base=self.layer((), GLOBAL, 1),
            profiles=self.layers(LayerKind.PROFILE),
            projects=self.layers(LayerKind.PROJECT),
            sessions=self.layers(LayerKind.SESSION),
            warnings=self.warnings,
            secrets={name: self.secret(name, value) for name, value, _ in self.items(("secrets",))},
            renames=self.renames,
            panel=any(key == "panel" and boolean(value) for key, value, _ in self.items(())),
        )
        for name in manifest.profiles:
            if not PLAIN_NAME.fullmatch(name):
                self.fail(("profiles", name), f"{name!r} is not a profile's name", "Use a name such as web.")
        raise_all(sorted(self.problems, key=lambda problem: problem.line or 0))
        return manifest

    def source(self, name: str, value: object, line: int) -> Source:
        place = ("sources", name)
        if place in self.invalid:
            return Source(name, "")
        if not PLAIN_NAME.fullmatch(name):
            self.fail(place, f"{name!r} cannot name a source", "Use letters, digits, `.`, `_` and `-`.")
        options = value if isinstance(value, dict) else {"from": value}
        address = source_address(options)
        if "path" in options and re.search(r"[?#]|(^|[/\\])\.\.($|[/\\])", str(options["path"])):
            self.fail((*place, "path"), "`path` cannot hold `..`, `?` or `#`", "Name a folder inside the source.")
        if self.check and credentials.in_address(address):
            self.fail(place, f"the address of source {name} holds credentials", credentials.ADDRESS_HINT)
        return Source(name, address, bool(boolean(options.get("optional"))), line)

    def secret(self, name: str, value: object) -> Secret:
        place = ("secrets", name)
        if not re.fullmatch(NAME, name) or name == "MANIFEST_DIR":
            self.fail(
                place, f"{shown_key(name)!r} cannot name a secret", "Use the name of its variable, such as TOKEN."
            )
        if place in self.invalid or not isinstance(value, dict):
            return Secret()
        secret = Secret(tuple(map(str, value["command"])))
        if any("\0" in word for word in secret.command):
            self.fail(place, f"the command of secret {name} holds a NUL character", "Remove it.")
        return secret

    def layers(self, kind: LayerKind) -> dict[str, Layer]:
        section = f"{kind}s"
        return {key: self.layer((section, key), LayerId(kind, key), line) for key, _, line in self.items((section,))}

    def layer(self, place: KeyPath, layer: LayerId, line: int) -> Layer:
        def read_all(kind: Kind, read: Callable[[KeyPath, object, LayerId, int], _Read]) -> list[_Read]:
            section: KeyPath = (*place, kind.section)
            items = (((*section, key), value, at) for key, value, at in self.items(section))
            return [read(inner, value, layer, at) for inner, value, at in items if inner not in self.invalid]

        groups = {group.switch.name: group for group in read_all(Kind.GROUP, self.group)}
        if layer == GLOBAL:
            self.global_groups = groups
        skills = read_all(Kind.SKILL, self.skill_rule)
        servers = [rule for rules in read_all(Kind.SERVER, self.server_rules) for rule in rules]
        return layer_of(layer, skills, servers, groups, line)

    def group(self, place: KeyPath, value: object, layer: LayerId, line: int) -> Group:
        name = place[-1]
        options = value if isinstance(value, dict) else {"enabled": value}
        switch = Rule(name, name, layer, line, boolean(options.get("enabled", "on")))
        switch = switch._replace(when=self.when(place, options), agents=self.agents(place, options))
        if not PLAIN_NAME.fullmatch(name):
            self.fail(place, f"{shown_key(name)!r} cannot name a group", "Use letters, digits, `.`, `_` and `-`.")
        if any(kind.section in options for kind in LAYERED_KINDS):
            return Group(switch, self.members(place, options, switch), is_definition=True)
        wider = self.global_groups.get(name)
        if not (wider or ("groups", name) in self.invalid):
            hint = did_you_mean(name, self.global_groups) or "Give it `skills` or `mcp`, here or in the global layer."
            self.fail(place, f"unknown group {shown_key(name)!r}", hint)
        members = dict(wider.members) if wider else {}
        return Group(switch, members | {Kind.SKILL: []} if layer.profile else members)

    def members(self, place: KeyPath, options: Options, switch: Rule) -> dict[Kind, list[Rule]]:
        skills, servers = (_listed(options.get(kind.section)) for kind in LAYERED_KINDS)
        if skills and switch.layer.profile:
            self.fail((*place, "skills"), "a profile holds only servers", "Define the group in the global layer.")
        return {
            Kind.SKILL: [self.skill_key((*place, "skills"), key, switch.layer, switch.line) for key in skills],
            Kind.SERVER: [Rule(key, key, switch.layer, switch.line) for key in servers],
        }

    def agents(self, place: KeyPath, options: Options, key: str = "agents") -> tuple[str, ...] | None:
        if key not in options:
            return None
        names, known = tuple(dict.fromkeys(name.lower() for name in _listed(options[key]))), self.roster.names
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or f"Use {', '.join(known)}."
                self.fail((*place, key), f"unknown agent {name!r}", hint)
        return names

    def when(self, place: KeyPath, options: Options) -> When | None:
        if "when" not in options:
            return None
        systems, hosts, variables = (_listed(options["when"].get(key)) for key in When._fields)
        for system in systems:
            if system.lower() not in _SYSTEMS:
                self.fail((*place, "when", "os"), f"unknown system {system!r}", "Use linux, macos or windows.")
        for variable in variables:
            if not re.fullmatch(NAME, variable):
                meant = re.search(NAME, variable.partition("=")[0])
                hint = f"Write `env: {meant[0] if meant else 'NAME'}`, which holds while that is set to anything."
                self.fail((*place, "when", "env"), "`when.env` takes just the name of a variable", hint)
        return When(tuple(_SYSTEMS.get(system.lower(), "") for system in systems), hosts, variables)

    def read_renames(self) -> None:
        """An `as` in any layer names the skill in all of them, so they are read ahead of the rules."""
        sections = [(group, key, "skills") for group in ("projects", "sessions") for key, _, _ in self.items((group,))]
        for section in [("skills",), *sections]:
            for key, value, _ in self.items(section):
                if isinstance(value, dict) and "as" in value and (*section, key) not in self.invalid:
                    self.rename((*section, key, "as"), key, str(value["as"]))

    def rename(self, place: KeyPath, key: str, new: str) -> None:
        source, _, name = key.rpartition("/")
        if not source or is_glob(name):
            self.fail(place, "`as` renames one skill of a source", "Write SOURCE/NAME as its key.")
        elif not SKILL_NAME.fullmatch(new):
            self.fail(place, f"{new!r} is not a name that every agent takes", "Use a-z, digits and single hyphens.")
        elif (first := self.renames.setdefault(source, {}).setdefault(rule_name(name), new)) != new:
            self.fail(place, f"{key} is installed as {first} already", "A skill has one name in all layers.")

    def skill_key(self, place: KeyPath, key: str, layer: LayerId, line: int) -> Rule:
        """A rule that says nothing yet of the skills that its key names."""
        source, slash, name = key.rpartition("/")
        if slash and source == BUILTIN:
            self.sources.setdefault(BUILTIN, Source(BUILTIN, BUILTIN, line=line))
        elif slash and source not in self.sources:
            hint = did_you_mean(source, self.sources) or "Declare it under `sources`, then write SOURCE/NAME here."
            self.fail(place, f"unknown source {source!r}", hint)
        if not (rule_name(name) and name.isprintable()):
            self.fail(place, f"{name!r} is not a skill's name", "Write the name that the agent lists it under.")
        rule = Rule(key, rule_name(name), layer, line, source=source if slash else None)
        return rule._replace(name=self.renames.get(source, {}).get(rule.name, rule.name))

    def skill_rule(self, place: KeyPath, value: object, layer: LayerId, line: int) -> Rule:
        rule = self.skill_key(place, place[-1], layer, line)
        if not isinstance(value, dict):
            return rule._replace(on=boolean(value))
        rule = self.with_options(rule, place, value)
        if "folder" in value:
            rule = self.with_folder(rule, (*place, "folder"), str(value["folder"]))
        model, user = boolean(value.get("model")), boolean(value.get("user"))
        if boolean(value.get("enabled")) is False:
            return rule._replace(on=False)
        if model is None and user is None:
            return rule._replace(on=True)
        return rule._replace(model=model, user=user)

    def with_folder(self, rule: Rule, place: KeyPath, folder: str) -> Rule:
        if not rule.source or is_glob(rule.name):
            self.fail(place, "`folder` is for one skill of a source", "Write SOURCE/NAME as its key.")
        elif not is_folder_name(folder):
            self.fail(place, f"{folder!r} cannot name a skill's folder", "Give one name, with no slash or leading dot.")
        return rule._replace(folder=folder)

    def server_rules(self, place: KeyPath, value: object, layer: LayerId, line: int) -> list[Rule]:
        """A definition with `per_agent` becomes several rules with one key, of which each agent has one."""
        rule = self.server_rule(place, value, layer, line)
        if not (isinstance(value, dict) and (odd := self.agents(place, value, "per_agent"))):
            return [rule]
        allowed = self.roster.names if rule.agents is None else rule.agents
        rules = [rule._replace(agents=tuple(agent for agent in allowed if agent not in odd))]
        for agent, own in value["per_agent"].items():
            is_whole = "command" in own or "url" in own
            server = self.server((*place, "per_agent", agent), own if is_whole else {**value, **own}, rule.name)
            on, implied = rule.on and boolean(own.get("enabled", "on")), rule.implied and "enabled" not in own
            if agent.lower() in allowed:
                rules.append(
                    rule._replace(on=on, implied=implied, server=server, tools=server.tools, agents=(agent.lower(),))
                )
        return rules

    def server_rule(self, place: KeyPath, value: object, layer: LayerId, line: int) -> Rule:
        name = place[-1]
        if not isinstance(value, dict):
            return Rule(name, name, layer, line, boolean(value))
        rule = self.with_options(Rule(name, name, layer, line), place, value)
        if value.keys() <= _SWITCH_KEYS and not value.keys().isdisjoint(("enabled", "tools")):
            return rule._replace(on=boolean(value.get("enabled")), tools=_tools_of(value))
        server = self.server(place, value, name)
        return rule._replace(on=boolean(value.get("enabled", "on")), server=server, tools=server.tools)

    def with_options(self, rule: Rule, place: KeyPath, options: Options) -> Rule:
        """With what a skill's map and a server's have in common."""
        when, agents = self.when(place, options), self.agents(place, options)
        return rule._replace(when=when, agents=agents, implied="enabled" not in options)

    def server(self, place: KeyPath, options: Options, name: str) -> Server:
        self.agents(place, options, "extra")
        server = _server_of(options)
        if not self.check:
            return server
        from reconciler.manifest.server_checks import faults_of, literal_credentials

        for fault in faults_of(name, server, options):
            self.fail((*place, *fault.keys), fault.message, fault.hint)
        for keys in literal_credentials(server):
            message = f"{'.'.join(keys)} of server {name} looks like a credential"
            line = self.document.line((*place, *keys))
            hint = "Write a reference instead, as in ${TOKEN}."
            self.warnings.append(
                Problem(Code.CREDENTIAL, message, self.path, line, hint).concerning(Kind.SERVER, place[-1])
            )
        return server
