"""The machine as it looks under a manifest that is not saved yet, and what its agents would refuse."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from reconciler.agents.registry import ROSTER
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, LayerId
from reconciler.core.problems import Problem
from reconciler.desired.servers import claim_servers
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.load import load_manifest
from reconciler.manifest.values import is_suspended, switch_value, switched
from reconciler.ops.reading import Reading

RuleKey = tuple[LayerId, str]
"""A layer, and a key in one of its sections."""


class Drafted(Reading):
    """A `Reading` with a draft in place of the saved manifest. The two share what they read of the machine."""

    def __init__(self, reading: Reading, draft: Draft) -> None:
        super().__init__(reading.workspace)
        self.disk, self.snapshot, self._stored = reading.disk, reading.snapshot, reading._stored
        self.manifest = load_manifest(draft.text, draft.path, ROSTER, parsed=draft.document)


def for_agents(value: object, kind: Kind, agents: Iterable[str], managed: Collection[str]) -> object:
    """A rule's value, for just these agents. With all of the manifest's, it names none."""
    options = dict(value) if isinstance(value, dict) else _as_options(value, kind)
    chosen = list(dict.fromkeys([*(agent for agent in managed if agent in agents), *agents]))
    options["agents"] = chosen
    if set(chosen) == set(managed):
        del options["agents"]
    if options.keys() <= {"enabled"}:
        return switch_value(not is_suspended(options))
    return options if type(value) is dict else Inline(options)


def _as_options(switch: object, kind: Kind) -> dict[str, object]:
    is_on = switched(switch, kind, on=True) is switch
    return {} if is_on and kind is Kind.SKILL else {"enabled": switch_value(is_on)}


def keep_from_refusers(reading: Reading, draft: Draft, keys: Collection[RuleKey]) -> list[Problem]:
    """Take each agent out of those of these servers' rules that it cannot follow. Returns the reasons."""
    if not keys:
        return []
    drafted = Drafted(reading, draft)
    manifest, reasons = drafted.manifest, []
    agents_of: dict[RuleKey, list[str]] = {}
    key_at: dict[int | None, list[RuleKey]] = {}
    for rule in manifest.written_rules(Kind.SERVER):
        if (rule.layer, rule.key) in keys:
            agents_of.setdefault((rule.layer, rule.key), []).extend(
                manifest.agents if rule.agents is None else set(rule.agents) & set(manifest.agents)
            )
            key_at.setdefault(rule.line, []).append((rule.layer, rule.key))
    for agent, problem in _refusals(drafted):
        for layer, name in key_at.get(problem.line, ()):
            # Several rules may share a line.
            if agent in agents_of[layer, name] and f"server {name}" in problem.message:
                agents_of[layer, name].remove(agent)
                value = _without_variant(draft.section(layer, Kind.SERVER)[name], agent)
                draft.set(
                    layer, Kind.SERVER, name, for_agents(value, Kind.SERVER, agents_of[layer, name], manifest.agents)
                )
                reasons.append(Problem(problem.code, problem.message))
    return reasons


def _refusals(drafted: Drafted) -> Iterator[tuple[str, Problem]]:
    for agent in drafted.manifest.agents:
        claims = Claims()
        claim_servers(drafted.agents_for(drafted.manifest._replace(agents=(agent,)), drafted.ledger), claims)
        yield from ((agent, problem) for problem in claims.errors if problem.path == drafted.path)


def _without_variant(value: object, agent: str) -> object:
    if not (isinstance(value, dict) and isinstance(value.get("per_agent"), Mapping)):
        return value
    others = {name: own for name, own in value["per_agent"].items() if name != agent}
    return {key: one for key, one in (value | {"per_agent": others}).items() if key != "per_agent" or others}
