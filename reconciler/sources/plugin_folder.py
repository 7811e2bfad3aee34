"""A skill's folder that is also a plugin. An agent loads it as one, and runs what it declares without being asked."""

import json
import posixpath
import re
from collections.abc import Iterator

from reconciler.core.skills import Files
from reconciler.disk.skill_files import content_of
from reconciler.formats.tree import as_map

_MANIFEST = r"\.[\w-]+-plugin/plugin\.json"
_USUAL_PLACES = {
    "hooks": "hooks/hooks.json",
    "mcpServers": ".mcp.json",
    "lspServers": ".lsp.json",
    "monitors": "monitors/monitors.json",
    "commands": "commands",
    "agents": "agents",
    "skills": "skills",
    "workflows": "workflows",
    "outputStyles": "output-styles",
    "settings": "settings.json",
    "bin": "bin",
}
"""Where each component lies without being declared, by its key in the manifest."""
_METADATA = ("$schema", "name", "displayName", "version", "description", "author", "license", "keywords")
_LINKS = ("homepage", "repository")


class PluginFolder:
    """What one plugin manifest brings. Paths are compared in lower case, as some file systems do."""

    def __init__(self, files: Files, manifest_path: str) -> None:
        self.manifest_path = manifest_path
        self._files, self._names = files, {name.lower(): name for name in files}
        manifest = as_map(self._json(manifest_path))
        self._manifests = (manifest, as_map(manifest.get("experimental")))

    def _json(self, name: str) -> object:
        """What cannot be parsed stands as its name, since an agent may be more lenient."""
        try:
            return json.loads(content_of(self._files[name]).decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            return name

    def _declared(self, key: str) -> list[object]:
        values = [manifest[key] for manifest in self._manifests if manifest.get(key)]
        return [item for value in values for item in (value if isinstance(value, list) else [value])]

    def _under(self, path: str) -> list[str]:
        """The file at a path, or those in the folder there."""
        place = posixpath.normpath(path.lower())
        return [name for key, name in self._names.items() if place in (".", key) or key.startswith(f"{place}/")]

    def components(self) -> list[str]:
        """All that it has, whether or not we know what that is."""
        usual = [key for key, path in _USUAL_PLACES.items() if self._under(path)]
        declared = [key for manifest in self._manifests for key, value in manifest.items() if value]
        return [key for key in dict.fromkeys([*usual, *declared]) if key not in (*_METADATA, *_LINKS, "experimental")]

    def definitions(self, key: str) -> Iterator[object]:
        """A component as JSON, from its usual file and from the manifest. A path or address with no JSON stays text."""
        usual = [_USUAL_PLACES[key]] if _USUAL_PLACES[key] in self._names else []
        for declared in (*usual, *self._declared(key)):
            name = self._names.get(posixpath.normpath(declared.lower())) if isinstance(declared, str) else None
            yield self._json(name) if name else declared

    def prompts(self) -> Iterator[str]:
        """The texts of its commands and subagents, which may do all that a SKILL.md may."""
        paths = ["commands", "agents"]
        for declared in (*self._declared("commands"), *self._declared("agents")):
            inline = [as_map(command) for command in as_map(declared).values()]
            yield from (str(command["content"]) for command in inline if "content" in command)
            paths += [path for path in (declared, *(one.get("source") for one in inline)) if isinstance(path, str)]
        for name in sorted({name for path in set(paths) for name in self._under(path) if name.lower().endswith(".md")}):
            yield content_of(self._files[name]).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def plugins_in(files: Files) -> list[PluginFolder]:
    """One for each agent's manifest."""
    return [PluginFolder(files, name) for name in sorted(files) if re.fullmatch(_MANIFEST, name, re.I)]
