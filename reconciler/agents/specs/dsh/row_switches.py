"""Switches for rows that something else defines. The rows themselves stay as they are."""

from collections.abc import Mapping

from reconciler.agents.specs.dsh.expressions import Condition, read_condition
from reconciler.agents.specs.dsh.home import Home, PatchRow
from reconciler.agents.specs.dsh.patch import OVERRIDE, SELF
from reconciler.agents.specs.dsh.reach import ByScope, Reach
from reconciler.agents.specs.dsh.rows import DSH, read_row
from reconciler.agents.specs.dsh.scoping import Scope
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code
from reconciler.core.references import required_variables
from reconciler.core.skills import on_or_off
from reconciler.core.slots import Role, Slot
from reconciler.manifest.inheritance import UNSET, Setting


class RowSwitches:
    """Claims the `disabled` that gives someone else's row the state that the manifest asks for."""

    def __init__(self, home: Home, reach: Reach, claims: Claims) -> None:
        self.home, self.reach, self.claims, self.ownership = home, reach, claims, home.inputs.ownership

    def claim(self, name: str, other: PatchRow) -> None:
        settings = self._settings(name, other)
        deciding = next((setting.switch for setting in settings.values() if setting.switch), None)
        if not deciding:
            return
        if other.bundled and not other.row.id:  # there is nothing to override, so only hide it
            (profile,) = self.reach.profiles_of(other.profile)
            is_off = {scope.project: one.on is False for scope, one in settings.items() if scope.profile == profile}
            self.reach.hidden.add(name, profile, is_off)
            return
        slot = self._slot(name, other)
        original = self._original(slot, other)
        on = {scope: _is_on(setting, original, other.profile or scope.profile) for scope, setting in settings.items()}
        self._note_named(name, other, settings, on)
        reach = self.reach.condition(name, on, other.profile)
        if not _is_already_so(original, reach, on):
            label = Label(DSH, deciding.layer, Kind.SERVER, name)
            self.claims.add(
                slot, Claim(label, _switched(original, reach, other).written(), Role.SWITCH, _worded(reach))
            )

    def _settings(self, name: str, other: PatchRow) -> ByScope:
        if not any(setting.switch for setting in self.reach.settings(name).values()):
            return {}
        settings = self.reach.settings(name, every_project=True)
        if self.ownership.other_owner(other.slot) and self.ownership.records[other.slot].label.layer.project:
            return {scope: one if self._has_a_say(name, scope, one) else UNSET for scope, one in settings.items()}
        return settings

    def _has_a_say(self, name: str, scope: Scope, setting: Setting) -> bool:
        """Whether a rule of ours decides over a server that another manifest keeps to its project."""
        if not setting.switch:
            return False
        if setting.switch.layer.project:
            return bool(setting.on and not setting.definition) or not self.reach.is_hidden_by_others(name, scope)
        return setting.on is False and not is_glob(setting.switch.name)

    def _slot(self, name: str, other: PatchRow) -> Slot:
        if not other.row.id:
            return self.home.slot(other.profile, SELF, name)
        # The home patch is applied last, so only there can an override have the last word.
        in_home = any(one.profile is None and "disabled" in one.row.data for one in self.home.overrides(other))
        return self.home.slot(None if in_home else other.profile, OVERRIDE, other.row.id)

    def _original(self, slot: Slot, other: PatchRow) -> Condition:
        """The row's condition without our switch."""
        disabled = self.ownership.without_our_switch(slot)
        if disabled is None and other.row.id:
            disabled = other.row.data.get("disabled")
        return read_condition(disabled)

    def _note_named(self, name: str, other: PatchRow, settings: ByScope, on: Mapping[Scope, bool]) -> None:
        """Remember where a rule switches the row on by its name, and warn where that cannot work."""
        named: dict[str | None, dict[str | None, bool]] = {}
        for scope, setting in settings.items():
            rule = setting.switch if on[scope] and setting.switch and not is_glob(setting.switch.name) else None
            named.setdefault(scope.profile, {})[scope.project] = rule is not None
            if not rule:
                continue
            self.reach.warn_if_hidden_by_others(rule, name, scope)
            if other.row.in_disabled_group:
                message = f"server {name} stays off: dsh's patch has it in a group of rows that is switched off"
                problem = self.home.inputs.manifest.problem(
                    Code.OVERRIDDEN, rule, message, "Switch that group on in the patch."
                )
                self.claims.warn(Kind.SERVER, name, problem)
        for profile, by_project in named.items():
            self.reach.named_on.add(name, profile, by_project)


def _is_on(setting: Setting, original: Condition, profile: str | None) -> bool:
    """Where we define a server of its name, the other row gives way."""
    if setting.on is None:
        return not original.is_off(profile)
    return setting.on and not setting.definition


def _is_already_so(original: Condition, reach: Condition, on: Mapping[Scope, bool]) -> bool:
    if (original.off, original.profiles) == (reach.off, reach.profiles):
        return True
    return bool(original.profiles) and all(is_on != original.is_off(scope.profile) for scope, is_on in on.items())


def _switched(original: Condition, reach: Condition, other: PatchRow) -> Condition:
    condition = original._replace(off=reach.off, profiles=reach.profiles)
    if not original.off:
        return condition
    # A row that is simply off has no guard on its variables yet.
    variables = [*required_variables(read_row(other.row.data)), *original.variables]
    return condition._replace(variables=tuple(dict.fromkeys(variables)))


def _worded(reach: Condition) -> str:
    state = str(on_or_off(not reach.off))
    return f"{state} except in {', '.join(reach.profiles)}" if reach.profiles else state
