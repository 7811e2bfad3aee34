"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import click

from reconciler.core.machine import modules_in

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def completing(what: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        from reconciler.cli.completion import candidates

        return [name for name in candidates(what, context) if name.startswith(start)]

    return complete


def formats(*others: str) -> Callable[[Command], Command]:
    return click.option(
        "--format", type=click.Choice(["text", "json", *others]), default="text", help="How to print the result."
    )


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  skillmcp {line}" for line in lines)


file = click.option("-f", "--file", metavar="FILE", help="The manifest to use.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask. Required without a terminal.")
overwrite = click.option(
    "--overwrite",
    metavar="NAME",
    multiple=True,
    help="Take over a conflicting entry. A glob or full address works too.",
)
pins = _together(
    click.option("--locked", is_flag=True, help="Fail if the lock would change."),
    click.option("--offline", is_flag=True, help="Never use the network."),
)
layer = _together(
    click.option("--profile", metavar="NAME", shell_complete=completing("profiles"), help="This dsh profile."),
    click.option("--project", type=click.Path(file_okay=False), help="This project folder."),
    click.option("--session", metavar="NAME", shell_complete=completing("sessions"), help="This session."),
)
agents = click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(modules_in("agents"), case_sensitive=False),
    help="This agent, not those of the manifest.",
)
kind = _together(
    click.option("--skill", "kind", flag_value="skill", help="The name is a skill's."),
    click.option("--server", "kind", flag_value="mcp", help="The name is a server's."),
)
editing = _together(
    yes, click.option("--no-apply", is_flag=True, help="Change only the manifest."), overwrite, layer, formats(), file
)
viewing = _together(agents, layer, formats(), file)


class Viewing(NamedTuple):
    """The values of the `viewing` options."""

    agents: tuple[str, ...] = ()
    profile: str | None = None
    project: str | None = None
    session: str | None = None
    format: str = "text"
    file: str | None = None


class Editing(NamedTuple):
    """The values of the `editing` options."""

    yes: bool
    no_apply: bool
    overwrite: tuple[str, ...]
    profile: str | None
    project: str | None
    session: str | None
    format: str
    file: str | None
