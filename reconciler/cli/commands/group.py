"""`skillmcp group`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.core.layers import Kind
from reconciler.ops.group import EditGroup


@click.command(
    "group", epilog=options.example("group frontend 'react-*' work/ui browser", "group frontend browser --remove")
)
@click.argument("name", shell_complete=options.completing("groups"))
@click.argument("members", metavar="MEMBER...", nargs=-1, required=True, shell_complete=options.completing("names"))
@click.option("--remove", is_flag=True, help="Take the members out of the group. They stay installed.")
@options.kind
@options.editing
def command(
    name: str, members: tuple[str, ...], remove: bool, kind: Kind | None, editing: Editing, consent: Consent
) -> int:
    """Define or extend a group of skills and servers.

    `enable` and `disable` then switch them together, by its NAME. A MEMBER is a name, a glob or SOURCE/NAME.
    """
    return execute(EditGroup(name, members, kind, remove, **editing), consent)
