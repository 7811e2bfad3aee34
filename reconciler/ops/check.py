"""check: whether servers work and skills load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.layers import noun_for
from reconciler.core.machine import Machine
from reconciler.core.masking import mask_text, secrets_of
from reconciler.core.paths import within
from reconciler.core.problems import unknown_name
from reconciler.core.references import required_variables
from reconciler.core.server_paths import localized
from reconciler.core.servers import Js
from reconciler.core.skills import OFF, on_or_off
from reconciler.core.wording import counted
from reconciler.health.static import check_static
from reconciler.health.target import Target, target_of
from reconciler.health.verdict import Verdict
from reconciler.manifest.inheritance import inherit
from reconciler.ops.inventory import Inventory, Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query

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


@dataclass(frozen=True)
class Check(Query[list[Checked]]):
    """Check one name, or all that is in use. Only `live` starts anything. `timeout` is in seconds, for each server."""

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
        results = {index: self._without_trial(reading, item, folder) for index, item in enumerate(items)}
        to_try = [index for index, result in results.items() if not result]
        verdicts = self._verdicts([_target(reading, items[index], folder) for index in to_try], reading.machine)
        for index, verdict in zip(to_try, verdicts, strict=True):
            results[index] = _worded(reading, items[index], verdict, folder)
        return [result for result in results.values() if result]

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
        if item.problem:
            return Checked(item, Health.BROKEN, mask_text(str(item.problem)))
        if not item.server:
            return Checked(item, Health.OK, "loads")
        agent = reading.agents[item.agent]
        if item.plugin and agent.spec.plugins:  # its definition may hold variables that only the agent sets
            return Checked(item, Health.SKIPPED, f"{agent.title} starts it for the plugin {item.plugin}")
        if not self.name and _came_with_project(reading, agent, item, folder):
            return Checked(item, Health.SKIPPED, "it came with this project; name it to check it")
        unset = [name for name in required_variables(item.server) if not agent.variables.values(folder).get(name)]
        if unset:
            verb = "are" if len(unset) > 1 else "is"
            return Checked(item, Health.BROKEN, f"{', '.join(unset)} {verb} not set. {agent.variables.unset_hint}")
        for field, value in item.server.texts():
            if isinstance(value, Js):
                return Checked(item, Health.SKIPPED, f"only {agent.title} can evaluate the !!js in {field}")
        return None

    def _verdicts(self, targets: Sequence[Target], machine: Machine) -> list[Verdict]:
        if not (self.live and targets):
            return check_static(targets, self.timeout, machine)
        from reconciler.health.live import check_live  # the SDK takes a second to import

        return check_live(targets, self.timeout, machine)


def _came_with_project(reading: Reading, agent: Agent, item: Item, folder: str) -> bool:
    """Such a server is a stranger's command, until the user names it."""
    root = agent.skills.project_root(folder)
    is_in_project = within(item.path, root) and not within(reading.disk.real(reading.machine.home), root)
    return is_in_project and bool(item.layer and item.layer.project) and item.status is Status.EXTERNAL


def _unapplied(inventory: Inventory, items: Sequence[Item]) -> Iterator[Item]:
    """The manifest's servers that an agent does not have yet, so that they can be tried first."""
    agent, manifest = inventory.agent.name, inventory.inputs.manifest
    stack = [layer.servers for layer in inventory.stack if layer not in inventory.sessions]
    definitions = (item.setting.definition for item in items if item.agent == agent and item.server)
    there = {rule.name for rule in definitions if rule}
    for name in dict.fromkeys(rule.name for rules in stack for rule in rules.all if rule.server):
        setting = inherit(stack, agent, inventory.machine, name)
        rule = setting.definition
        if name not in there and rule and rule.server:
            server = localized(rule.server, manifest.folder, inventory.machine)
            yield inventory.declared_server(name, server, on_or_off(setting.on), Status.NOT_APPLIED, rule.layer)


def _target(reading: Reading, item: Item, folder: str) -> Target:
    assert item.server
    variables = reading.agents[item.agent].variables
    return target_of(item.name, item.server, variables.values(folder), variables.inherited(folder), folder)


def _worded(reading: Reading, item: Item, verdict: Verdict, folder: str) -> Checked:
    assert item.server
    secrets = set(secrets_of(item.server.fields(), reading.agents[item.agent].variables.values(folder)))

    def masked(names: Sequence[str] | None) -> list[str] | None:
        return None if names is None else [mask_text(name, secrets) for name in names]

    if verdict.error:
        lines = [line[:_LONGEST_LINE] for line in mask_text(verdict.error, secrets).split("\n")]
    elif verdict.tools is not None:
        lines = [counted(len(verdict.tools), "tool")]
    else:
        lines = ["answers" if item.server.url else "command found"]
    if item.status is Status.NOT_APPLIED:
        lines[0] += " (not applied yet)"
    health = Health.BROKEN if verdict.error else Health.OK
    return Checked(item, health, "\n".join(lines), masked(verdict.tools), masked(verdict.children))
