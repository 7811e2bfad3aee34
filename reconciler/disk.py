"""Reading the file system. A `Disk` remembers what it saw, so one plan sees one state."""

import errno
import os
import stat
from collections.abc import Collection, Iterator

from reconciler.core.digests import file_digest
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata
from reconciler.formats.frontmatter import read_head
from reconciler.formats.text import decode

MAX_FILE_BYTES = 256 * 2**20
MAX_SKILL_FILES = 20_000
MAX_SKILL_BYTES = 512 * 2**20
_JUNCTION = 0xA0000003
HAS_MODES = os.name != "nt"
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe must not hang us


def read_with_mode(path: str) -> tuple[bytes, int] | None:
    """None if nothing is there. Any other failure is an error, never "empty"."""
    try:
        descriptor = os.open(path, _READ)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Failure(Code.UNREADABLE, "not a regular file", path, hint="Move it out of the way.")
            if status.st_size > MAX_FILE_BYTES:
                raise Failure(
                    Code.UNREADABLE, f"larger than {MAX_FILE_BYTES >> 20} MB", path, hint="Shorten it or move it away."
                )
            data = os.read(descriptor, status.st_size + 1)
            while len(data) != status.st_size and (more := os.read(descriptor, 2**20)):
                data += more
            return data, status.st_mode
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Failure(
            Code.UNREADABLE, f"cannot be read: {error.strerror}", path, hint="Check its permissions and links."
        ) from None


def read(path: str) -> bytes | None:
    found = read_with_mode(path)
    return found[0] if found else None


def read_text(path: str) -> str | None:
    data = read(path)
    with located(path):
        return None if data is None else decode(data)


def read_file(path: str) -> File | None:
    found = read_with_mode(path)
    return File(file_digest(found[0], HAS_MODES and bool(found[1] & 0o100)), path) if found else None


def content_of(file: File) -> bytes:
    if isinstance(file.content, bytes):
        return file.content
    data = read(file.content)
    if data is None or file_digest(data, file.executable) != file.digest:
        raise Failure(
            Code.UNREADABLE, "changed while skillmcp was running", file.content, hint="Run the command again."
        )
    return data


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Failure(
            Code.UNREADABLE, f"cannot be listed: {error.strerror}", folder, hint="Check its permissions."
        ) from None


def is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def is_real_folder(path: str) -> bool:
    """Whether this is a folder itself, and no link or Windows junction that leads to one."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def loops(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def walk(folder: str, skip: Collection[str] = (), above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each file's name (with `/`) and path, through links but never round a loop."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in entries(folder):
        if entry.name in skip:
            continue
        if is_folder(entry):
            yield from ((f"{entry.name}/{name}", path) for name, path in walk(entry.path, skip, (*above, real)))
        elif os.path.isfile(entry.path):
            yield entry.name, entry.path


def check_skill_size(where: str, files: int, size: int) -> None:
    if files > MAX_SKILL_FILES or size > MAX_SKILL_BYTES:
        message = f"the skill holds more than {MAX_SKILL_FILES:,} files or {MAX_SKILL_BYTES >> 20} MB"
        raise Failure(Code.UNREADABLE, message, where, hint="Switch it off in the manifest.")


def folder_files(folder: str, *, confined: bool = False) -> dict[str, File]:
    """A skill's files. `confined` is for other people's folders: no link may lead out."""
    files, size = dict[str, File](), 0
    for name, path in walk(folder, {".git", "__pycache__", *(["node_modules"] if confined else [])}):
        if confined and not within(os.path.realpath(path), folder):
            raise Failure(
                Code.UNREADABLE, "this link leads out of the skill", path, hint="Switch the skill off in the manifest."
            )
        size += os.path.getsize(path)
        check_skill_size(folder, len(files) + 1, size)
        if file := read_file(path):
            files[name] = file
    return files


def files_of(skill: Skill) -> dict[str, File]:
    if skill.listed:
        return dict(skill.listed())
    if skill.target and skill.target != skill.file:
        return folder_files(skill.target)
    return {SKILL_FILE: file} if (file := read_file(skill.file)) else {}


class Disk:
    def __init__(self) -> None:
        self._real: dict[str, str] = {}
        self._links: dict[str, str | None] = {}
        self._skills: dict[str, tuple[SkillMetadata, str] | None] = {}
        self._repositories: dict[str, str | None] = {}
        self._tracked: dict[str, set[str]] = {}

    def link(self, path: str) -> str | None:
        """What the link at `path` says, or None if there is no link."""
        if path not in self._links:
            try:
                self._links[path] = os.readlink(path)
            except OSError:
                self._links[path] = None
        return self._links[path]

    def real(self, path: str) -> str:
        """`os.path.realpath`, sharing the work on parents: a plan resolves thousands of siblings."""
        if (real := self._real.get(path)) is None:
            parent, _, name = path.rpartition(os.sep)
            if not HAS_MODES or not parent or name in ("", ".", ".."):
                real = os.path.realpath(path)
            else:
                parent = self.real(parent)
                real = self._real[path] = parent.rstrip(os.sep) + os.sep + name
                if (target := self.link(real)) is not None:
                    real = self.real(target if target.startswith(os.sep) else os.path.join(parent, target))
            self._real[path] = real
        return real

    def entry(self, path: str) -> str:
        """The real path, except that a link at the very end is not followed."""
        parent, _, name = path.rpartition(os.sep)
        return self.real(parent or os.sep).rstrip(os.sep) + os.sep + name

    def skill(self, entry: str, *, flat: bool = False) -> Skill | None:
        """The skill in a folder, or in a flat Markdown file."""
        target = self.real(entry)
        if target not in self._skills:
            file = target if flat else self.real(target + os.sep + SKILL_FILE)
            name = entry.rpartition(os.sep)[2].removesuffix(".md")
            try:
                data = read(file)
                self._skills[target] = None if data is None else (read_head(data, file, name), file)
            except Failure as failure:
                self._skills[target] = SkillMetadata(name, problem=failure.problem), file
        found = self._skills[target]
        return Skill(found[0], entry, found[1], target) if found else None

    def repository(self, folder: str) -> str | None:
        """The nearest folder, from this one up, that holds `.git`."""
        if folder not in self._repositories:
            parent = os.path.dirname(folder)
            here = os.path.lexists(os.path.join(folder, ".git"))
            self._repositories[folder] = folder if here else self.repository(parent) if parent != folder else None
        return self._repositories[folder]

    def git_folder(self, repository: str, *, common: bool = False) -> str:
        """Follows the `.git` file of a worktree or submodule; `common` is what worktrees share."""
        folder = os.path.join(repository, ".git")
        if os.path.isfile(folder):
            folder = os.path.join(repository, (read_text(folder) or "").removeprefix("gitdir:").strip())
        shared = read_text(os.path.join(folder, "commondir")) if common else None
        return os.path.realpath(os.path.join(folder, (shared or "").strip()))

    def tracked(self, path: str) -> bool:
        """Whether git tracks this file, or anything in this folder."""
        if not (repository := self.repository(os.path.dirname(path))):
            return False
        if repository not in self._tracked:
            self._tracked[repository] = _indexed(os.path.join(self.git_folder(repository), "index"))
        return os.path.relpath(path, repository).replace(os.sep, "/") in self._tracked[repository]


def _indexed(index: str) -> set[str]:
    """The paths that git tracks according to this index file, which a new repository lacks."""
    data = read(index)
    if data is None:
        return set()
    from reconciler.formats.git_index import tracked_paths

    with located(index):
        return tracked_paths(data, lambda name: read(os.path.join(os.path.dirname(index), name)))
