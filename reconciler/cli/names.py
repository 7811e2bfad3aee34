"""What a name on the command line stands for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from reconciler.cli.workspace import Workspace
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure, unknown_name
from reconciler.core.skills import Skill
from reconciler.engine.inventory import Item, inventories
from reconciler.manifest.layers import Rule, is_glob

SECTIONS = {"skill": "skills", "mcp": "mcp"}


def skill_in_profile() -> Failure:
    return Failure(Code.USAGE, "a profile holds only servers", hint="Use --project or --session for a skill.")


class Names:
    """Looks in the cheapest places first: the manifest and the ledger, then the machine, then the sources."""

    def __init__(self, workspace: Workspace, layer: str | None = None) -> None:
        self.workspace, self.manifest = workspace, workspace.manifest
        kind, _, key = (layer or "").partition(":")
        self.profile = key if kind == "profile" else None
        self.folder = workspace.machine.path(key, self.manifest.folder) if kind == "project" else workspace.machine.cwd

    def entries(self, name: str, kind: str) -> list[Rule]:
        """The entries with exactly this key or name, in every layer."""
        rules = (rule for layer in self.manifest.layers for rule in layer.rules(kind).all)
        return [rule for rule in rules if name == rule.key or (name == rule.name and not is_glob(name))]

    def globbed(self, name: str, layer: str | None) -> dict[tuple[str, str], Rule]:
        """By layer and `SOURCE/NAME`, each glob that installs this skill."""
        source, _, bare = name.rpartition("/")
        sources = [] if is_glob(bare) else [source] if source else self.sources_of(bare)
        return {
            (one.name, f"{offering}/{bare}"): rule
            for offering in sources
            for one in self.manifest.layers
            if layer in (None, one.name)
            for rule in reversed(one.skills.matching(bare, offering))
            if rule.source and rule.on is not False and is_glob(rule.name)
        }

    def is_recorded(self, kind: str, name: str) -> bool:
        """Whether this manifest has placed it, or has adopted it."""
        records = self.workspace.ledger.records.values()
        return any(
            r.label.subject == (kind, name) and r.role == "entry" and r.owner == self.manifest.path for r in records
        )

    @cached_property
    def present(self) -> list[Item]:
        each = inventories(self.workspace.context, self.folder, self.profile)
        return [item for inventory in each for item in inventory.items(self.workspace.stock)]

    @cached_property
    def offered(self) -> list[Skill]:
        with suppress(Failure):  # the plan that follows reports a source that is at fault
            return [skill for offer in self.workspace.stock().offers.values() for skill in offer.skills.values()]
        return []

    def _known(self) -> Iterator[set[tuple[str, str]]]:
        labels = {record.label.subject for record in self.workspace.ledger.records.values()}
        rules = {
            (kind, rule.name) for layer in self.manifest.layers for kind in SECTIONS for rule in layer.rules(kind).all
        }
        yield {(kind, name) for kind, name in labels | rules if not is_glob(name)}
        yield {(item.kind, item.name) for item in self.present}
        yield {("skill", skill.metadata.name) for skill in self.offered}

    def all(self) -> set[tuple[str, str]]:
        return set().union(*self._known())

    def kinds(self, name: str, kind: str | None) -> list[str]:
        """Whether the name is a skill's or a server's. A glob may cover both."""
        if "/" in name:
            return ["skill"]
        pattern, seen = Rule(name, name, "", 0, None), set[tuple[str, str]]()
        for known in self._known():
            seen |= known
            kinds = sorted({one for one, other in seen if kind in (None, one) and pattern.matches(other)}, reverse=True)
            if len(kinds) > 1 and not is_glob(name):
                raise Failure(Code.USAGE, f"{name} is both a skill and a server", hint="Add --skill or --server.")
            if kinds and (len(kinds) > 1 or not is_glob(name)):
                return kinds
        if not kinds:
            raise self.unknown(name, kind)
        return kinds

    def unknown(self, name: str, kind: str | None) -> Failure:
        return unknown_name(name, (known for _, known in self.all()), kind)

    def is_here(self, kind: str, name: str, layer: str) -> bool:
        """Whether an agent has it globally or in this layer."""
        return any((item.kind, item.name) == (kind, name) and item.layer in (GLOBAL, layer) for item in self.present)

    def sources_of(self, name: str) -> list[str]:
        """The sources from which the manifest takes a skill of this name."""
        sources = (str(skill.source) for skill in self.offered if skill.metadata.name == name)
        return [source for source in sources if self.manifest.chooses(source, name)]
