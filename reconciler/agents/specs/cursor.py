"""Cursor, as its documentation describes it."""

from reconciler.agents.spec import (
    AgentSpec,
    ConfigFile,
    EntryFormat,
    References,
    SameName,
    ServerPlaces,
    SignIn,
    SkillRoots,
    SkillSupport,
    TeamPaths,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Stdio
from reconciler.core.skills import OFF, ON, USER_ONLY, Flags
from reconciler.formats.documents import Syntax

_OTHERS = (".agents/skills", ".claude/skills", ".codex/skills")

SPEC = AgentSpec(
    name="cursor",
    title="Cursor",
    formats={"servers": Syntax(comments=True, trailing_commas=True)},
    skills=SkillSupport(
        user=SkillRoots("~/.cursor/skills", weaker=[f"~/{root}" for root in _OTHERS]),
        project=SkillRoots(".cursor/skills", weaker=_OTHERS),
        depth=6,
        follows_links=False,  # reports differ
        same_name=SameName.LISTS_BOTH,
        obeys=Flags(model=True, user=False),
        states=(ON, OFF, USER_ONLY),
    ),
    servers=ServerPlaces(
        user=ConfigFile("servers", "~/.cursor/mcp.json").at("mcpServers"),
        project=ConfigFile("servers", ".cursor/mcp.json").at("mcpServers"),
        team_paths=TeamPaths(home="${userHome}", project="${workspaceFolder}"),
    ),
    entries=EntryFormat(
        needed_keys=("envFile",),
        references=References(
            pattern=rf"\$\{{(?:env:|(?=(?:workspaceFolder|userHome)\}}))({NAME})\}}",
            plain="${{env:{name}}}",
            expands=r"\$\{",
        ),
        types={Stdio: "stdio"},
        has_sse=True,
        falls_back_to_sse=True,
        sign_in=SignIn(
            "agent mcp login {name}",
            client_id=("auth", "CLIENT_ID"),
            client_secret=("auth", "CLIENT_SECRET"),
            scopes=("auth", "scopes"),
        ),
        remote_keys=("auth",),
        has_cwd=False,
        settings=("envFile",),
    ),
)
