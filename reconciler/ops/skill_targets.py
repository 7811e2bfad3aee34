"""What the user types to name a source's skill: `owner/repo@skill`, `./folder`, or a known `SOURCE/SKILL`."""

from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.core.skills import rule_name
from reconciler.disk import look
from reconciler.manifest.model import BUILTIN
from reconciler.ops.reading import Reading
from reconciler.sources.git.address import split_skill
from reconciler.sources.kind import refuse_credentials
from reconciler.sources.registry import kind_of


class SkillTarget(NamedTuple):
    """A source's address, a name for the source, and one of its skills or None for all."""

    address: str
    source: str
    skill: str | None


def parse_skill_target(reading: Reading, target: str) -> SkillTarget:
    if "\0" in target:
        raise Failure(Code.USAGE, "the name of a source or skill cannot hold a NUL character", hint="Type it again.")
    refuse_credentials(target)
    sources = {BUILTIN: BUILTIN} | {name: source.address for name, source in reading.manifest.sources.items()}
    location, skill = (target, None) if look.isdir(reading.machine.path(target)) else split_skill(target)
    first, _, rest = location.partition("/")
    # `owner/repo@skill` is a repository even where a source is named after the owner.
    is_known_repository = any(address.partition("#")[0].partition("//")[0] == location for address in sources.values())
    is_repository = "/" in rest or bool(rest and (skill or is_known_repository or "#" in rest))
    if first in sources and not is_repository:
        name = skill or rule_name(rest)
        return SkillTarget(sources[first], first, name or None)
    address, proposed = kind_of(location).declared(location, reading.manifest, reading.machine)
    return SkillTarget(address, next((name for name, other in sources.items() if other == address), proposed), skill)
