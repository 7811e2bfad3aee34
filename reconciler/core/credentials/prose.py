"""Credentials in free text, such as a log or an error message, where most words are harmless and no grammar holds."""

import re
from collections.abc import Iterator

from reconciler.core.credentials.connections import SCHEME
from reconciler.core.credentials.names import Role, role_of
from reconciler.core.credentials.pieces import Piece
from reconciler.core.credentials.tokens import is_generated, is_hash, issued_spans
from reconciler.core.credentials.words import SMALL_WORDS, pattern, word_set

_NAMED = r"""(?<![\w./\\-])(?P<name>[\w.-]{1,80}+)(?P<quote>\\?["'])?(?P<link> ?=> ?| ?= ?|: *|,? +|,)"""
_VALUE = (
    r"""(\\?["'])?(?i:(?:bearer|basic|token|bot|api-?key) +)?"""
    r"""(?P<value>(?(1)(?:(?!\1)[^\n\\]|(?!\1)\\.)*+|(?:[^\s&;"',]|[&;,](?![\w.-]{1,80}=|\s|$)(?=\w))*+))"""
)
_BEARER = r"\b(?:Bearer +(?!auth)|Basic +(?![A-Za-z][a-z]*\b))([^\s\"']+)"
_DSN = r"jdbc:oracle:|[\w.-]+:[^/].*@(?:\w+\(|/|[\w.-]+[:/])|\w+/.*@(?://|[\w.-]+:\d)"
_CODE = ("$(", "!!js", "process.", "os.", "[", "{", "<")
_STATES = word_set(
    """
    missing invalid expired required unset empty undefined unknown failed denied token tokens flag option instead
    needs takes expected found set
    """
)


def split_prose(piece: Piece) -> list[Piece]:
    """The stretches of free text that carry credentials. The rest is left alone."""
    piece = piece._replace(role=Role.UNKNOWN, name="")
    pieces = [*_named_values(piece)]
    for word in pattern(r"""[^\s"'`<>]{6,}""").finditer(piece.text):
        pieces += _in_word(piece.part(word.start(), word.start() + len(word[0].rstrip(".,:;)]}\\"))))
    if "Bearer " in piece.text or "Basic " in piece.text:
        bearers = pattern(_BEARER).finditer(piece.text)
        pieces += [piece.part(*one.span(1), Role.SECRET) for one in bearers if not _is_talk(one[1].rstrip(".,"))]
    return pieces


def _is_talk(word: str) -> bool:
    return word.lower() in SMALL_WORDS or word.lower() in _STATES


def _named_values(piece: Piece) -> Iterator[Piece]:
    """The values in `token=VALUE`, `"token": "VALUE"`, `--token VALUE` and `-p VALUE`."""
    covered = 0
    for named in pattern(_NAMED).finditer(piece.text):
        role = _role_of(named)
        if named.start() < covered or not role or piece.text.startswith(_CODE, named.end()):
            continue
        value = pattern(_VALUE).match(piece.text, named.end())
        assert value
        text = value["value"] if value[1] else value["value"].rstrip("]}).`")
        if value[1] or _is_value(named, text, piece.text[value.end() : value.end() + 2]):
            covered = value.end()
            start = value.start("value")
            yield piece.part(start, start + len(text), role)._replace(name=named["name"])


def _role_of(named: re.Match[str]) -> Role | None:
    name, is_assigned = named["name"], bool(named["link"].strip(", "))
    if not (is_assigned or name.startswith("-")):
        return None
    if name in ("-p", "-u") and not named.string.endswith(("npx ", "mkdir "), 0, named.start()):
        return Role.SUSPECT if name == "-p" else Role.LOGIN
    is_file = pattern(r"\.(?:json|ya?ml|toml|lock|md|txt|py|[jt]s|pem|env|git)$").search(name)
    return Role.SECRET if role_of(name) is Role.SECRET and not is_file else None


def _is_value(named: re.Match[str], text: str, after: str) -> bool:
    """Whether an unquoted word is the name's value, and not the next flag or the rest of a sentence."""
    if "=" in named["link"]:
        return True
    if _is_talk(text) or text.startswith(("--", "`")) or (len(text) == 2 and text.startswith("-")):
        return False
    if named["name"].startswith("-") or named["quote"] or "pass" in named["name"].lower():
        return True
    starts_sentence = text.isalpha() and text[1:].islower() and after[:1] == " " and after[1:] not in ("", "-")
    return not starts_sentence


def _in_word(word: Piece) -> Iterator[Piece]:
    text = word.text
    if "://" in text and (scheme := pattern(rf"(?<![\w+.-]){SCHEME}").search(text)):
        yield word.part(scheme.start())
    elif "@" in text and pattern(_DSN).match(text, start := _after_name(text), start + 512):
        yield word.part(start)
    elif text.startswith("-p") and not text[2:].replace("-", "").isalpha() and "=" not in text:
        yield word.part(2, role=Role.SUSPECT)._replace(name="-p")
    elif _is_dressed_as_password(text):
        yield word._replace(role=Role.SECRET)
    else:
        yield from _generated_keys(word)


def _after_name(text: str) -> int:
    name = pattern(r"[(\[{]*(?:[\w.-]+=)?").match(text)
    return name.end() if name else 0


def _is_dressed_as_password(text: str) -> bool:
    """Both cases, a digit and a symbol: what password rules demand, and no name or path has."""
    if not any(symbol in text for symbol in "!#$%^&") or not pattern(r"[A-Za-z][A-Za-z0-9!#$%^&*@]{5,40}").fullmatch(
        text
    ):
        return False
    return any(map(str.isdigit, text)) and text not in (text.lower(), text.upper())


def _generated_keys(word: Piece) -> Iterator[Piece]:
    """Paths and hashes are full of generated names that a reader needs."""
    for run in pattern(r"[\w+/.~\\-]{18,}+=*").finditer(word.text):
        is_base64 = pattern(r"[A-Za-z0-9+][A-Za-z0-9+/]{30,}=*").fullmatch(run[0]) and run[0] != run[0].lower()
        is_path = ("/" in run[0] or "\\" in run[0] or run[0].startswith((".", "tmp"))) and not is_base64
        if is_path or issued_spans(run[0]) or any(map(is_hash, pattern(r"[\W_]").split(run[0]))):
            continue
        if is_generated(run[0]):
            yield word.part(*run.span(), Role.SECRET)
