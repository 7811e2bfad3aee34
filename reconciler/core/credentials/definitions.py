"""Credentials in a server's fields, and in settings of any other shape."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from reconciler.core.credentials.commands import split_words
from reconciler.core.credentials.holes import View, is_glue
from reconciler.core.credentials.literals import literals_in, split_code
from reconciler.core.credentials.names import Role, names_code, role_of
from reconciler.core.credentials.pieces import HOLE, Finding, Piece, merged
from reconciler.core.credentials.scanner import scan, scheme_length
from reconciler.core.credentials.shapes import is_inert, is_rooted_path
from reconciler.core.credentials.words import is_jargon, pattern
from reconciler.core.servers import Fields, Js, Value, texts_in

_REMEMBERED = 2048
_KEY = Piece("", role=Role.SETTING)
Path = tuple[str | int, ...]
"""The keys and indices that lead to a value."""


class Judged(NamedTuple):
    """A scalar among settings, with the findings in its text."""

    path: Path
    value: object
    findings: Sequence[Finding]

    @property
    def secrets(self) -> list[str]:
        text = self.value.code if isinstance(self.value, Js) else str(self.value)
        return [text[found.start : found.end] for found in self.findings]


def find(fields: Fields, *, for_review: bool = False) -> dict[str, list[Finding]]:
    """The credentials in a server, certain and doubtful, by address: `args.2`, `env.TOKEN`, `url`.

    Offsets are into the text, or into an expression's code. No finding holds a reference, though one may be a
    reference's default. `for_review` leaves out the doubtful ones that are part of what is executed.
    """
    texts = tuple([(address, _as_value(value)) for address, value in texts_in(fields)])
    findings = _in_texts(texts, False)
    if findings and for_review:
        findings = _in_texts(texts, True)
    return {address: list(found) for address, found in findings.items()}


# A first apply asks about each server for its warnings and again for its plan, and servers have much in common.
@lru_cache(maxsize=_REMEMBERED)
def _in_texts(addressed: tuple[tuple[str, Value], ...], for_review: bool) -> dict[str, Sequence[Finding]]:
    texts = dict(addressed)
    words = [address for address in texts if address.startswith("args")]
    if "command" in texts:
        words.insert(0, "command")
    line = _in_words([texts[address] for address in words], "command" in texts, for_review) if words else []
    findings = dict(zip(words, line, strict=True))
    for address, value in addressed:
        if address == "oauth.client_id":  # public, however random it looks
            findings[address] = []
        elif address not in findings:
            findings[address] = _in_value(value, _piece_at(address), for_review)
    return {address: findings[address] for address in texts if findings[address]}


@lru_cache(maxsize=_REMEMBERED)
def _piece_at(address: str) -> Piece:
    """What is known of a text from its address alone."""
    if address == "cwd":
        return Piece("", role=Role.SETTING, executed=True)
    return _piece_named(address.partition(".")[2])


def _piece_named(name: str) -> Piece:
    return Piece("", 0, role_of(name), name, names_code(name))


def _in_words(words: Sequence[Value], has_command: bool, for_review: bool) -> list[Sequence[Finding]]:
    pieces = split_words([Piece(_as_read(word)) for word in words], has_command=has_command)
    return [_in_piece(word, piece, for_review) for word, piece in zip(words, pieces, strict=True)]


@lru_cache(maxsize=_REMEMBERED)
def _in_value(value: Value, known: Piece, for_review: bool) -> Sequence[Finding]:
    """The findings in a whole value, of which the role and name are `known`."""
    return _in_piece(value, Piece(_as_read(value), 0, known.role, known.name, known.executed), for_review)


def _as_read(value: Value) -> str:
    if isinstance(value, Js):
        return HOLE
    return View(value).text if "${" in value else value


@lru_cache(maxsize=_REMEMBERED)
def _in_piece(value: Value, piece: Piece, for_review: bool) -> Sequence[Finding]:
    """The findings in a value, of which `piece` is the part that is left to judge."""
    if isinstance(value, Js):
        code = Piece(value.code, name=piece.name, executed=True)
        role = Role.SETTING if piece.role in (Role.SCRIPT, Role.CODE) else piece.role
        findings = scan(value.code, split_code(code, role), for_review=for_review)
        return _outside_interpolations(findings, value.code)
    if "${" not in value:
        return scan(value, [piece], for_review=for_review)
    view = View(value)
    return view.placed(scan(view.text, [piece, *view.secret_defaults], for_review=for_review))


def _outside_interpolations(findings: list[Finding], code: str) -> list[Finding]:
    """The findings less the `${...}` of templates, which are code."""
    parts = []
    for finding in findings:
        for part in pattern(r"\$\{[^\"'{}$]*\}|((?:[^$]|\$(?!\{[^\"'{}$]*\}))++)").finditer(code, *finding[:2]):
            if part[1] and (part.span() == finding[:2] or not is_glue(part[1])):
                parts.append(finding._replace(start=part.start(), end=part.end()))
    return parts


def in_variable(name: str, value: Value, *, for_review: bool = False) -> list[Finding]:
    """The findings in the value of a variable, header or parameter."""
    return list(_in_value(value, _piece_named(name), for_review))


def in_key(key: str) -> list[Finding]:
    """The findings in the name of a variable, header or setting, where a slip can put a value: `{TOKEN=abc}`."""
    return list(_in_value(key, _KEY, False))


def literal_parts(value: Value) -> list[Finding]:
    """All of a value but its references, its code and a scheme such as `Bearer`, whatever it looks like."""
    if isinstance(value, Js):
        literals = [one.part(scheme_length(one.text)) for one in literals_in(value.code) if len(one.text) > 3]
        wholes = [Finding(one.start, one.start + len(one.text), False, "") for one in literals if one.text]
        return _outside_interpolations(merged(wholes), value.code)
    view = View(value)
    return view.placed([Finding(scheme_length(view.text), len(view.text), False, "")])


def is_known_setting(name: str, value: str) -> bool:
    """Whether more than its shape says that a variable's value is harmless, so that a server may echo it."""
    if in_variable(name, value):
        return False
    is_place = is_rooted_path(View(value).text) or value.startswith(("/", "http://", "https://"))
    return is_place or is_inert(value) or is_jargon(value) or value.isdigit() or role_of(name) is Role.SETTING


def in_data(value: object, path: Path = (), *, for_review: bool = False) -> Iterator[Judged]:
    """The findings in each scalar of settings of any shape. `path` leads to `value`, and its keys count as names."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from in_data(item, (*path, str(key)), for_review=for_review)
        return
    name = _name_at(path)
    if isinstance(value, list | tuple):
        yield from _in_list(value, path, name, for_review)
    elif not isinstance(value, bool | None):
        yield Judged(path, value, _in_value(_as_value(value), _piece_named(name), for_review))


def _name_at(path: Path) -> str:
    """Below a secret's name all is secret, but for what is named as a setting."""
    names = [step for step in path if isinstance(step, str)]
    if not names:
        return ""
    if role_of(names[-1]) is not Role.UNKNOWN:
        return names[-1]
    return next((name for name in names if role_of(name) is Role.SECRET), names[-1])


def _in_list(items: Sequence[object], path: Path, name: str, for_review: bool) -> Iterator[Judged]:
    """A list may be a command line, unless its name says what its items are."""
    is_command = name.lower().endswith(("command", "cmd"))
    is_flat = all(isinstance(item, str | Js | int | float) for item in items)
    if is_flat and (is_command or role_of(name) is Role.UNKNOWN):
        for index, findings in enumerate(_in_words([_as_value(item) for item in items], is_command, for_review)):
            yield Judged((*path, index), items[index], findings)
        return
    for index, item in enumerate(items):
        yield from in_data(item, (*path, index), for_review=for_review)


def _as_value(scalar: object) -> Value:
    return scalar if isinstance(scalar, Js) else str(scalar)


def in_extra(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each certain credential in settings of any shape."""
    for steps, scalar, findings in in_data(value):
        # Some settings take the name of a variable in place of its value.
        if any(found.certain for found in findings) and not pattern(r"[A-Z_]+").fullmatch(str(scalar)):
            yield (*path, *(step for step in steps if isinstance(step, str)))
