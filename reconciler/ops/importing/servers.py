"""Merges the servers that were found into a draft of the manifest."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from reconciler.core.changes import differing
from reconciler.core.claims import Claims
from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.references import required_variables
from reconciler.core.servers import OAuth, Server
from reconciler.core.slots import Slot
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.server_paths import localized
from reconciler.manifest.values import defines_server, secret_value
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.definition import Conversion
from reconciler.ops.importing.drafted import RuleKey
from reconciler.ops.importing.refusals import Refusals
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.importing.server_rule import ServerRule
from reconciler.ops.importing.spelling import Spelling
from reconciler.ops.reading import Reading
from reconciler.ops.taken_secrets import SecretsTakenOut


def _definitions(manifest: Manifest, layer: LayerId, name: str) -> list[Rule]:
    return [rule for rule in reversed(manifest.layer(layer).servers.exact.get(name, ())) if rule.server]


class ServerImport:
    """Takes candidates one by one, and then writes those that are news."""

    def __init__(self, reading: Reading, secrets: SecretsTakenOut, refused: Refusals) -> None:
        """`refused` are those to leave out, since their own agents could not be given them back."""
        self._reading, self._manifest, self._secrets, self._refused = reading, reading.manifest, secrets, refused
        self._rules: dict[RuleKey, ServerRule] = {}
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []

    @property
    def taken(self) -> list[Candidate]:
        return [found for rule in self._rules.values() for found in rule.taken]

    @property
    def slots(self) -> list[Slot]:
        """The entries that the manifest now accounts for, so that the next apply may respell them."""
        return [found.slot for found in self.taken if found.slot]

    def take(self, found: Candidate, *, replace: bool = False) -> None:
        """With `replace`, it takes the place of the manifest's server of that name."""
        values, doubts = dict(self._secrets.values), list(self._secrets.doubts)
        rule = self._rule_for(found)
        try:
            self._take(rule, found, replace and rule.variant_of(found.agent) not in rule.changed)
            rule.taken.append(found)
        except Failure as failure:
            # Nothing is saved for a server that is left out.
            self._secrets.values, self._secrets.doubts = values, doubts
            self.left_out.append(failure.problem.prefixed(f"left out server {found.name}")._replace(path=found.where))

    def take_named(self, candidates: Sequence[Candidate]) -> list[Problem]:
        """Of the agents' entries with one name, take one that no longer says what the manifest says.

        Returns the reason if that one cannot be taken.
        """
        # A leftover in an agent that the manifest does not manage is no edit, and nor is what we wrote ourselves.
        ours = [one for one in candidates if one.agent in self._manifest.agents] or candidates
        edits = sorted(filter(self._may_be_edit, ours), key=_precedence)
        if not edits:
            return []
        chosen, earlier = next(filter(self.is_news, edits), edits[0]), len(self.left_out)
        self.take(chosen, replace=not self._is_further_agent(self._rule_for(chosen), chosen))
        refusals = self.left_out[earlier:]
        for other in edits:
            if other is not chosen and other.layer == chosen.layer:
                self.take(other)  # to learn which agents have the same server
        del self.left_out[earlier:]
        return refusals

    def _may_be_edit(self, found: Candidate) -> bool:
        is_mentioned = any(layer.servers.matching(found.name) for layer in self._manifest.layers)
        is_as_declared = found.as_applied and is_mentioned and not found.has_users_denials
        return not is_as_declared or self._secrets.has_literal(found.name)

    def is_news(self, found: Candidate) -> bool:
        """Whether its definition is not the manifest's."""
        trial = ServerImport(self._reading, SecretsTakenOut(self._reading.agents, cautious=True), refused={})
        trial.take(found, replace=True)
        return bool(trial._rule_for(found).changed or trial.left_out)

    def _rule_for(self, found: Candidate) -> ServerRule:
        key = found.layer, found.name
        if key not in self._rules:
            declared = _definitions(self._manifest, *key)
            if found.managed and not declared:  # a narrower layer's entry for a global definition
                declared = _definitions(self._manifest, GLOBAL, found.name)
            self._rules[key] = ServerRule(declared)
        return self._rules[key]

    def _is_further_agent(self, rule: ServerRule, found: Candidate) -> bool:
        """Whether it is one of the manifest's agents that has it, and the rule says nothing of that one yet."""
        has_agents = not (found.layer.profile or found.layer.session)
        return has_agents and found.agent in self._manifest.agents and not rule.is_for(str(found.agent))

    def _take(self, rule: ServerRule, found: Candidate, replace: bool) -> None:
        if refusal := self._refused.get((found.agent, (found.layer, found.name))):
            reason = refusal.message.removeprefix(f"server {found.name} ")
            raise Failure(Code.LEFT_OUT, reason if reason == refusal.message else f"it {reason}")
        conversion = Conversion(found, self._manifest.agents, partial(self._is_set, str(found.agent)))
        spelling, variant = Spelling(self._reading, self._secrets, found), rule.variant_of(found.agent)
        own = server = spelling.portable(conversion.definition())
        known, is_further_agent = rule.definitions.get(variant), self._is_further_agent(rule, found)
        if known:
            server = spelling.like(known, own)
        if known and not replace:
            if is_further_agent and found.is_filtered:
                return
            if is_further_agent and _needs_variant(known, server):
                variant, server = found.agent, server._replace(extra=own.extra)
            else:
                server = _merged(known, server, found)
                if rule.is_declared and not is_further_agent:
                    return
        if server != known or variant not in rule.definitions:
            kept = dict(known.texts()) if known else {}
            rule.define(variant, self._secrets.protect(found.name, server, kept, found.where))
            self.notes += [
                Problem(Code.REWORDED, f"server {found.name}: {one}", found.where) for one in conversion.said
            ]
        rule.give_to(self._agents_to_get(rule, found, conversion.only_for))

    def _is_set(self, agent: str, variable: str) -> bool:
        return self._reading.agents[agent].variables.can_resolve(variable, Claims())

    def _agents_to_get(self, rule: ServerRule, found: Candidate, only_for: str | None) -> Sequence[str]:
        """The agent that has it now. If that is none of the manifest's, it is for all of those."""
        managed = self._manifest.agents
        if found.layer.profile or found.layer.session:
            return managed
        if found.agent in managed:
            return [] if found.is_filtered else [str(found.agent)]
        if rule.is_declared or rule.taken:
            return []
        return [only_for] if only_for else managed

    def write(self, draft: Draft) -> list[RuleKey]:
        """Returns the rules that have changed."""
        written = []
        for (layer, name), rule in self._rules.items():
            if rule.changed or (rule.taken and rule.has_other_agents):
                old = draft.section(layer, Kind.SERVER).get(name)
                if rule.agents is None or (defines_server(old) and not rule.has_other_agents and not rule.has_variants):
                    draft.set(layer, Kind.SERVER, name, rule.value(old))
                else:
                    RuleAgents(self._manifest, draft).set(
                        layer, Kind.SERVER, name, rule.value(old), sorted(rule.agents)
                    )
                written.append((layer, name))
                for variable, secret in (item for found in rule.taken for item in found.secrets.items()):
                    draft.set_if_absent(GLOBAL, Kind.SECRET, variable, secret_value(secret))
        return written

    def next_steps(self, manifest: Manifest, saved: Collection[str]) -> Iterator[Problem]:
        """What is left to do, given the manifest that results and the variables that are being saved."""
        for doubt in self._secrets.doubts:
            message = f"{doubt.field} of server {doubt.server} may be a secret, so it became a reference"
            yield Problem(Code.CREDENTIAL, message, doubt.where, remedies=(Fix.KEEP_LITERAL.of(doubt.key),))
        needs = []
        for layer, name in dict.fromkeys((found.layer, found.name) for found in self.taken):
            for rule in _definitions(manifest, layer, name) or _definitions(manifest, GLOBAL, name):
                assert rule.server
                variables = set(required_variables(localized(rule.server, manifest.folder, self._reading.machine)))
                agents = (agent.name for agent in self._reading.agents.reached_by(layer))
                getting = [agent for agent in agents if rule.agents is None or agent in rule.agents]
                needs += [(agent, one) for agent in getting for one in variables - manifest.secrets.keys()]
        yield from self._secrets.unset(needs, saved)


def _precedence(found: Candidate) -> tuple[bool, ...]:
    """An edit of a managed entry comes first. Of the user's own, one that is on becomes the usual definition."""
    return found.as_applied, not found.managed, not (found.managed or found.server.enabled)


def _differences(known: Server, server: Server) -> list[str]:
    if known.oauth is None and server.oauth == OAuth() and not known.sends_authorization:
        known = known._replace(oauth=server.oauth)
    return list(differing(*(one._replace(extra={}, enabled=True).fields() for one in (known, server))))


def _needs_variant(known: Server, server: Server) -> bool:
    """For one more agent's server of a name that the manifest has."""
    if server.enabled and not known.enabled:
        raise Failure(Code.CLASH, "it is on here, and the manifest's server of that name is off", hint="Rename one.")
    return bool(_differences(known, server)) or server.enabled != known.enabled


def _merged(known: Server, server: Server, found: Candidate) -> Server:
    """One server from two finds."""
    if fields := _differences(known, server):
        message = f"it differs in {', '.join(fields)} from the manifest's {found.name}"
        raise Failure(Code.CLASH, message, remedies=[Fix.IMPORT_REPLACING.of(found.agent or "FILE", found.name)])
    return server._replace(enabled=known.enabled or server.enabled)
