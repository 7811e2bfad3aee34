"""enable and disable."""

from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.execute import change
from reconciler.cli.names import SECTIONS, Names
from reconciler.cli.workspace import Workspace
from reconciler.errors import Failure
from reconciler.manifest.edit import Draft
from reconciler.manifest.layers import Rule, is_glob


def _keys(names: Names, name: str, kind: str, layer: str, on: bool) -> list[str]:
    """The keys to set in the layer, so that no stronger entry there undoes the switch."""
    manifest = names.manifest
    here = next((one for one in manifest.layers if one.name == layer), None)
    rules = (here.skills if kind == "skill" else here.mcp).all if here else []
    source, _, bare = name.rpartition("/")
    pattern = Rule(name, bare, layer, 0, None)
    exact = [
        r
        for r in rules
        if not is_glob(r.name)
        and pattern.matches(r.name)
        and r.agents != ()
        and (not source or r.source in (source, None))
    ]
    if is_glob(bare):
        return [name, *(rule.key for rule in exact if not source or rule.source)]
    if exact and (not source or any(rule.source for rule in exact)):
        return [exact[-1].key]
    installed = any(record.label[2:] == (kind, name) for record in names.workspace.ledger.records.values())
    if on and kind == "skill" and not source and not installed and not names.sources_of(name):
        # A bare name installs nothing.
        offers = [str(skill.source) for skill in names.offered if skill.head.name == name]
        if offers and not any(item.kind == kind and item.name == name for item in names.present):
            if len(offers) > 1:
                raise Failure(f"sources {' and '.join(offers)} both offer {name}", hint=f"Write {offers[0]}/{name}.")
            return [f"{offers[0]}/{name}"]
    return [name]


def _switch(
    on: bool, patterns: tuple[str, ...], model: bool, user: bool, kind: str | None, editing: options.Editing
) -> int:
    workspace = Workspace(editing.file)
    layer = workspace.chosen_layer(editing.profile, editing.project, editing.session) or workspace.default_layer
    names, flags = Names(workspace, layer), ("model",) * model + ("user",) * user
    kind = "skill" if flags else kind
    if editing.profile and (kind == "skill" or any(names.kinds(p, kind) == ["skill"] for p in patterns)):
        raise Failure("a profile holds only servers", hint="Use --project or --session for a skill.")
    switches = [
        (SECTIONS[one], key)
        for pattern in patterns
        for one in names.kinds(pattern, "mcp" if editing.profile else kind)
        for key in _keys(names, pattern, one, layer, on)
    ]

    def edit(draft: Draft) -> None:
        for section, key in switches:
            draft.switch(layer, section, key, on, flags)

    return change(workspace, editing, edit, patterns)


def _command(name: str, on: bool, *examples: str) -> click.Command:
    @click.command(
        name,
        help=f"Switch skills or servers {'on' if on else 'off'}, by name or glob.",
        epilog=options.example(*examples),
    )
    @click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=options.completing("names"))
    @click.option("--model", is_flag=True, help="Only whether the model may invoke the skill.")
    @click.option("--user", is_flag=True, help="Only whether you may invoke it as /name.")
    @options.kind
    @options.editing
    def command(names: tuple[str, ...], model: bool, user: bool, kind: str | None, **editing: Any) -> int:
        return _switch(on, names, model, user, kind, options.Editing(**editing))

    return command


enable = _command("enable", True, "enable github", "enable noisy-helper --project .")
disable = _command("disable", False, "disable 'powers/*' --project .", "disable deploy --model")
