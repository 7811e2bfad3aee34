"""The grammars of addresses and settings: URLs, logins, connection strings and headers.

Each returns the pieces that are left to judge, or None if the text is not of its kind.
"""

import re

from reconciler.core.credentials.names import Role, role_of, secret_name
from reconciler.core.credentials.pieces import HOLE, Piece
from reconciler.core.credentials.shapes import is_rooted_path, is_tag
from reconciler.core.credentials.words import has_jargon, is_jargon, pattern, word_set, words_of

SCHEME = r"[A-Za-z\0][\w\0+.:-]{0,40}://"
_HOSTS = r"[\w\0.,:\[\]{}<>%$*-]*"
_TOKEN_AS_USER = ("http", "redis", "nats", "ws")
_WEB = ("http", "ws", HOLE)
_PUBLIC_USERS = ("git", "oauth2", "x-access-token")
_FORGES = ("github", "gitlab", "bitbucket", "codeberg", "huggingface", "npmjs", "pypi")
_BEFORE_A_HASH = word_set("archive blob commit commits raw resolve tarball tree zip zipball")
_NO_USERS = word_set("npm jsr github gitlab git mailto file docker pypi")
_DATABASE_WORDS = word_set("dsn oracle conn connect connection db")
_LOGIN = r"(?s)(?P<driver>jdbc:oracle:\w+:)?(?P<user>[\w\0.@#$-]++)(?P<mark>[:/])(?P<password>.+)@(?P<place>[^@\s]+)"
_KEY = r"-{0,2}[A-Za-z_][\w.\[\]-]{0,80}+"
_QUOTED = r"""(?:"[^"]*+"?|'[^']*+'?|\{[^}]*+\}?)?"""
# Each dialect's start of a pair: ADO and ODBC, a query, libpq, and a plain list.
_PAIR_STARTS = {
    ";": rf"(?:^|; ?)({_KEY}(?: [A-Za-z]{{1,20}}){{0,3}}) ?= ?(){_QUOTED}",
    "&": rf"(?:^|[&?#])({_KEY})=()",
    " ": rf"(?:^|\s)({_KEY})(?: = |=)(){_QUOTED}",
    ",": rf"(?:^|[,?:])({_KEY})=(){_QUOTED}",
}


def split_url(piece: Piece) -> list[Piece] | None:
    """`scheme://user:password@host/path?query#fragment`, or several in a list."""
    scheme = pattern(SCHEME).match(piece.text) if "://" in piece.text else None
    if not scheme:
        return None
    if piece.text.count("://") > 1 and (separators := list(pattern(rf"[,;](?={SCHEME})").finditer(piece.text))):
        starts = [0, *(separator.end() for separator in separators)]
        ends = [*(start - 1 for start in starts[1:]), None]
        return [piece.part(start, end) for start, end in zip(starts, ends, strict=True)]
    rest = piece.part(scheme.end())
    userinfo = rest.part(0, _userinfo_length(rest.text, scheme[0].startswith(_WEB)))
    location = rest.part(len(userinfo.text) + 1) if userinfo.text else rest
    # A password among the parameters may have spaces, but in a command line a space ends the address.
    may_be_command = piece.executed or " -" in location.text
    if pattern(r"[^;\s]*\s" if may_be_command else r"[^;?\s]*\s").match(location.text):
        return None
    return [*_split_userinfo(userinfo, scheme[0].lower()), *_split_location(location, scheme[0].lower())]


def _userinfo_length(text: str, is_web: bool) -> int:
    """People paste `/`, `#` and `@` into passwords unescaped, so the standard reading holds only if it makes sense."""
    if "@" not in text:
        return 0
    authority = pattern(r"[/?#]|;\w+=").split(text, maxsplit=1)[0]
    userinfo, _, host = authority.rpartition("@")
    rest = text[len(authority) :]
    if userinfo and ("@" not in rest or pattern(r"[\w-]+[.:][\w.:,-]+").fullmatch(host)):
        return len(userinfo)
    if ":" not in authority or _is_host_and_port(authority, is_web or "=" in rest.rpartition("@")[0]):
        return len(userinfo)
    return text.rindex("@")


def _is_host_and_port(authority: str, expects_a_later_at: bool) -> bool:
    host, _, port = authority.rpartition(":")
    if not (port.isdigit() or port in ("", HOLE) or port.endswith("]")):
        return False
    return "." in host or host == "localhost" or host.startswith("[") or (expects_a_later_at and 2 <= len(port) <= 5)


def _split_userinfo(userinfo: Piece, scheme: str) -> list[Piece]:
    user, _, password = userinfo.text.partition(":")
    if password and password != "x-oauth-basic":
        return [userinfo.part(0, len(user), Role.SETTING), userinfo.part(len(user) + 1, role=Role.SECRET)]
    is_token = scheme.removeprefix("git+").startswith(_TOKEN_AS_USER) and user not in _PUBLIC_USERS
    return [userinfo.part(0, len(user), Role.SECRET if is_token else Role.SETTING)]


def _split_location(location: Piece, scheme: str) -> list[Piece]:
    """All that follows the login."""
    parts = pattern(r"(?s)([^/?#;]*)([^?#;]*)(.?)(.*)").fullmatch(location.text)
    assert parts
    host, _, mark, tail = parts.groups()
    pieces = []
    if not pattern(_HOSTS).fullmatch(host):
        pieces.append(location.part(*parts.span(1), Role.UNKNOWN))
    if scheme != "file://":
        pieces += _split_path(location.part(*parts.span(2)), scheme, host.lower())
    if mark == ";":
        pieces.append(location.part(*parts.span(4), Role.UNKNOWN))
    elif mark == "?" or (mark == "#" and not is_tag(tail)):
        pieces += _split_query(location.part(*parts.span(4), Role.UNKNOWN))
    return pieces


def _split_query(query: Piece) -> list[Piece]:
    pieces = _split_at_keys(query, "&")
    # The key of an Azure function, or an OAuth grant.
    return [one._replace(role=Role.SECRET) if one.name == "code" else one for one in pieces]


def _split_path(path: Piece, scheme: str, host: str) -> list[Piece]:
    """A web address may be a credential in itself, as that of a webhook is. Other paths name a database or a file."""
    if path.text.endswith(".git") or any(forge in host for forge in _FORGES):
        usual_role = Role.PROGRAM
    else:
        usual_role = Role.UNKNOWN if scheme.startswith(_WEB) else Role.SETTING
    if path.executed and not path.name:
        path = path._replace(name="url")
    is_hook = "hook" in f"{host} {path.name} {path.text}".lower()
    pieces, previous = [], ""
    for segment in pattern(r"[^/]+").finditer(path.text):
        piece = path.part(*segment.span(), usual_role)
        ends_a_webhook = is_hook and segment.end() == len(path.text)
        if previous in _BEFORE_A_HASH:
            piece = piece._replace(role=Role.IDENTIFIER)
        elif "@" in segment[0] and segment[0].islower():  # a package's scope or version
            piece = piece._replace(role=Role.PROGRAM)
        elif usual_role is Role.UNKNOWN and _may_be_key(segment[0], previous, ends_a_webhook):
            piece = piece._replace(role=Role.SUSPECT, name="webhook" if ends_a_webhook else previous)
        pieces.append(piece)
        previous = segment[0]
    return pieces


def _may_be_key(segment: str, previous: str, ends_a_webhook: bool) -> bool:
    follows_its_name = previous.isalpha() and previous != "auth" and secret_name(previous)
    if not (ends_a_webhook or follows_its_name) or is_jargon(segment) or "hook" in segment:
        return False
    return not pattern(r"v\d+|callback|token|login|authorize").fullmatch(segment)


def split_login(piece: Piece) -> list[Piece] | None:
    """A login without a scheme: Go's `user:password@tcp(host)/db`, Oracle's `user/password@db`, or `user:password`."""
    if piece.role is Role.LOGIN:
        return _split_user_and_password(piece)
    login = pattern(_LOGIN).fullmatch(piece.text) if "@" in piece.text else None
    if not login or not (login["driver"] or _is_login(login)):
        return None
    role = Role.SECRET if login["driver"] or login["mark"] == ":" else _role_after_slash(login, piece)
    if role is None:
        return None
    user, place = (piece.part(*login.span(group), Role.SETTING) for group in ("user", "place"))
    return [user, piece.part(*login.span("password"), role), place]


def _split_user_and_password(piece: Piece) -> list[Piece]:
    """What follows `-u`, where a container's `user:group` has no password."""
    user, mark, password = piece.text.partition(":" if ":" in piece.text else "%")
    is_group = password == user or (password.isdigit() and (user.isdigit() or len(password) < 5))
    if not mark or is_group:
        return [piece.part(0, role=Role.SETTING)]
    return [piece.part(0, len(user), Role.SETTING), piece.part(len(user) + 1, role=Role.SECRET)]


def _is_login(login: re.Match[str]) -> bool:
    """False for what only looks like one: `npm:name@1.2`, `C:/tools/@scope`, `cache:6379,password=a@b`, a header."""
    user, password, place = login["user"], login["password"], login["place"]
    if is_rooted_path(login.string) or password.endswith("node_modules/") or user in _NO_USERS or secret_name(user):
        return False
    if pattern(r"[;,&?][A-Za-z ]{4,20}=|^\s").search(password) or (" " in password and "(" not in place):
        return False
    if pattern(r"\d+[;,]").match(place):  # a list of numbers, as in `Inter:wght@400;700`
        return False
    return not is_tag(place) or (login["mark"] == ":" and place in ("main", "master", "dev"))


def _role_after_slash(login: re.Match[str], piece: Piece) -> Role | None:
    """`scott/tiger@orcl` has the shape of `owner/repo@branch`, so a port, a service or a name must tell them apart."""
    if login["user"].startswith(("@", HOLE)) or "." in login["user"]:
        return None
    if pattern(r"//|\(|[\w\0.-]+(?::[\d\0]+|/\w)").match(login["place"]):
        return Role.SECRET
    if piece.role is Role.PROGRAM:
        return None
    return Role.SUSPECT if _DATABASE_WORDS.isdisjoint(words_of(piece.name)) else Role.SECRET


def split_pairs(piece: Piece, *, several: bool = False) -> list[Piece] | None:
    """`key=value`, alone or in a list. With `several`, only a connection string of more than one."""
    text = piece.text
    if "=" not in text.rstrip("=") and not pattern(r"[A-Z_]+=").fullmatch(text):  # base64 ends in `=`
        return None
    for separator, start in _PAIR_STARTS.items():
        if separator in text and any(key.start() for key in pattern(start).finditer(text)):
            return _split_at_keys(piece, separator)
    if several or not pattern(_PAIR_STARTS[","]).search(text):
        return None
    return _split_at_keys(piece, ",")


def _split_at_keys(piece: Piece, separator: str) -> list[Piece]:
    """A value runs up to the next key, so that a password may hold the separator."""
    keys = list(pattern(_PAIR_STARTS[separator]).finditer(piece.text))
    ends = [*(key.start() for key in keys), len(piece.text.removesuffix(";") if separator == ";" else piece.text)]
    pieces = [piece.part(0, ends[0])]
    for key, end in zip(keys, ends[1:], strict=True):
        could_be_password = not (key[1].isupper() or has_jargon(key[1]) or key[1].replace("_", "").isalpha())
        pieces.append(piece.part(*key.span(1), Role.UNKNOWN if could_be_password else Role.SETTING))
        value = piece.value_of(key[1], key.start(2), end)
        is_braced = separator == ";" and value.text.startswith("{") and value.text.endswith("}")
        pieces.append(value.part(1, -1) if is_braced and value.role is Role.SECRET else value)
    return pieces


def split_header(piece: Piece) -> list[Piece] | None:
    """`Name: value`. Without the space, it takes a name that is a secret's or a header's."""
    header = pattern(r"([A-Za-z][\w-]{0,80}):( *)(?=\S)").match(piece.text) if ":" in piece.text else None
    if not header or ("\n" in piece.text and role_of(header[1]) is not Role.SECRET):
        return None
    is_capitalised = header[1][0].isupper() and "-" in header[1]
    is_scope = is_jargon(piece.text[header.end() :]) and header[1].islower()
    if header[2] or is_capitalised or (role_of(header[1]) is Role.SECRET and not is_scope):
        return [piece.part(*header.span(1), Role.SETTING), piece.value_of(header[1], header.end())]
    return None
