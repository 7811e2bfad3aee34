"""list and show."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import click

from reconciler.changes import flattened
from reconciler.cli import options
from reconciler.cli.output import say, say_json, terminal_width
from reconciler.cli.workspace import Workspace
from reconciler.disk import content_of, files_of, read, walk
from reconciler.engine.inventory import Inventory, Item
from reconciler.errors import Failure, nearest
from reconciler.manifest.layers import Rule, inherit
from reconciler.model import OFF, ON, SKILL_FILE, Skill
from reconciler.render.masking import mask_fields, printable
from reconciler.render.text import command_line, paint, shown, table


def gather_items(
    workspace: Workspace, agents: Iterable[str], profile: str | None, project: str | None, session: str | None
) -> list[Item]:
    workspace.require_named_manifest()
    folder, sessions = workspace.folder(project), [workspace.session(session)] if session else []
    items: list[Item] = []
    for name in agents or workspace.manifest.agents:
        agent = workspace.context.agent(name)
        inventory = Inventory(agent, folder, profile, sessions)
        found = [*inventory.skills(), *inventory.servers()]
        items += (
            inventory.launched(found, agent.launch(sessions, folder, profile, workspace.stock())) if sessions else found
        )
    return sorted(items, key=lambda item: (item.kind != "skill", item.name))


def _description(item: Item) -> str:
    if item.problem:
        return item.problem.message
    return command_line(mask_fields(item.server.fields(), found=True) or {}) if item.server else item.description


def _item_data(item: Item) -> dict[str, Any]:
    data: dict[str, Any] = {
        key: getattr(item, key) for key in ("agent", "kind", "name", "state", "status", "layer", "origin", "path")
    }
    data["description"] = item.description if item.skill else _description(item)
    data |= item.flags._asdict() if item.flags is not None else {}
    return data | ({"problem": str(item.problem)} if item.problem else {})


@click.command("list", epilog=options.example("list", "list review --project ~/code/api", "list --agent claude"))
@click.argument("query", required=False)
@options.agents
@options.layer
@options.formats()
@options.file
def list_(
    query: str | None,
    agents: tuple[str, ...],
    profile: str | None,
    project: str | None,
    session: str | None,
    format: str,
    file: str | None,
) -> int:
    """List the skills and servers that an agent gets here.

    QUERY searches names, descriptions and paths.
    """
    items = gather_items(Workspace(file), agents, profile, project, session)
    if query:
        items = [
            i
            for i in items
            if query.casefold() in f"{i.name}\n{_description(i)}\n{i.path}\n{i.slot and i.slot.path}".casefold()
        ]
    if format == "json":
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
@options.agents
@options.layer
@options.formats()
@options.file
def show(
    name: str,
    raw: bool,
    kind: str | None,
    agents: tuple[str, ...],
    profile: str | None,
    project: str | None,
    session: str | None,
    format: str,
    file: str | None,
) -> int:
    """Show one skill or server, and why it is on or off.

    NAME may also be a result of `search`, which is shown without installing it.
    """
    workspace = Workspace(file)
    if "/" in name or "@" in name:
        from reconciler.cli.find import preview

        details = [preview(workspace, name)]
    else:
        items = [
            item for item in gather_items(workspace, agents, profile, project, session) if kind in (None, item.kind)
        ]
        named = [item for item in items if item.name == name] or _declared(
            workspace, name, kind, profile, project, session
        )
        if not named:
            raise Failure(
                f"there is no skill or server {name}",
                hint=nearest(name, {item.name for item in items}) or "See `skillmcp list`.",
            )
        details = [
            _details(workspace, [item for item in named if item.kind == one])
            for one in dict.fromkeys(item.kind for item in named)
        ]
    if raw:
        if "text" not in details[0]:
            raise Failure(f"{name} is a server, and --raw is for skills")
        sys.stdout.write(printable(details[0]["text"], keep="\t\n") if sys.stdout.isatty() else details[0]["text"])
    elif format == "json":
        say_json({"version": 1, **details[0], **({"also": details[1:]} if details[1:] else {})})
    else:
        for one in details:
            _print(one)
    return 0


def _declared(
    workspace: Workspace, name: str, kind: str | None, profile: str | None, project: str | None, session: str | None
) -> list[Item]:
    """What the manifest has under this name, though the agent does not get it here."""
    manifest = workspace.manifest
    agent = workspace.context.agent(next(iter(manifest.agents), "dsh"))
    stack = Inventory(agent, workspace.folder(project), profile, [workspace.session(session)] if session else []).stack

    def absent(kind: str, layer: str, path: str, origin: str, rules: list[Any], source: str | None = None) -> Item:
        setting = inherit(rules, agent.name, agent.machine, name, source)
        return Item(
            agent.name,
            kind,
            name,
            str(OFF),
            "not applied" if setting.on else "not installed",
            layer,
            path,
            origin,
            setting=setting,
        )

    for rule in (
        r
        for layer in (*reversed(stack), *manifest.layers)
        for r in layer.mcp.all
        if r.name == name and r.server and kind != "skill"
    ):
        return [
            absent("mcp", rule.layer, manifest.path, "the manifest", [layer.mcp for layer in stack])._replace(
                server=rule.server
            )
        ]
    offers = workspace.stock().offers.values() if kind != "mcp" else ()
    return [
        absent("skill", "", s.file, str(s.source), [layer.skills for layer in stack], s.source)._replace(
            skill=s, flags=OFF, description=s.head.description
        )
        for offer in offers
        if (s := offer.skills.get(name)) and (s.target or manifest.chooses(str(s.source), name))
    ]


def skill_details(skill: Skill) -> dict[str, Any]:
    if skill.target:
        names = (
            [SKILL_FILE]
            if skill.target == skill.file
            else [name for name, _ in walk(skill.target, (".git", "node_modules"))]
        )
        data = read(skill.file) or b""
    else:
        files = files_of(skill)
        names, data = list(files), content_of(files[SKILL_FILE])
    return {"description": skill.head.description, "files": sorted(names), "text": data.decode(errors="replace")}


def _details(workspace: Workspace, items: list[Item]) -> dict[str, Any]:
    winner = items[0]
    details = _item_data(winner)

    def decided(what: str, rule: Rule | None) -> Iterator[dict[str, Any]]:
        if rule:
            yield {"value": what, "entry": rule.key, "layer": rule.layer, "path": workspace.path, "line": rule.line}

    setting = winner.setting
    details["decided_by"] = [
        *decided(str(ON if setting.on else OFF), setting.switch),
        *(
            row
            for flag in ("model", "user")
            if (rule := getattr(setting, flag))
            for row in decided(f"{flag} {ON if getattr(rule, flag) else OFF}", rule)
        ),
        *decided("defined", setting.definition if winner.server and setting.definition is not setting.switch else None),
    ]
    details["others"] = [_item_data(item) for item in items[1:]]
    if winner.server:
        return details | {"settings": mask_fields(winner.server.fields(), found=winner.slot is not None)}
    real = next((item for item in items if item.origin != "stub"), winner)
    assert real.skill
    command = {"command": f"/{winner.name}"} if winner.flags is not None and winner.flags.user else {}
    return details | command | skill_details(real.skill)


def _print(details: Mapping[str, Any]) -> None:
    facts = [
        (key, details[key])
        for key in (
            "description",
            "problem",
            "state",
            "status",
            "agent",
            "layer",
            "origin",
            "release",
            "path",
            "command",
            "add",
        )
        if details.get(key)
    ]
    facts += [
        ("decided", f"{d['value']} by `{d['entry']}` in layer {d['layer']} ({d['path']}:{d['line']})")
        for d in details.get("decided_by", ())
    ]
    facts += [("decided", "by no entry of the manifest")] if details.get("decided_by") == [] else []
    facts += [("also", f"{o['agent']}: {o['state']}, {o['status']}, {o['path']}") for o in details.get("others", ())]
    facts += [(key, shown(value)) for key, value in flattened(details.get("settings"))]
    facts += [("needs", f"{name}  {about}".strip()) for name, about in details.get("variables", {}).items()]
    facts += [("note", note) for note in details.get("notes", ())]
    facts += [("files", ", ".join(details["files"]))] if "files" in details else []
    width = max(len(key) for key, _ in facts)
    say(
        [
            paint(printable(f"{details['kind']} {details['name']}"), 1),
            *(f"  {printable(key):<{width}}  {printable(' '.join(str(v).split()))}" for key, v in facts),
        ]
    )
    if "text" in details:
        _print_markdown(details["text"])


def _print_markdown(text: str) -> None:
    fences = text.split("\n---", 1)
    body = printable((fences[1].partition("\n")[2] if len(fences) > 1 else text).replace("\r\n", "\n"), keep="\t\n")
    if not sys.stdout.isatty():
        say("\n" + body.strip("\n"))
        return
    from rich.console import Console
    from rich.markdown import Markdown, MarkdownIt  # type: ignore[attr-defined]

    markdown = Markdown("", hyperlinks=False)
    # By default HTML and comments are dropped. The model reads them, so a reviewer must see them.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference").parse(body)
    Console().print("", markdown)
