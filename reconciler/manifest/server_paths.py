"""The paths in a server's definition: from a manifest's spelling, which suits any machine, to this machine's."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from reconciler.core.machine import Machine
from reconciler.core.paths import RELATIVE
from reconciler.core.references import Ref, escape, parse, unparse
from reconciler.core.servers import Js, Server, Stdio, Value
from reconciler.disk import look

HOME = Ref("HOME")
_LEADING_PATH = r"(?:~|\.\.?|\$\{MANIFEST_DIR\})(?P<first_slash>[/\\])[^:;=$]*"
_BACKSLASHES_AFTER_HOME = r"(?:[\w-]+=)?\$\{HOME\}(?P<first_slash>\\)[^:;=$]*"
r"""Such as `--log=${HOME}\logs\x`, as `import` writes it on Windows."""
_REGEX_WITH_TILDE = r"~(?=\\).*(?:\\[dsw][+*?{]|[|^]|\$$)"
r"""Such as `~\d+` or `~\.bak$`, which start as `~\data` does."""


def with_separator(value: str, separator: str) -> str:
    r"""A path at the start of a value may be written with either slash. What follows it, as in `~/a:/b`, stays.

    In one that starts with `/`, as `~/logs/.*\.log` does, a backslash is never turned into a slash.
    """
    other = "\\" if separator == "/" else "/"
    if other not in value:
        return value
    path = re.match(_LEADING_PATH, value) or re.match(_BACKSLASHES_AFTER_HOME, value)
    if not path or path["first_slash"] == separator == "/":
        return value
    return path[0].replace(other, separator) + value[path.end() :]


def _starts_at_home(field: str, value: str) -> bool:
    if value.startswith("~\\"):
        return not re.match(_REGEX_WITH_TILDE, value)
    return value.startswith("~/") or (field == "cwd" and value == "~")


def with_literal_tilde(field: str, value: Value) -> Value:
    """`$~/x` is the text `~/x`, as `$${X}` is the text `${X}`."""
    return f"${value}" if isinstance(value, str) and _starts_at_home(field, value.lstrip("$")) else value


def without_tilde_escape(field: str, value: Value) -> Value:
    """The inverse of `with_literal_tilde`."""
    is_escaped = isinstance(value, str) and value.startswith("$") and _starts_at_home(field, value.lstrip("$"))
    return str(value)[1:] if is_escaped else value


def localized(server: Server, folder: str, machine: Machine, project: str | None = None) -> Server:
    """With `~/`, `${MANIFEST_DIR}` and relative paths expanded. `folder` is the manifest's.

    So is `${HOME}` on Windows, which has no such variable.
    """
    has_cwd = isinstance(server.transport, Stdio) and server.transport.cwd

    def expand(field: str, value: Value) -> Value:
        if isinstance(value, Js):
            return value
        if _starts_at_home(field, value):
            return escape(machine.home) + _with_folders(with_separator(value, os.sep), folder, machine)[1:]
        if value.lstrip("$").startswith("~"):
            return _with_folders(str(without_tilde_escape(field, value)), folder, machine)
        path = _with_folders(with_separator(value, os.sep), folder, machine)
        if field in ("command", "cwd") and (path.startswith(RELATIVE) or path in (".", "..")):
            return os.path.normpath(os.path.join(escape(folder), path))
        if not path.startswith(RELATIVE):
            return path
        is_script = field.startswith("args.") and not has_cwd
        script = _existing_file(path, [project, folder] if project else [folder]) if is_script else None
        return script or _with_folders(value, folder, machine)

    return server.map(expand)


def _with_folders(value: str, folder: str, machine: Machine) -> str:
    if "${MANIFEST_DIR" in value:
        value = unparse(folder if isinstance(p, Ref) and p.name == "MANIFEST_DIR" else p for p in parse(value))
    if machine.os == "windows" and str(HOME) in value:
        value = with_home(value, machine)
    return value


def with_home(value: str, machine: Machine) -> str:
    """With the folder for `${HOME}`. Before a `/` it has slashes on Windows too, as JSON, code and URLs need."""
    with_slashes = machine.home.replace("\\", "/") if machine.os == "windows" else machine.home
    return unparse(
        part if part != HOME else with_slashes if str(following).startswith("/") else machine.home
        for part, following in pairwise([*parse(value), ""])
    )


def _existing_file(path: str, folders: Sequence[str]) -> str | None:
    """A script must be found wherever the agent starts. Any other path may well mean the agent's own folder."""
    candidates = (os.path.normpath(os.path.join(folder, path)) for folder in folders)
    return next((escape(one) for one in candidates if look.isfile(one)), None)
