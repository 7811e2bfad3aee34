"""What the catalogs and sources have, before anything is installed."""

from contextlib import suppress
from typing import Any

from reconciler.catalog import registry
from reconciler.catalog.definition import propose
from reconciler.catalog.record import unpinned
from reconciler.catalog.result import Result
from reconciler.cli import options
from reconciler.cli.edits import skill_source
from reconciler.cli.workspace import Workspace, network
from reconciler.core.masking import mask_fields
from reconciler.core.problems import Code, Failure, unloadable
from reconciler.core.skills import Skill
from reconciler.engine.inventory import gather_items, skill_details
from reconciler.manifest.layers import Source
from reconciler.sources.gather import near, peek
from reconciler.sources.git.address import parse_address


def _installed(workspace: Workspace) -> set[tuple[str, str]]:
    """What the servers here run, and the skills here with their repositories, or "" where that is not known."""
    manifest = workspace.manifest
    items = gather_items(workspace.inventories(options.Viewing()), workspace.stock)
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


def remote_skill(workspace: Workspace, address: str, name: str | None) -> Skill:
    """One skill of a source at its newest, without installing it."""
    source = Source(address, address)
    skills = peek(source, workspace.manifest.folder, workspace.machine, network(), name).skills
    if name not in skills and not (name is None and len(skills) == 1):
        raise Failure(
            Code.USAGE,
            f"{address} has no skill {name}" if name else "name one skill, as SOURCE@SKILL",
            hint=near(name or "", skills),
        )
    if name is None:
        return remote_skill(workspace, address, next(iter(skills)))
    if problem := skills[name].metadata.problem:
        raise unloadable(problem)
    return skills[name]


def preview(workspace: Workspace, target: str) -> dict[str, Any]:
    add = {"add": f"skillmcp add {target}"}
    if not registry.is_registry_name(target):
        address, source, name = skill_source(workspace, target)
        declared = source in workspace.manifest.sources and workspace.manifest.sources[source].address == address
        pinned = (
            next((s for s in workspace.stock().chosen if (s.source, s.metadata.name) == (source, name)), None)
            if declared
            else None
        )
        skill = pinned or remote_skill(workspace, address, name)
        return {"kind": "skill", "name": skill.metadata.name, "origin": address, **skill_details(skill), **add}
    record = registry.fetch(target, workspace.machine)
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
