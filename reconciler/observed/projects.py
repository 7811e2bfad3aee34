"""A manifest's projects, as folders on this machine."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from reconciler.core.layers import LayerId, LayerKind
from reconciler.core.paths import within
from reconciler.disk import look
from reconciler.manifest.model import Layer, Manifest, empty_layer
from reconciler.observed.snapshot import Snapshot


class Project(NamedTuple):
    """A project layer, and the real folder that it is for."""

    layer: Layer
    path: str
    shared: bool
    """The manifest lives in the project's repository, so it may write the files that the team commits."""


class Projects:
    """Looks a manifest's projects up by key and by folder."""

    def __init__(self, manifest: Manifest, snapshot: Snapshot) -> None:
        self._manifest, self._machine, self._disk = manifest, snapshot.machine, snapshot.disk
        self._by_key: dict[str, Project] = {}

    def with_key(self, key: str) -> Project:
        """The project, even if the manifest has dropped it or this machine lacks it."""
        if key not in self._by_key:
            layer = self._manifest.projects.get(key) or empty_layer(LayerId(LayerKind.PROJECT, key))
            path = self._disk.real(self._machine.path(key, self._manifest.folder))
            self._by_key[key] = Project(layer, path, self.is_teams(self._manifest.path, path))
        return self._by_key[key]

    def of_layer(self, layer: LayerId) -> Project | None:
        return self.with_key(layer.key) if layer.project else None

    def is_teams(self, manifest: str, project: str) -> bool:
        """Whether this manifest lies in this project's repository. A home that is a repository does not count."""
        home, repository = self._disk.real(self._machine.home), self._disk.repository(project)
        top = repository if repository and not within(home, repository) else project
        return within(manifest, top) and not within(home, top)

    @cached_property
    def present(self) -> list[Project]:
        """The manifest's projects that this machine has."""
        return [project for project in map(self.with_key, self._manifest.projects) if look.isdir(project.path)]

    @cached_property
    def by_path(self) -> dict[str, Project]:
        return {project.path: project for project in reversed(self.present)}

    def at(self, folder: str) -> Project | None:
        """The nearest project that holds this folder."""
        path = self._disk.real(folder)
        while path not in self.by_path and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self.by_path.get(path)

    def stack_at(self, folder: str, profile: str | None, sessions: Iterable[Layer] = ()) -> list[Layer]:
        """The layers that hold in this folder, widest first."""
        project = self.at(folder)
        return self._manifest.stack(profile, project.layer.id.key if project else None, sessions)
