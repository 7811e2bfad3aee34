"""What spares parsing a text twice. A splice parses its result to check it, and the next reader takes that over."""

from typing import Self
from weakref import WeakValueDictionary

_checked: "WeakValueDictionary[tuple[object, ...], Parsed]" = WeakValueDictionary()


class Parsed:
    """A text that is parsed when the object is made."""

    def _takes_over(self, raw: str, *options: bool) -> bool:
        """Become the waiting parse of this text, if there is one. Only one reader gets it, so no data is shared."""
        self._key = (type(self), raw, *options)
        checked = _checked.pop(self._key, None) if _checked else None
        if checked:
            vars(self).update(vars(checked))
        return bool(checked)

    def hand_on(self, spliced: Self) -> None:
        """Let the parse of an edit of this text wait for its reader, for as long as this one lives."""
        self._spliced = _checked[spliced._key] = spliced
