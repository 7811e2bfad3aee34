"""Cline's command line. It expands nothing, and has the same servers in every folder."""

from reconciler.agents.spec import (
    THE_NAME,
    THE_PLUGIN,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    EntryMerging,
    Environment,
    Packages,
    PluginSupport,
    SameName,
    ServerPlaces,
    Shape,
    SignIn,
    SkillRoots,
    SkillSupport,
)
from reconciler.core.servers import Http
from reconciler.core.skills import OFF, ON, LoadCheck
from reconciler.formats.documents import Syntax

_HOME = "${CLINE_DIR:-~/.cline}"


def _settings(name: str, variable: str) -> ConfigFile:
    moved_to = (f"${{{variable}}}", f"${{CLINE_DATA_DIR}}/settings/{name}")
    return ConfigFile("servers", f"{_HOME}/data/settings/{name}", moved_to=moved_to)


_SERVERS = _settings("cline_mcp_settings.json", "CLINE_MCP_SETTINGS_PATH")
_SETTINGS = _settings("global-settings.json", "CLINE_GLOBAL_SETTINGS_PATH")
_PLUGINS = PluginSupport(
    "~/.agents/plugins",
    manifests=(),
    reads_portable=True,
    portable_skills_are_strict=True,
    packages=Packages(
        user=[f"{_HOME}/plugins", "~/Documents/Cline/Plugins"],
        project=".cline/plugins",
        key=("cline", "plugins"),
        inner_folder="package",
        disabled=_SETTINGS.at("disabledPlugins"),
        module_in_entry=("metadata", "pluginPath"),
    ),
    disabled=_SETTINGS.at("disabledAgentPlugins"),
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    server_name=f"{THE_PLUGIN}.{THE_NAME}",
)


def _listing() -> object:
    from reconciler.agents.listing import Descriptions, Listing, Number, SkillList, ToolList

    skills = SkillList(bare_entry="{name}, ", frame_chars=Number(18), descriptions=Descriptions(omitted=True))
    tool = '{{"type":"function","function":{{"name":"{server}__{tool}","description":"{description}",'
    return Listing(skills, ToolList(tool + '"parameters":{schema}}}}}', server="", dropped_keywords=("$schema",)))


SPEC = AgentSpec(
    name="cline",
    title="Cline",
    listing=_listing,
    formats={"servers": Syntax(allows_bom=False)},
    reads_only_the_top=True,
    own_files=r"cline_mcp_settings\.json$",
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/skills", stronger=["~/.agents/skills"]),
        project=SkillRoots(
            ".cline/skills", stronger=[".agents/skills", ".claude/skills"], weaker=[".clinerules/skills"]
        ),
        load_checks=(LoadCheck.STRICT_YAML, LoadCheck.NO_REPEATED_KEY),
        same_name=SameName.GLOBAL_WINS,
        obeys=OFF,
        off_key="disabled",
        states=(ON, OFF),
    ),
    servers=ServerPlaces(user=_SERVERS.at("mcpServers"), project=None, merging=EntryMerging.NONE),
    plugins=_PLUGINS,
    entries=EntryFormat(
        types={Http: "http"},
        shape=Shape(
            nested_under="transport",
            type_keys=("type", "transportType"),
            type_names={"http": "streamableHttp"},
            untyped_url_is_sse=True,
        ),
        has_sse=True,
        sign_in=SignIn(
            "cline mcp, and choose Authorize OAuth for {name}",
            client_id=("oauthClient", "clientId"),
            client_secret=("oauthClient", "clientSecret"),
            expands_references=False,
            token_file=_SERVERS,
            token_keys=("mcpServers",),
            token_in_record=("oauth", "tokens"),
        ),
        remote_keys=("oauthClient",),
        splits_arguments_on_windows=True,
        timeout_key="timeout",
        timeout_in_seconds=True,
        shortest_timeout=1,
        off=("disabled", True),
        settings=("oauthClient",),
        approvals=("oauth", "autoApprove", "alwaysAllow", "metadata"),
    ),
    environment=Environment(passes_all=True),
)
