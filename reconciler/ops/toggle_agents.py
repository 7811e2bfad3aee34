"""Switching for some agents alone.

A layer has one value for a key, and that has one list of `agents`, so not every wish can be written down. A few
ways to write it are tried in turn. The first is taken that does what was asked, and changes nothing for any other
agent in any layer. Those that take an earlier switch back come first, so that off and on again restores the text.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat

from reconciler.agents.registry import spec_of
from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import on_or_off
from reconciler.core.slots import Role
from reconciler.core.tools import is_on
from reconciler.core.wording import some_of
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import own_tools
from reconciler.manifest.model import Manifest
from reconciler.manifest.server_values import switched_per_agent, variants_of, with_tools_per_agent
from reconciler.manifest.values import (
    agents_of,
    defines_server,
    flags_value,
    for_agents,
    is_flag_for_some,
    is_off,
    is_only_a_switch,
    on_outright,
    without_grants,
)
from reconciler.ops.editing import manifest_of
from reconciler.ops.names import Names
from reconciler.ops.standing import Standing, State
from reconciler.ops.toggle_denials import own_denials
from reconciler.ops.wish import Wish

_Edit = tuple[str, object]
"""A key and its new value. None removes it."""
_NAMES_SHOWN = 8


class AgentSwitch:
    """The edits for one wish in one layer. With no `agents`, it is for each that has the thing."""

    def __init__(
        self, names: Names, draft: Draft, layer: LayerId, kind: Kind, wish: Wish, agents: Sequence[str]
    ) -> None:
        self._names, self._draft, self._layer, self._kind, self._wish = names, draft, layer, kind, wish
        self._standing = Standing(names, kind)
        self._everyone = [agent.name for agent in names.reading.agents.reached_by(layer)]
        self._agents = [agent for agent in self._everyone if agent in agents or not agents]
        self._are_named = bool(agents)
        self._before = self._now = manifest_of(draft)

    def switch(self, key: str) -> list[Problem]:
        """Returns a note on what stays off."""
        source, name = self._names.split(self._kind, key)
        if is_glob(name):
            return self._switch_glob(key, source)
        self._switch_one(name, source, [agent for agent in self._agents if self._are_named or self._has(agent, name)])
        return []

    def _switch_glob(self, key: str, source: str | None) -> list[Problem]:
        """By the glob itself where that helps, and then name by name."""
        matched, staying = self._names.matched(self._kind, key), []
        was_listed = agents_of(self._value(key)) is not None
        is_taken_back = self._try_glob(key, matched) and was_listed and self._wish.on
        for name in matched:
            if is_taken_back and self._is_off_for_the_rest(name):  # it was an exception before the glob was switched
                staying += [name] if self._unmet(self._now, [name]) else []
            else:
                self._switch_one(name, source, [agent for agent in self._agents if self._could_have(agent, name)])
        message = f"off for every agent, and left so: {some_of(staying, _NAMES_SHOWN)}"
        return [Problem(Code.NO_EFFECT, message, self._draft.path)] if staying else []

    def _try_glob(self, key: str, matched: Sequence[str]) -> bool:
        unmet = self._unmet(self._now, matched)
        for edit, manifest in self._harmless([key], [], matched) if unmet else ():
            if self._unmet(manifest, matched) < unmet:
                self._make(edit, manifest)
                return True
        return False

    def _is_off_for_the_rest(self, name: str) -> bool:
        rest = [agent for agent in self._everyone if agent not in self._agents]
        return all(self._state(self._before, agent, name).on is False for agent in rest or self._agents)

    def _could_have(self, agent: str, name: str) -> bool:
        """Whether a glob means this name for the agent: it has it, or only this layer's `agents` keep it away."""
        rules = self._before.layer(self._layer).rules(self._kind).written.exact.get(name, ())
        is_kept_away = any(
            rule.defines and rule.agents and not rule.unmet(self._names.reading.machine) for rule in rules
        )
        return self._has(agent, name) or (is_kept_away and self._are_named and not self._wish.tools)

    def _switch_one(self, name: str, source: str | None, agents: Sequence[str]) -> None:
        def lacking(manifest: Manifest) -> list[str]:
            return sorted(agent for agent, _ in self._unmet(manifest, [name]) if agent in agents)

        if not lacking(self._now):
            return
        if edits := self._in_place(name, source):
            manifest = self._after(edits)
            if not lacking(manifest):
                for edit in edits:
                    self._make(edit, manifest)
                return
        for edit, manifest in self._harmless(self._keys(name), self._installing_keys(name, source), [name]):
            if not lacking(manifest):
                self._make(edit, manifest)
                return
        raise self._cannot(name, lacking(self._now)[0])

    # What a manifest comes to

    def _has(self, agent: str, name: str) -> bool:
        return self._standing.setting(self._before, self._layer, agent, name) is not None

    def _state(self, manifest: Manifest, agent: str, name: str) -> State:
        return self._standing.state(manifest, self._layer, agent, name)

    def _unmet(self, manifest: Manifest, names: Sequence[str]) -> set[tuple[str, str]]:
        """Each agent and name that would not get the wish."""
        return {
            (agent, name)
            for agent in self._agents
            for name in names
            if not self._wish.is_met(self._state(self._before, agent, name), self._state(manifest, agent, name))
            or self._leaves_a_denial(manifest, agent, name)
            or self._leaves_its_own_off(manifest, agent, name)
        }

    def _leaves_its_own_off(self, manifest: Manifest, agent: str, name: str) -> bool:
        """Only an `on` in the same layer lifts the agent's own switch. Taking back our `off` is not enough."""
        if self._wish != Wish(on=True) or (agent, name) not in self._standing.off_anyway(self._layer):
            return False
        setting = self._standing.setting(manifest, self._layer, agent, name)
        return not (setting and setting.switch and setting.switch.layer == self._layer)

    def _denied(self, agent: str, name: str) -> list[str]:
        """The tools that are wished on, and that the agent's own settings deny."""
        if not (self._wish.on and self._wish.tools and self._has(agent, name)):
            return []
        denials = own_denials(self._names.reading, self._layer, agent, name)
        return [tool for tool in self._wish.tools if not is_on(denials, tool)]

    def _leaves_a_denial(self, manifest: Manifest, agent: str, name: str) -> bool:
        rules, machine = manifest.layer(self._layer).servers, self._names.reading.machine
        return not all(own_tools(rules, agent, machine, name).get(tool) for tool in self._denied(agent, name))

    def _changes_others(self, manifest: Manifest, names: Sequence[str]) -> bool:
        layers = [one.id for one in manifest.layers] if self._layer == GLOBAL else [self._layer]
        reached_by = self._names.reading.agents.reached_by
        places = [(layer, one.name) for layer in layers for one in reached_by(layer) if one.name not in self._agents]
        return any(self._changes(manifest, layer, agent, name) for layer, agent in places for name in names)

    def _changes(self, manifest: Manifest, layer: LayerId, agent: str, name: str) -> bool:
        before, after = (self._standing.state(one, layer, agent, name) for one in (self._before, manifest))
        if before.on and after.on is None and not self._is_kept_on(agent, name):
            after = after._replace(on=True)
        return before != after

    def _is_kept_on(self, agent: str, name: str) -> bool:
        """Whether an `on` overrules the agent's own setting. If not, it can go."""
        records = self._names.reading.inputs.ownership.owned.values()
        return any(
            one.role is Role.SWITCH and one.label.agent == agent and one.label.subject == (self._kind, name)
            for one in records
        )

    # The ways to write it

    def _harmless(
        self, keys: Sequence[str], installing: Sequence[str], names: Sequence[str]
    ) -> Iterator[tuple[_Edit, Manifest]]:
        """Each edit of these keys that leaves the other agents alone, with the manifest that it leads to."""
        for edit in self._edits(keys, installing, names[0]):
            manifest = self._after([edit])
            if not self._changes_others(manifest, names):
                yield edit, manifest

    def _after(self, edits: Sequence[_Edit]) -> Manifest:
        trial = Draft(self._draft.text, self._draft.path)
        for edit in edits:
            self._write(trial, edit)
        return manifest_of(trial)

    def _in_place(self, name: str, source: str | None) -> list[_Edit]:
        """For all agents, where some have flags of their own: each of the name's rules is switched, and keeps its list."""
        keys = [key for key in self._keys(name) if self._value(key) is not None]
        if not (self._is_plainly_for_all and any(is_flag_for_some(self._value(key)) for key in keys)):
            return []
        if self._wish.on:
            keys = [key for key in keys if is_off(self._value(key))]
        elif not any("/" in key for key in keys) and self._names.sources_of(name):
            keys += self._installing_keys(name, source)
        return [(key, self._wish.written(self._value(key), self._kind)) for key in keys]

    @property
    def _is_plainly_for_all(self) -> bool:
        return not (self._are_named or self._wish.flags or self._wish.tools)

    def _edits(self, keys: Sequence[str], installing: Sequence[str], name: str) -> Iterator[_Edit]:
        there = [key for key in keys if self._value(key) is not None]
        yield from ((key, self._per_agent(key)) for key in there if variants_of(self._value(key)))
        for key in there:
            yield from zip(repeat(key), self._with_other_list(key))
        for key in (key for key in keys if key not in there):
            yield from zip(repeat(key), self._for_them_alone(self._inherited(key, name)))
        for key in there:
            old = self._start(key)
            yield from zip(
                repeat(key), (*self._for_the_rest(old), *self._for_them_alone(old), *self._with_variants(key))
            )
        for key in (key for key in installing if key not in there):
            old = self._inherited(key, name, on=True)
            values = (*self._for_them_alone(old), *self._for_the_rest(old), self._wish.written(old, self._kind))
            yield from zip(repeat(key), values)

    def _per_agent(self, key: str) -> object:
        """A server's definition, with the wish under `per_agent`."""
        if self._wish.tools:
            denied = {(agent, tool) for agent in self._agents for tool in self._denied(agent, key)}
            return with_tools_per_agent(self._value(key), self._agents, self._wish.tools, self._wish.on, denied)
        return switched_per_agent(self._value(key), self._agents, self._wish.on)

    def _with_variants(self, key: str) -> Iterator[object]:
        """A definition that is off can also come on, with a variant that is off for each other agent."""
        if not defines_server(self._value(key)):
            return
        yield self._per_agent(key)
        if self._wish == Wish(on=True):
            rest = [agent for agent in self._everyone if agent not in self._agents]
            yield switched_per_agent(self._wish.written(self._per_agent(key), self._kind), rest, on=False)

    def _start(self, key: str) -> object:
        """The key's value, without what under `per_agent` would keep it off whatever else is written."""
        return (
            self._per_agent(key) if self._wish == Wish(on=True) and variants_of(self._value(key)) else self._value(key)
        )

    def _with_other_list(self, key: str) -> Iterator[object]:
        """For a rule that has `agents`: no rule, the rule without these agents, and the rule with them."""
        old = self._start(key)
        listed = agents_of(old)
        if listed is None:
            return
        installs = self._names.split(self._kind, key)[0] is not None
        if is_only_a_switch(old) and (self._wish.on or not installs):
            yield None
        yield from self._for_the_rest(old)
        yield self._only_for(old, [*listed, *self._agents])

    def _for_the_rest(self, old: object) -> Iterator[object]:
        listed = agents_of(old)
        rest = [agent for agent in (self._everyone if listed is None else listed) if agent not in self._agents]
        if rest:
            yield self._only_for(old, rest)

    def _for_them_alone(self, old: object) -> Iterator[object]:
        new = self._wish.written(old, self._kind)
        yield self._only_for(new, self._agents)
        if self._wish.on and self._names.manifest.group_names:
            yield self._only_for(on_outright(new), self._agents)

    def _only_for(self, value: object, agents: Sequence[str]) -> object:
        listed = agents_of(value) or []
        if set(agents) == set(listed):
            return value
        if listed and self._is_plainly_for_all and is_only_a_switch(value):
            value = without_grants(value)  # they were not meant for the agents that the rule now reaches
        if set(agents) == set(self._everyone):
            return for_agents(value, self._kind, None)
        in_order = [*(agent for agent in self._everyone if agent in agents), *agents]
        return for_agents(value, self._kind, agents if set(agents) < set(listed) else list(dict.fromkeys(in_order)))

    def _keys(self, name: str) -> list[str]:
        """Strongest first, those that the layer has for the name, and the bare name."""
        rules = self._now.layer(self._layer).skills.written.exact.get(name, []) if self._kind is Kind.SKILL else []
        keys = [rule.key for rule in rules]
        return keys if any(not rule.source for rule in rules) else [*keys, name]

    def _installing_keys(self, name: str, source: str | None) -> list[str]:
        if self._kind is not Kind.SKILL:
            return []
        sources = [source] if source else self._names.sources_of(name) or self._names.offering(name)
        return [self._now.key_of(sources[0], name)] if len(sources) == 1 else []

    def _inherited(self, key: str, name: str, *, on: bool = False) -> object:
        """A new rule beats the layer's others, so it starts from the flags that they give."""
        is_exact = self._kind is Kind.SKILL and not is_glob(key)
        if not (is_exact and (on or self._wish.flags)):
            return None
        states = (self._state(self._before, agent, name) for agent in [*self._agents, *(self._everyone if on else ())])
        state = next((state for state in states if state.on is not False or not on), State(True, None, None))
        return flags_value(state.model, state.user)

    def _value(self, key: str) -> object:
        return self._draft.section(self._layer, self._kind).get(key)

    def _write(self, draft: Draft, edit: _Edit) -> None:
        key, value = edit
        if value is None:
            draft.remove(self._layer, self._kind, key)
        else:
            draft.set(self._layer, self._kind, key, value)

    def _make(self, edit: _Edit, manifest: Manifest) -> None:
        self._write(self._draft, edit)
        self._now = manifest

    def _cannot(self, name: str, agent: str) -> Failure:
        title, thing, path = spec_of(agent).title, f"{self._kind.noun} {name}", self._draft.path
        is_defined = any(rule.defines for rule in self._names.mentions(name, self._kind))
        if not (is_defined or self._has(agent, name) or self._names.offering(name)):
            message = f"{title} has no {thing}, and the manifest does not define it"
            return Failure(Code.NOT_MANAGED, message, path, remedies=[Fix.IMPORT.of(name)])
        what = f"tools of {thing}" if self._wish.tools else thing
        message = f"layer {self._layer} cannot switch {what} {on_or_off(self._wish.on)} for {title} alone"
        return Failure(
            Code.UNSUPPORTED, f"{message}, since an entry has one list of `agents`", path, hint=self._way_out()
        )

    def _way_out(self) -> str:
        ways = ["Switch it for every agent"]
        if self._layer == GLOBAL:
            ways.append("switch it for this agent in one project")
        if self._kind is Kind.SERVER:
            ways.append("define the server again under another name, and give each definition its own `agents`")
        else:
            ways.append("change its `agents` and `when` by hand")
        return f"{', '.join(ways[:-1])}, or {ways[-1]}."
