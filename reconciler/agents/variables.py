"""The environment variables that an agent has, and hands to its servers."""

import os
import re
from collections.abc import Mapping

from reconciler.agents.places import Places
from reconciler.agents.spec import AgentSpec
from reconciler.core.claims import Claims
from reconciler.core.problems import Code, Problem
from reconciler.core.references import required_variables
from reconciler.core.servers import Server
from reconciler.disk.reading import read_text
from reconciler.formats import dotenv
from reconciler.manifest.model import Rule
from reconciler.observed.inputs import Inputs


class AgentVariables:
    """One agent's variables on this machine."""

    def __init__(self, spec: AgentSpec, places: Places, inputs: Inputs) -> None:
        self._title, self._environment, self._inputs = spec.title, spec.environment, inputs
        self._file = places.path(spec.environment.file) if spec.environment.file else None
        self._by_folder: dict[str | None, Mapping[str, str]] = {}

    @property
    def secrets_file(self) -> str | None:
        """Where secrets can be saved for it."""
        return self._file if self._environment.holds_secrets else None

    @property
    def unset_hint(self) -> str:
        return f"Export it, or add it to {self.secrets_file}." if self.secrets_file else "Export it."

    def values(self, folder: str | None = None) -> Mapping[str, str]:
        """What references resolve against when it starts in `folder`, or else wherever it starts."""
        if folder not in self._by_folder:
            local = os.path.join(folder, ".env") if folder and self._environment.reads_local_file else None
            values: dict[str, str] = {}
            for path in filter(None, (self._file, local)):
                if os.path.isfile(path):  # `.env` is also a common name for a virtual environment
                    values |= dotenv.read(read_text(path) or "")
            self._by_folder[folder] = values | dict(self._inputs.machine.env)
        return self._by_folder[folder]

    def inherited(self, folder: str | None = None) -> dict[str, str]:
        """What a stdio server gets without asking."""
        only, withheld = self._environment.passes_only, self._environment.withholds
        return {
            name: value
            for name, value in self.values(folder).items()
            if (only is None or name in only) and not (withheld and re.search(withheld, name, re.I))
        }

    def report_unset(self, claims: Claims, rule: Rule, server: Server, consequence: str) -> None:
        """Warn of each variable that the server needs and the agent lacks. `consequence` is what the agent does."""
        for variable in required_variables(server):
            effect = f"{self._title} {consequence} server {rule.name}"
            if not self.values(self._inputs.machine.cwd).get(variable):
                claims.warnings.append(self._unset(rule, f"{variable} is not set, so {effect}"))
            elif not self.values().get(variable) and not (rule.layer.project or rule.layer.session):
                claims.notes.append(self._unset(rule, f"only this folder sets {variable}, so elsewhere {effect}"))

    def _unset(self, rule: Rule, message: str) -> Problem:
        return self._inputs.manifest.problem(Code.UNSET_VARIABLE, rule, message, self.unset_hint)
