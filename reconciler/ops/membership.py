"""How a skill or server stands to its groups, for the commands that are about it alone."""

from collections.abc import Sequence

from reconciler.core.layers import Kind, LayerId, is_glob
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Layer, Rule, Rules
from reconciler.manifest.values import left_out, on_outright, switched
from reconciler.ops.editing import manifest_of
from reconciler.ops.names import Names


class Membership:
    """What groups would say of a key in one layer, if the layer had no switch of its own for it."""

    def __init__(self, names: Names, layer: LayerId, kind: Kind) -> None:
        self._names, self._layer, self._kind = names, layer, kind
        *wider, own = (one.rules(kind) for one in names.manifest.stack_of(layer))
        self._stack = [*wider, Rules(rule for rule in own.all if rule.group)]
        self.has_groups = any(rules.has_groups for rules in self._stack)

    def _settings(self, key: str) -> list[Setting]:
        """One for each agent, and each source that the key could mean."""
        names = self._names
        source, name = names.split(self._kind, key)
        if not self.has_groups or is_glob(name):
            return []
        offering: Sequence[str | None] = names.sources_of(name) if self._kind is Kind.SKILL and not source else []
        return [
            inherit(self._stack, agent.name, names.reading.machine, name, one)
            for agent in names.reading.agents.reached_by(self._layer)
            for one in offering or [source]
        ]

    def holding(self, key: str, *, on: bool) -> Rule | None:
        """The switch of a group that keeps it on, or off, for some agent."""
        switches = (setting.switch for setting in self._settings(key))
        return next((rule for rule in switches if rule and rule.group and rule.on is on), None)

    def switch_on(self, draft: Draft, key: str) -> None:
        """Outright where a group is off. Where its groups are on, it goes back to following them."""
        old = draft.section(self._layer, self._kind).get(key)
        if self.holding(key, on=False):
            draft.set(self._layer, self._kind, key, on_outright(old))
        elif not self._needs_no_rule(draft, key, old):
            draft.set(self._layer, self._kind, key, switched(old, self._kind, True))
        elif old is not None:
            draft.remove(self._layer, self._kind, key)

    def _is_on_by_own_group(self, setting: Setting) -> bool:
        return bool(setting.switch and setting.switch.group and setting.on and setting.switch.layer == self._layer)

    def _needs_no_rule(self, draft: Draft, key: str, old: object) -> bool:
        """Whether a group of this layer gives all that `key: on` would."""
        settings = self._settings(key)
        source, name = self._names.split(self._kind, key)
        if not (settings and all(map(self._is_on_by_own_group, settings))):
            return False
        if source and not (all(one.definition for one in settings) or self._is_taken_by_glob(draft, source, name)):
            return False
        if old is None:  # `on` would also lift the flags of weaker rules
            weaker = self._names.manifest.written_rules(self._kind)
            return not any(rule.matches(name) and False in (rule.model, rule.user) for rule in weaker)
        return not isinstance(old, dict) or old.keys() == {"enabled"}

    def _is_taken_by_glob(self, draft: Draft, source: str, name: str) -> bool:
        rules = manifest_of(draft).layer(self._layer).skills.matching(name, source)
        return any(rule.selects and is_glob(rule.name) and not rule.implied for rule in rules)


def replace_member(draft: Draft, layer: Layer, old_key: str, new_key: str) -> bool:
    """Put one `SOURCE/NAME` in the place of another in a layer's groups. Returns whether any had it."""
    matching = layer.skills.matching(new_key.rpartition("/")[2], old_key.rpartition("/")[0])
    members = [rule for rule in matching if rule.source and rule.group and layer.groups[rule.group].is_definition]
    for member in members:
        draft.add_member(layer.id, str(member.group), Kind.SKILL, new_key)
        if is_glob(member.name):
            draft.set_if_absent(layer.id, Kind.SKILL, old_key, left_out())
        else:
            draft.remove_member(layer.id, str(member.group), Kind.SKILL, member.key)
    return bool(members)
