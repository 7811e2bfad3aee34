"""Claude Code."""

from reconciler.agents.spec import (
    LISTED,
    THE_NAME,
    THE_REPOSITORY,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    Environment,
    References,
    SameName,
    ServerFilter,
    ServerPlaces,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
    ToolDenials,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Http, Stdio
from reconciler.core.skills import OFF, ON, USER_ONLY
from reconciler.formats.documents import JSON
from reconciler.formats.tree import ITEM

_HOME = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_STATE = ConfigFile("servers", "${CLAUDE_CONFIG_DIR:-~}/.claude.json", older_path=f"{_HOME}/.config.json", locked=True)
_USER_SETTINGS = ConfigFile("settings", f"{_HOME}/settings.json")
_PROJECT_SETTINGS = [ConfigFile("settings", f".claude/{name}.json") for name in ("settings", "settings.local")]
_ALL_SETTINGS = [_USER_SETTINGS, *_PROJECT_SETTINGS]
# Its own list is long and unpublished, so this takes the whole family of each name that it was seen to blank.
_BLANKED = (
    r"(?i)(?:ANTHROPIC|CLAUDE|AWS|AZURE|OTEL|VAULT|CONSUL|NOMAD|SONAR|TWINE|PYPI|POETRY|CONAN|CARGO|NPM|SELF_HOSTED_RUNNER)_.*"
    r"|MCP_\w*CLIENT_SECRET|GOOGLE_APPLICATION_CREDENTIALS|NODE_AUTH_TOKEN|DEFAULT_WORKFLOW_TOKEN|HTTPS?_PROXY"
)


def _skill_override(path: str) -> list[Switch]:
    values = {ON: "on", OFF: "off", USER_ONLY: "user-invocable-only"}
    return [
        Switch(ConfigFile("settings", path).at("skillOverrides", THE_NAME), values, overrides_wider=True, personal=True)
    ]


SPEC = AgentSpec(
    name="claude",
    title="Claude Code",
    formats={"servers": JSON, "settings": JSON},
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills"),
        project=SkillRoots(".claude/skills"),
        load_checks=(),  # it loads a skill even without a name or a description
        named_by_folder=True,
        same_name=SameName.GLOBAL_WINS,
        switches=Switches(
            user=_skill_override(f"{_HOME}/settings.json"), project=_skill_override(".claude/settings.local.json")
        ),
    ),
    servers=ServerPlaces(
        user=_STATE.at("mcpServers"),
        project=ConfigFile("servers", ".mcp.json").at("mcpServers"),
        personal=_STATE.at("projects", THE_REPOSITORY, "mcpServers"),
        switches=Switches(
            project=[Switch(_STATE.at("projects", THE_REPOSITORY, "disabledMcpServers", ITEM, THE_NAME), LISTED)]
        ),
        filters=[
            *(ServerFilter(file.at("deniedMcpServers")) for file in _ALL_SETTINGS),
            *(ServerFilter(file.at("disabledMcpjsonServers"), only_for_teams_file=True) for file in _ALL_SETTINGS),
            ServerFilter(_STATE.at("projects", THE_REPOSITORY, "disabledMcpjsonServers"), only_for_teams_file=True),
        ],
        tool_denials=ToolDenials(
            item="mcp__{server}__{tool}",
            user=_USER_SETTINGS.at("permissions", "deny"),
            others=[file.at("permissions", "deny") for file in _PROJECT_SETTINGS],
        ),
    ),
    entries=EntryFormat(
        references=References(
            pattern=rf"\$\{{({NAME})(?::-([^}}]*))?\}}",
            plain="${{{name}}}",
            with_default="${{{name}:-{default}}}",
            expands=rf"\$\{{{NAME}(?::-|\}})",
            blanked=_BLANKED,
        ),
        types={Stdio: "stdio", Http: "http"},
        has_sse=True,
        sign_in=SignIn(
            "claude mcp login {name}",
            client_id=("oauth", "clientId"),
            scopes=("oauth", "scopes"),
            scopes_are_one_text=True,
            callback_port=("oauth", "callbackPort"),
            expands_references=False,
            tokens=ConfigFile("settings", f"{_HOME}/.credentials.json").at("mcpOAuth"),
        ),
        remote_keys=("headersHelper", "oauth"),
        url_needs_type=True,
        has_cwd=False,
        timeout_key="timeout",
        shortest_timeout=1,
        reserved_names=("workspace", "computer-use", "claude-in-chrome"),
        settings=("headersHelper", "alwaysLoad"),
    ),
    environment=Environment(settings=[file.at("env") for file in _ALL_SETTINGS]),
)
