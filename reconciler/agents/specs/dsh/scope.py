"""The row and the file that mount our plugin, which exist only while a project or the panel needs them."""

import os
from collections.abc import Mapping
from functools import cached_property
from itertools import chain, count

from reconciler.agents.specs.dsh.home import Home
from reconciler.agents.specs.dsh.patch import OUR_PREFIX, ROW, SERVER
from reconciler.agents.specs.dsh.rows import DSH
from reconciler.agents.specs.dsh.scoping import SCOPE_ID, Scope, Scoping, combined, read_scoping
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.paths import parent_of, within
from reconciler.core.skills import File
from reconciler.core.slots import FOLDER, Slot, Tree
from reconciler.disk.reading import read_text

PLUGIN = os.path.join(os.path.dirname(__file__), "scope.mjs")


class ScopeRow:
    """Claims one manifest's row of our plugin."""

    def __init__(self, home: Home, claims: Claims) -> None:
        self.home, self.claims, self.inputs, self.ownership = home, claims, home.inputs, home.inputs.ownership

    def claim(self, hidden: Scoping, named_on: Scoping) -> None:
        """`hidden` is what the manifest hides, and `named_on` marks others' rows that it switches on by name."""
        roots = self._skill_roots()
        is_needed = bool(roots or hidden.names or self.inputs.manifest.panel)
        if not (is_needed or self._our_id):
            return
        row_id = self._our_id or self._free_id(hidden)
        released = self._released(row_id)
        if not (is_needed or released):
            return
        kept_hidden = released or Scoping()
        # What a manifest that is gone kept to its project must not reach every project now.
        strays = set(filter(self._is_stray, self._found(row_id).table(None).usual))

        def hides(name: str, scope: Scope) -> bool:
            stays_hidden = kept_hidden.hides(name, *scope) and not named_on.hides(name, *scope)
            return hidden.hides(name, *scope) or name in strays or stays_hidden

        # A folder that only `released` names would otherwise lose the skills of the project around it.
        for path in kept_hidden.projects:
            project = self.inputs.projects.at(path)
            if project and project.path in roots:
                roots[path] = roots[project.path]
        scoping = combined([hidden, kept_hidden, named_on], hides, more=strays)
        conversations = self.inputs.machine.conversations if self.inputs.manifest.panel else None
        self._add(row_id, scoping._replace(roots=roots, released=released, conversations=conversations))

    def claim_for_released(self) -> None:
        """For a manifest that wants nothing else of dsh."""
        if self._our_id and (released := self._released(self._our_id)):
            self._add(self._our_id, released._replace(released=released))

    def narrow(self, own: dict[Slot, Claim | None], earlier: Claims) -> None:
        """One row speaks of every project's servers. Change in it what one edit's `own` slots need, and no more."""
        slot = next((slot for slot in (*own, *self.claims.by_slot) if _is_scope_row(slot)), None)
        if not slot:
            return
        found, was, wanted = self._found(slot.selector[1]), _claimed(earlier, slot), _claimed(self.claims, slot)
        if found == was:  # nothing else is pending there
            return
        written = _servers_among(own)

        def hides(name: str, scope: Scope) -> bool:
            is_part_of_edit = name in written or was.hides(name, *scope) != wanted.hides(name, *scope)
            return (wanted if is_part_of_edit else found).hides(name, *scope)

        roots = dict(found.roots)
        for path, root in wanted.roots.items():
            if any(within(one.path, self.inputs.disk.real(root)) for one in own):
                roots[path] = root
        parts = [found, wanted, was]
        conversations = (found if was.conversations == wanted.conversations else wanted).conversations
        narrowed = combined(parts, hides)._replace(roots=roots, released=wanted.released, conversations=conversations)
        as_found = combined(parts, lambda name, scope: found.hides(name, *scope))
        is_unchanged = narrowed == found._replace(tables=as_found.tables)
        for one, claim in self._claims(slot.selector[1], narrowed).items():
            if is_unchanged:
                own.pop(one, None)
            else:
                own[one] = claim

    def _skill_roots(self) -> dict[str, str]:
        """dsh looks for a project's skills only at the top of its git repository."""
        return {
            project.path: os.path.join(project.path, ".dsh", "skills")
            for project in self.inputs.projects.present
            if any(rule.applies(DSH, self.inputs.machine) for rule in project.layer.skills.all)
            and self.inputs.disk.repository(project.path) != project.path
        }

    def _released(self, row_id: str) -> Scoping | None:
        """Where the servers that we no longer manage were hidden. That lasts while their rows do, and have no owner."""
        found = self._found(row_id)
        if not (found.released or self.claims.released or self.claims.forgotten.patterns):
            return None
        earlier = found.released or Scoping()
        rows = [one.slot for one in self.home.rows if one.slot not in self.claims.by_slot]
        still_released = {slot.selector[1] for slot in rows if slot not in self.ownership.records}
        released_now = self._to_keep_hidden({slot.selector[1] for slot in rows if slot in self.claims.released})
        released_now |= {name for name in still_released if self.claims.forgotten.match(_label(name))}

        def hides(name: str, scope: Scope) -> bool:
            return (name in released_now and found.hides(name, *scope)) or (
                name in still_released and earlier.hides(name, *scope)
            )

        released = _without_idle_projects(combined([found, earlier], hides))
        return released if released.names else None

    def _to_keep_hidden(self, released: set[str]) -> set[str]:
        """`forget` leaves each as it stands. `destroy` gives a row of the user's own back to every project."""
        if self.claims.forgotten.patterns:
            return released
        return released & {one.row.server_name for one in self.home.rows if str(one.row.id).startswith(OUR_PREFIX)}

    def _add(self, row_id: str, scoping: Scoping) -> None:
        for slot, claim in self._claims(row_id, scoping).items():
            self.claims.add(slot, claim)

    def _claims(self, row_id: str, scoping: Scoping) -> dict[Slot, Claim]:
        label, detail = _label(row_id), "the plugin that keeps servers and skills to their projects"
        if scoping.released:
            detail += ", even those no longer managed"
        row = {"id": row_id, "name": f"./skillmcp/{row_id}/scope.mjs", "config": scoping.written()}
        return {
            Slot(FOLDER, os.path.join(self.home.plugins_folder, row_id)): Claim(
                label, Tree(plugin_files()), detail=detail, only_ours=True
            ),
            self.home.slot(None, ROW, row_id): Claim(label, row, detail=detail, only_ours=True),
        }

    def _found(self, row_id: str) -> Scoping:
        return self.home.scopings.get(row_id, Scoping())

    def _is_stray(self, name: str) -> bool:
        slot = self.home.slot(None, SERVER, name)
        record = self.ownership.records.get(slot)
        if not record or self.ownership.mine(slot) or slot in self.claims.by_slot:
            return False
        is_there = self.home.patch(None).row(slot.selector)
        return bool(is_there and self.ownership.orphaned(record) and record.label.layer.project)

    @cached_property
    def _our_id(self) -> str | None:
        patch = self.home.slot(None).path
        ours = (slot for slot in self.ownership.owned if slot.path == patch and _is_scope_row(slot))
        return next((slot.selector[1] for slot in ours), None)

    def _free_id(self, wanted: Scoping) -> str:
        """An ownerless row about the same things, as after a move; else a new one."""
        for row_id, found in self.home.scopings.items():
            record = self.ownership.records.get(self.home.slot(None, ROW, row_id))
            is_ownerless = not record or self.ownership.orphaned(record)
            if is_ownerless and {*found.projects, *found.names} & {*wanted.projects, *wanted.names}:
                return row_id
        patch = self.home.slot(None).path
        taken = {one.row.id for one in self.home.rows}
        taken.update(
            slot.selector[1] for slot in self.ownership.records if slot.path == patch and slot.selector[0] == ROW
        )
        candidates = chain([SCOPE_ID], (f"{SCOPE_ID}{number}" for number in count(2)))
        return next(row_id for row_id in candidates if row_id not in taken)


def _is_scope_row(slot: Slot) -> bool:
    return slot.selector[:1] == (ROW,) and slot.selector[1].startswith(SCOPE_ID)


def _label(name: str) -> Label:
    return Label(DSH, GLOBAL, Kind.SERVER, name)


def plugin_files() -> dict[str, File]:
    return {"scope.mjs": File.of_text(read_text(PLUGIN) or "")}


def _claimed(claims: Claims, slot: Slot) -> Scoping:
    row = claims.by_slot[slot].value if slot in claims.by_slot else None
    return read_scoping(row["config"]) if isinstance(row, dict) else Scoping()


def _servers_among(own: Mapping[Slot, Claim | None]) -> set[str]:
    """The names of dsh's servers that these slots are for."""
    labels = [claim.label for claim in own.values() if claim]
    names = {label.name for label in labels if label.agent == DSH and label.kind is Kind.SERVER}
    return names | {slot.selector[1] for slot in own if slot.selector[:1] == (SERVER,)}


def _without_idle_projects(scoping: Scoping) -> Scoping:
    """Without the projects that hide just what the folder around them does."""
    tables = scoping.tables.values()
    busy = [
        p for p in scoping.projects if any(table.exceptions[p] != table.exceptions_at(parent_of(p)) for table in tables)
    ]
    return Scoping(
        {
            profile: table._replace(exceptions={path: table.exceptions[path] for path in busy})
            for profile, table in scoping.tables.items()
        }
    )
