"""GitHub Copilot CLI. VS Code reads its global files and its skills too."""

from reconciler.agents.spec import (
    LISTED,
    THE_NAME,
    AgentSpec,
    Ascent,
    BorrowedMap,
    ConfigFile,
    EntryFormat,
    Environment,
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
_LENIENT = Syntax(comments=True, trailing_commas=True)


def _server_switch(path: str, *, personal: bool = False) -> Switch:
    return Switch(ConfigFile("settings", path).at("disabledMcpServers", ITEM, THE_NAME), LISTED, personal=personal)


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
        switches=Switches(user=[Switch(_SETTINGS.at("disabledSkills", ITEM, THE_NAME), LISTED)]),
        hides_by_stub=True,
    ),
    servers=ServerPlaces(
        user=ConfigFile("servers", f"{_HOME}/mcp-config.json").at("mcpServers"),
        project=ConfigFile("project", ".github/mcp.json").at("mcpServers"),
        borrowed=BorrowedMap(ConfigFile("project", ".mcp.json").at("mcpServers"), replaces_own=True),
        global_wins_in_subfolders=True,
        switches_only_at_the_top=True,
        switches=Switches(
            user=[_server_switch(_SETTINGS.path)],
            project=[
                _server_switch(".github/copilot/settings.local.json", personal=True),
                _server_switch(".github/copilot/settings.json"),
            ],
        ),
    ),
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
