"""The shape of the manifest, the lock and a saved plan.

Importing pydantic takes longer than a whole plan, so commands never import this module. They run
the validators that `make schemas` compiles from it into `compiled.json` (see `validate`).
"""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, WithJsonSchema, with_config
from typing_extensions import TypedDict

strict = with_config(ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True))

# A manifest's scalars reach the validator as text, and a !!js expression as bytes.
# Editors see YAML's own types, so the JSON Schema admits those.
_SCALAR = {"type": ["string", "number", "boolean"]}
Text = Annotated[str, Field(min_length=1), WithJsonSchema(_SCALAR)]
Value = Annotated[str | bytes, WithJsonSchema(_SCALAR)]
Switch = Annotated[
    str,
    Field(pattern="^(?i:on|off|true|false|yes|no)$"),
    WithJsonSchema({"enum": ["on", "off", "yes", "no", True, False]}),
]
_AGENT_NAMES: list[Any] = []  # `generated` fills it in
AgentName = Annotated[str, WithJsonSchema({"enum": _AGENT_NAMES})]
Agents = AgentName | list[AgentName]


@strict
class When(TypedDict, total=False):
    """Conditions on the machine. All must hold; a list of `os` or `host` needs one match."""

    os: Text | list[Text]
    """linux, macos or windows."""
    host: Text | list[Text]
    """A glob on the host name, such as work-*."""
    env: Text | list[Text]
    """Variables that must be set and not empty."""


_AS = Annotated[Text, Field(description="Install a source's skill under this name.")]
_Renaming = TypedDict("_Renaming", {"as": _AS}, total=False)


@strict
class SkillOptions(_Renaming, total=False):
    """How a skill is switched, and for whom."""

    model: Switch
    """Whether the model may invoke the skill by itself."""
    user: Switch
    """Whether you may invoke it as /name."""
    folder: Text
    """The name of its folder, for an agent that calls a skill by that."""
    enabled: Switch
    """off switches it off, and keeps the other keys for later. on keeps it on where its group is off."""
    when: When
    agents: Agents
    """Only for these agents."""


@strict
class OAuthOptions(TypedDict, total=False):
    """How to sign in. Without a client_id, the client registers itself."""

    client_id: Text
    """The id of a client that you have registered."""
    client_secret: Text
    """Its secret. Write a reference: ${SECRET}."""
    scopes: Text | list[Text]
    """The scopes to ask for."""
    callback_port: Annotated[
        str, Field(pattern=r"^[0-9]{1,5}$"), WithJsonSchema({"type": "integer", "minimum": 1, "maximum": 65535})
    ]
    """The port on this machine to which the browser returns."""


@strict
class SecretCommand(TypedDict):
    """A command that prints a secret."""

    command: Annotated[list[Text], Field(min_length=1)]
    """The program and its arguments, one per item."""


Stored = Annotated[str, Field(pattern="^(?i:stored)$"), WithJsonSchema({"const": "stored"})]


@strict
class ServerSettings(TypedDict, total=False):
    """How a server runs."""

    command: Value
    """The program to start. One that begins with ./ or ../ is relative to the manifest."""
    args: list[Value] | None
    """Its arguments, one per item."""
    env: dict[str, Value | None] | None
    """Its variables. Write secrets as references: TOKEN: ${TOKEN}."""
    cwd: Value
    """The folder in which it starts."""
    url: Value
    """The address of a remote server."""
    headers: dict[str, Value | None] | None
    """HTTP headers, such as Authorization: Bearer ${TOKEN}."""
    oauth: Switch | OAuthOptions
    """on if the server asks you to sign in."""
    tools: dict[str, Switch] | None
    """Switches for single tools, by name or glob."""
    timeout: Annotated[
        str, Field(pattern=r"^[0-9]{1,9}(\.[0-9]{1,3})?$"), WithJsonSchema({"type": "number", "exclusiveMinimum": 0})
    ]
    """Seconds allowed for each tool call."""
    enabled: Switch
    """off keeps the definition, for a narrower layer to switch on. on keeps it on where its group is off."""
    extra: dict[str, dict[str, Any]]
    """By agent, keys to pass through to that agent's entry."""
    transport: Text
    """sse, for a url that speaks the older transport. stdio and http are accepted if they agree."""
    type: Text
    """The same as transport."""


@strict
class ServerDefinition(ServerSettings, total=False):
    """A server that runs a `command`, or answers at a `url`. Values may hold ${VAR} and ${VAR:-default}."""

    when: When
    agents: Agents
    """Only for these agents."""
    per_agent: dict[str, ServerSettings]
    """By agent, the keys that differ for it. With a `command` or `url`, they are a whole definition."""


SourceOptions = strict(
    TypedDict(  # type: ignore[operator]
        "SourceOptions",
        {
            "from": Annotated[Text, Field(description="A folder, git repository or npm:PACKAGE.")],
            "path": NotRequired[Annotated[Text, Field(description="The folder in it that holds the skills.")]],
            "optional": NotRequired[Annotated[Switch, Field(description="Skip it where it does not exist.")]],
        },
    )
)


@strict
class GroupOptions(TypedDict, total=False):
    """A name for skills and servers that are switched together. With no members, a switch for a global group."""

    skills: Text | list[Text]
    """Names, globs and SOURCE/NAME, which is installed wherever the group is on."""
    mcp: Text | list[Text]
    """Names and globs of servers."""
    enabled: Switch
    """off keeps the group, for a narrower layer to switch on."""
    when: When
    agents: Agents
    """Only for these agents."""


@strict
class Profile(TypedDict, total=False):
    """The servers of one dsh profile."""

    mcp: dict[str, Switch | ServerDefinition] | None
    """Servers by name: a definition, or on or off for a name or glob."""
    groups: dict[str, Switch | GroupOptions] | None
    """Groups by name: their members, or on or off for a group of the global layer."""


@strict
class Layer(Profile, total=False):
    """The skills and servers of one project or session."""

    skills: dict[str, Switch | SkillOptions] | None
    """SOURCE/NAME installs from a source. A bare NAME switches a skill that is there. Both take globs."""


@strict
class Manifest(Layer, total=False):
    """The skills and MCP servers that skillmcp keeps in place."""

    version: Annotated[Literal["1"], WithJsonSchema({"const": 1})]
    """The manifest's format."""
    agents: Agents
    """The agents to keep in sync. The default is dsh."""
    panel: Switch
    """Show the panel inside dsh's web UI, where each conversation can have switches of its own."""
    sources: dict[str, Text | SourceOptions] | None  # type: ignore[valid-type]
    """Where skills come from, by name: ./folder, owner/repo#ref, a git URL or npm:PACKAGE."""
    secrets: dict[str, Stored | SecretCommand] | None
    """Where a ${NAME} comes from, when not from the environment: stored, or a command."""
    profiles: dict[str, Profile | None] | None
    """Servers for one dsh profile, such as web or headless."""
    projects: dict[str, Layer | None] | None
    """Skills and servers for one folder. "." is the folder of this manifest."""
    sessions: dict[str, Layer | None] | None
    """Skills and servers for one launch: skillmcp run NAME -- dsh web."""


@strict
class LockedSkill(TypedDict):
    """One skill of a pinned commit."""

    path: str
    """Its folder in the repository."""
    hash: str
    """SHA-256 over the names, executable bits and contents of its files."""


@strict
class LockedPlugin(TypedDict):
    """The commit of a repository that a source's marketplace.json names."""

    address: str
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]


@strict
class Pin(TypedDict):
    """The commit that one source stands at."""

    address: str
    ref: str | None
    """The branch, tag or commit that was asked for; null for the default branch."""
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
    skills: dict[str, LockedSkill]
    format: NotRequired[Literal[2]]
    """Without it, the commit is read as it was then: its own files alone, and links only inside a skill."""
    plugins: NotRequired[dict[str, LockedPlugin]]
    missing: NotRequired[list[str]]
    """The submodules, LFS files and plugins that could not be fetched. Every machine leaves them out."""
    unreadable: NotRequired[list[str]]
    """The files that were too large or could not be fetched. Every machine skips the skills that hold them."""


@strict
class Lock(TypedDict):
    """The commit of each git source. skillmcp writes this file; commit it beside the manifest."""

    version: Literal[1]
    sources: dict[str, Pin]


@strict
class SavedPlan(TypedDict):
    """What `plan --out` writes and `apply FILE` checks."""

    version: Literal[1]
    manifest: str
    overwrite: list[str]
    digest: str
    """Covers the manifest, the pins, and the wanted and found state of every managed entry."""
    changes: list[dict[str, Any]]
    warnings: list[str]
    notes: list[str]


def _without_metadata(schema: Any) -> Any:
    """Drop what only JSON Schema needs, and the modules and addresses in pydantic's reference names."""
    if isinstance(schema, list):
        return [_without_metadata(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.partition(":")[0].rpartition(".")[2]
        if key in ("ref", "schema_ref") and isinstance(value, str)
        else _without_metadata(value)
        for key, value in schema.items()
        if key not in ("metadata", "cls", "cls_name")
    }


def live_adapters() -> dict[str, TypeAdapter[Any]]:
    """A validator for each kind of file, built by the installed pydantic."""
    return {"manifest": TypeAdapter(Manifest), "lock": TypeAdapter(Lock), "plan": TypeAdapter(SavedPlan)}


def generated(agent_names: Sequence[str]) -> dict[str, str]:
    """The text of each file that comes from this module, by its path in the repository."""
    _AGENT_NAMES[:] = sorted(agent_names)
    adapters = live_adapters()
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files = {f"schemas/{name}.schema.json": dialect | a.json_schema() for name, a in adapters.items()}
    compiled = {name: _without_metadata(adapter.core_schema) for name, adapter in adapters.items()}
    return {
        **{path: json.dumps(schema, indent=2) + "\n" for path, schema in files.items()},
        "reconciler/manifest/compiled.json": json.dumps(compiled, sort_keys=True) + "\n",
    }
