"""`skillmcp login`."""

import sys
import webbrowser
from functools import partial

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import Terminal, current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.masking import printable
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.login import FindSignIns
from reconciler.render.sign_ins import login_lines, sign_ins_data

_LONGEST_ADDRESS = 2**16


@click.command("login", epilog=options.example("login linear", "login linear --no-browser"))
@options.name
@click.option(
    "--no-browser",
    is_flag=True,
    help="For a remote shell: print the sign-in address, then ask for the address that your browser ends on.",
)
@options.viewing
def command(name: str, no_browser: bool, viewpoint: Viewpoint, format: str) -> int:
    """Sign in to a server that uses OAuth.

    One sign-in serves every agent that reaches the server through `skillmcp bridge`. For each agent that signs in by
    itself, this prints the command to run.
    """
    terminal, sign_ins = current_terminal(), ops.ask(current_workspace(), FindSignIns(name, viewpoint))
    for sign_in in sign_ins.bridge:
        if no_browser:
            sign_in.log_in(partial(_print_address, terminal), partial(_read_redirect, terminal))
        else:
            sign_in.log_in(partial(_open_address, terminal))
    if format == "json":
        terminal.say_json(sign_ins_data(sign_ins))
    else:
        terminal.say(login_lines(name, sign_ins))
    return 0


def _print_address(terminal: Terminal, address: str) -> None:
    terminal.say(["Open this address in a browser, and sign in:", f"  {printable(address)}"], err=True)


def _open_address(terminal: Terminal, address: str) -> None:
    terminal.say(["Sign in in your browser. If none opens, go to:", f"  {printable(address)}"], err=True)
    webbrowser.open(address)


def _read_redirect(terminal: Terminal) -> str:
    terminal.say("The browser will end on a page that does not load. Paste that page's address here:", err=True)
    return sys.stdin.readline(_LONGEST_ADDRESS).strip()
