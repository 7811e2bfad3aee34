"""The writing primitives. What appears under its real name is always whole."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from reconciler.claims.slots import Content
from reconciler.core.skills import File
from reconciler.disk import content_of, entries, is_real_folder

_WRITE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def draft_of(path: str) -> str:
    """Beside the file, so that a rename can replace it, under a name that no agent reads."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.skillmcp-draft")


def stage_of(root: str) -> str:
    """Where folders for this skill root are built: outside it, since agents watch it."""
    parent, name = os.path.split(root)
    outside = not os.path.ismount(root) and (os.access(parent, os.W_OK) or not os.path.exists(parent))
    return os.path.join(parent if outside else root, f".{name}.skillmcp-stage")


def create(path: str, data: bytes, mode: int, *, durable: bool = False) -> None:
    try:
        with open(os.open(path, _WRITE, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or path
        raise


def write_draft(path: str, data: bytes, *, private: bool, mode: int | None = None, draft: str | None = None) -> str:
    """Write the next version of a file beside it, with its mode and owner."""
    draft = draft or draft_of(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    remove(draft)
    old = os.stat(path) if os.path.exists(path) else None
    try:
        create(draft, data, 0o600 if old or private else 0o666, durable=True)
    except OSError as error:
        error.filename = path  # the name that the user knows
        raise
    if old:
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, old.st_uid, old.st_gid)
        os.chmod(draft, mode or stat.S_IMODE(old.st_mode))
    return draft


def replace(path: str, data: bytes, *, private: bool = False) -> None:
    try:
        os.replace(write_draft(path, data, private=private), path)
    except OSError:
        with suppress(OSError):
            remove(draft_of(path))
        raise


def write_files(folder: str, files: Mapping[str, File]) -> None:
    """Fill a new folder. Copies can be made again, so they are not synced to disk."""
    for subfolder in sorted({name.rpartition("/")[0] for name in files}):
        os.makedirs(os.path.join(folder, subfolder), exist_ok=True)
    for name, file in files.items():
        create(os.path.join(folder, name), content_of(file), 0o777 if file.executable else 0o666)


def place(path: str, content: Content) -> None:
    if isinstance(content, str):
        os.symlink(content, path, target_is_directory=os.name == "nt" and os.path.isdir(content))
    else:
        write_files(path, content)


def remove(path: str) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if is_real_folder(path):
        import shutil

        for folder, _, _ in os.walk(path):  # a backup, or a skill on its way out, may hold read-only folders
            if not os.access(folder, os.W_OK):
                os.chmod(folder, 0o700)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def remove_empty(folders: Iterable[str]) -> None:
    """Remove those of these folders that are empty, or hold only each other. None is reached through a link."""
    for folder in sorted(folders, reverse=True):
        if is_real_folder(folder) and not os.listdir(folder) and os.path.realpath(folder) == folder:
            os.rmdir(folder)


def clear_way(path: str) -> None:
    """Empty folders count as nothing, but a rename or a link cannot replace them."""
    if os.path.isdir(path) and not os.path.islink(path):
        remove_empty(folder for folder, _, _ in os.walk(path))


def names_in(folder: str) -> Iterator[str]:
    """Everything in a folder but folders, by name with `/`. Links are not followed."""
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from (f"{entry.name}/{name}" for name in names_in(entry.path))
        else:
            yield entry.name


def prune(folder: str, top: str) -> None:
    """Remove empty folders from `folder` up to and including `top`."""
    with suppress(OSError):
        while len(folder) >= len(top):
            os.rmdir(folder)
            folder = os.path.dirname(folder)
