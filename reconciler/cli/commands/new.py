"""`skillmcp new`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import confirm_and_carry_out, preview
from reconciler.cli.terminal import current_terminal
from reconciler.core.masking import printable
from reconciler.ops.new import New


@click.command(
    "new",
    epilog=options.example("new release-notes -d 'Draft release notes. Use before a release.'", "new --from notes.md"),
)
@click.argument("name", required=False)
@click.option("--description", "-d", help="What it does, and when to use it.")
@click.option("--when-to-use", help="More on when the model should choose it.")
@click.option("--body", help="Its instructions, as Markdown.")
@click.option("--from", "origin", metavar="FILE.md", help="Take the text from this file.")
@options.editing
def command(
    name: str | None,
    description: str | None,
    when_to_use: str | None,
    body: str | None,
    origin: str | None,
    editing: Editing,
    consent: Consent,
) -> int:
    """Create a skill in the skills folder beside the manifest, and install it."""
    if (origin and body) or not (name or origin):
        raise click.UsageError("Give a NAME or --from. --body does not go with --from.")
    proposal = preview(New(name, description, when_to_use, body, origin, **editing))
    path = proposal.own_edits[0].path
    status = confirm_and_carry_out(proposal, consent)
    if status == 0:
        current_terminal().say(printable(f"The skill is in {path}"), err=True)
    return status
