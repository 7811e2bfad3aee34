"""Git's index, read only for the paths that it tracks. `man gitformat-index` describes the format.

An index is a header, the entries, any extensions and a checksum. A split index holds only the
differences from a shared index, which is another file of the same form.
"""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from reconciler.core.problems import Code, Failure

_SIGNATURE = b"DIRC"
_VERSIONS = (2, 3, 4)
_HASH_SIZES = {"sha1": 20, "sha256": 32}
_STAT_SIZE = 40
"""The bytes at the start of an entry: times, device, inode, mode, owner and size."""
_HAS_MORE_FLAGS = 0x4000
_NAME_LENGTH = 0x0FFF
"""The flags that hold the length of an entry's name. All are set for any longer name."""
_SPLIT, _SPARSE = b"link", b"sdir"
_WORD_BITS = 64


class TrackedPaths(set[str]):
    """The files that git tracks, and the folders that hold one: relative paths, with `/` between their parts.

    A sparse index names a folder in place of its contents. Every path below such a folder is `in`
    this set, though none is listed.
    """

    def __init__(self, entries: Iterable[str] = ()) -> None:
        paths = set()
        self._sparse_folders = set()
        for entry in entries:
            path = entry.removesuffix("/")
            if path != entry:
                self._sparse_folders.add(path)
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
        super().__init__(paths)

    def __contains__(self, path: object) -> bool:
        if super().__contains__(path):
            return True
        while isinstance(path, str) and "/" in path:
            path = path.rpartition("/")[0]
            if path in self._sparse_folders:
                return True
        return False


def tracked_paths(data: bytes, read_beside: Callable[[str], bytes | None]) -> TrackedPaths:
    """What an index tracks. `read_beside(name)` gives a file in the index's own folder, or None if it is missing."""
    index = _parse(data)
    names = index.names
    if _SPLIT in index.extensions:
        # An entry that replaces a shared one keeps that one's name, and has none of its own.
        names = _shared_names(index, read_beside) + [name for name in names if name]
    encoding = sys.getfilesystemencoding()
    return TrackedPaths(name.decode(encoding, "surrogateescape") for name in names)


class _Index(NamedTuple):
    """One index file: its entries' names in order, its extensions by signature, and its checksum."""

    names: list[bytes]
    extensions: dict[bytes, bytes]
    checksum: bytes


class _Cursor:
    """A position in bytes, from which values are taken in turn. Running off the end is a failure."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = 0

    @property
    def at_end(self) -> bool:
        return self.offset == len(self.data)

    def take(self, size: int) -> bytes:
        start = self.offset
        self.offset += size
        if self.offset > len(self.data):
            raise _damaged()
        return self.data[start : self.offset]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")

    def terminated(self) -> bytes:
        """The bytes up to a NUL, which is taken too."""
        end = self.data.find(b"\0", self.offset)
        if end < 0:
            raise _damaged()
        return self.take(end + 1 - self.offset)[:-1]

    def varint(self, most: int) -> int:
        """Git's number of any length: seven bits to a byte, and the top bit set where another byte follows."""
        number = 0
        while True:
            byte = self.number(1)
            number += byte & 0x7F
            if number > most:
                raise _damaged()
            if byte < 0x80:
                return number
            number = (number + 1) << 7


def _damaged(reason: str = "it is damaged or cut short") -> Failure:
    return Failure(Code.UNREADABLE, f"git's index cannot be read: {reason}", hint="Run `git status` there.")


def _unsupported(what: str) -> Failure:
    message = f"git's index cannot be read: {what} is not supported"
    return Failure(Code.UNSUPPORTED, message, hint="If git itself can read it, upgrade skillmcp.")


def _parse(data: bytes) -> _Index:
    """An index does not name its hash function, so each is tried.

    The checksum tells them apart. Under `index.skipHash` it is all zeros, and only the sizes of the entries do.
    """
    failure = _damaged()
    for algorithm, size in _HASH_SIZES.items():
        content, checksum = data[:-size], data[-size:]
        if checksum != bytes(size) and checksum != hashlib.new(algorithm, content, usedforsecurity=False).digest():
            continue
        cursor = _Cursor(content)
        try:
            names = _entry_names(cursor, size)
            return _Index(names, _extensions(cursor), checksum)
        except Failure as error:
            failure = error
    raise failure


def _entry_names(cursor: _Cursor, hash_size: int) -> list[bytes]:
    """Each stage of a conflict is an entry, and so is a file that is only intended to be added."""
    if cursor.take(len(_SIGNATURE)) != _SIGNATURE:
        raise _damaged()
    version, count = cursor.number(4), cursor.number(4)
    if version not in _VERSIONS:
        raise _unsupported(f"version {version}")
    names = []
    name = b""
    for _ in range(count):
        start = cursor.offset
        cursor.take(_STAT_SIZE + hash_size)
        flags = cursor.number(2)
        if flags & _HAS_MORE_FLAGS:
            cursor.take(2)
        if version == 4:  # how much to drop from the end of the last name, then what to add
            shared_length = len(name) - cursor.varint(most=len(name))
            name = name[:shared_length] + cursor.terminated()
        else:
            name = cursor.terminated()
            cursor.take((start - cursor.offset) % 8)  # each entry is padded to a multiple of eight bytes
        if min(len(name), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise _damaged()
        names.append(name)
    return names


def _extensions(cursor: _Cursor) -> dict[bytes, bytes]:
    """One that starts with a capital may be ignored. Any other changes what the entries mean, so it must be known."""
    extensions = {}
    while not cursor.at_end:
        signature = cursor.take(4)
        extensions[signature] = cursor.take(cursor.number(4))
        if signature[:1].isupper() or signature in (_SPLIT, _SPARSE):
            continue
        if signature.isalnum():
            raise _unsupported(f"its extension `{signature.decode()}`")
        raise _damaged()
    return extensions


def _shared_names(index: _Index, read_beside: Callable[[str], bytes | None]) -> list[bytes]:
    """The entries of the shared index that a split index has not deleted."""
    link = _Cursor(index.extensions[_SPLIT])
    checksum = link.take(len(index.checksum))
    if not any(checksum):  # there is no shared index
        return []
    file_name = f"sharedindex.{checksum.hex()}"
    data = read_beside(file_name)
    if data is None:
        raise _damaged(f"{file_name} is missing")
    if not data.endswith(checksum):
        raise _damaged(f"{file_name} is damaged or cut short")
    names = _parse(data).names
    deleted = set() if link.at_end else set(_set_bits(link, len(names)))
    return [name for position, name in enumerate(names) if position not in deleted]


def _set_bits(cursor: _Cursor, length: int) -> Iterator[int]:
    """The positions of the ones in a bitmap of at most `length` bits, which git compresses with EWAH.

    A marker word stands for a run of words that are all ones or all zeros, and says how many literal words follow it.
    """
    cursor.take(4)  # the number of bits
    words = _Cursor(cursor.take(cursor.number(4) * 8))
    position = 0
    while not words.at_end:
        marker = words.number(8)
        is_run_of_ones = marker & 1
        run_words = (marker >> 1) & 0xFFFF_FFFF
        literal_words = marker >> 33
        run_end = position + run_words * _WORD_BITS
        if is_run_of_ones:
            yield from range(position, min(run_end, length))
        position = run_end
        for _ in range(literal_words):
            word = words.number(8)
            yield from (position + bit for bit in range(_WORD_BITS) if (word >> bit) & 1)
            position += _WORD_BITS
