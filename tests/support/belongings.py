"""What the user has written, and the checks that it is neither lost nor leaked."""

import os
import subprocess
from itertools import filterfalse

from support.lived_in import DOTFILES, REPOSITORY
from support.marks import is_aside, is_confidential, places_of_marks
from support.snapshots import JOURNAL, STATE, is_state, is_within

_STORE = f"{STATE}/secrets"


class Belongings:
    """Follows the user's marks from one snapshot to the next."""

    def __init__(self, home):
        self._home = home
        self._wanted = set()
        """The marks of which a lasting copy must remain."""
        self._written_in = {}
        """By mark, the files in which the user put it."""
        self._copied = set()
        """The marks that have been in several files at once, or that `import` has put in the private store."""
        self._readers = {}
        """By confidential mark, who could read any of those."""

    def note_hand_edit(self, before, after):
        """What users delete themselves, they no longer want."""
        old, new = places_of_marks(before), places_of_marks(after)
        self._wanted -= {mark for mark in old if len(new.get(mark, ())) < len(old[mark])}
        for mark, paths in new.items():
            if mark not in old:
                self._wanted.add(mark)
            for path in paths - old.get(mark, set()):
                self._written_in.setdefault(mark, set()).add(path)
                self._readers[mark] = self._readers.get(mark, 0) | after.readers(path)

    def note_purge(self, before, after):
        """Those whose lasting copy was purged may go."""
        for mark, paths in places_of_marks(before).items():
            if any(path not in after and _lasts(before, path) for path in paths):
                self._wanted.discard(mark)

    def check(self, before, after):
        old, new = places_of_marks(before), places_of_marks(after)
        for places in (old, new):
            self._copied |= {mark for mark, paths in places.items() if len(_outside_state(paths)) > 1}
            self._copied |= {mark for mark, paths in places.items() if any(is_within(one, _STORE) for one in paths)}
        for mark in sorted(self._wanted):
            assert any(_lasts(after, path) for path in new.get(mark, ())), f"lost: {mark} of {old.get(mark)}"
        ignores_have_changed = any(path.endswith(("/exclude", "/.gitignore")) for path in before.differences(after))
        for mark in filter(is_confidential, new):
            checked = set() if ignores_have_changed else old.get(mark, set())
            for path in new[mark] - checked - self._written_in.get(mark, set()):
                assert not self._is_exposed(path), f"leaked: {mark} into {path}"
            for path in new[mark]:
                more_readers = after.readers(path) & ~self._readers.get(mark, 0)
                assert not more_readers, f"more readable than its source: {mark} in {path}"

    def check_in_place(self, before, after):
        """For a command with no leave to overwrite: outside manifests, what was never copied stays in its file."""
        old, new = places_of_marks(before), places_of_marks(after)
        for mark in filterfalse(is_aside, old.keys() - self._copied):
            for path in _outside_state(old[mark] - new.get(mark, set())):
                assert path.endswith("skillmcp.yaml"), f"taken: {mark} from {path}"

    def _is_exposed(self, path):
        """Whether the file is one that must hold no secret, or one that `git add -A` would take."""
        if is_state(path):
            return not any(is_within(path, safe) for safe in (JOURNAL, f"{STATE}/unsaved", _STORE))
        if os.path.basename(path) in ("skillmcp.yaml", "skillmcp.lock"):
            return True
        for repository in (DOTFILES, REPOSITORY):
            if is_within(path, repository):
                try:
                    self._home.git(repository, "check-ignore", "--quiet", os.path.relpath(path, repository))
                except subprocess.CalledProcessError:
                    return True
        return False


def _outside_state(paths):
    return list(filterfalse(is_state, paths))


def _lasts(snapshot, path):
    """Whether the file stays until the user says otherwise, unlike a journal entry that will expire."""
    if not is_within(path, JOURNAL):
        return True
    entry = path.removeprefix(f"{JOURNAL}/").partition("/")[0]
    return f"{JOURNAL}/{entry}/.expires" not in snapshot
