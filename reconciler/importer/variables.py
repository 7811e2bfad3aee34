"""Turns literal credentials into references, and remembers their values for `--save-secrets`."""

import re
from collections.abc import Mapping

from reconciler import credentials
from reconciler.errors import Failure
from reconciler.model import Js, Server, Value
from reconciler.references import Ref, parse, resolve, unparse, variable_name

# dsh will not boot on a .env that sets one of these.
_RESERVED = re.compile(
    r"(?:DSH|XDG|NODE|LD|DYLD|PYTHON|GIT|SSL|DEEPSEEK_BASE|NPM_CONFIG).*|.*(?:PATH|PROXY|HOME)|SHELL|ENV", re.I
)
_PLACEHOLDER = re.compile(r"<.*>|.*(?:\byour[-_ ]|[-_ ]here$|\.\.\.|xxx).*", re.I)


class Variables:
    def __init__(self, environment: Mapping[str, str], *, cautious: bool) -> None:
        """If `cautious`, any literal in `env` or `headers` counts unless it is plainly harmless."""
        self.environment, self.cautious = environment, cautious
        self.values: dict[str, str] = {}

    @property
    def to_save(self) -> dict[str, str]:
        return {name: value for name, value in self.values.items() if not _PLACEHOLDER.fullmatch(value)}

    def _name(self, server: str, preferred: str, value: str) -> str:
        prefixed = variable_name(f"{server}_{preferred}")
        prefixed = f"MCP_{prefixed}_VALUE" if _RESERVED.fullmatch(prefixed) else prefixed
        names = [preferred] * (preferred.isidentifier() and preferred.isascii() and not _RESERVED.fullmatch(preferred))
        names += [prefixed, *(f"{prefixed}_{number}" for number in range(2, len(self.values) + 4))]
        name = next(n for n in names if self.values.get(n, self.environment.get(n) or value) == value)
        self.values[name] = value
        return name

    def protect(self, name: str, server: Server) -> Server:
        def condemned(key: str, text: str) -> bool:
            return self.cautious and "${" not in text and not credentials.harmless(key, text)

        def protect_value(field: str, value: Value) -> Value:
            if isinstance(value, Js):
                if credentials.expression_spans(server, field, value):
                    raise Failure(f"the expression in {field} seems to hold a credential")
                return value
            group, _, key = field.partition(".")
            if group != "env":
                hint = key if group == "headers" and key.lower() != "authorization" else "token"
                key = variable_name(f"{name}_{re.sub('(?i)^x-', '', hint)}")
            value = unparse(self._without_secret_default(server, field, part) for part in parse(value))
            spans = credentials.spans_of(server, field, value, condemned)
            return credentials.replace_spans(
                value, spans, lambda text: f"${{{self._name(name, key, resolve(text, {}))}}}"
            )

        return server.map(protect_value)

    def _without_secret_default(self, server: Server, field: str, part: str | Ref) -> str | Ref:
        if isinstance(part, Ref) and part.default and credentials.spans_of(server, field, str(part)):
            self.values.setdefault(part.name, part.default)
            return Ref(part.name)
        return part

    def explains(self, declared: Value | None, found: Value | None) -> bool:
        """Whether `found` is `declared`, or is that with values in place of its references."""
        if declared == found or not (isinstance(declared, str) and isinstance(found, str)):
            return declared == found
        parts = parse(declared)
        match = re.fullmatch("".join(re.escape(p) if isinstance(p, str) else "(.+)" for p in parts), found, re.S)
        if match and "${" not in found:
            for ref, value in zip((part for part in parts if isinstance(part, Ref)), match.groups(), strict=True):
                self.values.setdefault(ref.name, value)
        return bool(match) and ("${" not in found or re.sub(r":-[^{}]*\}", "}", found) == declared)
