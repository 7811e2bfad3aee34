"""How much of a commit a pin takes in. An old pin keeps installing what it did when it was made."""

from typing import NamedTuple

from reconciler.manifest.lockfile import PIN_FORMAT, Pin


class PinRules(NamedTuple):
    """What one format of pin means."""

    format: int | None
    fetches_parts: bool
    """Submodules, LFS files and plugins."""
    follows_all_links: bool
    """Otherwise only those that stay inside their skill."""
    finds_nested_skills: bool
    """Those beside a SKILL.md at the top, inside another skill, or below the usual depth."""


_CURRENT = PinRules(PIN_FORMAT, fetches_parts=True, follows_all_links=True, finds_nested_skills=True)
_FIRST = PinRules(None, fetches_parts=False, follows_all_links=False, finds_nested_skills=False)


def rules_of(pin: Pin | None) -> PinRules:
    return _CURRENT if pin is None or "format" in pin else _FIRST
