"""`skillmcp ui`."""

import click

from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace


@click.command("ui", epilog=options.example("ui", "ui --port 8080 --no-open"))
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The port to listen on. By default, any free one.",
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
@options.file
def command(port: int, no_open: bool) -> int:
    """Open the panel in your browser."""
    from reconciler.web.standalone import open_in_browser, serve  # the help of other commands loads this module too

    terminal = current_terminal()

    def announce(address: str) -> None:
        click.echo(address)
        terminal.say("The panel is at this address, for you alone. Ctrl-C stops it.", err=True)
        if not no_open:
            open_in_browser(address)

    serve(current_workspace(), port, announce)
    return 0
