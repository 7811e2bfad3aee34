"""Takes an agent out of the rule of a server that it cannot have."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.problems import Failure, Problem, Subject
from reconciler.desired.servers import claim_servers
from reconciler.manifest.draft import Draft
from reconciler.manifest.values import agents_of
from reconciler.ops.importing.drafted import Drafted, RuleKey
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading

Refusals = dict[tuple[str | None, RuleKey], Problem]
"""By agent and rule, why the agent cannot have that server."""


def drop_refusing_agents(reading: Reading, draft: Draft, keys: Collection[RuleKey]) -> Refusals:
    """Take each agent out of those of these servers' rules that it cannot follow. Returns the reasons."""
    if not keys:
        return {}
    drafted = Drafted(reading, draft)
    manifest, reasons = drafted.manifest, Refusals()
    for agent in manifest.agents:
        for (layer, name), problem in _refused_by(drafted, agent).items():
            value = draft.section(layer, Kind.SERVER)[name]
            listed = agents_of(value)
            getting = manifest.agents if listed is None else listed
            if (layer, name) in keys and agent in getting:
                others = [one for one in getting if one != agent]
                RuleAgents(manifest, draft).set(layer, Kind.SERVER, name, _without_variant(value, agent), others)
                reasons[agent, (layer, name)] = Problem(problem.code, problem.message)
    return reasons


def _refused_by(drafted: Drafted, agent: str) -> dict[RuleKey, Problem]:
    """A problem's subject is the server, and its line tells which layer's rule is at fault."""
    claims = Claims()
    with suppress(Failure):  # a file that cannot be read is reported where the agent is read
        claim_servers(drafted.agents_for(drafted.manifest._replace(agents=(agent,)), drafted.ledger), claims)
    return {
        (rule.layer, rule.key): problem
        for problem in claims.errors
        for rule in drafted.manifest.written_rules(Kind.SERVER)
        if problem.about == Subject(Kind.SERVER, rule.name) and problem.line == rule.line
    }


def _without_variant(value: object, agent: str) -> object:
    if not (isinstance(value, dict) and isinstance(value.get("per_agent"), Mapping)):
        return value
    others = {name: own for name, own in value["per_agent"].items() if name != agent}
    return {key: one for key, one in (value | {"per_agent": others}).items() if key != "per_agent" or others}
