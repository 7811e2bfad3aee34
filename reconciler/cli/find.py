"""search, and `show` for what it finds."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import click

from reconciler.catalog import Result, registry, skills_sh
from reconciler.catalog.definition import propose, unpinned
from reconciler.cli import options
from reconciler.cli.add import skill_source
from reconciler.cli.output import diagnose, say, say_json
from reconciler.cli.see import gather_items, skill_details
from reconciler.cli.workspace import Workspace, network
from reconciler.errors import Failure, Problem, raise_all
from reconciler.manifest.layers import Source
from reconciler.model import Skill
from reconciler.render.masking import mask_fields, printable
from reconciler.render.text import counted, paint
from reconciler.sources.gather import near, peek
from reconciler.sources.git.address import parse_address


def _installed(workspace: Workspace) -> set[tuple[str, str]]:
    """What the servers here run, and the skills here with their repositories, or "" where that is not known."""
    manifest = workspace.manifest
    items = gather_items(workspace, (), None, None, None)
    servers = [item.server for item in items] + [rule.server for layer in manifest.layers for rule in layer.mcp.all]
    found = {("mcp", unpinned(str(value))) for server in servers if server for value in (server.url, *server.args)}
    for item in (item for item in items if item.skill):
        source = manifest.sources.get(item.origin)
        found.add((item.name, _repository(source.address) if source else ""))
    return found


def _repository(text: str) -> str:
    address = parse_address(text)
    return "/".join(address.url.lower().removesuffix(".git").split("/")[-2:]) if address else ""


def result_data(workspace: Workspace, results: list[Result]) -> list[dict[str, Any]]:
    installed: set[tuple[str, str]] = set()
    with suppress(Failure):  # a search should work on a machine that needs repair
        installed = _installed(workspace)

    def data(result: Result) -> dict[str, Any]:
        skill = result.target.rpartition("@")[2]
        marks = [(skill, ""), (skill, result.source.lower())] if result.kind == "skill" else []
        marks += [("mcp", word) for word in result.runs]
        facts = {key: value for key, value in result._asdict().items() if key not in ("target", "runs")}
        add = f"skillmcp add {result.target}" if result.target else None
        return facts | {"installed": not installed.isdisjoint(marks), "add": add}

    return list(map(data, results))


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
        for future in [pool.submit(ask, " ".join(query), limit, workspace.machine.env) for ask in catalogs]:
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


def remote_skill(workspace: Workspace, address: str, name: str | None) -> Skill:
    """One skill of a source at its newest, without installing it."""
    source = Source(address, address)
    skills = peek(source, workspace.manifest.folder, workspace.machine, network(), name).skills
    if name not in skills and not (name is None and len(skills) == 1):
        raise Failure(
            f"{address} has no skill {name}" if name else "name one skill, as SOURCE@SKILL",
            hint=near(name or "", skills),
        )
    if name is None:
        return remote_skill(workspace, address, next(iter(skills)))
    if problem := skills[name].head.problem:
        raise_all([problem._replace(message=f"dsh would drop this skill: {problem.message}")])
    return skills[name]


def preview(workspace: Workspace, target: str) -> dict[str, Any]:
    add = {"add": f"skillmcp add {target}"}
    if not registry.is_registry_name(target):
        address, source, name = skill_source(workspace, target)
        declared = source in workspace.manifest.sources and workspace.manifest.sources[source].address == address
        pinned = (
            next((s for s in workspace.stock().chosen if (s.source, s.head.name) == (source, name)), None)
            if declared
            else None
        )
        skill = pinned or remote_skill(workspace, address, name)
        return {"kind": "skill", "name": skill.head.name, "origin": address, **skill_details(skill), **add}
    record = registry.fetch(target, workspace.machine.env)
    about = {
        "kind": "mcp",
        "name": record["name"],
        "description": record.get("description"),
        "release": record.get("version"),
    }
    try:
        proposal = propose(record)
    except Failure as failure:
        return about | {"problem": str(failure)}
    settings = mask_fields(proposal.server.fields(), found=False)
    return about | {"settings": settings, "variables": proposal.variables, "notes": proposal.notes, **add}
