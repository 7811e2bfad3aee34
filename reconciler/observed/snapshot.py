"""The agents' files and skill roots, each read once."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import Skill
from reconciler.core.slots import FLAGS, FOLDER, Slot
from reconciler.disk import look
from reconciler.disk.reading import is_folder, list_folder, read_text
from reconciler.disk.view import Disk
from reconciler.formats.documents import Document, Settings

OpenDocument = Callable[[str, str, str | None], Document]
"""Parses a file, given its format, its path and its text."""
_PUNCTUATION_FIRST = {ord(mark): rank for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}


def _locale_order(entry: os.DirEntry[str]) -> tuple[str, str]:
    """JavaScript's `localeCompare`, by which an agent picks the first of two skills with one name."""
    name = entry.name
    if not name.isascii():
        from unicodedata import normalize

        name = normalize("NFD", name)
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()


class Snapshot:
    """The machine's files as one operation sees them."""

    def __init__(
        self,
        machine: Machine,
        disk: Disk,
        open_document: OpenDocument,
        known: Iterable[Slot] = (),
        unwritten: Mapping[str, str | None] = {},
    ) -> None:
        """`unwritten` has the text of each file that is to be seen as it will be, not as it is."""
        self._unwritten = unwritten
        self.machine, self.disk, self.open_document = machine, disk, open_document
        self._formats = {slot.path: slot.format for slot in known if slot.selector}
        self._documents: dict[str, Document] = {}
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}

    def slot(self, format: str, path: str, *selector: str) -> Slot:
        """A file that two agents share through a link has one format, so that they also share its slots."""
        real = self.disk.real(path)
        return Slot(self._formats.setdefault(real, format), real, selector)

    def has_file(self, path: str) -> bool:
        return look.isfile(path) or self._unwritten.get(self.disk.real(path)) is not None

    def document(self, slot: Slot) -> Document:
        if slot.path not in self._documents:
            with located(slot.path):
                text = self._unwritten[slot.path] if slot.path in self._unwritten else read_text(slot.path)
                self._documents[slot.path] = self.open_document(slot.format, slot.path, text)
        return self._documents[slot.path]

    def find(self, slot: Slot) -> object:
        """The value that a slot inside a file holds now."""
        return self.document(slot).find(slot.selector)

    def host_of(self, switch: Slot) -> Slot | None:
        """The skill or the server's entry that a switch lies inside, if it does."""
        if switch.format == FLAGS:
            return Slot(FOLDER, os.path.dirname(switch.path))
        selector = self.document(switch).host_of(switch.selector)
        return switch._replace(selector=selector) if selector else None

    def children(self, slot: Slot) -> Mapping[str, object]:
        """All that a map or list in a settings file holds."""
        document = self.document(slot)
        if not isinstance(document, Settings):
            message = "two agents read this file, in formats that do not agree"
            raise Failure(Code.CLASH, message, slot.path, hint="Give each a file of its own.")
        return document.children(slot.selector)

    def listing(self, root: str) -> dict[str, os.DirEntry[str]]:
        if root not in self._listings:
            self._listings[root] = {entry.name: entry for entry in list_folder(root)}
        return self._listings[root]

    def skills_in(self, root: str, depth: int, skip: Container[str]) -> Iterator[Skill]:
        """The skills in a real folder, in the order in which an agent meets them."""
        return self._skills_in(root, depth, skip, visited={root})

    def _skills_in(self, root: str, depth: int, skip: Container[str], visited: set[str]) -> Iterator[Skill]:
        entries = [entry for entry in self.listing(root).values() if entry.path not in skip]
        for entry in sorted(entries, key=_locale_order):
            skill = self.disk.skill(entry.path) if is_folder(entry) else self.disk.single_file_skill(entry.path)
            if skill:
                yield skill
            elif depth > 1 and is_folder(entry) and not entry.name.startswith("."):
                inner = self.disk.real(entry.path)
                if inner not in visited:
                    visited.add(inner)
                    yield from self._skills_in(inner, depth - 1, skip, visited)
