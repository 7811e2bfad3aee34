"""What `check` says of sources: the submodules, LFS files and plugins that their pins leave out."""

from collections.abc import Iterator
from contextlib import suppress

from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Failure
from reconciler.core.skills import ON
from reconciler.ops.inventory import Item, Status
from reconciler.ops.reading import Reading
from reconciler.sources.kind import Gap
from reconciler.sources.opening import Uncached
from reconciler.sources.shortfalls import gap_warnings


def incomplete_sources(reading: Reading, name: str | None) -> Iterator[Item]:
    """An item for each cause, which is broken if a chosen skill is incomplete. It uses no network.

    With a `name`, only what concerns that skill.
    """
    for source, gaps in _gaps(reading).items():
        concerning = [gap for gap in gaps if name is None or name in gap.skills]
        status = Status.BROKEN if any(gap.skills for gap in concerning) else Status.NOT_INSTALLED
        for problem in gap_warnings(source, concerning):
            yield Item("", Kind.SOURCE, source, ON, status, GLOBAL, reading.path, source, problem=problem)


def _gaps(reading: Reading) -> dict[str, list[Gap]]:
    with suppress(Failure):  # `plan` reports a source that does not open
        offers = reading.sources(Uncached.SKIP).open(reading.manifest).offers
        return {source: list(offer.gaps) for source, offer in offers.items()}
    return {}
