"""Marks: words that occur nowhere else, by which all that a user writes can be followed through a home."""

import re
from functools import lru_cache
from itertools import count

_MARK = re.compile(rb"(?:mine|aside|private)\d{4}|ghp_Zq7Lw2Xv9Kd4Rt6Yb1Nc8Hs3Jf5Gm0Pa\d{4}")


class Marks:
    """Hands out marks."""

    def __init__(self):
        self._numbers = count(1)

    def number(self):
        return next(self._numbers)

    def plain(self):
        return f"mine{self.number():04}"

    def aside(self):
        """For a comment or a key inside a server's entry, which goes when the entry does."""
        return f"aside{self.number():04}"

    def private(self):
        """For a file that only its permissions show to be private."""
        return f"private{self.number():04}"

    def secret(self):
        return f"ghp_Zq7Lw2Xv9Kd4Rt6Yb1Nc8Hs3Jf5Gm0Pa{self.number():04}"


def is_aside(mark):
    return mark.startswith("aside")


def is_confidential(mark):
    return not mark.startswith(("mine", "aside"))


@lru_cache(4096)
def marks_in(data):
    return frozenset(mark.decode() for mark in _MARK.findall(data or b""))


def places_of_marks(snapshot):
    """By mark, the files that hold it."""
    places = {}
    for path, node in snapshot.items():
        for mark in marks_in(node.data):
            places.setdefault(mark, set()).add(path)
    return places
