"""Gemini CLI."""

from reconciler.agents.spec import (
    LISTED,
    THE_LOWERCASE_NAME,
    THE_NAME,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    Environment,
    PluginSupport,
    References,
    ServerPlaces,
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

SPEC = AgentSpec(
    name="gemini",
    title="Gemini CLI",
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
        team_paths=TeamPaths(project="."),  # it reads a project's file only when it works in that very folder
    ),
    entries=EntryFormat(
        references=References(
            pattern=rf"\$(?:({NAME})|\{{({NAME})(?::-([^}}]*))?\}})",
            plain="${{{name}}}",
            with_default="${{{name}:-{default}}}",
            expands=r"\$[\w{]",
            expanded_twice_in=("env", "headers"),
        ),
        types={Http: "http"},
        aliases={"httpUrl": "url"},
        timeout_key="timeout",
        dropped_env=r"PYTHONPATH|NODE_OPTIONS|NODE_PATH|(?:LD|DYLD)_\w+|CLASSPATH|JAVA_TOOL_OPTIONS|ENV",
        settings=("includeTools", "excludeTools", "tcp"),
    ),
    environment=Environment(file=f"{_HOME}/.gemini/.env", withholds="TOKEN|SECRET|PASSWORD|KEY"),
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
