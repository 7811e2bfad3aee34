"""remove, move and forget."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from reconciler.claims.slots import Slot
from reconciler.cli import options
from reconciler.cli.edits import removal
from reconciler.cli.execute import change
from reconciler.cli.names import SECTIONS, Names, skill_in_profile
from reconciler.cli.workspace import Workspace
from reconciler.core.changes import Label
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure
from reconciler.manifest.edit import Draft, defines_server, left_out, project_layer


def _no_edit(_: Draft) -> None:
    pass


def _source_removal(names: Names, source: str) -> Callable[[Draft], None]:
    def edit(draft: Draft) -> None:
        for rule in (rule for layer in names.manifest.layers for rule in layer.skills.all if rule.source == source):
            draft.remove(rule.layer, "skills", rule.key)
        if source in draft.section(GLOBAL, "sources"):
            draft.remove(GLOBAL, "sources", source)

    return edit


def _unmanaged(names: Names, name: str, kind: str, layer: str | None) -> dict[Slot, Label]:
    """The entries and folders of this name that no manifest has written."""
    records = names.workspace.ledger.records
    return {
        item.slot: Label(item.agent, item.layer, kind, name)
        for item in names.present
        if (item.kind, item.name) == (kind, name)
        and layer in (None, item.layer)
        and item.slot
        and item.slot not in records
    }


def _not_removable(names: Names, name: str, kind: str, layer: str | None) -> Failure:
    items = [item for item in names.present if (item.kind, item.name) == (kind, name) and layer in (None, item.layer)]
    owners = [record.owner for item in items if item.slot and (record := names.workspace.ledger.records.get(item.slot))]
    if owners:
        reason = f"belongs to the manifest {owners[0]}"
    else:
        reason = "comes with a plugin" if items else f"is not in {layer or 'the manifest'}"
    return Failure(Code.USAGE, f"{name} {reason}", hint=f"To switch it off, run `skillmcp disable {name}`.")


def _is_only_switched(names: Names, name: str, kind: str) -> bool:
    """Whether the manifest at most switches it. Taking a switch away would bring it back, not remove it."""
    defined = any(rule.server or rule.source for rule in names.entries(name, kind))
    return not (defined or (kind == "skill" and names.globbed(name, None)))


@click.command(epilog=options.example("remove github", "remove db --project ."))
@click.argument("name", shell_complete=options.completing("names"))
@options.kind
@options.editing
def remove(name: str, kind: str | None, **rest: Any) -> int:
    """Remove a skill, server or source.

    It goes from every layer unless one is chosen. One that the manifest does not manage is adopted,
    then deleted with a backup.
    """
    editing = options.Editing(**rest)
    workspace = Workspace(editing.file)
    layer = workspace.chosen_layer(editing.profile, editing.project, editing.session)
    names = Names(workspace, layer)
    if name in workspace.manifest.sources and not kind and not any(known == name for _, known in names.all()):
        return change(workspace, editing, _source_removal(names, name), [f"{name}/*"])
    kind = names.kinds(name, kind)[0]
    edit = removal(names, name, kind, layer)
    if not edit and editing.no_apply:
        raise Failure(Code.USAGE, f"{name} is not in the manifest, so --no-apply leaves nothing to do")
    if not edit and not layer and names.is_recorded(kind, name):
        return change(workspace, editing, _no_edit, [name])  # it has left the manifest already
    deletes = not edit or (not layer and _is_only_switched(names, name, kind))
    discard = _unmanaged(names, name, kind, layer) if deletes else {}
    if not (edit or discard):
        raise _not_removable(names, name, kind, layer)
    return change(workspace, editing, edit or _no_edit, [name] if edit else [], discard=discard)


@click.command(epilog=options.example("forget github"))
@click.argument("name", shell_complete=options.completing("names"))
@options.kind
@options.yes
@options.formats()
@options.file
def forget(name: str, kind: str | None, yes: bool, format: str, file: str | None) -> int:
    """Stop managing a skill or server, and leave it in place.

    It is taken out of the manifest too, or the next apply would claim it again.
    """
    workspace = Workspace(file)
    names = Names(workspace)
    kind = names.kinds(name, kind)[0]
    edit = removal(names, name, kind, None)
    recorded = {record.label.subject for record in workspace.ledger.records.values() if record.owner == workspace.path}
    if not edit and (kind, name) not in recorded:
        raise Failure(Code.USAGE, f"{name} is not managed by this manifest", workspace.path)
    editing = options.Editing(yes, False, (), None, None, None, format, file)
    return change(workspace, editing, edit or _no_edit, [name], forget=kind)


@click.command(
    epilog=options.example("move db --project .", "move browser --from profile:web --copy --profile headless")
)
@click.argument("name", shell_complete=options.completing("names"))
@click.option(
    "--from", "origin", metavar="LAYER", help="Where it is, if that is unclear: global, profile:web, project:~/api."
)
@click.option("--copy", is_flag=True, help="Keep it where it is, too.")
@options.kind
@options.editing
def move(name: str, origin: str | None, copy: bool, kind: str | None, **rest: Any) -> int:
    """Move an entry to another layer: the chosen one, or else the global one."""
    editing = options.Editing(**rest)
    workspace = Workspace(editing.file)
    layer = workspace.chosen_layer(editing.profile, editing.project, editing.session) or GLOBAL
    names = Names(workspace)
    kind = names.kinds(name, kind)[0]
    if kind == "skill" and editing.profile:
        raise skill_in_profile()
    if origin and origin.startswith("project:"):
        origin = project_layer(workspace.manifest, workspace.machine, workspace.machine.path(origin.partition(":")[2]))
    section = SECTIONS[kind]
    globbed = names.globbed(name, origin) if kind == "skill" else {}
    where, key = place = _place_to_leave(names, name, kind, origin, layer, globbed)

    def edit(draft: Draft) -> None:
        entries, there = draft.section(where, section), draft.section(layer, section).get(key)
        if defines_server(there) and there != entries[key]:
            raise Failure(Code.USAGE, f"{layer} defines {name} already", workspace.path, hint="Remove that one first.")
        if key in entries:
            draft.move(section, place, (layer, key), copy=copy)
        else:
            draft.set(layer, section, key, entries[globbed[place].key])
        if place in globbed and not copy:
            draft.set(where, section, key, left_out())

    return change(workspace, editing, edit, [name])


def _place_to_leave(
    names: Names, name: str, kind: str, origin: str | None, target: str, globbed: Iterable[tuple[str, str]]
) -> tuple[str, str]:
    """The layer and key that define the thing, or failing that, switch it."""
    rules = [rule for rule in names.entries(name, kind) if rule.layer != target and origin in (None, rule.layer)]
    removed = {(rule.layer, rule.key) for rule in rules if rule.agents == ()}
    defining = [(rule.layer, rule.key) for rule in rules if (rule.server or rule.source) and rule.agents != ()]
    installing = [place for place in globbed if place[0] != target and place not in removed]
    places = defining or installing or [(rule.layer, rule.key) for rule in rules if rule.agents != ()]
    if not places:
        hint = f"If it is not managed yet, run `skillmcp import {name}`."
        raise Failure(Code.USAGE, f"no other layer of the manifest has {name}", hint=hint)
    if len(places) > 1:
        raise Failure(
            Code.USAGE, f"{name} is in {' and '.join(where for where, _ in places)}", hint="Choose one with --from."
        )
    return places[0]
