"""Names that Linux allows, and that Windows or macOS cannot keep apart or write."""

import re
from collections.abc import Collection

_NOT_ON_WINDOWS = (
    r'(?is).*[<>:"|?*\\\x00-\x1f].*|.*[. ]|(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\..*)?'
)


def folded(name: str) -> str:
    """Equal for names that macOS takes for the same."""
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFD", name.casefold())


def is_possible_on_windows(name: str) -> bool:
    return not re.fullmatch(_NOT_ON_WINDOWS, name)


def why_unwritable(paths: Collection[str], system: str) -> str | None:
    """Why one folder cannot hold all these files on this system. Paths are relative, and use `/`."""
    if system not in ("windows", "macos"):
        return None
    title, key = ("Windows", str.lower) if system == "windows" else ("macOS", folded)
    files: dict[str, str] = {}
    for path in sorted(paths):
        if system == "windows" and not all(map(is_possible_on_windows, path.split("/"))):
            return f"Windows cannot have a file named {path}"
        if (other := files.setdefault(key(path), path)) != path:
            return f"{title} takes {other} and {path} for one file"
    for folder in sorted({path[: slash.start()] for path in paths for slash in re.finditer("/", path)}):
        if key(folder) in files:
            return f"{title} takes the file {files[key(folder)]} and the folder {folder} for one"
    return None
