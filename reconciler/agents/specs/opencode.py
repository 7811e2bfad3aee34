"""OpenCode. It merges all its files key by key, and pastes a variable's value into a file before it parses that."""

from reconciler.agents.spec import (
    THE_NAME,
    AgentSpec,
    ConfigFile,
    EntryFormat,
    EntryMerging,
    Environment,
    References,
    ServerPlaces,
    Shape,
    SignIn,
    SkillRoots,
    SkillSupport,
    Switch,
    Switches,
    ToolDenials,
)
from reconciler.core.references import NAME
from reconciler.core.servers import Http, Stdio
from reconciler.core.skills import OFF, ON, LoadCheck
from reconciler.formats.documents import Syntax

_HOME = "${XDG_CONFIG_HOME:-~/.config}/opencode"
_USER, _IN_HOME, _TEAM, _PERSONAL = (
    ConfigFile("config", f"{folder}opencode.json", preferred_path=f"{folder}opencode.jsonc", reads_both=True)
    for folder in (f"{_HOME}/", "~/.opencode/", "", ".opencode/")
)
_NO_OTHERS = ("OPENCODE_DISABLE_EXTERNAL_SKILLS",)
_NO_CLAUDE = (*_NO_OTHERS, "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")


def _roots(own: str, base: str, stronger: tuple[str, ...] = ()) -> SkillRoots:
    others = {f"{base}.agents/skills": _NO_OTHERS, f"{base}.claude/skills": _NO_CLAUDE}
    return SkillRoots(f"{own}/skills", stronger, weaker=[f"{own}/skill", *others], unless=others)


def _skill_switches(*files: ConfigFile) -> list[Switch]:
    places = (place for file in files for place in file.at("permission", "skill", THE_NAME).in_each_file)
    values = {ON: "allow", OFF: "deny"}
    return [Switch(place, values, overrides_wider=True, personal=True, takes_globs=True) for place in places]


def _listing() -> object:
    from reconciler.agents.listing import BuiltInSkill, Listing, Number, SkillList, ToolList

    entry = "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
    entry += "    <location>{file}</location>\n  </skill>\n"
    built_in = [BuiltInSkill("customize-opencode", 377)]  # less what its location is shorter than a path
    tools = ToolList(
        tool='{{"type":"function","function":{{"name":"{server}_{tool}","description":"{description}",'
        '"parameters":{schema}}}}}',
        server='<mcp_instructions>\n  <server name="{server}">\n    {instructions}\n  </server>\n</mcp_instructions>',
    )
    return Listing(SkillList(entry, bare_entry="", frame_chars=Number(186), built_in=built_in), tools)


SPEC = AgentSpec(
    name="opencode",
    title="OpenCode",
    listing=_listing,
    formats={"config": Syntax(comments=True, trailing_commas=True)},
    skills=SkillSupport(
        user=_roots(_HOME, "~/", stronger=("~/.opencode/skills",)),
        project=_roots(".opencode", ""),
        depth=6,
        skipped_folders=r"\..*",
        load_checks=(
            *(LoadCheck.HAS_FRONTMATTER, LoadCheck.NEARLY_YAML, LoadCheck.NO_REPEATED_KEY),
            *(LoadCheck.HAS_NAME_KEY, LoadCheck.HAS_DESCRIPTION_KEY),
        ),
        obeys=OFF,
        states=(ON, OFF),
        switches=Switches(user=_skill_switches(_USER), project=_skill_switches(_PERSONAL, _TEAM)),
    ),
    servers=ServerPlaces(
        user=_USER.at("mcp"),
        project=_TEAM.at("mcp"),
        personal=_PERSONAL.at("mcp"),
        further_user=[_IN_HOME.at("mcp"), ConfigFile("config", f"{_HOME}/config.json").at("mcp")],
        merging=EntryMerging.KEY_BY_KEY,
        tool_denials=ToolDenials(
            item="{server}_{tool}",
            user=_USER.at("tools"),
            others=[*(file.at("tools") for file in (_TEAM, _PERSONAL))]
            + [file.at("permission") for file in (_USER, _TEAM, _PERSONAL)],
            are_maps=True,
        ),
    ),
    entries=EntryFormat(
        references=References(
            pattern=rf"\{{env:({NAME})\}}",
            plain="{{env:{name}}}",
            expands=r"\{(?:env|file):",
            breaks_on=r'["\\\x00-\x1f]|\{file:',
            others=r"\{file:",
        ),
        types={Stdio: "stdio", Http: "http"},
        shape=Shape(command_holds_args=True, type_names={"stdio": "local", "http": "remote", "sse": "remote"}),
        keys={"env": "environment"},
        has_sse=True,
        falls_back_to_sse=True,
        sign_in=SignIn(
            "opencode mcp auth {name}",
            client_id=("oauth", "clientId"),
            client_secret=("oauth", "clientSecret"),
            scopes=("oauth", "scope"),
            scopes_are_one_text=True,
            callback_port=("oauth", "callbackPort"),
            token_file="${XDG_DATA_HOME:-~/.local/share}/opencode/mcp-auth.json",
            token_in_record=("tokens",),
        ),
        remote_keys=("oauth",),
        timeout_key="timeout",
        off=("enabled", False),
        name_pattern=r"[^{]+",
        settings=("oauth",),
    ),
    environment=Environment(passes_all=True),
)
