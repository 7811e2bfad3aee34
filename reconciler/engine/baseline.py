"""The state of the machine from which one operation starts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from reconciler.agents.registry import BUILT_IN_FOLDERS, ROSTER, Agents, open_document
from reconciler.core.machine import Machine
from reconciler.core.slots import FOLDER
from reconciler.disk.reading import read_text
from reconciler.disk.view import Disk
from reconciler.engine.journal import Journal
from reconciler.engine.ledger import Ledger
from reconciler.engine.ledger_format import load_ledger
from reconciler.manifest.load import load_manifest
from reconciler.manifest.lockfile import Pins, load_pins, lockfile_path
from reconciler.manifest.model import Manifest, empty_manifest
from reconciler.observed.inputs import Inputs
from reconciler.observed.snapshot import Snapshot
from reconciler.sources.available import Available, Sources
from reconciler.sources.opening import Network, Progress, Uncached, no_progress


class Baseline:
    """The manifest, its lock, the ledger and the files, each read on demand and only once."""

    def __init__(self, machine: Machine, path: str, progress: Progress = no_progress) -> None:
        self.machine, self._progress = machine, progress
        self.path = path
        """The manifest's real path."""
        self.disk, self.journal = Disk(), Journal(machine)

    @contextmanager
    def fetching(self, sources: list[str]) -> Iterator[Callable[[str], None]]:
        """Goes around this operation's fetches: it shows their progress, and then sweeps the cache that they fill."""
        from reconciler.engine.cache_sweep import sweep_cache_if_due

        with self._progress(sources) as done:
            yield done
        sweep_cache_if_due(self.machine, self.path)

    @cached_property
    def text(self) -> str | None:
        return read_text(self.path)

    @cached_property
    def manifest(self) -> Manifest:
        """If there is none yet, an empty one for the agents that are installed, or else for the default one."""
        if self.text is None:
            return empty_manifest(self.path, self.installed_agents or ROSTER.default)
        return load_manifest(self.text, self.path, ROSTER, cache=self.machine.cache)

    @property
    def empty_manifest(self) -> Manifest:
        return empty_manifest(self.path, ROSTER.default)

    @cached_property
    def installed_agents(self) -> tuple[str, ...]:
        from reconciler.agents.presence import is_installed

        agents = self.agents_for(self.empty_manifest, self.ledger)
        return tuple(name for name in ROSTER.names if is_installed(agents[name]))

    @cached_property
    def lockfile_text(self) -> str | None:
        return read_text(lockfile_path(self.path))

    @cached_property
    def pins(self) -> Pins:
        return load_pins(self.lockfile_text, lockfile_path(self.path))

    @cached_property
    def _stored(self) -> tuple[Ledger, bytes | None]:
        return load_ledger(self.machine, self.disk)

    @property
    def ledger(self) -> Ledger:
        return self._stored[0]

    @property
    def ledger_bytes(self) -> bytes | None:
        return self._stored[1]

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.machine, self.disk, open_document, known=self.ledger.records)

    def agents_for(self, manifest: Manifest, ledger: Ledger) -> Agents:
        return Agents(Inputs(manifest, self.snapshot, ledger.records, ledger.left_behind))

    @cached_property
    def agents(self) -> Agents:
        """For the manifest as it is saved."""
        return self.agents_for(self.manifest, self.ledger)

    @property
    def inputs(self) -> Inputs:
        return self.agents.inputs

    def sources(self, uncached: Uncached = Uncached.FETCH) -> Sources:
        placed = {slot.path for slot in self.ledger.records if slot.format == FOLDER}
        return Sources(self.machine, self.disk, self.pins, Network(uncached, self.fetching), placed, BUILT_IN_FOLDERS)

    @cached_property
    def available(self) -> Available:
        """What the sources of the saved manifest offer."""
        return self.sources().open(self.manifest)
