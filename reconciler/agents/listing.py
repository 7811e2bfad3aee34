"""The vocabulary for how an agent shows its skills and tools to the model. All of it is data, for `Lister` to read.

The defaults are the guess for an agent that nobody has measured.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from reconciler.agents.places import Places
from reconciler.agents.spec import Place
from reconciler.observed.inputs import Inputs

Sources = Sequence[Place | str | Callable[[Places, Inputs, str | None], object]]
"""Where a setting may be, strongest first: a place, a variable, or a function of the profile for an odd file."""


class When(NamedTuple):
    """A condition: the setting is there, and as text it matches the pattern, in any case. By default it never holds."""

    setting: Sources = ()
    pattern: str = "1|true|yes|on"


IS_OFF = "0|false|no|off"


class Number(NamedTuple):
    """A number: the setting if it is there, or else that of the first case that holds, or else the default."""

    default: float
    setting: Sources = ()
    cases: Sequence[tuple[When, float]] = ()
    most: float = float("inf")


class Unit(Enum):
    """What an agent counts when it measures text."""

    CHARACTERS = auto()
    UTF16 = auto()
    """JavaScript's `length`, by which an emoji is two."""
    COLUMNS = auto()
    """The width on a terminal, by which a Chinese character is two as well."""
    TOKENS = auto()
    """Four bytes of UTF-8, rounded up for each entry."""


class Overflow(Enum):
    """What an agent does with a list that is past its budget."""

    DROP_DESCRIPTIONS = auto()
    """Every name stays. Each description in turn is kept whole if it still fits."""
    SHORTEN_THEN_DROP = auto()
    """All descriptions shrink evenly. If the names alone are too long, the last skills go."""
    NAME_THE_REST = auto()
    """From the first entry that does not fit, it gives only names, which take no room."""
    FIRST_LINES = auto()
    """Each description loses all but its first line, whether or not the list then fits."""


class Usage(NamedTuple):
    """An agent's record of which skills are used, by which it chooses the descriptions to keep."""

    place: Place
    """A map by name."""
    count_key: str
    time_key: str
    """Of the last use, in milliseconds."""
    half_life_days: float
    least_weight: float


class Budget(NamedTuple):
    """The room for the entries of the skill list: `size` if it is set, and otherwise the product of `factors`."""

    unit: Unit
    overflow: Overflow
    factors: Sequence[Number]
    size: Number = Number(0)
    spare: int = 0
    """The entries may go this far beyond it, as when the last line break is not counted."""
    free_root_chars: int = 0
    """Beyond these, the entries of the roots take room too."""
    usage: Usage | None = None


class Origin(Enum):
    """Where a listed skill comes from."""

    USER = auto()
    PROJECT = auto()
    PLUGIN = auto()
    BUILT_IN = auto()


class BuiltInSkill(NamedTuple):
    """A skill that comes with the agent."""

    name: str
    description_chars: int
    unless: When = When()
    is_protected: bool = False
    """It keeps its description past the budget."""


class Descriptions(NamedTuple):
    """How the text of a skill's entry is made from its frontmatter."""

    omitted: bool = False
    omitted_unless: When = When()
    name_only: When = When()
    """Its sources are maps by name, and the pattern is for a skill's value there."""
    appended: Mapping[str, str] = {}
    """Further keys of the frontmatter, each with the text that joins it on."""
    appends_after_cut: bool = False
    falls_back_to_body: bool = False
    """Without a description, it takes the first line of the body."""
    blanks: str | None = None
    """Matches what it replaces by one space. With this, it also trims the ends."""
    escapes: Mapping[str, str] = {}
    escapes_before_cut: bool = False
    longest: Number = Number(float("inf"))
    unit: Unit = Unit.CHARACTERS
    ellipsis: str = "..."


class SkillList(NamedTuple):
    """The list of skills. An entry may hold `{name}`, `{alias}`, `{description}`, `{file}` and `{file_in_root}`."""

    entry: str = "- {name}: {description}\n"
    """All that one skill adds, wherever in the request."""
    bare_entry: str = "- {name}\n"
    alias: str = ""
    """What `{alias}` is for a skill whose frontmatter has another name, with `{}` for that."""
    root_entry: str = ""
    """Added for each `{root}` that holds a listed skill."""
    frame_chars: Number = Number(0)
    """The fixed text around a list that is not empty."""
    descriptions: Descriptions = Descriptions()
    budget: Budget | None = None
    order: Sequence[Collection[Origin]] = (tuple(Origin),)
    """The parts of the list. Each is in the order of names, except that built-in skills keep theirs."""
    built_in: Sequence[BuiltInSkill] = ()
    built_in_root: str = ""
    waits_for_key: str | None = None
    """A skill with this key in its frontmatter is listed only later in a session."""
    unless: When = When()
    """It sends no list at all."""


class ToolList(NamedTuple):
    """What one server adds. A text may hold `{server}`, and any of the other fields that its default has."""

    tool: str = '{{"name":"mcp_{server}_{tool}","description":"{description}","parameters":{schema}}}'
    server: str = "{instructions}"
    bare_server: str = ""
    """For a server that gives no instructions."""
    longest_description: int | None = None
    longest_instructions: int | None = None
    schema_keywords: Collection[str] | None = None
    """The only keywords of a schema that it passes on."""
    dropped_keywords: Collection[str] = ()
    only_first_line: bool = False
    """Of a tool's description."""


class Deferral(NamedTuple):
    """The shorter form in which an agent announces tools that the model must then ask for."""

    tools: ToolList
    unless: When = When()
    unless_entry_key: str | None = None
    """A server whose entry sets this key is sent whole."""


class Listing(NamedTuple):
    """All that an agent sends about skills and servers with every request."""

    skills: SkillList = SkillList()
    tools: ToolList = ToolList()
    deferral: Deferral | None = None
