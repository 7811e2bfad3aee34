"""Shell completion."""

from contextlib import suppress

import click
from click.shell_completion import get_completion_class

from reconciler.cli import options
from reconciler.cli.names import Names
from reconciler.cli.workspace import Workspace
from reconciler.core.problems import Failure


def candidates(what: str, context: click.Context) -> list[str]:
    """Never fails, and never uses the network."""
    with suppress(Failure, OSError):
        workspace = Workspace(context.params.get("file") or context.find_root().params.get("file"))
        manifest = workspace.manifest
        if what != "names":
            return sorted(workspace.profiles if what == "profiles" else getattr(manifest, what))
        rules = (rule for layer in manifest.layers for rule in (*layer.skills.all, *layer.mcp.all))
        return sorted(
            {*(item.name for item in Names(workspace).present), *(r.name for r in rules if "*" not in r.name)}
        )
    return []


@click.command(
    epilog=options.example("completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/skillmcp.fish")
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> int:
    """Print the script that completes commands and names."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(click.get_current_context().find_root().command, {}, "skillmcp", "_SKILLMCP_COMPLETE").source())
    return 0
