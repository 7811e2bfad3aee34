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


class InstalledList(NamedTuple):
    """A list of the installed plugins. Each record's `enabled` switches its plugin, unless a setting must."""

    place: Place
    id_key: str
    folder_key: str
    market_key: str | None = None
    """A plugin that has a market is `ID@MARKET`, and only the settings switch it."""
    servers_key: Sequence[str] = ()
    """The keys, in a record, of a map that switches each of its servers by `enabled`."""


class LocalMarkets(NamedTuple):
    """The marketplaces in folders of the user's, whose plugins load from where they lie and have no record."""

    place: Place
    """A map from each marketplace's name to its `source`."""
    catalogs: Sequence[str]
    """The files in which one may list its plugins. The first that it has counts."""


class Packages(NamedTuple):
    """Plugins that are programs: npm packages, at any depth in these folders. Their `skills/` beat every root."""

    user: Sequence[str]
    project: str
    key: Sequence[str]
    """Where a `package.json` lists its modules, each as a path or under `paths`."""
    inner_folder: str
    """The agent's installer puts the author's package here, inside one of its own."""
    disabled: Place
    """A list of the modules that are off."""
    module_in_entry: Sequence[str]
    """Where a server's entry names the module that has added it to the user's."""


class PluginSupport(NamedTuple):
    """Where an agent keeps its plugins, and how their skills and servers are named and switched."""

    folder: str
    manifests: Sequence[str]
    """The files in which a plugin may describe itself. The first that it has counts."""
    reads_portable: bool = False
    """Before those it takes an Agent Plugins `plugin.json`, which always goes with `skills/` and `mcp.json`."""
    portable_skills_are_strict: bool = False
    """In such a plugin it drops a skill whose name is not its folder's."""
    records: InstalledList | None = None
    local_markets: LocalMarkets | None = None
    packages: Packages | None = None
    index_file: str | None = None
    """A file in `folder` that says where each plugin lies. With neither that nor `records`, each is a subfolder."""
    market_of_skill_roots: str | None = None
    """With this, a plugin that lies in one of the agent's skill roots loads too, as `NAME@MARKET`, unless it is off."""
    by_market: bool = False
    """A plugin `NAME@MARKET` lies in `MARKET/NAME/VERSION`."""
    link_file: str | None = None
    """A file that says where a linked plugin really is."""
    enabled: Sequence[Place] = ()
    """The settings that switch a plugin on, narrowest first. With any, a plugin that none mentions is off."""
    all_enabled: Place | None = None
    disabled: Place | None = None
    """A list of the plugins that are off."""
    folder_rules: str | None = None
    """A file in `folder` that switches each plugin by globs on the working folder."""
    skills_key: str | None = "skills"
    """The key under which a manifest may name other places for its skills."""
    usual_skills: Sequence[str] = ("skills",)
    """The first of these that a plugin has holds its skills. `.` is for a plugin that is one skill."""
    usual_servers: Sequence[str] = ()
    """The same for its file of servers."""
    usual_servers_win: bool = False
    """If it has such a file, the servers that its manifest names do not count."""
    adds_to_usual: bool = False
    """The skills and servers that a plugin's manifest names come beside those in the usual places, not instead."""
    skill_name: str = THE_NAME
    shared_skill_name: str | None = None
    """In place of `skill_name`, where several plugins that are on have a skill of one name."""
    server_name: str = THE_NAME
    servers_win: bool = False
    """A plugin's server runs in place of the user's or a project's of its name."""
    skill_switches: Switches = Switches()
    server_switches: Switches = Switches()
    obeys_filters: bool = False
    """The agent's `ServerPlaces.filters` hold for these servers too."""
