"""One view of the file system, for one operation."""

import os
from collections.abc import Collection, Container

from reconciler.core.paths import name_of, within
from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE, Skill, SkillMetadata
from reconciler.disk import look
from reconciler.disk.reading import HAS_MODES, read
from reconciler.disk.repositories import tracked_in
from reconciler.formats.frontmatter import NO_FRONTMATTER, read_metadata


class Disk:
    """Links, skills and repositories. It remembers what it saw, so that one plan sees one state."""

    def __init__(self) -> None:
        self._real: dict[str, str] = {}
        self._links: dict[str, str | None] = {}
        self._skills: dict[str, tuple[SkillMetadata, str] | None] = {}
        self._repositories: dict[str, str | None] = {}
        self._tracked: dict[str, Container[str]] = {}

    def link(self, path: str) -> str | None:
        """What the link at `path` says, or None if there is no link."""
        if path not in self._links:
            try:
                self._links[path] = look.readlink(path)
            except (OSError, ValueError):  # the second is for other reparse points on Windows, such as OneDrive's
                self._links[path] = None
        return self._links[path]

    def real(self, path: str) -> str:
        """`os.path.realpath`, sharing the work on parents: a plan resolves thousands of siblings."""
        if path in self._real:
            return self._real[path]
        parent, _, name = path.rpartition(os.sep)
        if not HAS_MODES or not parent or name in ("", ".", ".."):
            real = self._real_as_a_whole(path)
        else:
            parent = self.real(parent)
            if look.KEEPS_TYPED_SPELLING:
                from reconciler.disk.spelling import name_on_disk

                name = name_on_disk(parent, name)
            real = self._real[path] = parent.rstrip(os.sep) + os.sep + name  # ends a loop of links
            target = self.link(real)
            if target is not None:
                real = self.real(target if target.startswith(os.sep) else os.path.join(parent, target))
        self._real[path] = real
        return real

    def _real_as_a_whole(self, path: str) -> str:
        """Windows is asked about a path that is there, since only it knows the spelling. For any other it is slow."""
        parent, name = os.path.split(path)
        if HAS_MODES or name in ("", ".", "..") or look.lexists(path):
            return look.realpath(path)
        return os.path.join(self.real(parent), name)

    def link_into(self, folders: Collection[str]) -> str | None:
        """One of the links seen so far that leads to one of these folders, or to a file in one."""
        links = [link for link, target in self._links.items() if target is not None]
        return next((link for link in links if any(within(self.real(link), folder) for folder in folders)), None)

    def real_parent(self, path: str) -> str:
        """The real path, except that a link at the very end is not followed."""
        parent, _, name = path.rpartition(os.sep)
        return self.real(parent or os.sep).rstrip(os.sep) + os.sep + name

    def skill(self, path: str, *, single_file: bool = False) -> Skill | None:
        """The skill in a folder, or in a single Markdown file."""
        target = self.real(path)
        if target not in self._skills:
            file = target if single_file else self.real(target + os.sep + SKILL_FILE)
            name = name_of(path).removesuffix(".md")
            try:
                data = read(file)
                self._skills[target] = None if data is None else (read_metadata(data, file, name), file)
            except Failure as failure:
                self._skills[target] = SkillMetadata(name, problem=failure.problem), file
        found = self._skills[target]
        return Skill(found[0], path, found[1], target) if found else None

    def single_file_skill(self, path: str) -> Skill | None:
        """The skill in a Markdown file that lies among skills. One without frontmatter, like a README, is none."""
        skill = self.skill(path, single_file=True) if path.endswith(".md") else None
        problem = skill.metadata.problem if skill else None
        return None if problem and problem.message == NO_FRONTMATTER else skill

    def repository(self, folder: str) -> str | None:
        """The nearest folder, from this one up, that holds `.git`."""
        if folder not in self._repositories:
            parent = os.path.dirname(folder)
            if look.lexists(os.path.join(folder, ".git")):
                self._repositories[folder] = folder
            else:
                self._repositories[folder] = None if parent == folder else self.repository(parent)
        return self._repositories[folder]

    def tracked(self, path: str) -> bool:
        """Whether git tracks this file, or anything in this folder."""
        repository = self.repository(os.path.dirname(path))
        if not repository:
            return False
        if repository not in self._tracked:
            self._tracked[repository] = tracked_in(repository)
        return os.path.relpath(path, repository).replace(os.sep, "/") in self._tracked[repository]
