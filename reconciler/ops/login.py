"""login and logout: the sign-ins that one server needs, of the bridge and of each agent that does it by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.bridge.login import delete_tokens, log_in, log_out
from reconciler.bridge.tokens import TokenFile, labelled_tokens
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, unknown_name
from reconciler.core.recipes import Recipe
from reconciler.core.references import refs_in
from reconciler.ops.inventory import Inventory, Item, Viewpoint, inventories
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.trials import bridge_environment, require_applied_here


class BridgeSignIn(NamedTuple):
    """One set of tokens, which the bridge uses for these agents."""

    recipe: Recipe
    machine: Machine
    agents: list[str]
    """Their titles."""

    def log_in(self, show_address: Callable[[str], None], read_redirect: Callable[[], str] | None = None) -> None:
        """See `bridge.login.log_in`."""
        log_in(self.recipe, self.machine, show_address, read_redirect)

    def log_out(self) -> bool:
        return log_out(self.recipe, self.machine)


class LeftSignIn(NamedTuple):
    """Tokens whose server has been removed, or has another address now."""

    tokens: TokenFile
    machine: Machine

    def log_out(self) -> bool:
        delete_tokens(self.tokens, self.machine)
        return True


class OwnSignIn(NamedTuple):
    """An agent that signs in by itself, and keeps its own tokens."""

    agent: str
    """Its title."""
    command: str
    is_signed_in: bool | None


class SignIns(NamedTuple):
    """All that there is to do for one server."""

    bridge: Sequence[BridgeSignIn]
    own: Sequence[OwnSignIn]
    left: Sequence[LeftSignIn] = ()


@dataclass(frozen=True)
class FindSignIns(Query[SignIns]):
    """The sign-ins of one server. They are read from the agents' entries, since those are what will use the tokens."""

    name: str
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> SignIns:
        reading.require_trust()
        bridge: dict[object, BridgeSignIn] = {}
        own: dict[str, OwnSignIn] = {}
        for folder, item in self._entries(reading):
            agent = reading.agents[item.agent]
            oauth = item.bridged.recipe.server.oauth if item.bridged else None
            if item.bridged and oauth is not None:
                require_applied_here(reading, item.bridged.recipe)
                machine = reading.machine._replace(env=bridge_environment(agent, item, folder), cwd=folder)
                tokens = (item.bridged.recipe.server.url, oauth.client_id)
                agents = bridge.setdefault(tokens, BridgeSignIn(item.bridged.recipe, machine, [])).agents
                agents += [] if agent.title in agents else [agent.title]
            elif not item.bridged and _may_sign_in(item) and agent.servers.login_command(item.name):
                command = str(agent.servers.login_command(item.name))
                own[agent.name] = OwnSignIn(agent.title, command, agent.servers.is_signed_in(item.name))
        if not (bridge or own):
            raise self._nothing_to_do(reading)
        return SignIns(list(bridge.values()), list(own.values()))

    def _entries(self, reading: Reading) -> list[tuple[str, Item]]:
        """Each with its folder: those that the agents have here or, failing that, in the manifest's projects."""
        here = inventories(reading, self.viewpoint)
        projects = reading.inputs.projects.present
        elsewhere = [Inventory(reading, one.agent, project.path, one.profile) for one in here for project in projects]
        for each in (here, elsewhere):
            found = [(one.folder, item) for one in each for item in one.servers() if self.name in item.names]
            if found:
                return found
        return []

    def _nothing_to_do(self, reading: Reading) -> Failure:
        servers = [(rule.name, rule.server) for rule in reading.manifest.rules(Kind.SERVER) if rule.server]
        named = [server for name, server in servers if name == self.name]
        if any(server.oauth is not None for server in named):
            message = f"no agent has server {self.name} with its sign-in yet"
            return Failure(Code.PENDING_CHANGE, message, remedies=[Fix.APPLY.of(), Fix.ENABLE.of(self.name)])
        if named or self._entries(reading):
            hint = "If it should, give it `oauth: on` in the manifest, and apply."
            return Failure(Code.INVALID_SERVER, f"server {self.name} does not sign in", hint=hint)
        return unknown_name("server", self.name, (name for name, _ in servers))


@dataclass(frozen=True)
class FindSignOuts(FindSignIns):
    """The same, and the tokens under that name which no entry leads to any more."""

    def answer(self, reading: Reading) -> SignIns:
        left = [
            LeftSignIn(one, reading.machine) for one in labelled_tokens(reading.machine.state) if one.name == self.name
        ]
        try:
            sign_ins = super().answer(reading)
        except Failure:
            if not left:
                raise
            return SignIns([], [], left)
        return sign_ins._replace(left=self._unused(reading, left) if sign_ins.bridge else left)

    def _unused(self, reading: Reading, left: Sequence[LeftSignIn]) -> list[LeftSignIn]:
        """Another project or manifest may have a server of this name too."""
        manifests = [reading.manifest, *reading.other_manifests()]
        rules = (rule for one in manifests for rule in one.rules(Kind.SERVER) if rule.name == self.name)
        urls = [rule.server.url for rule in rules if rule.server and rule.server.url]
        return [] if any(map(refs_in, urls)) else [one for one in left if one.tokens.url not in urls]


def _may_sign_in(item: Item) -> bool:
    """An agent's own entry need not say so, but the manifest's definition does."""
    definition = item.setting.definition
    if definition and definition.server:
        return definition.server.oauth is not None
    return bool(item.server and item.server.url)
