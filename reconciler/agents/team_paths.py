"""Paths in a file that a team shares, spelled so that they hold on every member's machine."""

import os

from reconciler.agents.spec import AgentSpec
from reconciler.core.references import refs_in
from reconciler.core.servers import Server, Value
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Rule
from reconciler.manifest.server_paths import HOME, localized, with_separator, without_tilde_escape
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project

_MANIFEST_DIR = "${MANIFEST_DIR}"


class TeamSpelling:
    """Spells the paths of one project's servers for one agent, and reads them back."""

    def __init__(self, spec: AgentSpec, inputs: Inputs, project: Project) -> None:
        assert spec.servers
        self._spec, self._paths, self._project = spec, spec.servers.team_paths, project
        self._manifest, self._machine = inputs.manifest, inputs.machine

    def portable(self, rule: Rule, local: Server) -> Server | None:
        """`local` is the rule's server with this machine's paths. None if the agent cannot spell one of them."""
        spellings = self._spellings(rule, local)
        if None in spellings.values():
            return None
        return local.map(lambda field, value: spellings.get(field) or value) if spellings else local

    def localized(self, name: str, found: Server) -> Server:
        """Undoes `portable` for an entry that was read back, so that it compares with the manifest's."""
        stack = [self._manifest.base.servers, self._project.layer.servers]
        rule = inherit(stack, self._spec.name, self._machine, name).definition
        if not (rule and rule.server):
            return found
        local = localized(rule.server, self._manifest.folder, self._machine, self._project.path)
        here = dict(local.texts())
        paths: dict[Value | None, Value] = {text: here[field] for field, text in self._spellings(rule, local).items()}
        return found.map(lambda _, value: paths.get(value, value)) if paths else found

    def _spellings(self, rule: Rule, local: Server) -> dict[str, str | None]:
        """For each field of `local` that holds a path of this machine, its portable spelling, if it has one."""
        assert rule.server
        here = dict(local.texts())
        paths = {
            field: text
            for field, text in rule.server.texts()
            if without_tilde_escape(field, text) != here[field] or HOME in refs_in(text)
        }
        return {field: self._spell(field, with_separator(str(text), "/"), local) for field, text in paths.items()}

    def _spell(self, field: str, text: str, local: Server) -> str | None:
        if text.partition("/")[0] == "~":
            text = f"{HOME}{text[1:]}"
        if HOME in refs_in(text):
            return text.replace(str(HOME), self._paths.home) if self._paths.home and _MANIFEST_DIR not in text else None
        anchor = self._paths.project
        if _MANIFEST_DIR not in text:
            way = os.path.relpath(str(dict(local.texts())[field]), self._manifest.folder).replace(os.sep, "/")
            text = f"{_MANIFEST_DIR}/{way}".removesuffix("/.")
        if not anchor or (anchor == "." and not self._can_be_relative(field, text, local)):
            return None
        way = os.path.relpath(self._manifest.folder, self._project.path).replace(os.sep, "/")
        return text.replace(_MANIFEST_DIR, anchor if way == "." else f"{anchor}/{way}")

    def _can_be_relative(self, field: str, text: str, local: Server) -> bool:
        starts_in_project = local.text_fields().get("cwd") in (None, self._project.path)
        # Inside other text, as in a file: URL, a relative path means something else.
        return (field == "cwd" or starts_in_project) and text.rfind(_MANIFEST_DIR) == 0
