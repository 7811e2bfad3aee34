"""Reverses an apply's edits of the user's own files: the manifest and the lock rule by rule, any other line by line."""

from contextlib import suppress

from reconciler.agents.registry import ROSTER
from reconciler.core import credentials
from reconciler.core.changes import Action, Change
from reconciler.core.claims import Claims
from reconciler.core.digests import sha256
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.paths import name_of, parent_of
from reconciler.core.problems import Code, Failure, Fix, Problem, located
from reconciler.core.skills import SKILL_FILE
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.baseline import Baseline
from reconciler.engine.git_ignore import ignore_file_for, ignoring
from reconciler.engine.journal import JournalEntry, JournalledFile
from reconciler.engine.writes import FileWrite, own_file_write, secret_writes
from reconciler.formats.merge import without_edit
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml
from reconciler.manifest.draft import Draft
from reconciler.manifest.load import load_manifest
from reconciler.manifest.lockfile import dump_pins, load_pins, lockfile_path, pin_changes
from reconciler.manifest.model import Manifest

_Rules = dict[Label, object]


class OwnFileReversal:
    """The writes that take one entry's edits back, and keep what has been written since."""

    def __init__(self, baseline: Baseline, entry: JournalEntry, claims: Claims) -> None:
        self._baseline, self._entry, self._overwrite = baseline, entry, claims.overwrite
        self._store = SecretStore(baseline.machine.state)
        self.writes: list[FileWrite] = []
        self.changes: list[Change] = []
        self._manifest_text = baseline.text
        for file in entry.files:
            if file.own and self._is_in_store(file.path):
                self._reverse_secret(file)
            elif file.own:
                self._reverse(file)
        for file in entry.files:
            if file.own and not self._is_in_store(file.path) and credentials.is_secret_file(name_of(file.path)):
                self._keep_ignored(file.path)
        self.manifest = self._load()
        """As it will be."""

    def _load(self) -> Manifest:
        baseline = self._baseline
        if self._manifest_text is None:
            return baseline.empty_manifest
        try:
            return load_manifest(self._manifest_text, baseline.path, ROSTER)
        except Failure:
            if self._manifest_text != baseline.text:
                raise
            return baseline.empty_manifest  # it is broken already, and this undo leaves it alone

    def _is_in_store(self, path: str) -> bool:
        return parent_of(path) == look.realpath(self._store.folder)

    def _versions(self, path: str) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The file before the entry, after it, and now."""
        journal, name = self._baseline.journal, self._entry.name
        copy = journal.copy_of(name, path)
        return read(copy) if copy else None, journal.written_to(name, path), read(path)

    def _reverse_secret(self, file: JournalledFile) -> None:
        before, _, now = self._versions(file.path)
        label = Label("", GLOBAL, Kind.SECRET, name_of(file.path))
        if now == before or file.after == (now and sha256(now)) or self._is_agreed(label):
            self.writes += secret_writes(self._store, {label.name: None if before is None else before.decode()})
        else:
            self._conflict(file.path, label, "this secret")

    def _reverse(self, file: JournalledFile) -> None:
        path = file.path
        before, after, now = self._versions(path)
        is_lockfile = path == look.realpath(lockfile_path(self._baseline.path))
        data = before  # it need not be text, since the entry may have repaired the file
        if now not in (before, after):
            with located(path):
                text = self._merged(path, is_lockfile, *(_text_of(path, one) for one in (before, after, now)))
            data = None if text is None else text.encode()
        if data == now:
            return
        write = own_file_write(path, now, data)
        if path == self._baseline.path:
            self._manifest_text = _text_of(path, data)
        elif is_lockfile:
            self.changes += pin_changes(self._baseline.pins, load_pins(_text_of(path, data), path), path)
            write = write._replace(precious=False)  # we generated it
        is_secret = credentials.is_secret_file(name_of(path))
        mode = file.mode if now is None else None
        if is_secret:
            mode = file.mode if data == before else 0o600
        self.writes.append(write._replace(edit=write.edit._replace(private=is_secret), mode=mode))

    def _keep_ignored(self, path: str) -> None:
        """A file of secrets stays out of git, unless it and its ignore file both go back to what they were."""
        writes, ignore_file = {write.edit.path: write for write in self.writes}, look.realpath(ignore_file_for(path))
        left = writes[path].edit.after if path in writes else read(path)
        copy = self._baseline.journal.copy_of(self._entry.name, path)
        if left is None or (ignore_file in writes and copy and left == read(copy)):
            return
        self.writes = [*ignoring(self._baseline, path), *(one for one in self.writes if one.edit.path != ignore_file)]

    def _merged(
        self, path: str, is_lockfile: bool, before: str | None, after: str | None, now: str | None
    ) -> str | None:
        """For a file that has been edited since."""
        if path == self._baseline.path and now is not None:
            return self._merged_manifest(before, after, now)
        if is_lockfile:
            return self._merged_lockfile(path, before, after, now)
        by_lines = None if now is None else without_edit(before or "", after or "", now)
        # What is left of a file that the entry started makes sense only if its lines stand alone.
        if by_lines is not None and (before is not None or name_of(path).startswith(".")):
            return by_lines
        return self._whole_or_nothing(path, before, now)

    def _merged_manifest(self, before: str | None, after: str | None, now: str) -> str:
        path = self._baseline.path
        draft = Draft(now, path)
        sides = [Draft(text, path).rules() if text else {} for text in (before, after, now)]
        for label, value in self._to_put_back(path, *sides).items():
            if value is None:
                draft.remove(label.layer, label.kind, label.name)
            else:
                draft.set(label.layer, label.kind, label.name, value)
        # Line by line, the rules get their comments, spelling and order back too.
        by_lines = without_edit(before, after, now) if before and after else None
        with suppress(Failure):
            if by_lines and Draft(by_lines, path).rules() == draft.rules():
                return by_lines
        if before and after and _agents_in(before) not in (_agents_in(after), _agents_in(now)):
            return self._whole_or_nothing(path, before, now) or now
        return draft.text

    def _merged_lockfile(self, path: str, *texts: str | None) -> str | None:
        before, after, now = (load_pins(text, path) for text in texts)
        sides: list[_Rules] = [
            {Label("", GLOBAL, Kind.SOURCE, name): pin for name, pin in pins.items()} for pins in (before, after, now)
        ]
        put_back = {label.name for label in self._to_put_back(path, *sides)}
        kept = {name: pin for name, pin in now.items() if name not in put_back}
        return dump_pins(kept | {name: pin for name, pin in before.items() if name in put_back})

    def _to_put_back(self, path: str, before: _Rules, after: _Rules, now: _Rules) -> _Rules:
        """The earlier value of each thing that the entry changed. None removes it."""
        values = {}
        for label in before | after:
            was, became, present = before.get(label), after.get(label), now.get(label)
            if was in (became, present):
                continue
            if present == became or self._is_agreed(label):
                values[label] = was
            else:
                self._conflict(path, label, str(label))
        return values

    def _whole_or_nothing(self, path: str, before: str | None, now: str | None) -> str | None:
        """For a file in which the entry's edit cannot be told from later ones."""
        name = name_of(parent_of(path)) if name_of(path) == SKILL_FILE else name_of(path)
        label = Label("", GLOBAL, Kind.SKILL, name)
        if self._is_agreed(label):
            return before
        self._conflict(path, label, "this file")
        return now

    def _is_agreed(self, label: Label) -> bool:
        source, _, name = label.name.rpartition("/")
        return self._overwrite.match(label) or self._overwrite.match(label._replace(name=name), source)

    def _conflict(self, path: str, label: Label, what: str) -> None:
        message = f"{what} has changed since apply {self._entry.number}"
        problem = Problem(Code.EDITED, message, path, remedies=(Fix.OVERWRITE.of(label.name),))
        self.changes.append(Change(Action.CONFLICT, label, path, problem=problem, show_path=True))


def _text_of(path: str, data: bytes | None) -> str | None:
    with located(path):
        return None if data is None else decode(data)


def _agents_in(text: str) -> object:
    """The one setting of a manifest that is no rule."""
    return Yaml(text, as_typed=True).data.get("agents")
