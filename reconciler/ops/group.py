"""group: define, extend or shrink a group. Also what `enable`, `disable` and `remove` need to know of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure, Fix, Problem, unknown_name
from reconciler.core.skills import on_or_off
from reconciler.core.wording import some_of
from reconciler.engine.pending import plan_switch
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.load import PLAIN_NAME
from reconciler.manifest.model import Group, Manifest, Rule
from reconciler.manifest.values import conditions_of, is_plainly_on, switch_value
from reconciler.ops.editing import EditRequest, manifest_of
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.standing import Standing, State

_NAMES_SHOWN = 8
_HOW_TO_FOLLOW = "For a member to follow its group, take its `on`, `off` or `enabled` out of the manifest."


@dataclass(frozen=True)
class EditGroup(EditRequest):
    """Put these names and globs into a group, which is on if it is new. With `remove`, take them out of it."""

    name: str
    members: tuple[str, ...]
    kind: Kind | None = None
    remove: bool = False

    @property
    def command(self) -> str:
        return " ".join(["group", self.name, *self.members])

    def propose(self, reading: Reading) -> Proposal:
        if not PLAIN_NAME.fullmatch(self.name):
            raise Failure(Code.USAGE, "that cannot name a group", hint="Use letters, digits, `.`, `_` and `-`.")
        if not self.members:
            raise Failure(Code.USAGE, "a group needs a member")
        chosen, draft = reading.chosen_layer(self.layer), reading.draft()
        names = Names(reading, chosen or reading.manifest.default_layer)
        if self.remove and self.name not in names.manifest.group_names:
            raise unknown_name("group", self.name, names.manifest.group_names)
        layer = chosen or layer_for_group(names, self.name, None)
        self._repeat_wider_definition(names.manifest, draft, layer)
        for member in self.members:
            (self._take_out if self.remove else self._put_in)(names, draft, layer, member)
        if self.remove:
            _keep_installed(names, draft, self.name)
        if self.save_only:
            return self.proposal(reading, ManifestEdit(draft))
        return Proposal(self, reading.workspace, plan_switch(reading, ManifestEdit(draft), self.overwrite))

    def _repeat_wider_definition(self, manifest: Manifest, draft: Draft, layer: LayerId) -> None:
        """A definition replaces the global one whole, so it starts with the same members and state."""
        own, wider = manifest.layer(layer).groups.get(self.name), manifest.base.groups.get(self.name)
        if not wider or (own and own.is_definition):
            return
        if not own and (state := conditions_of(draft.section(GLOBAL, Kind.GROUP)[self.name])):
            draft.set(layer, Kind.GROUP, self.name, state)
        for kind, members in wider.members.items():
            for member in members if kind is Kind.SERVER or not layer.profile else ():
                draft.add_member(layer, self.name, kind, member.key)

    def _put_in(self, names: Names, draft: Draft, layer: LayerId, member: str) -> None:
        if member in names.manifest.group_names and member not in names.all():
            raise Failure(Code.USAGE, f"{member} is a group, and a group holds only skills and servers")
        kinds = names.kinds(member, self.kind)
        if layer.profile and Kind.SERVER not in kinds:
            raise skill_in_profile()
        for kind in [Kind.SERVER] if layer.profile else kinds:
            key = member if is_glob(member) else _absorbed(names, draft, layer, kind, names.spelled(member, kind))
            source, name = names.split(kind, key)
            listed = [names.split(kind, one) for one in draft.members(layer, self.name, kind)]
            if not any(name == other and source in (None, its_source) for its_source, other in listed):
                draft.add_member(layer, self.name, kind, key)

    def _take_out(self, names: Names, draft: Draft, layer: LayerId, member: str) -> None:
        listed = [
            (kind, rule)
            for kind, rules in group_in(names, self.name, layer).members.items()
            for rule in rules
            if self.kind in (None, kind)
        ]
        leaving = [(kind, rule) for kind, rule in listed if member in (rule.key, rule.name)]
        if not leaving:
            keys = ", ".join(rule.key for _, rule in listed) or "nothing"
            raise Failure(Code.UNKNOWN_NAME, f"group {self.name} does not list {member}", hint=f"It lists {keys}.")
        for kind, rule in leaving:
            draft.remove_member(layer, self.name, kind, rule.key)


def _absorbed(names: Names, draft: Draft, layer: LayerId, kind: Kind, typed: str) -> str:
    """The key for a new member. Its plain `on` would beat the group, so that goes, and the group installs it instead."""
    source, name = names.split(kind, typed)
    if source and source in names.manifest.sources and source not in names.offering(name) and names.offered:
        raise unknown_name("skill", typed, (f"{skill.source}/{skill.name}" for skill in names.offered))
    key = typed if source or kind is Kind.SERVER else names.installing_key(name, layer) or typed
    for rule in names.manifest.layer(layer).rules(kind).written.exact.get(name, ()):
        is_same = not source or rule.source in (None, source)
        if is_same and is_plainly_on(draft.section(layer, kind).get(rule.key)):
            draft.remove(layer, kind, rule.key)
            key = rule.key if rule.source else key
    return key


def _defining_layers(manifest: Manifest, name: str) -> list[LayerId]:
    return [layer.id for layer in manifest.layers if name in layer.groups and layer.groups[name].is_definition]


def layer_for_group(names: Names, name: str, chosen: LayerId | None) -> LayerId:
    """The chosen layer, or else the default one, unless only another has the group."""
    defining, layer = _defining_layers(names.manifest, name), chosen or names.manifest.default_layer
    if not defining or layer in defining or GLOBAL in defining:
        return layer
    if chosen or len(defining) > 1:
        message = f"group {name} is defined only in {' and '.join(map(str, defining))}"
        raise Failure(Code.AMBIGUOUS_NAME, message, remedies=[Fix.CHOOSE_LAYER.of()])
    return defining[0]


def group_in(names: Names, name: str, layer: LayerId) -> Group:
    """The group as a layer has it, or inherits it."""
    stack = names.manifest.stack_of(layer_for_group(names, name, layer))
    return next(one.groups[name] for one in reversed(stack) if name in one.groups)


def held_back(
    names: Names, manifest: Manifest, name: str, layer: LayerId, agents: Sequence[str], *, on: bool
) -> Iterator[Problem]:
    """Notes on the members that do not follow a group which `manifest` has just switched."""
    held: dict[str | None, dict[str, Rule]] = {}
    for member, rule in _switches_of_members(names, manifest, name, layer, agents):
        if rule.on is not on and rule.group != name:
            held.setdefault(rule.group, {})[member] = rule
    for group, rules in held.items():
        cause = f"by group {group}" if group else "by an entry of its own"
        message = f"still {on_or_off(not on)}, {cause}: {some_of(list(rules), _NAMES_SHOWN)}"
        hint = "A member of two groups is on if either is." if group else _HOW_TO_FOLLOW
        yield manifest.problem(Code.OVERRIDDEN, next(iter(rules.values())), message, hint)


def _switches_of_members(
    names: Names, manifest: Manifest, name: str, layer: LayerId, agents: Sequence[str]
) -> Iterator[tuple[str, Rule]]:
    """The name of each member, with the rule that switches it for each agent that has it."""
    reached = agents or [agent.name for agent in names.reading.agents.reached_by(layer)]
    for kind, members in group_in(names, name, layer).members.items():
        if layer.profile and kind is Kind.SKILL:
            continue
        standing = Standing(names, kind)
        for member in (one for rule in members for one in names.matched(kind, rule.key)):
            settings = (standing.setting(manifest, layer, agent, member) for agent in reached)
            yield from ((member, setting.switch) for setting in settings if setting and setting.switch)


def remove_group(names: Names, draft: Draft, name: str, layer: LayerId | None) -> None:
    """From one layer, or from all. Its members stay."""
    manifest = names.manifest
    holders = {one.id: one.groups[name] for one in manifest.layers if name in one.groups}
    if layer and layer not in holders:
        raise Failure(Code.NOT_MANAGED, f"group {name} is not in {layer}", remedies=[Fix.DISABLE.of(name)])
    for holder, group in holders.items():
        if layer in (None, holder) or (layer == GLOBAL and not group.is_definition):
            draft.remove(holder, Kind.GROUP, name)
    if not layer or holders[layer].is_definition:
        _keep_installed(names, draft, name)


def _keep_installed(names: Names, draft: Draft, group: str) -> None:
    """Give an entry of its own to each skill that only this group installed, and that has now left it."""
    old, machine = names.manifest, names.reading.machine

    def is_installed(manifest: Manifest, rule: Rule) -> bool:
        stack = [layer.skills for layer in manifest.stack_of(rule.layer)]
        settings = (inherit(stack, agent, machine, rule.name, rule.source) for agent in old.agents)
        return any(setting.definition and State.of(setting).on for setting in settings)

    saved, new = names.reading.draft(), manifest_of(draft)
    for rule in (rule for rule in old.rules(Kind.SKILL) if rule.group == group and rule.source and rule.on):
        is_lost = is_installed(old, rule) and not is_installed(new, rule)
        is_in_other_group = set(new.groups_of(Kind.SKILL, rule.name, rule.source)) - {group}
        if is_lost and not is_in_other_group:
            conditions = conditions_of(saved.section(rule.layer, Kind.GROUP)[group])
            draft.set_if_absent(rule.layer, Kind.SKILL, rule.key, conditions or switch_value(True))
            new = manifest_of(draft)
