"""A loaded manifest: its sources, its layers, and the rules in them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Problem
from reconciler.core.recipes import Secret
from reconciler.core.servers import Server
from reconciler.core.tools import ToolSwitches

MANIFEST = "skillmcp.yaml"
BUILTIN = "builtin"
"""The source that needs no declaration."""


class Roster(NamedTuple):
    """The agents that a manifest may name, and those that it means if it names none."""

    names: tuple[str, ...]
    default: tuple[str, ...]


class When(NamedTuple):
    """Conditions on the machine, which must all hold."""

    os: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    env: tuple[str, ...] = ()

    def unmet(self, machine: Machine) -> str | None:
        """The condition that fails on this machine, if any."""
        hosts = (machine.host.lower(), machine.host.lower().partition(".")[0])
        if self.os and machine.os not in self.os:
            return f"os is not {' or '.join(self.os)}"
        if self.host and not any(fnmatchcase(host, glob.lower()) for glob in self.host for host in hosts):
            return f"host is not {' or '.join(self.host)}"
        return next((f"{name} is not set" for name in self.env if not machine.env.get(name)), None)


class Rule(NamedTuple):
    """One key under `skills` or `mcp` with its value, or what a group's switch says of one member."""

    key: str
    name: str
    """The key without its source: a name or a glob."""
    layer: LayerId
    line: int
    on: bool | None = None
    """None where the rule only sets a skill's flags, or a server's tools."""
    source: str | None = None
    model: bool | None = None
    user: bool | None = None
    server: Server | None = None
    when: When | None = None
    agents: tuple[str, ...] | None = None
    tools: ToolSwitches = {}
    group: str | None = None
    """The group whose switch this is. The key is then a member's, and is not in the layer's section."""
    implied: bool = False
    """Its value is a map without `enabled`, which leaves on and off to a group."""
    folder: str | None = None
    """The name of a skill's folder, for an agent that calls a skill by that."""

    @property
    def written_key(self) -> str:
        """The key that stands on its line."""
        return f"groups.{self.group}" if self.group else self.key

    def matches(self, name: str) -> bool:
        return self.name == name or self.name == "*" or (is_glob(self.name) and fnmatchcase(name, self.name))

    def applies(self, agent: str, machine: Machine) -> bool:
        return (self.agents is None or agent in self.agents) and not self.unmet(machine)

    def unmet(self, machine: Machine) -> str | None:
        return self.when.unmet(machine) if self.when else None

    @property
    def selects(self) -> bool:
        """Whether it takes skills from a source. A skill that is named and off is taken, for a narrower layer."""
        return self.source is not None and (self.on is not False or not is_glob(self.name))

    @property
    def defines(self) -> bool:
        """Whether it brings something in, where other rules only switch what is there."""
        return bool(self.server or self.source)

    @property
    def is_only_about_tools(self) -> bool:
        return self.on is None and self.model is None and self.user is None

    @property
    def leaves_out(self) -> bool:
        """Whether it is there only to keep a glob from taking a skill."""
        return self.agents == ()


class Rules:
    """One layer's rules for skills or for servers, with those that its groups stand for."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.all = list(rules)
        self.with_tools = [rule for rule in self.all if rule.tools]
        self.conditional = [rule for rule in self.all if rule.when]
        self.globs = [rule for rule in reversed(self.all) if is_glob(rule.name)]
        self.exact: dict[str, list[Rule]] = {}
        for rule in reversed(self.all):
            if not is_glob(rule.name):
                self.exact.setdefault(rule.name, []).append(rule)
        self.has_groups = any(rule.group for rule in self.all)
        self.written: Rules = Rules(rule for rule in self.all if not rule.group) if self.has_groups else self
        """Those that are keys of the section, which alone can be edited."""

    def defines(self, name: str) -> bool:
        return any(rule.defines for rule in self.exact.get(name, ()))

    def matching(self, name: str, source: str | None = None, alias: str | None = None) -> list[Rule]:
        """Strongest first: an exact name beats a glob, and a later rule an earlier one. `inherit` ranks groups."""
        found = [rule for rule in self.globs if rule.source in (None, source) and rule.matches(name)]
        if name in self.exact:
            found[:0] = [rule for rule in self.exact[name] if rule.source in (None, source)]
        return self._with_alias(found, alias) if alias else found

    def _with_alias(self, found: list[Rule], alias: str) -> list[Rule]:
        """Only a bare rule may use a skill's other name."""
        more = [rule for rule in self.matching(alias) if rule not in found]
        if not more:
            return found
        return sorted([*found, *more], key=lambda rule: (is_glob(rule.name), -self.all.index(rule)))


class Group(NamedTuple):
    """One key under `groups`, with its value: a definition, or a switch for one of the global layer."""

    switch: Rule
    members: Mapping[Kind, Sequence[Rule]]
    """Of each, only the key, name and source count."""
    is_definition: bool = False

    @property
    def switches(self) -> list[Rule]:
        """Weakest first. A definition is off wherever its `when` or `agents` do not hold."""
        switch = self.switch._replace(group=self.switch.name)
        is_narrowed = self.is_definition and (switch.when or switch.agents is not None)
        return [switch._replace(on=False, when=None, agents=None), switch] if is_narrowed else [switch]

    def rules(self, kind: Kind) -> list[Rule]:
        """Its switches, as rules for each member."""
        return [
            switch._replace(key=member.key, name=member.name, source=member.source)
            for switch in self.switches
            for member in self.members.get(kind, ())
        ]


class Layer(NamedTuple):
    """The rules for everywhere, or for one profile, project or session."""

    id: LayerId
    skills: Rules
    servers: Rules
    line: int = 0
    groups: Mapping[str, Group] = {}

    def rules(self, kind: Kind) -> Rules:
        return self.skills if kind is Kind.SKILL else self.servers


def layer_of(
    layer: LayerId, skills: Iterable[Rule], servers: Iterable[Rule], groups: Mapping[str, Group], line: int = 0
) -> Layer:
    """A layer with these rules, and those that its groups stand for."""

    def rules(kind: Kind, written: Iterable[Rule]) -> Rules:
        return Rules([*(rule for group in groups.values() for rule in group.rules(kind)), *written])

    return Layer(layer, rules(Kind.SKILL, skills), rules(Kind.SERVER, servers), line, groups)


def empty_layer(layer: LayerId) -> Layer:
    return Layer(layer, Rules(), Rules())


class Source(NamedTuple):
    """A named place that skills come from."""

    name: str
    address: str
    """With its `path`, if it has one."""
    optional: bool = False
    line: int | None = None


def source_address(value: object) -> str:
    """The address that a value under `sources` means. Its `path` goes after `//`, which every kind of source reads."""
    if not isinstance(value, dict):
        return str(value)
    address = str(value["from"])
    path = "/".join(step for step in re.split(r"[/\\]", str(value.get("path", ""))) if step not in ("", "."))
    if not path:
        return address
    if re.match(r"[.~/\\]|[A-Za-z]:[/\\]", address):
        return f"{address.rstrip('/')}/{path}"
    location = re.split("[?#]", address)[0]
    start = "" if re.search("[/:]", location.rstrip("/")) else "./"
    return f"{start}{location.rstrip('/')}//{path}{address[len(location) :]}"


class Manifest(NamedTuple):
    """All that one manifest file says."""

    path: str
    digest: str
    agents: tuple[str, ...]
    sources: Mapping[str, Source]
    base: Layer
    """The global layer."""
    profiles: Mapping[str, Layer] = {}
    projects: Mapping[str, Layer] = {}
    sessions: Mapping[str, Layer] = {}
    warnings: Sequence[Problem] = ()
    secrets: Mapping[str, Secret] = {}
    renames: Mapping[str, Mapping[str, str]] = {}
    """By source and skill, the name that `as` gives it. Rules, offers and the lock all use that name."""
    panel: bool = False
    """Whether to show the panel in the web UI of an agent that has one."""

    def installed_name(self, source: str | None, name: str) -> str:
        return self.renames.get(source or "", {}).get(name, name)

    def key_of(self, source: str, name: str) -> str:
        """The `SOURCE/NAME` to write for the skill that is installed under this name."""
        spelled = (
            rule.key for layer in self.layers for rule in layer.skills.exact.get(name, ()) if rule.source == source
        )
        return next(spelled, f"{source}/{name}")

    def folder_name(self, source: str | None, name: str) -> str | None:
        """What a `folder` in any layer says of this skill."""
        rules = (rule for layer in self.layers for rule in layer.skills.exact.get(name, ()))
        return next((rule.folder for rule in rules if rule.folder and rule.source == source), None)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def layers(self) -> list[Layer]:
        return [self.base, *self.profiles.values(), *self.projects.values(), *self.sessions.values()]

    def layer(self, layer_id: LayerId) -> Layer:
        """An empty one if the manifest lacks it."""
        return next((layer for layer in self.layers if layer.id == layer_id), None) or empty_layer(layer_id)

    def rules(self, kind: Kind) -> list[Rule]:
        """Those of every layer, with those that groups stand for."""
        return [rule for layer in self.layers for rule in layer.rules(kind).all]

    def written_rules(self, kind: Kind) -> list[Rule]:
        """The keys of this section in every layer."""
        return [rule for layer in self.layers for rule in layer.rules(kind).written.all]

    def agents_of(self, rule: Rule) -> tuple[str, ...] | None:
        """The only agents that the rule's entry is for. `per_agent` makes several rules of one entry."""
        if not rule.server or rule.agents is None:
            return rule.agents
        rules = reversed(self.layer(rule.layer).servers.written.exact.get(rule.name, [rule]))
        return tuple(agent for one in rules for agent in one.agents or ())

    @property
    def group_names(self) -> set[str]:
        return {name for layer in self.layers for name in layer.groups}

    def groups_of(self, kind: Kind, name: str, source: str | None = None, alias: str | None = None) -> list[str]:
        """The groups, of any layer, that a skill or server belongs to. `source` is the one that a skill comes from."""
        sections = (layer.rules(kind) for layer in self.layers if layer.groups)
        return sorted({rule.group for rules in sections for rule in rules.matching(name, source, alias) if rule.group})

    def stack(
        self, profile: str | None = None, project: str | None = None, sessions: Iterable[Layer] = ()
    ) -> list[Layer]:
        """The layers that hold in one place, widest first. A profile or project without a layer adds none."""
        narrower = (self.profiles.get(profile or ""), self.projects.get(project or ""), *sessions)
        return [self.base, *filter(None, narrower)]

    def stack_of(self, layer_id: LayerId) -> list[Layer]:
        """A layer, after the global one that it inherits from."""
        return [self.base] if layer_id == GLOBAL else [self.base, self.layer(layer_id)]

    def chooses(self, source: str, name: str, *, by_glob: bool = True) -> bool:
        """Whether any rule could install this skill, on any machine. The lock covers just these."""
        for layer in self.layers:
            for rule in layer.skills.matching(name, source):
                if rule.selects and (by_glob or rule.name == name):
                    return True
        return False

    @property
    def default_layer(self) -> LayerId:
        """Where edits go: the global layer, except in a team's manifest, which speaks only of its own project."""
        is_teams = "." in self.projects and not (self.base.skills.all or self.base.servers.all)
        return self.projects["."].id if is_teams else GLOBAL

    def problem(self, code: Code, rule: Rule | None, message: str, hint: str | None = None) -> Problem:
        """A problem at the line of this rule."""
        return Problem(code, message, self.path, rule.line if rule else None, hint)


def empty_manifest(path: str, agents: tuple[str, ...]) -> Manifest:
    return Manifest(path, "", agents, {}, empty_layer(GLOBAL))
