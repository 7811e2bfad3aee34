"""Claims that give dsh the manifest's servers in every profile and project.

A row runs in a profile if it is on anywhere in that profile. Where a running row should be off,
our plugin hides it, since dsh itself has no project layer.
"""

import os
import re
from collections.abc import Collection, Iterable
from typing import Any

from reconciler.agents.dsh.expressions import Condition, read_condition
from reconciler.agents.dsh.home import Home, Located
from reconciler.agents.dsh.patch import OUR_PREFIX, OVERRIDE, ROW, SELF, SERVER
from reconciler.agents.dsh.rows import read_row, write_row
from reconciler.agents.dsh.scope import Scope, claim_scope, hidden_servers
from reconciler.claims.agent import Agent
from reconciler.claims.slots import Claim, Slot
from reconciler.core.changes import Label
from reconciler.core.digests import sha256
from reconciler.core.layers import key_of
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.references import required_variables
from reconciler.core.skills import OFF, ON
from reconciler.manifest.layers import UNSET, Rule, Rules, Setting, inherit, is_glob, localized


class ServerClaims:
    def __init__(self, agent: Agent, home: Home) -> None:
        self.agent, self.home, self.context = agent, home, agent.context
        manifest = self.context.manifest
        self.profiles: list[str | None] = [None, *manifest.profiles]
        keys: dict[str | None, str | None] = {p.path: key_of(p.layer.name, "project") for p in self.context.projects}
        self.projects: list[str | None] = [None, *keys]
        self.stacks: dict[Scope, list[Rules]] = {
            (profile, path): [layer.mcp for layer in manifest.stack(profile, keys.get(path))]
            for profile in self.profiles
            for path in self.projects
        }
        self.definitions: dict[str, list[Rule]] = {}
        for layer in [manifest.base, *manifest.profiles.values(), *(p.layer for p in self.context.projects)]:
            for rule in layer.mcp.all:
                if rule.server and rule.applies(agent.name, agent.machine):
                    self.definitions.setdefault(rule.name, []).append(rule)
        self.found: dict[str, list[Located]] = {}
        for located in home.rows:
            if name := located.row.server_name:
                self.found.setdefault(name, []).append(located)
        self.names = self._name_rows()
        """The `serverName` of each definition, by layer and name."""
        self.hidden: dict[Scope, list[str]] = {scope: [] for scope in self.stacks}
        self.named_on: dict[Scope, set[str]] = {scope: set() for scope in self.stacks}
        """Other people's rows that an entry switches on by name."""
        scopes = {home.slot(None, ROW, str(located.row.id)): located for located in home.scopes}
        self.their_scopes = [located for slot, located in scopes.items() if self.context.other_owner(slot)]

    def _name_rows(self) -> dict[tuple[str, str], str]:
        names: dict[tuple[str, str], str] = {}
        paths = {project.layer.name: project.path for project in self.context.projects}
        # A repository that has moved keeps its rows, which would otherwise run on beside the new ones.
        earlier: dict[Label, list[str]] = {}
        for slot in (located.slot for rows in self.found.values() for located in rows if paths):
            if (record := self.context.records.get(slot)) and not self.context.other_owner(slot):
                earlier.setdefault(record.label, []).append(slot.selector[1])
        taken = set(self.definitions)
        for name, rules in self.definitions.items():
            for rule in rules:
                chosen = name
                if path := paths.get(rule.layer):
                    label = Label(self.agent.name, rule.layer, "mcp", name)
                    chosen = self._name_in_project(name, path, earlier.get(label, ()), taken)
                names[rule.layer, name] = chosen
                taken.add(chosen)
        return names

    def _name_in_project(self, name: str, path: str, earlier: Iterable[str], taken: Collection[str]) -> str:
        folder = re.sub(r"[^A-Za-z0-9]+", "-", os.path.basename(path)).strip("-")
        unique = f"{name[:25]}-{sha256(path.encode(errors='replace'))[:6]}"
        suffixed = [f"{name}-{folder}"[:32]] if folder else []
        alone = len(self.definitions[name]) == 1
        for candidate in (name, *earlier, *suffixed):
            unused = alone if candidate == name else candidate not in taken
            if unused and self._is_free(candidate):
                return candidate
        return unique

    def _is_free(self, name: str) -> bool:
        """Whether a project's server can have this name. A row with our id and no live owner is ours."""
        for located in self.found.get(name, ()):
            record = self.context.records.get(located.slot)
            abandoned = self.context.orphaned(record) if record else located.row.id == OUR_PREFIX + name
            if not (self.context.mine(located.slot) or abandoned):
                return False
        return True

    def _slot(self, rule: Rule) -> Slot:
        return self.home.slot(key_of(rule.layer, "profile"), SERVER, self.names[rule.layer, rule.name])

    def claim(self) -> None:
        context = self.context
        wanted = {self._slot(rule) for rules in self.definitions.values() for rule in rules}
        staying = [r for r in self.home.rows if r.slot in wanted or not context.mine(r.slot)]
        self.ids = {located.row.id for located in staying}
        for name in {**self.definitions, **self.found}:
            settings = {
                scope: inherit(stack, self.agent.name, self.agent.machine, name) for scope, stack in self.stacks.items()
            }
            others = [r for r in self.found.get(name, ()) if r.slot not in wanted and not context.mine(r.slot)]
            for rule in self.definitions.get(name, ()):
                condition = self._claim_row(rule, settings)
                if self.names[rule.layer, name] == name:
                    others = [other for other in others if not self._evict(rule, condition, other)]
            for other in others:
                self._claim_switch(other, name, settings)
        self._report_repeats(staying, wanted)
        for profile in context.manifest.profiles.keys() - set(self.home.profiles):
            line = context.manifest.profiles[profile].line
            context.notes.append(
                Problem(
                    Code.UNSUPPORTED, f"dsh has no profile {profile} on this machine yet", context.manifest.path, line
                )
            )
        claim_scope(self.agent, self.home, self.hidden, self.named_on)

    def _reach(self, name: str, on: dict[Scope, bool], only: str | None) -> Condition:
        """Where a row must run, given where it is `on`. Hides it in the other projects of those profiles."""
        runs = {}
        for profile in self.profiles if not only else [only if only in self.profiles else None]:
            runs[profile] = any(on[profile, path] for path in self.projects)
            for path in self.projects:
                if runs[profile] and not on[profile, path]:
                    self.hidden[profile, path].append(name)
        usual = next(iter(runs.values()))
        return Condition(not usual, tuple(profile for profile in runs if profile and runs[profile] != usual))

    def _claim_row(self, rule: Rule, settings: dict[Scope, Setting]) -> Condition:
        assert rule.server
        context, slot, profile = self.context, self._slot(rule), key_of(rule.layer, "profile")
        name = slot.selector[1]
        on = {scope: setting.definition is rule and bool(setting.on) for scope, setting in settings.items()}
        condition = written = self._reach(name, on, profile)
        server = localized(rule.server, context.manifest.folder, self.agent.machine)
        label = Label(self.agent.name, rule.layer, "mcp", rule.name)
        existing = next(
            (r for r in self.found.get(name, ()) if r.row is r.patch.row(slot.selector) and r.slot == slot), None
        )
        if existing:
            written = self._check_overrides(existing, label, condition)
        if on[profile, None]:
            self._warn_if_hidden(rule, name, (profile, None))
        if any(on.values()):
            self.agent.warn_of_unset(rule, server, "skips")
        try:
            row = write_row((existing and existing.row.id) or self._new_id(name, profile), name, server, written)
        except Failure as failure:
            context.problems.append(
                context.at(rule, f"server {name}: {failure.problem.message}", "Set it in one place.")
            )
            return condition
        detail = f"runs as {name}" if name != rule.name else ""
        context.claim(slot, Claim(label, row, detail=detail))
        return condition

    def _new_id(self, name: str, profile: str | None) -> str:
        """Of two rows with one id, dsh silently keeps the last."""
        row_id = OUR_PREFIX + name
        # An entry left in the home patch would override a profile's row.
        overridden = {override.id for override in self.home.patch(None).overrides} if profile else set()
        while row_id in self.ids or row_id in overridden:
            row_id += f"-{profile or 'home'}"
        self.ids.add(row_id)
        return row_id

    def _check_overrides(self, ours: Located, label: Label, condition: Condition) -> Condition:
        """Show what dsh's own switch has done to our row. Returns the condition to write."""
        context = self.context
        if ours.row.in_disabled_group and not condition.off:
            message = f"server {label.name} is in a group that is switched off"
            context.warnings.append(
                Problem(Code.UNSUPPORTED, message, ours.patch.path, ours.line, "Switch the group on.")
            )
        for override in self.home.overrides(ours):
            slot, data = (Slot("dsh.patch", override.patch.path, (OVERRIDE, ours.row.id or "")), override.row.data)
            if "config" in data:
                message = f"this entry replaces the settings of server {label.name}"
                context.warnings.append(
                    Problem(Code.UNSUPPORTED, message, override.patch.path, override.line, "Remove it.")
                )
            if "disabled" not in data or context.mine(slot) or self.context.other_owner(slot):
                continue
            if data["disabled"] is True and condition == Condition(True):
                return Condition(ours.row.data.get("disabled") is True)  # off as asked, so the row can stay
            if data["disabled"] is False and not condition.off and "disabled" not in ours.row.data:
                continue
            if context.overwrite(label):
                context.claim(slot, Claim(label, None, detail="dsh's own switch"))
            else:
                state = "off" if data["disabled"] else "on, whatever the manifest says and even with a variable unset"
                message = f"server {label.name} is overridden: dsh's own switch has turned it {state}"
                hint = f"Switch it back in dsh, or run `skillmcp apply --overwrite {label.name}`."
                context.warnings.append(Problem(Code.UNSUPPORTED, message, override.patch.path, override.line, hint))
        return condition

    def _evict(self, rule: Rule, condition: Condition, other: Located) -> bool:
        """Whether another row would run beside ours under one name. If so, claim that it goes."""
        profile = key_of(rule.layer, "profile")
        if profile and other.profile not in (None, profile):
            return False
        where = profile or other.profile
        if self.home.is_off(other, where) or (condition.is_off(where) and (where or not condition.profiles)):
            return False
        if other.bundled:
            message = f"a plugin of profile {other.profile} has a server {rule.name} too ({other.patch.path})"
            self.context.problems.append(self.context.at(rule, message, "Give this one another name."))
        else:
            detail = f"it has the same name as the row that goes to {self._slot(rule).path}"
            self.context.claim(
                other.slot, Claim(Label(self.agent.name, rule.layer, "mcp", rule.name), None, detail=detail)
            )
        return True

    def _claim_switch(self, other: Located, name: str, settings: dict[Scope, Setting]) -> None:
        """Switch a row that something else defines, leaving the row as it is."""
        context, row_id = self.context, other.row.id
        if self.context.other_owner(other.slot) and context.records[other.slot].label.layer.startswith("project:"):
            settings = {scope: s if self._bears_on(name, scope, s) else UNSET for scope, s in settings.items()}
        deciding = [rule for setting in settings.values() if (rule := setting.switch)]
        if not deciding:
            return
        if other.bundled and not row_id:  # there is nothing to override, so only hide it
            profile = other.profile if other.profile in self.profiles else None
            for path in self.projects:
                if settings[profile, path].on is False:
                    self.hidden[profile, path].append(name)
            return
        # The home patch is applied last, so only there can an override have the last word.
        in_home = any(o.profile is None and "disabled" in o.row.data for o in self.home.overrides(other))
        slot = self.home.slot(None if in_home else other.profile, *((OVERRIDE, row_id) if row_id else (SELF, name)))
        before = context.original(slot)
        original = read_condition(other.row.data.get("disabled") if before is None and row_id else before)
        on = {}
        for (profile, path), setting in settings.items():
            was_on = not original.is_off(other.profile or profile)
            on[profile, path] = was_on if setting.on is None else setting.on and not setting.definition
            if (rule := setting.switch) and on[profile, path] and not is_glob(rule.name):
                self.named_on[profile, path].add(name)
                self._warn_if_hidden(rule, name, (profile, path))
                if other.row.in_disabled_group:
                    message = f"server {name} stays off: its group is switched off"
                    context.warnings.append(context.at(rule, message, "Switch the group on."))
        reach = self._reach(name, on, other.profile)
        if reach[:2] == original[:2] or (original.profiles and all(on[s] != original.is_off(s[0]) for s in on)):
            return
        wanted = original._replace(off=reach.off, profiles=reach.profiles)
        if original.off:  # a row that is simply off has no guard yet
            variables = [*required_variables(read_row(other.row.data)), *original.variables]
            wanted = wanted._replace(variables=tuple(dict.fromkeys(variables)))
        detail = str(OFF if reach.off else ON) + (f" except in {', '.join(reach.profiles)}" if reach.profiles else "")
        label = Label(self.agent.name, deciding[0].layer, "mcp", name)
        context.claim(slot, Claim(label, wanted.written(), "switch", detail))

    def _bears_on(self, name: str, scope: Scope, setting: Setting) -> bool:
        """Whether an entry of ours has a say over a server that another manifest keeps to its project."""
        if not setting.switch:
            return False
        if setting.switch.layer.startswith("project:"):
            return bool(setting.on and not setting.definition) or name not in hidden_servers(self.their_scopes, *scope)
        return setting.on is False and not is_glob(setting.switch.name)

    def _warn_if_hidden(self, rule: Rule, name: str, scope: Scope) -> None:
        if name in hidden_servers(self.their_scopes, *scope):
            message = f"server {name} stays off: another manifest hides it"
            self.context.warnings.append(self.context.at(rule, message, "Switch it on in that one, or apply it again."))

    def _report_repeats(self, rows: Iterable[Located], wanted: Collection[Slot]) -> None:
        seen: dict[tuple[str, Any], list[Located]] = {}
        for located in rows:
            claim = self.context.claims.get(located.slot)
            if claim and claim.value is None:
                continue
            for key in (("id", located.row.id), ("serverName", located.row.server_name)):
                earlier = next((e for e in seen.get(key, ()) if located.profile in (None, e.profile)), None)
                if key[1]:
                    seen.setdefault(key, []).append(located)
                if earlier and (key[0] == "id" or self._both_run(earlier, located, wanted)):
                    loser = earlier if key[0] == "id" else located
                    message = f"the {key[0]} {key[1]} is repeated (first in {earlier.patch.path}:{earlier.line})"
                    message += f", so dsh drops the {'first' if loser is earlier else 'second'} row"
                    problem = Problem(
                        Code.UNSUPPORTED, message, located.patch.path, located.line, "Remove or rename one of them."
                    )
                    lost_ours = loser.slot in wanted and loser.row is loser.patch.row(loser.slot.selector)
                    (self.context.problems if lost_ours else self.context.warnings).append(problem)

    def _both_run(self, first: Located, second: Located, wanted: Collection[Slot]) -> bool:
        both_ours = first.slot != second.slot and first.slot in wanted and second.slot in wanted
        return not both_ours and not any(self.home.is_off(row, first.profile) for row in (first, second))
