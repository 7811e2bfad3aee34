"""A git repository, pinned in the lock. Its skills are copied."""

from reconciler.sources import Offer, Request


def accepts(address: str) -> bool:
    if address.startswith((".", "/", "~")):
        return False
    from reconciler.sources.git.address import parse_address

    return parse_address(address) is not None


def offer(request: Request) -> Offer:
    from reconciler.sources.git.checkout import pinned_offer

    return pinned_offer(request)
