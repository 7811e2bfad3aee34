"""Files in git's config format, such as `.gitmodules` and `.lfsconfig`.

dulwich has a reader, but importing it takes longer than a plan.
"""

import posixpath
import re

Config = dict[str, dict[str, str]]
"""The values of each section, such as `lfs` or `submodule "docs"`."""
_ENTRY = re.compile(
    r"""^[ \t]*+(?:\[(?P<section>[\w.-]++)[ \t]*+(?P<name>"(?:[^"\\\n]|\\.)*+")?\][ \t]*+)?
    (?:(?P<key>[A-Za-z][\w-]*+)[ \t]*+=(?P<value>(?:"(?:[^"\\\n]|\\[\s\S])*+"|[^"\\\n;\#]|\\[\s\S])*+))?""",
    re.M | re.X,
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}


def read_config(data: bytes) -> Config:
    """A line that makes no sense is passed over, so it costs only its own submodule."""
    config: Config = {}
    section: dict[str, str] = {}
    for entry in _ENTRY.finditer(data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")):
        if entry["section"]:
            section = config.setdefault(f"{entry['section'].lower()} {entry['name'] or ''}".strip(), {})
        if entry["key"]:
            section[entry["key"].lower()] = re.sub(r'(?s)"|\\(.)', _unescaped, entry["value"].strip())
    return config


def _unescaped(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[1], match[1]) if match[1] else ""


def submodule_url(config: Config, path: str) -> str | None:
    sections = (values for name, values in config.items() if name.startswith("submodule"))
    return next((values.get("url") for values in sections if posixpath.normpath(values.get("path", "")) == path), None)
