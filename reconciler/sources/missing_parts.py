"""The messages about the submodules, LFS files and plugins that a source lacks, in a few lines."""

from collections.abc import Iterable, Iterator

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.wording import some_of
from reconciler.manifest.lockfile import Pin
from reconciler.sources.git.commit import rules_of
from reconciler.sources.kind import MissingPart

_PATHS_SHOWN = 12
_OUTAGES = (Code.UNREACHABLE, Code.RATE_LIMITED, Code.ACCESS_DENIED)


def missing_part_warnings(source: str, missing: Iterable[MissingPart]) -> Iterator[Problem]:
    """One for each cause."""
    alike: dict[str, list[MissingPart]] = {}
    for part in missing:
        alike.setdefault(part.cause.message, []).append(part)
    for cause, group in alike.items():
        paths = some_of([part.path for part in group], _PATHS_SHOWN)
        skills = sorted({name for part in group for name in part.skills})
        users = f" (used by {some_of(skills, _PATHS_SHOWN)})" if skills else ""
        hint = f"{group[0].cause.hint or ''} Only an update tries again.".lstrip()
        message = f"source {source} lacks {paths}{users}: {cause}"
        yield Problem(Code.LEFT_OUT, message, hint=hint, remedies=(Fix.UPDATE.of(source),)).concerning(
            Kind.SOURCE, source
        )


def outage_errors(source: str, old: Pin, missing: Iterable[MissingPart]) -> Iterator[Problem]:
    """The errors for an update that would take something from the installed skills only because a server is down."""
    if not rules_of(old).fetches_parts:
        return
    left_out = {*old.get("missing", ()), *old.get("unreadable", ())}
    for part in missing:
        is_used = any(part.concerns(name, skill["path"]) for name, skill in old["skills"].items())
        if is_used and part.cause.code in _OUTAGES and part.path not in left_out:
            yield part.cause.prefixed(f"source {source} keeps its pin, since {part.path} cannot be fetched now")
