"""The inputs of a plan."""

from collections.abc import Mapping
from functools import cached_property

from reconciler.core.layers import Kind, LayerKind
from reconciler.core.paths import within
from reconciler.core.servers import Server
from reconciler.core.slots import LeftBehind, Record, Slot
from reconciler.disk import look
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.server_paths import localized
from reconciler.observed.ownership import Ownership
from reconciler.observed.projects import Project, Projects
from reconciler.observed.snapshot import Snapshot


class Inputs:
    """One version of a manifest, on one machine. Nothing here changes while a plan is made."""

    def __init__(
        self,
        manifest: Manifest,
        snapshot: Snapshot,
        records: Mapping[Slot, Record],
        left_behind: Mapping[str, LeftBehind],
    ) -> None:
        self.manifest, self.snapshot = manifest, snapshot
        self.machine, self.disk = snapshot.machine, snapshot.disk
        self.ownership = Ownership(manifest.path, records, snapshot)
        self.projects = Projects(manifest, snapshot)
        self.left_behind = left_behind
        """By the folder of an imported skill."""

    def localized(self, rule: Rule) -> Server:
        """The server that a rule defines, with this machine's paths."""
        assert rule.server
        project = self.projects.of_layer(rule.layer)
        return localized(rule.server, self.manifest.folder, self.machine, project and project.path)

    def opposite_writer(self, file: str, project: Project) -> str | None:
        """A team's manifest that writes this file, if ours is personal, and the reverse."""
        owners = sorted(self.ownership.other_writers.get(file, ()))
        return next((owner for owner in owners if self.projects.is_teams(owner, project.path) != project.shared), None)

    def is_switched_by_team(self, agent: str, kind: Kind, name: str, project: str) -> bool:
        """Whether another manifest, which is this project's team's, has switched the skill or server there."""
        owners = (owner for one in (name, "*") for owner in self._other_owners.get((agent, kind, one), ()))
        return any(self.projects.is_teams(owner, project) for owner in owners)

    @cached_property
    def _other_owners(self) -> dict[tuple[str, Kind, str], set[str]]:
        """By agent, kind and name, the other manifests that have written something for it in a project."""
        owners: dict[tuple[str, Kind, str], set[str]] = {}
        for slot, record in self.ownership.records.items():
            label = record.label
            if label.layer.kind is LayerKind.PROJECT and (owner := self.ownership.other_owner(slot)):
                owners.setdefault((label.agent, label.kind, label.name), set()).add(owner)
        return owners

    def holds_left_behind(self, folder: str) -> bool:
        """Whether `import` left files in this folder. They must stay there, since copies link to them."""
        paths = (path for left in self.left_behind.values() for path in left.values())
        return any(within(path, folder) and look.lexists(path) for path in paths)
