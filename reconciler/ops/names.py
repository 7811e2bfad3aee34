"""What a name in a request stands for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, Label, LayerId, is_glob, noun_for
from reconciler.core.problems import Code, Failure, Fix, unknown_name
from reconciler.core.skills import Skill, rule_name
from reconciler.core.slots import Role, Slot
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Rule
from reconciler.ops.inventory import Inventory, Item
from reconciler.ops.reading import Reading


class Names:
    """Looks in the cheapest places first: the manifest and the ledger, then the machine, then the sources."""

    def __init__(self, reading: Reading, layer: LayerId | None = None) -> None:
        self.reading, self.manifest = reading, reading.manifest
        self._profile = layer.profile if layer else None
        self._folder = reading.machine.cwd
        if layer and layer.project:
            self._folder = reading.machine.path(layer.key, self.manifest.folder)

    def resolve(self, typed: str, kind: Kind | None) -> tuple[Kind, str]:
        """What one name means: its kind, and the manifest's spelling of it."""
        found = self.kinds(typed, kind)[0]
        return found, self.spelled(typed, found)

    def spelled(self, typed: str, kind: Kind) -> str:
        """A skill's name or `SOURCE/NAME` as the manifest's rules have it, whichever of its names was typed."""
        if kind is not Kind.SKILL:
            return typed
        source, _, name = self.installed_as(typed).rpartition("/")
        if not (is_glob(name) or self.mentions(name, kind) or self.is_recorded(kind, name)):
            name = self._behind_alias(name)
        return self.manifest.key_of(source, name) if source else name

    def installed_as(self, key: str) -> str:
        """A name or `SOURCE/NAME`, with the name that the skill has in an agent's root."""
        source, slash, rest = key.rpartition("/")
        return source + slash + self.manifest.installed_name(source, rule_name(rest))

    def _behind_alias(self, name: str) -> str:
        """The name of the skill whose frontmatter has this odd name, unless another skill has it outright."""
        found = [item.skill for item in self.items(Kind.SKILL, name) if item.skill] or self.offered
        if any(skill.name == name for skill in found):
            return name
        return next((skill.name for skill in found if skill.metadata.alias == name), name)

    def rules(self, name: str, kind: Kind) -> list[Rule]:
        """The rules with exactly this key or name, in every layer."""
        return [rule for rule in self.mentions(name, kind) if not rule.group]

    def mentions(self, name: str, kind: Kind) -> list[Rule]:
        """The `rules`, and those of the groups that have it as a member by this key or name."""
        return [
            rule for rule in self.manifest.rules(kind) if name == rule.key or (name == rule.name and not is_glob(name))
        ]

    def is_group(self, name: str, kind: Kind | None) -> bool:
        """A group's name means the group, unless another kind is asked for."""
        return kind in (None, Kind.GROUP) and name in self.manifest.group_names

    def split(self, kind: Kind, key: str) -> tuple[str | None, str]:
        """A key's source, and the name or glob that its rule has."""
        if kind is not Kind.SKILL:
            return None, key
        source, _, name = self.installed_as(key).rpartition("/")
        return source or None, name

    def matched(self, kind: Kind, key: str) -> list[str]:
        """The names that a key stands for: its own or, for a glob, each known one that it matches."""
        source, pattern = self.split(kind, key)
        if not is_glob(pattern):
            return [pattern]
        if source:
            known = {skill.name for skill in self.offered if skill.source == source}
        else:
            known = {item.skill.name if item.skill else item.name for item in self.present if item.kind is kind}
            known |= {rule.name for rule in self.manifest.rules(kind) if not is_glob(rule.name)}
            known |= {skill.name for skill in self.offered if kind is Kind.SKILL and self.sources_of(skill.name)}
        return sorted(name for name in known if fnmatchcase(name, pattern))

    def installing_globs(self, name: str, layer: LayerId | None) -> dict[tuple[LayerId, str], Rule]:
        """By layer and `SOURCE/NAME`, each glob that installs this skill."""
        source, _, bare = self.installed_as(name).rpartition("/")
        if is_glob(bare):
            return {}
        layers = [one for one in self.manifest.layers if layer in (None, one.id)]
        return {
            (one.id, self.manifest.key_of(offering, bare)): rule
            for offering in ([source] if source else self.sources_of(bare))
            for one in layers
            for rule in reversed(one.skills.matching(bare, offering))
            if rule.selects and is_glob(rule.name)
        }

    def is_recorded(self, kind: Kind, name: str) -> bool:
        """Whether this manifest has placed it, or has adopted it."""
        records = self.reading.inputs.ownership.owned.values()
        return any(record.label.subject == (kind, name) and record.role is Role.ENTRY for record in records)

    @cached_property
    def present(self) -> list[Item]:
        each = (Inventory(self.reading, agent, self._folder, self._profile) for agent in self.reading.agents.managed)
        return [item for inventory in each for item in inventory.items()]

    def unmanaged(self, kind: Kind, name: str, layer: LayerId | None = None) -> dict[Slot, Label]:
        """The entries and folders of this name that no manifest has written."""
        return {
            item.slot: Label(item.agent, item.layer or GLOBAL, kind, name)
            for item in self.items(kind, name, layer)
            if item.slot and item.slot not in self.reading.ledger.records
        }

    def items(self, kind: Kind, name: str, layer: LayerId | None = None) -> list[Item]:
        return [
            item for item in self.present if item.kind is kind and name in item.names and layer in (None, item.layer)
        ]

    @cached_property
    def offered(self) -> list[Skill]:
        with suppress(Failure):  # the plan that follows reports a source that is at fault
            return self.reading.available.offered
        return []

    def _known(self) -> Iterator[set[tuple[Kind, str]]]:
        ledger = self.reading.ledger
        named = {one.label.subject for things in (ledger.records, ledger.originals) for one in things.values()}
        named |= {(kind, rule.name) for kind in LAYERED_KINDS for rule in self.manifest.rules(kind)}
        yield {(kind, name) for kind, name in named if not is_glob(name)}
        yield {(item.kind, name) for item in self.present for name in item.names}
        yield {(Kind.SKILL, name) for skill in self.offered for name in (skill.name, skill.metadata.alias) if name}

    def all(self) -> set[str]:
        return {name for known in self._known() for _, name in known}

    def kinds(self, name: str, kind: Kind | None) -> list[Kind]:
        """Whether the name is a skill's or a server's. A glob may cover both."""
        if "/" in name:
            return [Kind.SERVER if kind is not Kind.SKILL and self._is_server(name) else Kind.SKILL]
        matched = self._kinds_among(name, [kind] if kind else LAYERED_KINDS)
        if not matched:
            raise self.unknown(name, kind)
        if len(matched) > 1 and not is_glob(name):
            raise both_kinds(name)
        return [one for one in LAYERED_KINDS if one in matched]

    def _is_server(self, name: str) -> bool:
        return bool(self.mentions(name, Kind.SERVER) or self.items(Kind.SERVER, name))

    def _kinds_among(self, name: str, wanted: Sequence[Kind]) -> set[Kind]:
        patterns = {Kind.SKILL: rule_name(name), Kind.SERVER: name}
        matched: set[Kind] = set()
        for known in self._known():
            matched |= {one for one, other in known if one in wanted and fnmatchcase(other, patterns[one])}
            if len(matched) == len(wanted) or (matched and not is_glob(name)):
                break
        return matched

    def unknown(self, name: str, kind: Kind | None) -> Failure:
        return unknown_name(noun_for(kind), name, self.all() | (set() if kind else self.manifest.group_names))

    def is_here(self, kind: Kind, name: str, layer: LayerId) -> bool:
        """Whether an agent has it globally or in this layer."""
        return any(item.layer in (GLOBAL, layer) for item in self.items(kind, name))

    def sources_of(self, name: str) -> list[str]:
        """The sources from which the manifest takes a skill of this name."""
        return [source for source in self.offering(name) if self.manifest.chooses(source, name)]

    def offering(self, name: str) -> list[str]:
        """The sources that have a skill of this name."""
        return self._offering.get(name, [])

    @cached_property
    def _offering(self) -> dict[str, list[str]]:
        sources: dict[str, list[str]] = {}
        for skill in self.offered:
            sources.setdefault(skill.name, []).append(str(skill.source))
        return sources

    def installing_key(self, name: str, layer: LayerId) -> str | None:
        """A bare name installs nothing, so a skill that does not reach this layer yet needs `SOURCE/NAME`."""
        manifest, machine, offers = self.manifest, self.reading.machine, self.offering(name)
        stack = [one.skills for one in manifest.stack_of(layer)]
        reaches = any(
            inherit(stack, agent, machine, name, source).definition for agent in manifest.agents for source in offers
        )
        if not offers or reaches or self.is_here(Kind.SKILL, name, layer):
            return None
        offers = self.sources_of(name) or offers
        if len(offers) > 1:
            message = f"sources {' and '.join(offers)} both offer {name}"
            raise Failure(Code.AMBIGUOUS_NAME, message, hint=f"Write {offers[0]}/{name}.")
        return manifest.key_of(offers[0], name)


def both_kinds(name: str) -> Failure:
    return Failure(Code.AMBIGUOUS_NAME, f"{name} is both a skill and a server", remedies=[Fix.CHOOSE_KIND.of()])
