"""The row and the file that mount our plugin, which exist only while a project needs them."""

import os
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from reconciler.agents.dsh.home import SCOPE_ID, Home, Located
from reconciler.agents.dsh.patch import ROW, SERVER
from reconciler.changes import Label
from reconciler.claims.agent import Agent
from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Claim, Slot
from reconciler.disk import read_file, within
from reconciler.model import GLOBAL

PLUGIN = os.path.join(os.path.dirname(__file__), "scope.mjs")
Scope = tuple[str | None, str | None]
"""A profile, and a project's path. None stands for any that the manifest does not name."""
Config = dict[str, Any]


def claim_scope(agent: Agent, home: Home, hidden: dict[Scope, list[str]]) -> None:
    context = agent.context
    # dsh looks for a project's skills only at the top of its git repository.
    roots = {
        project.path: agent.skill_home(project.path)
        for project in context.projects
        if any(rule.applies(agent.name, agent.machine) for rule in project.layer.skills.all)
        and context.disk.repository(project.path) != project.path
    }
    if not (roots or any(hidden.values())):
        return
    paths = [project.path for project in context.projects]
    row_id = _row_id(home, _config(context.manifest.profiles, paths, hidden.__getitem__, roots))
    # What a manifest that is gone kept to its project must not reach every project now.
    strays = [name for name in _found(home, row_id).get("hide", ()) if _is_stray(home, name)]
    config = _config(context.manifest.profiles, paths, lambda scope: [*hidden[scope], *strays], roots)
    for slot, claim in _claims(home, row_id, config).items():
        context.claim(slot, claim)


def _config(
    profiles: Iterable[str], paths: list[str], hide: Callable[[Scope], Iterable[str]], roots: dict[str, str]
) -> Config:
    def table(profile: str | None) -> Config:
        projects: Config = {path: {"hide": sorted(set(hide((profile, path))))} for path in paths}
        for path, root in roots.items():
            projects[path]["skills"] = root
        return {"hide": sorted(set(hide((profile, None)))), "projects": projects}

    usual = table(None)
    unusual = {name: table(name) for name in profiles if table(name) != usual}
    return usual | ({"profiles": unusual} if unusual else {})


def _claims(home: Home, row_id: str, config: Config) -> dict[Slot, Claim]:
    folder = home.context.disk.entry(os.path.join(home.folder, "skillmcp", row_id))
    label, detail = Label("dsh", GLOBAL, "mcp", row_id), "the plugin that keeps servers and skills to their projects"
    row = {"id": row_id, "name": f"./skillmcp/{row_id}/scope.mjs", "config": config}
    return {
        Slot(FOLDER, folder): Claim(label, {"scope.mjs": read_file(PLUGIN)}, detail=detail),
        home.slot(None, ROW, row_id): Claim(label, row, detail=detail),
    }


def _found(home: Home, row_id: str) -> Config:
    return next((located.row.data["config"] for located in home.scopes if located.row.id == row_id), {})


def _is_stray(home: Home, name: str) -> bool:
    slot, context = home.slot(None, SERVER, name), home.context
    record = context.records.get(slot)
    if not record or context.mine(slot) or slot in context.claims or not home.patch(None).row(slot.selector):
        return False
    return context.orphaned(record) and record.label.layer.startswith("project:")


def _subjects(config: Config) -> set[str]:
    projects = config.get("projects") or {}
    return {*projects, *(name for table in (config, *projects.values()) for name in table.get("hide") or ())}


def _row_id(home: Home, config: Config) -> str:
    """Our own row; else an ownerless one about the same things, as after a move; else a new one."""
    context = home.context
    recorded = [slot for slot in context.records if slot.selector[:1] == (ROW,)]
    if ours := next(filter(context.mine, recorded), None):
        return ours.selector[1]
    for located in home.scopes:
        record = context.records.get(home.slot(None, ROW, str(located.row.id)))
        ownerless = not record or context.orphaned(record)
        if ownerless and _subjects(located.row.data["config"]) & _subjects(config):
            return str(located.row.id)
    taken = {located.row.id for located in home.rows} | {slot.selector[1] for slot in recorded}
    return next(name for n in count(1) if (name := f"{SCOPE_ID}{n if n > 1 else ''}") not in taken)


def narrow_scope(home: Home, own: dict[Slot, Claim | None], earlier: Context) -> None:
    """One row speaks of every project's servers. Change in it what one command's `own` slots need, and no more."""
    context = home.context
    slot = next((slot for slot in (*own, *context.claims) if slot.selector[:1] == (ROW,)), None)
    if not slot:
        return
    row_id = slot.selector[1]
    found, was, wanted = _found(home, row_id), _claimed(earlier, slot), _claimed(context, slot)
    if found == was:  # nothing else is pending there
        return
    written = {one.selector[1] for one in own if one.selector[:1] == (SERVER,)}
    written |= {claim.label.name for claim in own.values() if claim and claim.label[::2] == ("dsh", "mcp")}

    def hide(scope: Scope) -> set[str]:
        now, before, after = (set(_settings(config, *scope).get("hide", ())) for config in (found, was, wanted))
        changed = (before ^ after) | written
        return (now - changed) | (after & changed)

    roots = _roots(found)
    for path, root in _roots(wanted).items():
        if any(within(one.path, context.disk.real(root)) for one in own):
            roots[path] = root
    profiles = {**found.get("profiles", {}), **wanted.get("profiles", {})}
    paths = list({**found.get("projects", {}), **wanted.get("projects", {})})
    config = _config(profiles, paths, hide, roots)
    unchanged = config == _config(profiles, paths, lambda s: _settings(found, *s).get("hide", ()), _roots(found))
    for one, claim in _claims(home, row_id, config).items():
        if unchanged:
            own.pop(one, None)
        else:
            own[one] = claim


def _claimed(context: Context, slot: Slot) -> Config:
    return context.claims[slot].value["config"] if slot in context.claims else {}


def _roots(config: Config) -> dict[str, str]:
    return {path: table["skills"] for path, table in config.get("projects", {}).items() if "skills" in table}


def _settings(config: Config, profile: str | None, folder: str | None) -> Config:
    """What a plugin does for an agent in this folder, decided as `scope.mjs` decides it."""
    table: Config = (config.get("profiles") or {}).get(profile) or config
    holding = [path for path in table.get("projects") or () if folder and within(folder, path)]
    return table["projects"][max(holding, key=len)] if holding else table


def hidden_servers(scopes: Iterable[Located], profile: str | None, folder: str | None) -> set[str]:
    settings = (_settings(located.row.data["config"], profile, folder) for located in scopes)
    return {name for one in settings for name in one.get("hide") or ()}


def mounted_root(home: Home, folder: str) -> str | None:
    """The skill root that a plugin adds for an agent in this folder."""
    roots = (_settings(located.row.data["config"], None, folder).get("skills") for located in home.scopes)
    return max(filter(None, roots), key=len, default=None)
