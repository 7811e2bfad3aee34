"""Keeps the cache from growing for ever. A run that fetches or writes sweeps it, at most once a day."""

import os
from contextlib import suppress

from reconciler.core.digests import sha256
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.disk import look
from reconciler.disk.cache import store
from reconciler.disk.reading import list_folder, read
from reconciler.disk.view import Disk
from reconciler.engine.journal import Journal
from reconciler.engine.ledger_format import load_ledger
from reconciler.manifest.lockfile import lockfile_path

SECONDS_BETWEEN_SWEEPS = 24 * 3600
MOST_FILES = {"valid": 500, "locks": 500, "tool-sizes": 5000}
"""By folder, how many of its newest files stay. Each is for one manifest, or one server."""


def sweep_cache_if_due(machine: Machine, manifest: str) -> None:
    """No command fails for it. If it cannot tell what is pinned, the git cache stays as it is."""
    last_sweep = os.path.join(machine.cache, "swept")
    with suppress(OSError, Failure):
        lock, spare = read(lockfile_path(manifest)), _spare_lock(machine, manifest)
        if lock and lock != read(spare):
            store(spare, lock)
        if not look.exists(last_sweep):
            store(last_sweep, b"")
        elif abs(look.now() - look.stat(last_sweep).st_mtime) > SECONDS_BETWEEN_SWEEPS:
            store(last_sweep, b"")
            _sweep(machine, manifest)


def _spare_lock(machine: Machine, manifest: str) -> str:
    """A copy of its lock, for while its folder is away, as on a disk that is not mounted."""
    return os.path.join(machine.cache, "locks", sha256(os.fsencode(manifest)))


def _sweep(machine: Machine, manifest: str) -> None:
    from reconciler.sources.git.sweep import sweep_git_cache

    for folder, most in MOST_FILES.items():
        paths = [entry.path for entry in list_folder(os.path.join(machine.cache, folder))]
        for path in sorted(paths, key=lambda path: look.stat(path).st_mtime)[:-most]:
            os.unlink(path)
    sweep_git_cache(machine, (read(path) or b"" for path in _locks(machine, manifest)))


def _locks(machine: Machine, manifest: str) -> list[str]:
    """The lock of each manifest that the ledger or the journal knows, and each earlier one that `undo` can bring back."""
    disk, journal = Disk(), Journal(machine)
    ledger, _ = load_ledger(machine, disk)
    manifests, copies = {manifest, *ledger.manifests}, []
    for name in journal.names():
        if applied := journal.entry(name, disk).manifest:
            manifests.add(applied)
            copies.append(journal.copy_of(name, disk.real(lockfile_path(applied))))
    copies += [_spare_lock(machine, one) for one in ledger.manifests if not look.exists(one)]
    return [*map(lockfile_path, manifests), *filter(None, copies)]
