"""`skillmcp secret`."""

import sys

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import confirm_and_carry_out, execute, preview
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.secret import ListSecrets, RemoveSecret, SetSecret, check_secret_name, piped_secret
from reconciler.render.variables import variable_data, variable_lines


@click.group("secret", epilog=options.example("secret set DB_PASSWORD", "secret list"))
def command() -> None:
    """Store tokens and passwords outside the manifest."""


@command.command("set", epilog=options.example("secret set DB_PASSWORD", "secret set API_KEY < key.txt"))
@click.argument("name")
@click.argument("stray", nargs=-1, metavar="")
@options.overwrite
@options.consent
def set_(name: str, stray: tuple[str, ...], overwrite: tuple[str, ...], consent: Consent) -> int:
    """Store a value, from a hidden prompt or from stdin."""
    if stray:  # click's own message would repeat it
        raise click.UsageError("Give only the name. The value comes from a prompt, or from stdin.")
    check_secret_name(name)
    proposal = preview(SetSecret(name, _value(name), overwrite), repeat_as=f"secret set {name}")
    # Giving the value is consent to storing it. A change to an agent's file is still asked about.
    return confirm_and_carry_out(proposal, consent._replace(yes=consent.yes or not proposal.report.changes))


def _value(name: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Value of {name}", hide_input=True, err=True))
    return piped_secret(sys.stdin.buffer)


@command.command("list", epilog=options.example("secret list"))
@options.formats()
@options.file
def list_(format: str) -> int:
    """List the variables that the manifest needs, and whether each has a value."""
    terminal, variables = current_terminal(), ops.ask(current_workspace(), ListSecrets())
    if format == "json":
        terminal.say_json({"variables": list(map(variable_data, variables))})
    else:
        terminal.say(variable_lines(variables, terminal.width, terminal.paint()))
    return 0


@command.command("remove", epilog=options.example("secret remove DB_PASSWORD"))
@click.argument("name")
@options.consent
def remove(name: str, consent: Consent) -> int:
    """Delete a stored value."""
    return execute(RemoveSecret(name), consent)
