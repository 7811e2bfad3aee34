"""A git repository, pinned in the lock. Its skills are copied. What git needs is imported only for a git source."""

from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.manifest.lockfile import Pin
from reconciler.manifest.model import Manifest
from reconciler.sources.kind import Offer, SourceKind, SourceRequest


def _accepts(address: str) -> bool:
    if address.startswith((".", "/", "~")):
        return False
    from reconciler.sources.git.address import parse_address

    return parse_address(address) is not None


def _offer(request: SourceRequest) -> Offer:
    from reconciler.sources.git.pinning import pinned_offer

    return pinned_offer(request)


def _declared(typed: str, manifest: Manifest, machine: Machine) -> tuple[str, str]:
    from reconciler.sources.git.address import parse_address, without_page_settings

    address = parse_address(typed)
    assert address
    if address.unused:  # it may hold a token that we cannot recognize
        raise Failure(*address.unused_problem)
    return without_page_settings(typed), address.name


def _fits(address: str, pin: Pin) -> bool:
    from reconciler.sources.git.address import parse_address
    from reconciler.sources.git.pinning import matching_pin

    parsed = parse_address(address)
    return bool(parsed and matching_pin(parsed, {"": pin})[1])


KIND = SourceKind(_accepts, _offer, _declared, fits=_fits)
