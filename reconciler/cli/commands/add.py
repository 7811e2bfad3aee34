"""`skillmcp add`."""

import re

import click

from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import execute
from reconciler.cli.terminal import current_terminal
from reconciler.core.references import Ref
from reconciler.ops.add import AddFromRegistry, AddServer, is_registry_name
from reconciler.ops.add_skills import AddSkills, are_more_skills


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
@click.option("--url", help="The address of a streamable HTTP server.")
@click.option("--env", "-e", multiple=True, metavar="NAME[=VALUE]", help="A variable; NAME alone passes on yours.")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="An HTTP header.")
@click.option(
    "--as", "alias", metavar="NAME", help="The name for a new source, a known source's skill, or a registry's server."
)
@options.editing
def command(
    target: str,
    words: tuple[str, ...],
    url: str | None,
    env: tuple[str, ...],
    header: tuple[str, ...],
    alias: str | None,
    editing: Editing,
    consent: Consent,
) -> int:
    """Add skills from a repository or folder, or add a server.

    On a terminal, a source with many skills offers a list to choose from.
    """
    variables, headers = _pairs(env, "="), _pairs(header, ":")
    if url or not are_more_skills(target, words):
        return execute(AddServer(target, words, url, env=variables, headers=headers, **editing), consent)
    if is_registry_name(target) and not words:
        return execute(AddFromRegistry(target, alias, env=variables, headers=headers, **editing), consent)
    if variables or headers:
        raise click.UsageError("--env and --header go with a server: add a command after -- or a --url.")
    if not (words or consent.yes) and consent.format == "text" and current_terminal().is_interactive:
        from reconciler.cli.choosing import choose_skills

        words = choose_skills(target)
    return execute(AddSkills(target, alias, words, **editing), consent)


def _pairs(texts: tuple[str, ...], separator: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        if separator == "=" and text.isidentifier():
            pairs[text] = str(Ref(text))
        elif pair := re.fullmatch(rf"([^={separator}\s]+)(?:=|{separator}\s*)(.*)", text, re.S):
            pairs[pair[1]] = pair[2]
        else:
            raise click.UsageError("Write --env NAME=VALUE or --env NAME, and --header 'NAME: VALUE'.")
    return pairs
