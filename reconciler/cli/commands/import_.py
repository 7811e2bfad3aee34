"""`skillmcp import`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import confirm_and_carry_out, preview
from reconciler.cli.terminal import current_terminal
from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.ops.import_ import Import, pasted_text
from reconciler.ops.request import Doubt
from reconciler.render.imports import digest_lines, is_large


@click.command(
    "import",
    epilog=options.example(
        "import", "import --share", "import github 'react-*' ~/my-skills", "import - --yes < snippet.json"
    ),
)
@click.argument("what", metavar="[AGENT|FILE|FOLDER|-|NAME]...", nargs=-1, shell_complete=options.completing("names"))
@click.option("--share", is_flag=True, help="Give each skill and server to all of the manifest's agents.")
@click.option("--save-secrets", is_flag=True, help="Put secrets in dsh's .env instead of skillmcp's secret store.")
@click.option(
    "--literal",
    metavar="NAME:PART",
    multiple=True,
    help="Import this field or file unchanged, because it is not a secret. For example: db:args.2.",
)
@options.kind
@options.editing
def command(
    what: tuple[str, ...],
    share: bool,
    save_secrets: bool,
    literal: tuple[str, ...],
    kind: Kind | None,
    editing: Editing,
    consent: Consent,
) -> int:
    """Fill the manifest from what is on the machine.

    With no argument, it imports the servers and hand-installed skills of every agent. It changes no agent's file.

    NAME may be a glob. If you have edited a managed skill or server by hand, `import NAME` keeps your edit. With
    --overwrite NAME, the machine's version replaces the manifest's.
    """
    if save_secrets and editing["save_only"]:
        raise click.UsageError("--no-apply changes only the manifest, so it does not go with --save-secrets.")
    words = tuple(word for word in what if word != "-")
    text = pasted_text(sys.stdin.buffer) if "-" in what else None
    request = Import(words, text, kind=kind, save_secrets=save_secrets, literal=literal, share=share, **editing)
    proposal = preview(request)
    if not consent.yes and sys.stdin.isatty() and (harmless := _harmless(proposal.doubts)):
        proposal = preview(replace(request, literal=(*literal, *harmless)))
    return confirm_and_carry_out(
        proposal, consent, digest=partial(digest_lines, proposal) if is_large(proposal) else None
    )


def _harmless(doubts: Iterable[Doubt]) -> list[str]:
    """Ask about each value that may be a secret, without showing it."""
    harmless = []
    for doubt in doubts:
        current_terminal().say(printable(f"server {doubt.server} in {doubt.where}: {doubt.context}"), err=True)
        question = f"Its {doubt.field} may be a secret. Keep it out of the manifest?"
        if not current_terminal().confirm(printable(question), default=True):
            harmless.append(doubt.key)
    return harmless
