"""Where credentials sit in text. Masking, the manifest's warnings and `import` all ask here."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from reconciler.model import Js, Server, Value
from reconciler.references import parse

MASK = "***"
Span = tuple[int, int]

_WORDS = (
    r"token|secret|passw|passphrase|credential|api.?key|access.?key|private.?key|cookie|authorization|signature"
    r"|(?<![a-z])(?:key|pat|pwd?|pin|pass|auth|sig|dsn|jwt|bearer)(?![a-z])"
)
_SECRET_NAME = re.compile(_WORDS, re.I)
_NAMES_A_PLACE = re.compile(r"[-_.](?:file|path|dir|url|uri|mode|type|method|limit|env|env_var)$|tokens$", re.I)
_SCHEME = re.compile(r"(?:bearer|basic|token|bot|apikey)(?:\s+|$)", re.I)
_WORTH_A_LOOK = re.compile(r"[=:\s]|[\w+/-]{16}")
_PLAIN = re.compile(r"|true|false|yes|no|on|off|none|null|\d{1,5}(?:\.\d{1,3}){0,2}", re.I)


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    """Compiled on demand, which a plan with nothing to show rarely makes."""
    return (
        re.compile(
            r"(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|npm_|hf_|pypi-|AKIA|AIza"
            r"|eyJ)[\w.-]{12,}|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
        ),
        re.compile(r"://[^/\s:@]*:([^/\s]+)@|https?://([^/\s:@]+)@|\b(?:Bearer|Basic) +([^\s\"']+)"),
        re.compile(r"(?<![\w.-])([\w.-]{1,80})[\"']?(?:=|: *| +(?=\S))[\"']?(?=([^\s&;\"',]+))"),
        re.compile(r"[A-Za-z0-9+_-]{20,}={0,2}"),
    )


def secret_name(name: str) -> bool:
    """Whether a variable, header or flag with this name holds a credential."""
    if name[:1].islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)


def _random(word: str) -> bool:
    """Generated keys change between letters and digits far more often than names and versions do."""
    changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", word))
    return changes >= 5 or len(re.findall(r"[a-z][A-Z]", word)) >= 6


def spans_in(text: str) -> list[Span]:
    """Credentials that give themselves away by shape, by place in a URL, or as `name=value`."""
    if not _WORTH_A_LOOK.search(text):
        return []
    shaped, placed, assigned, long_word = _patterns()
    spans = [match.span() for match in shaped.finditer(text)]
    spans += [match.span(match.lastindex or 0) for match in placed.finditer(text)]
    for match in assigned.finditer(text):
        prose = text[match.end(1)] == " " and not match[1].startswith("--")
        if not prose and secret_name(match[1]) and not (_SCHEME.match(match[2]) or _PLAIN.fullmatch(match[2])):
            spans.append(match.span(2))
    for match in long_word.finditer(text):
        if _random(match[0]) and not text.endswith(("sha256:", "#", "@"), 0, match.start()):
            spans.append(match.span())
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def whole(text: str) -> list[Span]:
    """All of a value but its scheme, such as `Bearer`."""
    start = match.end() if (match := _SCHEME.match(text)) else 0
    return [(start, len(text))] if start < len(text) else []


def harmless(name: str, text: str) -> bool:
    """Whether a literal `env` or `headers` value is plainly no credential."""
    if secret_name(name):
        return text.lower() in ("", "true", "false")
    if spans_in(text):
        return False
    is_setting = re.search(
        r"(?:^|[-_])(?:level|mode|env|region|lang|locale|tz|format|host|type|model|version|encoding|transport"
        r"|accept|agent|profile|port|timeout)$|^LC_",
        name,
        re.I,
    )
    is_place = re.fullmatch(r"(?:~?/|\.\.?/|[A-Za-z]:\\)[\w ./\\:@-]*|https?://[\w.:-]+(?:/[a-z\d/._-]{0,24})?", text)
    is_word = re.fullmatch(r"[A-Za-z][a-z]{0,10}|DEBUG|INFO|WARN|WARNING|ERROR", text)
    return bool(is_setting or is_place or is_word or _PLAIN.fullmatch(text))


def _is_named_secret(server: Server, field: str) -> bool:
    group, _, key = field.partition(".")
    if group != "args":
        return bool(key) and secret_name(key)
    flag = server.args[int(key) - 1] if key != "0" else None
    value = server.args[int(key)]
    is_flag = isinstance(flag, str) and flag.startswith("-") and "=" not in flag
    return is_flag and secret_name(str(flag)) and not str(value).startswith("-")


def spans_of(server: Server, field: str, text: str, every: Callable[[str, str], bool] | None = None) -> list[Span]:
    """The credentials in one value of a server. `every(name, text)` condemns more `env` and `headers`."""
    group, _, key = field.partition(".")
    named = _is_named_secret(server, field) and text.lower() not in ("true", "false", "0", "1")
    condemned = named or bool(every and group in ("env", "headers") and every(key, text))
    if "${" not in text:
        return whole(text) if condemned else spans_in(text)
    # A reference is never a secret, but its default and the text around it may be.
    spans, position = [], 0
    for part in parse(text):
        literal = part if isinstance(part, str) else part.default or ""
        start = text.find(literal, position + (0 if isinstance(part, str) else len(part.name) + 2))
        if start < 0:  # an escaped reference: offsets no longer line up
            return whole(text) if condemned else spans_in(text)
        found = whole(literal) if condemned and len(literal) > 3 else spans_in(literal)
        spans += [(start + a, start + b) for a, b in found]
        position = start + len(literal)
    return spans


def replace_spans(text: str, spans: list[Span], replacement: Callable[[str], str] = lambda _: MASK) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], replacement(text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def expression_spans(server: Server, field: str, value: Js, found: bool = False) -> list[Span]:
    """An expression can hold a credential only in a string literal."""
    every = (found and field.startswith(("env.", "headers."))) or _is_named_secret(server, field)
    spans = []
    for literal in re.finditer(r"""(["'`])((?:\\.|(?!\1)[^\\])+)\1""", value.code):
        for piece in re.finditer(r"\$\{[^\"'}]*\}|((?:(?!\$\{[^\"'}]*\}).)+)", literal[2], re.S):
            text, start = piece[1] or "", literal.start(2) + piece.start()
            hidden = whole(text) if every and len(text) > (3 if found else 12) else spans_in(text)
            spans += [(start + a, start + b) for a, b in hidden]
    return spans


def literal_secrets(server: Server) -> Iterator[str]:
    """The fields of a definition that seem to hold a credential."""
    for field, value in server.values():
        if _has_secret(server, field, value):
            yield field


def _has_secret(server: Server, field: str, value: Value) -> bool:
    if isinstance(value, Js):
        return bool(expression_spans(server, field, value))
    return bool(spans_of(server, field, value))
