"""enable and disable."""

from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.execute import change
from reconciler.cli.names import SECTIONS, Names, skill_in_profile
from reconciler.cli.workspace import Workspace
from reconciler.core.changes import differing
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure
from reconciler.engine.plan import Plan
from reconciler.manifest.edit import Draft
from reconciler.manifest.layers import Rule, inherit, is_glob


def _exact_entries(names: Names, name: str, kind: str, layer: str) -> list[Rule]:
    """The layer's entries that name, without a glob, something that `name` matches."""
    source, _, bare = name.rpartition("/")
    pattern = Rule(name, bare, layer, 0, None)
    rules = (rule for one in names.manifest.layers if one.name == layer for rule in one.rules(kind).all)
    return [
        rule
        for rule in rules
        if not is_glob(rule.name) and pattern.matches(rule.name) and (not source or rule.source in (source, None))
    ]


def _keys(names: Names, name: str, kind: str, layer: str, on: bool) -> list[str]:
    """The keys to set in the layer, so that no stronger entry there undoes the switch."""
    source, _, bare = name.rpartition("/")
    exact = [rule for rule in _exact_entries(names, name, kind, layer) if rule.agents != ()]
    if is_glob(bare):
        return [name, *(rule.key for rule in exact if not source or rule.source)]
    if source and not any(rule.source for rule in exact):
        return [name]
    if exact and (not on or any(rule.source for rule in exact) or kind == "mcp"):
        return [exact[-1].key]
    installing = _installing_key(names, name, layer) if on and kind == "skill" else None
    return [*filter(None, [installing]), *(rule.key for rule in exact[-1:])] or [name]


def _installing_key(names: Names, name: str, layer: str) -> str | None:
    """A bare name installs nothing, so a skill that does not reach this layer yet needs `SOURCE/NAME`."""
    offers = [str(skill.source) for skill in names.offered if skill.metadata.name == name]
    stack = [one.skills for one in names.manifest.layers if one.name in (GLOBAL, layer)]
    machine, agents = names.workspace.machine, names.manifest.agents
    reaches = any(inherit(stack, agent, machine, name, source).definition for agent in agents for source in offers)
    if not offers or reaches or names.is_here("skill", name, layer):
        return None
    offers = names.sources_of(name) or offers
    if len(offers) > 1:
        raise Failure(
            Code.USAGE, f"sources {' and '.join(offers)} both offer {name}", hint=f"Write {offers[0]}/{name}."
        )
    return f"{offers[0]}/{name}"


def _own_layer(names: Names, name: str, kind: str, on: bool) -> str:
    """The default layer, unless a switch there would do nothing because only another layer has the thing."""
    default = names.workspace.default_layer
    layers = list(dict.fromkeys(rule.layer for rule in names.entries(name, kind) if rule.server or rule.source))
    if (
        not layers
        or default in layers
        or (on and kind == "skill")
        or names.is_here(kind, name.rpartition("/")[2], default)
    ):
        return default
    if len(layers) > 1:
        raise Failure(
            Code.USAGE,
            f"{name} is in {' and '.join(layers)}",
            hint="Choose one with --profile, --project or --session.",
        )
    return layers[0]


def _switch(
    on: bool, patterns: tuple[str, ...], flags: tuple[str, ...], kind: str | None, editing: options.Editing
) -> int:
    workspace = Workspace(editing.file)
    chosen = workspace.chosen_layer(editing.profile, editing.project, editing.session)
    names = Names(workspace, chosen or workspace.default_layer)
    switches = []
    for pattern in patterns:
        kinds = names.kinds(pattern, "skill" if flags else kind)
        if editing.profile and "mcp" not in kinds:
            raise skill_in_profile()
        for one in ["mcp"] if editing.profile else kinds:
            layer = chosen or _own_layer(names, pattern, one, on)
            switches += [(layer, SECTIONS[one], key) for key in _keys(names, pattern, one, layer, on)]

    def edit(draft: Draft) -> None:
        for layer, section, key in switches:
            draft.switch(layer, section, key, on, flags)

    return change(workspace, editing, edit, patterns, check=_refuse_pending_definitions)


def _refuse_pending_definitions(plan: Plan) -> None:
    """An entry is written whole, so switching one would also apply an edit of it that nobody has reviewed."""
    for one in plan.report.changes:
        redefined = one.action == "update" and one.label.kind == "mcp" and one.before and one.after
        fields = differing(one.before, one.after) if redefined else []
        if pending := [field for field in fields if field.rpartition(".")[2] not in ("enabled", "disabled")]:
            message = f"server {one.label.name} has a pending change of {', '.join(pending)}, which this would apply"
            raise Failure(
                Code.USAGE, message, plan.context.manifest.path, hint="Run `skillmcp apply` first, or add --no-apply."
            )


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
        return _switch(on, names, ("model",) * model + ("user",) * user, kind, options.Editing(**editing))

    return command


enable = _command("enable", True, "enable github", "enable noisy-helper --project .")
disable = _command("disable", False, "disable 'powers/*' --project .", "disable deploy --model")
