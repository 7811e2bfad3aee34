"""Qwen Code."""

from reconciler.agents.spec import (
    LISTED,
    THE_NAME,
    THE_PLUGIN,
    THE_SHORT_NAME,
    AgentSpec,
    BorrowedMap,
    ConfigFile,
    EntryFormat,
    Environment,
    PluginSupport,
    References,
    ServerFilter,
    ServerPlaces,
    Shape,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
    TeamPaths,
    ToolDenials,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Http
from reconciler.core.skills import LoadCheck
from reconciler.formats.documents import Syntax
from reconciler.formats.tree import ITEM

_HOME = "${QWEN_HOME:-~/.qwen}"
_USER = ConfigFile("settings", f"{_HOME}/settings.json")
_PROJECT = ConfigFile("settings", ".qwen/settings.json")
_FILES = (_USER, _PROJECT)
_DENIALS = (("permissions", "deny"), ("tools", "exclude"))


def _lists(*keys: str, names: tuple[str, ...] = (THE_NAME,)) -> Switches:
    return Switches(*([Switch(file.at(*keys, ITEM, name), LISTED) for name in names] for file in _FILES))


_EXCLUDED = _lists("mcp", "excluded")
_PREFERENCES = ConfigFile("settings", f"{_HOME}/extensions/extension-preferences.json")
_PLUGINS = PluginSupport(
    f"{_HOME}/extensions",
    manifests=["qwen-extension.json"],
    reads_portable=True,
    portable_skills_are_strict=True,
    link_file=".qwen-extension-install.json",
    folder_rules="extension-enablement.json",
    skills_key=None,
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    skill_switches=_lists("skills", "disabled", names=(THE_NAME, THE_SHORT_NAME)),
    server_switches=_EXCLUDED._replace(
        user=[*_EXCLUDED.user, Switch(_PREFERENCES.at("disabledMcpServers", THE_PLUGIN, ITEM, THE_NAME), LISTED)]
    ),
    obeys_filters=True,
)


def _listing() -> object:
    from reconciler.agents.listing import (
        Budget,
        BuiltInSkill,
        Descriptions,
        Listing,
        Number,
        Overflow,
        SkillList,
        ToolList,
        Unit,
    )

    bundled = {"batch": 202, "browser-use": 98, "computer-use": 170, "dataviz": 273, "extension-creator": 425}
    bundled |= {"goal-draft": 514, "loop": 248, "new-app": 295, "qc-helper": 333, "review": 676, "simplify": 297}
    bundled |= {"stuck": 223, "workflow-authoring": 293, "workflow-creator": 219}
    entry = "<skill>\n<name>\n{name}\n</name>\n<description>\n{description} (user)\n</description>\n"
    entry += "<location>\nuser\n</location>\n</skill>\n"
    escapes = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
    skills = SkillList(
        entry,
        bare_entry=entry.replace("{description}", ""),
        frame_chars=Number(243),
        # It joins them with a dash. The line break is as long, and goes with the later lines as the dash does.
        descriptions=Descriptions(appended={"when_to_use": "\n- "}, escapes=escapes),
        budget=Budget(Unit.UTF16, Overflow.FIRST_LINES, [Number(8000)]),
        built_in=[BuiltInSkill(name, chars + 6) for name, chars in bundled.items()],  # `bundled` for `user`, twice
    )
    tools = ToolList(
        tool='- "mcp__{server}__{tool}": "{description}"\n',
        server="#### {server}\n### {server}\n{instructions}\n",
        bare_server="#### {server}\n",
        longest_description=160,
        only_first_line=True,
    )
    return Listing(skills, tools)


_ENTRIES = EntryFormat(
    needed_keys=("authProviderType", "targetAudience", "targetServiceAccount"),
    # The last group stands for the default, which it does not have.
    references=References(pattern=rf"\$(?:({NAME})|\{{({NAME})\}})((?!))?", plain="${{{name}}}", expands=r"\$[\w{]"),
    types={Http: "http"},
    shape=Shape(type_keys=(), untyped_url_is_sse=True, http_url_key="httpUrl"),
    has_sse=True,
    sign_in=SignIn(
        "/mcp inside a session, and choose {name}",
        client_id=("oauth", "clientId"),
        client_secret=("oauth", "clientSecret"),
        scopes=("oauth", "scopes"),
        callback_port=("oauth", "redirectUri"),
        callback_address="http://localhost:{port}/oauth/callback",
        switch=("oauth", "enabled"),
        token_file=f"{_HOME}/mcp-oauth-tokens.json",
    ),
    allowed_tools_key="includeTools",
    denied_tools_key="excludeTools",
    remote_keys=("oauth", "authProviderType", "targetAudience", "targetServiceAccount"),
    remote_defaults={"authProviderType": "dynamic_discovery"},
    timeout_key="timeout",
    settings=("includeTools", "excludeTools", "tcp"),
)

SPEC = AgentSpec(
    name="qwen",
    title="Qwen Code",
    listing=_listing,
    formats={"settings": Syntax(comments=True)},
    project_is_repository=False,
    own_files=r"(?:[/\\]\.qwen[/\\]|qwen)[^/\\]*\.json$",
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills", weaker=["~/.agents/skills"]),
        project=SkillRoots(".qwen/skills", weaker=[".agents/skills"]),
        load_checks=(LoadCheck.HAS_FRONTMATTER, LoadCheck.HAS_NAME_KEY, LoadCheck.HAS_DESCRIPTION_KEY),
        name_pattern=r"[\w:.-]+",
        switches=_lists("skills", "disabled"),
    ),
    servers=ServerPlaces(
        user=_USER.at("mcpServers"),
        project=_PROJECT.at("mcpServers"),
        borrowed=BorrowedMap(
            ConfigFile("settings", ".mcp.json").at("mcpServers"),
            # There it heeds `type`, and expands nothing.
            _ENTRIES._replace(references=References(), shape=Shape(untyped_url_is_sse=True, http_url_key="httpUrl")),
        ),
        switches=_EXCLUDED,
        filters=[
            *(ServerFilter(file.at("mcp", "excluded"), has_globs=True, only_globs=True) for file in _FILES),
            *(ServerFilter(file.at("mcp", "allowed"), allows=True, has_globs=True, adds_up=True) for file in _FILES),
        ],
        tool_denials=ToolDenials(
            item="mcp__{server}__{tool}",
            places=[file.at(*keys) for file in _FILES for keys in _DENIALS],
            wildcards=r"\*$",
            still_offered=True,
        ),
        team_paths=TeamPaths(project="."),  # it reads a project's file only when it works in that very folder
    ),
    plugins=_PLUGINS,
    entries=_ENTRIES,
    environment=Environment(file=f"{_HOME}/.env", nearest_files=(".qwen/.env", ".env"), passes_all=True),
)
