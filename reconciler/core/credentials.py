"""Where credentials sit in text. Masking, the manifest's warnings and `import` all ask here.

The text can be long and hostile, so every pattern here takes time in proportion to its length.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from reconciler.core.references import NAME
from reconciler.core.servers import Js, Server

MASK = "***"
ADDRESS_HINT = "Remove them, and set GITHUB_TOKEN or GITLAB_TOKEN, add the host to ~/.netrc, or use an ssh address."
Span = tuple[int, int]

_SECRET_NAME = (
    r"(?i)token(?!i[sz])|secret|passw|passphrase|passcode|credential|cookie|authorization|signature"
    r"|(?:api|app|access|private|license).?key|(?:db|pg)pass"
    r"|(?<![a-z])(?:key|pat|pwd?|pin|pass|auth|sig|dsn|jwt|bearer)(?![a-z])"
)
_ABOUT_A_SECRET = (
    r"(?i)[-_.](?:file|path|dir|url|uri|host|port|endpoint|mode|type|method|provider|limit|timeout|ttl|enabled|env"
    r"|env_var)$|(?:max|min|num|put|context|thinking)[-_]?tokens$|^--no-"
)
_SWITCH = r"(?i)|true|false|yes|no|on|off|none|null|0|1"
_SCHEME = r"(?i)(?:bearer|basic|token|bot|api-?key)(?:\s+|$)"
_PATH = (
    r"(?:~|\.\.?|\$\{(?:HOME|MANIFEST_DIR)\}|[A-Za-z]:"
    r"|/(?:home|Users|root|etc|opt|usr|var|tmp|private|run|srv|mnt|Volumes|nix|gnu))[/\\][\w./\\@+-]*"
)
_ISSUED = (
    r"(?<![\w-])(?:(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|pypi-Ag|AKIA|AIza|eyJ)[\w.-]{12,}"
    r"|(?:npm|hf)_[A-Za-z0-9]{16,})|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
)
_PLACED = (
    r"://[^/\s:@\[]*:(?![\d\0]*[/?#])([^\s\"']{1,256})@|://[^/\s:@]*:([^/\s]+)@|https?://([^/\s:@]+)@"
    r"|\b(?:Bearer +(?!token\b|auth)|Basic +(?![A-Za-z][a-z]*\b))([^\s\"']+)"
)
_LOGIN = r"(?i)https?://[^/]*@|://[^/@:\[]*:(?!\d*/)[^@]*@|^\s*[\w.-]+:[^/@]+@[\w.-]+[/:]"
_NAMED = r"""(?<![\w.-])([\w.-]{1,80})(?:\\?["'])?(?:( ?= ?|: *)|,? +|,)"""
_VALUE = (
    r"""(\\?["'])?(?i:(?:bearer|basic|token|bot|api-?key) +)?"""
    r"""((?(1)(?:(?!\1)[^\n\\]|(?!\1)\\.)*|[^\s&;"',]*))"""
)
_INDIRECT = r"\$[A-Z_]+$|\$\(|\$\{\w+:\w|!!js$|process\.env\b|[\[{]|[|>][-+]?$"
_BEFORE_A_HASH = r"(?i)(?:sha\d*|commits?|rev|revision|ref|digest|checksum|archive|blob|tree|raw)[\s\"':=/,]+$|[#@]$"
_REFERENCE = rf"(?<!\$)\$\{{{NAME}(?::-([^{{}}]*))?\}}"

# Compiled on demand, since a plan with nothing to show needs few of them.
_re: Callable[[str], re.Pattern[str]] = cache(re.compile)


def secret_name(name: str) -> bool:
    """Whether a variable, header or flag with this name holds a credential."""
    if name.lstrip("-")[:1].islower():
        name = _re(r"(?<=[a-z])(?=[A-Z])").sub("_", name)
    return bool(_re(_SECRET_NAME).search(name)) and not _re(_ABOUT_A_SECRET).search(name)


def _could_be_secret(value: str) -> bool:
    """Under a secret's name, a switch or the path of a key file is still no secret."""
    return not (_re(_SWITCH).fullmatch(value) or _re(_PATH).fullmatch(value))


def _random(word: str) -> bool:
    """Generated keys change between letters, digits and cases far more often than names and versions do."""
    if _re(r"[0-9a-fA-F]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch(word):
        return True
    # Not k8s, i18n or s3, and not camelCase.
    word = " ".join(p for p in re.split("[-_]", word) if not re.fullmatch(r"[a-z]\d\d?[a-z]?|(?:[A-Z]?[a-z]++)+", p))
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", word)) >= 5 or len(re.findall(r"[a-z][A-Z]", word)) >= 6


def _is_hash(word: str, before: str) -> bool:
    """Whether this is a commit or a digest, going by the text before it."""
    return bool(_re(r"[0-9a-f]{20,64}").fullmatch(word) and _re(_BEFORE_A_HASH).search(before[-24:]))


def issued_spans(text: str) -> list[Span]:
    """Only what is unmistakably a provider's token, for prose and code that people must be able to review."""
    return [match.span() for match in _re(_ISSUED).finditer(text) if _random(match[0])]


def _named_spans(text: str) -> Iterator[Span]:
    """The values in `token=VALUE`, `"token": "VALUE"` and `--token VALUE`."""
    covered = 0
    for name in _re(_NAMED).finditer(text):
        assigned = name[2] is not None
        if name.start() < covered or not (assigned or name[1].startswith("--")) or not secret_name(name[1]):
            continue
        if _re(_INDIRECT).match(text[name.end() : name.end() + 80].partition(" ")[0].strip("\"'")):
            continue
        value = _re(_VALUE).match(text, name.end())
        assert value
        covered = value.end()
        is_next_flag = not assigned and value[2].startswith("-")
        if _could_be_secret(value[2].rstrip("]}")) and not is_next_flag and whole(value[2]):
            yield value.start(2), value.end() if value[1] else value.start(2) + len(value[2].rstrip("]}"))


def _random_spans(text: str) -> Iterator[Span]:
    for match in _re(rf"(?<![\w/.:-]){_PATH}|([A-Za-z0-9+_-]{{20,}}={{0,2}})").finditer(text):
        start = match.start()
        if match[1] and _random(match[1]) and not _is_hash(match[1], text[max(start - 24, 0) : start]):
            yield match.span()


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _blanked(text: str) -> str:
    """The text with NULs over its references, which are never secret. Their defaults stay, since those may be."""

    def blank(match: re.Match[str]) -> str:
        return f"{match[1] or ''}\0".rjust(len(match[0]), "\0")

    return _re(_REFERENCE).sub(blank, text) if "${" in text else text


def _literal_parts(blanked: str, spans: list[Span]) -> list[Span]:
    """The spans less the references in them, and less the glue between those, as in `id=${A}:${B}`."""
    if "\0" not in blanked:
        return spans
    return [
        part.span()
        for span in spans
        for part in _re("[^\0]+").finditer(blanked, *span)
        if part.span() == span or (len(part[0]) > 3 and not _re(r"[;, ]*[A-Za-z_]{1,12}=").fullmatch(part[0]))
    ]


def spans_in(text: str) -> list[Span]:
    """Credentials that give themselves away by shape, by place in a URL, or as `name=value`."""
    if not _re(r"[=:\s]|[\w+/-]{16}").search(text):
        return []
    text = _blanked(text)
    issued = (match.span() for match in _re(_ISSUED).finditer(text))
    placed = (match.span(match.lastindex or 0) for match in _re(_PLACED).finditer(text))
    return _literal_parts(text, _merged([*issued, *placed, *_named_spans(text), *_random_spans(text)]))


def whole(text: str) -> list[Span]:
    """All of a value but its references and its scheme, such as `Bearer`."""
    start = match.end() if (match := _re(_SCHEME).match(text)) else 0
    return _literal_parts(_blanked(text), [(start, len(text))]) if start < len(text) else []


def named_spans(name: str, text: str) -> list[Span]:
    """The credentials in the value of a variable, header, key or flag with this name."""
    if secret_name(name) and _could_be_secret(text):
        return whole(text)
    return [] if _is_hash(text, name + "=") else spans_in(text)


def harmless(name: str, text: str) -> bool:
    """Whether a literal `env` or `headers` value is plainly no credential."""
    if secret_name(name):
        return text.lower() in ("", "true", "false") or bool(_re(_PATH).fullmatch(text))
    if named_spans(name, text):
        return False
    is_setting = re.search(
        r"(?:^|[-_])(?:level|mode|env|region|lang|locale|tz|format|host|type|model|version|encoding|transport"
        r"|accept|agent|profile|port|timeout|commit)$|^LC_",
        name,
        re.I,
    )
    is_place = re.fullmatch(r"(?:~?/|\.\.?/|[A-Za-z]:\\)[\w ./\\:@-]*|https?://[\w.:-]+(?:/[a-z\d/._-]{0,24})?", text)
    is_word = re.fullmatch(r"[A-Za-z][a-z]{0,10}|[a-z]{2}(?:-[a-z]{3,9}){1,2}-\d|DEBUG|INFO|WARN|WARNING|ERROR", text)
    is_number = re.fullmatch(r"\d{1,5}(?:\.\d{1,3}){0,2}", text)
    return bool(is_setting or is_place or is_word or is_number or _re(_SWITCH).fullmatch(text))


def flag_of(previous: object, word: object) -> str:
    """The flag whose value a word of a command line is, or "" if it follows none."""
    follows_flag = isinstance(previous, str) and previous.startswith("-") and "=" not in previous
    return str(previous) if follows_flag and not str(word).startswith("--") else ""


def argument_spans(flag: str, word: str) -> list[Span]:
    """Like `named_spans`, but a whole argument such as `--password=two words` has no other end than its own."""
    if flag in ("-u", "--user") and (login := re.fullmatch(r"[^:]+:(?!\d+$)(?!//)(.+)", word)):
        return [(login.start(1) + start, login.start(1) + end) for start, end in whole(login[1])]
    # Elsewhere, `NAME=value and more` is a shell's command, whose rest must stay in sight.
    variable = r"\w+=|" if flag in ("-e", "--env") else ""
    pair = re.fullmatch(rf"({variable}--[\w-]+=|[\w-]+: )(.+)", word, re.S)
    if pair and not secret_name(flag) and secret_name(name := pair[1].rstrip("=: ")):
        return [(pair.start(2) + start, pair.start(2) + end) for start, end in named_spans(name, pair[2])]
    return named_spans(flag, word)


def name_of(server: Server, field: str) -> str:
    """The key, header or flag that a value goes with."""
    group, _, key = field.partition(".")
    if group != "args":
        return key
    return flag_of(server.args[int(key) - 1], server.args[int(key)]) if key != "0" else ""


def spans_of(server: Server, field: str, text: str, every: Callable[[str, str], bool] | None = None) -> list[Span]:
    """The credentials in one value of a server. `every(name, text)` condemns more `env` and `headers`."""
    name = name_of(server, field)
    if every and field.startswith(("env.", "headers.")) and every(name, text):
        return whole(text)
    return argument_spans(name, text) if field.startswith("args.") else named_spans(name, text)


def replace_spans(text: str, spans: list[Span], replacement: Callable[[str], str] = lambda _: MASK) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], replacement(text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def expression_spans(server: Server, field: str, value: Js, found: bool = False) -> list[Span]:
    """An expression can hold a credential only in a string, a number or a comment."""
    every = found and field.startswith(("env.", "headers."))
    named = secret_name(name_of(server, field))
    spans = []
    literals = (
        r"""(?s)([(\[,] ?|(?<=\w): ?)?(["'`])((?:\\.?|(?!\2)[^\\])*)\2?|/\*(.*?)(?:\*/|\Z)|//([^\n]*)|\b(\d{6,})"""
    )
    for literal in _re(literals).finditer(value.code):
        group = literal.lastindex or 0
        # What a template interpolates is code, unless it has strings of its own.
        text = _re(r"\$\{[^\"'{}]*\}").sub(lambda code: "\0" * len(code[0]), literal[group])
        # The arguments of `execSync('gh auth token')` and `readFileSync(path, 'utf8')` only fetch a secret.
        fetches = literal[1] and not _re(r"(?![A-Z_]+$|[a-z_]+$)[\w+=-]{13,}").fullmatch(text)
        condemned = (every or (named and not fetches)) and len(text) > 3
        start = literal.start(group)
        spans += [(start + a, start + b) for a, b in (whole(text) if condemned else spans_in(text))]
    return spans


def literal_secrets(server: Server) -> Iterator[str]:
    """The fields of a definition that seem to hold a credential."""
    for field, value in server.values():
        if expression_spans(server, field, value) if isinstance(value, Js) else spans_of(server, field, value):
            yield field


def in_extra(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each credential in settings of any shape."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from in_extra(item, (*path, str(key)))
    elif isinstance(value, list):
        for previous, item in zip([None, *value], value, strict=False):
            if isinstance(item, str) and (flag := flag_of(previous, item)):
                yield from [path] if argument_spans(flag, item) else []
            else:
                yield from in_extra(item, path)
    elif isinstance(value, Js):
        yield from [path] if spans_in(value.code) else []
    # Some settings take the name of a variable in place of its value.
    elif isinstance(value, str) and not _re(r"\$?[A-Z_]+").fullmatch(value) and named_spans(path[-1], value):
        yield path


def in_address(address: str) -> bool:
    """Whether a source's address holds a credential: as its user, its password, or in its query."""
    if "@" not in address and "?" not in address:
        return False
    parameters = [part.partition("=") for part in re.split("[&#]", address.partition("?")[2])]
    in_query = any(value and (secret_name(name) or spans_in(value)) for name, _, value in parameters)
    return bool(in_query or _re(_LOGIN).search(address) or issued_spans(address))
