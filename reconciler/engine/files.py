"""The writing primitives. What appears under its real name is always whole."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from reconciler.core.skills import LITTER, File, Link
from reconciler.core.slots import Content
from reconciler.disk import look
from reconciler.disk.reading import folders_in, is_real_folder, list_folder, read
from reconciler.disk.skill_files import content_of

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)

if sys.platform == "win32":
    from reconciler.core.file_names import why_unwritable
    from reconciler.disk import in_use, windows


def rename(path: str, new_path: str) -> None:
    """A file that is there is replaced."""
    _change(os.replace, path, new_path)


def unlink(path: str) -> None:
    """Remove a file, a link or a junction."""
    _change(os.unlink, path)


def _change(change: Callable[..., object], *paths: str) -> None:
    """The last path is the one that goes."""
    if sys.platform == "win32":
        _allow_deletion(paths[-1])
        in_use.patiently(change, *paths)
    else:
        change(*paths)


def _allow_deletion(path: str) -> None:
    """Windows deletes nothing that is read-only, as git's objects are."""
    if os.path.lexists(path) and not look.islink(path) and not os.lstat(path).st_mode & stat.S_IWUSR:
        os.chmod(path, 0o700)


def wait_until_closed(path: str) -> None:
    """For a file that is to be replaced or removed. Only Windows minds if another program has it open."""
    if sys.platform == "win32":
        in_use.wait_until_closed(path)


def draft_of(path: str) -> str:
    """Beside the file, so that a rename can replace it, under a name that no agent reads."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.skillmcp-draft")


def stage_of(root: str) -> str:
    """Where folders for this skill root are built: outside it, since agents watch it."""
    parent, name = os.path.split(root)
    outside = not os.path.ismount(root) and (os.access(parent, os.W_OK) or not os.path.exists(parent))
    return os.path.join(parent if outside else root, f".{name}.skillmcp-stage")


def make_state_folder(folder: str) -> None:
    """Our state holds copies of secrets, and a home may be a git repository."""
    os.makedirs(folder, 0o700, exist_ok=True)
    ignore = os.path.join(folder, ".gitignore")
    if not read(ignore):
        with open(ignore, "wb") as file:
            file.write(b"*\n")


def mark(paths: Iterable[str]) -> None:
    """Create empty, private files."""
    for path in paths:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with suppress(FileExistsError):
            create(path, b"", 0o600)


def create(path: str, data: bytes, mode: int, *, durable: bool = False) -> None:
    try:
        with open(os.open(path, _NEW_FILE, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or path
        raise


def write_draft(path: str, data: bytes, *, private: bool, mode: int | None = None, draft: str | None = None) -> str:
    """Write the next version of a file beside it. It gets the file's owner, and its mode unless one is given."""
    draft = draft or draft_of(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    remove(draft)
    old = os.stat(path) if os.path.exists(path) else None
    wait_until_closed(path)
    try:
        create(draft, data, 0o600 if old or private or mode else 0o666, durable=True)
    except OSError as error:
        error.filename = path  # the name that the user knows
        raise
    if old and hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(draft, old.st_uid, old.st_gid)
    if mode := mode or (old and stat.S_IMODE(old.st_mode)):
        os.chmod(draft, mode)
    return draft


def commit_draft(draft: str, path: str) -> None:
    """Give the file its draft's content: by a rename, unless the file has a second name or is a mount point."""
    if not (os.path.exists(path) and os.stat(path).st_nlink > 1):
        try:
            return rename(draft, path)
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.EXDEV):
                raise
    _overwrite(path, read(draft) or b"")
    if os.stat(path).st_mode != os.stat(draft).st_mode:
        os.chmod(path, stat.S_IMODE(os.stat(draft).st_mode))
    return unlink(draft)


def _overwrite(path: str, data: bytes) -> None:
    """Every format that we write allows blank lines at the end, so the file is valid after each of these steps."""
    with open(path, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(b"\n" * (len(data) - size))  # if the disk is full, this is what fails
        file.seek(0)
        file.write(data.ljust(size, b"\n"))
        file.truncate(len(data))
        os.fsync(file.fileno())


def replace(path: str, data: bytes | None, *, private: bool = False) -> None:
    """Write a file in one step, or remove it for None."""
    if data is None:
        remove(path)
        return
    try:
        commit_draft(write_draft(path, data, private=private), path)
    except OSError:
        with suppress(OSError):
            remove(draft_of(path))
        raise


def place(path: str, content: Content) -> None:
    """Create a link, a file or a folder. Copies can be made again, so they are not synced to disk."""
    if isinstance(content, Link):
        _place_link(path, content.target)
    elif isinstance(content, File):
        _place_file(path, content, exact=True)
    else:
        if sys.platform == "win32" and (reason := why_unwritable(content.files, "windows")):
            raise OSError(errno.EINVAL, reason, path)  # `c:x` would lead out of the folder
        os.makedirs(path, exist_ok=True)
        for folder in sorted({name.rpartition("/")[0] for name in content.files} - {""}):
            os.makedirs(os.path.join(path, folder), exist_ok=True)
        # Links go last, since Windows must be told whether each leads to a folder.
        for name, file in sorted(content.files.items(), key=lambda item: isinstance(item[1].content, Link)):
            _place_file(os.path.join(path, name), file, exact=content.folder_modes is not None)


def _place_link(path: str, target: str) -> None:
    if sys.platform == "win32":
        windows.make_link(target, path)
    else:
        os.symlink(target, path)


def _place_file(path: str, file: File, *, exact: bool) -> None:
    if isinstance(file.content, Link):
        place(path, file.content)
        return
    create(path, content_of(file), file.mode & (0o777 if file.executable else 0o666))
    if exact:
        os.chmod(path, file.mode)


def copy_exactly(path: str, copy: str) -> int:
    """Copy a file, a link or a folder with its modes, following no link. Returns the bytes copied."""
    status = os.lstat(path)
    if is_real_folder(path):
        os.makedirs(copy, exist_ok=True)
        size = sum(copy_exactly(entry.path, os.path.join(copy, entry.name)) for entry in list_folder(path))
        os.chmod(copy, stat.S_IMODE(status.st_mode))
        return size
    if stat.S_ISREG(status.st_mode):
        import shutil

        shutil.copy2(path, copy)
    elif stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode):
        place(copy, Link(look.readlink(path)))
    return status.st_size  # a pipe or a socket holds nothing to copy


def remove(path: str) -> None:
    """Remove a file, a link or a whole folder, if it is there. No link is followed."""
    if is_real_folder(path):
        import shutil

        for folder in folders_in(path):  # a backup, or a skill on its way out, may hold read-only things
            _allow_emptying(folder)
        _change(shutil.rmtree, path)
    elif os.path.lexists(path):
        unlink(path)


def _allow_emptying(folder: str) -> None:
    if sys.platform == "win32":
        for entry in list_folder(folder):
            _allow_deletion(entry.path)
    elif not os.access(folder, os.R_OK | os.W_OK):
        os.chmod(folder, 0o700)


def remove_empty(folders: Iterable[str]) -> None:
    """Remove those of these folders that are empty, or hold only each other. None is reached through a link."""
    for folder in sorted(folders, reverse=True):
        if is_real_folder(folder) and not os.listdir(folder) and os.path.realpath(folder) == folder:
            _change(os.rmdir, folder)


def clear_way(path: str) -> None:
    """Empty folders and litter count as nothing, but a rename or a link cannot replace them."""
    folders = list(folders_in(path)) if is_real_folder(path) else []
    for litter in (os.path.join(folder, name) for folder in folders for name in LITTER):
        if os.path.isfile(litter):
            unlink(litter)
    remove_empty(folders)
