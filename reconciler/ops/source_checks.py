"""What `check` says of sources: the submodules, LFS files and plugins that their pins leave out."""

from collections.abc import Iterator
from contextlib import suppress

from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Failure
from reconciler.core.skills import ON
from reconciler.ops.inventory import Item, Status
from reconciler.ops.reading import Reading
from reconciler.sources.kind import MissingPart
from reconciler.sources.missing_parts import missing_part_warnings
from reconciler.sources.opening import Uncached


def incomplete_sources(reading: Reading, name: str | None) -> Iterator[Item]:
    """An item for each cause, which is broken if a chosen skill is incomplete. It uses no network.

    With a `name`, only what concerns that skill.
    """
    for source, missing in _missing_parts(reading).items():
        concerning = [part for part in missing if name is None or name in part.skills]
        status = Status.BROKEN if any(part.skills for part in concerning) else Status.NOT_INSTALLED
        for problem in missing_part_warnings(source, concerning):
            yield Item("", Kind.SOURCE, source, ON, status, GLOBAL, reading.path, source, problem=problem)


def _missing_parts(reading: Reading) -> dict[str, list[MissingPart]]:
    with suppress(Failure):  # `plan` reports a source that does not open
        offers = reading.sources(Uncached.SKIP).open(reading.manifest).offers
        return {source: list(offer.missing) for source, offer in offers.items()}
    return {}
