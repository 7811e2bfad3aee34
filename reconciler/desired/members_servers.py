"""A member's own servers, which a glob in a team's manifest reaches. Their names stay out of the team's files."""

from collections.abc import Callable
from functools import cached_property, partial

from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.spec import ServerFilter
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code
from reconciler.core.servers import Server
from reconciler.core.slots import Slot
from reconciler.manifest.inheritance import Setting, only_globs_reach
from reconciler.observed.projects import Project

_NO_SERVER = "(none)"
"""Fills a list that would be empty, which an agent may take for no limit."""


class MembersServers:
    """One agent's switches for them: in a file that is not committed, or as a list of the team's own servers."""

    def __init__(
        self, maps: ServerMaps, claims: Claims, project: Project, setting_of: Callable[[str], Setting]
    ) -> None:
        self._maps, self._claims, self._project, self._setting_of = maps, claims, project, setting_of
        self._inputs, self._stack = maps.inputs, [maps.inputs.manifest.base.servers, project.layer.servers]

    def has(self, key: str) -> bool:
        """Whether the server is the member's, and nothing that the team shares names it."""
        name, find = self._maps.server_names.meant_by(key), self._inputs.snapshot.find
        if not only_globs_reach(self._stack, name):
            return False
        personal = self._maps.support.personal
        own = self._maps.places.slots(personal, self._project.path) if personal else []
        teams = (servers.child(key) for servers in self._maps.maps(self._project.path) if servers not in own)
        return all(find(slot) is None or self._inputs.ownership.mine(slot) for slot in teams)

    def switch(self, label: Label, setting: Setting, entry: object) -> None:
        """A glob that is on leaves the member's own choice alone."""
        server = self._maps.dialect.read(entry)
        if setting.on or not server.enabled:
            return
        if not self._list and self._maps.switch_off_privately(self._claims, label, self._project):
            return
        if self._runs(self._maps.server_names.of(label.name), server):
            reason, hint = self._why_it_runs()
            message = f"{self._maps.spec.title} keeps your server {label.name} here: {reason}"
            problem = self._inputs.manifest.problem(Code.UNSUPPORTED, setting.switch, message, hint)
            self._claims.warn(Kind.SERVER, label.name, problem)

    def _runs(self, key: str, server: Server) -> bool:
        """Once the claims are applied."""
        folder, once_applied = self._project.path, self._inputs.ownership.once_applied
        if self._maps.restrictions.cause(key, server, folder, is_teams=False, claims=self._claims):
            return False
        return not self._maps.is_switched_off(key, folder, partial(once_applied, claims=self._claims))

    def _why_it_runs(self) -> tuple[str, str]:
        """The reason, and the way out."""
        if not (self._list and self._filter):
            return "its switch would name it in the team's file", "Switch it off globally."
        key = ".".join(self._filter.place.keys)
        if self._filter.adds_up:
            return f"it adds your own {key} to the team's", "Take it off your list, or switch it off globally."
        reason = f"your own {key} and the team's have no name in common, which it takes for no limit"
        return reason, f"Add {self._allowed[0]} to your list."

    # The list of the only servers that may run

    def claim_list(self) -> None:
        if self._list:
            label = Label(self._maps.name, self._project.layer.id, Kind.SERVER, "*")
            claim = Claim(label, self._allowed, detail=f"off, but for {', '.join(self._allowed)}")
            self._maps.claim(self._claims, self._list, claim, self._project)

    @cached_property
    def _allowed(self) -> list[str]:
        names = {rule.name for rules in self._stack for rule in rules.all if not is_glob(rule.name)}
        return sorted(self._maps.server_names.of(name) for name in names if self._setting_of(name).on) or [_NO_SERVER]

    @cached_property
    def _filter(self) -> ServerFilter | None:
        """The agent's list that allows, in the file that a team shares."""
        support = self._maps.support
        file = support.project and support.project.file
        return next((one for one in support.filters if one.allows and one.place.file == file), None)

    @cached_property
    def _list(self) -> Slot | None:
        """Where it goes, if `*` is off with no glob for an exception, and the team has written no such list itself."""
        everything = self._setting_of("*")
        if everything.on is not False or not everything.decided_in(self._project.layer):
            return None
        if not self._filter or any(rule.on for rule in self._project.layer.servers.globs):
            return None
        slot = self._maps.places.slot(self._filter.place, self._project.path)
        is_free = self._inputs.ownership.mine(slot) or self._inputs.snapshot.find(slot) in (None, self._allowed)
        return slot if is_free else None
