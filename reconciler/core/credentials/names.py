"""What the name of a variable, flag, header or parameter says about its value."""

from enum import Enum, auto
from functools import lru_cache

from reconciler.core.credentials.words import pattern, word_set, words_of


class Role(Enum):
    """What a piece of text is for, going by its name or its place."""

    SECRET = auto()
    """A credential, even if it is an ordinary word."""
    SUSPECT = auto()
    """Often a credential and often not, as after `-p`."""
    UNKNOWN = auto()
    """Only its shape can tell."""
    SETTING = auto()
    """The name of something, such as a host, user or model. It may have digits, but is not generated."""
    IDENTIFIER = auto()
    """A commit or a public id, which may well be generated."""
    PROGRAM = auto()
    """A command, package or image."""
    SCRIPT = auto()
    """A shell's command line."""
    CODE = auto()
    """Source code in any other language."""
    LOGIN = auto()
    """A user, or `user:password`."""


_SECRET_STEMS = ("secret", "passw", "passphrase", "passcode", "credential", "cookie", "authorization", "mnemonic")
_SECRET_ENDINGS = ("token", "tokens", "key", "keys", "pass", "pwd", "pw")
_SECRET_WORDS = word_set("pat psw pswd sas pin auth authentication sig signature jwt bearer creds cred psk otp totp")
_LOOKALIKES = word_set("bypass compass monkey hotkey hotkeys turkey valkey secretary cookiecutter")
_AMBIGUOUS_WORDS = word_set("key keys pass pat pin auth authentication sig signature")
_KINDS_OF_KEY = word_set("api app access private license master account admin secret subscription signing")
_OTHER_KEYS = word_set(
    """
    project space file experiment sort cache partition primary foreign public object row index group routing issue
    idempotency
    """
)
_SPELLINGS = word_set("value string data json base b hex raw header prod dev test")
_SUSPECT_ENDINGS = ("code", "session", "salt", "seed", "phrase", "license", "hmac")
_OTHER_CODES = word_set("language lang country currency region status exit zip postal area locale project")
_SWITCH_VERBS = word_set("no use enable disable skip require allow with without save show hide ask ignore")
_QUANTITIES = word_set("max min maximum minimum num input output context thinking budget per count")
_PROPERTIES = word_set(
    """
    file filename path dir directory folder location url uri host hostname domain server port endpoint region mode
    type method provider source scope scopes limit timeout ttl expiry expiration lifetime length size seconds minutes
    enabled disabled required env var variable name user username email prefix format algorithm store backend command
    cmd helper stdin manager budget count threshold
    """
)
_SETTINGS = _PROPERTIES | word_set(
    """
    id ids hosts addr address origin origins zone database db dbname schema table collection index bucket namespace
    cluster context profile project org organization workspace team account tenant owner repo repository branch
    channel model models engine deployment version tag image platform arch browser driver transport protocol level
    lang language locale tz timezone encoding charset accept agent root home paths dirs files config python tools
    toolsets features warehouse role environment stage site instance network volume mount label note tokenizer title
    description pattern glob include exclude filter debug topic queue service app package module voice device theme
    uid catalog dataset vault
    """
)
_SETTING_ENDINGS = ("path", "dir", "host", "user", "name", "database", "encoding")
_CALLERS = word_set("user team org organization workspace account tenant app")
"""A custom header that says who is calling is often all that a server asks for."""
_HASHES = word_set("commit sha rev revision ref digest checksum integrity fingerprint checkout")
_PUBLIC_IDS = word_set(
    """
    tenant subscription project team org organization workspace account channel guild chat client database page folder
    drive sheet spreadsheet base space site zone board list voice model calendar
    """
)
_CODE_WORDS = word_set(
    """
    command cmd script exec eval run shell helper bin binary executable program entrypoint args options opts opt path
    preload require import loader plugin plugins extension module package image registry index startup
    """
)


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role:
    """The role of a value with this name."""
    words = [word for word in words_of(name) if not word.isdigit()]
    if not words:
        return Role.UNKNOWN
    if any(map(_is_secret_word, words)):
        return Role.SECRET if _names_the_secret(words) else _role_beside_secret(words)
    return Role.SUSPECT if _is_suspect(words) else _role_of_setting(words)


def _role_of_setting(words: list[str]) -> Role:
    last = words[-1]
    if words[0] == "x" and last in _CALLERS:
        return Role.UNKNOWN
    if last in _HASHES or (last in ("id", "ids") and not _PUBLIC_IDS.isdisjoint(words[-2:])):
        return Role.IDENTIFIER
    return Role.SETTING if last in _SETTINGS or last.endswith(_SETTING_ENDINGS) else Role.UNKNOWN


def secret_name(name: str) -> bool:
    """Whether a variable, header or flag with this name holds a credential."""
    return role_of(name) is Role.SECRET


@lru_cache(maxsize=1024)
def names_code(name: str) -> bool:
    """Whether the value chooses code that will run, as `NODE_OPTIONS` and `--require` do."""
    if name in ("BASH_ENV", "ENV") or name.startswith(("LD_", "DYLD_", "PYTHON", "PERL5", "RUBY")):
        return True
    return not _CODE_WORDS.isdisjoint(words_of(name)) and not secret_name(name)


def _is_secret_word(word: str) -> bool:
    if word in _LOOKALIKES:
        return False
    return word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) or any(stem in word for stem in _SECRET_STEMS)


def _names_the_secret(words: list[str]) -> bool:
    """`API_KEY` does, while `API_KEY_FILE`, `MAX_TOKENS`, `SORT_KEY` and `--no-auth` only mention one."""
    if words[-1] in _PROPERTIES or words[0] in _SWITCH_VERBS:
        return False
    if "tokens" in words and not _QUANTITIES.isdisjoint(words):
        return False
    return any(_stands_for_secret(words, index) for index, word in enumerate(words[:16]) if _is_secret_word(word))


def _stands_for_secret(words: list[str], index: int) -> bool:
    if words[index] not in _AMBIGUOUS_WORDS:
        return True
    before = words[index - 1] if index else ""
    if words[index].startswith("key") and (before in _KINDS_OF_KEY or before in _OTHER_KEYS):
        return before in _KINDS_OF_KEY
    return _SPELLINGS.issuperset(words[index + 1 :])


def _role_beside_secret(words: list[str]) -> Role:
    """People do put the secret itself in `TOKEN_FILE`, so only what names a user or a host is taken on trust."""
    return Role.SETTING if words[-1] in ("user", "username", "email", "host", "domain", "region") else Role.UNKNOWN


def _is_suspect(words: list[str]) -> bool:
    if words[-1] == "code" and not _OTHER_CODES.isdisjoint(words):
        return False
    if words in (["p"], ["k"]) or "".join(words[-2:]).endswith(("sessionid", "sessionstring")):
        return True
    return words[-1] in _SUSPECT_ENDINGS


def is_name(text: str) -> bool:
    """Whether it could be the name of a variable, flag, header or key."""
    return bool(pattern(r"-{0,2}[A-Za-z_][\w.-]{0,80}").fullmatch(text))
