"""`cost` against what the real agents send a model. With `-s`, each test prints its error."""

import html
import json
import re
import sys
import time

import frontmatter
import pytest
from support.clients import PROGRAMS
from support.home import ECHO
from support.real_agents import AGENTS, CHAT_AGENTS, real_agents
from support.varied_skills import compact, declared_tools, sent_skills, texts_in, write_skills

pytestmark = pytest.mark.clients
TOOLS = ECHO.replace("echo_mcp", "tools_mcp")
WITH_DESCRIPTIONS = ("[features]", "[features]\nomit_skill_descriptions = false")
NOTE = "Ask before you write. " * 20 + "The end."


@pytest.fixture
def agents(home):
    with real_agents(home) as agents:
        home.cwd = home / "api"
        yield agents


def install(home, agent, count):
    write_skills(home, count)
    home.manifest(f"agents: [{agent}]\nsources: {{mine: ./skills}}\nskills: {{mine/*: on}}\n")
    home.ok("apply", "--yes")


def edit_codex(home, old, new):
    home.write(".codex/config.toml", home.read(".codex/config.toml").replace(old, new, 1))


def assert_close(label, ours, real):
    print(f"\n{label}: {ours:,} for {real:,}, {(ours - real) / real:+.2%}")
    assert ours == pytest.approx(real, rel=0.05)


def how_much_arrived(home, name, description):
    if not description:
        return "name_only"
    written = frontmatter.load(home / f"dotfiles/skills/{name}/SKILL.md")["description"]
    is_whole = "".join(html.unescape(description).split()).startswith("".join(written.split()))
    return "full" if is_whole and not description.endswith("…") else "shortened"


def compare(home, agents, agent, label, **turn):
    """Returns how much the model saw of each skill of ours."""
    (cost,) = home.ok("cost", "--format", "json").json["agents"]
    chars, described = sent_skills(agent, agents.turn(agent, "api", **turn).request)
    assert_close(f"{agent}, {label}", cost["skill_chars"], chars)
    said = {item["name"]: item["seen"] for item in cost["items"] if item["seen"] != "absent"}
    assert said.keys() == described.keys()
    assert {name for name in said if said[name] == "name_only"} == {name for name in said if not described[name]}
    ours = [name for name in said if (home / "dotfiles/skills" / name).is_dir()]
    assert {name: said[name] for name in ours} == {name: how_much_arrived(home, name, described[name]) for name in ours}
    return said


@pytest.mark.parametrize("count", [20, 200, 800])
@pytest.mark.parametrize("agent", AGENTS)
def test_the_size_of_the_skill_list_and_what_is_cut(home, agents, agent, count):
    install(home, agent, count)
    compare(home, agents, agent, f"{count} skills")
    if agent == "codex":
        edit_codex(home, *WITH_DESCRIPTIONS)
        compare(home, agents, agent, f"{count} skills with descriptions")


@pytest.mark.parametrize("count", [4, 200])
@pytest.mark.parametrize("agent", CHAT_AGENTS)
def test_the_size_of_the_skill_list_and_of_the_tools_in_a_chat_agent(home, agents, agent, count):
    agents.set_up(agent)
    write_skills(home, count)
    many = {"command": sys.executable, "args": [TOOLS, "30"], "env": {"ECHO_NOTE": NOTE}}
    servers = {
        "many": many | {"tools": {"search_thing_2": False}},
        "few": {"command": sys.executable, "args": [TOOLS, "3"]},
    }
    sections = {"sources": {"mine": "./skills"}, "skills": {"mine/*": "on"}, "mcp": servers if count == 4 else {}}
    home.manifest(json.dumps({"agents": [agent], **sections}))
    home.ok("apply", "--yes")
    (cost,) = home.ok("cost", "--live", "--format", "json").json["agents"]
    request = agents.turn(agent, "api").request
    chars, described = sent_skills(agent, request)
    said = {
        item["name"]: item["seen"] for item in cost["items"] if item["kind"] == "skill" and item["seen"] != "absent"
    }
    assert said.keys() == described.keys()
    assert {name for name in said if said[name] == "name_only"} == {name for name in said if not described[name]}
    assert_close(f"{agent}, {count} skills", cost["skill_chars"], chars)
    if sections["mcp"]:
        assert_close(f"{agent}, tools", cost["tool_chars"], sent_chat_tool_chars(request))


def sent_chat_tool_chars(request):
    """Whole declarations, lines that only announce a tool or a server, and the instructions with their heading."""
    declared = [tool for tool in request["tools"] if re.match("(mcp__)?(many|few)", tool["function"]["name"])]
    pattern = rf'(?m)^(?:- "mcp__|#### )(?:many|few).*\n|### many\n{NOTE}|(?s:<mcp_instructions>.*</mcp_instructions>)'
    passages = [found for text in texts_in(request["messages"]) for found in re.findall(pattern, text)]
    return sum(map(len, [*map(compact, declared), *passages]))


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "claude-haiku-4-5"},
        {"model": "claude-sonnet-4-5[1m]"},
        {"skillListingBudgetFraction": 0.004, "skillListingMaxDescChars": 100},
        {"skillListingBudgetFraction": 0.5, "env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "12000"}},
        {"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}},
        {"disableBundledSkills": True},
        {"skillOverrides": {"dataviz": "off", "loop": "name-only", "folder": "name-only"}},
    ],
    ids=compact,
)
def test_claude_codes_settings_and_other_skills(home, agents, settings):
    install(home, "claude", 150)
    home.skill(".claude/skills/folder", name="another")
    home.skill(".claude/skills/zz-folder", name="late")
    home.skill(".claude/skills/later", keys="paths: ['*.py']\n")
    home.write(".claude/skills/bare/SKILL.md", "# Only a heading\n")
    home.skill("api/.claude/skills/a-local-one")
    market = {"name": "shop", "owner": {"name": "test"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    home.write("shop/.claude-plugin/marketplace.json", json.dumps(market))
    home.write("shop/kit/.claude-plugin/plugin.json", '{"name": "kit", "version": "1.0.0"}')
    home.skill("shop/kit/skills/lint")
    agents.run(PROGRAMS / "claude", "plugin", "marketplace", "add", home / "shop")
    agents.run(PROGRAMS / "claude", "plugin", "install", "kit@shop")
    home.write("api/.claude/settings.local.json", json.dumps(settings))
    assert "kit:lint" in compare(home, agents, "claude", compact(settings))


def test_a_skill_takes_the_place_of_claude_codes_built_in_one_of_its_name(home, agents):
    home.skill("dotfiles/skills/code-review")
    install(home, "claude", 2)
    assert compare(home, agents, "claude", "with a namesake")["code-review"] == "full"


def test_claude_code_keeps_the_descriptions_of_the_skills_that_are_used(home, agents):
    install(home, "claude", 200)
    home.write(".claude/settings.json", '{"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "12000"}}')
    names = sorted(path.name for path in (home / ".claude/skills").iterdir())[-40:]
    day, now = 86_400_000, time.time() * 1000
    usage = {name: {"usageCount": 1 + n * 7 % 11, "lastUsedAt": now - n * day} for n, name in enumerate(names)}
    home.write(".claude.json", json.dumps(json.loads(home.read(".claude.json")) | {"skillUsage": usage}))
    said = compare(home, agents, "claude", "with usage")
    assert {"full", "name_only"} <= {said.get(name) for name in names}


@pytest.mark.parametrize(
    "setting",
    [
        'model = "gpt-6.2-sol"',
        'model = "gpt-5.5"',
        "model_context_window = 100000",
        "model_context_window = 800000",
        "skills.max_context_tokens = 1000",
        "skills.bundled.enabled = false",
    ],
)
def test_codexs_settings_and_other_skills(home, agents, setting):
    install(home, "codex", 200)
    home.skill("api/.codex/skills/zz-local")
    home.skill(".agents/skills/nested/deeply")
    plugin = ".codex/plugins/cache/market/kit/1.0.0"
    home.write(f"{plugin}/.codex-plugin/plugin.json", '{"name": "kit"}')
    for name in ("lint", "format"):
        home.skill(f"{plugin}/skills/{name}")
    edit_codex(home, "plugins = false", "omit_skill_descriptions = false")
    home.write(
        ".codex/config.toml", f'{setting}\nplugins."kit@market".enabled = true\n{home.read(".codex/config.toml")}'
    )
    assert "kit:lint" in compare(home, agents, "codex", setting, own_model=True)


def test_dshs_setting_for_the_longest_description(home, agents):
    install(home, "dsh", 20)
    home.write(".dsh/cordis.patch.yml", "- id: tool-skill\n  config: {catalogDescriptionMaxLength: 80}\n")
    assert list(compare(home, agents, "dsh", "cut at 80").values()).count("shortened") > 5


def sent_tool_chars(request):
    """Whole declarations, lines that only name a tool or a server, and the instructions with their heading."""
    declared = [tool for tool in declared_tools(request) if re.match("mcp_+(many|few)", tool.get("name", ""))]
    rest = {key: value for key, value in request.items() if key != "tools" and not key.startswith("dsh")}
    patterns = (
        r"(?m)^(?:- )?mcp__(?:many|few).*\n",
        rf"(?:### MCP server: |## )many\n+{NOTE}",
        r"(?s)The following are instructions provided by the tool server.*?end of server instructions\]---",
    )
    passages = {found for text in texts_in(rest) for pattern in patterns for found in re.findall(pattern, text)}
    return sum(map(len, [*map(compact, declared), *passages]))


@pytest.mark.parametrize(
    ("agent", "variant"),
    [
        *((agent, "") for agent in AGENTS),
        ("claude", "no tool search"),
        ("claude", "alwaysLoad"),
        ("codex", "other model"),
    ],
)
def test_the_size_of_tools(home, agents, agent, variant):
    many = {"command": sys.executable, "args": [TOOLS, "30"], "env": {"ECHO_NOTE": NOTE}}
    many["tools"] = {"search_thing_2": False, "read_thing_3": False}
    few = {"command": sys.executable, "args": [TOOLS, "3"]}
    if variant == "alwaysLoad":
        few["extra"] = {"claude": {"alwaysLoad": True}}
    if variant == "no tool search":
        home.write(".claude/settings.json", '{"env": {"ENABLE_TOOL_SEARCH": "false"}}')
    if variant == "other model":
        edit_codex(home, "model_provider =", 'model = "stand-in"\nmodel_provider =')
    home.manifest(json.dumps({"agents": [agent], "mcp": {"many": many, "few": few}}))
    home.ok("apply", "--yes")
    (cost,) = home.ok("cost", "--live", "--format", "json").json["agents"]
    real = sent_tool_chars(agents.turn(agent, "api", own_model=True).request)
    assert_close(f"{agent}, tools {variant}", cost["tool_chars"], real)
