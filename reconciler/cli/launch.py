"""run."""

import re
from collections.abc import Iterator

import click

from reconciler.agents.dsh import Dsh
from reconciler.agents.dsh.session import CommandLine, Session
from reconciler.cli import options
from reconciler.cli.output import diagnose
from reconciler.cli.supervise import end_like, supervise
from reconciler.cli.workspace import Workspace
from reconciler.core.machine import modules_in
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, raise_all, unknown_name
from reconciler.engine.scratch import fill, scratch_folder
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
    if both := set(on) & set(off):
        raise click.UsageError(f"{min(both)} is given to both --on and --off.")
    _require_dsh(command)
    workspace = Workspace(file)
    workspace.require_trust()
    layers = [workspace.session(session)] if session else []
    manifest, typed = _command_line_layer(workspace, on, off, extras)
    needs_sources = any(layer.skills.all for layer in (*layers, typed))
    stock = workspace.stock(manifest, offline=offline) if needs_sources else Stock({}, [], {}, [])
    dsh = Dsh("dsh", workspace.context)
    launch = dsh.launch([*layers, typed], workspace.folder(None), CommandLine.of(command).profile, stock)
    raise_all(workspace.context.problems)
    known = {
        "skill": {*launch.skills, *(skill.metadata.name for skill in stock.chosen)},
        "mcp": {*launch.servers, *(rule.name for layer in manifest.layers for rule in layer.mcp.all if rule.server)},
    }
    for rule in typed.mcp.all:
        _require_effect(launch, rule, known["skill"] | known["mcp"])
    diagnose("note", [note for layer in layers for note in _unmatched(launch, layer, known)])
    diagnose("warning", dict.fromkeys(workspace.context.warnings))
    with scratch_folder() as folder:
        fill(launch.files(folder))
        status = supervise(launch.command(command, folder), {**workspace.machine.env, **launch.variables})
    return end_like(status)


def _require_dsh(command: list[str]) -> None:
    """Any unknown program may be a wrapper around dsh, but another agent is not."""
    words = (word for word in command if not re.fullmatch(r"npx|bunx|env|-.*|\w+=.*", word))
    name = re.match(r"(?:.*[/\\])?(\w+)(?:-code|-cli|-agent)?(?:[.@][\w.-]+)?$", next(words, ""))
    if name and name[1] != "dsh" and name[1] in modules_in("agents"):
        hint = f"For {name[1]}, use a project layer: `skillmcp enable NAME --project .`."
        raise Failure(Code.USAGE, f"sessions are for dsh, and {name[1]} cannot take one", hint=hint)


def _require_effect(launch: Session, typed: Rule, known: set[str]) -> None:
    """Refuse an --on or --off that would do nothing."""
    if typed.on and typed.name not in {*launch.skills, *launch.available}:
        for layer in launch.stack:
            for rule in (*layer.mcp.conditional, *layer.skills.conditional):
                bears = rule.name == typed.name or (rule.source and rule.matches(typed.name) and typed.name in known)
                if bears and rule.when and (unmet := rule.when.unmet(launch.context.machine)):
                    message = f"{typed.name} cannot be switched on, because its `when` does not hold: {unmet}"
                    raise_all([launch.context.at(rule, message, "Meet the condition, or take it out.")])
    if not any(map(typed.matches, known)):
        raise unknown_name(typed.name, known, otherwise="See `skillmcp list`. To bring in a skill, use --with.")


def _unmatched(launch: Session, session: Layer, known: dict[str, set[str]]) -> Iterator[Problem]:
    """No error, since the manifest may serve a machine that has them."""
    for kind, noun in (("skill", "skill"), ("mcp", "server")):
        for rule in session.rules(kind).all:
            is_switch = not rule.source and rule.applies("dsh", launch.context.machine)
            if is_switch and not any(map(rule.matches, known[kind])):
                yield launch.context.at(
                    rule, f"{rule.key} matches no {noun} here", did_you_mean(rule.name, known[kind])
                )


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
                Code.USAGE,
                f"there is no source {source}",
                hint=did_you_mean(source, sources) or "To bring in a skill, use --with.",
            )
        skills.append(Rule(key, name, _LAYER, 0, state, source or None))
        servers += [] if source else [Rule(key, name, _LAYER, 0, state)]
    for extra in extras:
        from reconciler.cli.edits import skill_source

        address, _, skill = skill_source(workspace, extra)
        source = next((name for name, known in sources.items() if known.address == address), address)
        sources.setdefault(source, Source(source, address))
        # It takes the place of any other skill of its name.
        skills += [Rule(skill, skill, _LAYER, 0, False)] if skill else []
        skills.append(Rule(extra, skill or "*", _LAYER, 0, True, source))
    layer = Layer(_LAYER, Rules(skills), Rules(servers))
    return manifest._replace(sources=sources, sessions={**manifest.sessions, _LAYER: layer}), layer
