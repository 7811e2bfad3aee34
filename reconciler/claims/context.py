"""What agents may ask while they make claims, and where the claims go."""

import os
import re
from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from reconciler.claims.slots import FLAGS, FOLDER, LINES, Claim, Record, Slot
from reconciler.core.changes import Label
from reconciler.core.digests import digest
from reconciler.core.machine import Machine, load_module
from reconciler.core.problems import Code, Problem, located
from reconciler.core.skills import Skill
from reconciler.disk import Disk, entries, is_folder, read_text, within
from reconciler.formats.documents import Config, Document, Lines, SkillFlags
from reconciler.formats.frontmatter import NO_FRONTMATTER
from reconciler.formats.tree import settled
from reconciler.manifest.layers import Layer, Manifest, Rule, Rules

if TYPE_CHECKING:
    from reconciler.claims.agent import Agent

_PUNCTUATION_FIRST = {ord(mark): rank for rank, mark in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}


def _locale_order(entry: os.DirEntry[str]) -> tuple[str, str]:
    name = entry.name
    if not name.isascii():
        from unicodedata import normalize

        name = normalize("NFD", name)
    return name.lower().translate(_PUNCTUATION_FIRST), name.swapcase()


class Project(NamedTuple):
    layer: Layer
    path: str
    shared: bool
    """The manifest lives in the project's repository, so it may write the files that the team commits."""


class Context:
    def __init__(self, manifest: Manifest, machine: Machine, records: Mapping[Slot, Record], disk: Disk) -> None:
        self.manifest, self.machine, self.records, self.disk = manifest, machine, records, disk
        self.overwrite: Callable[[Label], bool] = lambda _: False
        """Whether the user has agreed to take over what is in the way."""
        self.released: set[Slot] = set()
        """Our entries that this command stops managing, and leaves as they stand."""
        self._documents: dict[str, Document] = {}
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._agents: dict[str, Agent] = {}
        self._gone: dict[str, bool] = {}
        self._excludes: dict[str, str] = {}
        self.clear()

    def clear(self) -> None:
        self.claims: dict[Slot, Claim] = {}
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.notes: list[Problem] = []

    def about(self, manifest: Manifest) -> "Context":
        """A context for another version of the manifest, which sees the same files."""
        other = Context(manifest, self.machine, self.records, self.disk)
        other._documents, other._listings = self._documents, self._listings
        return other

    def agent(self, name: str) -> "Agent":
        if name not in self._agents:
            self._agents[name] = load_module("agents", name).AGENT(name, self)
        return self._agents[name]

    def at(self, rule: Rule | None, message: str, hint: str | None = None) -> Problem:
        return Problem(Code.UNSUPPORTED, message, self.manifest.path, rule.line if rule else None, hint)

    def project(self, key: str) -> Project:
        """The project with this key, even if the manifest has dropped it or this machine lacks it."""
        layer = self.manifest.projects.get(key) or Layer(f"project:{key}", Rules(), Rules())
        path = self.disk.real(self.machine.path(key, self.manifest.folder))
        return Project(layer, path, self._is_teams(self.manifest.path, path))

    def _is_teams(self, manifest: str, project: str) -> bool:
        home, repository = self.disk.real(self.machine.home), self.disk.repository(project)
        top = repository if repository and not within(home, repository) else project
        return within(manifest, top) and not within(home, top)

    @cached_property
    def projects(self) -> list[Project]:
        """The manifest's projects that this machine has."""
        return [project for project in map(self.project, self.manifest.projects) if os.path.isdir(project.path)]

    def project_at(self, folder: str) -> Project | None:
        """The nearest of the manifest's projects that holds this folder."""
        holding = [project for project in self.projects if within(self.disk.real(folder), project.path)]
        return max(holding, key=lambda project: len(project.path), default=None)

    def slot(self, format: str, path: str, *selector: str) -> Slot:
        return Slot(format, self.disk.real(path), selector)

    def document(self, slot: Slot) -> Document:
        if slot.path not in self._documents:
            agent, _, name = slot.format.partition(".")
            kind = load_module("agents", agent).FORMATS[name] if name else {FLAGS: SkillFlags, LINES: Lines}[agent]
            with located(slot.path):
                self._documents[slot.path] = kind(slot.path, read_text(slot.path))
        return self._documents[slot.path]

    def listing(self, root: str) -> dict[str, os.DirEntry[str]]:
        if root not in self._listings:
            self._listings[root] = {entry.name: entry for entry in entries(root)}
        return self._listings[root]

    def skills_in(self, root: str, depth: int = 1, skip: Container[str] = ()) -> Iterator[Skill]:
        """The skills in a real folder, in the order in which dsh would meet them."""
        found = [entry for entry in self.listing(root).values() if entry.path not in skip]
        for entry in sorted(found, key=_locale_order):
            if not is_folder(entry):
                skill = self.disk.skill(entry.path, flat=True) if entry.name.endswith(".md") else None
                if skill and not (skill.metadata.problem and skill.metadata.problem.message == NO_FRONTMATTER):
                    yield skill
            elif skill := self.disk.skill(entry.path):
                yield skill
            elif depth > 1 and not entry.name.startswith("."):
                yield from self.skills_in(self.disk.real(entry.path), depth - 1, skip)

    def orphaned(self, record: Record) -> bool:
        """Whether the record's manifest is gone, or has become a link to this one."""
        if record.owner not in self._gone:
            moved = self.disk.real(record.owner) == self.manifest.path
            self._gone[record.owner] = moved or not os.path.exists(record.owner)
        return self._gone[record.owner]

    def other_owner(self, slot: Slot) -> str | None:
        """The other manifest that owns the slot, if it still exists."""
        record = self.records.get(slot)
        return record.owner if record and record.owner != self.manifest.path and not self.orphaned(record) else None

    def yields(self, slot: Slot, label: Label) -> bool:
        """Whether another manifest set this toggle, as a member may against the team's. It then stands."""
        if owner := self.other_owner(slot):
            message = f"another manifest keeps {label.name} from {self.agent(label.agent).title}"
            self.warnings.append(Problem(Code.UNSUPPORTED, message, owner))
        return owner is not None

    def mine(self, slot: Slot) -> bool:
        record = self.records.get(slot)
        return record is not None and record.owner == self.manifest.path

    @cached_property
    def placed(self) -> dict[str, Record]:
        """The links and folders that any manifest has placed, by path."""
        return {slot.path: record for slot, record in self.records.items() if slot.format == FOLDER}

    @cached_property
    def placed_by_us(self) -> dict[str, Record]:
        return {path: record for path, record in self.placed.items() if record.owner == self.manifest.path}

    def siblings(self, slot: Slot) -> Mapping[str, Any]:
        """All that the map or list around a slot holds."""
        document = self.document(slot)
        assert isinstance(document, Config)
        return document.children(slot.selector[:-1])

    def holds(self, slot: Slot, record: Record) -> bool:
        """Whether a switch is still as we set it."""
        document = self.document(slot)
        found = document.find(slot.selector)
        return found is not None and digest(document.meaning(slot.selector, found)) == record.state

    def original(self, slot: Slot) -> Any:
        """The slot's value without the switch that this manifest has set in it."""
        record, document = self.records.get(slot), self.document(slot)
        if record and record.role != "entry" and not self.other_owner(slot) and self.holds(slot, record):
            return settled(document.revive(record.kept))
        return document.find(slot.selector)

    def coming(self, slot: Slot) -> Any:
        """A switch's value once the claims made so far are applied."""
        return self.claims[slot].value if slot in self.claims else self.original(slot)

    def claim(self, slot: Slot, claim: Claim, project: Project | None = None, *, shared: bool = False) -> None:
        """What we add to a `project` is hidden from git, unless it is `shared` with the team."""
        first = self.claims.setdefault(slot, claim)
        if first is not claim and first.value != claim.value and claim.value is not None:
            if first.value is None:
                self.claims[slot] = claim
                return
            wants = " and ".join(f"{c.label.agent} ({c.label.layer})" for c in (first, claim))
            hint = "They share this path, so give both the same setting."
            self.problems.append(
                Problem(
                    Code.UNSUPPORTED, f"{wants} want different things for {claim.label.name}", slot.path, None, hint
                )
            )
        if not project or claim.value is None:
            return
        if shared:
            self._keep_apart(slot, claim.label, project)
        if not (shared and project.shared):
            self._hide_from_git(slot, claim.label)

    @cached_property
    def _other_writers(self) -> dict[str, set[str]]:
        """By file, the other manifests that have something in it."""
        writers: dict[str, set[str]] = {}
        for slot in self.records:
            if owner := self.other_owner(slot):
                writers.setdefault(slot.path, set()).add(owner)
        return writers

    def opposite_writer(self, path: str, project: Project) -> str | None:
        """A team's manifest that writes this file, if ours is personal, and the reverse."""
        owners = sorted(self._other_writers.get(path, ()))
        return next((owner for owner in owners if self._is_teams(owner, project.path) != project.shared), None)

    def _keep_apart(self, slot: Slot, label: Label, project: Project) -> None:
        """A project's file is either committed or hidden from git, so it cannot serve both a team and a member."""
        if not (other := self.opposite_writer(slot.path, project)):
            return
        if project.shared:
            message = f"the personal manifest {other} has entries here, so {label} cannot be shared in this file"
            hint = f"Take them out of that manifest, or keep them from {label.agent} with `agents`, and apply it first."
        elif self.disk.tracked(slot.path):
            return  # the engine refuses to write that
        else:
            message = f"the team's manifest {other} shares this file, so {label} cannot be written here"
            hint = f"Declare it in that manifest, or keep it from {label.agent} with `agents`."
        self.problems.append(Problem(Code.UNSUPPORTED, message, slot.path, None, hint))

    def _hide_from_git(self, slot: Slot, label: Label) -> None:
        if not (repository := self.disk.repository(slot.path.rpartition(os.sep)[0])):
            return
        if repository not in self._excludes:
            exclude = os.path.join(self.disk.git_folder(repository, common=True), "info", "exclude")
            self._excludes[repository] = self.disk.real(exclude)
        line = _GIT_SPECIAL.sub(r"\\\g<0>", slot.path[len(repository) :].replace(os.sep, "/"))
        hiding = Slot(LINES, self._excludes[repository], (line,))
        # A file that was there before us is the user's, and so is its place in `git status`.
        if slot.format == FOLDER or hiding in self.records or self.document(slot).raw is None:
            self.claims.setdefault(hiding, Claim(label, True, "support"))


_GIT_SPECIAL = re.compile(r"[\\*?\[]")
