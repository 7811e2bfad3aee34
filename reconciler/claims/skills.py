"""Claims that give each agent, in each layer, the skills that the manifest asks for.

For each name, compare what the agent would see without this layer with what it should see, and
close the gap by the lightest means that it has: nothing, flags in the skill's own file, one of its
toggles, or an entry in its root.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.changes import Label
from reconciler.claims.agent import Agent
from reconciler.claims.contents import STUB_DESCRIPTION, Choice, Contents, stub
from reconciler.claims.context import Context, Project
from reconciler.claims.slots import FLAGS, FOLDER, Claim, Content, Slot
from reconciler.disk import is_folder, loops, read_file, walk, within
from reconciler.errors import Problem
from reconciler.formats.frontmatter import keys_for
from reconciler.manifest.layers import Rule, Setting, inherit, is_glob
from reconciler.model import OFF, ON, SKILL_FILE, Flags, Skill
from reconciler.sources.gather import Stock

FIRST = "_skillmcp-"
"""Sorts ahead of any skill's folder, so that ours wins where the usual name is taken."""


class Seen(NamedTuple):
    """A skill that the agent will see."""

    skill: Skill
    root: str
    flags: Flags
    """What its files say to this agent."""
    placed_for: str | None = None
    """The agent for which this plan places it."""
    gate: Flags = ON
    """What the agent's own settings allow."""


View = dict[str, list[Seen]]
"""By name, the winner first."""


def claim_skills(context: Context, stock: Stock) -> None:
    # Agents that read others' roots come last, and can then rely on what is placed there.
    agents = sorted(map(context.agent, context.manifest.agents), key=lambda agent: len(agent.skill_roots(None)))
    contents = Contents(context, stock.chosen)
    sources = {skill.file: skill for offer in stock.offers.values() for skill in offer.skills.values()}
    owned = {path: True for path, record in context.placed.items() if record.owner == context.manifest.path}
    for _ in range(2):  # a flag set in place changes what other agents see, so once more if there is one
        context.clear()
        placements: dict[str, list[Seen]] = {}
        names = {skill.head.name for skill in stock.chosen}
        for agent in agents:
            wider = _Layer(agent, None, contents, sources, owned, placements).claim({})
            names.update(wider)
            for project in context.projects:
                names.update(_Layer(agent, project, contents, sources, owned, placements).claim(wider))
        if not contents.switched:
            break
    layers = [context.manifest.base, *(project.layer for project in context.projects)]
    for rule in (rule for layer in layers for rule in layer.skills.all if not rule.source):
        if rule.name not in names and not (is_glob(rule.name) and any(map(rule.matches, names))):
            offering = next((name for name, offer in stock.offers.items() if rule.name in offer.skills), None)
            hint = f"To install it, write {offering}/{rule.name}." if offering else None
            context.notes.append(context.at(rule, f"{rule.key} matches no skill on this machine", hint))


class _Layer:
    """One agent's skills in one layer."""

    def __init__(
        self,
        agent: Agent,
        project: Project | None,
        contents: Contents,
        sources: Mapping[str, Skill],
        owned: Mapping[str, bool],
        placements: dict[str, list[Seen]],
    ) -> None:
        self.agent, self.project, self.contents, self.context = agent, project, contents, agent.context
        self.sources, self.owned, self.placements = sources, owned, placements
        self.folder = project.path if project else None
        base = self.context.manifest.base
        self.layer = project.layer if project else base
        self.stack = [base.skills, self.layer.skills] if project else [base.skills]
        self.home = self.context.disk.real(agent.skill_home(self.folder))

    def claim(self, wider: View) -> View:
        view = self._present()
        for name, seen in wider.items():
            here = view.get(name, [])
            view[name] = seen + here if self.agent.global_skill_wins else here + seen
        if self.layer.skills.all:
            for name in {**self.contents.offered, **view}:
                if seen := self._claim_name(name, view.get(name, [])):
                    view[name] = seen
        return view

    def _present(self) -> View:
        agent, context = self.agent, self.context
        view: View = {}
        for root in dict.fromkeys(map(context.disk.real, agent.skill_roots(self.folder))):
            placed = self.placements.get(root, [])
            seen = [*placed, *(Seen(s, root, self._flags_in(s)) for s in agent.skills_in(root, self.owned))]
            for one in seen:
                head = one.skill.head
                if head.problem and agent.masks:
                    message = f"{agent.title} drops the skill {head.name}: {head.problem.message}"
                    context.warnings.append(head.problem._replace(message=message))
                # With the ledger lost, our own stubs must not pass for the skills that they hide.
                if agent.loads(one.skill) and (
                    head.description != STUB_DESCRIPTION or one.skill.entry in context.placed
                ):
                    view.setdefault(head.name, []).append(one)
            for entry in context.listing(root).values() if agent.masks else ():
                if entry.path not in self.owned and entry.is_symlink() and loops(entry.path):
                    message = f"this link loops, which makes {agent.title} drop every skill"
                    context.warnings.append(Problem(message, entry.path, None, "Remove it."))
        return view

    def _flags_in(self, skill: Skill) -> Flags:
        return self.contents.coming_flags(skill) if self.agent.reads_flags else ON

    def _claim_name(self, name: str, seen: list[Seen]) -> list[Seen]:
        agent = self.agent
        label = Label(agent.name, self.layer.name, "skill", name)
        if choice := self.contents.choose(agent, self.stack, name):
            if not choice.setting.decided_in(self.layer):
                return seen
            if (flags := self._nearest(name, choice.setting, choice.flags)) != OFF:
                return self._provide(label, choice._replace(flags=flags), seen)
        affected = len(seen) if agent.lists_every_copy else 1
        return [self._switch(label, one) for one in seen[:affected]] + seen[affected:]

    def _nearest(self, name: str, setting: Setting, flags: Flags) -> Flags:
        nearest = self.agent.nearest(flags)
        if nearest != flags and (nearest == OFF or setting.user):
            self._warn(setting, f"{self.agent.title} cannot make skill {name} {flags}, so there it is {nearest}")
        return nearest

    def _warn(self, setting: Setting, message: str, hint: str | None = None) -> None:
        rule: Rule | None = setting.model or setting.user or setting.switch
        self.context.warnings.append(self.context.at(rule, message, hint))

    def _lies_here(self, skill: Skill) -> bool:
        """Whether a source's skill is at its destination already, directly or through links."""
        places = (skill.entry, skill.target) if skill.target else ()
        return any(place.rpartition(os.sep)[0] == self.home for place in places)

    def _provide(self, label: Label, choice: Choice, seen: list[Seen]) -> list[Seen]:
        agent, (skill, setting, flags) = self.agent, choice
        twins = [one for one in seen if one.skill.file == skill.file]
        twin = next((one for one in twins if one.root == self.home), None) if self._lies_here(skill) else None
        twin = twin or next((t for t in twins if t.placed_for or not (agent.masks or t.root == self.home)), None)
        if twin and (twin is seen[0] or agent.lists_every_copy or self._lies_here(skill)):
            if len({one.root for one in twins}) > 1 and not (agent.masks or agent.lists_every_copy):
                message = f"{agent.title} reads other agents' folders too, and may list skills twice"
                self.context.warnings.append(Problem(message, hint="Turn that off in its settings."))
            return [self._adjust(label, twin, setting, flags, own=self._lies_here(skill))]
        placed = self._place(label, skill, flags, label.name)
        for rival in seen:
            if rival.root == self.home and not rival.placed_for:
                if rival.skill.entry != placed.skill.entry:
                    detail = f"it has the same name as the skill that goes to {placed.skill.entry}"
                    self.context.claim(Slot(FOLDER, rival.skill.entry), Claim(label, None, detail=detail))
            elif agent.masks or rival.gate == OFF:
                continue
            elif not (agent.lists_every_copy and self._gate(label, rival, OFF) == OFF):
                self._warn(
                    setting, f"{agent.title} also finds a skill {label.name} in {rival.root}, and may use that one"
                )
        gate = self._gate(
            label, placed._replace(gate=seen[0].gate) if seen and not agent.lists_every_copy else placed, ON
        )
        if gate == OFF:
            self._cannot(label, setting, flags)
        return [placed._replace(gate=gate)]

    def _place(self, label: Label, skill: Skill, flags: Flags, name: str, *, copied: bool = False) -> Seen:
        content: Content = stub(label.name) if flags == OFF else self.contents.of(self.agent, skill, flags)
        name += ".md" if content == skill.file else ""
        path = self.home + os.sep + name
        if isinstance(content, str) and (copied or name in self.context.listing(self.home)):
            content = self._copy_if_needed(path, skill, flags, copied) or content
        linked = isinstance(content, str)
        origin = self.context.machine.short(str(skill.target)) if skill.target else f"{skill.source}/{label.name}"
        detail = "off (a stub hides it)" if flags == OFF else f"{'link to' if linked else 'copy of'} {origin}"
        detail += "" if flags in (ON, OFF) else f", {flags}"
        self.context.claim(Slot(FOLDER, path), Claim(label, content, "entry", detail, skill.source), self.project)
        seen = Seen(
            Skill(skill.head, path, skill.file, skill.target, skill.source, skill.listed), self.home, flags, label.agent
        )
        self.placements.setdefault(self.home, []).append(seen)
        return seen

    def _copy_if_needed(self, path: str, skill: Skill, flags: Flags, copied: bool) -> Content | None:
        """A folder stays a folder while it equals the source, or holds files that are not ours."""
        entry = self.context.listing(self.home).get(path.rpartition(os.sep)[2])
        if not copied and (not entry or entry.is_symlink() or not is_folder(entry)):
            return None
        files, there = self.contents.copy(self.agent, skill, flags), dict(walk(path))
        record = self.context.placed.get(path)
        ours = (
            {name for state in (record.state, record.earlier) if isinstance(state, dict) for name in state}
            if record
            else set()
        )
        strays = there.keys() - ours if record else SKILL_FILE not in there and there
        equal = all(
            name in there and (f := read_file(there[name])) and f.digest == file.digest for name, file in files.items()
        )
        return files if copied or strays or equal else None

    def _switch(self, label: Label, seen: Seen) -> Seen:
        """Apply the layer's entries to a skill that is there without them."""
        agent, skill = self.agent, seen.skill
        offered = self.sources.get(skill.file)
        source = skill.source or (offered.source if offered else None)
        setting = inherit(self.stack, agent.name, self.context.machine, label.name, source)
        # A bare name only switches: it does not make another agent's skill wanted here.
        if seen.placed_for not in (None, agent.name) and not (
            setting.on is False and agent.skill_toggles(label.name, skill.file, self.folder)
        ):
            if seen.root in map(self.context.disk.real, agent.skill_roots(self.folder)):
                message = (
                    f"{agent.title} reads {seen.root}, so it will see skill {label.name}, which is not meant for it"
                )
                self.context.warnings.append(Problem(message))
            return seen
        if not setting.decided_in(self.layer):
            if not self.project and agent.reads_flags and skill.file in self.contents.switched:
                message = f"{agent.title} shares the file of skill {label.name}, so it is {seen.flags} there too"
                self.context.warnings.append(Problem(message, skill.file))
            return seen
        original = self.contents.original_flags(skill) if agent.reads_flags or seen.placed_for else ON
        flags = self._nearest(label.name, setting, setting.flags(original))
        own = skill.entry not in self.context.placed and (not offered or self._lies_here(offered))
        return self._adjust(label, seen, setting, flags, own=own)

    def _adjust(self, label: Label, seen: Seen, setting: Setting, flags: Flags, *, own: bool) -> Seen:
        """Bring a skill that the agent sees to `flags`. Only the user's `own` files may be edited."""
        agent, skill = self.agent, seen.skill
        if own and self._editable(label.name, seen):
            self._set_flags(label, skill, flags)
            return seen._replace(flags=flags, gate=self._gate(label, seen, ON) if flags != OFF else seen.gate)
        gate = self._gate(label, seen, ON if seen.flags == flags or seen.flags & flags != flags else flags)
        if seen.flags & gate == flags:
            return seen._replace(gate=gate)
        replaceable = agent.lists_every_copy and flags != OFF and self._gate(label, seen, OFF) == OFF
        if agent.masks or replaceable:
            name = FIRST + label.name if seen.root == self.home or self._is_taken(label.name) else label.name
            return self._place(label, skill, flags, name, copied=replaceable)
        self._cannot(label, setting, flags)
        return seen._replace(gate=gate)

    def _is_taken(self, name: str) -> bool:
        path = self.home + os.sep + name
        if path in self.owned or name not in self.context.listing(self.home):
            return False
        skill = self.context.disk.skill(path)
        return path in self.context.placed or not skill or skill.head.description != STUB_DESCRIPTION

    def _cannot(self, label: Label, setting: Setting, flags: Flags) -> None:
        where = " in one project" if self.project else ""
        hint = "Install it only where it should be on, or narrow the entry with `agents`."
        self._warn(setting, f"{self.agent.title} has no way to make skill {label.name} {flags}{where}", hint)

    def _editable(self, name: str, seen: Seen) -> bool:
        agent, context, file = self.agent, self.context, seen.skill.file
        if not agent.reads_flags or seen.placed_for or seen.skill.head.problem:
            return False
        if self.project:
            return agent.masks and within(file, self.home) and not context.disk.tracked(file)
        # Where the global skill always wins, only a toggle leaves projects a say.
        return not (agent.global_skill_wins and any(p.layer.skills.matching(name) for p in context.projects))

    def _set_flags(self, label: Label, skill: Skill, flags: Flags) -> None:
        original = self.contents.original_flags(skill)
        for key, value in keys_for(flags, original).items():
            self.context.claim(Slot(FLAGS, skill.file, (key,)), Claim(label, value, "switch", str(flags)))
        if flags != original:
            self.contents.switched[skill.file] = flags

    def _gate(self, label: Label, seen: Seen, wanted: Flags) -> Flags:
        """Set the agent's own toggles as near to `wanted` as they go. Returns what they then allow."""
        context = self.context
        claim = context.claims.get(Slot(FOLDER, seen.skill.entry)) if seen.placed_for else None
        file = (
            os.path.join(seen.skill.entry, SKILL_FILE)
            if claim and not isinstance(claim.value, str)
            else seen.skill.file
        )
        toggles = self.agent.skill_toggles(label.name, file, self.folder)
        if not toggles or wanted not in toggles[0].states:
            return seen.gate
        if wanted == ON:
            lifting = toggles[0].lifts and seen.gate != ON
            toggles = toggles[:1] if lifting else [t for t in toggles if context.original(t.slot) == t.states[OFF]]
        for toggle in toggles if wanted == ON else toggles[:1]:
            context.claims.pop(toggle.slot, None)
            context.claim(toggle.slot, Claim(label, toggle.states[wanted], "switch", str(wanted)), self.project)
        return seen.gate if wanted == ON and not lifting else wanted
