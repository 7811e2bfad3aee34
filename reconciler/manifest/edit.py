"""Edits to a manifest's text, each as small a diff as it can be."""

import os
import re
import textwrap
from contextlib import suppress
from itertools import count
from typing import Any

from reconciler.core.layers import GLOBAL
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure, located
from reconciler.core.servers import Server
from reconciler.disk import within
from reconciler.formats import yaml_edit
from reconciler.formats.brackets import Member
from reconciler.formats.frontmatter import boolean
from reconciler.formats.text import Splice
from reconciler.formats.yaml_emit import Inline, inline
from reconciler.formats.yaml_read import Plain, Yaml
from reconciler.manifest import mapped
from reconciler.manifest.layers import Manifest, is_glob, slug
from reconciler.manifest.load import BUILTIN

TEMPLATE = """\
# The skills and MCP servers of your coding agents.
# `skillmcp plan` shows how this machine differs, and `skillmcp apply` makes it so.
version: 1
agents: [dsh]  # also: claude, codex, cursor, gemini

sources:
  # mine: ./skills            # a folder: linked, so edits are live
  # team: owner/repo#v1.0.0   # a git repository: pinned in skillmcp.lock

skills:
  # mine/*: on                # SOURCE/NAME installs from a source
  # deploy: {model: off}      # a bare NAME switches a skill that is already there

mcp:
  # docs:
  #   url: https://example.com/mcp
  #   headers:
  #     Authorization: Bearer ${DOCS_TOKEN}
"""
_FLAGS = ("model", "user")
Steps = tuple[str, ...]


def switch(on: bool) -> Plain:
    return Plain("on" if on else "off")


def _as_typed(value: Any) -> Any:
    """A scalar as it will be read back: as text."""
    return Plain("null" if value is None else str(value).lower()) if isinstance(value, int | float | None) else value


def definition(server: Server) -> dict[str, Any]:
    return dict(mapped(server.fields(), _as_typed)) | ({} if server.enabled else {"enabled": switch(False)})


def defines_server(entry: Any) -> bool:
    return isinstance(entry, dict) and ("command" in entry or "url" in entry)


def left_out() -> Inline:
    """An entry that keeps a glob from taking a skill, without switching off any copy that is there."""
    return Inline(agents=[])


def spelled_path(path: str, manifest: Manifest, machine: Machine) -> str:
    """A real path as the manifest should hold it, so that it works on other machines too."""
    home = os.path.realpath(machine.home)
    if within(path, manifest.folder) and not within(home, manifest.folder):
        return "." if path == manifest.folder else "./" + os.path.relpath(path, manifest.folder).replace(os.sep, "/")
    return machine._replace(home=home).short(path)


def spelled_argument(path: str, manifest: Manifest, machine: Machine) -> str:
    """`spelled_path`, for any value of a server: only `command` and `cwd` expand a leading `./`."""
    return re.sub(r"^\.(?=/|$)", "${MANIFEST_DIR}", spelled_path(path, manifest, machine))


def project_layer(manifest: Manifest, machine: Machine, folder: str) -> str:
    """The name of the layer for a folder, under the key that the manifest already uses if it has one."""
    real = os.path.realpath(folder)
    keys = (key for key in manifest.projects if os.path.realpath(machine.path(key, manifest.folder)) == real)
    return "project:" + next(keys, spelled_path(real, manifest, machine))


def _switched(old: Any, section: str, on: bool, flags: tuple[str, ...]) -> Any:
    """An entry with its switch, or some of its flags, set. Its conditions and definition stay."""
    options = dict(old) if isinstance(old, dict) else {}
    both_off = dict.fromkeys(_FLAGS, switch(False))
    if on and options.get("agents") == []:
        del options["agents"]  # it was left out
    if flags:
        was_off = boolean(options.pop("enabled", old)) is False
        options |= (both_off if was_off else {}) | dict.fromkeys(flags, switch(on))
    elif on and (defines_server(options) or (section == "skills" and "enabled" in options)):
        options.pop("enabled", None)
    elif on and section == "skills":
        options = {key: value for key, value in options.items() if key not in _FLAGS}
    elif options:
        options["enabled"] = switch(on)
    if options:
        return options if isinstance(old, dict) else Inline(options)
    return old if boolean(old) is on else switch(on)


class Draft:
    """A valid manifest, being edited. Comments, order and spelling stay wherever nothing changes."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self._emptied: list[Steps] = []
        """Maps that have lost their last entry, and whose key stays for the sake of its comments."""
        self._parse(text)
        self._data: dict[str, Any] = dict(self.document.data or {})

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
            with located(self.path):
                self._parse(yaml_edit.rewrite(self.document, self._data, {}))

    def section(self, layer: str, name: str) -> dict[str, Any]:
        """The entries of `skills`, `mcp` or `sources`. Change them only through this class."""
        data = self._data
        for step in self._steps(layer, name):
            data = data.get(step) or {}
        return data

    def _steps(self, layer: str, section: str) -> Steps:
        kind, _, key = layer.partition(":")
        return (section,) if layer == GLOBAL else (f"{kind}s", key, section)

    def _chain(self, steps: Steps) -> list[dict[str, Any]]:
        """A fresh copy of each map on the way, so that the parsed document stays as it is."""
        chain = [self._data]
        for step in steps:
            chain[-1][step] = dict(chain[-1].get(step) or {})
            chain.append(chain[-1][step])
        return chain

    def set(self, layer: str, section: str, key: str, value: Any) -> None:
        self._chain(self._steps(layer, section))[-1][key] = value

    def source(self, address: str, name: str, *, optional: bool = False) -> str:
        """The name of the source with this address, which is added under a free name if it is new."""
        sources = self.section(GLOBAL, "sources")
        for key, value in sources.items():
            if (value["from"] if isinstance(value, dict) else value) == address:
                return key
        name = slug(name) or "skills"
        name = next(free for n in count(1) if (free := f"{name}-{n}" if n > 1 else name) not in {*sources, BUILTIN})
        self.set(GLOBAL, "sources", name, Inline({"from": address, "optional": Plain("true")}) if optional else address)
        return name

    def remove(self, layer: str, section: str, key: str) -> None:
        """Also removes the maps that this leaves empty, except a session, which `run` may still name."""
        steps = (*self._steps(layer, section), key)
        chain = self._chain(steps[:-1])
        for depth in reversed(range(len(steps))):
            del chain[depth][steps[depth]]
            emptied = steps[:depth]
            if chain[depth] or not emptied:
                break
            if self._has_comments(emptied):
                chain[depth - 1][emptied[-1]] = None
                self._emptied.append(emptied)
                break
            if emptied[0] == "sessions" and depth == 2:
                break
        self._data = self._data or {"version": Plain("1")}

    def switch(self, layer: str, section: str, key: str, on: bool, flags: tuple[str, ...] = ()) -> None:
        """Turn an entry, or some of its flags, on or off."""
        entries = self.section(layer, section)
        new = _switched(entries.get(key), section, on, flags)
        if is_glob(key) and key in entries and key != next(filter(is_glob, reversed(entries))):
            # A later glob would win, so this one moves to the end.
            self.remove(layer, section, key)
            self._flush()
        self.set(layer, section, key, new)

    def move(self, section: str, old: tuple[str, str], new: tuple[str, str], *, copy: bool = False) -> None:
        """From one layer and key to another, with the entry's own comments and spelling."""
        self.set(new[0], section, new[1], self.section(old[0], section)[old[1]])
        self._flush()
        origin, target = (self._member((*self._steps(layer, section), key)) for layer, key in (old, new))
        if origin and target:
            text = self._spliced(self._transplant(origin, target, copy))
            with suppress(Failure):  # an alias may not stand before its anchor
                if Yaml(text, as_typed=True).data == self._data:
                    self._parse(text)
        if not copy:
            self.remove(old[0], section, old[1])

    def _transplant(self, origin: Member, target: Member, copy: bool) -> list[Splice]:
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

    def _member(self, steps: Steps) -> Member | None:
        """The entry in the text, if it stands on lines of its own."""
        node, member = self.document.root, None
        for step in steps:
            if not (node and node.style == "block" and (member := node.child(step))):
                return None
            node = member.value
        return member

    def _entries(self, steps: Steps) -> list[Member]:
        member = self._member(steps)
        return member.value.members if member and member.value.style == "block" else []

    def _lines(self, member: Member) -> tuple[int, int]:
        text = self.document.text
        return text.line_start(member.start), text.line_end(member.value.end - 1)

    def _has_comments(self, steps: Steps) -> bool:
        """Whether a map has comments before its first entry, or indented after its last."""
        member, entries, text = self._member(steps), self._entries(steps), self.document.text
        if not (member and entries):
            return False
        after = re.compile(rf"(?: *\r?\n)*{text.indent(member.start)} +#").match(text.body, self._lines(member)[1])
        return bool(after) or "#" in text.body[member.start : entries[0].start]
