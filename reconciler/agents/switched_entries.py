"""The servers of an agent whose switch is a key of the entry, and which may merge the entries of one name."""

from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from reconciler.agents.bridging import Written
from reconciler.agents.entries import Entry, cannot
from reconciler.agents.places import warn_of_other_manifest
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import FoundServer
from reconciler.agents.spec import EntryMerging
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import on_or_off
from reconciler.core.slots import Role, Slot
from reconciler.formats.tree import peek
from reconciler.observed.projects import Project

RENAME = "Give one of the two servers another name"


class SwitchedEntries(ServerMaps):
    """Claims entries and switches so that what the agent makes of all layers is what the manifest says."""

    harmless_keys: Sequence[str] = ()
    """Beside the switch and the timeout, those that a project's entry may take over from a wider one."""

    @property
    def _key(self) -> str:
        assert self.spec.entries.off
        return self.spec.entries.off[0]

    def _value(self, on: bool) -> bool:
        assert self.spec.entries.off
        return self.spec.entries.off[1] != on

    @property
    def _merges_keys(self) -> bool:
        return self.support.merging is EntryMerging.KEY_BY_KEY

    def is_disabled(self, entry: object) -> bool:
        return peek(entry, [self._key]) is self._value(False)

    def _only_adjusts(self, entry: object) -> bool:
        """Whether it has neither a command nor an address, and so is meant for a wider entry."""
        return isinstance(entry, dict) and entry.keys().isdisjoint(("command", "url"))

    def is_a_switch(self, entry: object) -> bool:
        return isinstance(entry, dict) and entry.keys() == {self._key}

    # Reading

    def found(self, profile: str | None, folder: str | None) -> list[FoundServer]:
        """An entry that is split over a layer's files is one server."""
        found = super().found(profile, folder)
        if not self._merges_keys:
            return found
        parts = {one.slot: self._parts(one.slot, one.project) for one in found}
        merged = {part for one in found if not one.shadowed for part in parts[one.slot]}
        return [one._replace(overridden=bool(parts[one.slot])) for one in found if one.slot not in merged]

    def _parts(self, slot: Slot, project: str | None) -> list[Slot]:
        """The entries of this name in the files that the agent reads together with the slot's."""
        places = (self.support.personal, self.support.project)
        groups = [self.places.slots(place, project) for place in places if place] if project else [self._users_maps]
        others = (one for group in groups if slot.parent in group for one in group if one != slot.parent)
        slots = (servers.child(slot.selector[-1]) for servers in others)
        return [one for one in slots if self.inputs.snapshot.find(one) is not None]

    @cached_property
    def _users_maps(self) -> list[Slot]:
        return self._global_maps(self.support.user, *self.support.further_user)

    def entries_in(self, maps: Sequence[Slot]) -> Mapping[Slot, Mapping[str, object]]:
        """An entry that only adjusts another is not listed, and shows in that one."""
        if self.support.merging is EntryMerging.NONE:
            return super().entries_in(maps)
        taken: dict[Slot, Entry] = {servers: {} for servers in maps}
        nearest: dict[str, Entry] = {}
        """By name, the strongest of the maps so far that defines it."""
        switches: Entry = {}
        """By name, a switch that is weaker than every definition."""
        for servers in reversed(maps):
            for name, entry in self.inputs.snapshot.children(servers).items():
                wider = nearest[name][name] if name in nearest else switches.get(name)
                if not self._only_adjusts(entry):
                    taken[servers][name] = _merged(wider, entry) if self._merges_keys else entry
                    nearest[name] = taken[servers]
                elif name in nearest:
                    nearest[name][name] = _merged(wider, entry)
                elif peek(entry, [self._key]) is None:
                    taken[servers][name] = entry  # to be reported as broken
                else:
                    switches[name] = entry
        return taken

    # Claiming

    def slot_for(self, name: str, usual: Slot, project: Project | None) -> Slot:
        """An entry that is in another of the layer's files stays there, since a second would be merged with it."""
        present, find = self._present(name, project), self.inputs.snapshot.find
        ours = [slot for slot in reversed(present) if self.inputs.ownership.mine(slot)]
        defining = [slot for slot in present if not self._only_adjusts(find(slot))]
        in_usual_files = [slot for slot in present if project or slot.parent in self._users_maps]
        return next(iter([*ours, *defining, *in_usual_files]), usual.child(name))

    def _present(self, name: str, project: Project | None) -> list[Slot]:
        """The layer's entries of this name, strongest first, as far as this manifest may write them."""
        slots = (servers.child(name) for servers in self._writable_maps(project) if self._merges_keys)
        present = (slot for slot in slots if self.inputs.snapshot.find(slot) is not None)
        return list(takewhile(lambda slot: self._may_write(slot, project), present))

    def _may_write(self, slot: Slot, project: Project | None) -> bool:
        is_out_of_bounds = project and not project.shared and self.inputs.disk.tracked(slot.path)
        return not (is_out_of_bounds or self.inputs.ownership.other_owner(slot))

    def _writable_maps(self, project: Project | None) -> list[Slot]:
        if project and project.shared and self.support.project:
            return self.places.slots(self.support.project, project.path)
        return self.maps(project.path) if project else list(self.ranked_maps())

    def claim_parts(self, claims: Claims, slot: Slot, label: Label, project: Project | None) -> Container[Slot]:
        if not self._merges_keys:
            return ()
        parts = [one for one in self._parts(slot, project.path if project else None) if self._may_write(one, project)]
        for part in parts:
            detail = f"it is merged into the entry in {self.inputs.machine.short(slot.path)}"
            claims.add(part, Claim(label, None, detail=detail))
            claims.supported.append((slot, part))
        for other in () if project else self._present(slot.selector[-1], None):
            if other not in (slot, *parts) and not self.inputs.ownership.mine(other):
                message = f"{self.spec.title} merges this file's entry with the manifest's server {label.name}"
                claims.warn(Kind.SERVER, label.name, Problem(Code.OVERRIDDEN, message, other.path, hint="Remove it."))
        return parts

    def switch(
        self, claims: Claims, label: Label, on: bool, project: Project | None, here: object, wider: object
    ) -> None:
        name = self.server_names.of(label.name)
        slot = self._entry_to_switch(name, project)
        if isinstance(self.inputs.snapshot.find(slot), dict) and not self.inputs.ownership.mine(slot):
            self._switch_in_place(claims, slot, label, on, project, wider)
            return
        if isinstance(here, dict):
            switched, is_on = here, not self.is_disabled(here)
        elif isinstance(wider, dict):
            switched, is_on = wider, self._is_on_for_user(claims, name, wider)
        else:
            return
        if is_on != on:
            entry = self.mere_switch(claims, name, on, project, switched)
            self.claim(claims, slot, Claim(label, entry, detail=str(on_or_off(on))), project)

    def _entry_to_switch(self, name: str, project: Project | None) -> Slot:
        """The layer's strongest entry of this name, or else the place of a new one."""
        usual = self.maps(project.path, shared=project.shared) if project else self.maps(None)
        return next(iter(self._present(name, project)), usual[0].child(name))

    def _switch_in_place(
        self, claims: Claims, slot: Slot, label: Label, on: bool, project: Project | None, wider: object
    ) -> None:
        switch = slot.child(self._key)
        is_off = self.inputs.ownership.without_our_switch(switch) is self._value(False) or self.is_disabled(wider)
        parts = self._parts(slot, project.path if project else None)
        is_off = is_off or any(self.is_disabled(self.inputs.snapshot.find(part)) for part in parts)
        if on and not is_off:
            return
        owner = self.inputs.ownership.other_owner(slot)
        if owner and self._only_switches_off(slot):
            if on:
                warn_of_other_manifest(claims, label, self.spec, owner)
            return
        if owner:  # to that manifest, the switch would be an edit by hand
            raise cannot("its switch lies inside another manifest's entry", "Switch it in that manifest")
        self.claim(claims, switch, Claim(label, self._value(on), Role.SWITCH, str(on_or_off(on))), project)

    def _only_switches_off(self, slot: Slot) -> bool:
        """Whether the slot holds a project's switch for a wider server, and no server of its own."""
        entry = self.inputs.snapshot.find(slot)
        return self.is_a_switch(entry) and self.is_disabled(entry)

    def switch_off_privately(self, claims: Claims, label: Label, project: Project) -> bool:
        personal = self.support.personal and self.places.slot(self.support.personal, project.path)
        if not personal or self.inputs.disk.tracked(personal.path):
            return False
        slot, own = personal.child(self.server_names.of(label.name)), project._replace(shared=False)
        if not self.inputs.ownership.other_owner(slot):  # the member's own manifest decides
            self.switch(claims, label, False, own, None, {})
        return True

    def mere_switch(self, claims: Claims, name: str, on: bool, project: Project | None, wider: Entry) -> Entry:
        """A project's entry that only switches a wider one."""
        return {self._key: self._value(on)}

    def _is_on_for_user(self, claims: Claims, name: str, entry: Entry) -> bool:
        switch = self._entry_to_switch(name, None).child(self._key)
        is_rewritten = switch.parent in claims.by_slot  # an earlier switch then goes with the entry that held it
        if switch in claims.by_slot or (switch in self.inputs.ownership.records and not is_rewritten):
            return self.inputs.ownership.once_applied(switch, claims) is not self._value(False)
        return not self.is_disabled(entry)

    # Entries that are merged key by key

    def in_project(self, entry: Entry) -> Entry:
        # A wider entry may come later, or on another member's machine, and would be merged into this one.
        return {**entry, self._key: entry.get(self._key, self._value(True))} if self._merges_keys else entry

    def clash_of_forms(self, entries: Sequence[Written]) -> str | None:
        if self._merges_keys and any(one.recipe for one in entries):
            return "it merges the entries of one name, and another layer's needs the bridge"
        return None

    def check_beside(self, wider: object, entry: object, whose: str = "the user's") -> None:
        """Raises `Failure` if a setting of the wider entry would end up in the project's server."""
        settings = self.dialect.own_part(wider, own_keys=())
        if not (self._merges_keys and isinstance(settings, dict) and isinstance(entry, dict)):
            return
        if self._only_adjusts(entry) or self.is_disabled(entry) or have_other_transports(settings, entry):
            return
        harmless = (self._key, self.spec.entries.timeout_key, *self.harmless_keys)
        for key, value in settings.items():
            own = entry.get(key)
            adds_to_map = isinstance(value, dict) and isinstance(own, dict) and value.keys() - own.keys()
            if adds_to_map or (key not in entry and key not in harmless):
                raise cannot(f"it would merge {whose} `{key}` into the project's entry", RENAME)


def have_other_transports(first: object, second: object) -> bool:
    return {transport_key(first), transport_key(second)} == {"url", "command"}


def transport_key(entry: object) -> str | None:
    return next((key for key in ("url", "command") if isinstance(entry, dict) and key in entry), None)


def _merged(wider: object, narrower: object) -> object:
    if not (isinstance(wider, dict) and isinstance(narrower, dict)):
        return narrower
    kept = {} if have_other_transports(wider, narrower) else wider
    return kept | {key: _merged(kept.get(key), value) for key, value in narrower.items()}
