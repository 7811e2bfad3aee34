"""`skillmcp destroy`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import execute
from reconciler.ops.destroy import Destroy


@click.command("destroy", epilog=options.example("destroy", "destroy -f ~/old/skillmcp.yaml --yes"))
@options.overwrite
@options.consent
def command(overwrite: tuple[str, ...], consent: Consent) -> int:
    """Remove everything that this manifest has put into your agents.

    What was there before skillmcp stays, or is put back. This works even if the manifest has been deleted.
    """
    return execute(Destroy(overwrite), consent, repeat_as="destroy")
