"""Options that several commands share. A group of them reaches its command as one value."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

import click

from reconciler import ops
from reconciler.cli.terminal import Terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.layers import Kind
from reconciler.ops.reading import LayerChoice
from reconciler.ops.workspace import AGENT_NAMES

Command = TypeVar("Command", bound=Callable[..., int])
Sort = Literal["names", "groups", "profiles", "sessions", "sources"]


class Consent(NamedTuple):
    """How a command that writes shows its plan, and whether it asks."""

    yes: bool = False
    format: str = "text"


class Editing(TypedDict):
    """The arguments that every `EditRequest` takes."""

    layer: LayerChoice
    overwrite: tuple[str, ...]
    save_only: bool


def completing(sort: Sort) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        from reconciler.ops.completion import Candidates

        return [name for name in ops.ask(current_workspace(context), Candidates(sort)) if name.startswith(start)]

    return complete


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  skillmcp {line}" for line in lines)


def formats(*others: str) -> Callable[[Command], Command]:
    choices = click.Choice(["text", "json", *others])
    return click.option("--format", type=choices, default="text", help="How to print the result.")


def _group(
    *decorators: Callable[[Any], Any], gather: Callable[[dict[str, Any]], None] = lambda _values: None
) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Several options at once. `gather` turns their values into what the command takes."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(command)
        def gathered(**values: object) -> int:
            gather(values)
            return command(**values)

        for decorator in reversed(decorators):
            gathered = decorator(gathered)
        return gathered

    return decorate


def _gather_layer(values: dict[str, Any]) -> LayerChoice:
    return LayerChoice(values.pop("profile"), values.pop("project"), values.pop("session"))


def _gather_consent(values: dict[str, Any]) -> None:
    values["consent"] = Consent(values.pop("yes"), values.pop("format"))


def _gather_editing(values: dict[str, Any]) -> None:
    save_only = values.pop("no_apply")
    values["editing"] = Editing(layer=_gather_layer(values), overwrite=values.pop("overwrite"), save_only=save_only)
    # Changing only the manifest is what the command line has just asked for.
    values["consent"] = Consent(values.pop("yes") or save_only, values.pop("format"))


def _gather_viewing(values: dict[str, Any]) -> None:
    from reconciler.ops.inventory import Viewpoint

    values["viewpoint"] = Viewpoint(values.pop("agents"), _gather_layer(values))


def _gather_kind(values: dict[str, Any]) -> None:
    values["kind"] = Kind(values["kind"]) if values["kind"] else None


def _set_folding(context: click.Context, _parameter: click.Parameter, unfolds: bool) -> None:
    if terminal := context.find_object(Terminal):
        terminal.folds = not unfolds


unfold = click.option(
    "--unfold",
    is_flag=True,
    expose_value=False,
    callback=_set_folding,
    help="List every change, without merging similar ones into one line.",
)
_yes = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation. Required without a terminal.")
_layer = (
    click.option("--profile", metavar="NAME", shell_complete=completing("profiles"), help="Act on this dsh profile."),
    click.option("--project", type=click.Path(file_okay=False), help="Act on the project in this folder."),
    click.option(
        "--session", metavar="NAME", shell_complete=completing("sessions"), help="Act on this session of the manifest."
    ),
)
_agents = click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(AGENT_NAMES, case_sensitive=False),
    help="Use this agent instead of the manifest's agents. Can be repeated.",
)
_no_apply = click.option(
    "--no-apply", is_flag=True, help="Edit the manifest, but leave the agents' files for a later apply."
)

name = click.argument("name", shell_complete=completing("names"))
file = _group(
    click.option("-f", "--file", metavar="FILE", help="The manifest to use."),
    gather=lambda values: values.pop("file"),  # `current_workspace` reads it
)
overwrite = click.option(
    "--overwrite",
    metavar="NAME",
    multiple=True,
    help="Settle a conflict by overwriting NAME. Also takes a glob, or an address such as 'dsh global mcp github'.",
)
pins = _group(
    click.option("--locked", is_flag=True, help="Fail if skillmcp.lock would change."),
    click.option("--offline", is_flag=True, help="Never use the network."),
)
kind = _group(
    click.option(
        "--skill", "kind", flag_value=str(Kind.SKILL), help="Mean the skill, if a server or group has the same name."
    ),
    click.option(
        "--server", "kind", flag_value=str(Kind.SERVER), help="Mean the server, if a skill or group has the same name."
    ),
    gather=_gather_kind,
)
consent = _group(_yes, unfold, formats(), file, gather=_gather_consent)
editing = _group(_yes, _no_apply, overwrite, *_layer, unfold, formats(), file, gather=_gather_editing)
viewing = _group(_agents, *_layer, formats(), file, gather=_gather_viewing)
