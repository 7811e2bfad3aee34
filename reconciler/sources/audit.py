"""Whether a manifest's sources agree with its lock and its own folder, on any machine."""

import os
from collections.abc import Iterator

from reconciler.core.layers import Kind, is_glob
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem, raise_all
from reconciler.disk.view import Disk
from reconciler.manifest.lockfile import Pin, Pins, lockfile_path
from reconciler.manifest.model import Manifest, Source
from reconciler.sources.available import Sources
from reconciler.sources.opening import Network, Uncached
from reconciler.sources.registry import kind_of

_COMMIT_THE_LOCK = "Bring the lock up to date, and commit it."


def audit(manifest: Manifest, pins: Pins, machine: Machine) -> None:
    """Raises every error at once."""
    errors: list[Problem] = []
    travelling: dict[str, Source] = {}
    unused = dict(pins)
    for name, source in manifest.sources.items():
        try:
            kind = kind_of(source.address)
        except Failure as failure:
            errors.append(failure.problem._replace(path=manifest.path, line=source.line))
            continue
        if kind.fits:
            pin = unused.pop(name, None)
            errors += _pin_problems(manifest, source, pin if pin and kind.fits(source.address, pin) else None)
        elif kind.travels(source.address, manifest, machine):
            travelling[name] = source
    for name in sorted(unused):
        message = f"the lock pins {name}, which is not a git source of the manifest"
        errors.append(_outdated(message, lockfile_path(manifest.path)))
    try:
        sources = Sources(machine, Disk(), network=Network(Uncached.FAIL))
        sources.open(manifest._replace(sources=travelling))
    except Failure as failure:
        errors += failure.problems
    raise_all(errors)


def _outdated(message: str, path: str, line: int | None = None) -> Problem:
    return Problem(Code.OUTDATED_LOCK, message, path, line, _COMMIT_THE_LOCK, (Fix.APPLY.of(),))


def _pin_problems(manifest: Manifest, source: Source, pin: Pin | None) -> Iterator[Problem]:
    name, lockfile = source.name, lockfile_path(manifest.path)
    if not pin:
        yield _outdated(f"source {name} is not pinned in {os.path.basename(lockfile)}", manifest.path, source.line)
        return
    rules = [rule for rule in manifest.rules(Kind.SKILL) if rule.source == name]
    missing = {rule.name for rule in rules if rule.on is not False and not is_glob(rule.name)} - pin["skills"].keys()
    surplus = {skill for skill in pin["skills"] if not manifest.chooses(name, skill)}
    if missing or surplus:
        yield _outdated(f"the lock and the manifest disagree on {name}/{min(missing | surplus)}", lockfile)
