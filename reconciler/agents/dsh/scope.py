"""The row and the file that mount our plugin, which exist only while a project needs them."""

import os
from collections.abc import Iterator
from itertools import count
from typing import Any

from reconciler.agents.dsh.home import SCOPE_ID, Home
from reconciler.agents.dsh.patch import ROW
from reconciler.changes import Label
from reconciler.claims.agent import Agent
from reconciler.claims.slots import FOLDER, Claim, Slot
from reconciler.disk import read_file, within
from reconciler.model import GLOBAL

PLUGIN = os.path.join(os.path.dirname(__file__), "scope.mjs")
Hidden = dict[tuple[str | None, str | None], list[str]]
"""The servers to hide, by profile and project."""


def claim_scope(agent: Agent, home: Home, hidden: Hidden) -> None:
    context = agent.context
    # dsh looks for a project's skills only at the top of its git repository.
    roots = {claim.label.layer for slot, claim in context.claims.items() if claim.label[::2] == (agent.name, "skill")}
    mounted = {p.path for p in context.projects if p.layer.name in roots and context.disk.repository(p.path) != p.path}
    if not (mounted or any(hidden.values())):
        return

    def table(profile: str | None) -> dict[str, Any]:
        projects = {
            project.path: {"hide": sorted(hidden[profile, project.path])}
            | ({"skills": agent.skill_home(project.path)} if project.path in mounted else {})
            for project in context.projects
        }
        return {"hide": sorted(hidden[profile, None]), "projects": projects}

    config = table(None)
    if profiles := {name: table(name) for name in context.manifest.profiles if table(name) != config}:
        config["profiles"] = profiles
    row_id = _row_id(home, config)
    folder = context.disk.entry(os.path.join(home.folder, "skillmcp", row_id))
    label = Label(agent.name, GLOBAL, "mcp", row_id)
    detail = "the plugin that keeps servers and skills to their projects"
    row = {"id": row_id, "name": f"./skillmcp/{row_id}/scope.mjs", "config": config}
    context.claim(Slot(FOLDER, folder), Claim(label, {"scope.mjs": read_file(PLUGIN)}, detail=detail))
    context.claim(home.slot(None, ROW, row_id), Claim(label, row, detail=detail))


def _subjects(config: dict[str, Any]) -> Iterator[str]:
    yield from config.get("hide") or ()
    for path, project in (config.get("projects") or {}).items():
        yield from (path, *project.get("hide", ()))


def _row_id(home: Home, config: dict[str, Any]) -> str:
    """Our own row; else an ownerless one about the same things, as after a move; else a new one."""
    context = home.context
    if ours := [slot for slot in context.records if slot.selector[:1] == (ROW,) and context.mine(slot)]:
        return ours[0].selector[1]
    for located in home.scopes:
        record = context.records.get(home.slot(None, ROW, str(located.row.id)))
        if (not record or context.orphaned(record)) and set(_subjects(located.row.data["config"])) & set(
            _subjects(config)
        ):
            return str(located.row.id)
    taken = {located.row.id for located in home.rows} | {
        slot.selector[1] for slot in context.records if slot.selector[:1] == (ROW,)
    }
    return next(name for n in count(1) if (name := f"{SCOPE_ID}{n if n > 1 else ''}") not in taken)


def hidden_servers(home: Home, profile: str | None, folder: str | None) -> set[str]:
    """What the mounted plugins hide from an agent in this folder, decided as `scope.mjs` decides it."""
    hidden: set[str] = set()
    for located in home.scopes:
        config = located.row.data["config"]
        table = (config.get("profiles") or {}).get(profile) or config
        holding = [path for path in table.get("projects") or () if folder and within(folder, path)]
        hidden.update((table["projects"][max(holding, key=len)] if holding else table).get("hide") or ())
    return hidden


def mounted_root(home: Home, folder: str) -> str | None:
    """The skill root that a plugin adds for an agent in this folder."""
    for located in home.scopes:
        projects = located.row.data["config"].get("projects") or {}
        holding = [path for path in projects if within(folder, path)]
        if holding and (root := projects[max(holding, key=len)].get("skills")):
            return str(root)
    return None
