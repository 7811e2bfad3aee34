"""Carries out a plan.

Everything that can fail for want of space or permission is done first, under names that no agent
reads, and the journal entry with its backups is published. Only renames follow. The ledger saved
before them lists those names and accepts both the old and the new state of each slot, so the next
apply converges wherever this one stops.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from reconciler.core.changes import Edit
from reconciler.core.problems import Code, Failure, raise_all
from reconciler.disk import look
from reconciler.disk.reading import missing_folders, read
from reconciler.disk.view import Disk
from reconciler.engine import files
from reconciler.engine.folder_writer import FolderWriter
from reconciler.engine.journal import Journal, NewEntry, number_of
from reconciler.engine.journalling import journal_plan
from reconciler.engine.ledger_format import dump_ledger, ledger_path
from reconciler.engine.mutexes import HeldMutexes, own_mutex
from reconciler.engine.plan import Plan
from reconciler.engine.writes import FolderWrite

ATTEMPTS = 5


class Applied(NamedTuple):
    """What an apply has left in the journal."""

    number: int | None = None
    """Its entry. None if it changed nothing that anyone could see."""
    backup: str | None = None
    """That entry's folder, if it holds something that the user wrote."""


class _Stale(Exception):
    """Another program has written to this path since the plan read it."""


def apply_plan(shown: Plan, command: str, replan: Callable[[], Plan]) -> Applied:
    """If a file has changed since the plan was made, plan again, and go on only if that asks for nothing new."""
    if shown.is_idle:
        return Applied()
    plan, path = shown, ""
    files.make_state_folder(shown.machine.state)
    with own_mutex(os.path.join(shown.machine.state, "lock")), HeldMutexes() as held:
        for _ in range(ATTEMPTS):
            try:
                return Applied() if plan.is_idle else _Applier(plan, command, held).run()
            except _Stale as stale:
                path, plan = str(stale), replan()
            raise_all(plan.report.conflicts)
            if not plan.asks_no_more_than(shown):
                break
    raise Failure(Code.STALE, "changed since the plan was made", path, hint="Run the command again.")


class _Applier:
    """One attempt at a plan."""

    def __init__(self, plan: Plan, command: str, held: HeldMutexes) -> None:
        self.plan, self.command, self.held = plan, command, held
        self.journal = Journal(plan.machine)
        self.entry = NewEntry(self.journal)
        self.is_journalled = bool(plan.steps or plan.files or plan.folders or plan.undoes)
        self.during, self.after = (
            one.with_backup(self.entry.name) for one in (plan.ledgers.during, plan.ledgers.after)
        )
        self.ledger_path = ledger_path(plan.machine)
        self.next_ledger = self.ledger_path + ".next"
        self.files = [write for write in plan.files if not write.done]
        self.folders = FolderWriter(plan.folders)
        self.drafts = [*self.folders.stages, *(files.draft_of(write.edit.path) for write in self.files)]
        self.created = missing_folders([*self.drafts, *(write.path for write in self.folders.arriving)])
        mutexes = {*plan.ledgers.before.mutexes, *(write.mutex for write in self.files if write.mutex)}
        # An agent cannot be writing in a folder that is not there.
        self.mutexes = tuple(sorted(mutex for mutex in mutexes if look.isdir(os.path.dirname(mutex.path))))

    def run(self) -> Applied:
        _check_file(self.ledger_path, self.plan.ledgers.read_from)
        _check_folders(self.plan.folders)
        self._sweep(self.plan.ledgers.before.drafts)
        if self.drafts:
            intent = self.during._replace(pending=self.entry.name, drafts=tuple(self.drafts), mutexes=self.mutexes)
            files.replace(self.ledger_path, dump_ledger(intent), private=True)
        self._prepare()
        try:
            self._commit()
            self._finish()
        except BaseException:
            with suppress(OSError):
                self._sweep([*self.drafts, self.next_ledger])
            raise
        if not self.is_journalled:
            return Applied()
        backup = self.journal.folder(self.entry.name) if self.entry.holds_users_bytes else None
        return Applied(number_of(self.entry.name), backup)

    def _sweep(self, drafts: Iterable[str]) -> None:
        for draft in drafts:
            files.remove(draft)

    def _prepare(self) -> None:
        """All that comes before the first rename. If it fails, nothing has happened."""
        try:
            self._stage()
            self.held.take(self.mutexes)
            for write in self.files:
                _check_file(write.edit.path, write.edit.before)
            _check_folders(write for write in self.plan.folders if write.found is not None)
        except BaseException:
            with suppress(OSError):
                self._sweep([*self.drafts, self.next_ledger])
                self.entry.discard()
                files.remove_empty(self.created)
                files.replace(self.ledger_path, self.plan.ledgers.read_from, private=True)
            raise

    def _stage(self) -> None:
        files.remove(self.next_ledger)
        if ledger := dump_ledger(self.after):
            files.write_draft(self.ledger_path, ledger, private=True, draft=self.next_ledger)
        for write in self.files:
            if write.edit.after is not None:
                files.write_draft(write.edit.path, write.edit.after, private=write.private, mode=write.mode)
            else:
                files.wait_until_closed(write.edit.path)
        self.folders.stage()
        if self.is_journalled:
            journal_plan(self.entry, self.plan, self.command, self.after, self.created)

    def _commit(self) -> None:
        """What a file will refer to comes before the file, and what it referred to goes after."""
        files.mark(self.plan.marks)
        self.folders.bring_all()
        for write in self.files:
            if not write.own:
                _commit_file(write.edit)
        self.held.close()
        self.folders.remove_all()
        self.folders.delete_taken_away()
        self._sweep(self.folders.stages)
        files.remove_empty(set(self.during.folders) - set(self.after.folders))
        self._sweep(self.plan.discards)
        self.journal.purge(self.plan.purges)
        self.journal.drop_expired()

    def _finish(self) -> None:
        """The user's own files go last, so that a command which fails leaves them as they were."""
        with ExitStack() as on_failure:
            for edit in (write.edit for write in self.files if write.own):
                _commit_file(edit)
                on_failure.callback(files.replace, edit.path, edit.before, private=edit.secret or edit.private)
            files.remove_empty(set(self.plan.prunes) - set(self.after.folders))
            if look.exists(self.next_ledger):
                files.rename(self.next_ledger, self.ledger_path)
            else:
                files.remove(self.ledger_path)
            on_failure.pop_all()


def _check_file(path: str, expected: bytes | None) -> None:
    if read(path) != expected:
        raise _Stale(path)


def _check_folders(writes: Iterable[FolderWrite]) -> None:
    disk = Disk()
    for write in writes:
        if write.probe.state(disk, write.path) != write.found:
            raise _Stale(write.path)


def _commit_file(edit: Edit) -> None:
    _check_file(edit.path, edit.before)  # as late as can be, for writers that take no lock
    if edit.after is None:
        files.unlink(edit.path)
    else:
        files.commit_draft(files.draft_of(edit.path), edit.path)
