"""search."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click

from reconciler.catalog import registry, skills_sh
from reconciler.catalog.result import Result
from reconciler.cli import options
from reconciler.cli.lookup import result_data
from reconciler.cli.output import diagnose, say, say_json
from reconciler.cli.workspace import Workspace
from reconciler.core.masking import printable
from reconciler.core.problems import Failure, Problem
from reconciler.render.text import counted, paint


def _result_lines(result: dict[str, Any]) -> Iterator[str]:
    installs = "" if result["installs"] is None else counted(result["installs"], "install")
    marks = filter(None, (result["source"], installs, result["installed"] and "installed"))
    yield f"{result['kind']:<6}{paint(printable(result['name']), 1)}  {printable(', '.join(marks))}"
    lines = " ".join(result["description"].split()), result["link"], result["add"] or "(its source cannot be added)"
    yield from (f"      {printable(line)}" for line in lines if line)


@click.command(epilog=options.example("search pdf", "search postgres --servers --limit 5"))
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option("--skills", is_flag=True, help="Ask only skills.sh.")
@click.option("--servers", is_flag=True, help="Ask only the MCP Registry.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="Results from each.")
@options.formats()
@options.file
def search(query: tuple[str, ...], skills: bool, servers: bool, limit: int, format: str, file: str | None) -> int:
    """Search skills.sh and the official MCP Registry.

    If one fails, the other's results are shown, and the exit status is 1.
    """
    workspace = Workspace(file)
    catalogs = [
        catalog.search
        for catalog, only in ((skills_sh, skills), (registry, servers))
        if only or not (skills or servers)
    ]
    results: list[Result] = []
    failures: list[Problem] = []
    with ThreadPoolExecutor() as pool:
        for future in [pool.submit(ask, " ".join(query), limit, workspace.machine) for ask in catalogs]:
            try:
                results += future.result()
            except Failure as failure:
                failures += failure.problems
    found = result_data(workspace, results)
    if format == "json":
        say_json({"version": 1, "results": found, "errors": list(map(str, failures))})
    elif found:
        say(line for result in found for line in _result_lines(result))
    elif not failures:
        say("Nothing found.")
    diagnose("error", failures)
    return int(bool(failures))
