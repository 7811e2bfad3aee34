"""Keeps what a run with nothing to do has said, with its trail, for `replay`."""

import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from reconciler.cli.replay import Said, answer_path, digest_of_variables
from reconciler.core.modules import listed_folders
from reconciler.disk import trail
from reconciler.disk.cache import store
from reconciler.disk.stamps import Stamp
from reconciler.disk.timestamps import are_reliable
from reconciler.disk.trail import Trail

MAX_ANSWERS = 32
"""There is one for each way of typing the command, in each folder."""
_READ_PAST_THE_TRAIL = frozenset(("socket", "subprocess", "dulwich"))


def remember(said: Said) -> None:
    """Does nothing unless the trail can be trusted."""
    for path in _own_code():
        trail.note_content(path)
    walked = trail.finish()
    if not walked or not _READ_PAST_THE_TRAIL.isdisjoint(sys.modules):
        return
    if not are_reliable(list(_stamps_on(walked)), walked.started_ns):
        return
    targets = {path: answer for path, answer in walked.targets.items() if path not in walked.contents}
    entries = {path: answer for path, answer in walked.entries.items() if not walked.covers_entry(path)}
    asked = [(list(answers), list(answers.values())) for answers in (targets, entries, walked.contents)]
    names = sorted(walked.variables)
    with suppress(OSError):
        path = answer_path()
        store(path, marshal.dumps((names, digest_of_variables(names), asked, said)))
        _drop_oldest(os.path.dirname(path))


def _own_code() -> Iterator[str]:
    """An upgrade of skillmcp, of a library or of Python may change the answer."""
    standard = {*sys.stdlib_module_names, "__main__"}
    modules = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] not in standard)
    yield from filter(None, (getattr(module, "__file__", None) for module in modules))
    yield from listed_folders
    yield sys.executable


def _stamps_on(walked: Trail) -> Iterator[Stamp]:
    for answer in walked.contents.values():
        yield from (cast(Stamp, one) for one in cast(tuple[object, ...], answer) if isinstance(one, tuple))


def _drop_oldest(folder: str) -> None:
    answers = sorted(os.scandir(folder), key=lambda one: one.stat().st_mtime_ns)
    for answer in answers[:-MAX_ANSWERS]:
        os.unlink(answer.path)
