"""What a source cannot give, in a few lines however many skills it has."""

import re
from collections.abc import Iterable, Iterator, Sequence

from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.skills import Skill
from reconciler.core.wording import some_of
from reconciler.manifest.lockfile import Pin
from reconciler.sources.kind import Gap

_NAMES_SHOWN = 40
_PATHS_SHOWN = 12
_MAY_PASS = (Code.UNREACHABLE, Code.RATE_LIMITED, Code.ACCESS_DENIED)


def gap_warnings(source: str, gaps: Iterable[Gap]) -> Iterator[Problem]:
    """One for each cause."""
    alike: dict[str, list[Gap]] = {}
    for gap in gaps:
        alike.setdefault(gap.cause.message, []).append(gap)
    for cause, group in alike.items():
        paths = some_of([gap.path for gap in group], _PATHS_SHOWN)
        skills = sorted({name for gap in group for name in gap.skills})
        users = f" (used by {some_of(skills, _PATHS_SHOWN)})" if skills else ""
        hint = f"{group[0].cause.hint or ''} Only an update tries again.".lstrip()
        message = f"source {source} lacks {paths}{users}: {cause}"
        yield Problem(Code.LEFT_OUT, message, hint=hint, remedies=(Fix.UPDATE.of(source),))


def passing_losses(source: str, old: Pin, gaps: Iterable[Gap]) -> Iterator[Problem]:
    """The errors for an update that would take something from the installed skills only because a server is down."""
    if "format" not in old:
        return
    for gap in gaps:
        holds_skills = any(f"{skill['path']}/".startswith(f"{gap.path}/") for skill in old["skills"].values())
        is_used = holds_skills or not old["skills"].keys().isdisjoint(gap.skills)
        if is_used and gap.cause.code in _MAY_PASS and gap.path not in old.get("missing", ()):
            yield gap.cause.prefixed(f"source {source} keeps its pin, since {gap.path} cannot be fetched now")


def merged(warnings: Sequence[Problem], skills: Iterable[Skill]) -> list[Problem]:
    """Warnings that say the same of several skills of one source become the first, with the others' names."""
    by_folder = {skill.file.removesuffix("SKILL.md"): skill for skill in skills}
    groups: dict[object, list[tuple[Problem, str]]] = {}
    for warning in warnings:
        skill = _skill_at(warning.path or "", by_folder)
        if skill:
            gist = re.sub(rf"(?<!\S){re.escape(skill.name)}(?![^\s:,])", "", warning.message, count=1)
            groups.setdefault((skill.source, gist), []).append((warning, skill.name))
        else:
            groups[warning] = [(warning, "")]
    return [_first_of(group) for group in groups.values()]


def _skill_at(path: str, by_folder: dict[str, Skill]) -> Skill | None:
    ends = (separator.end() for separator in re.finditer(r"[/\\]", f"{path}/"))
    return next(filter(None, (by_folder.get(f"{path}/"[:end]) for end in sorted(ends, reverse=True))), None)


def _first_of(group: Sequence[tuple[Problem, str]]) -> Problem:
    first, own_name = group[0]
    others = sorted({name for _, name in group} - {own_name})
    return first._replace(message=f"{first.message}; likewise {some_of(others, _NAMES_SHOWN)}") if others else first
