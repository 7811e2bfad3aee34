"""The `skillmcp` command, and the one place where errors become messages and an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn

import click

from reconciler import __version__
from reconciler.cli.terminal import Terminal
from reconciler.core.masking import mask_text, printable
from reconciler.core.modules import load_module
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, system_problem
from reconciler.disk import trail

_SECTIONS = {
    "Keep the machine in sync": ("plan", "apply", "update", "destroy", "run"),
    "Start": ("init", "import", "use"),
    "See": ("list", "show", "check", "cost", "ui"),
    "Change": ("enable", "disable", "group", "add", "remove", "move", "forget", "new", "edit"),
    "Secrets and signing in": ("secret", "login", "logout"),
    "Go back": ("history", "undo"),
    "Find and review": ("search", "serve", "validate", "diff"),
    "Set up": ("completion", "bridge", "hosted"),
}
_COMMANDS = [name for names in _SECTIONS.values() for name in names]


class _Commands(click.Group):
    """Imports each command only when it is used: imports are most of what a plan costs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            module = load_module("cli.commands", "import_" if cmd_name == "import" else cmd_name)
            command: click.Command = module.command
            return command
        if not ctx.resilient_parsing and (hint := did_you_mean(cmd_name, _COMMANDS)):
            ctx.fail(f"No such command {cmd_name!r}. {hint}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:<10}", command.get_short_help_str(80)) for command in commands])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-f", "--file", metavar="FILE", help="The manifest to use.")
@click.version_option(__version__, prog_name="skillmcp", message="%(prog)s %(version)s")
def skillmcp(file: str | None) -> None:
    """Keep the skills and MCP servers of your coding agents in line with one manifest."""


def invoke(arguments: Sequence[str] | None = None, *, remembers: bool = False) -> int:
    """Run one command, and return its exit status. With `remembers`, one with nothing to do is quicker next time."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    terminal = Terminal(words, wants_json=_asks_for_json(words))
    if remembers:
        trail.start()
    status = _run(words, terminal)
    if remembers and terminal.is_repeatable and not status:
        from reconciler.cli.remember import remember

        remember(terminal.said)
    return status


def _run(words: list[str], terminal: Terminal) -> int:
    try:
        # On Windows, click would otherwise expand variables and globs in arguments, and so write out secrets.
        return int(
            skillmcp.main(words, "skillmcp", standalone_mode=False, windows_expand_args=False, obj=terminal) or 0
        )
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        terminal.say(printable(mask_text(shown.getvalue().rstrip()), keep="\n"), err=True)
        terminal.errors_as_json([Problem(Code.USAGE, error.format_message())])
    except click.Abort:
        terminal.say("Cancelled.", err=True)
        terminal.errors_as_json([Problem(Code.NOT_CONFIRMED, "cancelled")])
    except Failure as failure:
        terminal.fail(failure.problems)
    except (OSError, UnicodeError) as error:
        terminal.fail([system_problem(error)])
    return 1


def _asks_for_json(words: list[str]) -> bool:
    """Known before parsing, so that bad usage is reported as JSON too."""
    own = words[: words.index("--")] if "--" in words else words
    return "--format=json" in own or ("--format", "json") in pairwise(own)


def main(*, remembers: bool = False) -> NoReturn:
    _reopen_closed_streams()
    # Windows would give a pipe or a file its legacy code page, which lacks most letters.
    encoding = "utf-8" if os.name == "nt" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    status = invoke(remembers=remembers)
    with suppress(OSError):  # the reader of a pipe may have gone
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and tearing down the interpreter would add a tenth to a plan


def _reopen_closed_streams() -> None:
    """Otherwise they are None, and the next file that is opened takes their number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
