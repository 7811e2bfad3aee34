"""The skills of one repository, and their files."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from reconciler.core.problems import Code, Failure
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata
from reconciler.disk.skill_files import MAX_SKILL_FILES, check_skill_size, content_of
from reconciler.formats.frontmatter import read_metadata
from reconciler.sources.finder import is_sample
from reconciler.sources.git.paths import (
    UnsafePath,
    follow_links,
    open_submodules_under,
    prefix_of,
    real_path,
    skill_paths,
)
from reconciler.sources.git.search import Search, skill_file
from reconciler.sources.git.worktree import Unreadable, Worktree


class Checkout:
    """The skills under the folder that an address names. A skill is known by its real folder in the worktree."""

    def __init__(self, tree: Worktree, only_under: Sequence[str] = ()) -> None:
        self.tree = tree
        self.address = tree.commits[""].address
        self._request, self._totals = tree.fetcher.request, tree.fetcher.totals
        self._only_under = tuple(map(prefix_of, only_under))
        self._skills: dict[str, Skill] = {}
        self._files: dict[str, dict[str, File] | Failure] = {}
        self.reaches: dict[str, list[str]] = {}
        """For each collected skill, the paths that its files come from, or would."""
        self.top = self._real_top()
        self.look()

    def _real_top(self) -> str:
        tree, folder = self.tree, self.address.folder
        top = real_path(tree, "", folder)
        if tree.absent:  # only a submodule on the way there has been tried yet
            path = min(tree.absent)
            raise Failure(*tree.fetcher.missing[tree.label + path].prefixed(f"the submodule {path} cannot be fetched"))
        if top is None or (top and not tree.paths_under(top)):
            raise Failure(Code.NOT_FOUND, f"{self.address.url} has no folder {folder!r}", hint="Check the address.")
        return top

    def look(self) -> None:
        """Find the skills, as the worktree is now. Of their files, only each SKILL.md is sure to be fetched."""
        tree = self.tree
        self.search = Search(tree, self.top)
        folders = self.search.folders
        if self._only_under:
            folders = {place: one for place, one in folders.items() if f"{place}/".startswith(self._only_under)}
        # Most folders bear their skill's name, which saves a second fetch.
        likely_chosen = (
            folder
            for place, folder in folders.items()
            if self._request.chooses(self._folder_name(folder), not (is_sample(place) or place in self.search.inner))
        )
        tree.fetch(map(skill_file, folders.values()), likely=self._paths_to_fetch(likely_chosen))
        self.found = {place: self._skill(folder) for place, folder in folders.items()}
        """By place."""

    def _paths_to_fetch(self, folders: Iterable[str]) -> Iterator[str]:
        """The files of these skills, except those of a skill that is over the limit or that may hold the others."""
        for folder in folders:
            paths = self.tree.paths_under(folder)
            if len(paths) <= MAX_SKILL_FILES and (folder != self.top or len(self.search.folders) == 1):
                yield from paths

    def _folder_name(self, folder: str) -> str:
        return posixpath.basename(folder) or self.address.name

    def _skill(self, folder: str) -> Skill:
        if folder not in self._skills:
            where, name = self.tree.where(skill_file(folder)), self._folder_name(folder)
            try:
                metadata = read_metadata(self.text(folder), where, name)
            except (UnsafePath, Unreadable) as refusal:
                metadata = SkillMetadata(name, problem=refusal.problem)
            self._totals.check()
            path, listed = self.tree.label + folder, partial(self.files, folder)
            self._skills[folder] = Skill(metadata, path, where, source=self._request.source.name, listed=listed)
        return self._skills[folder]

    def text(self, folder: str) -> bytes:
        """A skill's SKILL.md."""
        tree = self.tree
        target = follow_links(tree, folder, skill_file(folder))
        if target not in tree.listing:
            return b""
        tree.fetch([target])
        tree.require([target])
        tree.fetch_lfs([target])
        self._totals.bytes_used += tree.size(target)
        return content_of(tree.file(target))

    def files(self, folder: str) -> dict[str, File]:
        """Raises why the skill cannot be installed."""
        files = self._files.get(folder)
        if files is None:
            where, hint = self.tree.where(folder), "Add it to the manifest."
            raise Failure(Code.NOT_ON_THIS_MACHINE, "the skill's files have not been fetched", where, hint=hint)
        if isinstance(files, Failure):
            raise files
        return files

    def collect(self, folders: Iterable[str]) -> None:
        """Fetch these skills' files. A skill that is unsafe, too large or incomplete is refused alone."""
        tree = self.tree
        contents = {folder: self._contents(folder) for folder in folders}
        tree.fetch(path for paths in contents.values() for path in paths.values())
        sound = {folder: paths for folder, paths in contents.items() if paths and self._fits(folder, paths)}
        tree.fetch_lfs(path for paths in sound.values() for path in paths.values())
        for folder, paths in sound.items():
            self._files[folder] = {name: tree.file(path) for name, path in paths.items()}

    def _contents(self, folder: str) -> dict[str, str]:
        """The path that each file of a skill comes from. Empty if the skill is refused."""
        where, without = self.tree.where(folder), self._other_skills(folder)
        paths = {}
        reached = self.reaches[folder] = []
        try:
            for count, (name, path) in enumerate(skill_paths(self.tree, folder, without), 1):
                self._totals.files_used += 1
                check_skill_size(where, count, 0)
                reached.append(path)
                if path in self.tree.listing:
                    paths[name] = path
            if SKILL_FILE not in paths and self.tree.fetcher.rules.follows_all_links:
                raise UnsafePath("this link leads to no file", self.tree.where(skill_file(folder)))
        except Failure as failure:
            if not failure.problem.path:  # a fetch failed, which is no fault of this skill
                raise
            self._files[folder], paths = failure, {}
        self._totals.check()
        return paths

    def _fits(self, folder: str, paths: Mapping[str, str]) -> bool:
        try:
            self.tree.require(paths.values())
            size = sum(map(self.tree.size, paths.values()))
            check_skill_size(self.tree.where(folder), len(paths), size)
        except Failure as failure:
            self._files[folder] = failure
            return False
        self._totals.bytes_used += size
        self._totals.check()
        return True

    def _other_skills(self, folder: str) -> tuple[str, ...]:
        """What a skill at the top leaves out: the skills beside it, and links back to itself."""
        if folder != self.top or not self.tree.fetcher.rules.finds_nested_skills:
            return ()
        open_submodules_under(self.tree, folder)
        self.look()
        own_name, prefix = self._skill(folder).name, prefix_of(folder)
        return tuple(
            f"{prefix}{place}/"
            for place, other in self.search.folders.items()
            if place and (other == folder or (place not in self.search.inner and self._skill(other).name != own_name))
        )
