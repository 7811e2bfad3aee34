"""`skillmcp forget`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import execute
from reconciler.core.layers import Kind
from reconciler.ops.forget import Forget


@click.command("forget", epilog=options.example("forget github"))
@options.name
@options.kind
@options.consent
def command(name: str, kind: Kind | None, consent: Consent) -> int:
    """Stop managing a skill or server, and leave it in place.

    It is removed from the manifest, and the agents keep it.
    """
    return execute(Forget(name, kind), consent, repeat_as="apply")
