"""GitHub Copilot CLI. VS Code reads its global files and its skills too."""

from reconciler.agents.spec import (
    LISTED,
    THE_FULL_NAME,
    THE_NAME,
    THE_PLUGIN,
    THE_SHORT_NAME,
    AgentSpec,
    Ascent,
    BorrowedMap,
    ConfigFile,
    EntryFormat,
    Environment,
    InstalledList,
    LocalMarkets,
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
from reconciler.core.references import NAME
from reconciler.core.servers import Http, Stdio
from reconciler.core.skills import LoadCheck
from reconciler.formats.documents import JSON, Syntax
from reconciler.formats.tree import ITEM

_HOME = "${COPILOT_HOME:-~/.copilot}"
_SETTINGS = ConfigFile("settings", f"{_HOME}/settings.json")
_PERSONAL, _TEAM = (ConfigFile("settings", f".github/copilot/{name}.json") for name in ("settings.local", "settings"))
_LENIENT = Syntax(comments=True, trailing_commas=True)


def _listed(file: ConfigFile, key: str, name: str = THE_NAME) -> Switch:
    return Switch(file.at(key, ITEM, name), LISTED, personal=file == _PERSONAL)


_SERVER_SWITCHES = Switches(
    user=[_listed(_SETTINGS, "disabledMcpServers")],
    project=[_listed(file, "disabledMcpServers") for file in (_PERSONAL, _TEAM)],
)
_DESCRIBED_IN = (".plugin/", "", ".github/plugin/", ".claude-plugin/")
_PLUGINS = PluginSupport(
    f"{_HOME}/installed-plugins",
    manifests=[f"{folder}plugin.json" for folder in _DESCRIBED_IN],
    reads_portable=True,
    records=InstalledList(
        ConfigFile("settings", f"{_HOME}/config.json").at("installedPlugins"),
        id_key="name",
        folder_key="cache_path",
        market_key="marketplace",
    ),
    local_markets=LocalMarkets(
        _SETTINGS.at("extraKnownMarketplaces"), [f"{folder}marketplace.json" for folder in _DESCRIBED_IN]
    ),
    enabled=[file.at("enabledPlugins", THE_PLUGIN) for file in (_PERSONAL, _TEAM, _SETTINGS)],
    usual_skills=["skills", "."],
    usual_servers=[".mcp.json", ".github/mcp.json"],
    usual_servers_win=True,
    shared_skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    servers_win=True,
    skill_switches=Switches(
        user=[_listed(_SETTINGS, "disabledSkills", name) for name in (THE_FULL_NAME, THE_SHORT_NAME)]
    ),
    server_switches=_SERVER_SWITCHES,
)


def _listing() -> object:
    from reconciler.agents.listing import (
        Budget,
        BuiltInSkill,
        Descriptions,
        Listing,
        Number,
        Origin,
        Overflow,
        SkillList,
        ToolList,
        Unit,
    )

    escapes = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
    skills = SkillList(
        entry="<skill>\n  <name>{name}</name>\n  <description>{description}</description>\n"
        "  <location>user</location>\n</skill>\n",
        bare_entry="{name}, ",
        frame_chars=Number(38),
        descriptions=Descriptions(falls_back_to_body=True, escapes=escapes),
        budget=Budget(Unit.UTF16, Overflow.NAME_THE_REST, [Number(15_000)], size=Number(0, ["SKILL_CHAR_BUDGET"])),
        order=[[origin] for origin in (Origin.PROJECT, Origin.USER, Origin.PLUGIN, Origin.BUILT_IN)],
        built_in=[BuiltInSkill("customize-cloud-agent", 332), BuiltInSkill("github-pr-media", 219)],
    )
    tool = '{{"type":"function","function":{{"name":"{server}-{tool}","description":"{description}","parameters":{schema}}}}}'
    return Listing(skills, ToolList(tool, server=""))


SPEC = AgentSpec(
    name="copilot",
    title="Copilot CLI",
    listing=_listing,
    # A comment in a project's file silently drops its servers.
    formats={"servers": _LENIENT, "settings": _LENIENT, "project": JSON},
    own_files=r"(?:^|[/\\])mcp-config\.json$|[/\\]\.github[/\\]mcp\.json$",
    ascent=Ascent.IN_GIT,
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills", weaker=["~/.agents/skills"], unless={"~/.agents/skills": ["COPILOT_HOME"]}),
        project=SkillRoots(
            ".github/skills", weaker=[".agents/skills", ".claude/skills"], not_in_home=[".claude/skills"]
        ),
        depth=6,
        skipped_folders=r"\..*",
        longest_name=64,
        longest_description=1024,
        load_checks=(LoadCheck.HAS_FRONTMATTER, LoadCheck.STRICT_YAML, LoadCheck.NO_REPEATED_KEY),
        # A project has this list too, but the model is still offered what is on it.
        switches=Switches(user=[_listed(_SETTINGS, "disabledSkills")]),
        hides_by_stub=True,
    ),
    servers=ServerPlaces(
        user=ConfigFile("servers", f"{_HOME}/mcp-config.json").at("mcpServers"),
        project=ConfigFile("project", ".github/mcp.json").at("mcpServers"),
        borrowed=BorrowedMap(ConfigFile("project", ".mcp.json").at("mcpServers"), replaces_own=True),
        global_wins_in_subfolders=True,
        switches_only_at_the_top=True,
        switches=_SERVER_SWITCHES,
    ),
    plugins=_PLUGINS,
    entries=EntryFormat(
        references=References(
            pattern=rf"\$(?:({NAME})|\{{({NAME})(?::-([^}}]*))?\}})",
            plain="${{{name}}}",
            with_default="${{{name}:-{default}}}",
            expands=r"\$[A-Za-z_{]",
        ),
        types={Stdio: "stdio", Http: "http"},
        shape=Shape(other_type_names={"local": "stdio"}, defaults={"tools": ["*"]}),
        has_sse=True,
        sign_in=SignIn("/mcp auth {name}, inside a session", client_id=("oauthClientId",), expands_references=False),
        allowed_tools_key="tools",
        remote_keys=("oauthClientId", "oauthPublicClient", "oauthGrantType"),
        timeout_key="timeout",
        also_off=("disabled", True),
        settings=("tools", "oauthClientId"),
    ),
    environment=Environment(
        hides=(
            *("GITHUB_TOKEN", "GITHUB_PERSONAL_ACCESS_TOKEN", "GITHUB_MCP_SERVER_TOKEN", "GITHUB_COPILOT_GITHUB_TOKEN"),
            *("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL", "ANTHROPIC_API_KEY"),
            *("OPENAI_API_KEY", "OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_API_ENDPOINT"),
        )
    ),
)
