"""Claude Code."""

from reconciler.agents.spec import (
    LISTED,
    THE_NAME,
    THE_PLUGIN,
    THE_REPOSITORY,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    Environment,
    PluginSupport,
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
_STATE = ConfigFile(
    "servers", "${CLAUDE_CONFIG_DIR:-~}/.claude.json", preferred_path=f"{_HOME}/.config.json", locked=True
)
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


_SETTINGS = (".claude/settings.local.json", ".claude/settings.json", f"{_HOME}/settings.json")
_PLUGINS = PluginSupport(
    f"{_HOME}/plugins",
    manifests=[".claude-plugin/plugin.json"],
    index_file="installed_plugins.json",
    market_of_skill_roots="skills-dir",
    enabled=[ConfigFile("settings", path).at("enabledPlugins", THE_PLUGIN) for path in _SETTINGS],
    usual_servers=[".mcp.json"],
    adds_to_usual=True,
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    server_name=f"plugin:{THE_PLUGIN}:{THE_NAME}",
    server_switches=Switches(
        project=[Switch(_STATE.at("projects", THE_REPOSITORY, "disabledMcpServers", ITEM, THE_NAME), LISTED)]
    ),
)


def _listing() -> object:
    from reconciler.agents.listing import (
        IS_OFF,
        Budget,
        BuiltInSkill,
        Deferral,
        Descriptions,
        Listing,
        Number,
        Origin,
        Overflow,
        SkillList,
        Sources,
        ToolList,
        Unit,
        Usage,
        When,
    )

    def setting(key: str) -> Sources:
        return [file.at(key) for file in reversed(_ALL_SETTINGS)]

    model = ["ANTHROPIC_MODEL", *setting("model")]
    older = r".*claude-(?:3|(?:haiku|sonnet)-4|opus-4(?:-[0-6]|-20\d+|$))[^\[]*"
    short_window = (When(["CLAUDE_CODE_DISABLE_1M_CONTEXT"]), When(model, older))
    no_bundled = When(["CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", *setting("disableBundledSkills")])
    bundled = {"dataviz": 1436, "update-config": 690, "keybindings-help": 228, "code-review": 1060, "simplify": 176}
    bundled |= {"fewer-permission-prompts": 163, "loop": 336, "claude-api": 1170, "workflow-authoring": 230, "run": 361}
    whole = ToolList(
        tool='{{"name":"mcp__{server}__{tool}","description":"{description}","input_schema":{schema}}}',
        server="## {server}\n{instructions}\n\n",
        longest_description=4096,
        longest_instructions=4096,
    )
    skills = SkillList(
        entry="- {name}{alias}: {description}\n",
        bare_entry="- {name}{alias}\n",
        alias=" ({})",
        frame_chars=Number(64),
        descriptions=Descriptions(
            name_only=When(setting("skillOverrides"), "name-only"),
            appended={"when_to_use": " - "},
            falls_back_to_body=True,
            blanks=r"[\t\r\n]+",
            escapes={"<": "&lt;", ">": "&gt;"},
            escapes_before_cut=True,
            longest=Number(1536, setting("skillListingMaxDescChars")),
            unit=Unit.UTF16,
            ellipsis="\u2026",
        ),
        budget=Budget(
            Unit.COLUMNS,
            Overflow.DROP_DESCRIPTIONS,
            # The window in tokens, the characters in a token, and the list's share.
            factors=[
                Number(1_000_000, cases=[(condition, 200_000) for condition in short_window]),
                Number(3, cases=[(When(model, older + r"(?:\[1m\])?"), 4)]),
                Number(0.01, setting("skillListingBudgetFraction"), most=1),
            ],
            size=Number(0, ["SLASH_COMMAND_TOOL_CHAR_BUDGET"]),
            spare=1,
            usage=Usage(_STATE.at("skillUsage"), "usageCount", "lastUsedAt", half_life_days=7, least_weight=0.1),
        ),
        order=[[origin] for origin in Origin],
        built_in=[
            *(BuiltInSkill(name, chars, no_bundled, is_protected=True) for name, chars in bundled.items()),
            BuiltInSkill("plugin-authoring", 255, is_protected=True),
            BuiltInSkill("init", 59, no_bundled),
            BuiltInSkill("security-review", 71, no_bundled),
        ],
        waits_for_key="paths",
    )
    names = whole._replace(tool="mcp__{server}__{tool}\n")
    return Listing(skills, whole, Deferral(names, When(["ENABLE_TOOL_SEARCH"], IS_OFF), "alwaysLoad"))


SPEC = AgentSpec(
    name="claude",
    title="Claude Code",
    listing=_listing,
    formats={"servers": JSON, "settings": JSON},
    plugins=_PLUGINS,
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills"),
        project=SkillRoots(".claude/skills"),
        load_checks=(),  # it loads a skill even without a name or a description
        skipped_folders="synced",
        named_by_folder=True,
        denials=[file.at("permissions", "deny") for file in _ALL_SETTINGS],
        denial_pattern=r"Skill(?:\(/?(.+?)(?:[ :]\*)?\))?",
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
        team_file_covers_subfolders=True,
        opened_projects=_STATE.at("projects"),
        tool_denials=ToolDenials(
            item="mcp__{server}__{tool}", places=[file.at("permissions", "deny") for file in _ALL_SETTINGS]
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
        falls_back_to_sse=True,
        headers_helper_key="headersHelper",
        sign_in=SignIn(
            "claude mcp login {name}",
            client_id=("oauth", "clientId"),
            scopes=("oauth", "scopes"),
            scopes_are_one_text=True,
            callback_port=("oauth", "callbackPort"),
            expands_references=False,
            token_file=f"{_HOME}/.credentials.json",
            token_keys=("mcpOAuth",),
        ),
        remote_keys=("headersHelper", "oauth"),
        url_needs_type=True,
        has_cwd=False,
        timeout_key="timeout",
        shortest_timeout=1,
        reserved_names=("workspace", "computer-use", "claude-in-chrome"),
        needed_keys=("headersHelper",),
        settings=("headersHelper", "alwaysLoad"),
    ),
    environment=Environment(settings=[file.at("env") for file in _ALL_SETTINGS]),
)
