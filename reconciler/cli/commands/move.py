"""`skillmcp move`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.core.layers import Kind
from reconciler.ops.move import Move


@click.command(
    "move", epilog=options.example("move db --project .", "move browser --from profile:web --copy --profile headless")
)
@options.name
@click.option(
    "--from", "origin", metavar="LAYER", help="Where it is, if that is unclear: global, profile:web, project:~/api."
)
@click.option("--copy", is_flag=True, help="Keep it where it is, too.")
@options.kind
@options.editing
def command(name: str, origin: str | None, copy: bool, kind: Kind | None, editing: Editing, consent: Consent) -> int:
    """Move an entry to another layer: the chosen one, or else the global one."""
    return execute(Move(name, origin, copy, kind, **editing), consent)
