"""Slots that are a path in a skill root. One holds a link, or those of a folder's files that are ours to judge."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from reconciler.core.digests import Digest
from reconciler.core.skills import LINK_MARK, SKILL_FILE, File, Link
from reconciler.core.slots import Content, FolderState, Record, State, Tree
from reconciler.disk import look
from reconciler.disk.reading import HAS_MODES, folders_in, is_real_folder, names_in
from reconciler.disk.skill_files import READABLE_BY_OTHERS, read_file, who_may_enter
from reconciler.disk.view import Disk
from reconciler.engine.stores.observation import Observation

_STRAY = Digest("stray")
_TOO_OPEN = "+"
"""Ends the digest of a file that more people may read than may read its source."""


def state_of(content: Content | None) -> State | None:
    if content is None:
        return None
    if not isinstance(content, Tree):
        return content.digest
    if HAS_MODES:
        return FolderState({name: file.digest for name, file in content.files.items()}) or None
    return FolderState({name: Digest(file.digest.removesuffix("x")) for name, file in content.files.items()}) or None


def names_of(*states: State | None) -> set[str]:
    return {name for state in states if isinstance(state, FolderState) for name in state}


class Probe(NamedTuple):
    """What to look at in a slot's folder. Any other file is not ours, so a folder of only such files counts as nothing."""

    names: Collection[str] = ()
    links: Collection[str] = ()
    """The names that should be links. Any other is read through links, as an agent would read it."""
    modes: Mapping[str, int] = {}
    """For each private file, the permissions that it may have."""
    strays: bool = False
    """Other files count too, because the whole folder is about to give way."""
    known: Collection[State | None] = ()
    """The states that the slot is expected to have."""

    @staticmethod
    def of(content: Content | None, *states: State | None, also: Iterable[str] = ()) -> "Probe":
        """For a slot that should hold this content, and may hold any of these states."""
        if isinstance(content, Link) and not any(states):  # the commonest: a new link
            return Probe(set(also), strays=True, known=states)
        folders = [state for state in (state_of(content), *states) if isinstance(state, FolderState)]
        links = {name for state in folders for name, digest in state.items() if digest.endswith(LINK_MARK)}
        is_generated = isinstance(content, Tree) and content.folder_modes is None
        files = content.files if isinstance(content, Tree) and is_generated else {}
        modes = {name: file.mode for name, file in files.items() if ~file.mode & READABLE_BY_OTHERS}
        return Probe(
            names_of(*folders).union(also), links, modes, strays=isinstance(content, Link | File), known=states
        )

    def state(self, disk: Disk, path: str) -> State | None:
        try:
            mode = look.file_type(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        target = disk.link(path)
        if target is not None:
            # Our own links name a real path. One that came back from the journal is known by its very text.
            return Link(target).digest if Link(target).digest in self.known else Link(disk.real(path)).digest
        if stat.S_ISDIR(mode):
            return self._folder_state(path) or None
        file = read_file(path) if stat.S_ISREG(mode) else None
        return file.digest if file else _STRAY

    def _folder_state(self, folder: str) -> FolderState:
        state = FolderState()
        for name in self.links:
            if look.islink(path := os.path.join(folder, name)):
                state[name] = File.of_link(look.readlink(path)).digest
        behind_links = tuple(f"{name}/" for name in state)
        for name in _distinct(folder, self.names) if look.IGNORES_CASE else self.names:
            if name not in state and not name.startswith(behind_links) and (digest := self._file_state(folder, name)):
                state[name] = digest
        if self.strays:
            state.update({name: _STRAY for name in names_in(folder) if name not in state})
        return state

    def _file_state(self, folder: str, name: str) -> Digest | None:
        path = os.path.join(folder, name)
        file = read_file(path) if look.isfile(path) else None
        if not file:
            return _STRAY if look.islink(path) else None  # what it leads to may only be away
        is_too_open = name in self.modes and _readers(folder, name, file) & ~self.modes[name]
        return Digest(file.digest + _TOO_OPEN) if is_too_open else file.digest


def _distinct(folder: str, names: Collection[str]) -> Collection[str]:
    """When an update changes only a name's case or Unicode form, both spellings lead to the one file. Its own counts."""
    from reconciler.core.file_names import folded

    spellings = Counter(map(folded, names))
    there = set(names_in(folder)) if len(spellings) < len(names) else ()
    return [name for name in names if spellings[folded(name)] == 1 or name in there]


def _readers(folder: str, name: str, file: File) -> int:
    """Who else may read a file, given the folders on the way to it."""
    readers = file.mode & READABLE_BY_OTHERS
    for step in name.split("/"):
        readers &= who_may_enter(folder)
        folder = os.path.join(folder, step)
    return readers


def as_content(value: object) -> Content | None:
    """The value of a claim on a FOLDER slot."""
    assert isinstance(value, Link | Tree | File | None)
    return value


def probe_for(
    content: Content | None, record: Record | None, *, exact: bool = False, later: Record | None = None
) -> Probe:
    """Someone else's SKILL.md counts too, as do the files of a `later` record, unless only the `exact` ones named do."""
    states = (record.state, record.replacing) if record else ()
    if exact:
        return Probe.of(content, *states)
    return Probe.of(content, *states, later.state if later else None, also=[SKILL_FILE])


def observe_folder(disk: Disk, path: str, content: Content | None, record: Record | None, probe: Probe) -> Observation:
    found = probe.state(disk, path)
    return Observation(state_of(content), _as_recorded(record, found) if record else None, found)


def _as_recorded(record: Record, found: State | None) -> State | None:
    """After an interrupted apply, whatever that could have left counts as recorded."""
    content = found
    if isinstance(found, FolderState):
        content = FolderState({name: Digest(digest.removesuffix(_TOO_OPEN)) for name, digest in found.items()})
    if content == record.state:
        return found
    if record.replacing is None:
        return record.state
    return found if found == record.replacing or _is_between(content, record.state, record.replacing) else record.state


def _is_between(found: State | None, *states: State) -> bool:
    """Whether each file is as in one of the states."""
    folders = [state for state in states if isinstance(state, FolderState)]
    if not isinstance(found, FolderState):
        return False
    return all(any(found.get(name) == state.get(name) for state in folders) for name in names_of(found, *folders))


def saved_content(copy: str) -> Content:
    """What a copy in the journal holds, to be put back exactly."""
    if look.islink(copy):
        return Link(look.readlink(copy))
    if not is_real_folder(copy):
        return _saved_file(copy)
    modes = {}
    for folder in folders_in(copy):
        modes[os.path.relpath(folder, copy).replace(os.sep, "/")] = stat.S_IMODE(look.stat(folder).st_mode)
    return Tree({name: _saved_file(os.path.join(copy, name)) for name in names_in(copy, skip=())}, modes)


def _saved_file(path: str) -> File:
    if look.islink(path):
        return File.of_link(look.readlink(path))
    file = read_file(path)
    assert file
    return file._replace(mode=stat.S_IMODE(look.stat(path).st_mode))
