"""Codex merges the entries of one name from the user's file and each project's, key by key."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from reconciler.agents.codex.config import STAND_INS, Config, stand_in_for, transport_of
from reconciler.claims.context import Project
from reconciler.claims.slots import Claim, Slot
from reconciler.core.changes import Label
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF
from reconciler.manifest.layers import Rule, inherit, is_glob

if TYPE_CHECKING:
    from reconciler.agents.codex import Codex

_HARMLESS = ("enabled", "startup_timeout_sec", "startup_timeout_ms")
_RENAME = "Give one of the two servers another name"
PERSONAL = "a switch in the file that the team shares must fit each member's own entry, or their Codex cannot load"
PERSONAL_HINT = "Drop the switch, or define the server in this project"


def _clash(first: Any, second: Any) -> bool:
    return {transport_of(first), transport_of(second)} == STAND_INS.keys()


def check_merge(wider: Any, entry: Any, whose: str) -> None:
    if not (isinstance(wider, dict) and transport_of(entry)) or entry.get("enabled") is False or _clash(wider, entry):
        return  # without a command or url it only adjusts the wider server, so the merge is meant
    for key, value in wider.items():
        merged = isinstance(value, dict) and isinstance(entry.get(key), dict) and value.keys() - entry[key].keys()
        if merged or (key not in entry and key not in _HARMLESS):
            raise Failure(Code.UNSUPPORTED, f"it would merge {whose} `{key}` into the project's entry", hint=_RENAME)


class Merge:
    """Codex merges the user's file with each one from the top of the repository down to where it works."""

    def __init__(self, codex: "Codex") -> None:
        self.codex, self.context = codex, codex.context
        self.projects = {project.path: project for project in self.context.projects}
        self.claimed: dict[str, dict[str, Any]] = {}
        """By file, the entries that this manifest wants."""
        for slot, claim in self.context.claims.items():
            if slot.format == "codex.config" and slot.selector[:-1] == (Config.key,):
                self.claimed.setdefault(slot.path, {})[slot.selector[-1]] = claim.value
        self._entries: dict[str | None, dict[str, Any]] = {}

    def check(self, trusted: set[str]) -> None:
        # A project that the manifest does not mention can be broken by the user's file as well.
        for folder in sorted(trusted | self.projects.keys()):  # outer before inner
            if self._place(folder) == self._place(None):
                continue
            outers = self._outer_folders(folder)
            for wider in (None, *outers):
                for name in sorted(self.entries(folder).keys() & self.entries(wider).keys()):
                    self._check_pair(name, wider, folder)
            if project := self.projects.get(folder):
                self._refuse_idle_switches(project)
                for outer in outers:
                    self._keep_out(outer, project)

    def _place(self, folder: str | None) -> Slot:
        return self.codex.server_maps(folder)[0]

    def _ours(self, folder: str | None) -> dict[str, Any]:
        return self.claimed.get(self._place(folder).path, {})

    def entries(self, folder: str | None) -> dict[str, Any]:
        """As they will be."""
        if folder not in self._entries:
            place, found = self._place(folder), {}
            with suppress(Failure):  # where the file matters to us, that is reported already
                found = self.codex.entries(place)
            others = {name: entry for name, entry in found.items() if not self.context.mine(place.child(name))}
            self._entries[folder] = others | self._ours(folder)
        return self._entries[folder]

    def _outer_folders(self, folder: str) -> list[str]:
        """Nearest first."""
        top, outers = self.codex.project_root(folder), []
        while folder != top:
            outers.append(folder := os.path.dirname(folder))
        return [outer for outer in outers if self._place(outer) != self._place(None)]

    def _rule(self, name: str, folder: str | None) -> Rule | None:
        """The entry of this folder's own layer that speaks of the server."""
        project = self.projects.get(folder) if folder else None
        if folder and not project:
            return None
        layer = project.layer if project else self.context.manifest.base
        return inherit([layer.mcp], self.codex.name, self.codex.machine, name).switch

    def _check_pair(self, name: str, wider: str | None, folder: str) -> None:
        above, entry = self.entries(wider)[name], self.entries(folder)[name]
        rule = self._rule(name, folder) or self._rule(name, wider)
        if not _clash(above, entry):
            if wider and (name in self._ours(folder) or name in self._ours(wider)):
                with self.codex.refusing(name, rule):
                    check_merge(above, entry, "the outer project's")
            return
        first, second = (self.codex.machine.short(self._place(one).path) for one in (wider, folder))
        reason = (
            f"one name for a stdio and an HTTP server, in {first} and {second}, stops its configuration from loading"
        )
        hint = _RENAME
        for one, file in ((above, first), (entry, second)):
            if one == stand_in_for(one):
                hint = f"The entry in {file} only switches the server off. Remove it, and the switch that wrote it"
        if rule:
            self.codex.refuse(name, rule, reason, hint)
        elif folder in self.projects:
            self.context.warnings.append(
                Problem(Code.UNSUPPORTED, f"Codex cannot use server {name}: {reason}", hint=f"{hint}.")
            )

    def _refuse_idle_switches(self, project: Project) -> None:
        """A team's switch that matches nothing on this machine would fail only for other members."""
        for rule in project.layer.mcp.all if project.shared else ():
            known = rule.name in self.entries(None) or rule.name in self.entries(project.path)
            is_switch = rule.on is False and not rule.server and not is_glob(rule.name)
            if is_switch and not known and rule.applies(self.codex.name, self.codex.machine):
                self.codex.refuse(rule.name, rule, PERSONAL, PERSONAL_HINT)

    def _keep_out(self, outer: str, project: Project) -> None:
        """Only the nearest project counts, so hide what this manifest gives an outer one."""
        context, place, here = self.context, self._place(project.path), self.entries(project.path)
        is_teams = context.disk.tracked(place.path) or context.opposite_writer(place.path, project)
        for name, entry in self._ours(outer).items():
            is_global = name in self.entries(None)
            if transport_of(here.get(name)) or (entry.get("enabled") is False and not is_global):
                continue
            if is_global or name in here or (is_teams and not project.shared):
                inner, around = map(context.machine.short, (project.path, outer))
                message = f"Codex adds nested projects up, so in {inner} server {name} is as it is in {around}"
                context.warnings.append(context.at(self._rule(name, outer), message, "Define it in both projects."))
            else:
                here[name] = stand_in_for(entry)
                label = Label(self.codex.name, project.layer.name, "mcp", name)
                self.codex.claim(place.child(name), Claim(label, here[name], detail=str(OFF)), project)
