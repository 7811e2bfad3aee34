"""remove, move and forget."""

from collections.abc import Callable
from typing import Any

import click

from reconciler.changes import Label
from reconciler.claims.slots import Slot
from reconciler.cli import options
from reconciler.cli.execute import change
from reconciler.cli.names import SECTIONS, Entry, Names
from reconciler.cli.workspace import Workspace
from reconciler.errors import Failure
from reconciler.manifest.edit import Draft, left_out, switch
from reconciler.manifest.layers import is_glob
from reconciler.model import GLOBAL
from reconciler.sources.kinds import folder


def _globbed(names: Names, name: str, layer: str | None) -> list[tuple[str, str]]:
    """The layer and `SOURCE/NAME` wherever a glob installs this skill."""
    source, _, bare = name.rpartition("/")
    return [
        (one.name, f"{offering}/{bare}")
        for offering in ([] if is_glob(bare) else [source] if source else names.sources_of(bare))
        for one in names.manifest.layers
        if layer in (None, one.name)
        and any(
            rule.source and rule.on is not False and is_glob(rule.name) for rule in one.skills.matching(bare, offering)
        )
    ]


def removal(names: Names, name: str, kind: str, layer: str | None) -> Callable[[Draft], None] | None:
    """The edit that takes a name out of the manifest, or None if the manifest does not speak of it."""
    entries = [entry.rule for entry in names.entries(name, kind) if layer in (None, entry.rule.layer)]
    globbed = _globbed(names, name, layer) if kind == "skill" else []

    def edit(draft: Draft) -> None:
        for where, key in globbed:
            draft.set(where, "skills", key, left_out())
        for rule in entries:
            if (rule.layer, rule.key) not in globbed and rule.key in draft.section(rule.layer, SECTIONS[kind]):
                draft.remove(rule.layer, SECTIONS[kind], rule.key)
        for source in {rule.source for rule in entries if rule.source} & draft.section(GLOBAL, "sources").keys():
            used = any(
                key.startswith(f"{source}/")
                for one in names.manifest.layers
                for key in draft.section(one.name, "skills")
            )
            if not used and not folder.accepts(names.manifest.sources[source].address):
                draft.remove(GLOBAL, "sources", source)

    return edit if entries or globbed else None


def _source_removal(names: Names, source: str) -> Callable[[Draft], None]:
    def edit(draft: Draft) -> None:
        for rule in (rule for layer in names.manifest.layers for rule in layer.skills.all if rule.source == source):
            draft.remove(rule.layer, "skills", rule.key)
        if source in draft.section(GLOBAL, "sources"):
            draft.remove(GLOBAL, "sources", source)

    return edit


def _unmanaged(names: Names, name: str, kind: str, layer: str | None) -> dict[Slot, Label]:
    items = [item for item in names.present if (item.kind, item.name) == (kind, name) and layer in (None, item.layer)]
    records = names.workspace.ledger.records
    slots = {i.slot: Label(i.agent, i.layer, kind, name) for i in items if i.slot and i.slot not in records}
    if not slots:
        owner = next((records[i.slot].owner for i in items if i.slot in records), None)  # type: ignore[index]
        where = (
            f"belongs to the manifest {owner}"
            if owner
            else "comes with a plugin"
            if items
            else f"is not in {layer or 'the manifest'}"
        )
        raise Failure(f"{name} {where}", hint=f"To switch it off, run `skillmcp disable {name}`.")
    return slots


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
    if edit := removal(names, name, kind, layer):
        return change(workspace, editing, edit, [name])
    if (
        any(
            record.owner == workspace.path and record.label[2:] == (kind, name) and record.role == "entry"
            for record in workspace.ledger.records.values()
        )
        and not layer
    ):
        return change(workspace, editing, lambda _: None, [name])  # it has left the manifest already
    if editing.no_apply:
        raise Failure(f"{name} is not in the manifest, so --no-apply leaves nothing to do")
    return change(workspace, editing, lambda _: None, [], discard=_unmanaged(names, name, kind, layer))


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
    if not edit and not any(
        r.owner == workspace.path and r.label.name == name for r in workspace.ledger.records.values()
    ):
        raise Failure(f"{name} is not managed by this manifest", workspace.path)
    editing = options.Editing(yes, False, (), None, None, None, format, file)
    return change(workspace, editing, edit or (lambda _: None), [name], forget=kind)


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
    section = SECTIONS[kind]
    entries: list[Entry] = [
        e for e in names.entries(name, kind) if e.rule.layer != layer and origin in (None, e.rule.layer)
    ]
    globbed = [place for place in _globbed(names, name, origin) if place[0] != layer] if kind == "skill" else []
    defining = [(e.rule.layer, e.rule.key) for e in entries if e.rule.server or e.rule.source]
    places = defining or globbed or [(e.rule.layer, e.rule.key) for e in entries]
    if not places:
        raise Failure(
            f"no other layer of the manifest has {name}",
            hint=f"If it is not managed yet, run `skillmcp import {name}`.",
        )
    if len(places) > 1:
        raise Failure(f"{name} is in {' and '.join(where for where, _ in places)}", hint="Choose one with --from.")
    if kind == "skill" and editing.profile:
        raise Failure("a profile holds only servers", hint="Use --project or --session for a skill.")
    [(where, key)] = places

    def edit(draft: Draft) -> None:
        value, there = draft.section(where, section).get(key), draft.section(layer, section).get(key)
        if isinstance(there, dict) and there.keys() & {"command", "url"} and there != value:
            raise Failure(f"{layer} defines {name} already", workspace.path, hint="Remove that one first.")
        if not copy and (where, key) in globbed:
            draft.set(where, section, key, left_out())
        elif not copy:
            draft.remove(where, section, key)
        draft.set(layer, section, key, switch(True) if value is None else value)

    return change(workspace, editing, edit, [name])
