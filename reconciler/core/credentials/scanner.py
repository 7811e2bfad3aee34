"""The loop that cuts a text by one grammar after another, and judges what is left."""

from collections.abc import Iterator, Sequence

from reconciler.core.credentials.commands import is_launcher, split_script, unquoted
from reconciler.core.credentials.connections import split_header, split_login, split_pairs, split_url
from reconciler.core.credentials.holes import View
from reconciler.core.credentials.literals import split_code, split_json
from reconciler.core.credentials.names import Role
from reconciler.core.credentials.pieces import HOLE, Finding, Piece, merged
from reconciler.core.credentials.prose import split_prose
from reconciler.core.credentials.shapes import Verdict, is_inert, is_rooted_path, judge
from reconciler.core.credentials.tokens import issued_spans
from reconciler.core.credentials.words import SMALL_WORDS, has_jargon, pattern, scrambled_length

_DEEPEST = 10
"""Each level reads the text once more, so a limit keeps the time linear. What lies deeper is doubtful."""
_STAND_INS = ("PASSWORD", "TOKEN", "SECRET", "KEY", "VALUE")
"""How advice spells the place of a credential."""
_AUTH_SCHEMES = ("bearer ", "basic ", "token ", "bot ", "apikey ", "api-key ")


def scan(text: str, pieces: Sequence[Piece], *, for_review: bool = False) -> list[Finding]:
    """The findings in these pieces of a text. `for_review` leaves out the doubtful ones in what is executed."""
    name = pieces[0].name if len(pieces) == 1 else ""
    findings = [Finding(start, end, certain=True, name=name) for start, end in issued_spans(text)]
    for piece in pieces:
        for part, verdict in _judged(piece, _DEEPEST):
            certain = verdict is Verdict.CERTAIN
            if certain or not (for_review and part.executed):
                findings.append(Finding(part.start, part.start + len(part.text), certain, part.name))
    return merged(findings) if findings else []


def _judged(piece: Piece, levels_left: int) -> Iterator[tuple[Piece, Verdict]]:
    """The parts of a piece that are not plainly harmless."""
    if is_inert(piece.text):
        return
    parts = _split(piece)
    if parts is None:
        verdict = judge(piece)
        if verdict is not Verdict.HARMLESS:
            yield piece, verdict
    elif not levels_left:
        yield piece, Verdict.DOUBTFUL
    else:
        for part in parts:
            yield from _judged(part, levels_left - 1)


def _split(piece: Piece) -> list[Piece] | None:
    """The parts of a piece by the first grammar that fits, or None if it is to be judged whole."""
    if piece.role is Role.CODE:
        return split_code(piece)
    if piece.role is Role.SCRIPT or piece.text.startswith("$("):
        return split_script(piece._replace(executed=True))
    if piece.text.replace("-", "").replace("_", "").isalnum():
        return None
    if (inner := unquoted(piece)) is not piece:
        return [inner]
    if piece.role is Role.SECRET:
        return _split_secret(piece)
    if piece.role is Role.SUSPECT:
        return split_url(piece)
    for grammar in (split_json, split_url, split_login, split_header, _split_phrase, split_pairs):
        if (parts := grammar(piece)) is not None:
            return parts
    return None


def _split_secret(piece: Piece) -> list[Piece] | None:
    """A secret is taken whole, but for a scheme such as `Bearer`, or an address that already has a reference."""
    if length := scheme_length(piece.text):
        return [piece.part(length)]
    return split_url(piece) if HOLE in piece.text else None


def scheme_length(text: str) -> int:
    """The length of the `Bearer ` or the like that a header's value starts with, or 0."""
    if not text[:8].lower().startswith(_AUTH_SCHEMES):
        return 0
    return len(text) - len(text.partition(" ")[2].lstrip(" "))


def _split_phrase(piece: Piece) -> list[Piece] | None:
    """Several words: a connection string, a command line, or a sentence."""
    words = piece.text.split()
    if len(words) < 2:
        return _trimmed(piece)
    if len(words) == 2 and words[0] in ("Bearer", "Basic") and (token := split_prose(piece)):
        return token
    if is_launcher(words[0]) or not {"|", "&&", "||"}.isdisjoint(words):
        return split_script(piece._replace(executed=True))
    if _has_flags(words):
        return split_script(piece, has_command=piece.executed and not words[0].startswith("-"))
    if pairs := _split_connection_string(piece):
        return pairs
    return split_script(piece) if piece.executed else _split_sentence(piece)


def _trimmed(piece: Piece) -> list[Piece] | None:
    """One word without the white space around it, if it has any."""
    if piece.text == piece.text.strip():
        return None
    return [piece.part(len(piece.text) - len(piece.text.lstrip()), len(piece.text.rstrip()))]


def _has_flags(words: list[str]) -> bool:
    """Whether they are a command's options, and not a sentence that mentions one."""
    is_sentence = sum(word.lower() in SMALL_WORDS for word in words) > 1
    return not is_sentence and any(pattern(r"--?[A-Za-z]").match(word) for word in words)


def _split_connection_string(piece: Piece) -> list[Piece] | None:
    """In what may be a command, `A=1 B=2 run` must not pass for one."""
    if piece.executed and ";" not in piece.text:
        return None
    return split_pairs(piece, several=True)


def _split_sentence(piece: Piece) -> list[Piece] | None:
    """Each word, unless they may together be a passphrase."""
    if pattern(r"[\w.-]+ ?=").match(piece.text):
        return None
    pieces = split_prose(piece)
    could_be_passphrase = piece.role is Role.UNKNOWN and not (has_jargon(piece.text) or is_rooted_path(piece.text))
    if could_be_passphrase and not pieces:
        return None
    return [*pieces, *_words(piece)]


def _words(piece: Piece) -> Iterator[Piece]:
    """The words of a sentence, without their punctuation. The name of a secret is none itself."""
    is_path = is_rooted_path(piece.text)
    for word in pattern(r"""[^\s"'`(\[{][^\s"'`]*+""").finditer(piece.text):
        text = word[0].rstrip(".,:;?)]}")
        is_word = text.removesuffix("!").replace("-", "").replace("_", "").isalpha()
        if is_word or (is_path and ("/" in text or "\\" in text)):
            yield piece.part(word.start(), word.start() + len(text), Role.SETTING)
        else:
            yield piece.part(word.start(), word.start() + len(text))


def in_prose(text: str) -> list[Finding]:
    """The credentials in free text, such as a log or an error. A word that is merely unusual is left alone."""
    view = View(text)
    findings = []
    for found in scan(view.text, [*split_prose(Piece(view.text)), *view.secret_defaults]):
        secret = view.text[found.start : found.end]
        if secret not in _STAND_INS and (found.certain or found.name or scrambled_length(secret)):
            findings.append(found)
    return view.placed(findings)


def in_comment(text: str) -> list[Finding]:
    """Like `in_prose`, with the doubtful words too: a comment among settings often holds an old password."""
    view = View(text)
    comment = Piece(view.text)
    return view.placed(scan(view.text, [*split_prose(comment), *_words(comment)]))
