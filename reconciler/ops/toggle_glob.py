"""Switching by a glob, so that switching back gives the manifest its old meaning.

Stronger rules would undo the glob, so they are switched with it. Those that were off already are
left alone, and are the exceptions that come back.
"""

from collections.abc import Iterator, Sequence

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.skills import rule_name
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Rule
from reconciler.manifest.values import (
    has_flags_off,
    is_suspended,
    suspended,
    switch_value,
    switched,
    with_flags,
    without_flags,
)
from reconciler.ops.membership import Membership
from reconciler.ops.names import Names


class GlobSwitch:
    """The edit for one glob in one layer."""

    def __init__(self, names: Names, draft: Draft, layer: LayerId, kind: Kind, key: str) -> None:
        self._names, self._draft, self._layer, self._kind = names, draft, layer, kind
        self._groups = Membership(names, layer, kind)
        source, _, name = key.rpartition("/")
        self._glob = Rule(key, rule_name(name) if kind is Kind.SKILL else name, layer, 0, source=source or None)
        by_key: dict[str, Rule] = {}
        for rule in names.manifest.layer(layer).rules(kind).written.all:
            by_key.setdefault(rule.key, rule)  # `per_agent` adds further rules, which a glob leaves alone
        rules = [rule for rule in by_key.values() if rule.server or not rule.leaves_out]
        self._own = next((rule for rule in rules if rule.key == key), None)
        """The glob's own rule, if the layer has it already."""
        at = rules.index(self._own) if self._own else len(rules)
        earlier, later = rules[:at], rules[at + 1 :]
        self._earlier_globs = list(filter(self._is_overlapping_glob, earlier))
        stronger = [rule for rule in earlier if not is_glob(rule.name)] + later
        self._covered = list(filter(self._covers, stronger))
        """The stronger rules that are about nothing but what the glob matches."""
        self._rivals = [rule for rule in later if self._is_overlapping_glob(rule) and not self._covers(rule)]
        """The stronger globs that may match some of it."""

    def _is_overlapping_glob(self, rule: Rule) -> bool:
        return is_glob(rule.name) and self._may_overlap(rule)

    def _covers(self, rule: Rule) -> bool:
        """Whether the glob matches all that this rule does."""
        return self._glob.source in (None, rule.source) and self._glob.matches(rule.name)

    def _may_overlap(self, rule: Rule) -> bool:
        return None in (self._glob.source, rule.source) or self._glob.source == rule.source

    def switch(self, on: bool, flags: Sequence[str]) -> list[Problem]:
        """Returns a note for each rule that stays off."""
        if flags:
            self._set_flags(flags, on)
        elif on:
            return [*self._switch_on(), *self._off_by_groups()]
        else:
            self._switch_off()
        return []

    def _value(self, key: str) -> object:
        return self._draft.section(self._layer, self._kind).get(key)

    def _set(self, key: str, value: object) -> None:
        self._draft.set(self._layer, self._kind, key, value)

    def _set_own(self, value: object, *, last: bool) -> None:
        (self._draft.set_last if last else self._draft.set)(self._layer, self._kind, self._glob.key, value)

    def _switch_off(self) -> None:
        is_beaten = any(rule.on is not False for rule in self._rivals)
        self._set_own(switched(self._value(self._glob.key), self._kind, False), last=is_beaten)
        for rule in self._covered:
            if rule.on is not False and not self._follows_group_that_is_off(rule):
                self._set(rule.key, suspended(self._value(rule.key)))
        for key, group in self._members(on=True):
            if group.layer == self._layer:  # there, a group beats a glob
                self._draft.set_if_absent(self._layer, self._kind, key, suspended(None))

    def _follows_group_that_is_off(self, rule: Rule) -> bool:
        return rule.implied and not is_glob(rule.name) and bool(self._groups.holding(rule.key, on=False))

    def _members(self, *, on: bool) -> Iterator[tuple[str, Rule]]:
        """A key for each thing that the glob matches and that only a group switches, with that group's switch."""
        switched_exactly = {rule.name for rule in self._covered if not self._follows_group_that_is_off(rule)}
        source = self._glob.source
        for name in self._names.matched(self._kind, self._glob.key) if self._groups.has_groups else ():
            key = self._names.manifest.key_of(source, name) if source else name
            if name not in switched_exactly and (group := self._groups.holding(key, on=on)):
                yield key, group

    def _off_by_groups(self) -> Iterator[Problem]:
        groups = {str(group.group): group for _, group in self._members(on=False) if group.layer == self._layer}
        for name, group in groups.items():
            message = f"the {self._kind.noun}s of group {name} stay off with it"
            yield Problem(Code.NO_EFFECT, message, self._draft.path, group.line, remedies=(Fix.ENABLE.of(name),))

    def _switch_on(self) -> list[Problem]:
        was_off = bool(self._own and self._own.on is False)
        if was_off and not isinstance(self._value(self._glob.key), dict) and self._wider_rule_is_on():
            self._draft.remove(self._layer, self._kind, self._glob.key)  # with the wider layer come its exceptions
        else:
            is_beaten = any(rule.on is False for rule in self._rivals)
            self._set_own(switched(self._value(self._glob.key), self._kind, True), last=is_beaten)
        notes = []
        for rule in self._covered:
            value = self._value(rule.key)
            if rule.on is False and ((was_off and not is_suspended(value)) or self._would_clash(rule)):
                message = f"{rule.key} stays off, by a rule of its own"
                notes.append(
                    Problem(Code.NO_EFFECT, message, self._draft.path, rule.line, remedies=(Fix.ENABLE.of(rule.key),))
                )
            elif (is_suspended(value) or not was_off) and not self._follows_group_that_is_off(rule):
                self._groups.switch_on(self._draft, rule.key)
        return notes

    def _wider_rule_is_on(self) -> bool:
        wider = self._names.manifest.base.rules(self._kind).written.globs if self._layer != GLOBAL else []
        return any(rule.key == self._glob.key and rule.on is not False for rule in wider)

    def _would_clash(self, rule: Rule) -> bool:
        """Whether another source gives this layer a skill of the name already."""
        if not rule.source:
            return False
        manifest, machine = self._names.manifest, self._names.reading.machine
        stack = [layer.skills for layer in manifest.layers if layer.id in (GLOBAL, self._layer)]
        others = (source for source in self._names.sources_of(rule.name) if source != rule.source)
        settings = (inherit(stack, agent, machine, rule.name, source) for source in others for agent in manifest.agents)
        return any(setting.definition and setting.on for setting in settings)

    def _set_flags(self, flags: Sequence[str], on: bool) -> None:
        def changed(value: object) -> object:
            # `model: on` would overrule the authors of user-only skills, which taking `model: off` back must not.
            return without_flags(value, flags) if on and has_flags_off(value, flags) else with_flags(value, flags, on)

        for rule in self._covered:
            if rule.on is not False:
                self._set(rule.key, changed(self._value(rule.key)))
        if self._own and (on or self._own.on is not False):
            self._set_own(changed(self._value(self._glob.key)), last=bool(self._rivals))
        elif not self._own and (on or not self._would_install()):
            self._set(self._glob.key, changed(None))
        if not on:
            self._keep_off_what_is_off()

    def _would_install(self) -> bool:
        """Whether adding the glob would take skills from its source that no glob takes yet."""
        globs = (
            rule for layer in {GLOBAL, self._layer} for rule in self._names.manifest.layer(layer).skills.written.globs
        )
        taken = any(
            rule.selects and rule.source == self._glob.source and rule.matches(self._glob.name) for rule in globs
        )
        return bool(self._glob.source) and not taken

    def _keep_off_what_is_off(self) -> None:
        """A glob that only sets a flag still beats the weaker rules that switch something off."""
        new_last = self._rivals if self._own else self._earlier_globs
        for rule in new_last:
            if rule.on is False and not rule.matches(self._glob.name):
                self._draft.set_last(self._layer, self._kind, rule.key, self._value(rule.key))
        if self._layer != GLOBAL and self._glob.source and not self._own:
            for rule in self._names.manifest.base.skills.written.all:
                if rule.on is False and self._may_overlap(rule) and self._glob.matches(rule.name):
                    self._draft.set_if_absent(
                        self._layer, self._kind, f"{self._glob.source}/{rule.name}", switch_value(False)
                    )
