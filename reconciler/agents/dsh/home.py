"""The patch files of a dsh home, and the rows that they add up to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from reconciler.agents.dsh.expressions import read_condition
from reconciler.agents.dsh.patch import SERVER, Patch, Row
from reconciler.agents.dsh.tables import SCOPE_ID
from reconciler.claims.context import Context
from reconciler.claims.slots import Slot
from reconciler.core.problems import Failure
from reconciler.disk import entries, is_folder, read_text
from reconciler.formats.tree import dig

PATCH = "cordis.patch.yml"


class Located(NamedTuple):
    row: Row
    patch: Patch
    profile: str | None
    """None for the home patch."""
    bundled: bool = False

    @property
    def slot(self) -> Slot:
        return Slot("dsh.patch", self.patch.path, (SERVER, self.row.server_name or ""))

    @property
    def line(self) -> int:
        return self.patch.yaml.line(self.row.place)


class Home:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.folder = context.machine.folder("DSH_HOME", "~/.dsh")

    def profile_folder(self, profile: str) -> str:
        return os.path.join(self.folder, "profiles", profile)

    def slot(self, profile: str | None, *selector: str) -> Slot:
        folder = self.profile_folder(profile) if profile else self.folder
        return self.context.slot("dsh.patch", folder + os.sep + PATCH, *selector)

    def patch(self, profile: str | None) -> Patch:
        return self._open(self.slot(profile))

    def _open(self, slot: Slot) -> Patch:
        patch = self.context.document(slot)
        assert isinstance(patch, Patch)
        return patch

    @cached_property
    def profiles(self) -> list[str]:
        folders = entries(os.path.join(self.folder, "profiles"))
        return sorted(entry.name for entry in folders if is_folder(entry) and entry.name != "node_modules")

    def _bundles(self, profile: str) -> Iterator[Patch]:
        """The patches of the plugins that are installed in a profile. dsh skips one that it cannot read."""

        def setting(folder: str, *path: str) -> Any:
            return dig(json.loads(read_text(os.path.join(folder, "package.json")) or "{}"), ("dsh", *path))

        names: Any = ()
        with suppress(Failure, ValueError):
            names = setting(self.profile_folder(profile), "profile", "bundles") or ()
        for name in names:
            with suppress(Failure, ValueError, TypeError):
                package = os.path.join(self.profile_folder(profile), "node_modules", name)
                paths = setting(package, "bundle", "patch") or []
                for path in paths if isinstance(paths, list) else [paths]:
                    yield self._open(self.context.slot("dsh.patch", os.path.join(package, path)))

    @cached_property
    def rows(self) -> list[Located]:
        """Every inserted row, of the profiles first and then of the home patch: dsh's own order."""
        rows = []
        for profile in self.profiles:
            rows += [Located(row, patch, profile, True) for patch in self._bundles(profile) for row in patch.rows]
            rows += [Located(row, self.patch(profile), profile) for row in self.patch(profile).rows]
        return rows + [Located(row, self.patch(None), None) for row in self.patch(None).rows]

    @cached_property
    def _overrides(self) -> dict[str | None, list[Located]]:
        by_id: dict[str | None, list[Located]] = {}
        for profile in [*self.profiles, None]:
            for override in self.patch(profile).overrides:
                by_id.setdefault(override.id, []).append(Located(override, self.patch(profile), profile))
        return by_id

    def overrides(self, located: Located) -> list[Located]:
        """The entries that change this row, in order. One that comes before the row is dead."""
        return [
            override
            for override in (self._overrides.get(located.row.id, ()) if located.row.id else ())
            if override.profile in (None, located.profile)
            and (override.patch is not located.patch or override.row.place > located.row.place)
        ]

    def effective(self, located: Located) -> dict[str, Any]:
        data = dict(located.row.data)
        for override in self.overrides(located):
            data |= override.row.data
        return data | ({"disabled": True} if located.row.in_disabled_group else {})

    def is_off(self, located: Located, profile: str | None) -> bool:
        return read_condition(self.effective(located).get("disabled")).is_off(profile)

    @cached_property
    def scopes(self) -> list[Located]:
        """The rows that mount our plugin, one for each manifest that needs it."""
        return [
            r for r in self.rows if (r.row.id or "").startswith(SCOPE_ID) and isinstance(r.row.data.get("config"), dict)
        ]
