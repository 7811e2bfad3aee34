"""`.env` files, as Node reads them."""

import re

from reconciler.core.problems import Code, Failure
from reconciler.formats.text import Text

_LINE = re.compile(r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:(["'`])(.*?)\2|([^#\n]*))""", re.M | re.S)


def read(raw: str) -> dict[str, str]:
    values = {}
    for name, quote, quoted, bare in _LINE.findall(Text(raw).body.replace("\r", "")):
        if quote == '"':
            values[name] = quoted.replace("\\n", "\n")
        elif quote:
            values[name] = quoted
        else:
            values[name] = bare.strip()
    return values


def with_values(raw: str, values: dict[str, str]) -> str:
    """The file with a line added for each variable."""
    text = Text(raw)
    lines = "".join(_line(name, value) for name, value in values.items())
    end = len(text.body)
    return text.bom + text.spliced([(end, end, lines)])


def _line(name: str, value: str) -> str:
    """Quotes have no escapes, so pick a kind that fits."""
    for quote in "'`\"":
        line = f"{name}={quote}{value}{quote}\n"
        if read(line) == {name: value}:
            return line
    raise Failure(Code.UNSUPPORTED, f"the value of {name} cannot be written to a .env file", hint="Export it yourself.")
