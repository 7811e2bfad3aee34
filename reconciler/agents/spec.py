"""The vocabulary in which an agent is described. All of it is data.

This module has the words for servers, and hands on those of `spec_files` and `spec_skills`.

A path is a template: `${VARIABLE:-default}` and `~` are expanded, and a relative path lies in the
project. A template names no path if it expands to nothing, or needs a variable that is not set.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from reconciler.agents.spec_files import (
    LISTED,
    THE_FULL_NAME,
    THE_LOWERCASE_NAME,
    THE_NAME,
    THE_PLUGIN,
    THE_REPOSITORY,
    THE_SHORT_NAME,
    THE_SKILL_FILE,
    Ascent,
    ConfigFile,
    Place,
    RuleWords,
    Switch,
    Switches,
)
from reconciler.agents.spec_skills import (
    InstalledList,
    LocalMarkets,
    Packages,
    PluginSupport,
    SameName,
    SkillRoots,
    SkillSupport,
)
from reconciler.core.layers import Kind, LayerKind
from reconciler.core.servers import Transport
from reconciler.core.slots import KeyPath
from reconciler.formats.documents import Syntax

__all__ = ["LISTED", "THE_LOWERCASE_NAME", "THE_NAME", "THE_PLUGIN", "THE_REPOSITORY", "THE_SKILL_FILE", "Ascent"]
__all__ += ["ConfigFile", "Place", "PluginSupport", "SameName", "SkillRoots", "SkillSupport", "Switch", "Switches"]
__all__ += ["THE_FULL_NAME", "THE_SHORT_NAME", "InstalledList", "LocalMarkets", "Packages", "RuleWords"]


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
    breaks_on: str | None = None
    """Matches the values that break its whole file, because it pastes them in before it parses."""
    others: str | None = None
    """Matches its references to something other than a variable, which a manifest cannot say."""
    bearer_key: str | None = None
    """A key that takes the name of the variable in `Authorization: Bearer ${NAME}`."""


class SignIn(NamedTuple):
    """How an agent signs in to a server by itself, and the keys of an entry for each setting. None where it has none."""

    command: str
    """What the user types, with `{name}` for the server's."""
    client_id: KeyPath | None = None
    scopes: KeyPath | None = None
    client_secret: KeyPath | None = None
    callback_port: KeyPath | None = None
    callback_address: str | None = None
    """If it takes a whole address there, that address with `{port}`."""
    scopes_are_one_text: bool = False
    switch: KeyPath | None = None
    """Must be true for the other keys to count."""
    marker: tuple[str, str] | None = None
    """The key and value that every entry which signs in must have."""
    expands_references: bool = True
    token_file: str | ConfigFile | None = None
    """The JSON in which it files its tokens by server, if it has no keyring. We only look whether one is there."""
    token_keys: KeyPath = ()
    token_in_record: KeyPath = ()
    """Where a server's record has the token, if a server without one has a record too."""

    @property
    def keys(self) -> set[str]:
        """Those at the top of an entry."""
        paths = (self.client_id, self.scopes, self.client_secret, self.callback_port, self.switch)
        return {path[0] for path in paths if path}


class Shape(NamedTuple):
    """How an entry's layout differs from the usual one, in which `type` is stdio, http or sse."""

    command_holds_args: bool = False
    """`command` is a list: the program, and then its arguments."""
    nested_under: str | None = None
    """It also reads the transport's keys from a map under this key. We write them flat."""
    type_keys: Sequence[str] = ("type",)
    """The keys that name the transport. We write the first. It ignores a `type` that is not among them."""
    type_names: Mapping[str, str | None] = {}
    """Its word for a usual type, or None if it takes none."""
    other_type_names: Mapping[str, str] = {}
    """Further words that it reads, each with the usual type."""
    untyped_url_is_sse: bool = False
    http_url_key: str | None = None
    """The key that makes an address streamable HTTP, in place of `url`."""
    defaults: Mapping[str, object] = {}
    """Keys that it writes with these values, which mean the same as none."""

    @property
    def keys(self) -> set[str]:
        return {key for key in (*self.type_keys, *self.defaults, self.nested_under, self.http_url_key) if key}


class EntryFormat(NamedTuple):
    """The shape of a server's entry. What it cannot hold goes through the bridge."""

    references: References = References()
    types: Mapping[type[Transport], str] = {}
    """The `type` to write for each transport, where one is wanted."""
    shape: Shape | None = None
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
    remote_defaults: Mapping[str, object] = {}
    """For some of those, the value that means the same as none."""
    url_needs_type: bool = False
    """It skips an entry that has a `url` and no `type`."""
    keys: Mapping[str, str] = {}
    """The key that it has for a field of ours, where that is not the field's name: `{"url": "serverUrl"}`."""
    aliases: Mapping[str, str] = {}
    """Further keys that it reads, each with the field that it means. We never write them."""
    has_cwd: bool = True
    starts_batch_files: bool = True
    """On Windows it starts `npx` and other batch files by itself. Otherwise they take the bridge."""
    splits_arguments_on_windows: bool = False
    """There it hands cmd.exe the arguments without quotes."""
    timeout_key: str | None = None
    """The key of the time allowed for a tool call."""
    timeout_in_seconds: bool = False
    """Otherwise it is in milliseconds."""
    shortest_timeout: float = 0
    off: tuple[str, bool] | None = None
    """The key and value by which an entry says that it is off. Without one, a server that is off is left out."""
    also_off: tuple[str, bool] | None = None
    """A key and value that keep a server from running as well. An entry that has them keeps them while it is off."""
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
    """A list in an agent's settings that keeps servers from running. We write only a team's list that allows.

    An item is a name, or a map with a `serverName`, a `serverUrl` that may be a glob, or a `serverCommand`.
    """

    place: Place
    allows: bool = False
    """If the list is there, only the servers on it run."""
    only_for_teams_file: bool = False
    has_globs: bool = False
    """`*` and `?` are wildcards in its names."""
    only_globs: bool = False
    """A plain name on it is one of the agent's `switches`, which we can lift."""
    adds_up: bool = False
    """Of lists that allow: a server on any of them runs, and an empty one lets none run.

    Otherwise a server must be on all of them, and if no name is, there is no limit.
    """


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
    """Lists, outside the entries, of the tools that an agent keeps from the model."""

    item: str
    """One item, with `{server}` and `{tool}`."""
    places: Sequence[Place]
    """Of lists, the first is the user's own."""
    wildcards: str = r"\*"
    """Matches each `*` and `?` of an item that it takes for a wildcard."""
    words: RuleWords | None = None
    """Given if they are maps, weakest first. A project or a subagent can undo those, so we never rely on them."""
    still_offered: bool = False
    """The model is told of a denied tool, and only the call fails."""

    @property
    def user(self) -> Place:
        return self.places[0]

    @property
    def are_written(self) -> bool:
        """Whether we deny tools there. Any of them we read, and lift."""
        return not (self.words or self.still_offered)


class BorrowedMap(NamedTuple):
    """Another agent's map of a project's servers, which this one reads too. It ranks below its own."""

    place: Place
    entries: EntryFormat | None = None
    """How it reads the entries there, if not as it reads its own."""
    replaces_own: bool = False
    """Where that file exists, it ignores its own. Its entries then go there too."""


class EntryMerging(Enum):
    """What a project's entry does to a wider one of its name, in an agent whose switch is `EntryFormat.off`."""

    NONE = auto()
    """It has no entries for a project."""
    SWITCH_ONLY = auto()
    """An entry with no command or address switches the wider one. Any other replaces it."""
    KEY_BY_KEY = auto()


class ServerPlaces(NamedTuple):
    """The maps in which an agent keeps servers by name."""

    user: Place
    project: Place | None
    """None if it has the same servers in every folder."""
    personal: Place | None = None
    """For a project's servers that are not the team's, if it keeps those apart."""
    further_user: Sequence[Place] = ()
    """Weaker global maps that it reads. No new entry goes there, nor into the next two."""
    above_user: Sequence[Place] = ()
    """Global maps that beat the user's, strongest first."""
    above_projects: Sequence[Place] = ()
    """Global maps that beat even a project's."""
    borrowed: BorrowedMap | None = None
    switches: Switches = Switches()
    merging: EntryMerging | None = None
    """Given if it has no `switches`, and anyone's entry can be switched by the key in it."""
    team_paths: TeamPaths = TeamPaths()
    filters: Sequence[ServerFilter] = ()
    tool_denials: ToolDenials | None = None
    folder_trust: FolderTrust | None = None
    team_file_covers_subfolders: bool = False
    """It finds a team's file from any folder below it, even outside git."""
    switches_only_at_the_top: bool = False
    """In a git repository it reads the project's `switches` at the top, wherever it starts."""
    global_wins_in_subfolders: bool = False
    """Started below the top of a project, it runs a global entry in place of the project's of that name."""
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
    passes_all: bool = False
    """It is known to pass on every variable, so an entry that starts the bridge need name none."""
    hides: Collection[str] = ()
    """The variables that it keeps from servers even if an entry refers to them."""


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
    reads_only_the_top: bool = False
    """It ignores the settings and skills in a subfolder of a repository, even when it starts there."""
    ascent: Ascent = Ascent.NONE
    own_files: str | None = None
    """Matches the path of a file that is written in its syntax, if that is not the one which most agents share."""
    listing: Callable[[], object] | None = None
    """Gives its `agents.listing.Listing`. It is a function so that an idle plan imports none of that."""
    our_plugins: tuple[str, ...] = ()
    """How the names start of the plugins that skillmcp gives it. Their labels have the kind of a server."""
    reload_advice: Mapping[Kind, str] = {}
    """What to tell the user after an apply. The default is to restart the agent."""
