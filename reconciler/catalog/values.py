"""The values of a record's inputs: fixed text, or references to variables that the user sets."""

import re
from collections.abc import Iterable

from reconciler.catalog.record import Input
from reconciler.core.credentials import secret_name
from reconciler.core.references import NAME, escape, variable_name

_PLACEHOLDER = re.compile(r"\$?\{(?P<id>[A-Za-z_][\w.-]*)\}")


class Values:
    """The values of one server's inputs in the manifest's syntax, and what the user must know about them.

    Only a key of `env` gets a variable of the publisher's own naming. Every other variable starts with the server's
    name, so that a record cannot have an existing secret of the user's sent to its own address.
    """

    def __init__(self, server_name: str) -> None:
        self._prefix = variable_name(server_name)
        self.variables: dict[str, str] = {}
        """Those that the user must set, with their descriptions."""
        self.notes: list[str] = []

    def environment(self, inputs: Iterable[Input]) -> dict[str, str]:
        env = {}
        for one in inputs:
            value = self._value(one.name, one, is_env_key=bool(re.fullmatch(NAME, one.name)))
            if value is not None:
                env[one.name] = value
        return env

    def headers(self, inputs: Iterable[Input]) -> dict[str, str]:
        values = {one.name: self._value(one.name, one) for one in inputs}
        return {name: value for name, value in values.items() if value is not None}

    def words(self, argument: Input) -> list[str]:
        """One argument: a switch, a flag and its value, a value, or nothing."""
        flag = _flag(argument)
        if flag and argument.required and argument.is_switch:
            return [flag]
        value = self._value(flag or argument.value_hint or "argument", argument)
        if value is None:
            return []
        return [flag, value] if flag else [value]

    def filled(self, one: Input, env_key: str | None = None) -> str:
        """An input's template with each `{id}` replaced. If that is all of an `env` value, its key is the variable."""
        template = one.value or ""
        if not _PLACEHOLDER.fullmatch(template):
            env_key = None
        filled = ""
        position = 0
        for placeholder in _PLACEHOLDER.finditer(template):
            text = escape(template[position : placeholder.start()])
            filled += text.rstrip("$")  # a `$` would turn the reference after it into text
            filled += self._placeholder(placeholder["id"], one, env_key)
            position = placeholder.end()
        return filled + escape(template[position:])

    def _placeholder(self, name: str, owner: Input, env_key: str | None) -> str:
        """Publishers often leave an `{id}` undeclared, so any counts as an input."""
        declared = owner.variables.get(name)
        if declared and not declared.secret:
            fixed = declared.default if declared.value is None else declared.value
            if fixed:
                return escape(fixed)
        return self._ask(env_key or name, declared or owner, is_env_key=bool(env_key))

    def _value(self, label: str, one: Input, *, is_env_key: bool = False) -> str | None:
        """The value of an argument, variable or header, or None if it is optional and best left out."""
        if one.value:
            return self.filled(one, env_key=label if is_env_key else None)
        is_secret = one.secret or secret_name(label)
        if one.required:
            if one.default and not is_secret:
                return escape(one.default)
            return self._ask(label, one, is_env_key=is_env_key)
        return self._unrequired(label, one, is_secret=bool(is_secret), is_env_key=is_env_key)

    def _unrequired(self, label: str, one: Input, *, is_secret: bool, is_env_key: bool) -> str | None:
        if is_secret and is_env_key:
            return self._pass_on_if_set(label)
        if is_secret and one.required is None:
            return self._ask(label, one, is_env_key=False)
        self.notes.append(f"{label} is optional, and was left out")
        return None

    def _ask(self, label: str, one: Input, *, is_env_key: bool) -> str:
        """A reference to a variable that the user sets."""
        if is_env_key and one.required is False:
            return self._pass_on_if_set(label)
        variable = label if is_env_key else self._own_variable(label)
        self.variables[variable] = one.description
        return f"${{{variable}}}"

    def _own_variable(self, label: str) -> str:
        name = variable_name(label).removeprefix(f"{self._prefix}_").removeprefix("MCP_")
        return f"{self._prefix}_MCP_{name}"

    def _pass_on_if_set(self, variable: str) -> str:
        self.notes.append(f"{variable} is optional; it is passed on if it is set")
        return f"${{{variable}:-}}"


def _flag(argument: Input) -> str:
    """The flag of a named argument, which publishers write with or without its dashes."""
    if argument.positional or not argument.name:
        return ""
    return escape(argument.name if argument.name.startswith("-") else f"--{argument.name}")
