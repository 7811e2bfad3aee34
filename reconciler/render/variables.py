"""The variables of `secret list`."""

from collections.abc import Iterator, Sequence

from reconciler.ops.secret import Variable
from reconciler.render.colours import Paint
from reconciler.render.tables import cell, table, wrapped


def variable_data(variable: Variable) -> dict[str, object]:
    return {
        "name": variable.name,
        "from": variable.origin,
        "set": variable.is_there,
        "required": variable.is_required,
        "servers": variable.servers,
        **({"elsewhere": [need._asdict() for need in variable.elsewhere]} if variable.elsewhere else {}),
    }


def variable_lines(variables: Sequence[Variable], width: int | None, paint: Paint) -> Iterator[str]:
    if not variables:
        yield "The manifest needs no variable."
        return
    rows = [(one.name, one.origin, _state(one), _users(one)) for one in variables]
    yield from table(("NAME", "FROM", "STATE", "SERVERS"), rows, width, paint)
    for one in variables:
        for need in one.elsewhere:
            sentence = f"{one.name} is needed by {', '.join(need.servers)} in {need.manifest}."
            yield from wrapped("", cell(sentence), width, indent=2)
    missing = [one.name for one in variables if one.is_there is False and one.is_required]
    if missing:
        yield from ("", *(f"To store it: skillmcp secret set {name}" for name in missing))


def _users(variable: Variable) -> str:
    return ", ".join(variable.servers) or ("(of another manifest)" if variable.elsewhere else "-")


def _state(variable: Variable) -> str:
    if variable.is_there is None:
        return "not run"
    if variable.is_there:
        return "set"
    return "missing" if variable.is_required else "not set"
