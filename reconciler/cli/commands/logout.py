"""`skillmcp logout`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.login import FindSignOuts
from reconciler.render.sign_ins import logout_lines, sign_ins_data


@click.command("logout", epilog=options.example("logout linear"))
@options.name
@options.viewing
def command(name: str, viewpoint: Viewpoint, format: str) -> int:
    """Sign out of a server.

    This deletes the tokens that `login` saved, and asks their issuer to revoke them.
    """
    terminal, sign_ins = current_terminal(), ops.ask(current_workspace(), FindSignOuts(name, viewpoint))
    had_tokens = [sign_in.log_out() for sign_in in sign_ins.bridge] + [left.log_out() for left in sign_ins.left]
    if format == "json":
        terminal.say_json(sign_ins_data(sign_ins) | {"signed_out": any(had_tokens)})
    else:
        terminal.say(logout_lines(name, sign_ins, had_tokens=any(had_tokens)))
    return 0
