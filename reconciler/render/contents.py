"""The skills that a source offers."""

from collections.abc import Iterator
from shlex import quote

from reconciler.core.masking import printable
from reconciler.core.wording import counted
from reconciler.ops.browse import Contents, OfferedSkill
from reconciler.render.colours import Paint
from reconciler.render.problems import worded
from reconciler.render.tables import table

_WIDEST_NAME = 32


def contents_data(contents: Contents) -> dict[str, object]:
    skills = [
        skill._asdict()
        | {"problem": skill.problem and worded(skill.problem), "add": f"skillmcp add {_target(contents, skill.name)}"}
        for skill in contents.skills
    ]
    return {
        "kind": "source",
        "name": contents.target,
        "origin": contents.address,
        "commit": contents.commit,
        "skills": skills,
    }


def contents_lines(contents: Contents, width: int | None, paint: Paint) -> Iterator[str]:
    at = f" at {contents.commit[:12]}" if contents.commit else ""
    yield printable(f"{contents.address}{at} has {counted(len(contents.skills), 'skill')}.")
    if contents.skills:
        rows = [(one.name, str(one.files or ""), _size(one.size), _summary(one, "+")) for one in contents.skills]
        yield from table(("NAME", "FILES", "SIZE", "DESCRIPTION"), rows, width, paint)
        if any(skill.in_manifest for skill in contents.skills):
            yield "+ = in the manifest"
        yield printable(f"To add some: skillmcp add {_target(contents, 'NAME')} @NAME...")


def choice_titles(contents: Contents) -> dict[str, str]:
    """A line for each skill, by name, after one for all of them."""
    width = min(max(len(skill.name) for skill in contents.skills), _WIDEST_NAME)
    summaries = {"*": "all, and any that the source gains"} | {skill.name: _summary(skill) for skill in contents.skills}
    return {name: printable(f"{name:<{width}}  {' '.join(summary.split())}") for name, summary in summaries.items()}


def _target(contents: Contents, name: str) -> str:
    return quote(f"{contents.target}@{name}")


def _summary(skill: OfferedSkill, mark: str = "(in the manifest)") -> str:
    if skill.problem:
        return f"(broken: {skill.problem.message})"
    return f"{mark} {skill.description}" if skill.in_manifest else skill.description


def _size(size: int | None) -> str:
    if size is None:
        return ""
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"
