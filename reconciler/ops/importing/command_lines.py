"""Servers in the command lines that READMEs give: `CLIENT mcp add ...`, `mcp add-json` and `--add-mcp`. None is run."""

import re
import shlex
from collections import deque

from reconciler.agents.entries import Entry
from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME
from reconciler.formats.json_edit import Json

_COMMAND = re.compile(r"^[ \t]*(?:[$>] +)?[\w.-]+ +(?P<verb>mcp +add-json|mcp +add|--add-mcp) +", re.M)
_SHELL_PIECE = re.compile(rf"""'[^']*'|\\.|"(?:\\.|[^"\\])*"|\$(?:{NAME})|\$\(|`|(?<=\s)#[^\n]*|\n|&&|;|\|""", re.S)
_VALUES = {
    ("-t", "--transport", "--type"): "stdio|sse|http|streamable-http",
    ("-s", "--scope"): "user|project|local",
    ("-e", "--env"): f"(?s){NAME}=.*",
    ("-H", "--header"): r"[\w-]+ *[:=].*",
    ("--timeout", "--callback-port"): r"\d{1,9}",
    ("--url", "--bearer-token-env-var", "--client-id", "--oauth-client-id"): ".+",
    ("--include-tools", "--exclude-tools", "--description"): ".+",
}
"""The options that take a value, and what that looks like."""
_OPTIONS = {option: value for options, value in _VALUES.items() for option in options}
_TAKE_SEVERAL = ("-e", "--env")
_WITHOUT_MEANING_HERE = ("--trust", "--client-secret")


def has_commands(text: str) -> bool:
    return bool(_COMMAND.search(text))


def entries_in_commands(text: str) -> dict[str, object]:
    """By name, each server in the shape that most clients share."""
    text = re.sub(r"[\\`^]\r?\n", " ", text)
    entries: dict[str, object] = {}
    for match in _COMMAND.finditer(text):
        words = _words(text[match.end() :])
        name, entry = _from_options(words) if match["verb"].endswith(" add") else _from_json(words)
        entries.setdefault(name, entry)
    return entries


def _words(text: str) -> list[str]:
    """Those of the first command, with `${X}` for each variable that a shell would expand."""
    pieces, position = [], 0
    for match in _SHELL_PIECE.finditer(text):
        piece = match[0]
        pieces.append(text[position : match.start()])
        position = match.end()
        if piece in ("\n", "&&", ";", "|") or piece.startswith("#"):
            break
        is_expanded = not piece.startswith(("'", "\\"))
        if is_expanded and re.search(r"(?<!\\)(?:\$\(|`)", piece):
            raise _unreadable("it runs another command for a value", "Write ${VARIABLE} there.")
        pieces.append(re.sub(rf"(?<!\\)\$({NAME})", r"${\1}", piece) if is_expanded else piece)
    else:
        pieces.append(text[position:])
    try:
        return shlex.split("".join(pieces))
    except ValueError:
        raise _unreadable("a quote is not closed", "Paste all of it.") from None


def _from_json(words: list[str]) -> tuple[str, object]:
    text = next((word for word in words if word.lstrip().startswith("{")), None)
    data = Json(text).data if text else None
    names = [word for word in words if word != text and not re.fullmatch("-.*|user|project|local", word)]
    if not (isinstance(data, dict) and (names or "name" in data)):
        raise _unreadable("it lacks a name, or the server's JSON", "Paste all of it.")
    return names[0] if names else str(data["name"]), data


def _from_options(words: list[str]) -> tuple[str, Entry]:
    options, plain = _split(deque(words))
    entry: Entry = {}
    for option, value in options:
        _put(entry, option, value)
    name, *rest = plain or [""]
    if rest and re.match("https?://", rest[0]):
        entry["url"] = rest[0]
    elif rest:
        entry |= {"command": rest[0], "args": rest[1:]}
    if not (name and entry.keys() & {"url", "command"}):
        raise _unreadable("it lacks a name, or a command or address", "Paste all of it.")
    return name, entry


def _split(words: deque[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The client's options with their values, and the other words: the name, and then the server's own."""
    options: list[tuple[str, str]] = []
    plain: list[str] = []
    while words and (word := words.popleft()) != "--":
        has_command = len(plain) > 1 and not plain[1].startswith("http")
        is_servers_own = has_command and word.partition("=")[0] in ("--url", "--timeout")
        if not is_servers_own and (values := _take_values(word, words)):
            options += values
        elif word in _WITHOUT_MEANING_HERE:
            continue
        elif word.startswith("-") and not has_command:
            shown = word if re.fullmatch(r"-\w|--[a-z-]{2,30}", word) else "one of its options"
            raise _unreadable(f"{shown} is not known here, or lacks its value", "Take it out.")
        else:
            plain.append(word)
    return options, [*plain, *words]


def _take_values(word: str, following: deque[str]) -> list[tuple[str, str]]:
    """Empty unless the word is one of the client's options, with a value that suits it."""
    option, has_value, value = word.partition("=")
    pattern = _OPTIONS.get(option, "(?!)")
    if has_value:
        return [(option, value)] if re.fullmatch(pattern, value) else []
    values: list[tuple[str, str]] = []
    while following and re.fullmatch(pattern, following[0]) and (not values or option in _TAKE_SEVERAL):
        values.append((option, following.popleft()))
    return values


def _put(entry: Entry, option: str, value: str) -> None:
    def add(key: str, name: str, item: object) -> None:
        inner = entry.get(key)
        entry[key] = {**(inner if isinstance(inner, dict) else {}), name: item}

    match option:
        case "-t" | "--transport" | "--type":
            entry["type"] = value
        case "-e" | "--env":
            add("env", *value.split("=", 1))
        case "-H" | "--header":
            add("headers", *re.split(r" *[:=] *", value, maxsplit=1))
        case "--url":
            entry["url"] = value
        case "--timeout":
            entry["timeout"] = int(value)
        case "--bearer-token-env-var":
            add("headers", "Authorization", f"Bearer ${{{value}}}")
        case "--client-id" | "--oauth-client-id":
            add("oauth", "clientId", value)
        case "--callback-port":
            add("oauth", "callbackPort", int(value))
        case "--include-tools" | "--exclude-tools":
            key = "enabledTools" if option == "--include-tools" else "disabledTools"
            earlier = entry.get(key)
            entry[key] = [*(earlier if isinstance(earlier, list) else ()), *value.split(",")]


def _unreadable(reason: str, hint: str) -> Failure:
    return Failure(Code.INVALID_SERVER, f"this command line cannot be read: {reason}", hint=hint)
