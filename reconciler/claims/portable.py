"""Paths in a file that a team shares, spelled so that they hold on every member's machine."""

import os
from typing import TYPE_CHECKING

from reconciler.claims.context import Project
from reconciler.core.servers import Server, Value
from reconciler.manifest.layers import Rule, inherit, localized

if TYPE_CHECKING:
    from reconciler.claims.config_agent import ConfigAgent

_FOLDER = "${MANIFEST_DIR}"


def _respelled(agent: "ConfigAgent", rule: Rule, local: Server, project: Project) -> dict[str, str | None]:
    """For each field of `local` that holds a path of this machine, its portable spelling, if it has one."""
    assert rule.server
    way = os.path.relpath(agent.context.manifest.folder, project.path).replace(os.sep, "/")

    def respell(field: str, text: str) -> str | None:
        if text.startswith("~") and _FOLDER not in text:
            return agent.home_spelling and agent.home_spelling + text[1:]
        if not (anchor := agent.project_spelling(field, local, project.path)):
            return None
        if _FOLDER not in text:
            text = f"{_FOLDER}/{text.removeprefix('./')}".removesuffix("/.")
        # Inside other text, as in a file: URL, a relative path means something else.
        if text.startswith("~") or (anchor == "." and text.rfind(_FOLDER) > 0):
            return None
        return text.replace(_FOLDER, anchor if way == "." else f"{anchor}/{way}")

    here = dict(local.values())
    return {field: respell(field, str(text)) for field, text in rule.server.values() if text != here[field]}


def portable(agent: "ConfigAgent", rule: Rule, local: Server, project: Project) -> Server:
    """`local` is the rule's server with this machine's paths. Warns of those that have to stay."""
    spellings = _respelled(agent, rule, local, project)
    if fields := ", ".join(field for field, text in spellings.items() if text is None):
        message = (
            f"server {rule.name} puts this machine's path into the file that the team shares "
            f"for {agent.title}, which has no portable spelling for it ({fields})"
        )
        hint = "Use a command on PATH, or do not commit that file: other members would get a conflict."
        agent.context.warnings.append(agent.context.at(rule, message, hint))
    return local.map(lambda field, value: spellings.get(field) or value)


def with_local_paths(agent: "ConfigAgent", name: str, found: Server, project: Project) -> Server:
    """Undoes `portable` for an entry that was read back, so that it compares with the manifest's."""
    manifest = agent.context.manifest
    rule = inherit([manifest.base.mcp, project.layer.mcp], agent.name, agent.machine, name).definition
    if not (rule and rule.server):
        return found
    local = localized(rule.server, manifest.folder, agent.machine)
    here = dict(local.values())
    paths: dict[Value | None, Value] = {t: here[field] for field, t in _respelled(agent, rule, local, project).items()}
    return found.map(lambda _, value: paths.get(value, value))
