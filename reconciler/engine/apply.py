"""Carries out a plan.

Everything that can fail for want of space or permission is done first, under names that no agent
reads. Only renames follow. The ledger saved before them lists those names and accepts both the old
and the new state of each slot, so the next apply converges wherever this one stops.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

from reconciler.changes import Edit
from reconciler.claims.agent import AgentLock
from reconciler.disk import Disk, read, walk
from reconciler.engine import files, folders
from reconciler.engine.backups import Backup
from reconciler.engine.ledger import dump_ledger, ledger_path
from reconciler.engine.locks import agent_lock, own_lock
from reconciler.engine.plan import Plan
from reconciler.engine.writes import FolderWrite
from reconciler.errors import Failure, raise_all
from reconciler.model import SKILL_FILE

ATTEMPTS = 5
WATCHER_PAUSE = 0.6
"""An open dsh misses a skill that is swapped for another unless its name is gone this long."""


class _Stale(Exception):
    """Another program has written to this path since the plan read it."""


def apply(shown: Plan, replan: Callable[[], Plan]) -> str | None:
    """Returns the folder of backups, if anything needed one.

    If a file has changed since the plan was made, plan again, and go on only if that asks for
    nothing beyond what was shown.
    """
    if shown.idle:
        return None
    plan, state = shown, shown.context.machine.state
    os.makedirs(state, 0o700, exist_ok=True)
    backup, held = Backup(state), set[AgentLock]()
    with own_lock(os.path.join(state, "lock")), ExitStack() as locks:
        for _ in range(ATTEMPTS):
            for lock in sorted({*(write.lock for write in plan.files if write.lock), *plan.ledgers[0].locks} - held):
                locks.enter_context(agent_lock(lock))
                held.add(lock)
            try:
                _Applier(plan, backup, tuple(held)).run(release_locks=locks.close)
                return backup.folder
            except _Stale as stale:
                path, plan = str(stale), replan()
                raise_all(plan.conflicts)
                if not plan.facts <= shown.facts:
                    break
    raise Failure("changed since the plan was made", path, hint="Run the command again.")


class _Applier:
    def __init__(self, plan: Plan, backup: Backup, locks: tuple[AgentLock, ...]) -> None:
        self.plan, self.backup, self.locks = plan, backup, locks
        self.ledger = ledger_path(plan.context.machine)
        self.stages = {root: files.stage_of(root) for root in {os.path.dirname(w.path) for w in plan.folders}}
        self.drafts = [*self.stages.values(), *(files.draft_of(write.edit.path) for write in plan.files)]
        self.final = self.ledger + ".next"

    def run(self, release_locks: Callable[[], None]) -> None:
        plan, (before, during, after) = self.plan, self.plan.ledgers
        self._check_unchanged()
        self._sweep(before.drafts)
        if plan.files or plan.folders:
            files.replace(self.ledger, dump_ledger(during._replace(drafts=self.drafts, locks=self.locks)), private=True)
        try:
            files.write_draft(self.ledger, dump_ledger(after), private=True, draft=self.final)
            self._stage()
            for write in plan.files:
                self._check_file(write.edit)
        except BaseException:
            with suppress(OSError):
                self._roll_back()
            raise
        try:
            self._commit()
        finally:
            self._sweep(self.drafts)
        self._prune(set(during.folders) - set(after.folders))
        release_locks()
        os.replace(self.final, self.ledger)

    def _check_file(self, edit: Edit) -> None:
        if read(edit.path) != edit.before:
            raise _Stale(edit.path)

    def _check_unchanged(self) -> None:
        self._check_file(Edit(self.ledger, self.plan.ledger_read, None))
        for write in self.plan.files:
            self._check_file(write.edit)
        disk = Disk()
        for folder in self.plan.folders:
            names = folders.file_names(folder.found, folder.files)
            if folders.found_state(disk, folder.path, names) != folder.found:
                raise _Stale(folder.path)

    def _sweep(self, drafts: Iterable[str]) -> None:
        for draft in drafts:
            files.remove(draft)

    def _prune(self, unused: set[str]) -> None:
        for folder in sorted(unused, reverse=True):
            files.prune(folder, folder)

    def _roll_back(self) -> None:
        """Nothing has been renamed into place yet."""
        before, during, _ = self.plan.ledgers
        self._sweep([*self.drafts, self.final])
        self._prune(set(during.folders) - set(before.folders))
        if self.plan.ledger_read is None:
            files.remove(self.ledger)
        else:
            files.replace(self.ledger, self.plan.ledger_read)

    def _staged(self, write: FolderWrite, purpose: str = "new") -> str:
        root, name = os.path.split(write.path)
        return os.path.join(self.stages[root], purpose, name)

    def _stage(self) -> None:
        for edit, private, _, mode in self.plan.files:
            if edit.before is not None:
                self.backup.save_bytes(edit.path, edit.before)
            if edit.after is not None:
                files.write_draft(edit.path, edit.after, private=private, mode=mode)
        for root in {os.path.dirname(write.path) for write in self.plan.folders if write.content is not None}:
            os.makedirs(root, exist_ok=True)
        for root in self.stages:
            if not os.access(root, os.W_OK):
                raise Failure("cannot be written", root, hint="Check its permissions.")
        for write in self.plan.folders:
            found = write.found if write.in_place and write.found else {}
            changed = {name: file for name, file in write.files.items() if found.get(name) != file.digest}
            if changed:
                files.write_files(self._staged(write), changed)
            for name in found:
                if name in changed or name not in write.files:
                    self.backup.save(os.path.join(write.path, name))
            if write.found is not None and not write.in_place:
                self.backup.save(write.path)

    def _commit(self) -> None:
        # What a file will refer to comes before the file, and what it referred to goes after.
        arriving = [write for write in self.plan.folders if write.content is not None]
        if replaced := [write for write in arriving if write.found is not None and not write.in_place]:
            for write in replaced:
                self._take_away(write)
            time.sleep(WATCHER_PAUSE)
        for write in arriving:
            self._bring(write)
        for edit in (write.edit for write in self.plan.files):
            self._check_file(edit)  # as late as can be, for writers that take no lock
            if edit.after is None:
                os.unlink(edit.path)
            else:
                os.replace(files.draft_of(edit.path), edit.path)
        for write in self.plan.folders:
            if write.content is None:
                only_ours = not write.in_place or all(name in write.found for name, _ in walk(write.path))
                (self._take_away if only_ours else self._remove_files)(write)

    def _take_away(self, write: FolderWrite) -> None:
        if not isinstance(write.found, dict):
            os.unlink(write.path)
            return
        os.makedirs(os.path.dirname(away := self._staged(write, "old")), exist_ok=True)
        os.rename(write.path, away)

    def _remove_files(self, write: FolderWrite) -> None:
        """Remove those of our files that are no longer wanted. Files that came later stay."""
        for name in sorted(write.found or (), key=lambda name: name != SKILL_FILE):
            if name not in write.files:
                os.unlink(path := os.path.join(write.path, name))
                files.prune(os.path.dirname(path), write.path + os.sep)

    def _bring(self, write: FolderWrite) -> None:
        if write.found is None and os.path.isdir(write.path):
            files.prune(write.path, write.path)
        if isinstance(write.content, str):
            files.place(write.path, write.content)
        elif not os.path.lexists(write.path):
            os.rename(self._staged(write), write.path)
        else:
            # File by file, which an open agent notices, and SKILL.md last.
            self._remove_files(write)
            for name, staged in sorted(walk(self._staged(write)), key=lambda item: item[0] == SKILL_FILE):
                os.makedirs(os.path.dirname(path := os.path.join(write.path, name)), exist_ok=True)
                os.replace(staged, path)
