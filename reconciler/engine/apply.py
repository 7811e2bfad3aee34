"""Carries out a plan.

Everything that can fail for want of space or permission is done first, under names that no agent
reads. Only renames follow. The ledger saved before them lists those names and accepts both the old
and the new state of each slot, so the next apply converges wherever this one stops.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

from reconciler.claims.agent import AgentLock
from reconciler.core.changes import Edit
from reconciler.core.problems import Code, Failure, raise_all
from reconciler.core.skills import SKILL_FILE
from reconciler.disk import Disk, read
from reconciler.engine import files, folders
from reconciler.engine.backups import Backup
from reconciler.engine.ledger import dump_ledger, ledger_path
from reconciler.engine.locks import agent_lock, own_lock
from reconciler.engine.plan import Plan
from reconciler.engine.slot_folder import SlotFolder
from reconciler.engine.writes import FolderWrite, missing_folders

ATTEMPTS = 5
WATCHER_PAUSE = 0.6
"""An open dsh misses a skill that is swapped for another unless its name is gone this long."""


class _Stale(Exception):
    """Another program has written to this path since the plan read it."""


class _AgentLocks(ExitStack):
    """The agents' locks that we hold. They are taken late, since dsh waits only two seconds for one."""

    def __init__(self) -> None:
        super().__init__()
        self._held: set[AgentLock] = set()

    def take(self, locks: Iterable[AgentLock]) -> None:
        for lock in sorted(set(locks) - self._held):
            self.enter_context(agent_lock(lock))
            self._held.add(lock)
            self.callback(self._held.remove, lock)


def apply(shown: Plan, replan: Callable[[], Plan]) -> str | None:
    """Returns the folder of backups, if anything needed one.

    If a file has changed since the plan was made, plan again, and go on only if that asks for
    nothing beyond what was shown.
    """
    plan, state = shown, shown.context.machine.state
    os.makedirs(state, 0o700, exist_ok=True)
    with own_lock(os.path.join(state, "lock")), _AgentLocks() as held:
        for _ in range(ATTEMPTS):
            if plan.idle:
                return None
            try:
                return _Applier(plan, held).run()
            except _Stale as stale:
                path, plan = str(stale), replan()
                raise_all(plan.conflicts)
                if not plan.facts <= shown.facts:
                    break
    raise Failure(Code.SYSTEM_ERROR, "changed since the plan was made", path, hint="Run the command again.")


class _Applier:
    def __init__(self, plan: Plan, held: _AgentLocks) -> None:
        self.plan, self.held = plan, held
        self.before, self.during, self.after = plan.ledgers
        self.backup = Backup(plan.context.machine.state)
        self.ledger = ledger_path(plan.context.machine)
        self.final = self.ledger + ".next"
        self.arriving = [write for write in plan.folders if write.content is not None]
        self.stages = {root: files.stage_of(root) for root in _roots(plan.folders)}
        self.drafts = [*self.stages.values(), *(files.draft_of(write.edit.path) for write in plan.files)]
        self.created = missing_folders([*self.drafts, *(write.path for write in self.arriving)])
        # An agent cannot be writing in a folder that is not there.
        locks = {*self.before.locks, *(write.lock for write in plan.files if write.lock)}
        self.locks = [lock for lock in locks if os.path.isdir(os.path.dirname(lock.path))]

    def run(self) -> str | None:
        _check_file(Edit(self.ledger, self.plan.ledger_read, None))
        _check_folders(self.plan.folders)
        self._sweep(self.before.drafts)
        if self.drafts:
            intent = self.during._replace(drafts=self.drafts, locks=self.locks)
            files.replace(self.ledger, dump_ledger(intent), private=True)
        self._prepare()
        try:
            self._commit()
            self._finish()
        except BaseException:
            with suppress(OSError):
                self._sweep([*self.drafts, self.final])
            raise
        return self.backup.folder

    def _sweep(self, drafts: Iterable[str]) -> None:
        for draft in drafts:
            files.remove(draft)

    def _prepare(self) -> None:
        """All that comes before the first rename. If it fails, nothing has happened."""
        try:
            files.write_draft(self.ledger, dump_ledger(self.after), private=True, draft=self.final)
            self._stage_files()
            self._stage_folders()
            self.held.take(self.locks)
            for write in self.plan.files:
                _check_file(write.edit)
            _check_folders(write for write in self.plan.folders if write.found is not None)
        except BaseException:
            with suppress(OSError):
                self._sweep([*self.drafts, self.final])
                self.backup.discard()
                files.remove_empty(self.created)
                _put(self.ledger, self.plan.ledger_read)
            raise

    def _stage_files(self) -> None:
        for write in self.plan.files:
            path, before, after, *_ = write.edit
            if before is not None:
                self.backup.save_bytes(path, before)
            if after is not None:
                files.write_draft(path, after, private=write.private, mode=write.mode)

    def _stage_folders(self) -> None:
        for root in _roots(self.arriving):
            os.makedirs(root, exist_ok=True)
        for root in self.stages:
            if not os.access(root, os.W_OK):
                raise Failure(Code.SYSTEM_ERROR, "cannot be written", root, hint="Check its permissions.")
        for write in self.plan.folders:
            if changed := write.changed:
                files.write_files(self._staged(write), changed)
            if write.in_place:
                for name in write.displaced:
                    self.backup.save(os.path.join(write.path, name))
            elif write.found is not None:
                self.backup.save(write.path)

    def _staged(self, write: FolderWrite, purpose: str = "new") -> str:
        root, name = os.path.split(write.path)
        return os.path.join(self.stages[root], purpose, name)

    def _commit(self) -> None:
        """What a file will refer to comes before the file, and what it referred to goes after."""
        if replaced := [write for write in self.arriving if write.found is not None and not write.in_place]:
            for write in replaced:
                self._take_away(write)
            time.sleep(WATCHER_PAUSE)
        for write in self.arriving:
            self._bring(write)
        for file in self.plan.files:
            if not file.own:
                _commit_file(file.edit)
        self.held.close()
        for write in self.plan.folders:
            if write.content is None:
                holds_more = write.in_place and any(name not in write.found for name in files.names_in(write.path))
                (self._remove_files if holds_more else self._take_away)(write)
        self._sweep(self.stages.values())
        files.remove_empty(set(self.during.folders) - set(self.after.folders))
        self.backup.drop_oldest()

    def _finish(self) -> None:
        """The user's own files go last, so that a command which fails leaves them as they were."""
        with ExitStack() as undo:
            for edit in (write.edit for write in self.plan.files if write.own):
                _commit_file(edit)
                undo.callback(_put, edit.path, edit.before)
            os.replace(self.final, self.ledger)
            undo.pop_all()

    def _take_away(self, write: FolderWrite) -> None:
        if not isinstance(write.found, dict):
            os.unlink(write.path)
            return
        os.makedirs(os.path.dirname(away := self._staged(write, "old")), exist_ok=True)
        os.rename(write.path, away)

    def _remove_files(self, write: FolderWrite) -> None:
        """Remove those of our files that are no longer wanted, SKILL.md first. Files that came later stay."""
        for name in sorted(write.found or (), key=lambda name: name != SKILL_FILE):
            if name not in write.files:
                SlotFolder(write.path).remove(name)

    def _bring(self, write: FolderWrite) -> None:
        if isinstance(write.content, str):
            try:
                files.place(write.path, write.content)
            except FileExistsError:
                files.clear_way(write.path)
                files.place(write.path, write.content)
        elif not os.path.lexists(write.path):
            os.rename(self._staged(write), write.path)
        else:
            # File by file, which an open agent notices, and SKILL.md last.
            staged = sorted(files.names_in(self._staged(write)), key=lambda name: name == SKILL_FILE)
            self._remove_files(write)
            for name in staged:
                SlotFolder(write.path).put(name, os.path.join(self._staged(write), name))


def _roots(writes: Iterable[FolderWrite]) -> set[str]:
    return {write.path.rpartition(os.sep)[0] for write in writes}


def _check_file(edit: Edit) -> None:
    if read(edit.path) != edit.before:
        raise _Stale(edit.path)


def _check_folders(writes: Iterable[FolderWrite]) -> None:
    disk = Disk()
    for write in writes:
        if folders.found_state(disk, write.path, folders.file_names(write.found, write.files)) != write.found:
            raise _Stale(write.path)


def _commit_file(edit: Edit) -> None:
    _check_file(edit)  # as late as can be, for writers that take no lock
    if edit.after is None:
        os.unlink(edit.path)
    else:
        os.replace(files.draft_of(edit.path), edit.path)


def _put(path: str, data: bytes | None) -> None:
    if data is None:
        files.remove(path)
    else:
        files.replace(path, data)
