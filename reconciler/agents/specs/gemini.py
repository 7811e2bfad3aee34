"""Gemini CLI."""

from reconciler.agents.spec import (
    LISTED,
    THE_LOWERCASE_NAME,
    THE_NAME,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    Environment,
    FolderTrust,
    PluginSupport,
    References,
    ServerFilter,
    ServerPlaces,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
    TeamPaths,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Http
from reconciler.core.skills import OFF, ON, LoadCheck
from reconciler.formats.documents import JSON, Syntax
from reconciler.formats.tree import ITEM

_HOME = "${GEMINI_CLI_HOME:-~}"
_USER = ConfigFile("settings", f"{_HOME}/.gemini/settings.json")
_PROJECT = ConfigFile("settings", ".gemini/settings.json")
_ENABLEMENT = ConfigFile("enablement", f"{_HOME}/.gemini/mcp-server-enablement.json")


def _listing() -> object:
    from reconciler.agents.listing import IS_OFF, BuiltInSkill, Listing, Number, SkillList, ToolList, When

    xml = "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
    xml += "    <location>{file}</location>\n  </skill>\n"
    entry = xml + "'{name}', " + '"{name}",'  # its tool for skills names each one twice more
    skills = SkillList(
        entry,
        bare_entry=entry.replace("{description}", ""),
        frame_chars=Number(239),
        built_in=[BuiltInSkill("skill-creator", 230), BuiltInSkill("antigravity-support", 273)],
        built_in_root="/usr/local/lib/node_modules/@google/gemini-cli/bundle/builtin",  # a likely length
        unless=When([file.at("skills", "enabled") for file in (_PROJECT, _USER)], IS_OFF),
    )
    tools = ToolList(
        # It gives every tool one more parameter.
        tool='{{"name":"mcp_{server}_{tool}","description":"{description}","parametersJsonSchema":{schema}}}'
        + " " * 260,
        server="The following are instructions provided by the tool server '{server}':\n"
        "---[start of server instructions]---\n{instructions}\n---[end of server instructions]---\n",
    )
    return Listing(skills, tools)


SPEC = AgentSpec(
    name="gemini",
    title="Gemini CLI",
    listing=_listing,
    formats={"settings": Syntax(comments=True, allows_bom=False), "enablement": JSON},
    project_is_repository=False,
    own_files=r"(?:[/\\]\.gemini[/\\]|gemini)[^/\\]*\.json$",
    skills=SkillSupport(
        user=SkillRoots(f"{_HOME}/.gemini/skills", stronger=[f"{_HOME}/.agents/skills"]),
        project=SkillRoots(".gemini/skills", stronger=[".agents/skills"]),
        skipped_folders=r"\..*|node_modules",
        name_edit=(r'[:\\/<>*?"|]', "-"),
        load_checks=(LoadCheck.HAS_FRONTMATTER, LoadCheck.HAS_NAME_KEY, LoadCheck.HAS_DESCRIPTION_KEY),
        obeys=OFF,
        states=(ON, OFF),
        switches=Switches(
            user=[Switch(_USER.at("skills", "disabled", ITEM, THE_NAME), LISTED)],
            project=[Switch(_PROJECT.at("skills", "disabled", ITEM, THE_NAME), LISTED)],
        ),
    ),
    servers=ServerPlaces(
        user=_USER.at("mcpServers"),
        project=_PROJECT.at("mcpServers"),
        switches=Switches(
            user=[
                Switch(_USER.at("mcp", "excluded", ITEM, THE_NAME), LISTED),
                Switch(_ENABLEMENT.at(THE_LOWERCASE_NAME, "enabled"), {ON: True, OFF: False}),
            ],
            project=[Switch(_PROJECT.at("mcp", "excluded", ITEM, THE_NAME), LISTED)],
        ),
        filters=[ServerFilter(file.at("mcp", "allowed"), allows=True) for file in (_USER, _PROJECT)],
        folder_trust=FolderTrust(
            ConfigFile("settings", f"{_HOME}/.gemini/trustedFolders.json").at(),
            distrusted="DO_NOT_TRUST",
            for_the_parent="TRUST_PARENT",
            enabled=_USER.at("security", "folderTrust", "enabled"),
            variable="GEMINI_CLI_TRUST_WORKSPACE",
        ),
        team_paths=TeamPaths(project="."),  # it reads a project's file only when it works in that very folder
    ),
    entries=EntryFormat(
        needed_keys=("authProviderType", "targetAudience", "targetServiceAccount"),
        references=References(
            pattern=rf"\$(?:({NAME})|\{{({NAME})(?::-([^}}]*))?\}})",
            plain="${{{name}}}",
            with_default="${{{name}:-{default}}}",
            expands=r"\$[\w{]",
            expanded_twice_in=("env", "headers"),
        ),
        types={Http: "http"},
        has_sse=True,
        sign_in=SignIn(
            "/mcp auth {name}, inside a session",
            client_id=("oauth", "clientId"),
            client_secret=("oauth", "clientSecret"),
            scopes=("oauth", "scopes"),
            callback_port=("oauth", "redirectUri"),
            callback_address="http://localhost:{port}/oauth/callback",
            switch=("oauth", "enabled"),
            token_file=f"{_HOME}/.gemini/mcp-oauth-tokens.json",
        ),
        allowed_tools_key="includeTools",
        denied_tools_key="excludeTools",
        remote_keys=("oauth", "authProviderType", "targetAudience", "targetServiceAccount"),
        remote_defaults={"authProviderType": "dynamic_discovery"},
        aliases={"httpUrl": "url"},
        timeout_key="timeout",
        dropped_env=r"(?i)(?:LD|DYLD)_\w+|(?:BASH_)?ENV|CLASSPATH|_?JAVA(?:_TOOL)?_OPTIONS|PYTHON(?:PATH|STARTUP)"
        r"|(?:_FORCE_)?NODE_(?:OPTIONS|PATH|CLI_FLAGS)|ELECTRON_RUN_AS_NODE|(?:RUBY|PERL5)(?:OPT|LIB|DB)"
        r"|DOTNET_STARTUP_HOOKS|CORECLR_(?:PROFILER_PATH|ENABLE_PROFILING)",
        settings=("includeTools", "excludeTools", "tcp"),
    ),
    environment=Environment(
        file=f"{_HOME}/.gemini/.env",
        nearest_files=(".gemini/.env", ".env"),
        withholds="TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT"
        "|^(?:(?:AZURE_)?CLIENT_ID|DB_URI|DATABASE_URL|CONNECTION_STRING|AWS_DEFAULT_REGION|AZURE_TENANT_ID"
        "|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|GOOGLE_CLOUD_(?:PROJECT|ACCOUNT)|FIREBASE_PROJECT_ID)$",
    ),
)
assert SPEC.servers
SPEC = SPEC._replace(
    plugins=PluginSupport(
        f"{_HOME}/.gemini/extensions",
        manifests=["gemini-extension.json"],
        link_file=".gemini-extension-install.json",
        folder_rules="extension-enablement.json",
        skill_switches=SPEC.skills.switches,
        server_switches=SPEC.servers.switches,
    )
)
