"""The search of skills.sh."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from reconciler.catalog import Result, get_json, malformed

SERVICE = "skills.sh"
_SITE = "https://skills.sh"


def search(query: str, limit: int, env: Mapping[str, str]) -> list[Result]:
    base = (env.get("SKILLMCP_SKILLS_URL") or _SITE).rstrip("/")
    skills = get_json(SERVICE, f"{base}/api/search", {"q": query, "limit": min(limit, 200)}).get("skills")
    if not isinstance(skills, list) or not all(
        isinstance(s, dict) and (s.get("skillId") or s.get("name")) for s in skills
    ):
        raise malformed(SERVICE)
    results = []
    for skill in skills:
        slug = re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _]", "-", str(skill.get("skillId") or skill["name"]).lower()))
        source = str(skill.get("source") or "")
        # Some skills come from web sites, which a manifest cannot pin.
        target = f"{source}@{slug}" if slug and re.fullmatch(r"[A-Za-z0-9][\w-]*/[\w.-]+", source, re.A) else ""
        link = f"{_SITE}/{quote(str(skill.get('id') or f'{source}/{slug}'))}"
        installs = skill["installs"] if isinstance(skill.get("installs"), int) else None
        results.append(Result("skill", str(skill.get("name") or slug), source, target, link, "", installs))
    return sorted(results, key=lambda result: -(result.installs or 0))[:limit]
