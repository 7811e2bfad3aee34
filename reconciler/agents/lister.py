"""What an agent tells the model of its skills and tools, as its `Listing` describes it."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.agents.budgets import ListedSkill, Seen, fitted, size_in, start_of
from reconciler.agents.listing import Listing, Origin, ToolList, Unit
from reconciler.agents.listing_settings import ListingSettings, positive
from reconciler.core.problems import Failure
from reconciler.core.servers import Server
from reconciler.core.skills import SKILL_FILE, File, Files, Skill, SkillMetadata
from reconciler.core.tokens import CHARS_PER_TOKEN
from reconciler.core.tools import is_on
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.disk.skill_files import content_of
from reconciler.formats.frontmatter import Frontmatter
from reconciler.health.sizes import ServerSize, ToolSize

_SECONDS_A_DAY = 86_400


class SentList(NamedTuple):
    """A skill list, after every cut."""

    entries: Sequence[ListedSkill]
    frame_chars: int

    @property
    def chars(self) -> int:
        return self.frame_chars + sum(len(entry.text) for entry in self.entries)

    @property
    def past_budget(self) -> int:
        """How many skills lose something to the budget."""
        return sum(entry.past_budget for entry in self.entries)


class Lister:
    """One agent's listing, under its settings in one project and profile."""

    def __init__(self, agent: Agent, project: str, profile: str | None) -> None:
        self._agent, self._project = agent, project
        listing = agent.spec.listing() if agent.spec.listing else Listing()
        assert isinstance(listing, Listing)  # spec.py cannot name the type, which is built on its own
        self._listing = listing
        self._list, self._style = self._listing.skills, self._listing.skills.descriptions
        self._settings = ListingSettings(agent, project, profile)
        self._wanted_keys = {*self._style.appended, *filter(None, [self._list.waits_for_key])}
        self._longest = self._settings.number(self._style.longest)
        self._name_only = self._settings.names_for_which(self._style.name_only)
        self._built_in_root = agent.skills.places.path(self._list.built_in_root) or os.sep
        self._is_silent = self._settings.holds(self._list.unless)
        self.omits_descriptions = self._style.omitted and not self._settings.holds(self._style.omitted_unless)

    # One skill

    def entry(self, name: str, skill: Skill, origin: Origin) -> ListedSkill:
        """Its entry while there is room."""
        root = self._root_of(skill)
        file = skill.path if skill.is_single_file else skill.path + os.sep + SKILL_FILE
        declared = skill.metadata.own_name or skill.name
        is_other = declared != name and origin is not Origin.PLUGIN and name not in self._name_only
        fields = {"name": name, "file": file, "file_in_root": file[len(root) + 1 :]}
        fields["alias"] = self._list.alias.format(declared) if is_other else ""
        before, _, after = self._list.entry.partition("{description}")
        around, bare = (before.format_map(fields), after.format_map(fields)), self._list.bare_entry.format_map(fields)
        keys = self._further_keys(skill)
        description, seen = "", Seen.NAME_ONLY
        if self._is_silent or keys.get(self._list.waits_for_key or ""):
            seen = Seen.ABSENT
        elif not (self.omits_descriptions or name in self._name_only):
            late = self._appended(keys) if self._style.appends_after_cut else ""
            description, seen = self._as_sent(self._description(skill, keys).removesuffix(late))
            description += late
        return ListedSkill(name, skill.file, origin, root, around, bare, description, seen)

    @cached_property
    def _roots(self) -> list[str]:
        skills = self._agent.skills
        return [*skills.real_roots(self._project), *skills.real_roots(None), self._built_in_root]

    def _root_of(self, skill: Skill) -> str:
        parent = skill.path.rpartition(os.sep)[0]
        if parent in self._roots:
            return parent
        return next((root for root in self._roots if parent.startswith(root + os.sep)), parent)

    def _further_keys(self, skill: Skill) -> Mapping[str, object]:
        """Its frontmatter, if that may hold more that counts. Reading every one would slow a plan down."""
        wanted, metadata = self._wanted_keys, skill.metadata
        if not wanted or (wanted.isdisjoint(metadata.other_keys) and not metadata.problem):
            return {}
        text = _text_of(skill)
        if any(f"\n{key}:" in text for key in wanted):
            from reconciler.formats.loose_frontmatter import repaired

            with suppress(Failure):
                return Frontmatter(repaired(text) if metadata.problem else text).data
        return {}

    def _description(self, skill: Skill, keys: Mapping[str, object]) -> str:
        description = skill.metadata.description.strip() if self._style.blanks else skill.metadata.description
        if not description and self._style.falls_back_to_body:
            body = re.sub(r"(?s)\A---.*?\n---", "", _text_of(skill))
            description = body.strip().partition("\n")[0].lstrip("# ")[:100]
        return description + self._appended(keys) if keys else description

    def _appended(self, keys: Mapping[str, object]) -> str:
        return "".join(joint + str(keys[key]).strip() for key, joint in self._style.appended.items() if keys.get(key))

    def _as_sent(self, description: str) -> tuple[str, Seen]:
        style = self._style
        text = re.sub(style.blanks, " ", description) if style.blanks else description
        text = self._escaped(text) if style.escapes_before_cut else text
        is_too_long = size_in(style.unit, text) > self._longest
        if is_too_long:
            text = start_of(text, int(self._longest) - len(style.ellipsis), style.unit) + style.ellipsis
        return text if style.escapes_before_cut else self._escaped(text), Seen.SHORTENED if is_too_long else Seen.FULL

    def _escaped(self, text: str) -> str:
        for char, escape in self._style.escapes.items():
            text = text.replace(char, escape)
        return text

    # The whole list

    @cached_property
    def _room(self) -> int | None:
        budget = self._list.budget
        if not budget:
            return None
        return int(self._settings.number(budget.size) or math.prod(map(self._settings.number, budget.factors)))

    @property
    def budget_chars(self) -> int | None:
        is_in_tokens = self._list.budget and self._list.budget.unit is Unit.TOKENS
        return self._room and self._room * (CHARS_PER_TOKEN if is_in_tokens else 1)

    def sent(self, entries: Sequence[ListedSkill]) -> SentList:
        """The list that these entries make, with the built-in skills."""
        hidden = set() if self._agent.skills.lists_every_copy else {entry.name for entry in entries}
        everything = [*entries, *(entry for entry in self._built_in() if entry.name not in hidden)]
        listed = [entry for entry in everything if entry.seen is not Seen.ABSENT]
        absent = [entry for entry in everything if entry.seen is Seen.ABSENT]
        if not listed:
            return SentList(absent, 0)
        roots = "".join(self._list.root_entry.format(root=root) for root in sorted({entry.root for entry in listed}))
        frame = int(self._settings.number(self._list.frame_chars)) + len(roots)
        return SentList([*self._within_budget(listed, roots), *absent], frame)

    def _within_budget(self, entries: list[ListedSkill], roots: str) -> list[ListedSkill]:
        budget = self._list.budget
        if not budget or self._room is None:
            return entries
        room = self._room + budget.spare - size_in(budget.unit, roots[budget.free_root_chars :])
        return fitted(self._by_favour(entries), room, budget.unit, budget.overflow)

    def _built_in(self) -> Iterator[ListedSkill]:
        skills = self._agent.skills
        for one in self._list.built_in:
            folder = os.path.join(self._built_in_root, one.name)
            stand_in = SkillMetadata(one.name, "x" * one.description_chars)
            skill = Skill(stand_in, folder, os.path.join(folder, SKILL_FILE), folder, listed=_blank_files)
            if skills.state_of(skill, self._project).model and not self._settings.holds(one.unless):
                yield self.entry(one.name, skill, Origin.BUILT_IN)._replace(is_protected=one.is_protected)

    def _by_favour(self, entries: Sequence[ListedSkill]) -> list[ListedSkill]:
        part = {origin: number for number, origins in enumerate(self._list.order) for origin in origins}
        scores = self._usage_scores()

        def rank(entry: ListedSkill) -> tuple[float, int, str]:
            name = "" if entry.origin is Origin.BUILT_IN else entry.name
            return -scores.get(entry.name, 0), part[entry.origin], name

        return sorted(entries, key=rank)

    def _usage_scores(self) -> dict[str, float]:
        usage = self._list.budget and self._list.budget.usage
        records = usage and self._agent.skills.places.value(usage.place, None)
        if not (usage and isinstance(records, dict)):
            return {}
        scores, now = {}, look.now()
        for name, record in records.items():
            if isinstance(record, dict):
                days = max(now - positive(record.get(usage.time_key)) / 1000, 0) / _SECONDS_A_DAY
                weight = max(0.5 ** (days / usage.half_life_days), usage.least_weight)
                scores[name] = positive(record.get(usage.count_key)) * weight
        return scores

    # Tools

    @cached_property
    def defers_tools(self) -> bool:
        return bool(self._listing.deferral and not self._settings.holds(self._listing.deferral.unless))

    def server_chars(self, name: str, server: Server, size: ServerSize) -> int:
        """What a server adds, with only the tools that are on."""
        form, deferral = self._listing.tools, self._listing.deferral
        if deferral and self.defers_tools:
            is_exempt = server.extra.get(self._agent.name, {}).get(deferral.unless_entry_key or "")
            form = form if is_exempt else deferral.tools
        tools = sum(_tool_chars(form, name, tool) for tool in size.tools if is_on(server.tools, tool.name))
        instructions = _filler(size.instructions, form.longest_instructions)
        heading = form.server if instructions else form.bare_server
        return tools + len(heading.format(server=name, instructions=instructions))


def _tool_chars(form: ToolList, server: str, tool: ToolSize) -> int:
    kept = form.schema_keywords
    schema = sum(chars for keyword, chars in tool.schema.items() if kept is None or not keyword or keyword in kept)
    schema -= sum(tool.schema.get(keyword, 0) for keyword in form.dropped_keywords)
    description = _filler((form.only_first_line and tool.first_line) or tool.description, form.longest_description)
    return len(form.tool.format(server=server, tool=tool.name, description=description, schema=_filler(schema)))


def _filler(chars: int, longest: int | None = None) -> str:
    """Stands for a text of which only the length is known."""
    return "x" * min(chars, longest or chars)


def _blank_files() -> Files:
    return {SKILL_FILE: File.of_text("")}


def _text_of(skill: Skill) -> str:
    with suppress(Failure):
        data = content_of(skill.listed()[SKILL_FILE]) if skill.listed else read(skill.file)
        return (data or b"").decode(errors="replace")
    return ""
