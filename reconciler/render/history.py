"""The journal, and what purging it would lose."""

from collections.abc import Iterator, Sequence

from reconciler.core.changes import Action, Change
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.masking import mask_text, printable
from reconciler.core.paths import name_of
from reconciler.disk.secret_store import SecretStore
from reconciler.ops.history import PastApply
from reconciler.ops.use import is_link_to_manifest
from reconciler.render.changes import is_our_plugin, reading_order
from reconciler.render.colours import Colour, Paint
from reconciler.render.data import change_data

_NAMES_SHOWN = 4
_VERBS = {
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.DELETE: "deleted",
    Action.ADOPT: "adopted",
    Action.FORGET: "forgot",
    Action.CONFLICT: "skipped",
}


def past_data(past: PastApply) -> dict[str, object]:
    return {
        "id": past.number,
        "time": past.time,
        "command": mask_text(past.command),
        "manifest": past.manifest or None,
        "changes": [change_data(change) for change in sorted(past.changes, key=reading_order)],
        "files": past.files,
        "backup": past.backup,
        "kept": past.holds_users_bytes,
        "interrupted": past.interrupted,
    }


def history_lines(applies: Sequence[PastApply], machine: Machine, paint: Paint) -> Iterator[str]:
    shows_manifests = len({past.manifest for past in applies if past.manifest}) > 1
    width = max(len(str(past.number)) for past in applies)
    for past in applies:
        remarks = [machine.short(past.manifest)] if shows_manifests and past.manifest else []
        remarks += ["cut short"] if past.interrupted else []
        remarks += ["holds what you wrote"] if past.holds_users_bytes else []
        command = paint(printable(mask_text(past.command)), Colour.BOLD)
        remark = paint(printable(f"  ({', '.join(remarks)})"), Colour.DIM) if remarks else ""
        yield f"{past.number:>{width}}  {past.time}  {command}{remark}"
        yield " " * (width + 2) + printable(what_changed(past, machine))


def what_changed(past: PastApply, machine: Machine) -> str:
    changes = sorted(past.changes, key=reading_order)
    things = list(dict.fromkeys(f"{_VERBS[change.action]} {_in_words(change, machine)}" for change in changes))
    if len(things) > _NAMES_SHOWN:
        things = [*things[: _NAMES_SHOWN - 1], f"and {len(things) - _NAMES_SHOWN + 1} more"]
    store = SecretStore(machine.state)
    for path in past.files:
        name = name_of(path)
        things.append(f"changed secret {name}" if path == store.path(name) else f"edited {name}")
    return ", ".join(things) or f"its copies are in {machine.short(past.backup)}"


def _in_words(change: Change, machine: Machine) -> str:
    """The thing that changed."""
    agent, layer, kind, name = change.label
    if is_our_plugin(change.label):
        return f"{agent} plugin {name}"
    if is_link_to_manifest(change.label):
        return f"the link {machine.short(change.path)}"
    noun = kind.noun if isinstance(kind, Kind) else kind
    where = f" in {layer.kind} {layer.key}" if layer.key else ""
    return f"{noun} {name}{where}"


def loss_lines(applies: Sequence[PastApply], machine: Machine, paint: Paint) -> Iterator[str]:
    precious = [past for past in applies if past.holds_users_bytes]
    if precious:
        yield "These hold what may be the last copy of something that you wrote:"
        yield from history_lines(precious, machine, paint)
    if originals := sorted({f"{label.kind} {label.name}" for past in applies for label in past.originals}):
        yield printable(f"`skillmcp destroy` could no longer put back: {', '.join(originals)}")
    number = f"{len(applies):,} applies" if len(applies) > 1 else "1 apply"
    yield f"Purge: {number} could no longer be undone. A purge cannot be undone either."
