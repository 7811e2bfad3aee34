"""The plugins of a marketplace.json that lie in other repositories."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple
from unicodedata import normalize

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, located
from reconciler.formats.json_edit import Json
from reconciler.formats.text import decode
from reconciler.sources.git.address import GITHUB, Address
from reconciler.sources.git.referrals import referred_address


class Plugin(NamedTuple):
    """One entry that is not a folder of the marketplace's own repository."""

    source: Mapping[str, object]
    skills: tuple[str, ...]
    """The folders in it that hold its skills, if the entry lists any."""

    def _text(self, key: str) -> str:
        value = self.source.get(key)
        return value.strip() if isinstance(value, str) else ""

    def address(self, marketplace: Address, machine: Machine) -> Address:
        url = self._text("url") or self._text("repo")
        if not url:
            raise Failure(Code.UNSUPPORTED, "only plugins in git repositories are fetched")
        if re.fullmatch(r"\w[\w-]*/[\w.-]+", url):
            url = f"{GITHUB}/{url}"
        address = referred_address(url, marketplace, machine)
        folder, ref = _folder(self._text("path")), self._text("sha") or self._text("ref")
        if folder.split("/")[0] == ".." or not ref.isprintable():
            raise Failure(Code.INVALID_ADDRESS, "the entry's path or ref is not valid")
        address = address.inside(folder)
        return (address.split(ref) or address._replace(ref=ref)) if ref else address


def remote_plugins(data: bytes, where: str) -> dict[str, Plugin]:
    """By name. Raises `Failure` if the file is no marketplace."""
    with located(where):
        document = Json(decode(data), comments=True, trailing_commas=True).data
    entries = document.get("plugins") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise Failure(Code.INVALID_SYNTAX, "it has no list of `plugins`", where)
    plugins: dict[str, Plugin] = {}
    for number, entry in enumerate(entries, 1):
        source = _remote_source(entry.get("source")) if isinstance(entry, dict) else None
        if source is not None:
            name = re.sub(r"[^\w.-]+", "-", normalize("NFC", str(entry.get("name") or ""))) or str(number)
            plugins[f"{name}-{number}" if name in plugins else name] = Plugin(source, _folders(entry.get("skills")))
    return plugins


def _remote_source(source: object) -> Mapping[str, object] | None:
    if isinstance(source, str):
        return {"url": source} if ":" in source else None
    if not isinstance(source, dict):
        return None
    is_local = source.get("source") == "local" or str(source.get("url")).partition("/")[0] == "."
    return None if is_local else source


def _folders(listed: object) -> tuple[str, ...]:
    paths = listed if isinstance(listed, list) else [listed]
    return tuple(_folder(path.removesuffix("SKILL.md")) for path in paths if isinstance(path, str))


def _folder(path: str) -> str:
    folder = posixpath.normpath(path).strip("/")
    return "" if folder == "." else folder
