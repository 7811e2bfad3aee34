"""The row and the file that mount our plugin, which exist only while a project needs them."""

import os
from collections.abc import Callable, Iterable
from itertools import count

from reconciler.agents.dsh.home import Home, Located
from reconciler.agents.dsh.patch import ROW, SERVER
from reconciler.agents.dsh.tables import SCOPE_ID, Config, hidden_at, settings_at
from reconciler.claims.agent import Agent
from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Claim, Slot
from reconciler.core.changes import Label
from reconciler.core.layers import GLOBAL
from reconciler.disk import read_file, within

PLUGIN = os.path.join(os.path.dirname(__file__), "scope.mjs")
Scope = tuple[str | None, str | None]
"""A profile, and a project's path. None stands for any that the manifest does not name."""


def claim_scope(agent: Agent, home: Home, hidden: dict[Scope, list[str]], named_on: dict[Scope, set[str]]) -> None:
    context = agent.context
    # dsh looks for a project's skills only at the top of its git repository.
    roots = {
        project.path: agent.skill_home(project.path)
        for project in context.projects
        if any(rule.applies(agent.name, agent.machine) for rule in project.layer.skills.all)
        and context.disk.repository(project.path) != project.path
    }
    if not (roots or any(hidden.values())) and not _our_row(context):
        return
    profiles, paths = context.manifest.profiles, [project.path for project in context.projects]
    row_id = _row_id(home, _config(profiles, paths, hidden.__getitem__, roots))
    released = _released(home, row_id)
    if not (roots or any(hidden.values()) or released):
        return
    # What a manifest that is gone kept to its project must not reach every project now.
    strays = [name for name in _found(home, row_id).get("hide", ()) if _is_stray(home, name)]
    # A folder that only `released` names must still get what the project around it has.
    nearest: dict[str | None, str | None] = {path: path for path in (None, *paths)}
    for path in released.get("projects", ()):
        project = context.project_at(path)
        nearest[path] = project.path if project else None
        if project and project.path in roots:
            roots[path] = roots[project.path]

    def hide(scope: Scope) -> list[str]:
        ours = scope[0] if scope[0] in profiles else None, nearest[scope[1]]
        return [*hidden[ours], *strays, *(hidden_at(released, *scope) - named_on[ours])]

    config = _config({**profiles, **released.get("profiles", {})}, list(filter(None, nearest)), hide, roots)
    for slot, claim in _claims(home, row_id, config, released).items():
        context.claim(slot, claim)


def claim_released(home: Home) -> None:
    """For a manifest that wants nothing else of dsh."""
    if (row_id := _our_row(home.context)) and (released := _released(home, row_id)):
        for slot, claim in _claims(home, row_id, released, released).items():
            home.context.claim(slot, claim)


def _released(home: Home, row_id: str) -> Config:
    """Where the servers that we no longer manage were hidden. That lasts while their rows do, and have no owner."""
    context, found = home.context, _found(home, row_id)
    earlier = found.get("released") or {}
    if not (earlier or context.released):
        return {}
    rows = [located.slot for located in home.rows if located.slot not in context.claims]
    now = {slot.selector[1] for slot in rows if slot in context.released}
    still = {slot.selector[1] for slot in rows if slot not in context.records}

    def hide(scope: Scope) -> set[str]:
        return (hidden_at(found, *scope) & now) | (hidden_at(earlier, *scope) & still)

    profiles = [None, *found.get("profiles", ())]
    paths = [
        path
        for path in found.get("projects", ())
        if any(hide((profile, path)) != hide((profile, os.path.dirname(path))) for profile in profiles)
    ]
    if not (paths or any(hide((profile, None)) for profile in profiles)):
        return {}
    return _config(filter(None, profiles), paths, hide, {})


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


def _claims(home: Home, row_id: str, config: Config, released: Config | None) -> dict[Slot, Claim]:
    folder = home.context.disk.entry(os.path.join(home.folder, "skillmcp", row_id))
    label, detail = Label("dsh", GLOBAL, "mcp", row_id), "the plugin that keeps servers and skills to their projects"
    if released:
        config = config | {"released": released}
        detail += ", even those no longer managed"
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


def _our_row(context: Context) -> str | None:
    return next(
        (slot.selector[1] for slot in context.records if slot.selector[:1] == (ROW,) and context.mine(slot)), None
    )


def _row_id(home: Home, config: Config) -> str:
    """Our own row; else an ownerless one about the same things, as after a move; else a new one."""
    context = home.context
    if ours := _our_row(context):
        return ours
    for located in home.scopes:
        record = context.records.get(home.slot(None, ROW, str(located.row.id)))
        ownerless = not record or context.orphaned(record)
        if ownerless and _subjects(located.row.data["config"]) & _subjects(config):
            return str(located.row.id)
    taken = {located.row.id for located in home.rows}
    taken.update(slot.selector[1] for slot in context.records if slot.selector[:1] == (ROW,))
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
    written |= {
        claim.label.name for claim in own.values() if claim and (claim.label.agent, claim.label.kind) == ("dsh", "mcp")
    }

    def hide(scope: Scope) -> set[str]:
        now, before, after = (hidden_at(config, *scope) for config in (found, was, wanted))
        changed = (before ^ after) | written
        return (now - changed) | (after & changed)

    roots = _roots(found)
    for path, root in _roots(wanted).items():
        if any(within(one.path, context.disk.real(root)) for one in own):
            roots[path] = root
    profiles = {**found.get("profiles", {}), **wanted.get("profiles", {})}
    paths = list({**found.get("projects", {}), **wanted.get("projects", {})})
    config = _config(profiles, paths, hide, roots)
    unchanged = config == _config(profiles, paths, lambda s: hidden_at(found, *s), _roots(found))
    for one, claim in _claims(home, row_id, config, wanted.get("released")).items():
        if unchanged and found.get("released") == wanted.get("released"):
            own.pop(one, None)
        else:
            own[one] = claim


def _claimed(context: Context, slot: Slot) -> Config:
    return context.claims[slot].value["config"] if slot in context.claims else {}


def _roots(config: Config) -> dict[str, str]:
    return {path: table["skills"] for path, table in config.get("projects", {}).items() if "skills" in table}


def hidden_servers(scopes: Iterable[Located], profile: str | None, folder: str | None) -> set[str]:
    return {name for located in scopes for name in hidden_at(located.row.data["config"], profile, folder)}


def mounted_root(home: Home, folder: str) -> str | None:
    """The skill root that a plugin adds for an agent in this folder."""
    roots = (settings_at(located.row.data["config"], None, folder).get("skills") for located in home.scopes)
    return max(filter(None, roots), key=len, default=None)
