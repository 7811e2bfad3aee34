"""check."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import click

from reconciler.cli import options
from reconciler.cli.output import say, say_json
from reconciler.cli.workspace import Workspace
from reconciler.core.masking import mask_text, printable, secrets_of
from reconciler.core.problems import unknown_name
from reconciler.core.references import required_variables
from reconciler.core.servers import Js
from reconciler.core.skills import OFF, ON
from reconciler.disk import within
from reconciler.engine.inventory import Inventory, Item, gather_items
from reconciler.health.static import check_static
from reconciler.health.target import Target, target_of
from reconciler.health.verdict import Verdict
from reconciler.manifest.layers import inherit, localized
from reconciler.render.text import counted, paint

_NOT_APPLIED = "not applied"
_LONGEST_LINE = 400


class Outcome(NamedTuple):
    item: Item
    status: str
    """ok, broken or skipped."""
    message: str = ""
    tools: list[str] | None = None
    children: list[str] | None = None


@click.command(epilog=options.example("check", "check github --live"))
@click.argument("name", required=False, shell_complete=options.completing("names"))
@click.option("--live", is_flag=True, help="Start or contact each server, and list its tools.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=20, show_default=True, help="Seconds for each server."
)
@options.viewing
def check(name: str | None, live: bool, timeout: float, **rest: Any) -> int:
    """Check that servers work and skills load.

    Without --live nothing is started. Exits with 1 if anything is broken.
    """
    viewing = options.Viewing(**rest)
    workspace = Workspace(viewing.file)
    workspace.require_trust()
    folder, inventories = workspace.folder(viewing.project), workspace.inventories(viewing)
    items = gather_items(inventories, workspace.stock)
    for inventory in inventories:
        if inventory.agent.name in workspace.manifest.agents:
            items += list(_unapplied(inventory, items))
    items = _chosen(items, name)

    outcomes = {index: _without_trial(workspace, item, folder, bool(name)) for index, item in enumerate(items)}
    targets = {index: _target(workspace, items[index], folder) for index in outcomes if not outcomes[index]}
    for index, verdict in zip(targets, _verdicts(workspace, list(targets.values()), live, timeout), strict=True):
        outcomes[index] = _outcome(workspace, items[index], verdict, folder)
    results = list(filter(None, outcomes.values()))

    if viewing.format == "json":
        say_json({"version": 1, "results": list(map(_data, results))})
    else:
        say(_lines(results, bool(name)))
    return int(any(outcome.status == "broken" for outcome in results))


def _unapplied(inventory: Inventory, items: list[Item]) -> Iterator[Item]:
    """The manifest's servers that an agent does not have yet, so that they can be tried first."""
    agent, manifest = inventory.agent, inventory.context.manifest
    stack = [layer.mcp for layer in inventory.stack if layer not in inventory.sessions]
    there = {i.setting.definition.name for i in items if i.agent == agent.name and i.server and i.setting.definition}
    for name in dict.fromkeys(rule.name for rules in stack for rule in rules.all if rule.server):
        setting = inherit(stack, agent.name, agent.machine, name)
        if name not in there and (rule := setting.definition) and rule.server:
            state, server = str(ON if setting.on else OFF), localized(rule.server, manifest.folder, agent.machine)
            yield Item(agent.name, "mcp", name, state, _NOT_APPLIED, rule.layer, manifest.path, "", server=server)


def _chosen(items: list[Item], name: str | None) -> list[Item]:
    """What is in use or at fault. One that is off is checked only by name."""
    items = [item for item in items if item.problem or item.status != "shadowed"]
    if not name:
        return [item for item in items if item.problem or item.state != "off"]
    if named := [item for item in items if item.name == name]:
        return named
    raise unknown_name(name, (item.name for item in items))


def _without_trial(workspace: Workspace, item: Item, folder: str, named: bool) -> Outcome | None:
    """The outcome of an item that needs no trial, or cannot have one."""
    if item.problem:
        return Outcome(item, "broken", str(item.problem))
    if not item.server:
        return Outcome(item, "ok", "loads")
    agent = workspace.context.agent(item.agent)
    root = agent.project_root(folder)
    in_project = within(item.path, root) and not within(workspace.disk.real(workspace.machine.home), root)
    if in_project and item.layer.startswith("project:") and item.status == "external" and not named:
        return Outcome(item, "skipped", "it came with this project; name it to check it")
    if unset := [name for name in required_variables(item.server) if not agent.variables(folder).get(name)]:
        return Outcome(item, "broken", f"{', '.join(unset)} {'are' if unset[1:] else 'is'} not set. {agent.unset_hint}")
    if field := next((field for field, value in item.server.values() if isinstance(value, Js)), None):
        return Outcome(item, "skipped", f"only dsh can evaluate the !!js in {field}")
    return None


def _target(workspace: Workspace, item: Item, folder: str) -> Target:
    assert item.server
    agent = workspace.context.agent(item.agent)
    return target_of(item.name, item.server, agent.variables(folder), agent.inherited_variables(folder), folder)


def _verdicts(workspace: Workspace, targets: list[Target], live: bool, seconds: float) -> list[Verdict]:
    if not (live and targets):
        return check_static(targets, seconds, workspace.machine)
    from reconciler.health.live import check_live  # the SDK takes a second to import

    return check_live(targets, seconds, workspace.machine)


def _outcome(workspace: Workspace, item: Item, verdict: Verdict, folder: str) -> Outcome:
    assert item.server
    secrets = set(secrets_of(item.server.fields(), workspace.context.agent(item.agent).variables(folder)))
    if verdict.error:
        lines = [line[:_LONGEST_LINE] for line in mask_text(verdict.error, secrets).split("\n")]
    elif verdict.tools is not None:
        lines = [counted(len(verdict.tools), "tool")]
    else:
        lines = ["answers" if item.server.url else "command found"]
    if item.status == _NOT_APPLIED:
        lines[0] += " (not applied yet)"
    tools, children = (
        None if names is None else [mask_text(name, secrets) for name in names]
        for names in (verdict.tools, verdict.children)
    )
    return Outcome(item, "broken" if verdict.error else "ok", "\n".join(lines), tools, children)


def _data(outcome: Outcome) -> dict[str, Any]:
    facts = outcome._asdict()
    item = facts.pop("item")
    about = {"agent": item.agent, "kind": item.kind, "name": item.name}
    return about | {key: value for key, value in facts.items() if value is not None}


def _lines(outcomes: list[Outcome], named: bool) -> Iterator[str]:
    several = any(outcome.item.agent != "dsh" for outcome in outcomes)
    for item, status, message, tools, children in outcomes:
        if status == "ok" and not (named or item.server):
            continue  # skills that load are only counted
        first, *rest = message.split("\n")
        rest += [f"tools: {', '.join(tools)}"] if tools else []
        rest += [f"behind the gateway: {', '.join(children) or 'nothing'}"] if children is not None else []
        mark = paint(f"{status:<8}", {"ok": 32, "broken": 31}.get(status, 33))
        yield mark + printable(f"{item.agent + ' ' if several else ''}{item.kind} {item.name}: {first}")
        yield from (f"          {printable(line)}" for line in rest)
    skills = sum(outcome.item.kind == "skill" for outcome in outcomes)
    broken = sum(outcome.status == "broken" for outcome in outcomes)
    yield f"Checked {counted(skills, 'skill')} and {counted(len(outcomes) - skills, 'server')}: {broken or 'none'} broken."
