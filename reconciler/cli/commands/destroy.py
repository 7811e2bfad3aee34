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
    """Take back all that this manifest wrote.

    What was there before skillmcp stays, or is put back. The manifest is not read, and may be gone.
    """
    return execute(Destroy(overwrite), consent, repeat_as="destroy")
