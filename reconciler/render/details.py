"""One skill or server in full, for `show`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reconciler.core.changes import flattened
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_fields, printable
from reconciler.core.servers import Server
from reconciler.core.skills import on_or_off
from reconciler.ops.show import Shown, SkillText
from reconciler.render.changes import as_shown
from reconciler.render.colours import Colour, Paint
from reconciler.render.items import item_data
from reconciler.render.problems import worded

if TYPE_CHECKING:
    from rich.markdown import Markdown

    from reconciler.ops.lookup import RegistryServer, RemoteSkill

_PLAIN_FACTS = [
    "description",
    "problem",
    "state",
    "status",
    "agent",
    "layer",
    "origin",
    "release",
    "path",
    "command",
    "add",
]


class Details(NamedTuple):
    """Masked facts about one thing: as JSON, and as the lines that JSON's nested parts become."""

    data: dict[str, object]
    more_facts: Sequence[tuple[str, object]]
    text: str | None
    """A skill's Markdown."""


def details_of(shown: Shown) -> Details:
    item, manifest = shown.item, shown.manifest
    data = item_data(item)
    data["decided_by"] = [
        {"value": value, "entry": rule.key, "layer": str(rule.layer), "path": manifest, "line": rule.line}
        for value, rule in shown.decisions
    ]
    data["others"] = list(map(item_data, shown.others))
    decided = [
        f"{value} by `{rule.key}` in layer {rule.layer} ({manifest}:{rule.line})" for value, rule in shown.decisions
    ]
    facts: list[tuple[str, object]] = [("decided", one) for one in decided or ["by no entry of the manifest"]]
    facts += [("also", f"{other.agent}: {other.state}, {other.status}, {other.path}") for other in shown.others]
    if item.server:
        facts += _add_settings(data, item.server, found=item.path != manifest)
    if item.bridged:
        facts.append(("runs", "through the bridge"))
    if item.skill and item.state.user:
        data["command"] = f"/{item.name}"
    facts += [("note", remark) for remark in shown.remarks]
    return _with_skill(Details(data | {"notes": shown.remarks}, facts, None), shown.skill)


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


def fact_lines(details: Details, paint: Paint) -> Iterator[str]:
    data = details.data
    facts = [*((key, data[key]) for key in _PLAIN_FACTS if data.get(key)), *details.more_facts]
    lines = [(printable(key), printable(" ".join(str(value).split()))) for key, value in facts]
    width = max(len(key) for key, _ in lines)
    yield paint(printable(f"{data['kind']} {data['name']}"), Colour.BOLD)
    yield from (f"  {key:<{width}}  {value}" for key, value in lines)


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
