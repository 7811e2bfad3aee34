"""check."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import click

from reconciler.claims.agent import Agent
from reconciler.cli import options
from reconciler.cli.output import say, say_json
from reconciler.cli.see import gather_items
from reconciler.cli.workspace import Workspace
from reconciler.credentials import harmless, secret_name, spans_of
from reconciler.disk import within
from reconciler.engine.inventory import Inventory, Item
from reconciler.errors import Failure, nearest
from reconciler.health import Target, Verdict
from reconciler.health.gateway import gateway_children
from reconciler.health.static import check_static
from reconciler.manifest.layers import inherit, localized
from reconciler.model import ON, Js, Server
from reconciler.references import refs_in, required_variables, resolve
from reconciler.render.masking import mask_text, printable
from reconciler.render.text import paint


class Outcome(NamedTuple):
    item: Item
    status: str
    """ok, broken or skipped."""
    message: str = ""
    verdict: Verdict = Verdict()


@click.command(epilog=options.example("check", "check github --live"))
@click.argument("name", required=False, shell_complete=options.completing("names"))
@click.option("--live", is_flag=True, help="Start or contact each server, and list its tools.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=20, show_default=True, help="Seconds for each server."
)
@options.agents
@options.layer
@options.formats()
@options.file
def check(
    name: str | None,
    live: bool,
    timeout: float,
    agents: tuple[str, ...],
    profile: str | None,
    project: str | None,
    session: str | None,
    format: str,
    file: str | None,
) -> int:
    """Check that servers work and skills load.

    Without --live nothing is started. Exits with 1 if anything is broken.
    """
    workspace = Workspace(file)
    workspace.require_trust()
    items = gather_items(workspace, agents, profile, project, session)
    items += list(_unapplied(workspace, items, agents, profile, project))
    chosen = (
        [item for item in items if item.name == name]
        if name
        else [item for item in items if item.state != "off" or item.problem]
    )
    if name and not chosen:
        raise Failure(f"there is no skill or server {name}", hint=nearest(name, {item.name for item in items}))
    outcomes = _outcomes(
        workspace, [i for i in chosen if i.status != "shadowed" or i.problem], bool(name), live, timeout
    )
    if format == "json":
        say_json({"version": 1, "results": list(map(_data, outcomes))})
    else:
        say(_lines(outcomes, bool(name)))
    return int(any(outcome.status == "broken" for outcome in outcomes))


def _unapplied(
    workspace: Workspace, items: list[Item], agents: tuple[str, ...], profile: str | None, project: str | None
) -> Iterator[Item]:
    """The manifest's servers that an agent does not have yet, so that they can be tried first."""
    manifest = workspace.manifest
    for agent in map(workspace.context.agent, (name for name in manifest.agents if not agents or name in agents)):
        stack = [layer.mcp for layer in Inventory(agent, workspace.folder(project), profile).stack]
        there = {
            i.setting.definition.name for i in items if i.agent == agent.name and i.server and i.setting.definition
        }
        for name in dict.fromkeys(
            rule.name for rules in stack for rule in rules.all if rule.server and rule.name not in there
        ):
            setting = inherit(stack, agent.name, agent.machine, name)
            if setting.on and (rule := setting.definition) and rule.server:
                server = localized(rule.server, manifest.folder, agent.machine)
                yield Item(
                    agent.name,
                    "mcp",
                    name,
                    str(ON),
                    "not applied",
                    rule.layer,
                    manifest.path,
                    "the manifest",
                    server=server,
                )


def _obstacle(workspace: Workspace, item: Item, named: bool) -> tuple[str, str] | None:
    """The status and message of an item that needs no trial, or cannot have one."""
    if item.problem or not item.server:
        return ("broken", str(item.problem)) if item.problem else ("ok", "loads")
    variables = workspace.context.agent(item.agent).variables()
    if unset := [name for name in required_variables(item.server) if not variables.get(name)]:
        return "broken", f"{', '.join(unset)} is not set"
    if field := next((field for field, value in item.server.values() if isinstance(value, Js)), None):
        return "skipped", f"only dsh can evaluate the !!js in {field}"
    repository = workspace.disk.repository(os.path.dirname(item.path))
    cloned = (
        item.layer.startswith("project:")
        and repository
        and not within(workspace.disk.real(workspace.machine.home), repository)
    )
    if cloned and item.status == "external" and not named:
        return "skipped", "it came with this project; name it to check it"
    return None


def _target(agent: Agent, server: Server, folder: str) -> Target:
    resolved = server.map(lambda _, value: resolve(str(value), agent.variables())).fields()
    env = agent.inherited_variables() | resolved.get("env", {})
    cwd = os.path.join(folder, resolved.get("cwd", ""))
    return Target(
        resolved.get("command"), resolved.get("args", []), env, cwd, resolved.get("url"), resolved.get("headers", {})
    )


def _secrets(agent: Agent, server: Server) -> Iterator[str]:
    """Every value that the server could echo."""
    variables = agent.variables()
    yield from (value for name, value in variables.items() if secret_name(name))
    for field, value in server.values():
        text = str(value)
        yield from (variables.get(ref.name, "") for ref in refs_in(value))
        yield from (
            text[start:end] for start, end in spans_of(server, field, text, lambda name, t: not harmless(name, t))
        )


def _outcomes(workspace: Workspace, items: list[Item], named: bool, live: bool, seconds: float) -> list[Outcome]:
    context = workspace.context
    obstacles = [_obstacle(workspace, item, named) for item in items]
    targets = {
        index: _target(context.agent(item.agent), item.server, workspace.machine.cwd)
        for index, item in enumerate(items)
        if item.server and not obstacles[index]
    }
    with ThreadPoolExecutor(16) as pool:
        children = pool.map(lambda target: gateway_children(target, seconds, ask=live), targets.values())
        if live and targets:
            from reconciler.health.live import check_live

            verdicts = check_live(list(targets.values()), seconds)
        else:
            verdicts = list(pool.map(lambda target: check_static(target, seconds), targets.values()))
        tried = {
            index: verdict._replace(children=names)
            for index, verdict, names in zip(targets, verdicts, children, strict=True)
        }
    outcomes = []
    for index, item in enumerate(items):
        if obstacle := obstacles[index]:
            outcomes.append(Outcome(item, *obstacle))
            continue
        assert item.server
        verdict = tried[index]
        fine = (
            f"{len(verdict.tools)} tools"
            if verdict.tools is not None
            else "answers"
            if item.server.url
            else "command found"
        )
        message = mask_text(verdict.error, _secrets(context.agent(item.agent), item.server)) if verdict.error else fine
        outcomes.append(
            Outcome(
                item,
                "broken" if verdict.error else "ok",
                message + " (not applied yet)" * (item.status == "not applied"),
                verdict,
            )
        )
    return outcomes


def _data(outcome: Outcome) -> dict[str, Any]:
    item, status, message, verdict = outcome
    lists = {
        key: value for key, value in (("tools", verdict.tools), ("children", verdict.children)) if value is not None
    }
    return {"agent": item.agent, "kind": item.kind, "name": item.name, "status": status, "message": message, **lists}


def _lines(outcomes: list[Outcome], named: bool) -> Iterator[str]:
    several = any(outcome.item.agent != "dsh" for outcome in outcomes)
    for item, status, message, verdict in outcomes:
        if named or item.server or status != "ok":
            first, *rest = message.split("\n")
            mark = paint(f"{status:<8}", {"ok": 32, "broken": 31}.get(status, 33))
            yield f"{mark}{item.agent + ' ' if several else ''}{item.kind} {printable(item.name)}: {printable(first)}"
            lists = (("tools", verdict.tools), ("behind the gateway", verdict.children))
            yield from (
                f"          {printable(line)}"
                for line in (*rest, *(f"{title}: {', '.join(names)}" for title, names in lists if names))
            )
    skills, broken = sum(not o.item.server for o in outcomes), sum(o.status == "broken" for o in outcomes)
    yield f"Checked {skills} skills and {len(outcomes) - skills} servers: {broken or 'none'} broken."
