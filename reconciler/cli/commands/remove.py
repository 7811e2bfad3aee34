"""`skillmcp remove`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.core.layers import Kind
from reconciler.ops.remove import Remove


@click.command("remove", epilog=options.example("remove github", "remove db --project ."))
@options.name
@options.kind
@options.editing
def command(name: str, kind: Kind | None, editing: Editing, consent: Consent) -> int:
    """Remove a skill, server, group or source.

    It is removed from every layer, unless you choose one with --project, --profile or --session. A skill or server
    that you installed by hand is deleted too, with a backup. `skillmcp undo` brings it back.
    """
    return execute(Remove(name, kind, **editing), consent)
