"""run: launch an agent with session layers, for that launch only."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.registry import DEFAULT_AGENT, agents_with, spec_of
from reconciler.core.layers import LAYERED_KINDS, Kind, LayerId, LayerKind, noun_for
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem, did_you_mean, raise_all, unknown_name
from reconciler.core.repeats import said_once
from reconciler.desired.session import SessionPlan
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.files import mark
from reconciler.engine.scratch import fill, scratch_folder
from reconciler.manifest.model import BUILTIN, Group, Layer, Manifest, Rule, Source, layer_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.workspace import AGENT_NAMES
from reconciler.sources.available import Available
from reconciler.sources.opening import Uncached

_TYPED = LayerId(LayerKind.SESSION, "(command line)")


class Launch(NamedTuple):
    """A launch that is ready to start."""

    machine: Machine
    command: Sequence[str]
    plan: SessionPlan
    notes: Sequence[Problem]
    warnings: Sequence[Problem]

    @contextmanager
    def prepared(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The command and environment to start, whose files exist while this is open."""
        session = self.plan.session
        assert session
        mark(map(SecretStore(self.machine.state).mark_of, session.guarded_recipes))
        with scratch_folder(self.machine) as folder:
            fill(session.files(folder, self.plan.skill_contents()))
            yield session.command(self.command, folder), {**self.machine.env, **session.variables()}


@dataclass(frozen=True)
class Run(Query[Launch]):
    """Prepare `words`, which start an agent, with a session of the manifest and some more switches and skills."""

    words: tuple[str, ...]
    session: str | None = None
    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    """To bring in, as `SOURCE@SKILL`."""
    offline: bool = False

    def answer(self, reading: Reading) -> Launch:
        if both := set(self.on) & set(self.off):
            raise Failure(Code.USAGE, f"{min(both)} is named to be switched both on and off")
        name = _agent_started_by(self.words)
        reading.require_trust()
        agent, named = reading.agents[name], [reading.session(self.session)] if self.session else []
        folder, profile = reading.folder(None), agent.servers.profile_of(self.words)
        manifest, typed = self._typed_layer(reading, reading.inputs.projects.stack_at(folder, profile, named))
        layers = [*named, typed]
        sources = reading.sources(Uncached.FAIL if self.offline else Uncached.FETCH)
        available = sources.open(manifest) if any(layer.skills.all for layer in layers) else Available()
        plan = SessionPlan(agent, available, layers, folder, profile)
        raise_all(plan.problems.errors)
        if plan.session and plan.session.guarded_recipes:
            reading.require_applied()
        known = _known_names(plan, manifest, available)
        for rule in typed.servers.written.all:
            _require_effect(reading, plan, rule, known[Kind.SKILL] | known[Kind.SERVER])
        notes = [note for layer in named for note in _unmatched(reading, name, layer, known)]
        return Launch(reading.machine, self.words, plan, notes, said_once(plan.problems.warnings))

    def _typed_layer(self, reading: Reading, stack: Sequence[Layer]) -> tuple[Manifest, Layer]:
        """A layer from the request's own switches and skills, and the manifest with that layer and its sources."""
        manifest, sources = reading.manifest, dict(reading.manifest.sources)
        typed, group_names = dict.fromkeys(self.off, False) | dict.fromkeys(self.on, True), manifest.group_names
        groups = {key: _group(stack, key, on) for key, on in typed.items() if key in group_names}
        switches = [_switch(key, on, sources) for key, on in typed.items() if key not in groups]
        brought = [rule for target in self.skills for rule in _brought(reading, target, sources)]
        switches = [rule._replace(name=manifest.installed_name(rule.source, rule.name)) for rule in switches]
        servers = [rule for rule in switches if not rule.source]
        layer = layer_of(_TYPED, [*switches, *brought], servers, groups)
        return manifest._replace(sources=sources, sessions={**manifest.sessions, _TYPED.key: layer}), layer


def _agent_started_by(words: Sequence[str]) -> str:
    """An unknown program may be a wrapper around the usual agent."""
    programs = (word for word in words if not re.fullmatch(r"npx|bunx|env|-.*|\w+=.*", word))
    match = re.match(r"(?:.*[/\\])?(\w+)(?:-code|-cli|-agent)?(?:[.@][\w.-]+)?$", next(programs, ""))
    name = match[1] if match and match[1] in AGENT_NAMES else DEFAULT_AGENT
    if LayerKind.SESSION not in spec_of(name).layers:
        message = f"sessions are for {' and '.join(agents_with(LayerKind.SESSION))}, and {name} cannot take one"
        raise Failure(Code.UNSUPPORTED, message, remedies=[Fix.ENABLE_IN_PROJECT.of()])
    return name


def _group(stack: Sequence[Layer], name: str, on: bool) -> Group:
    """A switch for the group as the narrowest layer has it."""
    defined = [layer.groups[name] for layer in stack if name in layer.groups and layer.groups[name].is_definition]
    if not defined:
        message = f"group {name} is defined only in a layer that this launch does not have"
        raise Failure(Code.UNKNOWN_NAME, message, hint="Launch it from there, or define the group in the global layer.")
    return Group(Rule(name, name, _TYPED, 0, on), defined[-1].members)


def _switch(key: str, on: bool, sources: dict[str, Source]) -> Rule:
    source, _, name = key.rpartition("/")
    if source == BUILTIN:
        sources.setdefault(source, Source(source, source))
    if source and source not in sources:
        raise unknown_name("source", source, sources, otherwise=[Fix.BRING_SKILL])
    return Rule(key, name, _TYPED, 0, on, source or None)


def _brought(reading: Reading, target: str, sources: dict[str, Source]) -> list[Rule]:
    from reconciler.ops.skill_targets import parse_skill_target

    address, _, skill = parse_skill_target(reading, target)
    source = next((name for name, known in sources.items() if known.address == address), address)
    sources.setdefault(source, Source(source, address))
    skill = skill and reading.manifest.installed_name(source, skill)
    taking = Rule(target, skill or "*", _TYPED, 0, True, source)
    # It takes the place of any other skill of its name.
    return [Rule(skill, skill, _TYPED, 0, False), taking] if skill else [taking]


def _known_names(plan: SessionPlan, manifest: Manifest, available: Available) -> dict[Kind, set[str]]:
    assert plan.session
    return {
        Kind.SKILL: {*plan.skills, *(skill.name for skill in available.chosen)},
        Kind.SERVER: {*plan.session.servers, *(rule.name for rule in manifest.rules(Kind.SERVER) if rule.server)},
    }


def _require_effect(reading: Reading, plan: SessionPlan, typed: Rule, known: set[str]) -> None:
    """Refuse a switch that would do nothing."""
    assert plan.session
    name = typed.name
    if typed.on and name not in plan.skills and name not in plan.session.available:
        for rule in (rule for layer in plan.stack for rule in (*layer.servers.conditional, *layer.skills.conditional)):
            is_about_it = rule.name == name or (rule.source and rule.matches(name) and name in known)
            if is_about_it and (unmet := rule.unmet(reading.machine)):
                message = f"{name} cannot be switched on, because its `when` does not hold: {unmet}"
                raise Failure(
                    *reading.manifest.problem(Code.NO_EFFECT, rule, message, "Meet the condition, or take it out.")
                )
    if not any(map(typed.matches, known)):
        raise unknown_name(
            noun_for(None), name, known | reading.manifest.group_names, otherwise=[Fix.LIST, Fix.BRING_SKILL]
        )


def _unmatched(reading: Reading, agent: str, session: Layer, known: Mapping[Kind, set[str]]) -> Iterator[Problem]:
    """No error, since the manifest may serve a machine that has them."""
    for kind in LAYERED_KINDS:
        for rule in session.rules(kind).all:
            is_switch = not rule.source and rule.applies(agent, reading.machine)
            if is_switch and not any(map(rule.matches, known[kind])):
                message, hint = f"{rule.key} matches no {kind.noun} here", did_you_mean(rule.name, known[kind])
                yield reading.manifest.problem(Code.NO_EFFECT, rule, message, hint)
