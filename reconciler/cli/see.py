"""list and show."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.output import say, say_json, terminal_width
from reconciler.cli.workspace import Workspace
from reconciler.core.masking import mask_fields, printable
from reconciler.core.problems import Code, Failure, unknown_name
from reconciler.core.skills import OFF, ON
from reconciler.engine.inventory import Item, gather_items, skill_details
from reconciler.manifest.layers import Rule
from reconciler.render.details import body_of, fact_lines, rendered
from reconciler.render.text import command_line, table


def _description(item: Item) -> str:
    if item.problem:
        return item.problem.message
    return command_line(mask_fields(item.server.fields(), found=True) or {}) if item.server else item.description


def _searchable(item: Item) -> str:
    return "\n".join([item.name, _description(item), item.path, item.slot.path if item.slot else ""])


def _item_data(item: Item) -> dict[str, Any]:
    data: dict[str, Any] = {
        key: getattr(item, key) for key in ("agent", "kind", "name", "state", "status", "layer", "origin", "path")
    }
    data["description"] = item.description if item.skill else _description(item)
    data |= item.flags._asdict() if item.flags is not None else {}
    return data | ({"problem": str(item.problem)} if item.problem else {})


@click.command("list", epilog=options.example("list", "list review --project ~/code/api", "list --agent claude"))
@click.argument("query", required=False)
@options.viewing
def list_(query: str | None, **rest: Any) -> int:
    """List the skills and servers that an agent gets here.

    QUERY searches names, descriptions and paths.
    """
    viewing = options.Viewing(**rest)
    workspace = Workspace(viewing.file)
    items = gather_items(workspace.inventories(viewing), workspace.stock)
    if query:
        items = [item for item in items if query.casefold() in _searchable(item).casefold()]
    if viewing.format == "json":
        say_json({"version": 1, "items": list(map(_item_data, items))})
    elif not items:
        say("Nothing matches." if query else "No skills or servers.")
    else:
        start = 0 if any(item.agent != "dsh" for item in items) else 1
        header = ("AGENT", "KIND", "NAME", "STATE", "STATUS", "LAYER", "ORIGIN", "DESCRIPTION")
        rows = [(i.agent, i.kind, i.name, i.state, i.status, i.layer, i.origin, _description(i))[start:] for i in items]
        say(table(header[start:], rows, terminal_width()))
    return 0


@click.command(
    epilog=options.example("show code-review", "show github --project .", "show obra/superpowers@brainstorming")
)
@click.argument("name", shell_complete=options.completing("names"))
@click.option("--raw", is_flag=True, help="Print a skill's source, and nothing else.")
@options.kind
@options.viewing
def show(name: str, raw: bool, kind: str | None, **rest: Any) -> int:
    """Show one skill or server, and why it is on or off.

    NAME may also be a result of `search`, which is shown without installing it.
    """
    viewing = options.Viewing(**rest)
    workspace = Workspace(viewing.file)
    if "/" in name or "@" in name:
        from reconciler.cli.lookup import preview

        details = [preview(workspace, name)]
    else:
        details = _look_up(workspace, name, kind, viewing)
    if raw:
        if "text" not in details[0]:
            raise Failure(Code.USAGE, f"{name} is a server, and --raw is for skills")
        sys.stdout.write(printable(details[0]["text"], keep="\t\n") if sys.stdout.isatty() else details[0]["text"])
    elif viewing.format == "json":
        say_json({"version": 1, **details[0], **({"also": details[1:]} if details[1:] else {})})
    else:
        for one in details:
            say(fact_lines(one))
            if "text" in one:
                _print_body(one["text"])
    return 0


def _look_up(workspace: Workspace, name: str, kind: str | None, viewing: options.Viewing) -> list[dict[str, Any]]:
    """The details of the skill and of the server with this name."""
    inventories = workspace.inventories(viewing)
    items = [item for item in gather_items(inventories, workspace.stock) if kind in (None, item.kind)]
    named = [item for item in items if item.name == name]
    first = (inventories or workspace.inventories(viewing._replace(agents=("dsh",))))[0]
    if not named and kind != "skill":
        named = first.absent_server(name)
    if not named and kind != "mcp":
        named = first.absent_skills(name, workspace.stock())
    if not named:
        raise unknown_name(name, (item.name for item in items), kind)
    named.sort(key=lambda item: item.status in ("shadowed", "broken"))
    groups = ([item for item in named if item.kind == one] for one in ("skill", "mcp"))
    return [_details(workspace.path, group) | {"notes": list(first.remarks(group[0]))} for group in groups if group]


def _decisions(item: Item) -> Iterator[tuple[str, Rule]]:
    """Each thing that the manifest has decided about an item, with the entry that did."""
    switch, model, user, definition = item.setting
    if switch:
        yield str(ON if switch.on else OFF), switch
    if model:
        yield f"model {ON if model.model else OFF}", model
    if user:
        yield f"user {ON if user.user else OFF}", user
    if item.server and definition and definition is not switch:
        yield "defined", definition


def _details(manifest: str, items: list[Item]) -> dict[str, Any]:
    """Of items with one kind and name, the winner first."""
    winner, *others = items
    details = _item_data(winner)
    details["decided_by"] = [
        {"value": value, "entry": rule.key, "layer": rule.layer, "path": manifest, "line": rule.line}
        for value, rule in _decisions(winner)
    ]
    details["others"] = list(map(_item_data, others))
    if winner.server:
        return details | {"settings": mask_fields(winner.server.fields(), found=winner.path != manifest)}
    if winner.flags is not None and winner.flags.user:
        details["command"] = f"/{winner.name}"
    real = next((item for item in items if item.origin != "stub"), winner)
    assert real.skill
    return details | skill_details(real.skill)


def _print_body(text: str) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print("", rendered(body_of(text)))
    else:
        say("\n" + body_of(text))
