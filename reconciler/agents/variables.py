"""The environment variables that an agent has, and hands to its servers."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from typing import cast

from reconciler.agents.places import Places
from reconciler.agents.spec import AgentSpec
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.machine import CaseBlind, environment_of
from reconciler.core.paths import ancestors
from reconciler.core.problems import Code, Fix, Problem, Subject
from reconciler.core.references import Ref, required_variables
from reconciler.core.servers import Server
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.disk.secret_store import SecretStore
from reconciler.formats import dotenv
from reconciler.manifest.model import Rule
from reconciler.observed.inputs import Inputs


class AgentVariables:
    """One agent's variables on this machine."""

    def __init__(self, spec: AgentSpec, places: Places, inputs: Inputs) -> None:
        self._title, self._environment, self._inputs = spec.title, spec.environment, inputs
        self._file = places.path(spec.environment.file) if spec.environment.file else None
        self._name, self._places = spec.name, places
        self._folder_names = ("${MANIFEST_DIR}", "${HOME}", *(spec.servers.team_paths if spec.servers else ()))
        """In a team's file, the bridge or the agent itself fills these in."""
        self._by_folder: dict[str | None, Mapping[str, str]] = {}

    @property
    def secrets_file(self) -> str | None:
        """Where secrets can be saved for it."""
        return self._file if self._environment.holds_secrets else None

    def with_advice(self, problem: Problem, variable: str) -> Problem:
        """A problem about a variable that is not set, with the ways to set it."""
        hint = f"Export it, add it to {self.secrets_file}" if self.secrets_file else "Export it"
        if variable in self._environment.hides:
            hint = f"{self._title} keeps that variable from every server. Give it another name"
        return problem._replace(hint=hint, remedies=(Fix.SET_SECRET.of(variable),))

    def values(self, folder: str | None = None) -> Mapping[str, str]:
        """What references resolve against when it starts in `folder`, or else wherever it starts."""
        if folder not in self._by_folder:
            in_files: dict[str, str] = {}
            for path in self._files(folder):
                in_files |= dotenv.read(read_text(path) or "")
            in_settings = dict.fromkeys(self._environment.hides, "")
            for place in self._environment.settings:
                settings = self._places.value(place, folder)
                if isinstance(settings, dict):
                    in_settings |= {name: str(value) for name, value in settings.items()}
            layers = [environment_of(in_settings), self._inputs.machine.env, environment_of(in_files)]
            # Not merged, so that a plan depends only on the variables that it asks for.
            self._by_folder[folder] = ChainMap(*cast(list[dict[str, str]], layers))
        return self._by_folder[folder]

    def _files(self, folder: str | None) -> list[str]:
        """The `.env` files that it reads. That is also a common name for a virtual environment."""
        names = self._environment.nearest_files
        if not names:
            local = os.path.join(folder, ".env") if folder and self._environment.reads_local_file else None
            return [path for path in (self._file, local) if path and look.isfile(path)]
        upwards = sorted(ancestors([os.path.join(folder, ".env")]), reverse=True) if folder else []
        nearest_first = [os.path.join(one, name) for one in upwards for name in names]
        nearest_first += [str(self._file), os.path.join(self._inputs.machine.home, ".env")]
        return [path for path in nearest_first if look.isfile(path)][:1]

    def inherited(self, folder: str | None = None) -> dict[str, str]:
        """What a stdio server gets without asking."""
        only, withheld = self._environment.passes_only, self._environment.withholds
        if self._inputs.machine.os == "windows" and self._environment.passes_only_on_windows:
            only = CaseBlind(dict.fromkeys(self._environment.passes_only_on_windows, ""))
        return {
            name: value
            for name, value in self.values(folder).items()
            if (only is None or name in only) and not (withheld and re.search(withheld, name, re.I))
            if name not in self._environment.hides
        }

    def report_unset(self, claims: Claims, rule: Rule, server: Server, consequence: str) -> None:
        """Warn of each variable that the server needs and the agent lacks. `consequence` is what the agent does."""
        for variable in required_variables(server):
            effect = f"{self._title} {consequence} server {rule.name}"
            if variable in self._inputs.manifest.secrets:
                if not self._has_secret(variable, claims):
                    cause = f"secret {variable} is not stored on this machine yet"
                    message, remedies = f"{cause}, so server {rule.name} cannot start", (Fix.SET_SECRET.of(variable),)
                    about = Subject(Kind.SERVER, rule.name, self._name, cause)
                    claims.warnings.append(Problem(Code.MISSING_SECRET, message, remedies=remedies, about=about))
            elif variable in self._environment.hides:
                claims.warnings.append(self._unset(rule, variable, f"{variable} is withheld", effect))
            elif not self.values(self._inputs.machine.cwd).get(variable):
                claims.warnings.append(self._unset(rule, variable, f"{variable} is not set", effect))
            elif not self.values().get(variable) and not (rule.layer.project or rule.layer.session):
                cause = f"{variable} is set only in this folder"
                claims.notes.append(self._unset(rule, variable, cause, f"elsewhere {effect}"))

    def can_resolve(self, variable: str, claims: Claims) -> bool:
        """Whether a reference to it will have a value, wherever the agent starts."""
        if variable in self._inputs.manifest.secrets:
            return self._has_secret(variable, claims)
        return str(Ref(variable)) in self._folder_names or bool(self.values().get(variable))

    def _has_secret(self, name: str, claims: Claims) -> bool:
        """A command is taken on trust, since a plan runs nothing."""
        if self._inputs.manifest.secrets[name].command or name in claims.arriving_secrets:
            return True
        return SecretStore(self._inputs.machine.state).has(name)

    def _unset(self, rule: Rule, variable: str, cause: str, effect: str) -> Problem:
        problem = self._inputs.manifest.problem(Code.UNSET_VARIABLE, rule, f"{cause}, so {effect}")
        return self.with_advice(problem, variable)._replace(about=Subject(Kind.SERVER, rule.name, self._name, cause))
