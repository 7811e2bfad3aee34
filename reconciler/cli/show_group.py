"""`skillmcp show`, for a group."""

from reconciler import ops
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.show_group import ShowGroup
from reconciler.render.group import group_data, group_lines


def show_group(name: str, viewpoint: Viewpoint, format: str) -> bool:
    """Returns whether the name is a group's."""
    terminal, group = current_terminal(), ops.ask(current_workspace(), ShowGroup(name, viewpoint))
    if group and format == "json":
        terminal.say_json(group_data(group))
    elif group:
        terminal.say(group_lines(group, terminal.paint()))
    return group is not None
