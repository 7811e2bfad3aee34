"""Claude Code."""

from reconciler.agents.spec import (
    LISTED,
    THE_NAME,
    THE_PLUGIN,
    THE_REPOSITORY,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    PluginSupport,
    References,
    SameName,
    ServerPlaces,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Http, Stdio
from reconciler.core.skills import OFF, ON, USER_ONLY
from reconciler.formats.documents import JSON
from reconciler.formats.tree import ITEM

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_STATE = ConfigFile("servers", "${CLAUDE_CONFIG_DIR:-~}/.claude.json", older_path=f"{_HOME}/.config.json", locked=True)


def _skill_override(path: str) -> list[Switch]:
    values = {ON: "on", OFF: "off", USER_ONLY: "user-invocable-only"}
    return [
        Switch(ConfigFile("settings", path).at("skillOverrides", THE_NAME), values, overrides_wider=True, personal=True)
    ]


_SETTINGS = (".claude/settings.local.json", ".claude/settings.json", f"{_HOME}/settings.json")
_PLUGINS = PluginSupport(
    f"{_HOME}/plugins",
    manifests=[".claude-plugin/plugin.json"],
    index_file="installed_plugins.json",
    enabled=[ConfigFile("settings", path).at("enabledPlugins", THE_PLUGIN) for path in _SETTINGS],
    servers_file=".mcp.json",
    adds_to_usual=True,
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    server_name=f"plugin:{THE_PLUGIN}:{THE_NAME}",
    server_switches=Switches(
        project=[Switch(_STATE.at("projects", THE_REPOSITORY, "disabledMcpServers", ITEM, THE_NAME), LISTED)]
    ),
)

SPEC = AgentSpec(
    name="claude",
    title="Claude Code",
    formats={"servers": JSON, "settings": JSON},
    plugins=_PLUGINS,
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills"),
        project=SkillRoots(".claude/skills"),
        load_checks=(),  # it loads a skill even without a name or a description
        skipped_folders="synced",
        named_by_folder=True,
        same_name=SameName.GLOBAL_WINS,
        switches=Switches(
            user=_skill_override(f"{_HOME}/settings.json"), project=_skill_override(".claude/settings.local.json")
        ),
        imported_as_source=True,
    ),
    servers=ServerPlaces(
        user=_STATE.at("mcpServers"),
        project=ConfigFile("servers", ".mcp.json").at("mcpServers"),
        personal=_STATE.at("projects", THE_REPOSITORY, "mcpServers"),
        switches=Switches(
            project=[Switch(_STATE.at("projects", THE_REPOSITORY, "disabledMcpServers", ITEM, THE_NAME), LISTED)]
        ),
    ),
    entries=EntryFormat(
        references=References(
            pattern=rf"\$\{{({NAME})(?::-([^}}]*))?\}}",
            plain="${{{name}}}",
            with_default="${{{name}:-{default}}}",
            expands=rf"\$\{{{NAME}(?::-|\}})",
            blanked=(
                "ANTHROPIC_API_KEY",
                "ANTHROPIC_AUTH_TOKEN",
                "AWS_BEARER_TOKEN_BEDROCK",
                "HTTPS_PROXY",
                "NPM_TOKEN",
            ),
        ),
        types={Stdio: "stdio", Http: "http"},
        url_needs_type=True,
        has_cwd=False,
        timeout_key="timeout",
        shortest_timeout=1,
        reserved_names=("workspace", "computer-use", "claude-in-chrome"),
        settings=("headersHelper", "alwaysLoad"),
    ),
)
