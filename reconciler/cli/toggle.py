"""What `enable` and `disable` share."""

from typing import Literal

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.core.layers import Kind
from reconciler.core.skills import on_or_off
from reconciler.ops.toggle import Toggle
from reconciler.ops.workspace import AGENT_NAMES


def toggle_command(name: str, *examples: str, on: bool) -> click.Command:
    @click.command(
        name,
        help=f"Switch skills, servers or groups {on_or_off(on)}, by name or glob.",
        epilog=options.example(*examples),
    )
    @click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=options.completing("names"))
    @click.option("--model", is_flag=True, help="Only whether the model may invoke the skill.")
    @click.option("--user", is_flag=True, help="Only whether you may invoke it as /name.")
    @click.option("--tool", "tools", metavar="TOOL", multiple=True, help="Only this tool of the server, or this glob.")
    @click.option(
        "--agent",
        "agents",
        multiple=True,
        type=click.Choice(AGENT_NAMES, case_sensitive=False),
        help="Only for this agent.",
    )
    @options.kind
    @options.editing
    def command(
        names: tuple[str, ...],
        model: bool,
        user: bool,
        tools: tuple[str, ...],
        agents: tuple[str, ...],
        kind: Kind | None,
        editing: Editing,
        consent: Consent,
    ) -> int:
        given: dict[Literal["model", "user"], bool] = {"model": model, "user": user}
        flags = tuple(flag for flag in given if given[flag])
        return execute(Toggle(names, on, flags, kind, tools, agents, **editing), consent)

    return command
