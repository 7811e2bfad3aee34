"""Paths in a file that a team shares, spelled so that they hold on every member's machine."""

import os
from typing import TYPE_CHECKING

from reconciler.claims.context import Project
from reconciler.manifest.layers import Rule
from reconciler.model import Server, Value

if TYPE_CHECKING:
    from reconciler.claims.config_agent import ConfigAgent

_FOLDER = "${MANIFEST_DIR}"


def portable(agent: "ConfigAgent", rule: Rule, local: Server, project: Project) -> Server:
    """`local` is the rule's server with this machine's paths. Warns of those that have to stay."""
    assert rule.server
    context, written = agent.context, dict(rule.server.values())
    way = os.path.relpath(context.manifest.folder, project.path).replace(os.sep, "/")

    def respelled(field: str, text: str) -> str | None:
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

    def spell(field: str, value: Value) -> Value:
        if value == written[field]:
            return value
        if (text := respelled(field, str(written[field]))) is None:
            message = (
                f"{field} of server {rule.name} puts this machine's path into the file that the team shares "
                f"for {agent.title}, which has no portable spelling for it"
            )
            hint = "Use a command on PATH, or do not commit that file: other members would get a conflict."
            context.warnings.append(context.at(rule, message, hint))
        return text or value

    return local.map(spell)
