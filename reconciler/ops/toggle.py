"""enable and disable: switch skills, servers and groups by name or glob."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reconciler.agents.registry import spec_of
from reconciler.core.changes import WRITING
from reconciler.core.layers import LAYERED_KINDS, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure, Fix, Problem, did_you_mean
from reconciler.engine.pending import plan_switch
from reconciler.engine.plan import Plan
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Layer, Rule
from reconciler.manifest.values import with_flags_against_group
from reconciler.ops.editing import EditRequest, citing_saved_lines
from reconciler.ops.group import group_in, held_back, layer_for_group
from reconciler.ops.membership import Membership
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.toggle_agents import AgentSwitch
from reconciler.ops.toggle_denials import left_by_globs
from reconciler.ops.toggle_glob import GlobSwitch
from reconciler.ops.wish import Wish
from reconciler.ops.workspace import AGENT_NAMES


@dataclass(frozen=True)
class Toggle(EditRequest):
    """Switch these names on or off. With `flags`, set only those flags of skills, and with `tools`, those of servers."""

    names: tuple[str, ...]
    on: bool
    flags: tuple[Literal["model", "user"], ...] = ()
    kind: Kind | None = None
    tools: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    """Only for these. With none, for all."""

    @property
    def command(self) -> str:
        return " ".join(["enable" if self.on else "disable", *self.names])

    @property
    def _wish(self) -> Wish:
        return Wish(self.on, self.flags, self.tools)

    def propose(self, reading: Reading) -> Proposal:
        if self.tools and (self.flags or self.kind is Kind.SKILL):
            raise Failure(Code.USAGE, "only a server has tools")
        chosen, draft = reading.chosen_layer(self.layer), reading.draft()
        usual = chosen or reading.manifest.default_layer
        names = Names(reading, usual)
        self._check_agents(reading, usual)
        notes: list[Problem] = []
        groups: dict[str, LayerId] = {}
        servers: list[tuple[LayerId, str]] = []
        for name in self.names:
            for kind, key in self._targets(names, name, chosen):
                if kind is Kind.GROUP:
                    layer = groups[key] = layer_for_group(names, key, chosen)
                else:
                    layer = chosen or self._own_layer(names, key, kind)
                notes += self._switch(names, draft, layer, kind, key)
                servers += [(layer, one) for one in names.matched(kind, key)] if self.tools and self.on else []
        if self._wish == Wish(on=True) and not self.agents and draft.text == reading.text:
            notes += _kept_from_agents(names, self.names, usual)
        plan = self._plan(names, draft, groups)
        for name, layer in groups.items():
            notes += held_back(names, plan.manifest, name, layer, self.agents, on=self.on)
        for layer, name in servers:
            notes += left_by_globs(reading, plan.manifest, layer, name, self.tools, self.agents)
        notes += _short_of_subfolders(reading, plan) if self.tools else ()
        return Proposal(self, reading.workspace, plan).saying(notes=notes)

    def _plan(self, names: Names, draft: Draft, groups: Mapping[str, LayerId]) -> Plan:
        members = (group_in(names, name, layer).members.values() for name, layer in groups.items())
        edit = ManifestEdit(draft, [*self.names, *(rule.name for each in members for rules in each for rule in rules)])
        try:
            with citing_saved_lines(names.reading, draft):
                if self.save_only:
                    return plan_save(names.reading, edit)
                return plan_switch(names.reading, edit, self.overwrite, of_tools=bool(self.tools))
        except Failure as failure:
            failure.problems = list(map(_as_a_request, failure.problems))
            raise

    def _check_agents(self, reading: Reading, layer: LayerId) -> None:
        reached = [agent.name for agent in reading.agents.reached_by(layer)] if self.agents else []
        for agent in (agent for agent in self.agents if agent not in reached):
            if agent not in AGENT_NAMES:
                raise Failure(Code.UNKNOWN_NAME, f"there is no agent {agent}", hint=did_you_mean(agent, AGENT_NAMES))
            if layer.profile or layer.session:
                message = f"{spec_of(agent).title} has no {layer.kind}s"
                raise Failure(Code.UNSUPPORTED, message, hint="Choose a project, or no layer.")
            message = f"{agent} is not one of the manifest's agents"
            raise Failure(Code.NOT_MANAGED, message, reading.path, hint="Add it to `agents` at the top.")

    def _targets(self, names: Names, name: str, chosen: LayerId | None) -> list[tuple[Kind, str]]:
        """The keys that a name stands for. A group has no flags or tools, so those are set on its members."""
        if not names.is_group(name, self.kind):
            return [(kind, name if is_glob(name) else names.spelled(name, kind)) for kind in self._kinds(names, name)]
        if not (self.flags or self.tools):
            return [(Kind.GROUP, name)]
        kind = Kind.SKILL if self.flags else Kind.SERVER
        members = group_in(names, name, layer_for_group(names, name, chosen)).members.get(kind, ())
        targets = [(kind, one) for member in members for one in names.matched(kind, member.key)]
        if not targets:
            raise Failure(Code.USAGE, f"group {name} has no {kind.noun}s")
        if self.flags and self.layer.profile:
            raise skill_in_profile()
        return targets

    def _kinds(self, names: Names, name: str) -> list[Kind]:
        if self.tools:
            return names.kinds(name, Kind.SERVER)
        kinds = names.kinds(name, Kind.SKILL if self.flags else self.kind)
        if self.layer.profile and Kind.SERVER not in kinds:
            raise skill_in_profile()
        return [Kind.SERVER] if self.layer.profile else kinds

    def _own_layer(self, names: Names, name: str, kind: Kind) -> LayerId:
        """The default layer, unless a switch there would do nothing because only another layer has the thing."""
        default = names.manifest.default_layer
        defining = list(dict.fromkeys(rule.layer for rule in names.mentions(name, kind) if rule.defines))
        if not defining or default in defining or (self.on and kind is Kind.SKILL):
            return default
        if names.is_here(kind, name.rpartition("/")[2], default):
            return default
        if len(defining) > 1:
            message = f"{name} is in {' and '.join(map(str, defining))}"
            raise Failure(Code.AMBIGUOUS_NAME, message, remedies=[Fix.CHOOSE_LAYER.of()])
        return defining[0]

    def _switch(self, names: Names, draft: Draft, layer: LayerId, kind: Kind, key: str) -> list[Problem]:
        """Returns notes on what stays as it was."""
        if self.agents or _is_switched_by_agent(names, layer, kind, key):
            return AgentSwitch(names, draft, layer, kind, self._wish, self.agents).switch(key)
        if kind is Kind.GROUP:
            draft.set(layer, kind, key, self._wish.written(draft.section(layer, kind).get(key), kind))
        elif self.tools:
            for tool in self.tools:
                draft.switch_tool(layer, key, tool, self.on)
        elif is_glob(key.rpartition("/")[2]):
            return GlobSwitch(names, draft, layer, kind, key).switch(self.on, self.flags)
        else:
            for one in self._keys(names, layer, key) if kind is Kind.SKILL else [key]:
                self._switch_key(draft, Membership(names, layer, kind), layer, kind, one)
        return []

    def _switch_key(self, draft: Draft, groups: Membership, layer: LayerId, kind: Kind, key: str) -> None:
        old = draft.section(layer, kind).get(key)
        if self.on and not self.flags:
            groups.switch_on(draft, key)
        elif self.flags and groups.holding(key, on=False):
            draft.set(layer, kind, key, with_flags_against_group(old, self.flags, self.on))
        else:
            draft.set(layer, kind, key, self._wish.written(old, kind))

    def _keys(self, names: Names, layer: LayerId, name: str) -> list[str]:
        """The keys to set for a skill, so that no stronger rule in the layer undoes the switch."""
        source, _, bare = name.rpartition("/")
        rules = _exact_rules(names.manifest.layer(layer), source, bare)
        installs = any(rule.source for rule in rules)
        if source and not installs:
            return [name]
        keys = [rule.key for rule in rules[:1]]
        if installs and not source and self._wish != Wish(on=True) and names.unmanaged(Kind.SKILL, name):
            # `SOURCE/NAME` does not reach a skill of that name that is already there. A later bare name reaches both.
            return [*keys, name] if any(rule.key == name for rule in rules[1:]) else [name]
        installing = names.installing_key(name, layer) if self.on and not installs else None
        return [installing, *keys] if installing else keys or [name]


def _exact_rules(layer: Layer, source: str, name: str) -> list[Rule]:
    """Strongest first, those that switch a skill by its name."""
    rules = layer.skills.written.exact.get(name, [])
    return [rule for rule in rules if not rule.leaves_out and (not source or rule.source in (source, None))]


def _kept_from_agents(names: Names, typed: Sequence[str], layer: LayerId) -> Iterator[Problem]:
    """Says why switching on has changed nothing, where a definition's `agents` or `per_agent` keep it from some."""
    manifest = names.manifest
    for rule in (rule for rule in _definitions(manifest.layer(layer)) if rule.key in typed or rule.name in typed):
        listed = manifest.agents_of(rule)
        kept = [("agents", agent) for agent in manifest.agents if listed and agent not in listed]
        if rule.server and rule.on is False:
            kept += [("per_agent", agent) for agent in manifest.agents if agent in (rule.agents or ())]
        for key, agent in kept[:1]:
            problem = manifest.problem(Code.NO_EFFECT, rule, f"`{key}` keeps {rule.key} from {agent}")
            yield problem._replace(remedies=(Fix.ENABLE_FOR_AGENT.of(rule.key, agent),))


def _as_a_request(problem: Problem) -> Problem:
    """An entry that is not saved yet has no line, and cannot be narrowed by hand."""
    remedies = (
        Fix.ONLY_FOR_AGENTS.of(*one.subjects) if one.fix is Fix.NARROW_ENTRY else one for one in problem.remedies
    )
    return problem if problem.line else problem._replace(remedies=tuple(remedies))


def _short_of_subfolders(reading: Reading, plan: Plan) -> Iterator[Problem]:
    """Says where a project's tool switches hold only in its own folder."""
    written = {change.label[:2] for change in plan.report.changes if change.action in WRITING}
    agents = reading.agents_for(plan.manifest, reading.ledger)
    for project in agents.inputs.projects.present:
        reached = (agent for agent in agents.managed if (agent.name, project.layer.id) in written)
        if titles := [agent.title for agent in reached if not agent.servers.covers_subfolders(project)]:
            folder = reading.machine.short(project.path)
            yield Problem(
                Code.UNSUPPORTED, f"in {', '.join(titles)} this holds in {folder} itself, not in its subfolders"
            )


def _definitions(layer: Layer) -> list[Rule]:
    groups = [group.switch for group in layer.groups.values() if group.is_definition]
    return [*groups, *(rule for kind in LAYERED_KINDS for rule in layer.rules(kind).written.all if rule.defines)]


def _is_switched_by_agent(names: Names, layer: LayerId, kind: Kind, key: str) -> bool:
    """Whether the layer has a mere switch for some agents, which would keep a new value from reaching the others."""
    own = names.manifest.layer(layer)
    if kind is Kind.GROUP:
        return key in own.groups and not own.groups[key].is_definition and bool(own.groups[key].switch.agents)
    name = names.split(kind, key)[1]
    return any(rule.name == name and rule.agents and not rule.defines for rule in own.rules(kind).written.all)
