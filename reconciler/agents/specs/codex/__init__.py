"""Codex. It expands nothing, and one invalid entry stops its whole configuration from loading."""

from reconciler.agents.agent import OwnCode
from reconciler.agents.spec import (
    THE_NAME,
    THE_PLUGIN,
    THE_SKILL_FILE,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    EntryMerging,
    Environment,
    PluginSupport,
    SameName,
    ServerPlaces,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
)
from reconciler.agents.specs.codex.dialect import CodexDialect
from reconciler.agents.specs.codex.servers import CodexServers
from reconciler.agents.specs.codex.skills import CodexSkills
from reconciler.core.skills import OFF, ON, USER_ONLY, LoadCheck
from reconciler.formats.documents import TOML
from reconciler.formats.tree import ITEM

_HOME = "${CODEX_HOME:-~/.codex}"
_USER = ConfigFile("config", f"{_HOME}/config.toml")


def _skill_switch(key: str, placeholder: str) -> Switch:
    values = {state: {key: placeholder, "enabled": state == ON} for state in (ON, OFF)}
    return Switch(_USER.at("skills", "config", ITEM, placeholder), values)


def _plugin_server_switch(file: ConfigFile) -> list[Switch]:
    place = file.at("plugins", THE_PLUGIN, "mcp_servers", THE_NAME, "enabled")
    return [Switch(place, {ON: True, OFF: False}, overrides_wider=True)]


_PROJECT = ConfigFile("config", ".codex/config.toml")
_PLUGINS = PluginSupport(
    f"{_HOME}/plugins/cache",
    manifests=[".codex-plugin/plugin.json", ".claude-plugin/plugin.json"],
    by_market=True,
    enabled=[file.at("plugins", THE_PLUGIN, "enabled") for file in (_PROJECT, _USER)],
    all_enabled=_USER.at("features", "plugins"),
    usual_servers=[".mcp.json"],
    skill_name=f"{THE_PLUGIN}:{THE_NAME}",
    # By name first, since the path changes with the plugin's version.
    skill_switches=Switches(user=[_skill_switch("name", THE_NAME), _skill_switch("path", THE_SKILL_FILE)]),
    server_switches=Switches(user=_plugin_server_switch(_USER), project=_plugin_server_switch(_PROJECT)),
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
        When,
    )

    def setting(*keys: str) -> Sources:
        return [file.at(*keys) for file in (_PROJECT, _USER)]

    model = setting("model")
    windows = [(When(model, r"gpt-6\.[12]-(?:sol|terra)"), 500_000), (When(model, "gpt-daybreak-red.*"), 372_000)]
    built_in = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
    no_bundled = When(setting("skills", "bundled", "enabled"), IS_OFF)
    skills = SkillList(
        entry="- {name}: {description} (file: r0/{file_in_root})\n",
        bare_entry="- {name}: (file: r0/{file_in_root})\n",
        root_entry="- `r0` = `{root}`\n",
        frame_chars=Number(339, cases=[(When(model, r"gpt-5\.5"), 2872)]),
        descriptions=Descriptions(
            omitted=True,
            omitted_unless=When(setting("features", "omit_skill_descriptions"), IS_OFF),
            blanks=r"\s+",
            longest=Number(1024),
        ),
        budget=Budget(
            Unit.TOKENS,
            Overflow.SHORTEN_THEN_DROP,
            factors=[Number(272_000, setting("model_context_window"), windows, most=872_000), Number(0.02)],
            size=Number(0, setting("skills", "max_context_tokens"), most=10_000),
            free_root_chars=142,
        ),
        order=[[Origin.BUILT_IN], [Origin.PROJECT], [Origin.USER, Origin.PLUGIN]],
        built_in=[BuiltInSkill(name, chars, no_bundled) for name, chars in built_in.items()],
        built_in_root=f"{_HOME}/skills/.system",
        unless=When(setting("skills", "include_instructions"), IS_OFF),
    )
    namespace = '{{"type":"namespace","name":"mcp__{server}","description":"{instructions}","tools":[]}}'
    whole = ToolList(
        tool='{{"type":"function","name":"{tool}","description":"{description}","strict":false,"parameters":{schema}}},',
        server=namespace,
        bare_server=namespace.replace("{instructions}", "Tools in the mcp__{server} namespace."),
        schema_keywords=("type", "description", "enum", "const", "required", "minItems", "$ref"),
    )
    one_line = ToolList("", "- mcp__{server}: {instructions}\n", "- mcp__{server}\n", longest_instructions=250)
    is_unknown_model = When(model, r"(?!gpt-(?:5\.[56]|6|daybreak)).+")
    return Listing(skills, whole, Deferral(one_line, unless=is_unknown_model))


SPEC = AgentSpec(
    name="codex",
    title="Codex",
    listing=_listing,
    formats={"config": TOML},
    own_files=r"\.toml$",
    plugins=_PLUGINS,
    skills=SkillSupport(
        # A skill in .agents/skills would reach three other agents as well.
        user=SkillRoots(f"{_HOME}/skills", weaker=["~/.agents/skills"]),
        project=SkillRoots(".codex/skills", weaker=[".agents/skills"]),
        depth=6,
        skipped_folders=r"\..*",
        longest_name=64,
        name_edit=(r"\s+", " "),
        load_checks=(
            *(LoadCheck.HAS_FRONTMATTER, LoadCheck.UTF8, LoadCheck.NEARLY_YAML, LoadCheck.DESCRIPTION_IS_TEXT),
            *(LoadCheck.METADATA_IS_MAP, LoadCheck.NO_BOM, LoadCheck.FILE_IS_NO_LINK),
        ),
        same_name=SameName.LISTS_BOTH,
        obeys=OFF,
        states=(ON, OFF, USER_ONLY),
        switches=Switches(
            user=[_skill_switch("path", THE_SKILL_FILE), _skill_switch("name", THE_NAME)],
            # It ignores skills.config in a project's file, but the user's can name a skill that lies in the project.
            project=[_skill_switch("path", THE_SKILL_FILE)],
        ),
    ),
    servers=ServerPlaces(
        opened_projects=_USER.at("projects"),
        user=_USER.at("mcp_servers"),
        project=ConfigFile("config", ".codex/config.toml").at("mcp_servers"),
        merging=EntryMerging.KEY_BY_KEY,
    ),
    entries=EntryFormat(
        needed_keys=(r"http_headers_helper\w*",),
        sign_in=SignIn(
            "codex mcp login {name}",
            client_id=("oauth", "client_id"),
            client_secret=("oauth", "client_secret"),
            scopes=("scopes",),
            callback_port=("oauth", "callback_port"),
            expands_references=False,
            token_file=f"{_HOME}/.credentials.json",
        ),
        headers_helper_key="http_headers_helper",
        allowed_tools_key="enabled_tools",
        denied_tools_key="disabled_tools",
        remote_keys=(
            *("url", "http_headers", "env_http_headers", "bearer_token_env_var", "oauth", "oauth_resource", "auth"),
            *("http_headers_helper", "http_headers_helper_env_vars"),
        ),
        timeout_key="tool_timeout_sec",
        timeout_in_seconds=True,
        off=("enabled", False),
        name_pattern=r"[A-Za-z0-9_:@/.-]+",
        settings=(
            *("env_vars", "http_headers", "env_http_headers", "http_headers_helper"),
            *("bearer_token", "bearer_token_env_var", "enabled_tools", "disabled_tools"),
            *("startup_timeout_sec", "startup_timeout_ms", "required"),
            "supports_parallel_tool_calls",
        ),
        approvals=("tools",),
    ),
    environment=Environment(
        file=f"{_HOME}/.env",
        passes_only=(
            *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"),
            *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
        ),
        passes_only_on_windows=(
            *("PATH", "PATHEXT", "SHELL", "COMSPEC", "SYSTEMROOT", "WINDIR", "SYSTEMDRIVE", "POWERSHELL", "PWSH"),
            *("USERNAME", "USERDOMAIN", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "APPDATA"),
            *("PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA", "TEMP", "TMP", "TMPDIR"),
        ),
    ),
)
CODE = OwnCode(skills=CodexSkills, servers=CodexServers, dialect=CodexDialect)
