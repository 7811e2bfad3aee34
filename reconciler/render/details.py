"""One skill or server in full, for `show`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reconciler.core.changes import flattened
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_fields, printable
from reconciler.core.servers import Server
from reconciler.core.skills import on_or_off
from reconciler.ops.inventory import Status
from reconciler.ops.reasons import Standing
from reconciler.ops.show import Shown, SkillText
from reconciler.render.changes import as_shown
from reconciler.render.colours import Colour, Paint
from reconciler.render.items import item_data
from reconciler.render.problems import PLAIN_APPLY, Invocation, worded
from reconciler.render.tables import cell, wrapped

if TYPE_CHECKING:
    from rich.markdown import Markdown

    from reconciler.ops.lookup import RegistryServer, RemoteSkill

_PLAIN_FACTS = ["description", "problem", "layer", "origin", "release", "path", "command", "add"]


class Details(NamedTuple):
    """Masked facts about one thing: as JSON, and as the lines that JSON's nested parts become."""

    data: dict[str, object]
    more_facts: Sequence[tuple[str, object]]
    text: str | None
    """A skill's Markdown."""
    states: Sequence[tuple[str, str]] = ()
    """Each agent's state, and under it the reasons."""
    name: str | None = None
    """The manifest's, where an agent has another."""


def details_of(shown: Shown, command: Invocation = PLAIN_APPLY) -> Details:
    item, manifest = shown.item, shown.manifest
    data = item_data(item)
    data["decided_by"] = [
        {"value": value, "entry": rule.key, "layer": str(rule.layer), "path": manifest, "line": rule.line}
        for value, rule in shown.decisions
    ]
    data["others"] = list(map(item_data, shown.others))
    data["agents"] = [_standing_data(one, command) for one in shown.standings]
    decided = [
        f"{value} by `{rule.key}` in layer {rule.layer} ({manifest}:{rule.line})" for value, rule in shown.decisions
    ]
    facts: list[tuple[str, object]] = [("decided", one) for one in decided or ["by no entry of the manifest"]]
    for other in shown.others:
        is_in_use = any(other is one.item for one in shown.standings)
        if other.path != item.path or not is_in_use:
            facts.append(("also", f"{other.agent}: {other.path}" + ("" if is_in_use else f" ({other.status})")))
    if item.server:
        facts += _add_settings(data, item.server, found=item.path != manifest)
    if item.skill and item.state.user:
        data["command"] = f"/{item.name}"
    facts += [("note", remark) for remark in shown.remarks]
    details = _with_skill(Details(data | {"notes": shown.remarks}, facts, None), shown.skill)
    return details._replace(states=_states(shown.standings, command), name=item.manifests_name)


def _standing_data(standing: Standing, command: Invocation) -> dict[str, object]:
    item = standing.item
    return {
        "agent": standing.agent,
        "state": item and str(item.state),
        "status": item and item.status,
        "reasons": [{"code": reason.code, "message": worded(reason, command)} for reason in standing.reasons],
    }


def _states(standings: Sequence[Standing], command: Invocation) -> list[tuple[str, str]]:
    lines: list[tuple[str, str]] = []
    for agent, item, reasons in standings:
        state = "does not have it"
        if item:
            state = "cannot load it" if item.status is Status.BROKEN else f"{item.state}, {item.status}"
            state += f", as {item.name}" if item.name != item.manifests_name else ""
            state += ", through the bridge" if item.bridged else ""
        said = [worded(reason, command) for reason in reasons]
        lines += [(agent, ": ".join([state, *said[:1]])), *(("", more) for more in said[1:])]
    return lines


def remote_details(found: "RemoteSkill | RegistryServer") -> Details:
    from reconciler.ops.lookup import RemoteSkill

    add = {"add": f"skillmcp add {found.target}"}
    if isinstance(found, RemoteSkill):
        return _with_skill(
            Details({"kind": Kind.SKILL, "name": found.name, "origin": found.address, **add}, [], None), found.skill
        )
    data: dict[str, object] = {
        "kind": Kind.SERVER,
        "name": found.name,
        "description": found.description,
        "release": found.release,
    }
    if found.problem or not found.server:
        return Details(data | {"problem": found.problem and worded(found.problem)}, [], None)
    facts = _add_settings(data, found.server, found=False)
    facts += [("needs", f"{name} {about}") for name, about in found.variables.items()]
    facts += [("note", note) for note in found.notes]
    return Details(data | {"variables": found.variables, "notes": found.notes, **add}, facts, None)


def _add_settings(data: dict[str, object], server: Server, *, found: bool) -> list[tuple[str, object]]:
    settings = data["settings"] = mask_fields(server.fields(), found=found)
    return [(key, _as_setting(key, value)) for key, value in flattened(settings)]


def _as_setting(key: str, value: object) -> str:
    is_switch = isinstance(value, bool) and key.startswith(("tools.", "oauth"))
    return str(on_or_off(bool(value))) if is_switch else as_shown(value)


def _with_skill(details: Details, skill: SkillText | None) -> Details:
    if not skill:
        return details
    return Details(details.data | skill._asdict(), [*details.more_facts, ("files", ", ".join(skill.files))], skill.text)


def state_lines(details: Details, width: int | None, paint: Paint) -> Iterator[str]:
    yield paint(printable(f"{details.data['kind']} {details.name or details.data['name']}"), Colour.BOLD)
    yield from _labelled(details.states, width)


def fact_lines(details: Details, width: int | None, paint: Paint) -> Iterator[str]:
    """The state comes first."""
    data = details.data
    keys = [key for key in _PLAIN_FACTS if data.get(key) and not (key == "problem" and details.states)]
    yield from state_lines(details, width, paint)
    if details.states:
        yield ""
    yield from _labelled([*((key, data[key]) for key in keys), *details.more_facts], width)


def _labelled(facts: Sequence[tuple[str, object]], width: int | None) -> Iterator[str]:
    lines = [(printable(key), cell(str(value))) for key, value in facts]
    key_width = max((len(key) for key, _ in lines), default=0)
    for key, value in lines:
        yield from wrapped(f"  {key:<{key_width}}  ", value, width, indent=key_width + 4)


def body_of(text: str) -> str:
    """A skill's Markdown without its frontmatter."""
    text = text.replace("\r\n", "\n")
    _, fence, rest = text.partition("\n---\n")
    has_frontmatter = fence and text.lstrip("\ufeff").startswith("---")
    return printable(rest if has_frontmatter else text, keep="\t\n").strip("\n")


def rendered(body: str) -> "Markdown":
    from rich.markdown import Markdown, MarkdownIt  # type: ignore[attr-defined]

    markdown = Markdown("", hyperlinks=False)
    # By default HTML and comments are dropped. The model reads them, so a reviewer must see them.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference").parse(body)
    return markdown
