"""Frontmatter that is not valid, read as forgivingly as some agents read it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import LoadCheck
from reconciler.formats.text import decode
from reconciler.formats.yaml_emit import quoted
from reconciler.formats.yaml_read import Yaml

_FENCES = r"(?sm)(\ufeff?---)[ \t]*(\r?\n)(.*?)^---[ \t]*(?=\r?$)"
_PAIR = r"(?m)^([ \t]*[\w-]+:[ \t]+)([^\s\"'|>#](?:[^\r\n]*\S)?)"


class LooseReading(NamedTuple):
    """The keys that can be made out, and the checks that the file fails."""

    keys: Mapping[str, object]
    failed: dict[LoadCheck, Problem]


def read_loosely(data: bytes, fault: Problem) -> LooseReading:
    """`fault` is what a strict reading ran into first."""
    failed = {LoadCheck.VALID_FRONTMATTER: fault}
    try:
        decode(data)
    except Failure as failure:
        failed[LoadCheck.UTF8] = failure.problem._replace(path=fault.path)
    fences = re.match(_FENCES, data.decode(errors="replace"))
    if not fences:
        return LooseReading({}, failed | {LoadCheck.HAS_FRONTMATTER: fault})
    by_line = _name_and_description(fences[3])
    if not _parsed(fences[3]):
        failed[LoadCheck.STRICT_YAML] = fault
    document = _parsed(_with_quotes(fences[3]))
    if document and document.problems:
        failed[LoadCheck.NO_REPEATED_KEY] = fault
    keys = _keys_of(document, fences[3])
    if keys is None or not isinstance(keys.get("name") or "", str):
        keys, failed[LoadCheck.NEARLY_YAML] = by_line, fault

    def lacks(key: str) -> Problem:
        return Problem(Code.INVALID_SKILL, f"`{key}` is missing or is not text", fault.path, 2, f'Write {key}: "...".')

    if not (keys.get("name") or by_line.get("name")):
        failed[LoadCheck.HAS_NAME_KEY] = lacks("name")
    if "description" not in {*keys, *by_line}:
        failed[LoadCheck.HAS_DESCRIPTION_KEY] = lacks("description")
    description = keys.get("description")
    if not (isinstance(description, str) and description.strip()):
        failed[LoadCheck.DESCRIPTION_IS_TEXT] = lacks("description")
    return LooseReading(keys, failed)


def repaired(text: str) -> str:
    """A skill's Markdown with exact fences, and with quotes around the values that need them."""
    fences = re.match(_FENCES, text)
    if not fences:
        return text
    return f"{fences[1]}{fences[2]}{_with_quotes(fences[3])}---{text[fences.end() :]}"


def _with_quotes(inside: str) -> str:
    def mended(pair: re.Match[str]) -> str:
        key, value = pair.groups()
        is_suspect = ": " in value or value.startswith(("[", "{", "@", "`"))
        return key + quoted(value) if is_suspect and not _parsed(f"key: {value}") else pair[0]

    return inside if _parsed(inside) else re.sub(_PAIR, mended, inside)


def _parsed(text: str) -> Yaml | None:
    try:
        return Yaml(text, as_typed=True, any_tag=True)
    except Failure:
        return None


def _keys_of(document: Yaml | None, inside: str) -> Mapping[str, object] | None:
    """A repeated key is forgiven, unless it is one that every agent reads."""
    read_keys = re.findall(r"(?m)^(name|description|metadata):", inside)
    if not document or not isinstance(document.data, dict | None) or len(read_keys) > len(set(read_keys)):
        return None
    return document.data or {}


def _name_and_description(inside: str) -> dict[str, str]:
    pairs = re.findall(r"(?im)^[ \t]*(name|description)[ \t]*:(.*)$", inside)
    return {key.lower(): re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()) for key, value in pairs}
