"""The vocabulary in which an agent is described. All of it is data.

A path is a template: `${VARIABLE:-default}` and `~` are expanded, and a relative path lies in the
project. A template that expands to nothing names no path.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from reconciler.core.layers import Kind, LayerKind
from reconciler.core.servers import Transport
from reconciler.core.skills import MODEL_ONLY, OFF, ON, USER_ONLY, Flags, LoadCheck
from reconciler.core.slots import KeyPath
from reconciler.formats.documents import Syntax

# Placeholders, for the keys of a `Place` and the values of a `Switch`.
THE_NAME = "{name}"
THE_LOWERCASE_NAME = "{lowercase name}"
THE_SKILL_FILE = "{skill file}"
THE_PLUGIN = "{plugin}"
THE_REPOSITORY = "{repository}"
"""The main checkout of the project's repository or, outside git, the project itself."""


class ConfigFile(NamedTuple):
    """One of an agent's settings files."""

    format: str
    """A key of `AgentSpec.formats`. The ledger stores it."""
    path: str
    older_path: str | None = None
    """The agent uses this instead, if it exists."""
    locked: bool = False
    """The agent holds the folder `FILE.lock` while it writes."""

    def at(self, *keys: str) -> "Place":
        return Place(self, keys)


class Place(NamedTuple):
    """A value in a settings file."""

    file: ConfigFile
    keys: KeyPath


class Switch(NamedTuple):
    """An agent's own setting for turning one skill or server on and off."""

    place: Place
    values: Mapping[Flags, object]
    """What the place holds for ON, for OFF, and for any other state that it can express."""
    overrides_wider: bool = False
    """ON here undoes OFF in a wider layer."""
    personal: bool = False
    """Its file is not for a team to commit."""


LISTED = {ON: False, OFF: True}
"""The values of a switch that is a name in a list of things that are off. Only a JSON file can have one."""


class Switches(NamedTuple):
    """The switches of each layer. To switch off, we set the first. To switch on, we undo any that is set."""

    user: Sequence[Switch] = ()
    project: Sequence[Switch] = ()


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
    name_edit: tuple[str, str] | None = None
    """A pattern, and what it puts for that in the name of a skill."""
    load_checks: Collection[LoadCheck] = (LoadCheck.VALID_FRONTMATTER,)
    load_checks_are_exact: bool = False
    """It is known to drop every skill that breaks them. Otherwise it may well load one."""
    named_by_folder: bool = False
    """It lists and switches a skill under its folder's name, whatever the frontmatter says."""
    same_name: SameName = SameName.NARROWER_WINS
    obeys: Flags = ON
    """Which of the two flags in a skill's frontmatter it obeys."""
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


class References(NamedTuple):
    """How an agent's entries refer to environment variables."""

    pattern: str = "(?!)"
    """Matches one. The first group that is set is the name; of several groups, the last is the default."""
    plain: str | None = None
    """How `${name}` is written."""
    with_default: str | None = None
    expands: str | None = None
    """Matches literal text that the agent would take for a reference, and has no escape for."""
    expanded_twice_in: tuple[str, ...] = ()
    """Fields in which it also expands the `$` in a variable's value."""
    blanked: str | None = None
    """Matches the variables that it withholds from an address and its headers."""


class SignIn(NamedTuple):
    """How an agent signs in to a server by itself, and the keys of an entry for each setting. None where it has none."""

    command: str
    """What the user types, with `{name}` for the server's."""
    client_id: KeyPath
    scopes: KeyPath
    client_secret: KeyPath | None = None
    callback_port: KeyPath | None = None
    callback_address: str | None = None
    """If it takes a whole address there, that address with `{port}`."""
    scopes_are_one_text: bool = False
    switch: KeyPath | None = None
    """Must be true for the other keys to count."""
    expands_references: bool = True
    token_file: str | None = None
    """The JSON in which it files its tokens by server, if it has no keyring. We only look whether one is there."""
    token_keys: KeyPath = ()


class EntryFormat(NamedTuple):
    """The shape of a server's entry. What it cannot hold goes through the bridge."""

    references: References = References()
    types: Mapping[type[Transport], str] = {}
    """The `type` to write for each transport, where one is wanted."""
    has_sse: bool = False
    """It speaks SSE: by the `type` sse if it has types for addresses, and otherwise by trying."""
    falls_back_to_sse: bool = False
    """It tries SSE at an address where streamable HTTP fails."""
    sign_in: SignIn | None = None
    headers_helper_key: str | None = None
    """The key of a shell line that prints a JSON map of further headers."""
    allowed_tools_key: str | None = None
    denied_tools_key: str | None = None
    """With `allowed_tools_key`, for lists of exact names."""
    remote_keys: Collection[str] = ()
    """Further keys that only an entry with an address may have."""
    url_needs_type: bool = False
    """It skips an entry that has a `url` and no `type`."""
    keys: Mapping[str, str] = {}
    """The key that it has for a field of ours, where that is not the field's name: `{"url": "serverUrl"}`."""
    aliases: Mapping[str, str] = {}
    """Further keys that it reads, each with the field that it means. We never write them."""
    has_cwd: bool = True
    starts_batch_files: bool = True
    """On Windows it starts `npx` and other batch files by itself. Otherwise they take the bridge."""
    timeout_key: str | None = None
    """The key of the time allowed for a tool call."""
    timeout_in_seconds: bool = False
    """Otherwise it is in milliseconds."""
    shortest_timeout: float = 0
    off: tuple[str, bool] | None = None
    """The key and value by which an entry says that it is off. Without one, a server that is off is left out."""
    condition_key: str | None = None
    """The key of `extra` under which an entry says in which layers it runs."""
    evaluates_js: bool = False
    dropped_env: str | None = None
    """Matches the names in `env` that it does not pass on."""
    name_pattern: str = ".+"
    reserved_names: Collection[str] = ()
    settings: Collection[str] = ()
    """Its further keys that change how a server runs. Any key that is neither a field nor here is the agent's own."""
    needed_keys: Collection[str] = ()
    """Patterns for those of its own keys without which a server would not work in another agent."""
    approvals: Collection[str] = ()
    """Keys in which it saves what the user has approved. `import` leaves them on the machine."""
    read_since: Mapping[str, int] = {}
    """For a key that we did not always read as a field, the `MEANING` from which we do."""

    @property
    def keeps_disabled(self) -> bool:
        return self.off is not None


class TeamPaths(NamedTuple):
    """How a file that a team shares can name folders, in the manifest's syntax. None where it cannot."""

    home: str | None = None
    """A variable of the agent's own. `${HOME}` will not do, since Windows does not set it."""
    project: str | None = None
    """A variable of the agent's own, or `.` if it always starts in the project."""


class ServerFilter(NamedTuple):
    """A list in an agent's settings that keeps servers from running. We only read it.

    An item is a name, or a map with a `serverName`, a `serverUrl` that may be a glob, or a `serverCommand`.
    """

    place: Place
    allows: bool = False
    """If the list is there, only the servers on it run."""
    only_for_teams_file: bool = False


class FolderTrust(NamedTuple):
    """A map from folders to levels of trust, of which the nearest counts. In a distrusted folder no server runs."""

    place: Place
    distrusted: str
    for_the_parent: str
    """The level that trusts the folder above the one that it is given for."""
    enabled: Place
    variable: str
    """If this is `true`, every folder is trusted."""


class ToolDenials(NamedTuple):
    """Lists, outside the entries, of the tools that an agent keeps from the model. `*` is a wildcard in them."""

    item: str
    """One item, with `{server}` and `{tool}`."""
    user: Place
    """The list that we write."""
    others: Sequence[Place] = ()


class ServerPlaces(NamedTuple):
    """The maps in which an agent keeps servers by name."""

    user: Place
    project: Place
    personal: Place | None = None
    """For a project's servers that are not the team's, if it keeps those apart."""
    switches: Switches = Switches()
    team_paths: TeamPaths = TeamPaths()
    filters: Sequence[ServerFilter] = ()
    tool_denials: ToolDenials | None = None
    folder_trust: FolderTrust | None = None
    team_file_covers_subfolders: bool = False
    """It finds a team's file from any folder below it, even outside git."""
    opened_projects: Place | None = None
    """A map whose keys are the folders in which it has been used."""


class Environment(NamedTuple):
    """Where an agent gets variables, and which of them it hands to a server without being asked."""

    file: str | None = None
    """A `.env` file that it reads wherever it starts."""
    holds_secrets: bool = False
    """That file is the place for the values that `import` takes out."""
    reserved: str | None = None
    """Matches the names that it refuses to start with, if that file sets them."""
    reads_local_file: bool = False
    """It also reads the `.env` of the folder in which it starts."""
    nearest_files: Sequence[str] = ()
    """In place of `file`, it reads the first of these that it meets, going up from the folder in which it starts."""
    settings: Sequence[Place] = ()
    """Maps of variables in its settings. They beat the environment, and a later one beats an earlier."""
    passes_only: Collection[str] | None = None
    passes_only_on_windows: Collection[str] | None = None
    withholds: str | None = None
    """Matches the names that it does not pass on."""


class AgentSpec(NamedTuple):
    """The description of one agent."""

    name: str
    title: str
    skills: SkillSupport
    entries: EntryFormat
    servers: ServerPlaces | None = None
    """None where its own code keeps its servers."""
    plugins: PluginSupport | None = None
    formats: Mapping[str, Syntax] = {}
    environment: Environment = Environment()
    layers: Collection[LayerKind] = (LayerKind.GLOBAL, LayerKind.PROJECT)
    project_is_repository: bool = True
    """It treats all of a git repository as one project. Otherwise a project is just the folder where it starts."""
    own_files: str | None = None
    """Matches the path of a file that is written in its syntax, if that is not the one which most agents share."""
    listing: Callable[[], object] | None = None
    """Gives its `agents.listing.Listing`. It is a function so that an idle plan imports none of that."""
    reload_advice: Mapping[Kind, str] = {}
    """What to tell the user after an apply. The default is to restart the agent."""
