"""A manifest's text while it is being edited. Each edit is as small a diff as it can be."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, count

from reconciler.core.layers import GLOBAL, Kind, Label, LayerId, LayerKind, is_glob
from reconciler.core.problems import Failure, located
from reconciler.core.skills import slug
from reconciler.core.slots import KeyPath
from reconciler.formats import yaml_edit
from reconciler.formats.brackets import Member
from reconciler.formats.text import Splice
from reconciler.formats.tree import GONE
from reconciler.formats.yaml_emit import Inline, inline
from reconciler.formats.yaml_read import Plain, Yaml
from reconciler.manifest.layout import examples_of_source, gaps_to_close, gaps_to_open
from reconciler.manifest.model import BUILTIN, source_address
from reconciler.manifest.server_values import without_beaten_glob
from reconciler.manifest.values import listed, switched, with_tool

Section = Mapping[str, object]
"""The keys and values under `skills`, `mcp`, `groups` or `sources`."""


def _steps(layer: LayerId, kind: Kind) -> KeyPath:
    """The keys that lead to a section."""
    return (kind.section,) if layer == GLOBAL else (f"{layer.kind}s", layer.key, kind.section)


class Draft:
    """A valid manifest, being edited. Comments, order and spelling stay wherever nothing changes."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self._emptied: list[KeyPath] = []
        """Maps that have lost their last entry, and whose key stays for the sake of its comments."""
        self._parse(text)
        self._data: dict[str, object] = dict(self.document.data or {})

    def _parse(self, text: str) -> None:
        with located(self.path):
            self.document = Yaml(text, as_typed=True)
        self._text = text

    def _spliced(self, splices: list[Splice]) -> str:
        return self.document.text.saved(self.document.text.spliced(splices))

    @property
    def text(self) -> str:
        self._flush()
        return self._text

    def _flush(self) -> None:
        """Bring the text up to date."""
        if self._emptied:
            entries = [entry for steps in self._emptied for entry in self._entries(steps)]
            self._parse(self._spliced([(*self._lines(entry), "") for entry in entries]))
            self._emptied = []
        if self._data != self.document.data:
            earlier = self.document.data or {}
            self._lay_out(gaps_to_close(self.document, staying=self._data))
            with located(self.path):
                self._parse(yaml_edit.rewrite(self.document, self._data, {}))
            self._lay_out(gaps_to_open(self.document, earlier))

    def _lay_out(self, splices: list[Splice]) -> None:
        """Change blank lines or comments, unless they turn out to be part of a block scalar."""
        if splices:
            text = self._spliced(splices)
            if Yaml(text, as_typed=True).data == self.document.data:
                self._parse(text)

    def section(self, layer: LayerId, kind: Kind) -> Section:
        """Change it only through this class."""
        data: object = self._data
        for step in _steps(layer, kind):
            data = data.get(step) if isinstance(data, dict) else None
        return data if isinstance(data, dict) else {}

    def rules(self) -> dict[Label, object]:
        """The value under every key of every section."""
        layers = [GLOBAL]
        for kind in (LayerKind.PROFILE, LayerKind.PROJECT, LayerKind.SESSION):
            keys = self._data.get(f"{kind}s")
            layers += [LayerId(kind, key) for key in keys] if isinstance(keys, dict) else []
        sections = [(layer, kind) for layer in layers for kind in Kind]
        return {Label("", *place, key): value for place in sections for key, value in self.section(*place).items()}

    def _chain(self, steps: KeyPath) -> list[dict[str, object]]:
        """A fresh copy of each map on the way, so that the parsed document stays as it is."""
        maps = [self._data]
        for step in steps:
            inner = maps[-1].get(step)
            copy = dict(inner) if isinstance(inner, dict) else {}
            maps[-1][step] = copy
            maps.append(copy)
        return maps

    def set(self, layer: LayerId, kind: Kind, key: str, value: object) -> None:
        self._chain(_steps(layer, kind))[-1][key] = value

    def set_agents(self, agents: list[str]) -> None:
        self._data["agents"] = agents

    def set_if_absent(self, layer: LayerId, kind: Kind, key: str, value: object) -> None:
        if key not in self.section(layer, kind):
            self.set(layer, kind, key, value)

    def set_last(self, layer: LayerId, kind: Kind, key: str, value: object) -> None:
        """Set a glob, and move it behind the other globs, which it then beats."""
        globs = [one for one in self.section(layer, kind) if is_glob(one)]
        if key in globs[:-1]:
            self.remove(layer, kind, key)
            self._flush()
        self.set(layer, kind, key, value)

    def move_last(self, layer: LayerId, kind: Kind, key: str) -> None:
        """Move a rule behind the others, so that it beats those which name the same thing."""
        value = self.section(layer, kind)[key]
        self.remove(layer, kind, key)
        self._flush()
        self.set(layer, kind, key, value)

    def switch(self, layer: LayerId, kind: Kind, key: str, on: bool) -> None:
        value = switched(self.section(layer, kind).get(key), kind, on)
        self.set_last(layer, kind, key, value)

    def switch_tool(self, layer: LayerId, server: str, tool: str, on: bool) -> None:
        """A glob that is there already moves behind the other globs, which it then beats."""
        old = self.section(layer, Kind.SERVER).get(server)
        if (without := without_beaten_glob(old, tool)) != old:
            old = without
            self.set(layer, Kind.SERVER, server, old)
            self._flush()
        self.set(layer, Kind.SERVER, server, with_tool(old, tool, on))

    def members(self, layer: LayerId, group: str, kind: Kind) -> list[str]:
        """The keys that a group's definition in this layer lists."""
        value = self.section(layer, Kind.GROUP).get(group)
        return listed(value.get(kind.section)) if isinstance(value, dict) else []

    def add_member(self, layer: LayerId, group: str, kind: Kind, key: str) -> None:
        """A switch becomes a definition, and keeps its state."""
        members = self.members(layer, group, kind)
        if key not in members:
            self._set_members(layer, group, kind, [*members, key])

    def remove_member(self, layer: LayerId, group: str, kind: Kind, key: str) -> None:
        """An empty list stays, since other layers may switch the group."""
        members = self.members(layer, group, kind)
        if key in members:  # marking the item, rather than dropping it, leaves the others with their comments
            staying = [GONE if one == key else one for one in members] if set(members) != {key} else []
            self._set_members(layer, group, kind, staying)

    def _set_members(self, layer: LayerId, group: str, kind: Kind, members: Sequence[object]) -> None:
        old = self.section(layer, Kind.GROUP).get(group)
        options = dict(old) if isinstance(old, dict) else Inline({} if old is None else {"enabled": old})
        options[kind.section] = members
        self.set(layer, Kind.GROUP, group, options)
        self._flush()
        self._data = dict(self.document.data)

    def source(self, address: str, name: str, *, optional: bool = False) -> str:
        """The name of the source with this address, which is added under a free name if it is new."""
        sources = self.section(GLOBAL, Kind.SOURCE)
        for key, value in sources.items():
            if source_address(value) == address:
                return key
        stem = slug(name) or "skills"
        candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
        free = next(one for one in candidates if one not in sources and one != BUILTIN)
        value = Inline({"from": address, "optional": Plain("true")}) if optional else address
        self._lay_out(examples_of_source(self.document, address))
        self.set(GLOBAL, Kind.SOURCE, free, value)
        return free

    def remove(self, layer: LayerId, kind: Kind, key: str) -> None:
        """Also removes the maps that this leaves empty, except a session, which `run` may still name."""
        steps = (*_steps(layer, kind), key)
        maps = self._chain(steps[:-1])
        for depth in reversed(range(len(steps))):
            del maps[depth][steps[depth]]
            emptied = steps[:depth]
            if maps[depth] or not emptied:
                break
            if self._has_comments(emptied):
                maps[depth - 1][emptied[-1]] = None
                self._emptied.append(emptied)
                break
            if layer.session and depth == 2:
                break
        self._data = self._data or {"version": Plain("1")}

    def move(self, kind: Kind, old: tuple[LayerId, str], new: tuple[LayerId, str], *, copy: bool = False) -> None:
        """From one layer and key to another, with the rule's own comments and spelling."""
        (old_layer, old_key), (new_layer, new_key) = old, new
        self.set(new_layer, kind, new_key, self.section(old_layer, kind)[old_key])
        self._flush()
        origin = self._member((*_steps(old_layer, kind), old_key))
        target = self._member((*_steps(new_layer, kind), new_key))
        if origin and target:
            text = self._spliced(self._transplant(origin, target, copy))
            with suppress(Failure):  # an alias may not stand before its anchor
                if Yaml(text, as_typed=True).data == self._data:
                    self._parse(text)
        if not copy:
            self.remove(old_layer, kind, old_key)

    def _transplant(self, origin: Member, target: Member, copy: bool) -> list[Splice]:
        """Put the origin's own lines in place of the target's. Unless it is a copy, the comments above come too."""
        text = self.document.text
        start, end = self._lines(origin)
        top = start
        while not copy and top and text.body.startswith(text.indent(origin.start) + "#", text.line_start(top - 1)):
            top = text.line_start(top - 1)
        comments, entry = text.body[top:start], text.body[start:end]
        if origin.key != target.key:
            entry = re.sub(r"\S.*?(?=:\s)", lambda _: inline(target.key), entry, count=1)
        lines = textwrap.dedent((comments + entry).replace("\r\n", "\n"))
        return [(top, start, ""), (*self._lines(target), textwrap.indent(lines, text.indent(target.start)))]

    def _member(self, steps: KeyPath) -> Member | None:
        """The entry in the text, if it stands on lines of its own."""
        node, member = self.document.root, None
        for step in steps:
            member = node.child(step) if node and node.style == "block" else None
            if not member:
                return None
            node = member.value
        return member

    def _entries(self, steps: KeyPath) -> list[Member]:
        member = self._member(steps)
        return member.value.members if member and member.value.style == "block" else []

    def _lines(self, member: Member) -> tuple[int, int]:
        text = self.document.text
        return text.line_start(member.start), text.line_end(member.value.end - 1)

    def _has_comments(self, steps: KeyPath) -> bool:
        """Whether a map has comments before its first entry, or indented after its last."""
        member, entries, text = self._member(steps), self._entries(steps), self.document.text
        if not (member and entries):
            return False
        after = re.compile(rf"(?: *\r?\n)*{text.indent(member.start)} +#").match(text.body, self._lines(member)[1])
        return bool(after) or "#" in text.body[member.start : entries[0].start]
