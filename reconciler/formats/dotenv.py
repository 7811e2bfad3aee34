"""`.env` files, as Node reads them."""

import re

from reconciler.core.problems import Code, Failure
from reconciler.formats.text import Text

_LINE = re.compile(r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:(["'`])(.*?)\2|([^#\n]*))""", re.M | re.S)


def read(raw: str) -> dict[str, str]:
    values = {}
    for name, quote, inside, bare in _LINE.findall(Text(raw).body.replace("\r", "")):
        values[name] = inside.replace("\\n", "\n") if quote == '"' else inside or bare.strip()
    return values


def with_values(raw: str, values: dict[str, str]) -> str:
    """The file with a line added for each variable. Quotes have no escapes, so pick a kind that fits."""
    text, lines = Text(raw), []
    for name, value in values.items():
        spellings = (f"{name}={quote}{value}{quote}\n" for quote in "'`\"")
        if not (line := next((s for s in spellings if read(s) == {name: value}), None)):
            raise Failure(
                Code.INVALID_SYNTAX, f"the value of {name} cannot be written to a .env file", hint="Export it yourself."
            )
        lines.append(line)
    return text.bom + text.spliced([(len(text.body), len(text.body), "".join(lines))])
