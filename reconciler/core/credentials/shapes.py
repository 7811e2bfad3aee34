"""The verdict on a piece that no grammar cuts further, by its role and its shape."""

from enum import Enum, auto

from reconciler.core.credentials.names import Role, names_code, secret_name
from reconciler.core.credentials.pieces import HOLE, Piece
from reconciler.core.credentials.tokens import is_generated, is_hash
from reconciler.core.credentials.words import (
    JARGON,
    SHORTEST_SCRAMBLE,
    has_jargon,
    is_jargon,
    pattern,
    scrambled_length,
    word_set,
    words_of,
)


class Verdict(Enum):
    """Whether a piece is a credential."""

    HARMLESS = auto()
    DOUBTFUL = auto()
    CERTAIN = auto()


_SWITCHES = word_set("true false yes no on off none null nil 0 1 enabled disabled required optional auto stored")
_SIGN_IN_METHODS = word_set(
    """
    basic bearer token password key apikey oauth oauth2 oidc saml sso jwt iam adc azcli cli env interactive browser
    device anonymous default digest ntlm kerberos pat api service account code client credentials managed identity
    """
)
_VARIABLE = r"\$?\$\{(?:[a-z]+:)?\w[\w.-]{0,80}(?::-)?\}|\$(?:env:)?[A-Z_][A-Z0-9_]+\b|%[A-Za-z_]{3,40}%|\$?\{\{[\w .-]{1,80}\}\}"
_WITH_DEFAULT = r"\$?\$\{(\w{1,80}):-([^{}$]+)\}"
_STORE_ADDRESSES = ("op://", "arn:aws:")
_ROOT = (
    r"(?:\${0,2}~|\.\.?|\0|[A-Za-z]:|\\)[/\\]"
    r"|/(?:home|Users|root|etc|opt|usr|var|tmp|private|run|srv|mnt|media|Volumes|Applications|Library|nix|gnu)(?:/|$)"
)
_KEY_FILE = r"[\w./\\-]+\.(?:json|pem|key|p8|p12|pfx|crt|txt|env|ya?ml|toml)|/[a-z]+(?:[-_][a-z]+)*(?:/[\w./@-]*)?"
_WITH_SUFFIX = r"[\w\0./\\*{},-]*\.(?:[a-z]{1,5}|mp[34]|ps1|p12|h5|bz2|sqlite3?|duckdb|parquet|properties|internal|social|online|systems)(?::\d+)?"
_PORTS = (
    r"(?:(?:[\d.]{7,15}|localhost|\[::1?\]):)?(?:(?:\d{1,5}(?:-\d{1,5})?|\0):)?(\d{1,5}|\0)(?:-\d{1,5})?(?:/[a-z]{3})?"
)
_QUANTITY = (
    r"[-+v^~<>=]{0,2}\d[\d.,:/_ xTZ+-]*(?i:[kmgt]i?b?|b|ms|s|sec|min|h|d|w|px|%|(?:a|b|rc|alpha|beta|dev)\.?\d+)?"
)
_TAG = r"[\^~v]?\d+\.[\w.+-]+|[\^~v]\d+|\d\d?|latest|next|beta|alpha|canary|stable|main|master|dev|HEAD|sha\d+:\w+|[0-9a-f]{7,40}|\0"
_NUMBERED_TERM = (
    r"(?=.{1,5}$)[a-z]{0,2}\d+[a-z]{0,2}|(?:utf|sha|ipv|arm|amd|win|base|oauth|aes|int|float|latin|iso|qwen|phi)\d{1,4}"
    r"|v\d(?:alpha|beta)\d?|neo4j|log4j|auth0|boto3|utf8mb4"
)
_PASSWORD_STEMS = ("secret", "passw", "changeme", "letmein", "qwerty", "iloveyou")
_LONGEST_WORD = 18
_LONGEST_NUMBER = 15
_LAST_PORT = 65535


def judge(piece: Piece) -> Verdict:
    """Whether this piece, which is not inert, is a credential."""
    text, role = piece.text, piece.role
    if role is Role.SECRET:
        return Verdict.HARMLESS if _is_about_a_secret(piece) else Verdict.CERTAIN
    if _has_secret_default(text):
        return Verdict.CERTAIN
    text = _without_variables(text)
    if _is_harmless(text, role):
        return Verdict.HARMLESS
    # A generated word in a script may be the name of a program, or its code, unless it is the value of something.
    may_be_code = piece.executed and (not piece.name or names_code(piece.name))
    is_key = role in (Role.UNKNOWN, Role.SUSPECT) and is_generated(text) and not is_hash(text)
    return Verdict.CERTAIN if is_key and not may_be_code else Verdict.DOUBTFUL


def _has_secret_default(text: str) -> bool:
    """Whether it has a shell's own `${TOKEN:-default}`, which to a manifest is literal text."""
    return ":-" in text and any(secret_name(name) for name, _ in pattern(_WITH_DEFAULT).findall(text))


def _without_variables(text: str) -> str:
    """The text without the variables of shells and editors, and without the usual escapes of a URL."""
    if "$" not in text and "%" not in text and "{{" not in text:
        return text
    text = pattern(_WITH_DEFAULT).sub(r"\2", text)
    return pattern(r"%(?:20|2C|2F|3A)").sub(",", pattern(_VARIABLE).sub(HOLE, text))


def is_inert(text: str) -> bool:
    """Whether it is harmless in any role: a switch, bare punctuation, or a pointer to a value kept elsewhere."""
    if text.lower() in _SWITCHES or not text.strip(HOLE + "*./:@ ") or text.startswith(_STORE_ADDRESSES):
        return True
    if len(text) < 4 and not any(map(str.isalnum, text)):
        return True
    if text[0] not in "$%{":
        return False
    is_shell_variable = text[0] == "$" and text[1:].isidentifier() and text.islower() and secret_name(text)
    return is_shell_variable or bool(pattern(_VARIABLE).fullmatch(text))


def is_rooted_path(text: str) -> bool:
    """Whether it starts like a path and like little else, so that any name may follow."""
    if "/" not in text and "\\" not in text:
        return False
    if text.startswith(HOLE) and is_generated(text[1:]):  # the reference may stand for the start of a URL
        return False
    return bool(pattern(_ROOT).match(text))


def is_port(text: str) -> bool:
    """Whether it is a port, or a container's mapping of ports."""
    ports = pattern(_PORTS).fullmatch(text)
    return ports is not None and (ports[1] == HOLE or int(ports[1]) <= _LAST_PORT)


def is_tag(text: str) -> bool:
    """Whether it is a version, branch or digest, as follows the `@` of a package."""
    return bool(pattern(_TAG).fullmatch(text)) and not pattern(r"\d+(?:\.\d+){3}").fullmatch(text)


def _is_about_a_secret(piece: Piece) -> bool:
    """Under a secret's name, the path of a key file or a way to sign in is still no secret."""
    text = piece.text
    if pattern(rf"[\w.@-]+:{HOLE}").fullmatch(text) or pattern(_KEY_FILE).fullmatch(text):
        return not is_generated(text) or is_rooted_path(text)
    if is_rooted_path(text):
        return bool(pattern(r"(?:[A-Za-z]:|\$)?[\w\0 ~./\\@+()-]+").fullmatch(text))
    is_method = _SIGN_IN_METHODS.issuperset(text.lower().replace("_", "-").split("-"))
    return is_method and piece.name.lower().endswith(("auth", "authentication"))


def _is_harmless(text: str, role: Role) -> bool:
    if role is Role.SUSPECT:
        return _is_no_password(text)
    if role is Role.IDENTIFIER and pattern(r"[\w.:-]+").fullmatch(text):
        return True
    if role is Role.UNKNOWN:
        return _is_plain(text)
    if role is Role.PROGRAM and text.islower() and not is_generated(text):
        return not _has_password_symbols(text)  # authors' handles are often unpronounceable
    return _is_label(text) or is_rooted_path(text)


def _is_no_password(text: str) -> bool:
    """Where a password is likely, a word or a number of any other kind may be one."""
    if is_port(text) or is_rooted_path(text) or _is_file(text) or pattern(r"\d{1,4}(?:ms|[smh])").fullmatch(text):
        return True
    return is_jargon(text) and _is_plain(text)


def _has_password_symbols(text: str) -> bool:
    return any(symbol in text for symbol in "!$%&?") and any(map(str.isdigit, text)) and " " not in text


def _is_label(text: str) -> bool:
    """Whether it will do as the name of something: not generated, and not dressed up as a password."""
    if _has_password_symbols(text):
        return False
    if len(text) < SHORTEST_SCRAMBLE or not (scrambled_length(text) or is_generated(text)):
        return True
    pinned = pattern(r"(?:^|[@#]|sha\d+[:-])(?:[0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{7,12})(?![\w-])")
    rest = pinned.sub("", text)
    return not (scrambled_length(rest) or is_generated(rest))


def _is_file(text: str) -> bool:
    """Whether it is a path, the name of a file, or a host."""
    if not ("." in text or "/" in text):
        return False
    is_absolute = pattern(r"/[\w\0.*@+-]+(?:/[\w\0.*@:+-]*)+|/[a-z_.-]+").fullmatch(text)
    return bool(is_absolute or pattern(_WITH_SUFFIX).fullmatch(text)) and _is_label(text)


def _is_plain(text: str) -> bool:
    """Whether it is plainly harmless with nothing else to go by."""
    if text.isdigit():
        return len(text) <= _LONGEST_NUMBER
    if text.lower() in JARGON or is_rooted_path(text) or _is_file(text):
        return True
    if text.replace("-", "").replace("_", "").isalnum():
        return _is_plain_item(text, alone=True)
    if pattern(_QUANTITY).fullmatch(text) or is_port(text):
        return True
    if pattern(r"[\w.:/-]+@sha256:[0-9a-f]{64}").fullmatch(text):
        return True
    if is_generated(text) or _may_be_login(text):
        return False
    items = pattern(r"[,;:/\\|]").split(text)
    return all(_is_plain_item(item, alone=len(items) == 1) for item in items if item)


def _may_be_login(text: str) -> bool:
    """`alice:swordfish` may be, unlike `build:prod` and `db:5432`."""
    login = pattern(r"([\w.@-]+):([^\W\d][^:,/]+)").fullmatch(text)
    if not login or is_tag(login[2]):
        return False
    return login[1] in ("root", "admin", "user") or not (has_jargon(login[1]) or has_jargon(login[2]))


def _is_plain_item(item: str, *, alone: bool) -> bool:
    """One item of a list or a path, or all of a value that is neither."""
    if "@" in item:
        return _is_package_or_mailbox(item, alone)
    repository, _, ref = item.partition("#")
    if repository and not alone and is_tag(ref):
        return _is_plain_item(repository, alone=False)
    if _is_file(item) or (not item[0].isalpha() and pattern(_QUANTITY).fullmatch(item)):
        return True
    return _is_plain_label(item, alone)


def _is_plain_label(item: str, alone: bool) -> bool:
    is_variable_name = item.isupper() and "_" in item
    could_be_password = alone and not is_variable_name
    if not _is_label(item) or (could_be_password and _speaks_of_a_password(item)):
        return False
    runs = pattern(r"[^\W_]+").findall(item)
    if any(map(str.isdigit, item)):
        return bool(pattern(r"[\w\0. -]*").fullmatch(item)) and _are_numbered_words(runs, is_variable_name)
    return bool(pattern(r"[#!]?[\w\0.*+<>{}\[\]() -]*").fullmatch(item)) and _are_words(item, runs, could_be_password)


def _is_package_or_mailbox(item: str, alone: bool) -> bool:
    """`@scope`, `name@1.2` or `me@example.com`, and not `Admin@123`."""
    name, _, place = item.rpartition("@")
    is_qualified = (place == "localhost" or is_tag(place) or _is_file(place)) if name else not alone
    return is_qualified and name.count("@") < 2 and _is_label(item)


def _speaks_of_a_password(item: str) -> bool:
    words = words_of(item)
    if "secrets" in words:
        return False
    return any(stem in item.lower() for stem in _PASSWORD_STEMS) or any(word in words for word in ("pass", "pw", "pwd"))


def _are_words(item: str, runs: list[str], alone: bool) -> bool:
    """Words are harmless, unless so many that are not of the trade stand together that they may be a passphrase."""
    if has_jargon(item) or item.startswith(("X-", "x-")):
        return True
    if any(len(run) > _LONGEST_WORD and run.isascii() for run in runs):
        return False
    return not alone or len(words_of(item)) < 3


def _are_numbered_words(runs: list[str], is_variable_name: bool) -> bool:
    """`us-east-1`, `python3` and `context7-mcp` are harmless, while `hunter2` and `summer-2024` are not."""
    if is_variable_name and not any(map(str.isdigit, runs)):
        return True
    has_anchor = any(len(run) > 1 and run.lower() in JARGON for run in runs)
    for run in runs:
        if run.isalpha():
            fits = has_anchor or len(run) <= 3
        elif run.isdigit():
            fits = True
        else:
            fits = _is_numbered_term(run, has_anchor)
        if not fits:
            return False
    return True


def _is_numbered_term(run: str, has_anchor: bool) -> bool:
    if run[1:] not in (run[1:].lower(), run[1:].upper()):
        return False
    if pattern(_NUMBERED_TERM).fullmatch(run.lower()):
        return True
    word = run.rstrip("0123456789")
    return len(run) - len(word) <= 2 and word.isalpha() and run.islower() and (has_anchor or word in JARGON)
