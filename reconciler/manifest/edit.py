"""Edits to a manifest's text, each as small a diff as it can be."""

import os
import re
from itertools import count
from typing import Any

from reconciler.disk import within
from reconciler.errors import located
from reconciler.formats import yaml_edit
from reconciler.formats.frontmatter import boolean
from reconciler.formats.yaml_emit import Inline
from reconciler.formats.yaml_read import Plain, Yaml
from reconciler.machine import Machine
from reconciler.manifest.layers import Manifest, is_glob
from reconciler.manifest.load import BUILTIN
from reconciler.model import GLOBAL, Server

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


def switch(on: bool) -> Plain:
    return Plain("on" if on else "off")


def _as_typed(value: Any) -> Any:
    """A value as it will be read back: every scalar is text."""
    if isinstance(value, dict):
        return {key: _as_typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    return Plain("null" if value is None else str(value).lower()) if isinstance(value, int | float | None) else value


def definition(server: Server) -> dict[str, Any]:
    return dict(_as_typed(server.fields())) | ({} if server.enabled else {"enabled": switch(False)})


def left_out() -> Inline:
    """An entry that keeps a glob from taking a skill, without switching off any copy that is there."""
    return Inline(agents=[])


def spelled_path(path: str, manifest: Manifest, machine: Machine) -> str:
    """A real path as the manifest should hold it, so that it works on other machines too."""
    home = os.path.realpath(machine.home)
    if within(path, manifest.folder) and not within(home, manifest.folder):
        return "." if path == manifest.folder else "./" + os.path.relpath(path, manifest.folder).replace(os.sep, "/")
    return machine._replace(home=home).short(path)


def project_layer(manifest: Manifest, machine: Machine, folder: str) -> str:
    """The name of the layer for a folder, under the key that the manifest already uses if it has one."""
    real = os.path.realpath(folder)
    keys = (key for key in manifest.projects if os.path.realpath(machine.path(key, manifest.folder)) == real)
    return "project:" + next(keys, spelled_path(real, manifest, machine))


class Draft:
    """A valid manifest, being edited. Comments, order and spelling stay wherever nothing changes."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self._parse(text)

    def _parse(self, text: str) -> None:
        self._text = text
        with located(self.path):
            self.document = Yaml(text, as_typed=True)
        self._data: dict[str, Any] = dict(self.document.data or {})

    @property
    def text(self) -> str:
        if self._data != self.document.data:
            with located(self.path):
                self._parse(yaml_edit.rewrite(self.document, self._data, {}))
        return self._text

    def section(self, layer: str, name: str) -> dict[str, Any]:
        """The entries of `skills`, `mcp` or `sources`. Change them only through `set` and `remove`."""
        data = self._data
        for step in self._steps(layer, name):
            data = data.get(step) or {}
        return data

    def _steps(self, layer: str, section: str) -> tuple[str, ...]:
        kind, _, key = layer.partition(":")
        return (section,) if layer == GLOBAL else (f"{kind}s", key, section)

    def _chain(self, steps: tuple[str, ...]) -> list[dict[str, Any]]:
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
        name = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "skills"
        name = next(free for n in count(1) if (free := f"{name}-{n}" if n > 1 else name) not in {*sources, BUILTIN})
        self.set(GLOBAL, "sources", name, Inline({"from": address, "optional": Plain("true")}) if optional else address)
        return name

    def remove(self, layer: str, section: str, key: str) -> None:
        """Also removes the maps that this leaves empty, except a session, which `run` may still name."""
        steps = (*self._steps(layer, section), key)
        chain = self._chain(steps[:-1])
        for depth in range(len(steps) - 1, -1, -1):
            if steps[0] == "sessions" and depth == 1:
                break
            del chain[depth][steps[depth]]
            if chain[depth]:
                break
        self._data = self._data or {"version": Plain("1")}

    def switch(self, layer: str, section: str, key: str, on: bool, flags: tuple[str, ...] = ()) -> None:
        """Turn an entry, or some of its flags, on or off. Its conditions and definition stay."""
        old = self.section(layer, section).get(key)
        options = dict(old) if isinstance(old, dict) else {}
        if flags:
            was_off = not options and boolean(old) is False
            options = (dict.fromkeys(("model", "user"), switch(False)) if was_off else options) | dict.fromkeys(
                flags, switch(on)
            )
        elif section == "skills":
            options = {key: value for key, value in options.items() if key not in ("model", "user")}
            options |= dict.fromkeys(("model", "user"), switch(False)) if options and not on else {}
        elif options and on and ("command" in options or "url" in options):
            options.pop("enabled", None)
        elif options:
            options["enabled"] = switch(on)
        new: Any = options if isinstance(old, dict) else Inline(options)
        new = new or (old if not isinstance(old, dict) and boolean(old) is on else switch(on))
        if is_glob(key) and old is not None and any(map(is_glob, self._keys_after(layer, section, key))):
            # A later glob would win, so this one moves to the end.
            self.remove(layer, section, key)
            self._parse(self.text)
        self.set(layer, section, key, new)

    def _keys_after(self, layer: str, section: str, key: str) -> list[str]:
        keys = list(self.section(layer, section))
        return keys[keys.index(key) + 1 :]
