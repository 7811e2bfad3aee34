"""OpenCode. It merges all its files key by key, and pastes a variable's value into a file before it parses that."""

from reconciler.agents.spec import (
    THE_NAME,
    AgentSpec,
    Ascent,
    ConfigFile,
    EntryFormat,
    EntryMerging,
    Environment,
    References,
    RuleWords,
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
_USER, _IN_HOME, _IN_FURTHER_FOLDER, _TEAM, _PERSONAL = (
    ConfigFile("config", f"{folder}opencode.json", preferred_path=f"{folder}opencode.jsonc", reads_both=True)
    for folder in (f"{_HOME}/", "~/.opencode/", "${OPENCODE_CONFIG_DIR}/", "", ".opencode/")
)
_OLD, _FURTHER = ConfigFile("config", f"{_HOME}/config.json"), ConfigFile("config", "${OPENCODE_CONFIG}")
_WEAKEST_FIRST = (_OLD, _USER, _FURTHER, _TEAM, _PERSONAL, _IN_HOME, _IN_FURTHER_FOLDER)
_RULES = [file.at(key) for key in ("tools", "permission") for file in _WEAKEST_FIRST]
# A permission becomes `ask`, since consent to a call is the user's to give.
_WORDS = RuleWords(optional_ending=" *", denials=[(False, True), ("deny", "ask"), ({"*": "deny"}, "ask")])
_NO_OTHERS = ("OPENCODE_DISABLE_EXTERNAL_SKILLS",)
_NO_CLAUDE = (*_NO_OTHERS, "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")


def _roots(own: str, base: str, stronger: tuple[str, ...] = ()) -> SkillRoots:
    others = {f"{base}.agents/skills": _NO_OTHERS, f"{base}.claude/skills": _NO_CLAUDE}
    return SkillRoots(f"{own}/skills", stronger, weaker=[f"{own}/skill", *others], unless=others, weakest=others)


def _skill_switch(file: ConfigFile) -> list[Switch]:
    place, values = file.at("permission", "skill", THE_NAME), {ON: "allow", OFF: "deny"}
    return [Switch(place, values, overrides_wider=True, personal=True, merged_from=_RULES, words=_WORDS)]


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
    ascent=Ascent.ALWAYS,
    skills=SkillSupport(
        user=_roots(_HOME, "~/", stronger=("${OPENCODE_CONFIG_DIR}/skills", "~/.opencode/skills")),
        project=_roots(".opencode", ""),
        depth=6,
        skipped_folders=r"\..*",
        load_checks=(
            *(LoadCheck.HAS_FRONTMATTER, LoadCheck.NEARLY_YAML, LoadCheck.NO_REPEATED_KEY),
            *(LoadCheck.HAS_NAME_KEY, LoadCheck.HAS_DESCRIPTION_KEY),
        ),
        picks_by_chance=True,
        obeys=OFF,
        states=(ON, OFF),
        switches=Switches(user=_skill_switch(_USER), project=_skill_switch(_PERSONAL)),
    ),
    servers=ServerPlaces(
        user=_USER.at("mcp"),
        project=_TEAM.at("mcp"),
        personal=_PERSONAL.at("mcp"),
        further_user=[_OLD.at("mcp")],
        above_user=[_FURTHER.at("mcp")],
        above_projects=[_IN_FURTHER_FOLDER.at("mcp"), _IN_HOME.at("mcp")],
        merging=EntryMerging.KEY_BY_KEY,
        tool_denials=ToolDenials(item="{server}_{tool}", places=_RULES, wildcards=r"[*?]", words=_WORDS),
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
