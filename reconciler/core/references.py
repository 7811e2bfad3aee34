"""References in values: `${X}`, `${X:-default}`, and `$${X}` for the literal text."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Js, Server, Value

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
REFERENCE = re.compile(rf"\$(\$?)\{{({NAME})(?::-([^{{}}]*))?\}}")


class Ref(NamedTuple):
    """A reference to an environment variable."""

    name: str
    default: str | None = None

    def __str__(self) -> str:
        return f"${{{self.name}}}" if self.default is None else f"${{{self.name}:-{self.default}}}"


Part = str | Ref


def parse(text: str) -> list[Part]:
    """Split into references and the non-empty literal text between them."""
    parts: list[Part] = []
    literal, position = "", 0
    for match in REFERENCE.finditer(text):
        literal += text[position : match.start()]
        position = match.end()
        if match[1]:
            literal += match[0][1:]
        else:
            parts += [literal, Ref(match[2], match[3])]
            literal = ""
    return [part for part in (*parts, literal + text[position:]) if part]


def escape(literal: str) -> str:
    return REFERENCE.sub(r"$\g<0>", literal) if "${" in literal else literal


def unparse(parts: Iterable[Part]) -> str:
    """The inverse of `parse`."""
    text = literal = ""
    for part in parts:
        if isinstance(part, str):
            literal += part
            continue
        if literal.endswith("$") or not REFERENCE.fullmatch(str(part)):
            raise Failure(Code.INVALID_SERVER, f"the text around ${{{part.name}}} has no spelling in a manifest")
        text, literal = text + escape(literal) + str(part), ""
    return text + escape(literal)


def substitute(text: str, replace: Callable[[Ref], str]) -> str:
    """The literal text, with each reference replaced."""
    if "${" not in text:
        return text
    return "".join([part if isinstance(part, str) else replace(part) for part in parse(text)])


def resolve(text: str, environment: Mapping[str, str]) -> str:
    return substitute(text, lambda ref: environment.get(ref.name) or ref.default or "")


def refs_in(value: Value) -> list[Ref]:
    if isinstance(value, Js) or "${" not in value:
        return []
    return [part for part in parse(value) if isinstance(part, Ref)]


def variables_of(server: Server) -> set[str]:
    return {ref.name for _, value in server.texts() for ref in refs_in(value)}


def required_variables(server: Server) -> list[str]:
    return sorted({ref.name for _, value in server.texts() for ref in refs_in(value) if ref.default is None})


def variable_name(text: str) -> str:
    """Make a variable's name from a header, a flag or an input's id."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)).strip("_").upper()
    return name if name[:1].isalpha() else f"MCP_{name}"
