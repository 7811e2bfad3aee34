"""What tells an ordinary word from a password or a generated key, without a dictionary."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise

pattern: Callable[[str], re.Pattern[str]] = cache(re.compile)
"""A pattern, compiled when it is first used."""


def word_set(words: str) -> frozenset[str]:
    """A set of words, written with spaces between them."""
    return frozenset(words.split())


SMALL_WORDS = word_set(
    """
    a an the and or but if as at by for from in into of on to with without is are was be been has have had not no this
    that these it its you your when which will can may must should does do only all any each
    """
)

# Words that settings are made of, and passphrases seldom are. Default passwords, such as admin, are kept out.
JARGON = SMALL_WORDS | word_set(
    """
    access account action add address agent ai allow allowed analytics api app apps arg args assets assistant auto aws
    azure backend backup base batch beta bin bot branch bridge browser bucket build bundle cache call catalog central
    channel chat check chrome chromium ci cli client cloud cluster code collection command commit config connect
    connection container content context core create css csv custom cwd daemon dashboard data database dataset db
    debug default delete demo deploy desktop dev development dir directory disable disabled dist doc docker docs
    document domain download driver east edit editor embedding enable enabled endpoint engine entry env environment
    error eu europe event events exclude exec export extension feature fetch field file files filesystem filter
    firefox flash folder format frontend full gateway gcp get git github gitlab global google gpt graph graphql group
    haiku header headers headless health helper hook hooks host html http https id ide image import include index info
    init input insert install instance instruct internal issue issues java job js json kubernetes language latest
    launch level lib limit linux list llama llm load local localhost log logging logs macos main manager map max mcp
    media memory message metrics min mini mode model module monitor ms name namespace network new node none north
    notes npm off open openai option options opus org output package packages page parallel parse path persist pid
    pipe platform plugin plugins policy poll pool port post prefix preset pretty preview print private prod production
    profile progress project projects prompt protocol provider proxy public pull push py python query queue read
    readonly reasoning ref region registry release remote repo report repos repository request requests resource
    response rest retry review role route rpc run runtime sandbox scan schema scope scopes script sdk search sec
    security select send serve server servers service services set settings setup shared shell site skill skills slack
    socket sonnet source south sql sqlite src sse ssh ssl stable stage staging start startup state status stdio
    storage store stream streamable sync system table tag target task tasks team temp template text thinking time
    timeout tls tmp tool tools toolsets trace transport type ui update upload uri url us use users utc util var vars
    vector verbose version view warn warning watch web west windows work worker workflow workspace write xml yaml zone
    """
)

# The pairs of letters that make up 97% of those in English technical prose, and 40% of those in a random string.
_USUAL_PAIRS = word_set(
    """
    ab ac ad ag ai ak al am an ap ar as at au av aw ay ba be bi bl bo br bs bu by ca cc ce ch ci ck cl co cr cs ct cu
    cy da dd de di dl do dr ds du ea eb ec ed ee ef eg ei el em en eo ep eq er es et eu ev ew ex ey fa fe ff fi fl fo
    fr fu fy ga ge gg gh gi gl gn go gr gs gu ha he hi ho hr ht hu ia ib ic id ie if ig il im in io ip ir is it iv ix
    iz ke ki ks la ld le li ll lo ls lt lu ly ma mb me mi mm mo mp ms mu na nc nd ne nf ng ni nk nl nn no ns nt nu nv
    oa ob oc od of og oi ok ol om on oo op or os ot ou ov ow pa pe ph pi pl po pp pr ps pt pu py qu ra rc rd re rf rg
    ri rk rl rm rn ro rp rr rs rt ru rv ry sa sc se sf sh si sk sl sm so sp ss st su sy ta tc te th ti tl tm to tp tr
    ts tt tu ty ua ub uc ud ue ug ui ul um un up ur us ut va ve vi vo wa we wh wi wn wo wr ws xc xe xi xp xt ye yi yn
    yp ys yt ze
    """
)
_ACRONYMS = r"mcp|sql|http|json|xml|pdf|sdk|ctl|db|js"
SHORTEST_SCRAMBLE = 8
_ODD_SHARE = 0.36


def words_of(text: str) -> list[str]:
    """The words and numbers of a name in any convention, in lower case: `apiKey`, `API_KEY`, `--api-key`."""
    return [word.lower() for word in pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+").findall(text)]


def has_jargon(text: str) -> bool:
    """Whether one of its words is a word of the trade."""
    return not JARGON.isdisjoint(words_of(text))


def is_jargon(text: str) -> bool:
    """Whether it has words, and all are words of the trade."""
    words = words_of(text)
    return bool(words) and JARGON.issuperset(words)


@lru_cache(maxsize=1024)
def is_scrambled(run: str) -> bool:
    """Whether a run of letters and digits is no word: it keeps changing kind, or nobody could pronounce it."""
    if len(run) < SHORTEST_SCRAMBLE or run.isdigit() or run.lower() in JARGON:
        return False
    if not run.strip("0123456789abcdefABCDEF") and not run.isalpha():
        return True
    if _odd_pairs(run) < max(4, _ODD_SHARE * (len(run) - 1)):
        return False
    known = sum(len(word) for word in words_of(run) if word in JARGON and len(word) > 2)
    known = max(known, len("".join(pattern(_ACRONYMS).findall(run.lower()))))
    return known * 2 < len(run)


def _odd_pairs(run: str) -> int:
    count = 0
    for index, (first, second) in enumerate(pairwise(run)):
        if first.isdigit() or second.isdigit():
            count += first.isdigit() != second.isdigit()
        elif first.islower() and second.isupper():
            starts_a_word = run[index + 1 : index + 4].istitle() and run[index + 1 : index + 3].lower() in _USUAL_PAIRS
            count += not starts_a_word
        else:
            count += (first + second).lower() not in _USUAL_PAIRS
    return count


def scrambled_length(text: str) -> int:
    """How many of its characters are in scrambled runs."""
    return sum(map(len, filter(is_scrambled, pattern(r"[A-Za-z0-9]{8,}").findall(text))))
