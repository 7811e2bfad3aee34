"""The vocabulary for an agent's skills and plugins. See `spec`."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from reconciler.agents.spec_files import THE_NAME, Place, Switches
from reconciler.core.skills import MODEL_ONLY, OFF, ON, USER_ONLY, Flags, LoadCheck


class SameName(Enum):
    """What an agent does with two skills of one name."""

    NARROWER_WINS = auto()
    GLOBAL_WINS = auto()
    LISTS_BOTH = auto()


class SkillRoots(NamedTuple):
    """The folders in which an agent looks for skills, in one layer."""

    own: str
    """Where we place skills: the root that the fewest other agents read."""
    stronger: Sequence[str] = ()
    weaker: Sequence[str] = ()
    unless: Mapping[str, Sequence[str]] = {}
    """By root, the variables that keep the agent from reading it."""
    not_in_home: Collection[str] = ()
    """A project's roots that it passes over when it starts in the home folder."""
    weakest: Collection[str] = ()
    """Those of the `weaker` roots that lose to its others in any layer."""


class SkillSupport(NamedTuple):
    """Where an agent finds skills, which it loads, and how they can be switched."""

    user: SkillRoots
    project: SkillRoots
    depth: int = 1
    """How many levels of folders it searches."""
    single_files: bool = False
    """A lone Markdown file in a root is a skill too."""
    follows_links: bool = True
    ignored_folders: Collection[str] = ()
    """Names in its own global root that are no skills."""
    skipped_folders: str | None = None
    """Matches the names of the folders that it passes over, in any root."""
    longest_name: int | None = None
    longest_description: int | None = None
    name_pattern: str | None = None
    """Matches the names in a frontmatter that it takes, if not all."""
    name_edit: tuple[str, str] | None = None
    """A pattern, and what it puts for that in the name of a skill."""
    load_checks: Collection[LoadCheck] = (LoadCheck.VALID_FRONTMATTER,)
    load_checks_are_exact: bool = False
    """It is known to drop every skill that breaks them. Otherwise it may well load one."""
    named_by_folder: bool = False
    """It lists and switches a skill under its folder's name, whatever the frontmatter says."""
    same_name: SameName = SameName.NARROWER_WINS
    picks_by_chance: bool = False
    """It loads its roots all at once, so the weaker of two skills of one name sometimes wins."""
    obeys: Flags = ON
    """Which of the two flags in a skill's frontmatter it obeys."""
    off_key: str | None = None
    """A key of its own that switches a skill off in the frontmatter."""
    states: Collection[Flags] = (ON, OFF, USER_ONLY, MODEL_ONLY)
    """The states that a skill can have in it."""
    switches: Switches = Switches()
    denials: Sequence[Place] = ()
    """Lists in which the user may forbid the model a skill. We never write them."""
    denial_pattern: str = ""
    """Matches an item of those lists. Its group is a skill's name or a glob, and without that it means all."""
    hides_by_stub: bool = False
    """A skill in its own root silently hides all others of its name, in any wider layer too."""


class PluginSupport(NamedTuple):
    """Where an agent keeps its plugins, and how their skills and servers are named and switched."""

    folder: str
    manifests: Sequence[str]
    """The files in which a plugin may describe itself. The first that it has counts."""
    index_file: str | None = None
    """A file in `folder` that says where each plugin lies. Otherwise each is a subfolder."""
    market_of_skill_roots: str | None = None
    """With this, a plugin that lies in one of the agent's skill roots loads too, as `NAME@MARKET`, unless it is off."""
    by_market: bool = False
    """A plugin `NAME@MARKET` lies in `MARKET/NAME/VERSION`."""
    link_file: str | None = None
    """A file that says where a linked plugin really is."""
    enabled: Sequence[Place] = ()
    """The settings that switch a plugin on, narrowest first. With any, a plugin that none mentions is off."""
    all_enabled: Place | None = None
    folder_rules: str | None = None
    """A file in `folder` that switches each plugin by globs on the working folder."""
    servers_file: str | None = None
    adds_to_usual: bool = False
    """The skills and servers that a plugin's manifest names come beside those in the usual places, not instead."""
    skill_name: str = THE_NAME
    server_name: str = THE_NAME
    skill_switches: Switches = Switches()
    server_switches: Switches = Switches()
