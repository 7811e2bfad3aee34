"""A git repository, pinned in the lock. Its skills are copied. What git needs is imported only for a git source."""

from reconciler.core.machine import Machine
from reconciler.manifest.lockfile import Pin
from reconciler.manifest.model import Manifest
from reconciler.sources.kind import Offer, SourceKind, SourceRequest


def _accepts(address: str) -> bool:
    if address.startswith((".", "/", "~")):
        return False
    from reconciler.sources.git.address import parse_address

    return parse_address(address) is not None


def _offer(request: SourceRequest) -> Offer:
    from reconciler.sources.git.checkout import pinned_offer

    return pinned_offer(request)


def _declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    from reconciler.sources.git.address import parse_address

    address = parse_address(typed)
    assert address
    # A query is never sent, and may hold a token that we cannot recognize.
    location, mark, ref = typed.partition("#")
    return location.partition("?")[0] + mark + ref, address.name


def _fits(address: str, pin: Pin) -> bool:
    from reconciler.sources.git.address import parse_address
    from reconciler.sources.git.checkout import matching_pin

    parsed = parse_address(address)
    return bool(parsed and matching_pin(parsed, {"": pin})[1])


KIND = SourceKind(_accepts, _offer, _declared, fits=_fits)
