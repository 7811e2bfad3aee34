"""Spares an edit from planning twice the skills that it has nothing to do with.

An edit is the difference between the claims of the saved manifest and those of the new one. Skills are planned name by
name, so one that no changed rule matches has the same claims in both. Wherever that is in doubt, all are planned.
"""

from collections.abc import Iterator, Sequence

from reconciler.agents.registry import Agents
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.problems import Problem
from reconciler.core.skills import Skill, plain_name
from reconciler.core.slots import FOLDER, Role
from reconciler.desired.claims import make_claims
from reconciler.engine.planner import Planner
from reconciler.manifest.model import Manifest, Rule, Rules
from reconciler.sources.available import Available


def untouched_skills(old: Manifest, before: Available, planner: Planner, now: Available) -> set[str]:
    """The names of the skills that the planner's claims simply install, for reasons that have not changed."""
    new = planner.manifest
    keeps_files = not planner.own_folders and planner.ledger.left_behind == planner.baseline.ledger.left_behind
    if _frame(old) != _frame(new) or before.pins != now.pins or not keeps_files:
        return set()
    pairs = zip(old.layers, new.layers, strict=True)
    changed = Rules(rule for was, layer in pairs for rule in _changed_rules(was.skills.all, layer.skills.all))
    differing = set(map(_identity, before.chosen)) ^ set(map(_identity, now.chosen))
    names = {skill.name for skill in now.chosen}.difference(name for name, *_ in differing)
    names -= {skill.name for skill in now.chosen if changed.matching(skill.name, skill.source, skill.metadata.alias)}
    return names.difference(_not_simply_installed(planner.claims), _names_in_plugins(planner.agents))


def _frame(manifest: Manifest) -> tuple[object, ...]:
    """All that the planning of a skill takes from a manifest, beside its rules."""
    sources = {name: source.address for name, source in manifest.sources.items()}
    layers = [(layer.id, bool(layer.skills.all)) for layer in manifest.layers]
    return manifest.agents, sources, manifest.renames, layers


def _changed_rules(old: Sequence[Rule], new: Sequence[Rule]) -> list[Rule]:
    """All between the first and the last that differ, since their order counts too."""
    was, now = ([rule._replace(line=0) for rule in rules] for rules in (old, new))
    for _ in ("from the end", "from the start"):
        while was and now and was[-1] == now[-1]:
            del was[-1], now[-1]
        was, now = was[::-1], now[::-1]
    return [*was, *now]


def _identity(skill: Skill) -> tuple[str, str | None, str]:
    return skill.name, skill.source, skill.file


def _not_simply_installed(claims: Claims) -> Iterator[str]:
    """The skills that need more than a link or a copy."""
    for slot, claim in claims.by_slot.items():
        is_simple = claim.role is Role.SUPPORT or (slot.format == FOLDER and claim.source and claim.value)
        if not is_simple and claim.label.kind is Kind.SKILL:
            yield claim.label.name


def _names_in_plugins(agents: Agents) -> Iterator[str]:
    """What is said of a skill with such a name also depends on the rules for the plugin's."""
    for project in (None, *(project.path for project in agents.inputs.projects.present)):
        for one in (one for agent in agents.managed for one in agent.provided(project)):
            if one.skill:
                yield from (one.skill.name, plain_name(one.short_name))


def claims_reusing(untouched: set[str], claims: Claims, agents: Agents, available: Available) -> Claims | None:
    """The claims of `agents`' manifest, with the `untouched` skills as `claims` has them. None if that will not do."""
    shared = {
        slot: claim
        for slot, claim in claims.by_slot.items()
        if slot.format == FOLDER and claim.label.kind is Kind.SKILL and claim.label.name in untouched
    }
    made = Claims()
    made.by_slot |= shared
    subjects = {(Kind.SKILL, name) for name in untouched}
    made.warnings += [warning for warning in claims.warnings if warning.about and warning.about[:2] in subjects]
    make_claims(agents, available._replace(chosen=[one for one in available.chosen if one.name not in untouched]), made)
    # With a source's skill left out, the rules may have reached another of its name.
    has_strayed = not untouched.isdisjoint(_not_simply_installed(made))
    # A problem that seems new, and is not about something else, may come from the skills that were left out.
    seem_new = _problems(claims) - _problems(made)
    is_in_doubt = any(not problem.about or problem.about[:2] in subjects for problem in seem_new)
    return None if has_strayed or is_in_doubt else made


def _problems(claims: Claims) -> set[Problem]:
    return {problem._replace(line=None) for problem in (*claims.warnings, *claims.notes)}
