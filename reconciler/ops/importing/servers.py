"""Merges the servers that were found into a draft of the manifest."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from reconciler.agents.registry import DEFAULT_AGENT
from reconciler.core.changes import differing
from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.references import escape, required_variables
from reconciler.core.server_paths import localized
from reconciler.core.servers import Http, OAuth, Server, Value
from reconciler.core.slots import Slot
from reconciler.core.tools import simplified
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest
from reconciler.manifest.paths import spelled_argument
from reconciler.manifest.values import definition_value, secret_value
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.definition import Conversion
from reconciler.ops.importing.states import kept_to
from reconciler.ops.reading import Reading
from reconciler.ops.taken_secrets import SecretsTakenOut

_Key = tuple[LayerId, str]
"""A layer, and a server's name in it."""


def _definitions(manifest: Manifest) -> dict[_Key, Server]:
    rules = manifest.rules(Kind.SERVER)
    return {(rule.layer, rule.name): rule.server._replace(enabled=bool(rule.on)) for rule in rules if rule.server}


class ServerImport:
    """Takes candidates one by one, and then writes those that are news."""

    def __init__(self, reading: Reading, secrets: SecretsTakenOut) -> None:
        self._reading, self._manifest, self._secrets = reading, reading.manifest, secrets
        self._declared = _definitions(reading.manifest)
        self._new: dict[_Key, Server] = {}
        self._taken: dict[_Key, list[Candidate]] = {}
        self._only_for: dict[_Key, str] = {}
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []

    @property
    def slots(self) -> list[Slot]:
        """The entries that the manifest now accounts for, so that the next apply may respell them."""
        return [one.slot for taken in self._taken.values() for one in taken if one.slot]

    def take(self, found: Candidate, *, replace: bool = False) -> None:
        """With `replace`, it takes the place of the manifest's server of that name."""
        values, doubts = dict(self._secrets.values), list(self._secrets.doubts)
        try:
            self._take(found, replace)
            self._taken.setdefault((found.layer, found.name), []).append(found)
        except Failure as failure:
            # Nothing is saved for a server that is left out.
            self._secrets.values, self._secrets.doubts = values, doubts
            self.left_out.append(failure.problem.prefixed(f"left out server {found.name}")._replace(path=found.where))

    def take_named(self, candidates: Sequence[Candidate]) -> None:
        """Of the agents' entries with one name, take one that no longer says what the manifest says."""
        # A leftover in an agent that the manifest does not manage is no edit, and nor is what we wrote ourselves.
        ours = [one for one in candidates if one.agent in self._manifest.agents] or candidates
        is_mentioned = any(layer.servers.matching(candidates[0].name) for layer in self._manifest.layers)
        edits = sorted((one for one in ours if not (one.as_applied and is_mentioned)), key=lambda one: not one.managed)
        if not edits:
            return
        chosen = next(filter(self._is_news, edits), edits[0])
        self.take(chosen, replace=True)
        refusals = list(self.left_out)
        for other in edits:
            if other is not chosen and other.layer == chosen.layer:
                self.take(other)  # to learn which agents have the same server
        self.left_out = refusals

    def _is_news(self, found: Candidate) -> bool:
        trial = ServerImport(self._reading, SecretsTakenOut(self._reading.agents, cautious=True))
        trial.take(found, replace=True)
        return bool(trial._new or trial.left_out)

    def _take(self, found: Candidate, replace: bool) -> None:
        key, conversion = (found.layer, found.name), Conversion(found)
        server = self._with_portable_paths(conversion.definition(), found)
        declared = self._declared.get(key) or (self._declared.get((GLOBAL, found.name)) if found.managed else None)
        known = self._new.get(key) or declared
        if known:
            server = self._spelled_like(known, server, found)
            if not replace:
                server = _merged(known, server, found)
            if server == known or (declared and not replace):
                return
        said = conversion.said
        if conversion.only_for:
            self._only_for[key] = conversion.only_for
        if found.beside:
            said.append(f"its {', '.join(found.beside)} stays in this row, but does not reach other machines")
        self._new[key] = self._secrets.protect(found.name, server, dict(known.texts()) if known else {}, found.where)
        self.notes += [Problem(Code.REWORDED, f"server {found.name}: {text}", found.where) for text in said]

    def _with_portable_paths(self, server: Server, found: Candidate) -> Server:
        """Spell paths so that they hold on other machines: those in the home, and those resolved against a project."""
        project, original, machine = found.project, dict(found.server.texts()), self._reading.machine
        home = re.compile(rf"(?<![\w.~-])(?<!\w/){re.escape(escape(machine.home))}(?![\w.-])")

        def spell(field: str, value: Value) -> Value:
            if not isinstance(value, str) or field.startswith(Http._fields):
                return value
            if project and value != original.get(field) and within(value, project):
                return spelled_argument(value, self._manifest, machine)
            if os.path.dirname(machine.home) == machine.home:  # a home at the root would match every path
                return value
            return home.sub(lambda at: "~" if at.start() == 0 and value[at.end() :][:1] == "/" else "${HOME}", value)

        return server.map(spell)

    def _localized(self, server: Server) -> Server:
        return localized(server, self._manifest.folder, self._reading.machine)

    def _spelled_like(self, known: Server, server: Server, found: Candidate) -> Server:
        """`server`, in the manifest's own words wherever they say the same."""
        spelled, expanded = dict(known.texts()), dict(self._localized(known).texts())
        stripped = self._secrets.without_secret_defaults(found.name, server, kept=spelled)
        here, findings = dict(self._localized(stripped).texts()), self._secrets.findings(found.name, stripped)

        def spell(field: str, value: Value) -> Value:
            if self._secrets.is_declared_literal(found.name, field):
                return value
            is_same = self._secrets.explains(expanded.get(field), here[field], is_secret=bool(findings.get(field)))
            return spelled[field] if is_same else value

        return self._with_settings_of(known, server.map(spell), found)

    def _with_settings_of(self, known: Server, server: Server, found: Candidate) -> Server:
        """With what the manifest says and this agent's entry could not."""
        extra = {agent: dict(keys) for agent, keys in known.extra.items() if agent != found.dialect}
        extra |= {agent: dict(keys) for agent, keys in server.extra.items()}
        timeout, enabled = server.timeout or known.timeout, server.enabled
        if found.managed and found.agent:
            agent = self._reading.agents[found.agent]
            # Only an entry that we wrote with a timeout can have lost it on purpose.
            timeout = server.timeout if agent.spec.entries.timeout_key else timeout
            enabled = enabled and known.enabled
            # The condition that layers give an entry is no part of its definition.
            condition = agent.spec.entries.condition_key or ""
            if condition not in known.extra.get(agent.name, {}):
                extra.get(agent.name, {}).pop(condition, None)
        # An agent that signs in by itself needs no key for that.
        oauth = known.oauth if server.url and server.oauth is None and known.oauth == OAuth() else server.oauth
        extra = {name: keys for name, keys in extra.items() if keys}
        tools = known.tools if simplified(known.tools) == simplified(server.tools) else server.tools
        return server._replace(timeout=timeout, enabled=enabled, extra=extra, oauth=oauth, tools=tools)

    def write(self, draft: Draft) -> None:
        for (layer, name), server in self._new.items():
            old = draft.section(layer, Kind.SERVER).get(name)
            conditions = {key: old[key] for key in ("when", "agents") if key in old} if isinstance(old, dict) else {}
            value = definition_value(server) | self._narrowing(layer, name, server) | conditions
            draft.set(layer, Kind.SERVER, name, value)
            for variable, secret in self._taken[layer, name][0].secrets.items():
                draft.set_if_absent(GLOBAL, Kind.SECRET, variable, secret_value(secret))

    def _narrowing(self, layer: LayerId, name: str, server: Server) -> dict[str, object]:
        """The `agents` of a new rule: just those that have the server now, and that can express it."""
        if layer.profile or layer.session:
            return {}
        if (layer, name) in self._only_for:
            return {"agents": [self._only_for[layer, name]]}
        managed = self._manifest.agents
        is_new = all(declared != name for _, declared in self._declared)
        agents = self._agents_having(layer, name, server) if is_new else list(managed)
        if len(agents) < len(managed):
            self.notes.append(kept_to(Kind.SERVER, name, agents))
        for agent in [self._reading.agents[one] for one in agents]:
            if reason := agent.servers.refusal(name, self._localized(server)):
                agents.remove(agent.name)
                self.notes.append(Problem(Code.UNSUPPORTED, f"server {name} is kept from {agent.title}: {reason}"))
        if len(agents) == len(managed):
            return {}
        # With none left, it is kept for an agent that can have it, should the manifest ever name that one.
        return {"agents": agents or [DEFAULT_AGENT]}

    def _agents_having(self, layer: LayerId, name: str, server: Server) -> list[str]:
        """The manifest's agents that have it in its imported state. If only other agents have it, that is all."""
        having = {one.agent for one in self._taken[layer, name] if one.server.enabled or not server.enabled}
        return [agent for agent in self._manifest.agents if agent in having] or list(self._manifest.agents)

    def next_steps(self, manifest: Manifest, saved: Collection[str]) -> Iterator[Problem]:
        """What is left to do, given the manifest that results and the variables that are being saved."""
        for doubt in self._secrets.doubts:
            message = f"{doubt.field} of server {doubt.server} may be a secret, so it became a reference"
            yield Problem(Code.CREDENTIAL, message, doubt.where, remedies=(Fix.KEEP_LITERAL.of(doubt.key),))
        defined = _definitions(manifest)
        needs = []
        for layer, name in self._taken:
            server = self._localized(defined.get((layer, name)) or defined[GLOBAL, name])
            variables = [variable for variable in required_variables(server) if variable not in manifest.secrets]
            needs += [(agent, one) for agent in self._agents_getting(manifest, layer, name) for one in variables]
        yield from self._secrets.unset(needs, saved)

    def _agents_getting(self, manifest: Manifest, layer: LayerId, name: str) -> list[str]:
        rules = (rule for one in (layer, GLOBAL) for rule in manifest.layer(one).servers.matching(name))
        narrowed_to = next(rule.agents for rule in rules if rule.server)
        names = (agent.name for agent in self._reading.agents.reached_by(layer))
        return [agent for agent in names if narrowed_to is None or agent in narrowed_to]


def _merged(known: Server, server: Server, found: Candidate) -> Server:
    """One server from two finds. It is on if it is on anywhere, and its `agents` will say where."""
    if known.oauth is None and server.oauth == OAuth():
        known = known._replace(oauth=server.oauth)
    fields = differing(*(one._replace(extra={}, enabled=True).fields() for one in (known, server)))
    if fields:
        message = f"it differs in {', '.join(fields)} from the manifest's {found.name}"
        raise Failure(Code.CLASH, message, remedies=[Fix.IMPORT_REPLACING.of(found.agent or "FILE", found.name)])
    return server._replace(enabled=known.enabled or server.enabled)
