"""Whether a manifest's sources agree with its lock and its own folder, on any machine."""

import os
from collections.abc import Iterator

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.disk import Disk
from reconciler.manifest.layers import Manifest, Source, is_glob
from reconciler.manifest.lock import Pin, Pins, lock_path
from reconciler.sources.gather import Network, gather, kind_of

_HINT = "Run `skillmcp apply`, and commit the lock."


def audit(manifest: Manifest, pins: Pins, machine: Machine) -> list[Problem]:
    """Raises the errors, and returns the warnings."""
    errors, warnings, beside, unused = [], [], {}, dict(pins)
    for name, source in manifest.sources.items():
        try:
            kind = kind_of(source.address)
        except Failure as failure:
            errors.append(failure.problem._replace(path=manifest.path, line=source.line))
            continue
        if hasattr(kind, "fits"):
            pin = unused.pop(name, None)
            errors += _pin_problems(manifest, source, pin if pin and kind.fits(source.address, pin) else None)
        elif hasattr(kind, "travels") and kind.travels(source.address, manifest, machine):
            beside[name] = source
    for name in sorted(unused):
        message = f"the lock pins {name}, which is not a git source of the manifest"
        errors.append(Problem(Code.NOT_FOUND, message, lock_path(manifest.path), None, _HINT))
    try:
        for skill in gather(manifest._replace(sources=beside), {}, machine, Disk(), (), Network(allowed=False)).chosen:
            if problem := skill.metadata.problem:
                warnings.append(
                    problem._replace(message=f"dsh drops the skill {skill.metadata.name}: {problem.message}")
                )
    except Failure as failure:
        errors += failure.problems
    raise_all(errors)
    return warnings


def _pin_problems(manifest: Manifest, source: Source, pin: Pin | None) -> Iterator[Problem]:
    name, lock = source.name, lock_path(manifest.path)
    if not pin:
        yield Problem(
            Code.NOT_FOUND,
            f"source {name} is not pinned in {os.path.basename(lock)}",
            manifest.path,
            source.line,
            _HINT,
        )
        return
    rules = (rule for layer in manifest.layers for rule in layer.skills.all if rule.source == name)
    missing = {rule.name for rule in rules if rule.on is not False and not is_glob(rule.name)} - pin["skills"].keys()
    surplus = {skill for skill in pin["skills"] if not manifest.chooses(name, skill)}
    if missing or surplus:
        yield Problem(
            Code.NOT_FOUND, f"the lock and the manifest disagree on {name}/{min(missing | surplus)}", lock, None, _HINT
        )
