"""Changes whom a rule is for, and nothing else that it says."""

from collections.abc import Collection, Sequence
from functools import cached_property

from reconciler.core.layers import LAYERED_KINDS, Kind, LayerId, is_glob
from reconciler.core.skills import rule_name
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.values import for_agents, is_plainly_on, is_suspended, switch_value


class RuleAgents:
    """The one writer of a rule's `agents`. A plain `on` beats a group and a map yields to it, and each stays so."""

    def __init__(self, manifest: Manifest, draft: Draft, managed: Sequence[str] | None = None) -> None:
        """`managed` are the draft's agents, if those are not the manifest's."""
        self._manifest, self._draft, self._managed = manifest, draft, managed or manifest.agents

    @cached_property
    def _members(self) -> dict[Kind, list[Rule]]:
        groups = [group for layer in self._manifest.layers for group in layer.groups.values()]
        return {kind: [one for group in groups for one in group.members.get(kind, ())] for kind in LAYERED_KINDS}

    def set(self, layer: LayerId, kind: Kind, key: str, value: object, agents: Collection[str]) -> None:
        """Write the value for just these agents. With all of the manifest's, it names none if it need not."""
        chosen = list(dict.fromkeys([*(agent for agent in self._managed if agent in agents), *agents]))
        minds_groups = kind is not Kind.GROUP and self._is_in_a_group(kind, key)
        if minds_groups and is_plainly_on(value):
            value = Inline(enabled=value)
        options = for_agents(value, kind, chosen)
        assert isinstance(options, dict)
        must_stay_a_map = minds_groups and options.keys() == {"agents"}
        if set(chosen) == set(self._managed) and not must_stay_a_map:
            del options["agents"]
        is_plain = options.keys() <= {"enabled"}
        self._draft.set(layer, kind, key, switch_value(not is_suspended(options)) if is_plain else options)

    def value_for(self, kind: Kind, rule: Rule, name: str) -> object:
        """The value with which a rule for this one name says what `rule`, which may be a glob, says of it."""
        value = self._draft.section(rule.layer, kind)[rule.key]
        matching = self._manifest.layer(rule.layer).rules(kind).matching(name, rule.source)
        if not (is_glob(rule.name) and rule.on is not False and any(one.group for one in matching)):
            return value
        options = value if isinstance(value, dict) else {}  # a glob never beats a group of its own layer
        return Inline({key: one for key, one in options.items() if key != "enabled"})

    def _is_in_a_group(self, kind: Kind, key: str) -> bool:
        source, _, name = key.rpartition("/") if kind is Kind.SKILL else ("", "", key)
        if is_glob(name):
            return bool(self._members[kind])
        installed = self._manifest.installed_name(source, rule_name(name)) if kind is Kind.SKILL else name
        return any(one.matches(installed) for one in self._members[kind] if not source or one.source in (None, source))
