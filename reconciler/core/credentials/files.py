"""Unmistakable credentials in a skill's files, which are full of placeholders, examples and talk about secrets."""

import codecs
from collections.abc import Iterator

from reconciler.core.credentials.cookies import cookie_spans
from reconciler.core.credentials.names import secret_name
from reconciler.core.credentials.pieces import Finding, Piece, merged
from reconciler.core.credentials.placeholders import is_example, is_example_token, talks_of_secrets
from reconciler.core.credentials.prose import split_prose
from reconciler.core.credentials.scanner import scan
from reconciler.core.credentials.tokens import is_generated, issued_spans
from reconciler.core.credentials.words import has_jargon, is_jargon, pattern, scrambled_length, word_set

_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc", ".html")
_DEFAULT_PASSWORDS = word_set("admin guest mysql postgres rabbitmq redis root mongo neo4j minioadmin")
_SAMPLE_JWT_SUBJECT = "eyJzdWIiOiIxMjM0NTY3ODkw"
_CLIENTS = r"\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass|cypher-shell|docker login)\s"
_SHORTEST_PASSWORD = 6
_LONGEST_LINE = 2000


def in_file(name: str, data: bytes) -> int | None:
    """The first line of a file that holds an unmistakable credential, counted from 1, or None."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    findings = in_source_text(name, text)
    return text.count("\n", 0, findings[0].start) + 1 if findings else None


def in_source_text(name: str, text: str) -> list[Finding]:
    """The providers' tokens, private keys, session cookies and real-looking passwords in the text of the file `name`."""
    is_document = name.lower().endswith(_DOCUMENTS)
    spans = [*issued_spans(text), *cookie_spans(text)]
    findings = [Finding(start, end, True, "") for start, end in spans if _is_real_token(text[start:end])]
    if "\0" not in text[:_LONGEST_LINE]:  # in a binary file, chance spells anything short
        findings += _passwords(text, is_document)
    return merged(findings)


def _is_real_token(token: str) -> bool:
    if token.startswith("-----"):
        return any(map(is_generated, pattern(r"[A-Za-z0-9+/]{40,}").findall(token))) and "..." not in token
    if token.startswith("eyJ") and (token.count(".") != 2 or _SAMPLE_JWT_SUBJECT in token):
        return False
    return scrambled_length(token) >= 16 and not is_example_token(token)


def _passwords(text: str, is_document: bool) -> Iterator[Finding]:
    for piece in split_prose(Piece(text)):
        for found in scan("", [piece]):
            value = text[found.start : found.end]
            is_password = found.certain or (found.name == "-p" and _follows_a_client(text, found.start))
            if is_password and not _is_made_up(value, is_document) and _is_unmistakable(found, text):
                yield found


def _follows_a_client(text: str, at: int) -> bool:
    """Whether the line runs a program whose `-p` is known to take a password."""
    return bool(pattern(_CLIENTS).search(text, text.rfind("\n", 0, at) + 1, at))


def _is_unmistakable(found: Finding, text: str) -> bool:
    """In a connection string any password will do. After a name, it must look like one."""
    before, after = text[found.start - 1 : found.start], text[found.end : found.end + 1]
    if before == ":" and after == "@":
        repeats_the_user = text.endswith(text[found.start : found.end] + ":", 0, found.start)
        return not repeats_the_user
    has_a_name = (
        found.name in ("-u", "-p") or secret_name(found.name) or text.endswith(("Bearer ", "Basic "), 0, found.start)
    )
    if not (has_a_name or after == "@"):
        return False
    return _looks_real(text[found.start : found.end], found.name, is_quoted=before in ("'", '"'))


def _is_made_up(value: str, is_document: bool) -> bool:
    if len(value) < _SHORTEST_PASSWORD or value.lower().rstrip("123") in _DEFAULT_PASSWORDS or is_jargon(value):
        return True
    if pattern(r"\$\w+|%\(?\w+\)?s?|[A-Z_]+|\[.*").fullmatch(value):
        return True
    if is_generated(value):
        return not _is_real_token(value)
    return is_example(value) or (is_document and talks_of_secrets(value))


def _looks_real(value: str, name: str, is_quoted: bool) -> bool:
    """Whether it is a generated key or a password, and not code, a sentence or the name of something."""
    if is_generated(value):
        return not name.lower().endswith(("keys", "signature", "sig")) and name.lower() != "key"
    if pattern(r"[\s()\[\]\\|`]|^[\w$]+(?:\.[A-Za-z_]\w*)+[!;]?$|[^\x00-\x7f]").search(value):
        return False
    is_password = name in ("", "-p") or bool(pattern(r"(?i)(?:pass(?:word|wd|phrase)?|pwd|secret)$").search(name))
    if not is_password:
        return scrambled_length(value) >= 12 and any(map(str.isdigit, value))
    is_passphrase = pattern(r"[a-z]{3,}(?:-[a-z]{3,}){2,}").fullmatch(value) and not has_jargon(value)
    is_identifier = not is_quoted and pattern(r"[a-z]+\d*(?:_[a-z]+\d*|[A-Z][a-z]+\d*)+").fullmatch(value)
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return bool(is_passphrase) or (has_both and not is_identifier)
