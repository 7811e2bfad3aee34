"""Claims that give dsh a row for each of the manifest's servers."""

from functools import partial

from reconciler.agents.servers import AgentServers
from reconciler.agents.specs.dsh.expressions import Condition
from reconciler.agents.specs.dsh.home import PATCH_FORMAT, Home, PatchRow
from reconciler.agents.specs.dsh.patch import OUR_PREFIX, OVERRIDE
from reconciler.agents.specs.dsh.reach import Reach
from reconciler.agents.specs.dsh.row_names import RowNames
from reconciler.agents.specs.dsh.row_switches import RowSwitches
from reconciler.agents.specs.dsh.rows import DSH, write_row
from reconciler.agents.specs.dsh.scoping import Scope, Scoping
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, LayerKind
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.slots import Slot
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Rule


class RowClaims:
    """Claims our own rows, clears their way, and hands the other rows to `RowSwitches`."""

    def __init__(self, home: Home, dsh: AgentServers, claims: Claims) -> None:
        self.home, self.variables, self.bridging, self.claims = home, dsh.variables, dsh.bridging, claims
        self.manifest, self.ownership = home.inputs.manifest, home.inputs.ownership
        self.names, self.reach = RowNames(home, dsh.server_names), Reach(home, claims)
        self.wanted = {self.names.slot_of(rule) for rules in self.names.definitions.values() for rule in rules}
        self.staying = [one for one in home.rows if one.slot in self.wanted or not self.ownership.mine(one.slot)]
        self._ids = {one.row.id for one in self.staying}

    def claim(self) -> tuple[Scoping, Scoping]:
        """Returns what our plugin must hide, and where others' rows are switched on by name."""
        switches = RowSwitches(self.home, self.reach, self.claims)
        for name in {**self.names.definitions, **self.home.by_server_name}:
            rows = self.home.by_server_name.get(name, ())
            others = [one for one in rows if one.slot not in self.wanted and not self.ownership.mine(one.slot)]
            for rule in self.names.definitions.get(name, ()):
                condition = self._claim_row(rule)
                if self.names.of(rule) == name:
                    others = [other for other in others if not self._evict(rule, condition, other)]
            for other in others:
                switches.claim(name, other)
        self._report_repeats()
        self._refuse_tools_of_profiles_servers()
        for profile in self.manifest.profiles.keys() - set(self.home.profiles):
            message, line = f"dsh has no profile {profile} on this machine yet", self.manifest.profiles[profile].line
            self.claims.notes.append(
                Problem(Code.NOT_ON_THIS_MACHINE, message, self.manifest.path, line).concerning(
                    LayerKind.PROFILE, profile
                )
            )
        return self.reach.hidden.scoping(), self.reach.named_on.scoping()

    def _claim_row(self, rule: Rule) -> Condition:
        """Returns where the row runs."""
        assert rule.server
        slot, name, profile = self.names.slot_of(rule), self.names.of(rule), rule.layer.profile
        label = Label(DSH, rule.layer, Kind.SERVER, rule.name)
        on = self.reach.where_on(rule)
        condition = written = self.reach.condition(name, on, profile)
        server = self.home.inputs.localized(rule)
        rows = self.home.by_server_name.get(name, ())
        existing = next((one for one in rows if one.slot == slot and one.holds_its_slot), None)
        if existing:
            written = self._check_overrides(existing, label, condition)
        if on[Scope(profile, None)]:
            self.reach.warn_if_hidden_by_others(rule, name, Scope(profile, None))
        if any(on.values()):
            self.variables.report_unset(self.claims, rule, server, "skips")
        row_id = (existing and existing.row.id) or self._new_id(name, profile)
        try:
            row = self.bridging.written(rule.name, server, partial(write_row, row_id, name, condition=written))
        except Failure as failure:
            message = f"server {name}: {failure.problem.message}"
            problem = self.manifest.problem(Code.INVALID_SERVER, rule, message, "Set it in one place.")
            self.claims.errors.append(problem.concerning(Kind.SERVER, rule.name))
            return condition
        claim = Claim(
            label,
            row.entry,
            detail=row.remarks(rule.name, runs_as=name),
            holds_back=written.off or bool(written.profiles),
            guarded_recipe=row.guarded_recipe,
        )
        self.claims.add(slot, claim)
        return condition

    def _refuse_tools_of_profiles_servers(self) -> None:
        """A project's row runs in every profile, so it cannot follow a definition that only one of them has."""
        inputs = self.home.inputs
        in_profiles = [rule for rules in self.names.definitions.values() for rule in rules if rule.layer.profile]
        for rule in (rule for rule in in_profiles if self.manifest.layer(rule.layer).servers.defines(rule.name)):
            for layer in (project.layer for project in inputs.projects.present):
                tools = inherit([layer.servers], DSH, inputs.machine, rule.name).tools
                if tools and not layer.servers.defines(rule.name):
                    message = f"a project cannot switch the tools of server {rule.name}, which {rule.layer} defines"
                    hint = "Define the server in the project too."
                    problem = self.manifest.problem(Code.UNSUPPORTED, tools, message, hint)
                    self.claims.errors.append(problem.concerning(Kind.SERVER, rule.name))

    def _new_id(self, name: str, profile: str | None) -> str:
        """Of two rows with one id, dsh silently keeps the last."""
        row_id = OUR_PREFIX + name
        # An entry left in the home patch would override a profile's row.
        overridden = {override.id for override in self.home.patch(None).overrides} if profile else set()
        while row_id in self._ids or row_id in overridden:
            row_id += f"-{profile or 'home'}"
        self._ids.add(row_id)
        return row_id

    def _check_overrides(self, ours: PatchRow, label: Label, condition: Condition) -> Condition:
        """Show what dsh's own switch has done to our row. Returns the condition to write."""
        if ours.row.in_disabled_group and not condition.off:
            message = f"server {label.name} is off, since dsh's patch has it in a group of rows that is switched off"
            self.claims.warn(
                *label.subject, ours.problem(Code.OVERRIDDEN, message, "Switch that group on in the patch.")
            )
        for override in self.home.overrides(ours):
            slot, data = Slot(PATCH_FORMAT, override.patch.path, (OVERRIDE, ours.row.id or "")), override.row.data
            if "config" in data:
                message = f"this entry replaces the settings of server {label.name}"
                self.claims.warn(*label.subject, override.problem(Code.OVERRIDDEN, message, "Remove it."))
            if "disabled" not in data or self.ownership.mine(slot) or self.ownership.other_owner(slot):
                continue
            if data["disabled"] is True and condition == Condition(off=True):
                return Condition(off=ours.row.data.get("disabled") is True)  # off as asked, so the row can stay
            changes_nothing = data["disabled"] is False and not condition.off and "disabled" not in ours.row.data
            if not changes_nothing:
                self._report_override(override, slot, label)
        return condition

    def _report_override(self, override: PatchRow, slot: Slot, label: Label) -> None:
        if self.claims.overwrite.match(label):
            self.claims.add(slot, Claim(label, None, detail="dsh's own switch"))
            return
        state = (
            "off" if override.row.data["disabled"] else "on, whatever the manifest says and even with a variable unset"
        )
        message = f"server {label.name} is overridden: dsh's own switch has turned it {state}"
        problem = override.problem(Code.OVERRIDDEN, message, "Switch it back in dsh")
        self.claims.warn(*label.subject, problem._replace(remedies=(Fix.APPLY_OVERWRITING.of(label.name),)))

    def _evict(self, rule: Rule, condition: Condition, other: PatchRow) -> bool:
        """Whether another row would run beside ours under one name. If so, claim that it goes."""
        profile = rule.layer.profile
        if profile and other.profile not in (None, profile):
            return False
        where = profile or other.profile
        ours_is_off = condition.is_off(where) and bool(where or not condition.profiles)
        if ours_is_off or self.home.is_off(other, where):
            return False
        if other.bundled:
            message = f"a plugin of profile {other.profile} has a server {rule.name} too ({other.patch.path})"
            problem = self.manifest.problem(Code.CLASH, rule, message, "Give this one another name.")
            self.claims.errors.append(problem.concerning(Kind.SERVER, rule.name))
        else:
            detail = f"it has the same name as the row that goes to {self.names.slot_of(rule).path}"
            self.claims.add(other.slot, Claim(Label(DSH, rule.layer, Kind.SERVER, rule.name), None, detail=detail))
        return True

    def _report_repeats(self) -> None:
        """Rows that dsh drops because another has their id or their name."""
        seen: dict[tuple[str, str], list[PatchRow]] = {}
        for one in self.staying:
            claim = self.claims.by_slot.get(one.slot)
            if claim and claim.value is None:
                continue
            for key, value in (("id", one.row.id), ("serverName", one.row.server_name)):
                if not value:
                    continue
                rivals = seen.setdefault((key, value), [])
                first = next((rival for rival in rivals if one.profile in (None, rival.profile)), None)
                rivals.append(one)
                if first and (key == "id" or self._both_run(first, one)):
                    self._report_repeat(key, value, first, one)

    def _both_run(self, first: PatchRow, second: PatchRow) -> bool:
        both_ours = first.slot != second.slot and first.slot in self.wanted and second.slot in self.wanted
        return not both_ours and not any(self.home.is_off(row, first.profile) for row in (first, second))

    def _report_repeat(self, key: str, value: str, first: PatchRow, second: PatchRow) -> None:
        dropped, which = (first, "first") if key == "id" else (second, "second")
        place = f"{first.patch.path}:{first.patch.yaml.line(first.row.position)}"
        message = f"the {key} {value} is repeated (first in {place}), so dsh drops the {which} row"
        problem = second.problem(Code.CLASH, message, "Remove or rename one of them.")
        drops_ours = dropped.slot in self.wanted and dropped.holds_its_slot
        (self.claims.errors if drops_ours else self.claims.warnings).append(problem)
