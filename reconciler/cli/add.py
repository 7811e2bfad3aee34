"""add."""

import os
import re
from typing import Any

import click

from reconciler.catalog import registry
from reconciler.cli import options
from reconciler.cli.edits import skill_edit, skill_source
from reconciler.cli.execute import change
from reconciler.cli.output import diagnose
from reconciler.cli.workspace import Workspace
from reconciler.core.changes import Label, Patterns
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.servers import Server
from reconciler.importer.variables import Variables
from reconciler.manifest.edit import Draft, defines_server, definition, spelled_argument, spelled_path

_RELATIVE = ("./", "../")


@click.command(
    epilog=options.example(
        "add obra/superpowers@brainstorming",
        "add ./skills",
        "add github --env GITHUB_TOKEN -- npx -y @modelcontextprotocol/server-github",
        "add docs --url https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'",
        "add io.github.upstash/context7",
    )
)
@click.argument("target", metavar="SOURCE[@SKILL]|NAME")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--url", help="The address of a streamable HTTP server.")
@click.option("--env", "-e", multiple=True, metavar="NAME[=VALUE]", help="A variable; NAME alone passes on yours.")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="An HTTP header.")
@click.option("--as", "alias", metavar="NAME", help="The name for a new source, or for a server from the registry.")
@options.editing
def add(
    target: str,
    command: tuple[str, ...],
    url: str | None,
    env: tuple[str, ...],
    header: tuple[str, ...],
    alias: str | None,
    **rest: Any,
) -> int:
    """Add skills from a repository or folder, or add a server."""
    editing = options.Editing(**rest)
    workspace = Workspace(editing.file)
    layer = workspace.chosen_layer(editing.profile, editing.project, editing.session) or workspace.default_layer
    if command and url:
        raise click.UsageError("Give either a command or --url.")
    if command or url:
        name, server = target, _launched(workspace, command) if command else Server(url=url)
    elif registry.is_registry_name(target):
        name, server = _from_registry(target, alias, workspace)
    else:
        if env or header or editing.profile:
            raise click.UsageError("--env, --header and --profile go with a server: add a command after -- or a --url.")
        address, name, skill = skill_source(workspace, target)
        edit, names = skill_edit(address, alias or name, skill, layer)
        return change(workspace, editing, edit, names)

    server = server._replace(env={**server.env, **_pairs(env, "=")}, headers={**server.headers, **_pairs(header, ":")})
    return _add_server(workspace, editing, layer, name, server)


def _add_server(workspace: Workspace, editing: options.Editing, layer: str, name: str, server: Server) -> int:
    variables = Variables(workspace.context, cautious=False)
    entry = definition(variables.protect(name, server))
    message = "a credential stays out of the manifest, which refers to ${%s}"
    hints = {
        agent.title: agent.unset_hint for agent in map(workspace.context.agent, workspace.manifest.agents_in(layer))
    }
    hint = " ".join(f"For {title}: {text}" if len(hints) > 1 else text for title, text in hints.items())
    diagnose("note", [Problem(Code.USAGE, message % variable, hint=hint) for variable in variables.values])

    labels = [Label(agent, layer, "mcp", name) for agent in ("", *workspace.manifest.agents)]

    def define(draft: Draft) -> None:
        old = draft.section(layer, "mcp").get(name)
        if defines_server(old) and old != entry and not any(map(Patterns(editing.overwrite), labels)):
            hint = f"Give this one another name (with --as, if it is from the registry), or replace that with --overwrite {name}."
            raise Failure(Code.USAGE, f"the manifest has a server {name} already", workspace.path, hint=hint)
        draft.set(layer, "mcp", name, entry)

    return change(workspace, editing, define, [name])


def _launched(workspace: Workspace, words: tuple[str, ...]) -> Server:
    """Relative paths start from the working directory here, but the agent may start anywhere."""

    manifest, machine = workspace.manifest, workspace.machine

    def absolute(word: str) -> str:
        folder, name = os.path.split(machine.path(word))
        return os.path.join(os.path.realpath(folder), name)

    def argument(word: str) -> str:
        is_path = word.startswith(_RELATIVE) and os.path.exists(word)
        return spelled_argument(absolute(word), manifest, machine) if is_path else word

    command = spelled_path(absolute(words[0]), manifest, machine) if words[0].startswith(_RELATIVE) else words[0]
    return Server(command, tuple(map(argument, words[1:])))


def _pairs(texts: tuple[str, ...], separator: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        if separator == "=" and text.isidentifier():
            pairs[text] = f"${{{text}}}"
        elif pair := re.fullmatch(rf"([^={separator}\s]+)(?:=|{separator}\s*)(.*)", text, re.S):
            pairs[pair[1]] = pair[2]
        else:
            raise click.UsageError("Write --env NAME=VALUE or --env NAME, and --header 'NAME: VALUE'.")
    return pairs


def _from_registry(target: str, alias: str | None, workspace: Workspace) -> tuple[str, Server]:
    from reconciler.catalog.definition import propose

    proposal = propose(registry.fetch(target, workspace.machine))
    needs = (f"it needs {name}" + f": {about}" * bool(about) for name, about in proposal.variables.items())
    diagnose("note", [Problem(Code.USAGE, text) for text in (*proposal.notes, *needs)])
    return alias or proposal.name, proposal.server
