"""`skillmcp show`."""

import sys

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.show_group import show_group
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.core.problems import Code, Failure
from reconciler.ops.browse import Contents
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.show import Show
from reconciler.render.contents import contents_data, contents_lines
from reconciler.render.details import Details, body_of, details_of, fact_lines, remote_details, rendered, state_lines


@click.command(
    "show",
    epilog=options.example(
        "show code-review", "show github --project .", "show obra/superpowers", "show obra/superpowers@brainstorming"
    ),
)
@options.name
@click.option("--raw", is_flag=True, help="Print only the skill's SKILL.md, unrendered.")
@options.kind
@options.viewing
def command(name: str, raw: bool, kind: Kind | None, viewpoint: Viewpoint, format: str) -> int:
    """Show a skill, server or group, and why each agent has it or not.

    If NAME is a source or a repository, this lists its skills. If NAME is a result of `search`, this shows it without
    installing it.
    """
    if not (kind or raw) and show_group(name, viewpoint, format):
        return 0
    found = _look_up(name, kind, viewpoint)
    if not isinstance(found, list):
        return _list_source(found, raw, format)
    first, *others = found
    if raw and first.text is None:
        raise Failure(Code.USAGE, f"{name} is a server, and --raw is for skills")
    if raw and first.text is not None:
        sys.stdout.write(printable(first.text, keep="\t\n") if sys.stdout.isatty() else first.text)
    elif format == "json":
        also = {"also": [other.data for other in others]} if others else {}
        current_terminal().say_json({**first.data, **also})
    else:
        _print(found)
    return 0


def _look_up(name: str, kind: Kind | None, viewpoint: Viewpoint) -> list[Details] | Contents:
    if here := ops.ask(current_workspace(), Show(name, kind, viewpoint)):
        return [details_of(shown, current_terminal().command) for shown in here]
    from reconciler.ops.lookup import LookUp

    found = ops.ask(current_workspace(), LookUp(name))
    return found if isinstance(found, Contents) else [remote_details(found)]


def _list_source(contents: Contents, raw: bool, format: str) -> int:
    terminal = current_terminal()
    if raw:
        raise Failure(Code.USAGE, f"{contents.target} is a source, and --raw is for one skill", hint="Add @SKILL.")
    if format == "json":
        terminal.say_json(contents_data(contents))
    else:
        terminal.say(contents_lines(contents, terminal.width, terminal.paint()))
    return 0


def _print(found: list[Details]) -> None:
    terminal, parts = current_terminal(), []
    for details in found:
        parts.append("\n".join(fact_lines(details, terminal.width, terminal.paint())))
        if details.text is not None:
            parts.append(_as_text(body_of(details.text)))
    if terminal.page("\n\n".join(parts)):  # a pager takes its text with it, and a mere `cat` scrolls the top away
        for details in found:
            terminal.say(state_lines(details, terminal.width, terminal.paint()))


def _as_text(markdown: str) -> str:
    if not sys.stdout.isatty():
        return markdown
    from rich.console import Console

    console = Console()
    with console.capture() as capture:
        console.print(rendered(markdown))
    return capture.get().rstrip("\n")
