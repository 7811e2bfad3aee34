"""run."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from types import FrameType

import click

from reconciler.agents.dsh import Dsh
from reconciler.agents.dsh.session import CommandLine
from reconciler.cli import options
from reconciler.cli.output import diagnose
from reconciler.cli.workspace import Workspace
from reconciler.engine.scratch import fill, scratch_folder
from reconciler.errors import Failure, nearest, raise_all
from reconciler.manifest.layers import Layer, Manifest, Rule, Rules, Source
from reconciler.manifest.load import BUILTIN
from reconciler.sources.gather import Stock

_LAYER = "session:(command line)"


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click drops `--`, which alone tells a session's name from the command."""
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[at + 1 :]
        return super().parse_args(ctx, args[:at])


@click.command(
    cls=_Run,
    epilog=options.example(
        "run review -- dsh web", "run --off github --with obra/superpowers@brainstorming -- dsh web"
    ),
)
@click.argument(
    "session", metavar="[SESSION] -- COMMAND...", required=False, shell_complete=options.completing("sessions")
)
@click.option(
    "--on",
    multiple=True,
    metavar="NAME",
    shell_complete=options.completing("names"),
    help="Switch a skill or server on.",
)
@click.option(
    "--off", multiple=True, metavar="NAME", shell_complete=options.completing("names"), help="Switch one off."
)
@click.option("--with", "extras", multiple=True, metavar="SOURCE@SKILL", help="Bring in a skill.")
@click.option("--offline", is_flag=True, help="Never use the network.")
@options.file
def run(
    session: str | None,
    on: tuple[str, ...],
    off: tuple[str, ...],
    extras: tuple[str, ...],
    offline: bool,
    file: str | None,
) -> int:
    """Launch dsh with skills and servers changed for this launch only."""
    if not (command := click.get_current_context().meta["command"]):
        raise click.UsageError("Give the command after --, as in: skillmcp run review -- dsh web")
    workspace = Workspace(file)
    workspace.require_trust()
    layers = [workspace.session(session)] if session else []
    manifest, typed = _command_line_layer(workspace, on, off, extras)
    needs_sources = any(layer.skills.all for layer in (*layers, typed))
    stock = workspace.stock(manifest, offline=offline) if needs_sources else Stock({}, [], {}, [])
    dsh = Dsh("dsh", workspace.context)
    launch = dsh.launch([*layers, typed], workspace.folder(None), CommandLine.of(command).profile, stock)
    raise_all(workspace.context.problems)
    known = {*launch.skills, *launch.servers, *(skill.head.name for skill in stock.chosen)}
    known.update(rule.name for layer in manifest.layers for rule in layer.mcp.all if rule.server)
    for rule in typed.mcp.all:
        if not any(map(rule.matches, known)):
            hint = nearest(rule.name, known) or "See `skillmcp list`. To bring in a skill, use --with."
            raise Failure(f"there is no skill or server {rule.name}", hint=hint)
    diagnose("warning", dict.fromkeys(workspace.context.warnings))
    with scratch_folder() as folder:
        fill(launch.files(folder))
        status = _supervise(launch.command(command, folder), {**workspace.machine.env, **launch.variables})
    if status < 0:  # end as it ended, so that a shell sees the same
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status


def _command_line_layer(
    workspace: Workspace, on: tuple[str, ...], off: tuple[str, ...], extras: tuple[str, ...]
) -> tuple[Manifest, Layer]:
    manifest, skills, servers = workspace.manifest, [], []
    sources = dict(manifest.sources)
    for key, state in (*((key, False) for key in off), *((key, True) for key in on)):
        source, _, name = key.rpartition("/")
        if source == BUILTIN:
            sources.setdefault(source, Source(source, source))
        if source and source not in sources:
            raise Failure(
                f"there is no source {source}", hint=nearest(source, sources) or "To bring in a skill, use --with."
            )
        skills.append(Rule(key, name, _LAYER, 0, state, source or None))
        servers += [] if source else [Rule(key, name, _LAYER, 0, state)]
    for extra in extras:
        from reconciler.cli.add import skill_source

        address, _, skill = skill_source(workspace, extra)
        source = next((name for name, known in sources.items() if known.address == address), address)
        sources.setdefault(source, Source(source, address))
        # It takes the place of any other skill of its name.
        skills += [Rule(skill, skill, _LAYER, 0, False)] if skill else []
        skills.append(Rule(extra, skill or "*", _LAYER, 0, True, source))
    layer = Layer(_LAYER, Rules(skills), Rules(servers))
    return manifest._replace(sources=sources, sessions={**manifest.sessions, _LAYER: layer}), layer


def _die_with_parent() -> None:
    """SIGKILL cannot be passed on, but Linux can be asked to end the child when we end."""
    import ctypes

    ctypes.CDLL(None).prctl(1, signal.SIGKILL)


def _has_terminal() -> bool:
    """Then Ctrl-C reaches the child by itself, and passing it on would deliver it twice."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _supervise(command: list[str], env: dict[str, str]) -> int:
    import shutil

    if not (program := shutil.which(command[0])):
        raise Failure(f"the command {command[0]} is not found", hint="Check that it is on PATH.")
    prepare = _die_with_parent if sys.platform == "linux" else None
    # Descriptors stay open for arguments such as `--patch <(...)`. Our own are not inheritable.
    child = subprocess.Popen([program, *command[1:]], env=env, close_fds=False, preexec_fn=prepare)

    def pass_on(number: int, _frame: FrameType | None) -> None:
        if signal.Signals(number).name not in ("SIGINT", "SIGQUIT") or not _has_terminal():
            child.send_signal(number)

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), pass_on)
    return child.wait()
