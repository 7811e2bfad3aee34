"""A manifest at a glance: its agents, its sources, and the layers that can be looked at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.layers import GLOBAL, LayerId, LayerKind
from reconciler.core.paths import within
from reconciler.core.problems import unknown_name
from reconciler.manifest.paths import project_layer
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Query


class Place(NamedTuple):
    """A layer, and a folder in which it is the narrowest one that holds."""

    layer: LayerId
    folder: str

    @property
    def choice(self) -> LayerChoice:
        """For a request that edits this layer."""
        return LayerChoice(self.layer.profile, self.folder if self.layer.project else None)

    @property
    def viewpoint(self) -> Viewpoint:
        return Viewpoint(layer=LayerChoice(self.layer.profile, self.folder))


class SourceOutline(NamedTuple):
    """One source of the manifest."""

    name: str
    address: str
    commit: str | None


class Outline(NamedTuple):
    """What a front end offers to choose from."""

    manifest: str
    exists: bool
    agents: Mapping[str, str]
    """Their titles, by name."""
    places: Sequence[Place]
    """The layer that edits go to by default comes first."""
    sources: Sequence[SourceOutline]

    def place(self, layer: str) -> Place:
        """The default for an empty name. The name is only compared, so it may come from anywhere."""
        by_name = {"": self.places[0]} | {str(place.layer): place for place in self.places}
        if layer not in by_name:
            raise unknown_name("layer", layer, by_name, otherwise=())
        return by_name[layer]


@dataclass(frozen=True)
class GetOutline(Query[Outline]):
    """Opens no source."""

    def answer(self, reading: Reading) -> Outline:
        manifest = reading.manifest
        commits = {name: pin["commit"] for name, pin in reading.pins.items()}
        return Outline(
            reading.path,
            exists=reading.text is not None,
            agents={name: reading.agents[name].title for name in manifest.agents},
            places=_places(reading),
            sources=[SourceOutline(name, one.address, commits.get(name)) for name, one in manifest.sources.items()],
        )


def _places(reading: Reading) -> list[Place]:
    """With the repository that we were started in, even if the manifest does not have it yet."""
    manifest, disk, home = reading.manifest, reading.disk, reading.disk.real(reading.machine.home)
    projects = {project.layer.id: project.path for project in reading.inputs.projects.present}
    if manifest.default_layer != GLOBAL:
        return [Place(manifest.default_layer, projects[manifest.default_layer])]
    here = disk.repository(disk.real(reading.machine.cwd))
    if here and not within(home, here):
        projects.setdefault(project_layer(manifest, reading.machine, here), here)
    profiles = [Place(LayerId(LayerKind.PROFILE, name), home) for name in sorted(reading.profiles)]
    return [Place(GLOBAL, home), *profiles, *(Place(layer, folder) for layer, folder in projects.items())]
