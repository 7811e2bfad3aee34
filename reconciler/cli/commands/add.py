"""`skillmcp add`."""

from dataclasses import replace
from typing import Literal, TypedDict

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.cli.terminal import current_terminal
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.add_target import request_to_add
from reconciler.ops.typed_text import pair_of


class ServerOptions(TypedDict):
    """The arguments that both requests for a server take."""

    env: dict[str, str]
    headers: dict[str, str]
    transport: Literal["http", "sse"] | None
    oauth: bool | None
    offline: bool
    literal: tuple[str, ...]


@click.command(
    "add",
    epilog=options.example(
        "add obra/superpowers@brainstorming @writing-plans",
        "add ./skills",
        "add github --env GITHUB_TOKEN -- npx -y @modelcontextprotocol/server-github",
        "add docs --url https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'",
        "add io.github.upstash/context7",
    ),
)
@click.argument("target", metavar="SOURCE[@SKILL]|NAME")
@click.argument("words", metavar="[@SKILL... | -- COMMAND...]", nargs=-1)
@click.option("--url", help="The address of a remote server.")
@click.option(
    "--transport",
    type=click.Choice(["http", "sse"]),
    help="The transport of --url. By default, skillmcp asks the server.",
)
@click.option(
    "--oauth/--no-oauth", default=None, help="Whether --url needs a sign-in. By default, skillmcp asks the server."
)
@click.option("--offline", is_flag=True, help="Do not contact --url to ask for its transport and sign-in.")
@click.option(
    "--env",
    "-e",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="A variable for the server. NAME alone takes the value from your environment.",
)
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="An HTTP header.")
@click.option(
    "--literal",
    multiple=True,
    metavar="FIELD",
    help="Keep this field, such as env.ID, in the manifest: it is not a secret.",
)
@click.option(
    "--as",
    "alias",
    metavar="NAME",
    help="Choose the name of a new source, of a skill from a source that you have, or of a server from the MCP Registry.",
)
@options.editing
def command(
    target: str,
    words: tuple[str, ...],
    url: str | None,
    transport: Literal["http", "sse"] | None,
    oauth: bool | None,
    offline: bool,
    env: tuple[str, ...],
    header: tuple[str, ...],
    literal: tuple[str, ...],
    alias: str | None,
    editing: Editing,
    consent: Consent,
) -> int:
    """Add skills from a repository or folder, or add a server.

    On a terminal, a source with many skills offers a list to choose from.
    """
    variables, headers = _pairs(env, "="), _pairs(header, ":")
    server = ServerOptions(
        env=variables, headers=headers, transport=transport, oauth=oauth, offline=offline, literal=literal
    )
    request = request_to_add(target, words, url, alias)
    if not isinstance(request, AddSkills):
        return execute(replace(request, **server, **editing), consent)
    if any(server.values()):
        raise click.UsageError(
            "--env, --header, --literal, --transport, --oauth and --offline go with a server: "
            "add a command after -- or a --url."
        )
    if not (words or consent.yes) and consent.format == "text" and current_terminal().is_interactive:
        from reconciler.cli.choosing import choose_skills

        words = choose_skills(target)
    return execute(replace(request, more=words, **editing), consent)


def _pairs(texts: tuple[str, ...], separator: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        pair = pair_of(text, separator)
        if not pair:
            raise click.UsageError("Write --env NAME=VALUE or --env NAME, and --header 'NAME: VALUE'.")
        pairs[pair[0]] = pair[1]
    return pairs
