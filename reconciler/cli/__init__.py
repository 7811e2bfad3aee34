"""The command line: the only reader of the process's environment, and the only place that exits."""

import gc
import importlib
import io
import os
import sys
from typing import NoReturn

import click

from reconciler import __version__
from reconciler.core.problems import Code, Failure, Problem, did_you_mean

# Each module is imported only for its own commands: imports are most of what a plan costs.
_SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Keep the machine in sync": {"reconcile": ("plan", "apply", "update", "destroy"), "launch": ("run",)},
    "Start": {"start": ("init", "import")},
    "See": {"see": ("list", "show"), "check": ("check",)},
    "Change": {
        "switch": ("enable", "disable"),
        "add": ("add",),
        "remove": ("remove", "move", "forget"),
        "author": ("new", "edit"),
    },
    "Find and review": {"find": ("search",), "serve": ("serve",), "review": ("validate", "diff")},
    "Set up": {"completion": ("completion",)},
}
_MODULES = {name: module for section in _SECTIONS.values() for module, names in section.items() for name in names}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if not ctx.resilient_parsing and (hint := did_you_mean(cmd_name, _MODULES)):
                ctx.fail(f"No such command {cmd_name!r}. {hint}")
            return None
        module = importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")
        return next(c for c in vars(module).values() if isinstance(c, click.Command) and c.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            commands = (self.get_command(ctx, name) for names in section.values() for name in names)
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(80)) for c in commands if c])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("-f", "--file", metavar="FILE", help="The manifest to use.")
@click.version_option(__version__, prog_name="skillmcp", message="%(prog)s %(version)s")
def skillmcp(file: str | None) -> None:
    """Keep the skills and MCP servers of your coding agents in line with one manifest."""


def invoke(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    from reconciler.cli.output import diagnose

    try:
        return int(skillmcp.main(arguments, "skillmcp", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        click.echo("Cancelled.", err=True)
    except Failure as failure:
        diagnose("error", failure.problems)
    except OSError as error:
        hint = "Every file is wholly old or wholly new. Fix the cause, and run the command again."
        path = error.filename2 or error.filename
        diagnose(
            "error",
            [Problem(Code.USAGE, error.strerror or str(error), os.fsdecode(path) if path else None, None, hint)],
        )
    return 1


def main() -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8":  # the agents take every path as UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(200_000)  # a plan makes many small objects and almost no cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = invoke()
    gc.freeze()  # spares a last collection on the way out
    sys.exit(status)
