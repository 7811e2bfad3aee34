"""The patch files of a dsh home, and the rows that they add up to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from reconciler.agents.entries import Entry
from reconciler.agents.places import Places
from reconciler.agents.specs.dsh.expressions import read_condition
from reconciler.agents.specs.dsh.patch import SERVER, Patch, Row
from reconciler.agents.specs.dsh.rows import DSH
from reconciler.agents.specs.dsh.scoping import SCOPE_ID, Scoping, read_scoping
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.slots import Slot
from reconciler.disk.reading import is_folder, list_folder, read_text
from reconciler.formats.tree import dig
from reconciler.observed.inputs import Inputs

HOME_FOLDER = "${DSH_HOME:-~/.dsh}"
PATCH_FILE = "cordis.patch.yml"
PATCH_FORMAT = f"{DSH}.patch"


class PatchRow(NamedTuple):
    """A row, or an entry that overrides one, with the patch that holds it."""

    row: Row
    patch: Patch
    profile: str | None
    """None for the home patch."""
    bundled: bool = False
    package: tuple[str, str] = ("", "")
    """The name and the folder of the plugin that it is bundled with."""

    @property
    def slot(self) -> Slot:
        return Slot(PATCH_FORMAT, self.patch.path, (SERVER, self.row.server_name or ""))

    @property
    def holds_its_slot(self) -> bool:
        """False for the second of two rows with one name in one patch."""
        return self.row is self.patch.row(self.slot.selector)

    def problem(self, code: Code, message: str, hint: str) -> Problem:
        return Problem(code, message, self.patch.path, self.patch.yaml.line(self.row.position), hint)


class Home:
    """A dsh home: one patch for all profiles, and one for each."""

    def __init__(self, places: Places, inputs: Inputs) -> None:
        self.inputs = inputs
        self.folder = places.path(HOME_FOLDER)

    def profile_folder(self, profile: str) -> str:
        return os.path.join(self.folder, "profiles", profile)

    @property
    def plugins_folder(self) -> str:
        """The real folder that holds our plugin, once for each row that mounts it."""
        return self.inputs.disk.real(os.path.join(self.folder, "skillmcp"))

    def slot(self, profile: str | None, *selector: str) -> Slot:
        folder = self.profile_folder(profile) if profile else self.folder
        return self.inputs.snapshot.slot(PATCH_FORMAT, folder + os.sep + PATCH_FILE, *selector)

    def patch(self, profile: str | None) -> Patch:
        return self._open(self.slot(profile))

    def _open(self, slot: Slot) -> Patch:
        patch = self.inputs.snapshot.document(slot)
        if not isinstance(patch, Patch):
            raise Failure(
                Code.CLASH, "another agent reads this patch too", slot.path, hint="Give each a file of its own."
            )
        return patch

    @cached_property
    def profiles(self) -> list[str]:
        folders = list_folder(os.path.join(self.folder, "profiles"))
        return sorted(entry.name for entry in folders if is_folder(entry) and entry.name != "node_modules")

    def _bundles(self, profile: str) -> Iterator[tuple[tuple[str, str], Patch]]:
        """The patches of the plugins that are installed in a profile. dsh skips one that it cannot read."""
        folder = self.profile_folder(profile)
        for name in _package_setting(folder, "profile", "bundles"):
            package = os.path.join(folder, "node_modules", name)
            with suppress(Failure):
                for path in _package_setting(package, "bundle", "patch"):
                    yield (
                        (name, package),
                        self._open(self.inputs.snapshot.slot(PATCH_FORMAT, os.path.join(package, path))),
                    )

    @cached_property
    def rows(self) -> list[PatchRow]:
        """Every inserted row, of the profiles first and then of the home patch: dsh's own order."""
        rows = []
        for profile in self.profiles:
            for package, bundle in self._bundles(profile):
                rows += [PatchRow(row, bundle, profile, bundled=True, package=package) for row in bundle.rows]
            rows += [PatchRow(row, self.patch(profile), profile) for row in self.patch(profile).rows]
        patch = self.patch(None)
        return rows + [PatchRow(row, patch, None) for row in patch.rows]

    @cached_property
    def by_server_name(self) -> dict[str, list[PatchRow]]:
        by_name: dict[str, list[PatchRow]] = {}
        for one in self.rows:
            if name := one.row.server_name:
                by_name.setdefault(name, []).append(one)
        return by_name

    @cached_property
    def _overrides(self) -> dict[str | None, list[PatchRow]]:
        by_id: dict[str | None, list[PatchRow]] = {}
        for profile in [*self.profiles, None]:
            for override in self.patch(profile).overrides:
                by_id.setdefault(override.id, []).append(PatchRow(override, self.patch(profile), profile))
        return by_id

    def overrides(self, target: PatchRow) -> list[PatchRow]:
        """The entries that change this row, in order. One that comes before the row is dead."""
        if not target.row.id:
            return []
        return [
            override
            for override in self._overrides.get(target.row.id, ())
            if override.profile in (None, target.profile)
            and (override.patch is not target.patch or override.row.position > target.row.position)
        ]

    def effective(self, one: PatchRow) -> Entry:
        """The row's data with all overrides applied."""
        data = dict(one.row.data)
        for override in self.overrides(one):
            data |= override.row.data
        if one.row.in_disabled_group:
            data["disabled"] = True
        return data

    def is_off(self, one: PatchRow, profile: str | None) -> bool:
        return read_condition(self.effective(one).get("disabled")).is_off(profile)

    @cached_property
    def scopings(self) -> dict[str, Scoping]:
        """The settings of each row that mounts our plugin, by the row's id. Each manifest that needs one has its own."""
        rows = (one.row for one in self.rows if (one.row.id or "").startswith(SCOPE_ID))
        return {str(row.id): read_scoping(row.data.get("config")) for row in rows}

    def mounted_root(self, folder: str) -> str | None:
        """The skill root that a plugin adds for an agent in this folder."""
        roots = (scoping.root_at(folder) for scoping in self.scopings.values())
        return max(filter(None, roots), key=len, default=None)


def _package_setting(folder: str, *keys: str) -> list[str]:
    """The names or paths under `dsh` in a package.json. Empty if they cannot be read."""
    value: object = None
    with suppress(Failure, ValueError):
        value = dig(json.loads(read_text(os.path.join(folder, "package.json")) or "{}"), ("dsh", *keys))
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
