"""From a recipe to a server with this machine's paths, variables and secrets."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.core.recipes import ALIAS_PREFIX, Recipe
from reconciler.core.references import required_variables, resolve, variables_of
from reconciler.core.servers import Server, Stdio
from reconciler.manifest.server_paths import localized


class Resolved(NamedTuple):
    """A recipe's server, ready to start or to contact. It holds secrets."""

    server: Server
    """Its text is literal: a `${` in it is no reference."""
    inherited: Mapping[str, str]
    """What a stdio server gets beside its own `env`."""
    values: Mapping[str, str]
    """What each reference stood for."""


def resolved(recipe: Recipe, machine: Machine, text: str | None = None) -> Resolved:
    """This runs the commands of secrets. `text` is the recipe as an entry spells it, if it came from one."""
    server = _localized(recipe.server, recipe, machine)
    names = variables_of(server)
    variables = _Variables(machine, recipe.secrets)
    values = variables.values(server)
    if wanted := sorted(names.intersection(recipe.secrets)):
        values |= _secrets(wanted, required_variables(server), recipe, text or recipe.text, machine)
    return Resolved(filled(server, values), variables.inherited(), values)


def filled(server: Server, values: Mapping[str, str]) -> Server:
    """With these values in place of its references."""
    return server.map(lambda _field, value: resolve(str(value), values))


class _Variables:
    """The environment that an agent gave the bridge. The name of a secret means nothing in it."""

    def __init__(self, machine: Machine, secrets: Collection[str]) -> None:
        self._home, self._secrets = machine.home, secrets
        self._key = str.upper if machine.os == "windows" else str
        hidden = set(map(self._key, secrets))
        given = {name: value for name, value in machine.env.items() if not self._is_unexpanded(name, value)}
        self._plain = {name: value for name, value in given.items() if self._key(name) not in hidden}
        aliased = {
            name.removeprefix(ALIAS_PREFIX): value for name, value in given.items() if name.startswith(ALIAS_PREFIX)
        }
        self._aliased = {name: value for name, value in aliased.items() if value and self._key(name) not in hidden}

    def _is_unexpanded(self, name: str, value: str) -> bool:
        """Some agents hand over the reference itself when its variable is not set."""
        referred = value.removeprefix("${").removeprefix("env:").removesuffix("}")
        return value.startswith("${") and self._key(referred) in (self._key(name), name.removeprefix(ALIAS_PREFIX))

    def inherited(self) -> dict[str, str]:
        return {name: value for name, value in self._plain.items() if not name.startswith(ALIAS_PREFIX)}

    def everything(self) -> dict[str, str]:
        """With each aliased variable under its own name."""
        return self.inherited() | self._aliased

    def values(self, server: Server, *, has_secrets: bool = True) -> dict[str, str]:
        """Those that it refers to. It fails if one is required and not set, unless a secret will supply it."""
        known = {self._key(name): value for name, value in self.everything().items() if value}
        known.setdefault("HOME", self._home)
        values = {name: known[self._key(name)] for name in variables_of(server) if self._key(name) in known}
        supplied = {*values, *self._secrets} if has_secrets else values
        hint = "Export it where the agent starts, or add it to the manifest's `secrets`."
        unset = [name for name in required_variables(server) if name not in supplied]
        raise_all(Problem(Code.UNSET_VARIABLE, f"{name} is not set", hint=hint) for name in unset)
        return values


def _secrets(names: list[str], required: list[str], recipe: Recipe, text: str, machine: Machine) -> dict[str, str]:
    from reconciler.disk.secret_store import SecretStore

    store = SecretStore(recipe.state or machine.state)
    if not store.is_applied(text):
        message = "it uses secrets, and this entry has not been applied on this machine"
        raise Failure(Code.UNTRUSTED_MANIFEST, message, remedies=[Fix.APPLY.of()])
    commands = {name: recipe.secrets[name].command for name in names if recipe.secrets[name].command}
    stored = {name: store.value(name) or "" for name in names if name not in commands}
    raise_all(
        Problem(Code.MISSING_SECRET, f"the secret {name} is not stored", remedies=(Fix.SET_SECRET.of(name),))
        for name, value in stored.items()
        if not value and name in required
    )
    return stored | _printed(commands, recipe, machine) if commands else stored


def _printed(commands: Mapping[str, tuple[str, ...]], recipe: Recipe, machine: Machine) -> dict[str, str]:
    from reconciler.bridge.secret_commands import values_from

    variables = _Variables(machine, recipe.secrets)

    def ready(words: tuple[str, ...]) -> list[str]:
        command = _localized(Server(Stdio(words[0], words[1:])), recipe, machine)
        values = variables.values(command, has_secrets=False)
        return [str(word) for _, word in filled(command, values).texts()] or [""]

    return values_from({name: ready(words) for name, words in commands.items()}, machine.home, variables.everything())


def _localized(server: Server, recipe: Recipe, machine: Machine) -> Server:
    """Only a team's recipe still has the manifest's spelling of paths."""
    if not recipe.manifest:
        return server
    project = _nearest_with(recipe.manifest, machine.cwd) or _nearest_with(".git", machine.cwd) or machine.cwd
    manifest = os.path.normpath(os.path.join(project, recipe.manifest))
    return localized(server, os.path.dirname(manifest), machine, project)


def _nearest_with(path: str, folder: str) -> str | None:
    while not os.path.exists(os.path.join(folder, path)):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder
