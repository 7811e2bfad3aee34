"""Claims that give each agent, in each layer, the skills that the manifest asks for.

For each name, compare what the agent would see without this layer (`view`) with what it should see,
and close the gap by the lightest of the `means` that it has.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence

from reconciler.claims.contents import FIRST, Choice, Contents, is_stub
from reconciler.claims.context import Context, Project
from reconciler.claims.means import place, place_over, set_flags, set_toggles
from reconciler.claims.slots import FOLDER, Claim, Slot
from reconciler.claims.view import Placements, Seen, Site, View
from reconciler.core.changes import Label
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.disk import within
from reconciler.manifest.layers import Layer, Setting, inherit, is_glob
from reconciler.sources.gather import Stock


def claim_skills(context: Context, stock: Stock) -> None:
    contents, placements = Contents(context, stock.chosen), Placements()
    sources = {skill.file: skill for offer in stock.offers.values() for skill in offer.skills.values()}
    projects = sorted(context.projects, key=lambda project: project.path.count(os.sep))  # outer before inner
    layers = [_sites(context, project, contents, placements) for project in (None, *projects)]
    homes = {site.agent.name: site.home for site in layers[0]}
    everywhere = [site for sites in layers[1:] for site in sites if site.home == homes[site.agent.name]]
    claimants = [_Claimant(site, layers[0], sources) for sites in layers for site in sites if site not in everywhere]

    # A flag set in place changes what every agent sees, so rehearse with the skills that could get one.
    _claim(claimants, {skill.metadata.name for one in claimants if one.agent.reads_flags for skill in one.site.found})
    context.clear()
    placements.clear()
    _claim(claimants, None)

    for site in everywhere:
        context.problems += _reaching_everywhere(site)
    for one in claimants:
        context.warnings += [*one.site.faults(), *one.unwanted_sights()]
    for sites in layers:
        names = {skill.metadata.name for site in (*layers[0], *sites) for skill in site.found}
        context.notes += (
            _idle_switches(context, sites[0].layer, names | contents.offered.keys(), stock) if sites else ()
        )


def _sites(context: Context, project: Project | None, contents: Contents, placements: Placements) -> list[Site]:
    """An agent whose root others read comes before them, so that they can rely on what is placed there."""
    sites = [Site(context.agent(name), project, contents, placements) for name in context.manifest.agents]
    return sorted(sites, key=lambda site: (-sum(site.home in other.roots for other in sites), len(site.roots)))


def _claim(claimants: Sequence["_Claimant"], only: Collection[str] | None) -> None:
    global_views: dict[str, View] = {}
    for one in claimants:
        global_views.setdefault(one.agent.name, one.claim(global_views.get(one.agent.name, {}), only))


def _reaching_everywhere(site: Site) -> Iterator[Problem]:
    """For a project, such as `~`, whose skill root is the global one."""
    context, agent = site.context, site.agent
    for rule in site.layer.skills.all:
        if rule.applies(agent.name, context.machine):
            root = context.machine.short(site.home)
            message = f"{rule.key} would reach every project: {root} holds the global skills of {agent.title}"
            yield context.at(rule, message, "Move the entry to the global layer, or name a narrower folder.")


def _idle_switches(context: Context, layer: Layer, names: Collection[str], stock: Stock) -> Iterator[Problem]:
    for rule in layer.skills.all:
        if not (rule.source or rule.name in names or (is_glob(rule.name) and any(map(rule.matches, names)))):
            offering = next((name for name, offer in stock.offers.items() if rule.name in offer.skills), None)
            hint = f"To install it, write {offering}/{rule.name}." if offering else None
            yield context.at(rule, f"{rule.key} matches no skill on this machine", hint)


class _Claimant:
    """Decides one agent's skills in one layer."""

    def __init__(self, site: Site, global_sites: Sequence[Site], sources: Mapping[str, Skill]) -> None:
        self.site, self.global_sites, self.sources = site, global_sites, sources
        self.agent, self.context, self.contents = site.agent, site.context, site.contents
        self._accounted_for: set[str] = set()
        """The entries, placed for other agents, that this one uses or switches off."""

    def claim(self, wider: View, only: Collection[str] | None) -> View:
        view = self.site.view(wider)
        for name in {**self.contents.offered, **view} if self.site.layer.skills.all else ():
            if (only is None or name in only) and (seen := self._claim_name(name, view.get(name, []))):
                view[name] = seen
        return view

    def unwanted_sights(self) -> Iterator[Problem]:
        for root in self.site.roots:
            for placed in self.site.placements.get(root, ()):
                if placed.placed_for != self.agent.name and placed.skill.path not in self._accounted_for:
                    name = placed.skill.metadata.name
                    yield Problem(
                        Code.UNSUPPORTED,
                        f"{self.agent.title} reads {root}, so it will see skill {name}, which is not meant for it",
                    )

    def _claim_name(self, name: str, seen: list[Seen]) -> list[Seen]:
        site = self.site
        label = Label(self.agent.name, site.layer.name, "skill", name)
        choice = self.contents.choose(self.agent, site.stack, name)
        if choice and not (seen and self._means_the_projects_own(choice, seen[0])):
            if not choice.setting.decided_in(site.layer):
                return seen
            if (flags := self._nearest(name, choice.setting, choice.flags)) != OFF:
                return self._provide(label, choice, flags, seen)
        if len(seen) > 1 and is_stub(seen[0].skill):  # another manifest's: what counts is the skill behind it
            hidden = next((one.skill for one in seen if not is_stub(one.skill)), seen[0].skill)
            seen = [seen[0]._replace(skill=hidden._replace(path=seen[0].skill.path)), *seen[1:]]
        affected = len(seen) if self.agent.lists_every_copy else 1
        return [self._switch(label, one) for one in seen[:affected]] + seen[affected:]

    def _means_the_projects_own(self, choice: Choice, winner: Seen) -> bool:
        """A project's bare name is about the project's own skill, rather than a global one of that name."""
        inherited = choice.setting.definition and choice.setting.definition.layer != self.site.layer.name
        is_own = winner.root in self.site.roots and not winner.placed_for and winner.skill.file != choice.skill.file
        return bool(inherited) and is_own and winner.skill.path not in self.context.placed

    # A skill from a source

    def _provide(self, label: Label, choice: Choice, flags: Flags, seen: list[Seen]) -> list[Seen]:
        site, skill = self.site, choice.skill
        twins = [one for one in seen if one.skill.file == skill.file]
        if twin := next((one for one in twins if self._serves(one, skill, wins=one is seen[0])), None):
            self._accounted_for.update(one.skill.path for one in twins)
            if (
                len({one.root for one in twins}) > 1
                and any(one.placed_for for one in twins)
                and not self.agent.hides_by_stub
            ):
                message = f"{self.agent.title} reads other agents' folders too, and may list skills twice"
                self.context.warnings.append(
                    Problem(Code.UNSUPPORTED, message, hint="Turn that off in its settings, if it can.")
                )
            own = site.lies_here(skill) and not twin.placed_for
            adjusted = self._adjust(label, twin, choice.setting, choice.flags, own=own)
            others = [one for one in seen if one is not twin] if self.agent.lists_every_copy else []
            return [adjusted._replace(placed_for=adjusted.placed_for and label.agent), *others]
        opened = self._opened(skill, choice.setting)
        placed = place(site, label, opened or skill, flags, label.name, copied=bool(opened))
        for rival in seen:
            self._displace(label, choice.setting, rival, placed)
        if flags & set_toggles(site, label, placed, ON, for_model=bool(choice.setting.model)) != flags:
            self._cannot(label, choice.setting, flags)
        return [placed]

    def _opened(self, skill: Skill, setting: Setting) -> Skill | None:
        """Only `model: on` overrules an author who kept the skill from the model."""
        return self.agent.opened_to_model(skill) if setting.model and setting.model.model else None

    def _serves(self, twin: Seen, skill: Skill, *, wins: bool) -> bool:
        """Whether the source's skill, where the agent sees it already, saves us from placing it."""
        if twin.root == self.site.home and not twin.placed_for:
            link = self.context.disk.link(twin.skill.path)
            # A link just like ours is adopted. Any other belongs to the user, or to another program.
            foreign = link not in (None, skill.target) and twin.skill.path not in self.context.placed
            return foreign or self.site.lies_here(skill)
        return (wins or self.agent.lists_every_copy) and bool(twin.placed_for or not self.agent.hides_by_stub)

    def _displace(self, label: Label, setting: Setting, rival: Seen, placed: Seen) -> None:
        """Keep another skill of the same name from being used instead of ours."""
        site, agent, entry = self.site, self.agent, rival.skill.path
        self._accounted_for.add(entry)
        if entry == placed.skill.path:
            return
        if entry in self.context.placed and os.path.basename(entry).startswith(FIRST) and rival.root == site.home:
            self._warn(setting, f"another manifest makes skill {label.name} {rival.flags} for {agent.title}")
        elif rival.root == site.home and not rival.placed_for:
            detail = f"it has the same name as the skill that goes to {placed.skill.path}"
            self.context.claim(Slot(FOLDER, entry), Claim(label, None, detail=detail))
        elif not (set_toggles(site, label, rival, OFF) == OFF if agent.lists_every_copy else self._outranks(rival)):
            self._warn(setting, f"{agent.title} also finds a skill {label.name} in {rival.root}, and may use that one")

    def _outranks(self, rival: Seen) -> bool:
        roots = self.site.roots
        if rival.root not in roots:
            return not self.agent.global_skill_wins
        return roots.index(self.site.home) < roots.index(rival.root)

    # A skill that is there without this layer

    def _switch(self, label: Label, seen: Seen) -> Seen:
        site, agent, skill = self.site, self.agent, seen.skill
        offered, source = self.sources.get(skill.file), self._source_of(skill)
        setting = inherit(site.stack, agent.name, self.context.machine, label.name, source)
        if not setting.decided_in(site.layer):
            return seen
        heeds_author = agent.reads_flags or seen.placed_for or setting.definition
        wish = setting.flags(self.contents.original_flags(skill) if heeds_author else ON)
        if self._nearest(label.name, setting, wish) == OFF:
            self._accounted_for.add(skill.path)
        elif seen.placed_for not in (None, agent.name):
            return seen  # a bare name only switches: it does not make another agent's skill wanted here
        is_placed = seen.placed_for or skill.path in self.context.placed
        own = not is_placed and (not offered or site.lies_here(offered))
        return self._adjust(label, seen, setting, wish, own=own)

    def _source_of(self, skill: Skill) -> str | None:
        return self.sources.get(skill.file, skill).source if skill.source is None else skill.source

    def _adjust(self, label: Label, seen: Seen, setting: Setting, wish: Flags, *, own: bool) -> Seen:
        """Bring a skill that the agent sees as near to `wish` as it goes. Only the user's `own` files may be edited."""
        site, agent, flags = self.site, self.agent, self.agent.nearest(wish)
        if own and self._editable(seen.skill, wish):
            set_flags(site, label, seen.skill, wish)
            seen = seen._replace(flags=agent.obeyed(wish))
        if seen.flags == flags == OFF:
            return seen
        narrows = seen.flags != flags and seen.flags & flags == flags
        allowed = set_toggles(site, label, seen, flags if narrows else ON, for_model=bool(setting.model))
        opened = self._opened(seen.skill, setting)
        if seen.flags & allowed == flags and not opened:
            return seen
        if agent.hides_by_stub:
            return place_over(site, label, seen, flags, copied=False)
        if agent.lists_every_copy and flags != OFF and set_toggles(site, label, seen, OFF) == OFF:
            # Its toggles go by real path, so a link would be off too.
            seen = place_over(site, label, seen._replace(skill=opened or seen.skill), flags, copied=True)
            if set_toggles(site, label, seen, ON) == ON:
                return seen
        self._cannot(label, setting, flags)
        return seen

    def _editable(self, skill: Skill, wish: Flags) -> bool:
        site, disk = self.site, self.context.disk
        if not self.agent.reads_flags or skill.metadata.problem:
            return False
        if site.project:
            return self.agent.hides_by_stub and within(skill.file, site.home) and not disk.tracked(skill.file)
        if wish == self.contents.original_flags(skill):
            return True
        project = self.context.project_at(skill.file)
        if project and not project.shared and disk.tracked(skill.file):
            return False
        readers = (other for other in self.global_sites if other.agent.reads_flags and skill.file in other.files)
        return all(self._can_live_with(reader, skill, wish) for reader in readers)

    def _can_live_with(self, reader: Site, skill: Skill, wish: Flags) -> bool:
        """Whether an agent that reads this file still gets what it should, once the file says `wish`."""
        agent, original = reader.agent, self.contents.original_flags(skill)

        def wanted(*layers: Layer) -> Flags:
            stack = [layer.skills for layer in (reader.layer, *layers)]
            return inherit(stack, agent.name, agent.machine, skill.metadata.name, self._source_of(skill)).flags(
                original
            )

        # Where the global skill always wins, a project can only narrow what the file says.
        projects = self.context.projects if agent.global_skill_wins else ()
        return wanted() == wish and all(flags & wish == flags for flags in (wanted(p.layer) for p in projects))

    # Warnings

    def _nearest(self, name: str, setting: Setting, flags: Flags) -> Flags:
        nearest = self.agent.nearest(flags)
        if nearest != flags and (nearest == OFF or setting.user):
            self._warn(setting, f"{self.agent.title} cannot make skill {name} {flags}, so there it is {nearest}")
        return nearest

    def _cannot(self, label: Label, setting: Setting, flags: Flags) -> None:
        where = " in one project" if self.site.project else ""
        hint = "Install it only where it should be on, or narrow the entry with `agents`."
        self._warn(setting, f"{self.agent.title} has no way to make skill {label.name} {flags}{where}", hint)

    def _warn(self, setting: Setting, message: str, hint: str | None = None) -> None:
        self.context.warnings.append(self.context.at(setting.model or setting.user or setting.switch, message, hint))
