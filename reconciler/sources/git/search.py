"""Finding the skills of a worktree, through its links and its open submodules."""

import posixpath
from collections.abc import Iterator

from reconciler.core.skills import SKILL_FILE
from reconciler.sources.finder import MAX_DEPTH, is_passed_over, is_sample, parts_of_top, skill_folders
from reconciler.sources.git.paths import is_safe, prefix_of, real_path
from reconciler.sources.git.worktree import Unreadable, Worktree


def skill_file(folder: str) -> str:
    return prefix_of(folder) + SKILL_FILE


class Search:
    """The skills under one real folder, the top. A `place` is a path from there, which may go through links."""

    def __init__(self, tree: Worktree, top: str) -> None:
        self._tree, self._top = tree, top
        self._rules = tree.fetcher.rules
        self._real = {"": top}
        self._linked = {top}
        """Each folder is entered through a link only once, since a few links can lead there in millions of ways."""
        deepest_submodule = max(root.count("/") + 1 if root else 0 for root in tree.commits)
        places = skill_folders(self._is_skill, self._subfolders, MAX_DEPTH + deepest_submodule)
        self.folders = {place: self._folder_of(place) for place in places}
        """Each skill's real folder, by its place."""
        self.inner = parts_of_top(self.folders)
        """The places that only an exact name reaches."""
        if self._rules.finds_nested_skills:
            others = dict(self._unreached())
            self.folders |= others
            self.inner |= others.keys()

    def _is_skill(self, place: str) -> bool:
        path = skill_file(self._real[place])
        return path in self._tree.listing and path not in self._tree.submodules

    def _subfolders(self, place: str) -> Iterator[str]:
        """A skill without a valid name goes by its folder's, so that must be safe to write."""
        if not self._rules.finds_nested_skills and self._is_skill(place):
            return
        tree, folder = self._tree, self._real[place]
        prefix = prefix_of(folder)
        paths = ((path, *path.removeprefix(prefix).partition("/")) for path in tree.paths_under(folder))
        names = dict.fromkeys(name for path, name, slash, _ in paths if slash or path in tree.links)
        for name in filter(is_safe, names):
            real = self._enter(folder, name) if prefix + name in tree.links else prefix + name
            if real is not None:
                self._real[prefix_of(place) + name] = real
                yield name

    def _target_of(self, folder: str, link: str) -> str | None:
        try:
            return real_path(self._tree, folder, link) if self._rules.follows_all_links else None
        except Unreadable:
            return None

    def _enter(self, folder: str, link: str) -> str | None:
        target = self._target_of(folder, link)
        if target is None or not (target == "" or is_safe(target)):
            return None
        if skill_file(target) in self._tree.listing:
            return target
        if target in self._linked or self._top.startswith(prefix_of(target)):
            return None
        self._linked.add(target)
        return target

    def _folder_of(self, place: str) -> str:
        """A folder that holds only a link to another skill's SKILL.md stands for that skill, with all its files."""
        tree, folder = self._tree, self._real[place]
        if skill_file(folder) not in tree.links or len(tree.paths_under(folder)) > 1:
            return folder
        target = self._target_of(folder, SKILL_FILE) or ""
        is_a_skills = posixpath.basename(target) == SKILL_FILE and target in tree.listing and is_safe(target)
        return posixpath.dirname(target) if is_a_skills else folder

    def _unreached(self) -> Iterator[tuple[str, str]]:
        """The skills inside other skills, and those that lie too deep."""
        prefix = prefix_of(self._top)
        for path in self._tree.paths_under(self._top):
            if path.endswith(f"/{SKILL_FILE}") and path not in self._tree.submodules:
                place = posixpath.dirname(path.removeprefix(prefix))
                if place not in self.folders and is_safe(place) and not is_passed_over(place):
                    yield place, prefix + place

    def submodules(self) -> list[str]:
        """Those that are not open yet, and may hold further skills."""
        prefix = prefix_of(self._top)
        places = [path.removeprefix(prefix) for path in self._tree.submodules if path.startswith(prefix)]
        in_skills = tuple(f"{place}/" for place in self.folders if place)
        usual = (place for place in places if not (is_sample(place) or is_passed_over(place)))
        return [prefix + place for place in usual if not place.startswith(in_skills)]
