"""Keeps a file of saved secrets out of git, with lines in the .gitignore beside it."""

import os

from reconciler.core.paths import within
from reconciler.disk.reading import read, read_text
from reconciler.disk.repositories import ignore_line
from reconciler.engine.baseline import Baseline
from reconciler.engine.files import draft_of
from reconciler.engine.writes import FileWrite, own_file_write
from reconciler.formats.text import Text


def ignore_file_for(path: str) -> str:
    return os.path.join(os.path.dirname(path), ".gitignore")


def ignoring(baseline: Baseline, path: str) -> list[FileWrite]:
    """An agent's folder may be linked into the dotfiles. The last line of the nearest ignore file has the last word."""
    folder, home = os.path.dirname(path), baseline.disk.real(baseline.machine.home)
    dotfiles = os.path.dirname(baseline.path)
    is_in_dotfiles = within(folder, dotfiles) and not within(home, dotfiles)
    if not (baseline.disk.repository(folder) or is_in_dotfiles):
        return []
    ignore_file = ignore_file_for(path)
    text = Text(read_text(ignore_file) or "")
    lines = [ignore_line(path, folder), ignore_line(draft_of(path), folder)]
    if text.body.splitlines()[-2:] == lines:
        return []
    added = text.spliced([(len(text.body), len(text.body), "".join(f"{line}\n" for line in lines))])
    return [own_file_write(ignore_file, read(ignore_file), (text.bom + added).encode())]
