"""`skillmcp completion`."""

import click
from click.shell_completion import get_completion_class

from reconciler.cli import options


@click.command(
    "completion",
    epilog=options.example(
        "completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/skillmcp.fish"
    ),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> int:
    """Print the script that completes commands and names."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(click.get_current_context().find_root().command, {}, "skillmcp", "_SKILLMCP_COMPLETE").source())
    return 0
