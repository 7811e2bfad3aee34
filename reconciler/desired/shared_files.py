"""Maps of servers that two agents read, because one's file is a link to the other's."""

from reconciler.agents.entries import Entry, cannot
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claims
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Slot


class SharedFiles:
    """Finds one entry that suits every agent which reads a map, and reports where there is none."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._readers: dict[Slot, dict[str, ServerMaps]] = {}
        self._wanted: dict[Slot, dict[str, Entry]] = {}
        """For each entry, how each agent would write it."""

    def add_reader(self, servers: Slot, maps: ServerMaps) -> None:
        self._readers.setdefault(servers, {})[maps.name] = maps

    def suiting_all(self, slot: Slot, maps: ServerMaps, entry: Entry) -> Entry:
        """The entry to claim. If other agents have claimed the slot, their claim changes to the same."""
        wanted = self._wanted.setdefault(slot, {})
        wanted[maps.name] = entry
        if len(wanted) == 1:
            return entry
        dialects = {name: self._readers[slot.parent][name].dialect for name in wanted}
        for candidate in wanted.values():
            if all(dialects[name].meaning(candidate) == dialects[name].meaning(own) for name, own in wanted.items()):
                self._claims.by_slot[slot] = self._claims.by_slot[slot]._replace(value=candidate)
                return candidate
        others = " and ".join(dialects[name].spec.title for name in wanted if name != maps.name)
        raise cannot(f"it shares {slot.path} with {others}, and no one entry suits both", "Give each a file of its own")

    def check(self) -> None:
        """An entry in a shared map reaches every reader, so each must have asked for it."""
        if all(len(readers) == 1 for readers in self._readers.values()) or self._claims.errors:
            return
        for slot, wanted in self._wanted.items():
            for maps in self._readers[slot.parent].values():
                if maps.name not in wanted:
                    message = (
                        f"{maps.spec.title} reads this file too, so server {slot.selector[-1]} cannot be kept from it"
                    )
                    hint = "Give each agent a file of its own, or the server to both."
                    self._claims.errors.append(Problem(Code.CLASH, message, slot.path, hint=hint))
