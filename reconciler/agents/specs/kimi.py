"""Kimi Code. It expands nothing, and one fault in any of its files of servers silently drops every server."""

from reconciler.agents.spec import (
    THE_NAME,
    THE_PLUGIN,
    THE_SHORT_NAME,
    THE_SKILL_FILE,
    AgentSpec,
    BorrowedMap,
    ConfigFile,
    EntryFormat,
    EntryMerging,
    Environment,
    InstalledList,
    PluginSupport,
    References,
    ServerPlaces,
    Shape,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
)
from reconciler.core.servers import Http
from reconciler.core.skills import OFF, ON, USER_ONLY, Flags, LoadCheck
from reconciler.formats.documents import TOML, Syntax
from reconciler.formats.tree import ITEM

_HOME = "${KIMI_CODE_HOME:-~/.kimi-code}"
_USER, _PROJECT = (ConfigFile("servers", f"{folder}/mcp.json") for folder in (_HOME, ".kimi-code"))


def _skill_switch(key: str, placeholder: str) -> Switch:
    values = {state: {key: placeholder, "enabled": state == ON} for state in (ON, OFF)}
    return Switch(ConfigFile("config", f"{_HOME}/config.toml").at("skills", "config", ITEM, placeholder), values)


def _server_switch(file: ConfigFile) -> list[Switch]:
    # For a plugin's server, a project's `true` does not undo the user's `false`.
    return [Switch(file.at("mcpServers", THE_NAME, "enabled"), {ON: True, OFF: False})]


_PLUGINS = PluginSupport(
    f"{_HOME}/plugins",
    manifests=["kimi.plugin.json", ".kimi-plugin/plugin.json"],
    records=InstalledList(
        ConfigFile("servers", f"{_HOME}/plugins/installed.json").at("plugins"),
        id_key="id",
        folder_key="root",
        servers_key=("capabilities", "mcpServers"),
    ),
    usual_skills=["."],
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    server_name=f"plugin-{THE_PLUGIN}:{THE_NAME}",
    skill_switches=Switches(
        user=[
            _skill_switch("name", THE_NAME),
            _skill_switch("name", THE_SHORT_NAME),
            _skill_switch("path", THE_SKILL_FILE),
        ]
    ),
    server_switches=Switches(_server_switch(_USER), _server_switch(_PROJECT)),
)


def _listing() -> object:
    from reconciler.agents.listing import BuiltInSkill, Descriptions, Listing, Number, SkillList, ToolList, Unit

    skills = SkillList(
        root_entry="- `{root}`\n",
        frame_chars=Number(105),
        descriptions=Descriptions(
            appended={"when_to_use": "\n  When to use: "}, appends_after_cut=True, longest=Number(250), unit=Unit.UTF16
        ),
        built_in=[BuiltInSkill(name, 250) for name in ("check-kimi-code-docs", "update-config", "write-goal")],
    )
    tool = '{{"type":"function","function":{{"name":"mcp__{server}__{tool}","description":"{description}",'
    return Listing(skills, ToolList(tool + '"parameters":{schema}}}}}', server=""))


SPEC = AgentSpec(
    name="kimi",
    title="Kimi Code",
    listing=_listing,
    formats={"servers": Syntax(allows_bom=False), "config": TOML},
    reads_only_the_top=True,
    own_files=r"(?:[/\\]\.kimi-code[/\\]|kimi)[^/\\]*\.json$",
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills", weaker=["~/.agents/skills"]),
        project=SkillRoots(".kimi-code/skills", weaker=[".agents/skills"]),
        depth=6,
        single_files=True,
        load_checks=(
            *(LoadCheck.HAS_FRONTMATTER, LoadCheck.STRICT_YAML, LoadCheck.NO_REPEATED_KEY),
            *(LoadCheck.HAS_NAME_KEY, LoadCheck.HAS_DESCRIPTION_KEY),
        ),
        obeys=Flags(model=True, user=False),
        states=(ON, OFF, USER_ONLY),
        switches=Switches(
            user=[_skill_switch("name", THE_NAME), _skill_switch("path", THE_SKILL_FILE)],
            # It reads no skills.config in a project, but the user's can name a skill that lies in the project.
            project=[_skill_switch("path", THE_SKILL_FILE)],
        ),
        hides_by_stub=True,
    ),
    servers=ServerPlaces(
        user=_USER.at("mcpServers"),
        project=_PROJECT.at("mcpServers"),
        borrowed=BorrowedMap(ConfigFile("servers", ".mcp.json").at("mcpServers")),
        merging=EntryMerging.SWITCH_ONLY,
    ),
    plugins=_PLUGINS,
    entries=EntryFormat(
        references=References(bearer_key="bearerTokenEnvVar"),
        types={Http: "http"},
        shape=Shape(type_keys=("transport",), type_names={"http": None}),
        has_sse=True,
        sign_in=SignIn("/mcp-config login {name}, inside a session", marker=("auth", "oauth")),
        allowed_tools_key="enabledTools",
        denied_tools_key="disabledTools",
        remote_keys=("auth", "bearerTokenEnvVar"),
        timeout_key="toolTimeoutMs",
        off=("enabled", False),
        settings=("enabledTools", "disabledTools", "auth", "startupTimeoutMs", "deferred", "executor"),
    ),
    environment=Environment(passes_all=True),
)
