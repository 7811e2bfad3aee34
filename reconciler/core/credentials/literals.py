"""The grammars of JSON and of source code, where a credential can be only in a literal or a comment."""

from collections.abc import Iterator
from itertools import zip_longest

from reconciler.core.credentials.commands import split_words
from reconciler.core.credentials.names import Role, is_name, role_of
from reconciler.core.credentials.pieces import HOLE, Piece
from reconciler.core.credentials.words import pattern

# JSON within a JSON string has escaped quotes.
_JSON_TOKEN = (
    r"""(?s)(["'])(?P<string>(?:(?!\1)[^\\]|\\.?)*+)\1?|(\\{1,7}")(?P<nested>.*?)(?:(?<!\\)\3|\Z)"""
    r"""|(?P<bare>[^\s{}\[\],:"'\\]++(?::[^\s{}\[\],:"'\\]++)*+)|[{}\[\],:]"""
)
_CODE_TOKEN = (
    r"""(?s)(["'`])(?P<string>(?:(?!\1)[^\\]|\\.?)*+)\1?|/\*(?P<block>.*?)(?:\*/|\Z)|(?://|\#)(?P<line>[^\n]*)"""
    r"""|(?P<number>\b\d{4,}\b)|(?P<word>[\w$]+)|[^\s\w]"""
)


def split_json(piece: Piece) -> list[Piece] | None:
    """The keys and values of JSON, or of anything like it. It need not be valid."""
    if not piece.text.lstrip().startswith(("{", "[")) or not any(mark in piece.text for mark in "\"':"):
        return None
    pieces: list[Piece] = []
    items: list[Piece] = []
    previous = ""
    for key, scalar in _keyed_scalars(piece):
        if key is None:
            pieces.append(scalar._replace(role=Role.SETTING))
            continue
        if key == "value" and is_name(previous):  # as in {"name": "TOKEN", "value": "..."}
            key = previous
        if key in ("", "args", "command"):
            items.append(scalar._replace(role=Role.UNKNOWN))
        else:
            pieces.append(scalar.value_of(key))
        previous = scalar.text
    return pieces + split_words(items, has_command=False)


def _keyed_scalars(piece: Piece) -> Iterator[tuple[str | None, Piece]]:
    """Each value with the key that it stands under, and each key with None."""
    tokens = list(pattern(_JSON_TOKEN).finditer(piece.text))
    outer_keys, key = [""], ""
    for token, following in zip_longest(tokens, tokens[1:]):
        if token.lastgroup:
            scalar = piece.part(*token.span(token.lastgroup))
            is_key = following is not None and following[0] == ":"
            if is_key:
                key = _inherited(outer_keys[-1], scalar.text)
            yield (None, scalar) if is_key else (key or outer_keys[-1], scalar)
        elif token[0] in "{[":
            outer_keys.append(key or outer_keys[-1])
        elif token[0] in "}]" and len(outer_keys) > 1:
            outer_keys.pop()
        if not token.lastgroup and token[0] != ":":
            key = ""


def _inherited(outer_key: str, key: str) -> str:
    """Below a secret's name all is secret, but for what is named as a setting."""
    return outer_key if role_of(outer_key) is Role.SECRET and role_of(key) is Role.UNKNOWN else key


def split_code(piece: Piece, result: Role = Role.UNKNOWN) -> list[Piece]:
    """The strings, long numbers and comments of an expression whose value has the role `result`."""
    pieces: list[Piece] = []
    previous, name, depth = "", "", 0
    for token in pattern(_CODE_TOKEN).finditer(piece.text):
        kind = token.lastgroup
        if kind in ("string", "number"):
            literal = _without_interpolations(piece.part(*token.span(kind), Role.UNKNOWN))
            pieces.append(_placed(literal, name, result if depth <= 0 else Role.UNKNOWN))
            name = literal.text if literal.text.startswith("-") and is_name(literal.text) else ""
            previous = literal.text
        elif kind in ("block", "line"):
            pieces.append(piece.part(*token.span(kind), Role.UNKNOWN))
        elif kind == "word":
            previous, name = token[0], ""
        elif token[0] in ":=":
            name = previous if is_name(previous) else ""
        elif token[0] != ",":
            # The arguments of a call, as in `execSync('gh auth token')`, only fetch the result.
            depth += (token[0] in "([") - (token[0] in ")]")
            name = ""
    return pieces


def _placed(literal: Piece, name: str, role: Role) -> Piece:
    if name and role_of(name) is not Role.UNKNOWN:
        return literal.value_of(name)
    if literal.text.startswith("-") and is_name(literal.text):
        return literal._replace(role=Role.SETTING)
    return literal._replace(role=role)


def _without_interpolations(literal: Piece) -> Piece:
    """What a template interpolates is code, unless it has strings of its own."""
    text = pattern(r"\$\{[^\"'{}$]*\}").sub(lambda code: HOLE * len(code[0]), literal.text)
    return literal._replace(text=text)


def literals_in(code: str) -> list[Piece]:
    """Every string, long number and comment of an expression, whatever it is for."""
    tokens = pattern(_CODE_TOKEN).finditer(code)
    spans = (token.span(token.lastgroup) for token in tokens if token.lastgroup and token.lastgroup != "word")
    return [_without_interpolations(Piece(code).part(*span)) for span in spans]
