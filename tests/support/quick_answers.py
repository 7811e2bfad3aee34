"""Keeps and asks for quick answers in this process, and checks them against the full path."""

import builtins
import marshal
import os
import sys
import time
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from unittest import mock

from reconciler.cli import main, remember, replay

_READING_CALLS = ("stat", "lstat", "readlink", "open", "scandir", "listdir", "access")


def let_the_clock_tick():
    """A file that is as new as the run is not trusted."""
    time.sleep(0.025)


class QuickAnswer:
    """The quick answer to one command line."""

    def __init__(self, home, *words):
        self.home, self.words = home, [str(word) for word in words]

    @contextmanager
    def _as_that_process(self):
        arguments = mock.patch.object(sys, "argv", ["skillmcp", *self.words])
        with mock.patch.dict(os.environ, self.home.env, clear=True), chdir(self.home.cwd), arguments:
            yield

    def kept(self):
        """As stdout and stderr, or None if the full path would run."""
        with self._as_that_process():
            said = replay.kept_answer()
        if said is None:
            return None
        return tuple("".join(f"{text}\n" for is_error, text in said if is_error == wanted) for wanted in (False, True))

    def check(self):
        """Returns whether there is a quick answer."""
        kept = self.kept()
        if kept:
            before = self.home.snapshot(times=True, skip=(".cache",))
            assert self.home.run(*self.words) == (0, *kept), f"the quick answer differs: {kept}"
            assert self.home.snapshot(times=True, skip=(".cache",)) == before, "the full path writes"
        return bool(kept)

    def keep(self):
        """Take the full path as the installed command does, and check that it read nothing past the trail."""
        with (
            self._as_that_process(),
            mock.patch("support.home.invoke", partial(main.invoke, remembers=True)),
            # The tests have loaded far more than a plan does.
            mock.patch.multiple(remember, _READ_PAST_THE_TRAIL=frozenset(), _own_code=list),
            _watching_reads() as read,
        ):
            self.home.run(*self.words)
        if self.kept():
            self._check_the_trail_covers(read)

    def trail(self):
        """The paths that were asked about, and those that were read or listed."""
        with self._as_that_process(), open(replay.answer_path(), "rb") as file:
            targets, entries, contents = (paths for paths, _ in marshal.load(file)[2])
        return targets + entries, contents

    def _check_the_trail_covers(self, read):
        asked, contents = ({_in_real_folder(path) for path in paths} for paths in self.trail())
        listed = {os.path.realpath(path) for path in contents}
        answers = str(self.home / ".cache/skillmcp/answers")
        for call, path in read:
            is_for_the_answer = answers.startswith(path) or path.startswith(answers)
            if is_for_the_answer or not path.startswith(str(self.home.path)):
                continue
            path = _in_real_folder(path)
            is_covered = path in contents
            if call not in ("open", "scandir", "listdir"):
                is_covered |= path in asked or os.path.dirname(path) in listed
            assert is_covered, f"{call} left no mark on the trail: {path}"


def _in_real_folder(path):
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


@contextmanager
def _watching_reads():
    read = set()

    def watched(name, real):
        def call(path, *arguments, **options):
            if isinstance(path, str):
                read.add((name, path))
            return real(path, *arguments, **options)

        return call

    with ExitStack() as stack:
        for owner, name in (*((os, name) for name in _READING_CALLS), (builtins, "open")):
            stack.enter_context(mock.patch.object(owner, name, watched(name, getattr(owner, name))))
        yield read
