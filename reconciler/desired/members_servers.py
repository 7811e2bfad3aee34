"""A member's own servers, which a glob in a team's manifest reaches. Their names stay out of the team's files."""

from functools import cached_property

from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code
from reconciler.core.slots import Slot
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.observed.projects import Project

_NO_SERVER = "(none)"
"""Fills a list that would be empty, which an agent may take for no limit."""


class MembersServers:
    """Switches them for one agent: in a file that is not committed, or by a list of the team's own servers."""

    def __init__(self, maps: ServerMaps, claims: Claims, project: Project) -> None:
        self._maps, self._claims, self._project = maps, claims, project
        self._inputs, self._stack = maps.inputs, [maps.inputs.manifest.base.servers, project.layer.servers]

    def has(self, key: str) -> bool:
        """Whether the server is the member's, and nothing that the team shares names it."""
        name, find = self._maps.server_names.meant_by(key), self._inputs.snapshot.find
        if any(name in rules.exact for rules in self._stack):
            return False
        personal = self._maps.support.personal
        own = self._maps.places.slots(personal, self._project.path) if personal else []
        teams = (servers.child(key) for servers in self._maps.maps(self._project.path) if servers not in own)
        return all(find(slot) is None or self._inputs.ownership.mine(slot) for slot in teams)

    def switch(self, label: Label, setting: Setting, entry: object) -> None:
        """A glob that is on leaves the member's own choice alone."""
        if setting.on or self.has_list or not self._maps.dialect.read(entry).enabled:
            return
        if not self._maps.switch_off_privately(self._claims, label, self._project):
            title, hint = self._maps.spec.title, "Switch it off globally."
            message = f"{title} keeps your server {label.name} here: its switch would name it in the team's file"
            problem = self._inputs.manifest.problem(Code.UNSUPPORTED, setting.switch, message, hint)
            self._claims.warn(Kind.SERVER, label.name, problem)

    # The list of the only servers that may run

    @property
    def has_list(self) -> bool:
        return self._list is not None

    def claim_list(self) -> None:
        if self._list:
            label = Label(self._maps.name, self._project.layer.id, Kind.SERVER, "*")
            claim = Claim(label, self._allowed, detail=f"off, but for {', '.join(self._allowed)}", only_ours=True)
            self._maps.claim(self._claims, self._list, claim, self._project)

    def _setting(self, name: str) -> Setting:
        return inherit(self._stack, self._maps.name, self._inputs.machine, name)

    @cached_property
    def _allowed(self) -> list[str]:
        names = {rule.name for rules in self._stack for rule in rules.all if not is_glob(rule.name)}
        return sorted(self._maps.server_names.of(name) for name in names if self._setting(name).on) or [_NO_SERVER]

    @cached_property
    def _list(self) -> Slot | None:
        """Where it goes, if `*` is off with no glob for an exception, and the team has written no such list itself."""
        support, rules = self._maps.support, self._project.layer.servers
        everything = self._setting("*")
        if everything.on is not False or not everything.decided_in(self._project.layer):
            return None
        in_file = (one.place for one in support.filters if one.allows)
        place = next((one for one in in_file if support.project and one.file == support.project.file), None)
        if not place or any(rule.on for rule in rules.globs):
            return None
        slot = self._maps.places.slot(place, self._project.path)
        is_free = self._inputs.ownership.mine(slot) or self._inputs.snapshot.find(slot) in (None, self._allowed)
        return slot if is_free else None
