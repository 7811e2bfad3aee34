"""`skillmcp serve`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.workspace import current_workspace
from reconciler.ops.serve import MayServe


@click.command("serve", epilog=options.example("add skillmcp -- skillmcp serve", "serve --allow-apply"))
@click.option(
    "--allow-apply", is_flag=True, help="Apply the model's changes at once. By default they wait for your apply."
)
@options.file
def command(allow_apply: bool) -> int:
    """Run an MCP server through which the model can find and install skills."""
    workspace = current_workspace()
    ops.ask(workspace, MayServe())
    from reconciler.serve.server import serve  # the SDK takes a second to import

    serve(workspace.naming(workspace.manifest), allow_apply=allow_apply)
    return 0
