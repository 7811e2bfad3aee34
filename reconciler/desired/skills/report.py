"""What the user should know about skills, once they are planned."""

from collections.abc import Iterator, Sequence
from itertools import chain

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Problem, did_you_mean
from reconciler.desired.skills.context import SkillPlan
from reconciler.desired.skills.site import Site
from reconciler.disk.reading import loops
from reconciler.manifest.model import Manifest, Rule
from reconciler.sources.available import Available


def rules_reaching_everywhere(site: Site) -> Iterator[Problem]:
    """The errors for a project whose skill root is the global one."""
    inputs = site.inputs
    root, hint = inputs.machine.short(site.own_root), "Move the entry to the global layer, or name a narrower folder."
    for rule in site.rules.all:
        if rule.applies(site.agent.name, inputs.machine):
            message = f"{rule.key} would reach every project: {root} holds the global skills of {site.agent.title}"
            yield inputs.manifest.problem(Code.UNSUPPORTED, rule, message, hint)


def rules_out_of_sight(site: Site) -> Iterator[Problem]:
    """The warning for a project in a subfolder of a repository, where the agent does not look for skills."""
    agent, inputs = site.agent, site.inputs
    if not (site.folder and agent.spec.reads_only_the_top):
        return
    top = site.agent_skills.project_root(site.folder)
    rule = next((rule for rule in site.rules.all if rule.applies(agent.name, inputs.machine)), None)
    if rule and top != site.folder:
        message = f"{agent.title} reads only the skills at the top of a git repository, so this has no effect on it"
        yield inputs.manifest.problem(Code.NO_EFFECT, rule, message, f"Name {top} as the project.")


def faults_in_roots(site: Site, plan: SkillPlan) -> Iterator[Problem]:
    """What lies in the roots of an agent whose rules we know exactly, and keeps skills from it."""
    if not site.agent_skills.support.load_checks_are_exact:
        return
    title = site.agent.title
    for root, skills in site.by_root.items():
        for skill in skills:
            if skill.metadata.problem:
                yield skill.metadata.problem.prefixed(f"{title} drops the skill {skill.name}").concerning(
                    Kind.SKILL, skill.name
                )
            elif skill.is_overlay and site.is_leftover(skill) and not plan.placed_at(root, skill.path):
                message = f"this folder, which skillmcp once made, hides skill {skill.name} from {title}, and no manifest asks for it"
                yield Problem(Code.OVERRIDDEN, message, skill.path, hint="Remove it.").concerning(
                    Kind.SKILL, skill.name
                )
        for entry in site.inputs.snapshot.listing(root).values():
            if entry.path not in site.inputs.ownership.placed_by_us and entry.is_symlink() and loops(entry.path):
                message = f"this link loops, which makes {title} drop every skill"
                yield Problem(Code.INVALID_SKILL, message, entry.path, hint="Remove it.")


def unwanted_skills(site: Site, plan: SkillPlan) -> Iterator[Problem]:
    """Skills that are placed for another agent, in a root that this one reads too."""
    for root in site.roots:
        for placed in plan.placed.get(root, ()):
            if placed.placed_for != site.agent.name and (site, placed.skill.path) not in plan.accounted_for:
                message = f"{site.agent.title} reads {root}, so it will see skill {placed.skill.name}"
                yield Problem(Code.UNSUPPORTED, f"{message}, which is not meant for it").concerning(
                    Kind.SKILL, placed.skill.name
                )


def idle_skill_rules(sites: Sequence[Site], plan: SkillPlan) -> Iterator[Problem]:
    """Bare names and globs that match nothing."""
    names: dict[LayerId, set[str]] = {}
    for site in sites:
        names.setdefault(site.layer.id, set()).update(_names_at(site))
    aliases = {skill.metadata.alias or skill.name for skill in plan.available.chosen}
    everywhere = names.get(GLOBAL, set()) | plan.chooser.by_name.keys() | aliases
    for site in {site.layer.id: site for site in sites}.values():
        here = names[site.layer.id]
        for rule in site.rules.all:
            if rule.source or rule.name in everywhere or rule.name in here:
                continue
            if not (is_glob(rule.name) and any(map(rule.matches, chain(everywhere, here)))):
                yield _idle(site.inputs.manifest, rule, plan.available, everywhere | here)


def _names_at(site: Site) -> set[str]:
    names = {name for skill in site.found for name in (skill.name, site.agent_skills.alias_of(skill)) if name}
    if site.rules.all:
        names |= site.agent.provided_names(Kind.SKILL, [site.folder] if site.folder else [])
    return names


def _idle(manifest: Manifest, rule: Rule, available: Available, known: set[str]) -> Problem:
    source = next((name for name, offer in available.offers.items() if rule.name in offer.skills), None)
    hint = f"To install it, write {source}/{rule.name}." if source else None
    if rule.group and not hint:
        hint = did_you_mean(rule.name, known)
    problem = manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no skill on this machine", hint)
    return problem.concerning(Kind.SKILL, rule.name)
