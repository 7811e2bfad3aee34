"""A reader of git's packs that keeps to our limits.

dulwich's own stores inflate an object before its size can be checked.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

from dulwich.objects import ObjectID
from dulwich.pack import OFS_DELTA, REF_DELTA, apply_delta

from reconciler.core.machine import Machine
from reconciler.disk.reading import MAX_FILE_BYTES
from reconciler.disk.temporary import temporary_folder
from reconciler.sources.git.limits import MAX_DOWNLOAD_BYTES, MAX_FILES, check_totals, too_large

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
_TYPES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob", TAG: b"tag"}
_IN_MEMORY = 2**23
_PIECE = 2**20


class Download(SpooledTemporaryFile[bytes]):
    """A temporary file for what a server sends. It stays in memory while it is small."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(_IN_MEMORY, dir=temporary_folder(machine))

    def receive(self, data: bytes) -> int:
        if self.tell() + len(data) > MAX_DOWNLOAD_BYTES:
            raise too_large(f"{MAX_DOWNLOAD_BYTES >> 20} MB to download")
        return self.write(data)


def _digits(data: Iterator[int]) -> list[int]:
    """One number of variable length, as its seven-bit digits."""
    digits = []
    for _, byte in zip(range(10), data, strict=False):
        digits.append(byte & 0x7F)
        if byte < 0x80:
            return digits
    raise ValueError("the pack is damaged")


def _size(digits: list[int], low_bits: int = 7) -> int:
    """The size that these digits spell, lowest first. The first digit of a header has only four bits of it."""
    high = sum(digit << 7 * place for place, digit in enumerate(digits[1:]))
    return high << low_bits | digits[0] % (1 << low_bits)


def _distance(digits: list[int]) -> int:
    """How far before a delta its base starts. These digits come highest first."""
    distance = -1
    for digit in digits:
        distance = (distance + 1) << 7 | digit
    return distance


def _inflate(pack: IO[bytes], size: int) -> bytes | None:
    """None for an object over the limit. It is read a piece at a time, only to find where the next one starts."""
    stream, pieces, inflated = zlib.decompressobj(), [], 0
    while not stream.eof:
        chunk = stream.unconsumed_tail or pack.read(min(size + 64, 2**16))
        piece = stream.decompress(chunk, min(size + 1 - inflated, _PIECE))
        inflated += len(piece)
        if not (chunk or piece) or inflated > size:
            raise ValueError("the pack is damaged")
        if size <= MAX_FILE_BYTES:
            pieces.append(piece)
    pack.seek(-len(stream.unused_data), os.SEEK_CUR)
    return b"".join(pieces) if size <= MAX_FILE_BYTES else None


class Objects:
    """Git objects, under the ids that their content gives them, so a server cannot pass one off as another."""

    def __init__(self, machine: Machine) -> None:
        self._file = Download(machine)
        self._index: dict[ObjectID, tuple[int, int, int]] = {}
        """The type, offset and size of each."""
        self._inflated = 0
        self.skipped = 0
        """How many were left out for their size, or for that of the object that they are a delta of."""

    def close(self) -> None:
        self._file.close()

    def __contains__(self, sha: ObjectID) -> bool:
        return sha in self._index

    def iter_prefix(self, prefix: bytes) -> Iterator[ObjectID]:
        return (sha for sha in self._index if sha.startswith(prefix))

    def get_raw(self, sha: ObjectID) -> tuple[int, bytes]:
        kind, offset, size = self._index[sha]
        self._file.seek(offset)
        return kind, self._file.read(size)

    def _count(self, size: int) -> None:
        self._inflated += size
        check_totals(size=self._inflated)

    def unpack(self, pack: IO[bytes]) -> None:
        """Deltas follow their bases, as in every pack that git sends to a client that has nothing."""
        pack.seek(8)
        count = int.from_bytes(pack.read(4))
        if count > 4 * MAX_FILES:
            raise too_large(f"{4 * MAX_FILES:,} objects")
        each_byte = (byte[0] for byte in iter(lambda: pack.read(1), b""))
        sha_at: dict[int, ObjectID | None] = {}
        for _ in range(count):
            start = pack.tell()
            header = _digits(each_byte)
            kind = header[0] >> 4
            base: ObjectID | None = None
            if kind == OFS_DELTA:
                base = sha_at[start - _distance(_digits(each_byte))]
            elif kind == REF_DELTA:
                base = ObjectID(pack.read(20).hex().encode())
            size = _size(header, low_bits=4)
            self._count(size)
            data = _inflate(pack, size)
            if data is not None and kind in (OFS_DELTA, REF_DELTA):
                kind, data = self._apply_delta(base, data)
            self.skipped += data is None
            sha_at[start] = None if data is None else self._add(kind, data)

    def _apply_delta(self, base: ObjectID | None, delta: bytes) -> tuple[int, bytes | None]:
        sizes = iter(delta)
        _digits(sizes)  # the base's size comes before the result's
        size = _size(_digits(sizes))
        if base is None or size > MAX_FILE_BYTES or (self.skipped and base not in self):
            return BLOB, None
        self._count(size)
        kind, original = self.get_raw(base)
        return kind, b"".join(apply_delta(original, delta))

    def _add(self, kind: int, data: bytes) -> ObjectID:
        sha = ObjectID(hashlib.sha1(b"%b %d\0%b" % (_TYPES[kind], len(data), data)).hexdigest().encode())
        if sha not in self._index:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._index[sha] = (kind, offset, len(data))
        return sha
