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
    "--from",
    "origin",
    metavar="LAYER",
    help="The layer to take it from, if several have it: global, profile:web, project:~/api.",
)
@click.option("--copy", is_flag=True, help="Keep it where it is, too.")
@options.kind
@options.editing
def command(name: str, origin: str | None, copy: bool, kind: Kind | None, editing: Editing, consent: Consent) -> int:
    """Move a skill, server or group to another layer of the manifest.

    --project, --profile or --session says where to. With none of them, it becomes global.
    """
    return execute(Move(name, origin, copy, kind, **editing), consent)
