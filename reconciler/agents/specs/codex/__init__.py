"""Codex. It expands nothing, and one invalid entry stops its whole configuration from loading."""

from reconciler.agents.agent import OwnCode
from reconciler.agents.spec import (
    THE_NAME,
    THE_SKILL_FILE,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    Environment,
    LoadCheck,
    SameName,
    ServerPlaces,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
    TeamPaths,
)
from reconciler.agents.specs.codex.dialect import CodexDialect
from reconciler.agents.specs.codex.servers import CodexServers
from reconciler.agents.specs.codex.skills import CodexSkills
from reconciler.core.skills import OFF, ON, USER_ONLY
from reconciler.formats.documents import JSON, TOML
from reconciler.formats.tree import ITEM

_HOME = "${CODEX_HOME:-~/.codex}"
_USER = ConfigFile("config", f"{_HOME}/config.toml")


def _skill_switch(key: str, placeholder: str) -> Switch:
    values = {state: {key: placeholder, "enabled": state == ON} for state in (ON, OFF)}
    return Switch(_USER.at("skills", "config", ITEM, placeholder), values)


SPEC = AgentSpec(
    name="codex",
    title="Codex",
    formats={"config": TOML, "tokens": JSON},
    own_files=r"\.toml$",
    skills=SkillSupport(
        # A skill in .agents/skills would reach three other agents as well.
        user=SkillRoots(f"{_HOME}/skills", weaker=["~/.agents/skills"]),
        project=SkillRoots(".codex/skills", weaker=[".agents/skills"]),
        depth=6,
        load_checks=(LoadCheck.VALID_FRONTMATTER, LoadCheck.NO_BOM, LoadCheck.FILE_IS_NO_LINK),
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
        user=_USER.at("mcp_servers"),
        project=ConfigFile("config", ".codex/config.toml").at("mcp_servers"),
        team_paths=TeamPaths(home=None),
    ),
    entries=EntryFormat(
        sign_in=SignIn(
            "codex mcp login {name}",
            client_id=("oauth", "client_id"),
            client_secret=("oauth", "client_secret"),
            scopes=("scopes",),
            callback_port=("oauth", "callback_port"),
            expands_references=False,
            tokens=ConfigFile("tokens", f"{_HOME}/.credentials.json").at(),
        ),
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
    ),
)
CODE = OwnCode(skills=CodexSkills, servers=CodexServers, dialect=CodexDialect)
