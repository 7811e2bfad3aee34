"""A loaded manifest, and inheritance between its layers. No I/O."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from reconciler.core.layers import GLOBAL
from reconciler.core.machine import Machine
from reconciler.core.problems import Problem
from reconciler.core.references import Ref, escape, parse, unparse
from reconciler.core.servers import Js, Server, Value
from reconciler.core.skills import OFF, ON, Flags

MANIFEST = "skillmcp.yaml"
DEFAULT_AGENTS = ("dsh",)


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


def slug(text: str) -> str:
    """Any text as a name that a skill or a source may have."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


class When(NamedTuple):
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
    """One entry under `skills` or `mcp`."""

    key: str
    name: str
    layer: str
    line: int
    on: bool | None
    """None where the entry only sets flags."""
    source: str | None = None
    model: bool | None = None
    user: bool | None = None
    server: Server | None = None
    when: When | None = None
    agents: tuple[str, ...] | None = None

    def matches(self, name: str) -> bool:
        return self.name == name or self.name == "*" or (is_glob(self.name) and fnmatchcase(name, self.name))

    def applies(self, agent: str, machine: Machine) -> bool:
        return (self.agents is None or agent in self.agents) and not (self.when and self.when.unmet(machine))


class Rules:
    """The entries of one section of one layer."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.all = list(rules)
        self.conditional = [rule for rule in self.all if rule.when]
        self._globs = [rule for rule in reversed(self.all) if is_glob(rule.name)]
        self._exact: dict[str, list[Rule]] = {}
        for rule in reversed(self.all):
            if not is_glob(rule.name):
                self._exact.setdefault(rule.name, []).append(rule)

    def matching(self, name: str, source: str | None = None) -> list[Rule]:
        """Strongest first: an exact name beats a glob, and a later entry beats an earlier one."""
        found = [rule for rule in self._globs if rule.source in (None, source) and rule.matches(name)]
        if name in self._exact:
            found[:0] = [rule for rule in self._exact[name] if rule.source in (None, source)]
        return found


class Layer(NamedTuple):
    name: str
    """`global`, or the kind and key, as in `project:~/code/api`."""
    skills: Rules
    mcp: Rules
    line: int = 0

    def rules(self, kind: str) -> Rules:
        """The section for `skill` or for `mcp`."""
        return self.skills if kind == "skill" else self.mcp


class Source(NamedTuple):
    name: str
    address: str
    optional: bool = False
    line: int | None = None


class Manifest(NamedTuple):
    path: str
    digest: str
    agents: tuple[str, ...]
    sources: Mapping[str, Source]
    base: Layer
    profiles: Mapping[str, Layer] = {}
    projects: Mapping[str, Layer] = {}
    sessions: Mapping[str, Layer] = {}
    warnings: Sequence[Problem] = ()

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def layers(self) -> list[Layer]:
        return [self.base, *self.profiles.values(), *self.projects.values(), *self.sessions.values()]

    def stack(
        self, profile: str | None = None, project: str | None = None, sessions: Iterable[Layer] = ()
    ) -> list[Layer]:
        """The layers that hold in one place, widest first. A profile or project without a layer adds none."""
        narrower = (self.profiles.get(profile or ""), self.projects.get(project or ""), *sessions)
        return [self.base, *filter(None, narrower)]

    def agents_in(self, layer: str) -> tuple[str, ...]:
        """The agents that a layer reaches: profiles and sessions are dsh's."""
        return ("dsh",) if layer.startswith(("profile:", "session:")) else self.agents

    def chooses(self, source: str, name: str, *, by_glob: bool = True) -> bool:
        """Whether any entry could install this skill, on any machine. The lock covers just these."""
        return any(
            _selects(rule) and (by_glob or rule.name == name)
            for layer in self.layers
            for rule in layer.skills.matching(name, source)
        )


def empty_manifest(path: str) -> Manifest:
    return Manifest(path, "", DEFAULT_AGENTS, {}, Layer(GLOBAL, Rules(), Rules()))


def _selects(rule: Rule) -> bool:
    return rule.source is not None and (rule.on is not False or not is_glob(rule.name))


class Setting(NamedTuple):
    """The entry that decided each value, which carries its layer and line. None leaves a value alone."""

    switch: Rule | None = None
    model: Rule | None = None
    user: Rule | None = None
    definition: Rule | None = None
    """The entry that defines the server, or takes the skill from its source."""

    @property
    def on(self) -> bool | None:
        return self.switch.on if self.switch else None

    def flags(self, original: Flags) -> Flags:
        """`on` reveals a skill that is wholly off, and otherwise keeps what its author chose."""
        if self.switch:
            original = OFF if not self.switch.on else ON if original == OFF else original
        if not (self.model or self.user):
            return original
        return Flags(
            bool(self.model.model) if self.model else original.model,
            bool(self.user.user) if self.user else original.user,
        )

    def decided_in(self, layer: Layer) -> bool:
        return any(rule and rule.layer == layer.name for rule in self)


UNSET = Setting()


def inherit(stack: Iterable[Rules], agent: str, machine: Machine, name: str, source: str | None = None) -> Setting:
    """What the layers in `stack`, widest first, say about one skill or server."""
    switch = model = user = definition = None
    for rules in stack:
        winner, narrowed = None, False
        for rule in rules.matching(name, source) if rules.all else ():
            if not rule.applies(agent, machine):
                # `mine/x: {when: ...}` also keeps `mine/*` from installing x where it does not hold.
                narrowed = narrowed or rule.source is not None
            elif not (narrowed and rule.source):
                winner = winner or rule
                if rule.server or _selects(rule):
                    definition = rule
                    break
        if not winner:
            continue
        if winner.on is not None:
            switch, model, user = winner, None, None
        elif winner.source and not (switch and switch.on):
            switch = winner._replace(on=True)
        model = winner if winner.model is not None else model
        user = winner if winner.user is not None else user
    return Setting(switch, model, user, definition) if switch or model or user else UNSET


def localized(server: Server, folder: str, machine: Machine) -> Server:
    """A definition with `~/`, `${MANIFEST_DIR}` and relative paths expanded for this machine."""

    def expand(field: str, value: Value) -> Value:
        if isinstance(value, Js):
            return value
        if "${MANIFEST_DIR" in value:
            value = unparse(folder if isinstance(p, Ref) and p.name == "MANIFEST_DIR" else p for p in parse(value))
        if value.startswith("~/") or (field == "cwd" and value == "~"):
            return escape(machine.home) + value[1:]
        if field in ("command", "cwd") and (value.startswith(("./", "../")) or value in (".", "..")):
            return os.path.normpath(os.path.join(escape(folder), value))
        return value

    return server.map(expand)
