"""The writes that a plan consists of."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from reconciler.agents.servers import Mutex
from reconciler.core.changes import Edit
from reconciler.core.digests import Digest
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import SKILL_FILE, File, Files, Link
from reconciler.core.slots import Content, FolderState, State, Tree
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.disk.secret_store import SecretStore
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, content_of, private_names, read_file_in, read_files, walk
from reconciler.disk.view import Disk
from reconciler.engine.stores.folder import Probe, names_of, state_of
from reconciler.formats.tree import Notes
from reconciler.sources.kind import UnwrittenSkills

_SWITCH_WORDS = frozenset(b"on off true false yes no enabled model user".split())


class FileWrite(NamedTuple):
    """One file to write whole, or to delete."""

    edit: Edit
    private: bool = False
    """If the file is new, only its owner may read it."""
    mutex: Mutex | None = None
    mode: int | None = None
    """Replaces the mode that it has."""
    own: bool = False
    """It is the user's own, like the manifest: written last, and left as it was if the command fails."""
    precious: bool = False
    """It takes away something that we did not write, so its backup never expires."""
    done: bool = False
    """The user's editor has made this edit already. It is only journalled."""
    is_one_value: bool = False
    """`undo` never merges it with later edits, so the journal needs no copy of what is written."""


class WholeFile(NamedTuple):
    """A file exactly as it once was, with our notes on it. None if it did not exist."""

    text: str | None
    notes: Notes
    mode: int | None


def own_file_write(path: str, before: bytes | None, after: bytes | None) -> FileWrite:
    """A write of a file that the user keeps, and may have typed in."""
    path = look.realpath(path)
    check_writable(path)
    words_before, words_after = (Counter(re.findall(rb"[^\s:,{}]+", text or b"")) for text in (before, after))
    lost_words = (words_before - words_after).keys() - _SWITCH_WORDS
    return FileWrite(Edit(path, before, after), own=True, precious=bool(lost_words))


def secret_writes(store: SecretStore, values: Mapping[str, str | None]) -> Iterator[FileWrite]:
    """A value that is replaced or removed may be the user's only copy, so its backup never expires."""
    for name, value in values.items():
        if other := store.namesake(name):
            message = f"the secret {other} is stored already, and this disk cannot tell {name} from it"
            raise Failure(
                Code.CLASH, message, hint=f"Spell it {other}, or choose a name that differs in more than case."
            )
        path = look.realpath(store.path(name))
        edit = Edit(path, read(path), None if value is None else value.encode(), secret=True, private=True)
        if edit.before != edit.after:
            yield FileWrite(
                edit, private=True, mode=0o600, own=True, precious=edit.before is not None, is_one_value=True
            )


def check_writable(path: str) -> None:
    """A rename would get past a read-only file, so look at the file itself."""
    if look.exists(path) and not (look.is_writable(path) and look.stat(path).st_mode & 0o222):
        hint = "Make it writable, or change it where it is generated."
        raise Failure(Code.UNWRITABLE, "the file is read-only", path, hint=hint)


class FolderWrite(NamedTuple):
    """One path in a folder of skills to fill, or to empty."""

    path: str
    label: Label
    content: Content | None
    found: State | None
    """Its state when it was planned, as `probe` saw it."""
    probe: Probe
    whole: bool = False
    """All that is there goes, since none of it was ever ours."""
    precious: bool = False
    """See `FileWrite`. All that we know of in it is backed up, not only what changes."""
    own: bool = False

    @property
    def in_place(self) -> bool:
        """Whether only some files of a folder change, and any others stay."""
        return not self.whole and isinstance(self.found, FolderState | None) and isinstance(self.content, Tree | None)

    @property
    def files(self) -> Files:
        return self.content.files if isinstance(self.content, Tree) else {}

    @property
    def touched(self) -> set[str]:
        """The files that differ between what is there and what should be."""
        wanted, found = _files_state(state_of(self.content)), _files_state(self.found)
        return {name for name in {*wanted, *found} if wanted.get(name) != found.get(name)}

    @property
    def paths(self) -> list[str]:
        """Its own, and that of each file which it touches."""
        return [self.path, *(os.path.join(self.path, *name.split("/")) for name in self.touched)]

    def removes(self, path: str) -> bool:
        if not within(path, self.path):
            return False
        name = os.path.relpath(path, self.path).replace(os.sep, "/")
        return name not in self.files and (name in self.touched or not self.in_place)

    def occupants(self, names: Iterable[str]) -> set[str]:
        """The files and links of the folder that hold these names now."""
        from reconciler.engine.slot_folder import SlotFolder

        return set(filter(None, map(SlotFolder(self.path).occupant, names)))

    def to_write(self) -> Files:
        if not (self.found and self.in_place):
            return self.files
        touched = self.touched
        # A link that goes takes with it every file that was seen through it.
        cut = tuple(f"{occupant}/" for occupant in self.occupants(touched))
        return {name: file for name, file in self.files.items() if name in touched or f"{name}/".startswith(cut)}

    def edits(self) -> Iterator[Edit]:
        old = {name: read_file_in(self.path, name) for name in self._readable(_files_state(self.found))}
        old_files = {name: file for name, file in old.items() if file}
        private = private_names(self.files) | private_names(old_files)
        for name in sorted(self.touched):
            path = os.path.join(self.path, name)
            for edit in file_edits(path, old_files.get(name), self.files.get(name)):
                yield edit._replace(private=name in private)

    def _readable(self, names: Iterable[str]) -> Iterator[str]:
        paths = ((name, os.path.join(self.path, name)) for name in names if name in self.probe.names)
        return (name for name, path in paths if name not in self.probe.links and look.isfile(path))


def _files_state(state: State | None) -> Mapping[str, Digest]:
    return state if isinstance(state, FolderState) else {}


def own_folder_write(disk: Disk, path: str, name: str, files: Files, deleted: Iterable[str] = ()) -> FolderWrite | None:
    """Write these files into one of the user's own skills, and delete those. None if that changes nothing."""
    content = Tree(files)
    probe = Probe(names={*files, *deleted})
    found = probe.state(disk, path)
    if found == state_of(content):
        return None
    return FolderWrite(path, Label("", GLOBAL, Kind.SKILL, name), content, found, probe, precious=bool(found), own=True)


def unwritten_skills(writes: Iterable[FolderWrite]) -> UnwrittenSkills:
    """The files that these writes of skills will leave."""
    skills: dict[str, Files] = {}
    for write in writes:
        files = read_files(write.path, walk(write.path, NOT_PART_OF_A_SKILL)) if write.in_place else {}
        kept = {name: file for name, file in files.items() if name not in names_of(write.found)}
        skills[write.path] = kept | dict(write.files)
        if isinstance(write.content, Link):  # as good as a folder with a link to its text
            skills[write.path] = {SKILL_FILE: File.of_link(os.path.join("..", write.content.target, SKILL_FILE))}
    return skills


def file_edits(path: str, old: File | None, new: File | None) -> Iterator[Edit]:
    """How one file of a skill changes. A reviewer should also see that it has become executable."""
    before, after = (content_of(file) if file else None for file in (old, new))
    if before != after:
        yield Edit(path, before, after)
    modes = [b"executable\n" if file and file.executable else b"not executable\n" for file in (old, new)]
    if new and modes[0] != modes[1]:
        yield Edit(f"{path} (mode)", modes[0], modes[1], of_mode=True)
