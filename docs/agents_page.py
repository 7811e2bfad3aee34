"""Rewrites the tables of agents.md from the agents' descriptions. Run it through `make schemas`.

Each table lies between `<!-- NAME -->` and `<!-- end -->`, where NAME is a key of `TABLES`.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.agents.spec import THE_NAME, THE_REPOSITORY, THE_SKILL_FILE, AgentSpec, Place, SkillRoots, Switch
from reconciler.core.references import refs_in, resolve
from reconciler.core.skills import MODEL_ONLY, ON, USER_ONLY, LoadCheck
from reconciler.formats.tree import ITEM

PAGE = Path(__file__).with_name("agents.md")
SPECS = [spec_of(name) for name in AGENT_NAMES]
Row = dict[str, str]
"""One agent's cells, by heading. An agent with an empty row is left out."""

_OWN_CODE = {
    "Servers": "`~/.dsh/cordis.patch.yml`",
    "Project servers": "the same file, with [a plugin](layers.md#a-projects-servers)",
}
"""dsh keeps its servers by its own code, so its description does not say where."""
_NEEDS = {
    LoadCheck.VALID_FRONTMATTER: "strict YAML, a lower-case name and a description",
    LoadCheck.HAS_NAME_KEY: "a `name`",
    LoadCheck.HAS_DESCRIPTION_KEY: "a `description`",
    LoadCheck.DESCRIPTION_IS_TEXT: "a `description`",
    LoadCheck.HAS_FRONTMATTER: "frontmatter",
    LoadCheck.STRICT_YAML: "valid YAML",
    LoadCheck.NEARLY_YAML: "YAML that is valid once its values are quoted",
    LoadCheck.METADATA_IS_MAP: "`metadata` that is a map",
}


def _code(texts: Iterable[str]) -> str:
    return ", ".join(f"`{text}`" for text in dict.fromkeys(texts))


def _path(template: str) -> str:
    return "" if any(ref.default is None for ref in refs_in(template)) else resolve(template, {})


def _file(place: Place) -> str:
    path = f"`{_path(place.file.path)}`"
    return f"its entry for the project in {path}" if THE_REPOSITORY in place.keys else path


def _others(roots: SkillRoots) -> list[str]:
    return [path for path in map(_path, (*roots.stronger, *roots.weaker)) if path]


def places(spec: AgentSpec) -> Row:
    row = dict(_OWN_CODE)
    if servers := spec.servers:
        project = _file(servers.project) if servers.project else "none"
        if servers.personal:
            project = f"{_file(servers.personal)}; {project} for a team"
        if servers.borrowed and servers.borrowed.replaces_own:
            project += f"; {_file(servers.borrowed.place)} where that exists"
        row = {"Servers": _file(servers.user), "Project servers": project}
    skills = spec.skills
    return row | {"Skills": _code([_path(skills.user.own)]), "Project skills": _code([skills.project.own])}


def variables(spec: AgentSpec) -> Row:
    roots, file = spec.skills.user, spec.servers and spec.servers.user.file
    templates = [roots.own, *roots.stronger, *roots.weaker, *(file.moved_to if file else ())]
    templates += [place.file.path for place in spec.servers.above_user] if spec.servers else []
    templates += spec.plugins.disabled.file.moved_to if spec.plugins and spec.plugins.disabled else []
    moving = _code(ref.name for template in templates for ref in refs_in(template))
    hiding = _code(name for names in roots.unless.values() for name in names)
    return (
        {"Where its files are": moving, "Variables that stop it reading other agents' folders": hiding}
        if moving
        else {}
    )


def readers(spec: AgentSpec) -> Row:
    borrowed = spec.servers and spec.servers.borrowed
    row = {
        "Also reads these skills": _code(_others(spec.skills.user)),
        "And in a project": _code(_others(spec.skills.project)),
        "Also reads these servers": _file(borrowed.place) if borrowed else "",
    }
    return row if any(row.values()) else {}


def _key(switches: Sequence[Switch]) -> str:
    return _code([".".join(key for key in switches[0].place.keys if key not in (ITEM, THE_NAME, THE_SKILL_FILE))])


def skill_switches(spec: AgentSpec) -> Row:
    skills = spec.skills
    means = ["frontmatter"] if skills.obeys == ON else []
    means += [_key(skills.switches.user)] if skills.switches.user else []
    means += [f"`{skills.off_key}: true` in the frontmatter"] if skills.off_key else []
    half = "frontmatter, which hides it from the model" if skills.obeys.model else "cannot"
    by_name = [switch for switch in skills.switches.project if THE_SKILL_FILE not in switch.place.keys]
    in_project = "a stub" if skills.hides_by_stub else "cannot"
    user_only = "frontmatter" if skills.obeys.model else "a copy with a policy"
    return {
        "Off": ", or ".join(means) or half,
        "Off in one project": f"{_key(by_name)} in {_file(by_name[0].place)}" if by_name else in_project,
        "`model: off`": user_only if USER_ONLY in skills.states else "the skill is off",
        "`user: off`": "frontmatter" if MODEL_ONLY in skills.states else "cannot",
    }


def entries(spec: AgentSpec) -> Row:
    def cell(has_it: object) -> str:
        return "itself" if has_it else "bridge"

    format, denials = spec.entries, spec.servers and spec.servers.tool_denials
    references, sign_in = format.references, format.sign_in
    lacking = [
        field for field in ("client_id", "client_secret", "scopes", "callback_port") if not getattr(sign_in, field, 1)
    ]
    in_a_few_places = references.bearer_key or spec.environment.passes_only
    return {
        "`${X}`": "partly" if in_a_few_places else cell(references.plain or format.evaluates_js),
        "`${X:-default}`": cell(references.with_default or format.evaluates_js),
        "`cwd`": cell(format.has_cwd),
        "SSE": cell(format.has_sse),
        "`oauth`": cell(sign_in) + (f"; bridge with {_code(lacking)}" if lacking else ""),
        "Some tools off": "itself, globally" if denials and denials.are_written else cell(format.denied_tools_key),
        "Only some on": cell(format.allowed_tools_key),
    }


def team_paths(spec: AgentSpec) -> Row:
    if not (spec.servers and spec.servers.project):
        return {}
    paths = spec.servers.team_paths
    home, project = (f"`{anchor}/x`" if anchor else "the bridge" for anchor in (paths.home, paths.project))
    return {"`./x` and `${MANIFEST_DIR}/x`": project, "`~/x`": home}


def loading(spec: AgentSpec) -> Row:
    skills = spec.skills
    needs = [words for check, words in _NEEDS.items() if check in skills.load_checks]
    needs += ["a name without spaces or odd characters"] if skills.name_pattern else []
    for what, most in (("name", skills.longest_name), ("description", skills.longest_description)):
        needs += [f"a {what} of at most {most:,} characters"] if most else []
    return {"Needs": "; ".join(needs) or "nothing"}


TABLES = {row.__name__: row for row in (places, variables, readers, skill_switches, entries, team_paths, loading)}


def _table(name: str) -> str:
    rows = [{"Agent": spec.title, **row} for spec in SPECS if (row := TABLES[name](spec))]
    lines = [f"| {' | '.join(cells)} |" for cells in (rows[0], *(row.values() for row in rows))]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def with_tables(text: str) -> str:
    marked = rf"(?s)<!-- ({'|'.join(TABLES)}) -->\n.*?<!-- end -->"
    return re.sub(marked, lambda match: f"<!-- {match[1]} -->\n{_table(match[1])}\n<!-- end -->", text)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
