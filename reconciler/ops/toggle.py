"""enable and disable: switch skills and servers by name or glob."""

from dataclasses import dataclass
from typing import Literal

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.values import switched, with_flags
from reconciler.ops.editing import EditRequest, refuse_pending_definitions
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.toggle_glob import GlobSwitch


@dataclass(frozen=True)
class Toggle(EditRequest):
    """Switch these names on or off. With `flags`, set only those flags of skills, and with `tools`, those of servers."""

    names: tuple[str, ...]
    on: bool
    flags: tuple[Literal["model", "user"], ...] = ()
    kind: Kind | None = None
    tools: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return " ".join(["enable" if self.on else "disable", *self.names])

    def propose(self, reading: Reading) -> Proposal:
        if self.tools and (self.flags or self.kind is Kind.SKILL):
            raise Failure(Code.USAGE, "only a server has tools")
        chosen, draft = reading.chosen_layer(self.layer), reading.draft()
        names = Names(reading, chosen or reading.manifest.default_layer)
        notes: list[Problem] = []
        for name in self.names:
            for kind in self._kinds(names, name):
                layer = chosen or self._own_layer(names, names.spelled(name, kind), kind)
                if self.tools:
                    for tool in self.tools:
                        draft.switch_tool(layer, name, tool, self.on)
                elif is_glob(name.rpartition("/")[2]):
                    notes += GlobSwitch(names, draft, layer, kind, name).switch(self.on, self.flags)
                else:
                    self._switch_one(names, draft, layer, kind, names.spelled(name, kind))
        proposal = self.proposal(reading, ManifestEdit(draft, self.names))
        refuse_pending_definitions(proposal, but=("tools", "bridge", "oauth") if self.tools else ("bridge",))
        return proposal.saying(notes=notes)

    def _kinds(self, names: Names, name: str) -> list[Kind]:
        if self.tools:
            return names.kinds(name, Kind.SERVER)
        kinds = names.kinds(name, Kind.SKILL if self.flags else self.kind)
        if self.layer.profile and Kind.SERVER not in kinds:
            raise skill_in_profile()
        return [Kind.SERVER] if self.layer.profile else kinds

    def _own_layer(self, names: Names, name: str, kind: Kind) -> LayerId:
        """The default layer, unless a switch there would do nothing because only another layer has the thing."""
        default = names.manifest.default_layer
        defining = list(dict.fromkeys(rule.layer for rule in names.rules(name, kind) if rule.defines))
        if not defining or default in defining or (self.on and kind is Kind.SKILL):
            return default
        if names.is_here(kind, name.rpartition("/")[2], default):
            return default
        if len(defining) > 1:
            message = f"{name} is in {' and '.join(map(str, defining))}"
            raise Failure(Code.AMBIGUOUS_NAME, message, remedies=[Fix.CHOOSE_LAYER.of()])
        return defining[0]

    def _switch_one(self, names: Names, draft: Draft, layer: LayerId, kind: Kind, name: str) -> None:
        for key in self._keys(names, layer, kind, name):
            old = draft.section(layer, kind).get(key)
            draft.set(
                layer, kind, key, with_flags(old, self.flags, self.on) if self.flags else switched(old, kind, self.on)
            )

    def _keys(self, names: Names, layer: LayerId, kind: Kind, name: str) -> list[str]:
        """The keys to set in the layer, so that no stronger rule there undoes the switch."""
        if kind is Kind.SERVER:
            return [name]
        source, _, bare = name.rpartition("/")
        strongest_first = names.manifest.layer(layer).rules(kind).exact.get(bare, [])
        rules = [
            rule for rule in strongest_first if not rule.leaves_out and (not source or rule.source in (source, None))
        ]
        installs = any(rule.source for rule in rules)
        if source and not installs:
            return [name]
        keys = [rule.key for rule in rules[:1]]
        if installs and not source and (self.flags or not self.on) and names.unmanaged(kind, name):
            # `SOURCE/NAME` does not reach a skill of that name that is already there. A later bare name reaches both.
            return [*keys, name] if any(rule.key == name for rule in rules[1:]) else [name]
        if self.on and kind is Kind.SKILL and not installs:
            keys[:0] = _installing_keys(names, layer, name)
        return keys or [name]


def _installing_keys(names: Names, layer: LayerId, name: str) -> list[str]:
    """A bare name installs nothing, so a skill that does not reach this layer yet needs `SOURCE/NAME`."""
    manifest, machine = names.manifest, names.reading.machine
    offers = [str(skill.source) for skill in names.offered if skill.name == name]
    stack = [one.skills for one in manifest.layers if one.id in (GLOBAL, layer)]
    reaches = any(
        inherit(stack, agent, machine, name, source).definition for agent in manifest.agents for source in offers
    )
    if not offers or reaches or names.is_here(Kind.SKILL, name, layer):
        return []
    offers = names.sources_of(name) or offers
    if len(offers) > 1:
        message = f"sources {' and '.join(offers)} both offer {name}"
        raise Failure(Code.AMBIGUOUS_NAME, message, hint=f"Write {offers[0]}/{name}.")
    return [manifest.key_of(offers[0], name)]
