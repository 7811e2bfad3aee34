"""Values that only stand where a credential would. A real one may hold `xxx` or `12345` by chance, so the rest counts."""

from itertools import pairwise
from string import ascii_lowercase

from reconciler.core.credentials.words import JARGON, is_scrambled, pattern, words_of

_NEVER_BY_CHANCE = r"(?i)example|sample|dummy|placeholder|redacted|change.?(?:me|this|it)|replace|insert|\.\.\.|…"
_WORDS = r"(?i:your|fake|mock|todo|(?<![a-z])(?:test|demo|foo|bar|here)(?![a-z]))"
_TEMPLATE = r"\*\*|[<>{}]|\$\("
_ITS_OWN_NAME = r"(?i)(?:my|db|new|old|the|user)?[-_]?(?:pass(?:word|wd)?|pwd?|secret|token|key)[-_]?\d{0,3}!?"
_USUAL_FILLER = r"(?i)xxx|xyz|12345|abcde|abc123|a1b2c3|00000|aaaa"
_ASCENDING = "|".join(f"{a}(?={b})" for order in (ascii_lowercase, "01234567890") for a, b in pairwise(order))
_FILLER = rf"(?i)a1b2c3(?:[a-z]\d)*|(?:{_ASCENDING}){{2,}}.|(.)\1{{2,}}"
_SECRET_WORDS = r"(?i)p[a@][s$]{2}(?:w[o0]rd|wd)?|secret|secure|token|key|admin|user"


def is_placeholder(value: str) -> bool:
    """Whether it asks to be filled in, as `<KEY>`, `your-key` and `sk-xxxx` do, and so can work nowhere."""
    if pattern(r"<.*>|.*\.\.\.").fullmatch(value):
        return True
    asks = pattern(r"(?i)\byour[-_ ]|[-_ ]here$|\.\.\.").search(value) or _has_filler(value, r"(?i)xxx")
    return bool(asks) and not _has_random_part(value)


def is_example(value: str) -> bool:
    """Whether it is a placeholder, or the kind of value that is made up for a document or a test."""
    if pattern(_NEVER_BY_CHANCE).search(value) or pattern(_ITS_OWN_NAME).fullmatch(value):
        return True
    has_a_sign = pattern(f"{_WORDS}|{_TEMPLATE}").search(value) or _has_filler(value, _USUAL_FILLER)
    return bool(has_a_sign) and not _has_random_part(value)


def is_example_token(token: str) -> bool:
    """The same for a long key, which people make up by counting or by marking a random one."""
    if pattern(r"(?i)example|\.\.\.|(?<![a-z0-9])your|x{6}|123456|abcdef|0{8}").search(token):
        return True
    return _has_filler(token, r"(?i)xxxx|12345|abcde|00000") and not _has_random_part(token)


def talks_of_secrets(value: str) -> bool:
    """Whether it is built on a word such as `password`, as the examples in a document are."""
    rest, count = pattern(_SECRET_WORDS).subn("", value)
    return count > 0 and not _has_random_part(rest)


def _has_filler(value: str, sign: str) -> bool:
    """Whether a run of letters and digits with this sign is at least half filler, words of the trade aside."""
    for run in filter(pattern(sign).search, pattern(r"[A-Za-z0-9]+").findall(value)):
        rest = pattern(_FILLER).sub(" ", run)
        filler = len(run) - len(rest.replace(" ", ""))
        unknown = [word for word in words_of(pattern(_SECRET_WORDS).sub(" ", rest)) if word not in JARGON]
        if filler >= len("".join(unknown)):
            return True
    return False


def _has_random_part(value: str) -> bool:
    rest = pattern(_WORDS).sub("", pattern(_FILLER).sub("", value))
    parts = pattern(r"[-_.:/\s]").split(rest)
    return any(is_scrambled(pattern(r"[^A-Za-z0-9]").sub("", part)) for part in parts)
