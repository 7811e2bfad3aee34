"""The search of skills.sh."""

import re
from urllib.parse import quote

from reconciler.catalog.result import Result
from reconciler.catalog.service import Service
from reconciler.core.machine import Machine
from reconciler.core.skills import plain_name

SERVICE = Service(name="skills.sh", site="https://skills.sh", mirror_variable="SKILLMCP_SKILLS_URL")
_MAX_RESULTS = 200
_GITHUB_REPOSITORY = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+", re.A)


def search(query: str, limit: int, machine: Machine) -> list[Result]:
    """The skills that match, the most installed first."""
    answer = SERVICE.get(machine, "/api/search", {"q": query, "limit": min(limit, _MAX_RESULTS)})
    skills = answer.get("skills")
    if not isinstance(skills, list):
        raise SERVICE.malformed()
    results = [_result(skill) for skill in skills]
    results.sort(key=lambda result: result.installs or 0, reverse=True)
    return results[:limit]


def _result(skill: object) -> Result:
    if not isinstance(skill, dict):
        raise SERVICE.malformed()
    slug = _slug(skill.get("skillId") or skill.get("name"))
    source = str(skill.get("source") or "")
    # Some skills come from web sites, which a manifest cannot pin.
    can_be_added = slug and _GITHUB_REPOSITORY.fullmatch(source)
    page = str(skill.get("id") or f"{source}/{slug}")
    installs = skill.get("installs")
    return Result(
        kind="skill",
        name=str(skill.get("name") or slug),
        source=source,
        target=f"{source}@{slug}" if can_be_added else "",
        link=f"{SERVICE.site}/{quote(page)}",
        installs=installs if isinstance(installs, int) else None,
    )


def _slug(name: object) -> str:
    if not name:
        raise SERVICE.malformed()
    hyphenated = re.sub(r"[ _]", "-", str(name).lower())
    return re.sub(r"[^a-z0-9-]", "", hyphenated) or plain_name(str(name))
