"""Whether a manifest's sources agree with its lock and its own folder, on any machine."""

import os

from reconciler.disk import Disk, within
from reconciler.errors import Failure, Problem, raise_all
from reconciler.machine import Machine
from reconciler.manifest.layers import Manifest, is_glob
from reconciler.manifest.load import BUILTIN
from reconciler.manifest.lock import Pins, lock_path
from reconciler.sources.gather import Network, gather, kind_of
from reconciler.sources.git.address import parse_address
from reconciler.sources.git.checkout import matching_pin


def audit(manifest: Manifest, pins: Pins, machine: Machine) -> list[Problem]:
    """Raises the errors, and returns the warnings."""
    errors, warnings, beside = [], [], {}
    hint, lock = "Run `skillmcp apply`, and commit the lock.", lock_path(manifest.path)
    unused = set(pins)
    for name, source in manifest.sources.items():
        try:
            kind_of(source.address)
        except Failure as failure:
            errors += [problem._replace(path=manifest.path, line=source.line) for problem in failure.problems]
        if address := parse_address(source.address):
            unused.discard(name)
            pin = matching_pin(address, {name: pins[name]})[1] if name in pins else None
            named = {
                r.name
                for layer in manifest.layers
                for r in layer.skills.all
                if r.source == name and r.on is not False and not is_glob(r.name)
            }
            if not pin:
                errors.append(
                    Problem(
                        f"source {name} is not pinned in {os.path.basename(lock)}", manifest.path, source.line, hint
                    )
                )
            elif stale := sorted(
                (named - pin["skills"].keys()) | {s for s in pin["skills"] if not manifest.chooses(name, s)}
            ):
                errors.append(Problem(f"the lock and the manifest disagree on {name}/{stale[0]}", lock, None, hint))
        elif source.address == BUILTIN or (
            source.address.startswith(".") and within(machine.path(source.address, manifest.folder), manifest.folder)
        ):
            beside[name] = source
    errors += [
        Problem(f"the lock pins {name}, which is not a git source of the manifest", lock, None, hint)
        for name in sorted(unused)
    ]
    try:
        stock = gather(manifest._replace(sources=beside), {}, machine, Disk(), (), Network(allowed=False))
        warnings = [
            p._replace(message=f"dsh drops the skill {s.head.name}: {p.message}")
            for s in stock.chosen
            if (p := s.head.problem)
        ]
    except Failure as failure:
        errors += failure.problems
    raise_all(errors)
    return warnings
