"""One agent's server as something to try: with the variables, secrets and headers that the agent would give it."""

import json
import re

from reconciler.agents.agent import Agent
from reconciler.core.batch_files import LONGEST_LINE, shell_command
from reconciler.core.machine import Machine, environment_of
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.core.recipes import Recipe
from reconciler.core.references import required_variables, variables_of
from reconciler.core.servers import Server
from reconciler.disk.secret_store import SecretStore
from reconciler.health.target import Target, target_of, target_of_recipe
from reconciler.ops.inventory import Item, Status
from reconciler.ops.reading import Reading


def target_for(reading: Reading, item: Item, folder: str) -> Target:
    """This runs the commands of secrets. Raises `Failure` for whatever keeps the agent from starting the server."""
    assert item.server
    agent, recipe = reading.agents[item.agent], recipe_of(reading, item)
    values = agent.variables.values(folder)
    unset = [name for name in required_variables(item.server) if not values.get(name)]
    unset = [name for name in unset if not (recipe and name in recipe.secrets)]
    raise_all(agent.variables.with_advice(Problem(Code.UNSET_VARIABLE, f"{name} is not set"), name) for name in unset)
    if not recipe:
        return _own_target(agent, item.name, item.server, folder, reading.machine)
    require_applied_here(reading, recipe)
    if item.bridged and not _launcher(agent, item, folder).executable():
        message = f"its entry starts {item.bridged.launcher.command}, which is not there"
        raise Failure(Code.NOT_FOUND, message, remedies=[Fix.APPLY.of()])
    return target_of_recipe(recipe, reading.machine, bridge_environment(agent, item, folder), folder)


def require_applied_here(reading: Reading, recipe: Recipe) -> None:
    """The bridge looks for the mark where its entry says. An entry that came with a clone could bring its own."""
    if recipe.secrets and not SecretStore(reading.machine.state).is_applied(recipe.text):
        message = "it uses secrets, and this entry has not been applied on this machine"
        raise Failure(Code.UNTRUSTED_MANIFEST, message, remedies=[Fix.APPLY.of()])


def recipe_of(reading: Reading, item: Item) -> Recipe | None:
    """What the bridge runs for this item, or would need to."""
    assert item.server
    if item.bridged:
        return item.bridged.recipe
    if item.status is not Status.NOT_APPLIED:
        return None
    declared = reading.manifest.secrets
    secrets = {name: declared[name] for name in variables_of(item.server) if name in declared}
    cannot_sign_in = item.server.oauth is not None and not reading.agents[item.agent].spec.entries.sign_in
    return Recipe(item.name, item.server, secrets) if secrets or cannot_sign_in else None


def bridge_environment(agent: Agent, item: Item, folder: str) -> dict[str, str]:
    return dict(_launcher(agent, item, folder).env if item.bridged else agent.variables.values(folder))


def _launcher(agent: Agent, item: Item, folder: str) -> Target:
    assert item.bridged
    variables = agent.variables
    return target_of(
        item.name, Server(item.bridged.launcher), variables.values(folder), variables.inherited(folder), folder
    )


def _own_target(agent: Agent, name: str, server: Server, folder: str, machine: Machine) -> Target:
    entries, values = agent.spec.entries, agent.variables.values(folder)
    if server.url and entries.references.blanked:
        blanked = entries.references.blanked
        values = environment_of({name: value for name, value in values.items() if not re.fullmatch(blanked, name)})
    target = target_of(name, server, values, agent.variables.inherited(folder), folder)
    helper = server.extra.get(agent.name, {}).get(entries.headers_helper_key or "")
    if not (server.url and isinstance(helper, str)):
        return target
    headers = _headers_from(helper, str(entries.headers_helper_key), target, machine)
    return target._replace(headers={**target.headers, **headers}, values=headers)


def _headers_from(line: str, key: str, target: Target, machine: Machine) -> dict[str, str]:
    from reconciler.bridge.secret_commands import values_from

    try:
        words, env = (
            shell_command(line, target.env) if machine.os == "windows" else (["/bin/sh", "-c", line], target.env)
        )
    except OSError:
        message = f"its {key} has several lines or more than {LONGEST_LINE:,} characters, which cmd.exe cannot run"
        raise Failure(Code.INVALID_SERVER, message, hint="Put it into a script, and name that.") from None
    printed = values_from({key: words}, target.cwd, env)[key]
    try:
        return {str(header): str(value) for header, value in json.loads(printed).items()}
    except (ValueError, AttributeError):
        raise Failure(Code.INVALID_SERVER, f"its {key} does not print a JSON map of headers") from None
