"""move: a rule from one layer to another."""

from collections.abc import Sequence
from dataclasses import dataclass

from reconciler.core.layers import GLOBAL, Kind, LayerId, parse_layer
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.tools import is_on
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.paths import project_layer
from reconciler.manifest.server_values import can_take_tools, is_only_about_tools, with_state_of, with_tools_from
from reconciler.manifest.values import defines_server, left_out, with_flags_from
from reconciler.ops.editing import EditRequest, manifest_of
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.standing import Standing

_Place = tuple[LayerId, str]
"""A layer, and a key in it."""


@dataclass(frozen=True)
class Move(EditRequest):
    """Move a name to the chosen layer, or else to the global one. `origin` is the layer that it leaves."""

    name: str
    origin: str | None = None
    copy: bool = False
    kind: Kind | None = None

    @property
    def command(self) -> str:
        return f"move {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        target = reading.chosen_layer(self.layer) or GLOBAL
        origin = self._origin(reading)
        names = Names(reading)
        draft = reading.draft()
        if names.is_group(self.name, self.kind):
            return self.proposal(reading, self._group_moved(reading.manifest, draft, origin, target))
        return self.proposal(reading, self._rule_moved(names, draft, origin, target))

    def _group_moved(self, manifest: Manifest, draft: Draft, origin: LayerId | None, target: LayerId) -> ManifestEdit:
        groups = {layer.id: layer.groups[self.name] for layer in manifest.layers if self.name in layer.groups}
        leaving = {layer: group for layer, group in groups.items() if layer != target and origin in (None, layer)}
        defining = [group.switch for group in leaving.values() if group.is_definition]
        place = self._place_to_leave(defining or [group.switch for group in leaving.values()], by_glob=[])
        if target in groups and groups[target].is_definition:
            raise self._defined_already(manifest.path, target)
        draft.move(Kind.GROUP, place, (target, self.name), copy=self.copy)
        return ManifestEdit(draft)

    def _defined_already(self, path: str, target: LayerId) -> Failure:
        return Failure(
            Code.ALREADY_EXISTS, f"{target} defines {self.name} already", path, hint="Remove that one first."
        )

    def _rule_moved(self, names: Names, draft: Draft, origin: LayerId | None, target: LayerId) -> ManifestEdit:
        kind, name = names.resolve(self.name, self.kind)
        if kind is Kind.SKILL and target.profile:
            raise skill_in_profile()
        globs = _installing_globs(names, name, origin) if kind is Kind.SKILL else {}
        rules = [rule for rule in names.rules(name, kind) if rule.layer != target and origin in (None, rule.layer)]
        place = self._place_to_leave(rules, by_glob=[(layer, key) for layer, key in globs if layer != target])
        layer, key = place
        values = draft.section(layer, kind)
        there = draft.section(target, kind).get(key)
        if kind is Kind.SERVER:
            self._move_server(names, draft, place, target)
        elif key in values:
            draft.move(kind, place, (target, key), copy=self.copy)
            draft.set(target, kind, key, with_flags_from(values[key], there))
        else:
            draft.set(target, kind, key, with_flags_from(values[globs[place].key], there))
        if place in globs and not self.copy:
            draft.set(layer, kind, key, left_out())
        return ManifestEdit(draft, [name])

    def _move_server(self, names: Names, draft: Draft, place: _Place, target: LayerId) -> None:
        """Its tool switches join those that are there. The global layer's give way, as they did before."""
        layer, key = place
        moved, there = draft.section(layer, Kind.SERVER)[key], draft.section(target, Kind.SERVER).get(key)
        if defines_server(there) and there != moved:
            if defines_server(moved) or not is_only_about_tools(moved):
                raise self._defined_already(draft.path, target)
            self._join(draft, target, key, there, moved, other_wins=True)
            if not self.copy:
                draft.remove(layer, Kind.SERVER, key)
            return
        draft.move(Kind.SERVER, place, (target, key), copy=self.copy)
        if is_only_about_tools(moved) and there is not None:
            self._join(draft, target, key, there, moved, other_wins=target == GLOBAL)
        else:
            value = (
                with_state_of(moved, there) if layer == GLOBAL and defines_server(moved) and there != moved else moved
            )
            self._join(draft, target, key, value, there, other_wins=target != GLOBAL)
        if layer == GLOBAL and defines_server(moved):
            self._keep_tools_off(names, draft, key, moved, target)

    def _join(self, draft: Draft, layer: LayerId, key: str, value: object, other: object, *, other_wins: bool) -> None:
        if not can_take_tools(value, other):
            message = f"one entry in layer {layer} cannot hold both sets of tool switches of {key}"
            hint = "Their `when` or `agents` differ. Make them the same, or move it by hand."
            raise Failure(Code.UNSUPPORTED, message, draft.path, hint=hint)
        draft.set(layer, Kind.SERVER, key, with_tools_from(value, other, other_wins=other_wins))

    def _keep_tools_off(self, names: Names, draft: Draft, key: str, moved: object, target: LayerId) -> None:
        """When a global definition goes: other layers' definitions have inherited its switches.

        And in its new layer, it beats the globs of servers that used to beat it.
        """
        for layer in names.manifest.layers:
            own = draft.section(layer.id, Kind.SERVER).get(key)
            if layer.id not in (GLOBAL, target) and defines_server(own) and not self.copy:
                self._join(draft, layer.id, key, own, moved, other_wins=False)
        standing, after = Standing(names, Kind.SERVER), manifest_of(draft)
        for agent in names.reading.agents.reached_by(target):
            was, now = (standing.state(one, target, agent.name, key) for one in (names.manifest, after))
            for tool in {**now.tools, **was.tools} if now.origin else ():
                if is_on(now.tools, tool) and not is_on(was.tools, tool):
                    draft.switch_tool(target, key, tool, on=False)

    def _origin(self, reading: Reading) -> LayerId | None:
        if not self.origin:
            return None
        try:
            origin = parse_layer(self.origin)
        except ValueError:
            hint = "Write global, profile:NAME, project:FOLDER or session:NAME."
            raise Failure(Code.USAGE, f"there is no layer {self.origin}", hint=hint) from None
        if origin.project:
            return project_layer(reading.manifest, reading.machine, reading.machine.path(origin.key))
        return origin

    def _place_to_leave(self, rules: Sequence[Rule], by_glob: Sequence[_Place]) -> _Place:
        """The place that defines the thing or, failing that, switches it."""
        active = {(rule.layer, rule.key): rule for rule in rules if not rule.leaves_out}
        left_out = {(rule.layer, rule.key) for rule in rules} - active.keys()
        defining = [place for place, rule in active.items() if rule.defines]
        places = defining or [place for place in by_glob if place not in left_out] or list(active)
        if not places:
            message = f"no other layer of the manifest has {self.name}"
            raise Failure(Code.NOT_MANAGED, message, remedies=[Fix.IMPORT.of(self.name)])
        if len(places) > 1:
            message = f"{self.name} is in {' and '.join(str(layer) for layer, _ in places)}"
            raise Failure(Code.AMBIGUOUS_NAME, message, remedies=[Fix.CHOOSE_ORIGIN.of()])
        return places[0]


def _installing_globs(names: Names, name: str, origin: LayerId | None) -> dict[_Place, Rule]:
    """Those that are keys of a section. It is an error if only a group installs the skill."""
    globs = names.installing_globs(name, origin)
    installing = [rule for rule in (*names.mentions(name, Kind.SKILL), *globs.values()) if rule.source]
    if installing and all(rule.group for rule in installing):
        message = f"{name} is installed by group {installing[0].group}, and has no entry of its own to move"
        raise Failure(Code.NOT_MANAGED, message, hint="Move the group, or switch the skill on in the other layer.")
    return {place: rule for place, rule in globs.items() if not rule.group}
