"""Codex merges the entries of one name from the user's file and each project's, key by key."""

import os
from collections.abc import Mapping
from contextlib import suppress

from reconciler.agents.entries import Entry, cannot
from reconciler.agents.specs.codex.dialect import stand_in_for
from reconciler.agents.switched_entries import RENAME, SwitchedEntries, have_other_transports, transport_key
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF
from reconciler.core.slots import Slot
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project


def teams_switch_refusal() -> Failure:
    reason = "a switch in the file that the team shares must fit each member's own entry, or their Codex cannot load"
    return cannot(reason, "Drop the switch, or define the server in this project")


class Merge:
    """The user's file with each one from the top of a repository down, as they will be. `folder` None is the user's."""

    def __init__(self, codex: SwitchedEntries, claims: Claims) -> None:
        self.codex, self.claims, self.inputs = codex, claims, codex.inputs
        self.projects = self.inputs.projects.by_path
        self._claimed: dict[Slot, Entry] = {}
        """By map, the entries that this manifest wants."""
        for slot, claim in claims.by_slot.items():
            if claim.label.agent == codex.name and claim.label.kind is Kind.SERVER:
                self._claimed.setdefault(slot.parent, {})[slot.selector[-1]] = claim.value
        self._entries: dict[str | None, Entry] = {}

    def check(self, trusted: set[str]) -> None:
        # A project that the manifest does not mention can be broken by the user's file as well.
        for folder in sorted(trusted | self.projects.keys()):  # outer before inner
            if self._map(folder) == self._map(None):
                continue
            outers = self._outer_folders(folder)
            for wider in (None, *outers):
                for name in sorted(self.entries(folder).keys() & self.entries(wider).keys()):
                    self._check_pair(name, wider, folder)
            if project := self.projects.get(folder):
                self._refuse_idle_switches(project)
                for outer in outers:
                    self._keep_out(outer, project)

    def _map(self, folder: str | None) -> Slot:
        return self.codex.maps(folder)[0]

    def _ours(self, folder: str | None) -> Entry:
        return self._claimed.get(self._map(folder), {})

    def entries(self, folder: str | None) -> Entry:
        if folder not in self._entries:
            servers = self._map(folder)
            found: Mapping[str, object] = {}
            with suppress(Failure):  # where the file matters to us, that is reported already
                found = self.inputs.snapshot.children(servers)
            others = {name: one for name, one in found.items() if not self.inputs.ownership.mine(servers.child(name))}
            self._entries[folder] = others | self._ours(folder)
        return self._entries[folder]

    def _outer_folders(self, folder: str) -> list[str]:
        """Nearest first."""
        top, outers = self.inputs.disk.repository(folder) or folder, []
        while folder != top:
            folder = os.path.dirname(folder)
            outers.append(folder)
        return [outer for outer in outers if self._map(outer) != self._map(None)]

    def _rule(self, name: str, folder: str | None) -> Rule | None:
        """The rule of this folder's own layer that speaks of the server."""
        if folder and folder not in self.projects:
            return None
        layer = self.projects[folder].layer if folder else self.inputs.manifest.base
        setting = inherit([layer.servers], self.codex.name, self.inputs.machine, self.codex.server_names.meant_by(name))
        return setting.switch or setting.tools

    def _check_pair(self, name: str, wider: str | None, folder: str) -> None:
        above, entry = self.entries(wider)[name], self.entries(folder)[name]
        rule = self._rule(name, folder) or self._rule(name, wider)
        if have_other_transports(above, entry):
            self._report_clash(name, rule, wider, folder)
        elif wider and (name in self._ours(folder) or name in self._ours(wider)):
            with self.codex.refusing(self.claims, name, rule):
                self.codex.check_beside(above, entry, "the outer project's")

    def _report_clash(self, name: str, rule: Rule | None, wider: str | None, folder: str) -> None:
        files = {one: self.inputs.machine.short(self._map(one).path) for one in (wider, folder)}
        where = " and ".join(files.values())
        reason = f"one name for a stdio and an HTTP server, in {where}, stops its configuration from loading"
        hint = RENAME
        for one, file in files.items():
            if self.entries(one)[name] == stand_in_for(self.entries(one)[name]):
                hint = f"The entry in {file} only switches the server off. Remove it, and the switch that wrote it"
        if rule:
            self.codex.refuse(self.claims, name, rule, Problem(Code.CLASH, reason, hint=hint))
        elif folder in self.projects:
            self.claims.warn(
                Kind.SERVER, name, Problem(Code.CLASH, f"Codex cannot use server {name}: {reason}", hint=f"{hint}.")
            )

    def _refuse_idle_switches(self, project: Project) -> None:
        """A team's switch that matches nothing on this machine would fail only for other members."""
        if not project.shared:
            return
        for rule in project.layer.servers.all:
            name = self.codex.server_names.of(rule.name)
            known = name in self.entries(None) or name in self.entries(project.path)
            is_switch = rule.on is False and not rule.server and not is_glob(rule.name)
            if is_switch and not known and rule.applies(self.codex.name, self.inputs.machine):
                self.codex.refuse(self.claims, rule.name, rule, teams_switch_refusal().problem)

    def _keep_out(self, outer: str, project: Project) -> None:
        """Only the nearest project counts, so hide what this manifest gives an outer one."""
        servers, here = self._map(project.path), self.entries(project.path)
        is_teams = self.inputs.disk.tracked(servers.path) or self.inputs.opposite_writer(servers.path, project)
        for name, entry in self._ours(outer).items():
            is_global = name in self.entries(None)
            if transport_key(here.get(name)) or (self.codex.is_disabled(entry) and not is_global):
                continue
            if is_global or name in here or (is_teams and not project.shared):
                self._warn_of_nesting(name, outer, project)
            else:
                here[name] = stand_in_for(entry)
                label = Label(self.codex.name, project.layer.id, Kind.SERVER, self.codex.server_names.meant_by(name))
                self.codex.claim(self.claims, servers.child(name), Claim(label, here[name], detail=str(OFF)), project)

    def _warn_of_nesting(self, name: str, outer: str, project: Project) -> None:
        inner, around = map(self.inputs.machine.short, (project.path, outer))
        message = f"Codex merges the settings of nested projects, so in {inner} server {name} is as it is in {around}"
        rule, hint = self._rule(name, outer), "Define it in both projects."
        self.claims.warn(Kind.SERVER, name, self.inputs.manifest.problem(Code.UNSUPPORTED, rule, message, hint))
