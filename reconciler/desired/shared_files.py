"""Maps of servers that several agents read: one borrows another's, or one's file is a link to the other's."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reconciler.agents.bridging import Written
from reconciler.agents.entries import Entry, cannot
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claims
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Slot


class Wanted(NamedTuple):
    """One agent's wish for an entry."""

    maps: ServerMaps
    written: Written
    bridged: Callable[[str], Written]
    """Gives the same server through the bridge, for this reason."""

    def is_met_by(self, entry: Entry, *, ignores_others_keys: bool) -> bool:
        dialect, own = self.maps.dialect, self.written.entry
        counting = dialect.own_part(entry, dialect.free_keys(own)) if ignores_others_keys else entry
        return dialect.meaning(counting) == dialect.meaning(own)


class SharedFiles:
    """Finds one entry that suits every agent which writes a map, and knows what its other readers will meet there."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._writers: dict[Slot, dict[str, ServerMaps]] = {}
        self._borrowed: set[Slot] = set()
        self._wanted: dict[Slot, dict[str, Wanted]] = {}
        """For each entry, how each agent would write it."""
        self.files: set[str] = set()
        """Those that get an entry."""

    def add_agent(self, maps: ServerMaps, writes: Slot, borrows: Slot | None) -> None:
        self._writers.setdefault(writes, {})[maps.name] = maps
        if borrows:
            self._borrowed.add(borrows)

    def shared_entry(self, slot: Slot, own: Wanted) -> Written:
        """What to claim. If other agents have claimed the slot, their claim changes to the same."""
        wanted = self._wanted.setdefault(slot, {})
        wanted[own.maps.name] = own
        self.files.add(slot.path)
        if len(wanted) == 1:
            return own.written
        wishes, is_borrowed = list(wanted.values()), slot.parent in self._borrowed
        others = " and ".join(one.maps.spec.title for one in wishes if one is not own)
        written = _common(wishes, is_borrowed)
        if not written and is_borrowed:
            reason = f"{others} and {own.maps.spec.title} share this entry, and spell it differently"
            written = _common([one._replace(written=one.bridged(reason)) for one in wishes], is_borrowed)
        if not written:
            hint = (
                "Give both the same definition, or each another name" if is_borrowed else "Give each a file of its own"
            )
            raise cannot(f"it shares {slot.path} with {others}, and no one entry suits both", hint)
        first = self._claims.by_slot.get(slot)
        if first:
            detail = written.remarks(first.label.name, runs_as=slot.selector[-1]) if is_borrowed else first.detail
            self._claims.by_slot[slot] = first._replace(
                value=written.entry, detail=detail, guarded_recipe=written.guarded_recipe
            )
        return written

    def meant_for_others(self, read: Sequence[Slot], agent: str) -> Iterator[tuple[Slot, str]]:
        """The entries in borrowed maps that this agent reads and has not asked for, each with who has."""
        for slot, wanted in list(self._wanted.items()) if self._borrowed.intersection(read) else ():
            is_met = slot.parent in self._borrowed and slot.parent in read and slot in self._claims.by_slot
            if is_met and agent not in wanted:
                yield slot, " and ".join(one.maps.spec.title for one in wanted.values())

    def check(self) -> None:
        """An entry in a linked map reaches every reader, so each must have asked for it."""
        linked = {
            one: writers for one, writers in self._writers.items() if len(writers) > 1 and one not in self._borrowed
        }
        if not linked or self._claims.errors:
            return
        for slot, wanted in self._wanted.items():
            for maps in linked.get(slot.parent, {}).values():
                if maps.name not in wanted:
                    message = (
                        f"{maps.spec.title} reads this file too, so server {slot.selector[-1]} cannot be kept from it"
                    )
                    hint = "Give each agent a file of its own, or the server to both."
                    self._claims.errors.append(Problem(Code.CLASH, message, slot.path, hint=hint))


def _common(wishes: Sequence[Wanted], is_borrowed: bool) -> Written | None:
    """One agent's entry that means to each what it wants. In a borrowed map, it may hold the keys of all."""
    candidates = [one.written for one in wishes]
    if is_borrowed:
        union = {key: value for one in candidates for key, value in one.entry.items()}
        candidates.append(candidates[0]._replace(entry=union))
    suiting = (
        candidate
        for candidate in candidates
        if all(one.is_met_by(candidate.entry, ignores_others_keys=is_borrowed) for one in wishes)
    )
    return next(suiting, None)
