"""check: whether servers work and skills load."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.layers import noun_for
from reconciler.core.machine import Machine
from reconciler.core.masking import mask_text, secrets_of, spellings_of
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem, unknown_name
from reconciler.core.servers import Js
from reconciler.core.skills import OFF, on_or_off
from reconciler.core.tools import ToolSwitches
from reconciler.core.wording import counted
from reconciler.health.sizes import remember
from reconciler.health.static import check_static
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict
from reconciler.manifest.inheritance import defined_in, inherit
from reconciler.ops.inventory import Inventory, Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.source_checks import incomplete_sources
from reconciler.ops.trials import target_for

_LONGEST_LINE = 400


class Health(StrEnum):
    """How a check came out."""

    OK = auto()
    BROKEN = auto()
    SKIPPED = auto()


class Checked(NamedTuple):
    """The result for one item. Its text is masked."""

    item: Item
    health: Health
    message: str = ""
    tools: Sequence[str] | None = None
    children: Sequence[str] | None = None
    """The servers behind a gateway."""
    advice: Problem | None = None
    """What to do about it."""
    all_tools: Sequence[str] | None = None
    """With those that are switched off."""


@dataclass(frozen=True)
class Check(Query[list[Checked]]):
    """Check one name, or all that is in use. Only `live` starts a server, but the commands of secrets run either way.

    `timeout` is in seconds, for each server."""

    name: str | None = None
    live: bool = False
    timeout: float = 20
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> list[Checked]:
        reading.require_trust()
        folder, each = reading.folder(self.viewpoint.layer.project), inventories(reading, self.viewpoint)
        found = items_of(each)
        unapplied = [
            item for one in each if one.agent.name in reading.manifest.agents for item in _unapplied(one, found)
        ]
        items = self._chosen([*found, *unapplied])
        results: dict[int, Checked] = {}
        targets: dict[int, Target] = {}
        for index, item in enumerate(items):
            prepared = self._without_trial(reading, item, folder) or _prepared(reading, item, folder)
            if isinstance(prepared, Checked):
                results[index] = prepared
            else:
                targets[index] = prepared
        verdicts = self._verdicts(targets, reading.machine)
        # Where streamable HTTP has failed, some agents go on to try SSE.
        again = {
            index: target._replace(sse=True)
            for index, target in targets.items()
            if verdicts[index].error and _falls_back_to_sse(reading, items[index])
        }
        verdicts |= {index: one for index, one in self._verdicts(again, reading.machine).items() if not one.error}
        for index, target in targets.items():
            results[index] = _worded(reading, items[index], target, verdicts[index], folder)
            _remember_size(reading, items[index], target, verdicts[index], folder)
        lacking = map(_lacking, incomplete_sources(reading, self.name))
        return [*(results[index] for index in range(len(items))), *lacking]

    def _chosen(self, items: list[Item]) -> list[Item]:
        """What is in use or at fault. One that is off is checked only by name."""
        items = [item for item in items if item.problem or item.status is not Status.SHADOWED]
        if not self.name:
            return [item for item in items if item.problem or item.state != OFF]
        named = [item for item in items if item.goes_by(self.name)]
        if not named:
            raise unknown_name(noun_for(None), self.name, (item.name for item in items))
        return named

    def _without_trial(self, reading: Reading, item: Item, folder: str) -> Checked | None:
        """The result for an item that needs no trial, or cannot have one."""
        if item.cause:
            return Checked(item, Health.SKIPPED, f"it is off: {item.cause}")
        if item.problem:
            return Checked(item, Health.BROKEN, mask_text(str(item.problem)))
        if not item.server:
            return Checked(item, Health.OK, "loads")
        agent = reading.agents[item.agent]
        if item.plugin and agent.spec.plugins:  # its definition may hold variables that only the agent sets
            return Checked(item, Health.SKIPPED, f"{agent.title} starts it for the plugin {item.plugin}")
        if not self.name and _came_with_project(reading, agent, item, folder):
            return Checked(
                item, Health.SKIPPED, "it came with this project's files, so it is checked only if you give its name"
            )
        for field, value in item.server.texts():
            if isinstance(value, Js):
                return Checked(item, Health.SKIPPED, f"only {agent.title} can evaluate the !!js in {field}")
        return None

    def _verdicts(self, targets: Mapping[int, Target], machine: Machine) -> dict[int, Verdict]:
        if not (self.live and targets):
            return dict(zip(targets, check_static(list(targets.values()), self.timeout, machine), strict=True))
        from reconciler.health.live import check_live  # the SDK takes a second to import

        return dict(zip(targets, check_live(list(targets.values()), self.timeout, machine), strict=True))


def _prepared(reading: Reading, item: Item, folder: str) -> Target | Checked:
    try:
        return target_for(reading, item, folder)
    except Failure as failure:
        is_early = failure.problem.code is Code.UNTRUSTED_MANIFEST and item.status is Status.NOT_APPLIED
        message = mask_text(", and ".join(problem.message for problem in failure.problems))
        return Checked(item, Health.SKIPPED if is_early else Health.BROKEN, message, advice=failure.problem)


def _falls_back_to_sse(reading: Reading, item: Item) -> bool:
    is_own_http_entry = bool(item.server and item.server.url and not item.server.sse and not item.bridged)
    return is_own_http_entry and reading.agents[item.agent].spec.entries.falls_back_to_sse


def _lacking(source: Item) -> Checked:
    health = Health.BROKEN if source.status is Status.BROKEN else Health.SKIPPED
    return Checked(source, health, mask_text(str(source.problem)).removeprefix(f"source {source.name} "))


def _came_with_project(reading: Reading, agent: Agent, item: Item, folder: str) -> bool:
    """Such a server is a stranger's command, until the user names it."""
    root = agent.skills.project_root(folder)
    is_in_project = within(item.path, root) and not within(reading.disk.real(reading.machine.home), root)
    return is_in_project and bool(item.layer and item.layer.project) and item.status is Status.EXTERNAL


def _unapplied(inventory: Inventory, items: Sequence[Item]) -> Iterator[Item]:
    """The manifest's servers that an agent does not have yet, so that they can be tried first."""
    agent = inventory.agent.name
    stack = [layer.servers for layer in inventory.stack if layer not in inventory.sessions]
    definitions = (item.setting.definition for item in items if item.agent == agent and item.server)
    there = {rule.name for rule in definitions if rule}
    for name in (name for name in defined_in(stack) if name not in there):
        setting = inherit(stack, agent, inventory.machine, name)
        if rule := setting.definition:
            server = inventory.inputs.localized(rule)
            yield inventory.declared_server(name, server, on_or_off(setting.on), Status.NOT_APPLIED, rule.layer)


def _secrets(agent: Agent, item: Item, target: Target, folder: str, *, in_names: bool = False) -> set[str]:
    """The values that a server was given, and might repeat.

    `in_names`, a merely doubtful word that a manifest spells out is not one of them.
    """
    assert item.server
    variables = agent.variables.values(folder)
    doubtful = not in_names or item.status is Status.EXTERNAL
    secrets = set(secrets_of(item.server.fields(), {**variables, **target.values}, doubtful=doubtful))
    declared = item.bridged.recipe.secrets if item.bridged else {}
    hidden = [value for name, value in target.values.items() if name in declared or name not in variables]
    return secrets.union(*map(spellings_of, hidden))


def _remember_size(reading: Reading, item: Item, target: Target, verdict: Verdict, folder: str) -> None:
    """For `cost`."""
    if item.server and verdict.size:
        secrets = _secrets(reading.agents[item.agent], item, target, folder, in_names=True)
        tools = [tool._replace(name=mask_text(tool.name, secrets)) for tool in verdict.size.tools]
        remember(reading.machine, item.server, folder, verdict.size._replace(tools=tools))


def _worded(reading: Reading, item: Item, target: Target, verdict: Verdict, folder: str) -> Checked:
    assert item.server
    agent = reading.agents[item.agent]
    if verdict.needs_sign_in and not any(header.lower() == "authorization" for header in target.headers):
        return _sign_in_result(agent, item, target, verdict)
    secrets, in_names = _secrets(agent, item, target, folder), _secrets(agent, item, target, folder, in_names=True)

    def masked(names: Sequence[str] | None) -> list[str] | None:
        return None if names is None else [mask_text(name, in_names) for name in names]

    if verdict.error:
        lines = [line[:_LONGEST_LINE] for line in mask_text(verdict.error, secrets).split("\n")]
    elif verdict.tools is not None:
        lines = [counted(len(verdict.tools), "tool"), *_about_switches(item.server.tools, verdict)]
    else:
        lines = ["answers" if item.server.url else "command found"]
    if item.status is Status.NOT_APPLIED:
        lines[0] += " (switched off)" if item.state == OFF else " (not applied yet)"
    lines += [item.caveat] if item.caveat else []
    health = Health.BROKEN if verdict.error else Health.OK
    checked = Checked(item, health, "\n".join(lines), masked(verdict.tools), masked(verdict.children))
    return checked._replace(all_tools=masked(verdict.all_tools))


def _about_switches(switches: ToolSwitches, verdict: Verdict) -> Iterator[str]:
    names = verdict.all_tools or ()
    if off := len(names) - len(verdict.tools or ()):
        yield f"{off} more switched off"
    idle = [key for key in switches if key != "*" and not any(fnmatchcase(name, key) for name in names)]
    if idle:
        yield f"these switches match none of its tools: {', '.join(idle)}"


def _sign_in_result(agent: Agent, item: Item, target: Target, verdict: Verdict) -> Checked:
    """An agent's own tokens are never used, so for such an agent it counts whether it has any."""
    problem, command = Problem(Code.NOT_SIGNED_IN, "it asks you to sign in"), agent.servers.login_command(item.name)
    if target.sign_in:
        name = item.bridged.recipe.name if item.bridged else item.name
        return Checked(
            item, Health.BROKEN, str(verdict.error), advice=problem._replace(remedies=(Fix.LOG_IN.of(name),))
        )
    if item.bridged or not command:
        hint = "Give it `oauth: on` in the manifest, and apply."
        return Checked(item, Health.BROKEN, problem.message, advice=problem._replace(hint=hint))
    is_signed_in = agent.servers.is_signed_in(item.name)
    if is_signed_in:
        return Checked(item, Health.OK, f"answers, and {agent.title} is signed in")
    if is_signed_in is None:
        return Checked(item, Health.SKIPPED, f"answers, and only {agent.title} knows whether it is signed in")
    return Checked(item, Health.BROKEN, problem.message, advice=problem._replace(hint=f"Run {command}."))
