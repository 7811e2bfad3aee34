"""What a source cannot give, in a few lines however many skills it has."""

from collections.abc import Iterable, Iterator

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.wording import some_of
from reconciler.manifest.lockfile import Pin
from reconciler.sources.kind import Gap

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
        yield Problem(Code.LEFT_OUT, message, hint=hint, remedies=(Fix.UPDATE.of(source),)).concerning(
            Kind.SOURCE, source
        )


def passing_losses(source: str, old: Pin, gaps: Iterable[Gap]) -> Iterator[Problem]:
    """The errors for an update that would take something from the installed skills only because a server is down."""
    if "format" not in old:
        return
    for gap in gaps:
        holds_skills = any(f"{skill['path']}/".startswith(f"{gap.path}/") for skill in old["skills"].values())
        is_used = holds_skills or not old["skills"].keys().isdisjoint(gap.skills)
        if is_used and gap.cause.code in _MAY_PASS and gap.path not in old.get("missing", ()):
            yield gap.cause.prefixed(f"source {source} keeps its pin, since {gap.path} cannot be fetched now")
