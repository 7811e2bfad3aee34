"""The few forms of `!!js` that we write, and can therefore read back. Nothing is evaluated."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME, Part, Ref, escape, parse, unparse
from reconciler.core.servers import Js, Value
from reconciler.formats.yaml_emit import quoted

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_VARIABLE = rf"""process\.env(?:\.({NAME})|\[['"]({NAME})['"]\])(?:\s*(?:\|\||\?\?)\s*({_STRING}))?"""
_TERM = re.compile(rf"\s*(?:({_STRING})|`((?:[^`\\]|\\.)*)`|(\(\s*)?{_VARIABLE}(?(3)\s*\)))\s*(?:\+|\Z)", re.S)
_IN_TEMPLATE = rf"(?s)((?:[^$\\]|\\.|\$(?!\{{))+)|\$\{{\s*{_VARIABLE}\s*\}}"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_PROFILE = "ctx.get('profileContext')?.name"
_CLAUSE = re.compile(rf"(?:!process\.env\.({NAME})|(!?)(\[[^\]]*\])\.includes\({re.escape(_PROFILE)}\))(?: \|\| |\Z)")


def write_value(value: Value) -> Value:
    if isinstance(value, Js) or "${" not in value:
        return value
    parts = parse(value)
    if isinstance(parts[0], str) and len(parts) == 1:
        return parts[0]
    if len(parts) == 1 and isinstance(parts[0], Ref):
        return Js(_variable(parts[0]))
    pieces = (_template_text(part) if isinstance(part, str) else f"${{{_variable(part)}}}" for part in parts)
    return Js(f"`{''.join(pieces)}`")


def _variable(ref: Ref) -> str:
    default = "" if ref.default is None else " || " + quoted(ref.default).replace("`", "\\u0060")
    return f"process.env.{ref.name}{default}"


def _template_text(text: str) -> str:
    return quoted(text)[1:-1].replace("`", "\\`").replace("$", "\\$")


def read_value(value: object) -> Value:
    """A value in the manifest's syntax, or the expression itself if it is not a simple one."""
    if isinstance(value, str):
        return escape(value)
    if not isinstance(value, Js):
        raise Failure(Code.INVALID_SERVER, "not text")
    try:
        return unparse(_parts(value.code))
    except Failure:
        return value


def _unescaped(text: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[1] and not 0xD800 <= int(match[1], 16) < 0xE000:
            return chr(int(match[1], 16))
        if match[1] or match[2] in "0123456789xuv\r\n":
            raise Failure(Code.INVALID_SERVER, "an unusual escape")
        return _ESCAPES.get(match[2], match[2])

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, text, flags=re.S) if "\\" in text else text


def _ref(dotted: str | None, indexed: str | None, default: str | None) -> Ref:
    return Ref(dotted or indexed or "", None if default is None else _unescaped(default[1:-1]))


def _matches(pattern: re.Pattern[str], text: str) -> Iterable[re.Match[str]]:
    position = 0
    while position < len(text):
        if not (match := pattern.match(text, position)):
            raise Failure(Code.INVALID_SERVER, "not a simple expression")
        position = match.end()
        yield match


def _parts(code: str) -> list[Part]:
    parts: list[Part] = []
    terms = list(_matches(_TERM, code))
    if not terms or code.rstrip().endswith("+"):
        raise Failure(Code.INVALID_SERVER, "not a simple expression")
    for term in terms:
        string, template, bracket, dotted, indexed, default = term.groups()
        if string:
            parts.append(_unescaped(string[1:-1]))
        elif template is not None:
            parts += map(_template_part, _matches(re.compile(_IN_TEMPLATE), template))
        elif default and not bracket and len(terms) > 1:  # `+` binds tighter than `||`
            raise Failure(Code.INVALID_SERVER, "not a simple expression")
        else:
            parts.append(_ref(dotted, indexed, default))
    return parts


def _template_part(match: re.Match[str]) -> Part:
    text, dotted, indexed, default = match.groups()
    return _unescaped(text) if text else _ref(dotted, indexed, default)


class Condition(NamedTuple):
    """A row's `disabled`: it is off if any of these parts says so."""

    off: bool = False
    profiles: tuple[str, ...] = ()
    """The profiles in which `off` is reversed."""
    variables: tuple[str, ...] = ()
    """Off while one is unset, since dsh would otherwise fail the row and print its other secrets."""
    other: Js | None = None

    def is_off(self, profile: str | None) -> bool:
        return self.off != (profile in self.profiles)

    def written(self) -> bool | Js:
        if self.off and not self.profiles:
            return True
        clauses = [f"!process.env.{name}" for name in self.variables]
        if self.profiles:
            names = ", ".join(f"'{name}'" for name in self.profiles)  # the manifest allows no quote in one
            negation = "!" if self.off else ""
            clauses.insert(0, f"{negation}[{names}].includes({_PROFILE})")
        if self.other:
            clauses.append(f"( {self.other.code} )" if clauses else self.other.code)
        return Js(" || ".join(clauses)) if clauses else False


def read_condition(disabled: object) -> Condition:
    if not isinstance(disabled, Js):
        return Condition(bool(disabled))
    condition, rest = Condition(), disabled.code
    while clause := _CLAUSE.match(rest):
        variable, negation, profiles = clause.groups()
        if variable:
            condition = condition._replace(variables=(*condition.variables, variable))
        elif condition.profiles or not re.fullmatch(r"\['[\w.-]+'(?:, '[\w.-]+')*\]", profiles):
            break
        else:
            condition = condition._replace(off=bool(negation), profiles=tuple(json.loads(profiles.replace("'", '"'))))
        rest = rest[clause.end() :]
    if not rest:
        return condition
    if rest != disabled.code and rest.startswith("( ") and rest.endswith(" )"):
        return condition._replace(other=Js(rest[2:-2]))
    return Condition(other=disabled)  # not ours, and `a || b ? c : d` cannot be split at `||`
