"""`skillmcp undo`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import execute
from reconciler.cli.workspace import named_manifest
from reconciler.ops.undo import Undo


@click.command("undo", epilog=options.example("undo", "undo 12 --overwrite github"))
@click.argument("number", metavar="[ID]", type=int, required=False)
@options.overwrite
@options.consent
def command(number: int | None, overwrite: tuple[str, ...], consent: Consent) -> int:
    """Reverse the last change, or the one with this ID in `skillmcp history`.

    That includes its edits of the manifest and the lock. Later changes to other skills and servers stay. A later change
    to the same one is a conflict. With -f, this reverses the last change made with that manifest.
    """
    request = Undo(number, overwrite, only_this_manifest=bool(named_manifest(click.get_current_context())))
    return execute(request, consent, repeat_as="undo" if number is None else f"undo {number}")
