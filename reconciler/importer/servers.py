"""Merges the servers that were found into a draft of the manifest."""

from collections.abc import Collection, Iterator
from typing import Any

from reconciler.claims.context import Context
from reconciler.core.changes import differing
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.references import required_variables
from reconciler.core.servers import Server, Value
from reconciler.disk import within
from reconciler.importer.found import Found
from reconciler.importer.portable import portable
from reconciler.importer.variables import Variables
from reconciler.manifest.edit import Draft, definition, spelled_argument
from reconciler.manifest.layers import Manifest, localized


def _definitions(manifest: Manifest) -> dict[tuple[str, str], Server]:
    """By layer and name."""
    rules = (rule for layer in manifest.layers for rule in layer.mcp.all)
    return {(rule.layer, rule.name): rule.server._replace(enabled=bool(rule.on)) for rule in rules if rule.server}


def _agents_of(manifest: Manifest, found: Found) -> list[str]:
    """The agents that get an imported server."""
    layers = [layer for layer in manifest.layers if layer.name in (GLOBAL, found.layer)]
    rule = [rule for layer in layers for rule in layer.mcp.matching(found.name) if rule.server][-1]
    return [agent for agent in manifest.agents_in(found.layer) if rule.agents is None or agent in rule.agents]


class ServerImport:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.variables = Variables(context, cautious=True)
        self.entries: dict[tuple[str, str], Server] = {}
        """By layer and name, what to write."""
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []
        self._taken: list[Found] = []
        self._declared = _definitions(context.manifest)

    def take(self, found: Found, *, replace: bool = False) -> None:
        """With `replace`, it takes the place of the manifest's server of that name."""
        values = dict(self.variables.values)
        try:
            self._take(found, replace)
            self._taken.append(found)
        except Failure as failure:
            self.variables.values = values  # nothing is saved for a server that is left out
            problem = failure.problem
            self.left_out.append(
                problem._replace(message=f"left out server {found.name}: {problem.message}", path=found.where)
            )

    def take_edit(self, candidates: list[Found]) -> None:
        """Of the agents' entries with one name, take one that no longer says what the manifest says."""

        def is_news(found: Found) -> bool:
            trial = ServerImport(self.context)
            trial.take(found, replace=True)
            return bool(trial.entries or trial.left_out)

        # A leftover in an agent that the manifest does not manage is no edit, and nor is what we wrote ourselves.
        manifest = self.context.manifest
        ours = [found for found in candidates if found.agent in manifest.agents] or candidates
        is_mentioned = any(layer.mcp.matching(candidates[0].name) for layer in manifest.layers)
        edits = sorted((f for f in ours if not (f.as_applied and is_mentioned)), key=lambda found: not found.managed)
        if edits:
            self.take(next(filter(is_news, edits), edits[0]), replace=True)

    def _take(self, found: Found, replace: bool) -> None:
        key, said = (found.layer, found.name), list[str]()
        server = portable(found.name, found.server, found.dialect, found.project, said.append)
        server = self._with_portable_paths(server, found)
        declared = self._declared.get(key) or (self._declared.get((GLOBAL, found.name)) if found.managed else None)
        known = self.entries.get(key) or declared
        if known:
            server = self._spelled_like(known, server, found)
            fields = differing(known._replace(extra={}).fields(), server._replace(extra={}).fields())
            if declared and fields == ["enabled"] and not replace:
                return  # the manifest has switched it
            if fields and not replace:
                what = found.agent or "FILE"
                hint = f"To take this one instead, run `skillmcp import {what} --overwrite {found.name}`."
                raise Failure(
                    Code.LEFT_OUT, f"it differs in {', '.join(fields)} from the manifest's {found.name}", hint=hint
                )
            if server == known or (declared and not replace):
                return
        if found.beside:
            said.append(f"its {', '.join(found.beside)} stays in this row, but does not reach other machines")
        self.entries[key] = self.variables.protect(found.name, server, dict(known.values()) if known else {})
        self.notes += [Problem(Code.LEFT_OUT, f"server {found.name}: {text}", found.where) for text in said]

    def _with_portable_paths(self, server: Server, found: Found) -> Server:
        """Spell the paths that were resolved against a project so that they hold on other machines."""
        project, original = found.project, dict(found.server.values())

        def spell(field: str, value: Value) -> Value:
            if not (project and isinstance(value, str) and value != original.get(field) and within(value, project)):
                return value
            return spelled_argument(value, self.context.manifest, self.context.machine)

        return server.map(spell)

    def _localized(self, server: Server) -> Server:
        return localized(server, self.context.manifest.folder, self.context.machine)

    def _spelled_like(self, known: Server, server: Server, found: Found) -> Server:
        """`server`, in the manifest's own words wherever they say the same."""
        spelled, expanded = dict(known.values()), dict(self._localized(known).values())
        here = dict(self._localized(server).values())

        def spell(field: str, value: Value) -> Value:
            return spelled[field] if self.variables.explains(expanded.get(field), server, field, here[field]) else value

        extra = {agent: keys for agent, keys in known.extra.items() if agent != found.dialect} | dict(server.extra)
        enabled = server.enabled
        if found.managed and enabled:
            enabled = known.enabled
            # The condition that layers give a row is not part of its definition.
            if "disabled" not in known.extra.get("dsh", {}) and "dsh" in extra:
                extra["dsh"] = {key: value for key, value in extra["dsh"].items() if key != "disabled"}
        # Only an entry that we wrote with a timeout can have lost it on purpose.
        had_timeout = found.managed and found.agent and self.context.agent(found.agent).has_timeout
        timeout = server.timeout or (None if had_timeout else known.timeout)
        extra = {agent: keys for agent, keys in extra.items() if keys}
        return server.map(spell)._replace(timeout=timeout, enabled=enabled, extra=extra)

    def write(self, draft: Draft) -> None:
        for (layer, name), server in self.entries.items():
            old: Any = draft.section(layer, "mcp").get(name)
            conditions = {key: old[key] for key in ("when", "agents") if key in old} if isinstance(old, dict) else {}
            draft.set(layer, "mcp", name, definition(server) | self._narrowing(layer, name, server) | conditions)

    def _narrowing(self, layer: str, name: str, server: Server) -> dict[str, list[str]]:
        """Keep a server from the manifest's agents that cannot express it, or the next plan would fail."""
        agents = [] if layer.startswith(("profile:", "session:")) else list(self.context.manifest.agents)
        for agent in map(self.context.agent, tuple(agents)):
            if reason := agent.refusal(name, self._localized(server)):
                agents.remove(agent.name)
                self.notes.append(Problem(Code.LEFT_OUT, f"server {name} is kept from {agent.title}: {reason}"))
        return {"agents": agents} if agents and len(agents) < len(self.context.manifest.agents) else {}

    def advice(self, manifest: Manifest, saved: Collection[str]) -> Iterator[Problem]:
        """What is left to do, given the manifest that results and the variables that are being saved."""
        defined = _definitions(manifest)
        results = [(one, defined.get((one.layer, one.name)) or defined[GLOBAL, one.name]) for one in self._taken]
        needs = (
            (agent, variable)
            for found, server in results
            for agent in _agents_of(manifest, found)
            for variable in required_variables(self._localized(server))
        )
        unset = list(self.variables.advice(needs, saved))
        yield from unset
        if stale := sorted({found.name for found, server in results if self._is_in_the_way(found, server)}):
            options = " ".join(f"--overwrite {name}" for name in stale)
            message = "the manifest has a reference, a full path or a switch that some entries on this machine lack"
            when = "Once those variables are set, replace" if unset else "Replace"
            yield Problem(Code.LEFT_OUT, message, hint=f"{when} them with `skillmcp apply {options}`.")

    def _is_in_the_way(self, found: Found, imported: Server) -> bool:
        """Whether the next plan will find a conflict between this entry and its imported form."""
        if found.agent not in self.context.manifest.agents:
            return False
        wanted, there = dict(self._localized(imported).values()), dict(found.server.values())
        reworded = any(isinstance(value, str) and value != there.get(field) for field, value in wanted.items())
        # A profile's entry of the same name gives a dsh row a condition.
        profiles = self.context.manifest.profiles.values() if (found.agent, found.layer) == ("dsh", GLOBAL) else ()
        overridden = any(
            rule.server or not rule.on for layer in profiles for rule in layer.mcp.matching(found.name)[:1]
        )
        return reworded or (not found.managed and (overridden or imported.enabled != found.server.enabled))
