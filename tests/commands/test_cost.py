"""`cost`, and the change in cost that a plan shows. tests/agents/test_cost_in_clients.py has the real agents."""

import json
import subprocess
import sys

import pytest
from support.home import BIN, ECHO, SYSTEM
from support.varied_skills import write_skills

from reconciler import ops
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.problems import Code
from reconciler.ops.cost import AgentCost, CostItem, Share, budget_problem
from reconciler.ops.inventory import Viewpoint, inventories
from reconciler.ops.reading import Reading
from reconciler.render.colours import plain
from reconciler.render.cost import cost_data, cost_report

EVERY_AGENT = ["dsh", "claude", "codex", "gemini", "cursor"]
SERVER = {"command": sys.executable, "args": [ECHO]}


def declare(home, agents=EVERY_AGENT, skills=0, **sections):
    write_skills(home, skills)
    if skills:
        sections |= {"sources": {"mine": "./skills"}, "skills": {"mine/*": True}}
    home.manifest(json.dumps({"agents": agents, **sections}, indent=1))


def costs(home, *options):
    return {one["agent"]: one for one in home.ok("cost", "--format", "json", *options).json["agents"]}


def item(cost, name):
    return next(one for one in cost["items"] if one["name"] == name)


def test_the_text(home):
    for name in ("deploy", "a-skill-with-a-name-that-is-too-long-for-its-column"):
        home.skill(f"dotfiles/skills/{name}")
    home.write(".dsh/skills/wordy/SKILL.md", f"---\nname: wordy\ndescription: {'word ' * 200}\n---\n")
    declare(home, ["dsh"], sources={"mine": "./skills"}, mcp={"db": SERVER})
    home.ok("enable", "mine/*", "--no-apply")
    home.apply()
    assert home.ok("cost").out == (
        "dsh: at least 1,337 characters, about 334 tokens a request\n"
        "  3 skills: 1,337 characters.\n"
        "  1 server of unknown size: db.\n"
        "  Shortened (1): wordy.\n"
        "  Largest                                     chars  tokens\n"
        "    skill wordy                                 512     128 ####################\n"
        "    skill a-skill-with-a-name-that-is-too-long-for-its-column\n"
        "                                                116      29 #####\n"
        "    skill deploy                                 26       6 #\n"
        "  By source                                   chars  tokens\n"
        "    ~/.dsh/skills (1)                           512     128 ####################\n"
        "    mine (2)                                    142      36 ######\n"
        "    servers (1)                             unknown\n"
        "\n"
        "Tokens are estimated, at four characters each.\n"
        "To measure the servers, run `skillmcp cost --live`.\n"
    )


def test_800_skills_stay_short_and_within_80_columns(home):
    declare(home, ["claude", "codex", "gemini"], skills=800)
    home.skill(f".claude/skills/{'日本語' * 20}")
    home.ok("apply", "--yes")
    short, whole = (home.ok("cost", *options).out.splitlines() for options in ((), ("--all",)))
    assert len(short) <= 3 * 20 < 2000 < len(whole)
    assert max(map(len, short + whole)) <= 80
    assert any(line.startswith("  Past the budget, name only (") for line in short)
    assert any(line.startswith("  Past the budget, not listed (") for line in short)


def test_the_json_adds_up_and_is_largest_first(home):
    declare(home, skills=12, mcp={"db": SERVER})
    home.apply()
    by_agent = costs(home, "--live")
    assert [cost["budget"] for cost in by_agent.values()] == [None, 30_000, 21_760, None, None]
    for cost in by_agent.values():
        sizes = [one["chars"] for one in cost["items"]]
        assert sizes == sorted(sizes, reverse=True)
        assert sum(sizes) + cost["frame_chars"] == cost["skill_chars"] + cost["tool_chars"]
        assert sum(sizes) == sum(share["chars"] for share in cost["sources"])
    assert [name for name, cost in by_agent.items() if cost["estimate"]] == ["cursor"]
    assert "This is an estimate" in home.ok("cost", "--agent", "cursor").out


def test_a_project_and_a_session_have_their_own_costs(home):
    (home / "api").mkdir()
    home.skill("dotfiles/skills/one")
    on = {"skills": {"mine/one": True}}
    declare(home, ["dsh"], sources={"mine": "./skills"}, projects={"~/api": on}, sessions={"work": on})
    home.apply()
    assert costs(home)["dsh"]["skill_chars"] == 0
    for options in (("--project", "api"), ("--session", "work")):
        assert item(costs(home, *options)["dsh"], "one")["chars"] == len("- `one`: About one.\n")


@pytest.mark.parametrize("value", ["many", -1, 1e400, [], {"a": 1}, True])
def test_a_setting_that_makes_no_sense_counts_as_not_set(home, value):
    keys = ("skillListingBudgetFraction", "skillListingMaxDescChars", "model")
    home.write(".claude/settings.json", json.dumps(dict.fromkeys(keys, value)).replace("Infinity", "1e400"))
    home.write(".claude.json", json.dumps({"skillUsage": {"a": 1, "b": {"usageCount": "x", "lastUsedAt": []}}}))
    declare(home, ["claude"])
    assert costs(home)["claude"]["budget"] == 30_000


def test_groups_are_summed_and_a_member_of_two_counts_in_both():
    items = [
        CostItem(Kind.SERVER, "browser", None, "servers", ("web", "testing")),
        CostItem(Kind.SKILL, "react", 400, "mine", ("web", "daily")),
        CostItem(Kind.SKILL, "review", 200, "mine", ("daily",)),
        CostItem(Kind.SKILL, "alone", 100, "mine"),
    ]
    cost = AgentCost("dsh", "dsh", items)
    assert cost.by_group == [Share("daily", 600, 2, 0), Share("web", 400, 2, 1), Share("testing", 0, 1, 1)]
    assert cost_data(cost)["groups"][0] == {"name": "daily", "chars": 600, "items": 2, "unknown": 0}
    lines = [line.split() for line in cost_report([cost], plain, in_full=False)]
    assert ["web", "(2)", ">400", "100", "#" * 13] in lines
    assert ["testing", "(1)", "unknown"] in lines


def test_a_skill_past_the_budget_has_a_problem_for_show(home):
    home.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "8000"
    declare(home, ["claude"], skills=30)
    home.apply()
    machine = Machine(home.env, home=str(home.path), cwd=str(home.cwd), os=SYSTEM, host="test")
    (inventory,) = inventories(Reading(ops.open_workspace(machine)), Viewpoint())
    problems = {one.name: problem for one in inventory.items() if (problem := budget_problem(inventory, one))}
    cut = {one["name"] for one in costs(home)["claude"]["items"] if one["past_budget"] and one["source"] == "mine"}
    assert problems.keys() == cut
    assert 0 < len(cut) < 27
    assert {problem.code for problem in problems.values()} == {Code.OVER_BUDGET}


# The sizes of tools


def test_a_server_is_unknown_until_one_live_check_serves_every_agent(home):
    home.env["DB_TOKEN"] = "hunter2hunter2"
    declare(home, mcp={"db": SERVER | {"env": {"DB_TOKEN": "${DB_TOKEN}", "PORT": "1"}}})
    home.apply()
    home.ok("check")
    for cost in costs(home).values():
        assert (cost["unknown_servers"], item(cost, "db")["chars"], item(cost, "db")["tokens"]) == (["db"], None, None)
    home.ok("check", "--live", "--agent", "codex")
    assert all(cost["tool_chars"] > 0 and not cost["unknown_servers"] for cost in costs(home).values())


def test_switches_apply_afterwards_and_a_changed_definition_is_unknown_again(home):
    declare(home, ["dsh"], mcp={"db": SERVER})
    home.apply()
    both = costs(home, "--live")["dsh"]["tool_chars"]
    declare(home, ["dsh"], mcp={"db": SERVER | {"tools": {"inspect": False}}})
    home.apply()
    assert 0 < costs(home)["dsh"]["tool_chars"] < both / 2
    declare(home, ["dsh"], mcp={"db": SERVER | {"args": [ECHO, "--more"]}})
    home.apply()
    assert costs(home)["dsh"]["unknown_servers"] == ["db"]


def test_the_cache_holds_no_secret_and_may_be_damaged(home):
    secret = "ghp_Zq7Lw2Xv9Kd4Rt6Yb1Nc8Hs3Jf5Gm0Pa1234"
    home.env["TOKEN"] = secret
    tool = "{'name': 'as_' + n, 'description': n, 'inputSchema': {'type': 'object', 'default': n, n: 1}}"
    code = f"import sys; sys.path[0] = {ECHO[:-12]!r}; import echo_mcp as m; n = m.NOTE; m.TOOLS = [{tool}]; m.main()"
    script = home.write("leaky.py", code)
    declare(home, ["claude"], mcp={"db": SERVER | {"args": [str(script)], "env": {"ECHO_NOTE": "${TOKEN}"}}})
    home.apply()
    assert costs(home, "--live")["claude"]["tool_chars"] > 0
    (file,) = (home / ".cache/skillmcp/tool-sizes").iterdir()
    assert secret not in file.read_text()
    for damage in ("", "[1, 2]", '[[["a", 1, []]], 0]'):
        file.write_text(damage)
        assert costs(home)["claude"]["unknown_servers"] == ["db"]


def test_live_says_once_why_a_server_stays_unknown(home):
    declare(home, ["dsh", "claude"], mcp={"db": {"command": "no-such-program"}})
    home.apply()
    result = home.ok("cost", "--live")
    assert result.err.count("warning: server db was not measured") == 1
    assert result.out.count("1 server of unknown size: db.") == 2


# In a plan


def assert_foretold(home, *command, where=None):
    """The change that a command shows is the difference in `cost`."""
    viewpoint = [*(f"--agent={name}" for name in EVERY_AGENT), "--project", (where or "~").replace("~", ".")]
    before = costs(home, *viewpoint)
    shown = home.ok(command[0], "--yes", "--format", "json", *command[1:]).json["cost"]
    after = costs(home, *viewpoint)
    real = {name: [after[name][key] - before[name][key] for key in ("skill_chars", "tool_chars")] for name in before}
    said = {one["agent"]: [one["skill_chars"], one["tool_chars"]] for one in shown if one["where"] == where}
    assert said == {name: change for name, change in real.items() if any(change)}


@pytest.mark.parametrize("count", [1, 150])
def test_a_plan_foretells_the_change_in_skills(home, count):
    home.git("api", "init")
    home.skill(".agents/skills/theirs")
    for agent in EVERY_AGENT:  # an absent one has no cost
        (home / f".{agent}").mkdir()
    declare(home, skills=count)
    name = min(path.name for path in (home / "dotfiles/skills").iterdir())
    assert_foretold(home, "apply")
    assert_foretold(home, "disable", name)
    assert_foretold(home, "enable", name, "--project", "api", where="~/api")
    assert_foretold(home, "enable", name)
    assert_foretold(home, "disable", "theirs")
    assert_foretold(home, "undo")
    assert_foretold(home, "new", "fresh", "--description", "Something new.")
    assert_foretold(home, "destroy")


def test_a_plan_foretells_the_change_in_tools(home):
    declare(home, mcp={"db": SERVER})
    home.ok("check", "--live")
    assert_foretold(home, "apply")
    declare(home, mcp={"db": SERVER | {"tools": {"inspect": False}}})
    assert_foretold(home, "apply")
    assert_foretold(home, "disable", "db")


def test_the_line_in_a_plan(home):
    (home / "api").mkdir()
    home.skill(".dsh/skills/theirs")
    home.skill("dotfiles/skills/one")
    declare(home, ["dsh", "claude"], sources={"mine": "./skills"}, mcp={"db": SERVER})
    home.ok("enable", "mine/one", "--no-apply")
    line = "Cost per request: dsh +5, claude +4 tokens; unknown for 1 server."
    assert home.ok("plan").out.splitlines()[-2] == line
    assert f"`{line}`" in home.ok("plan", "--format", "markdown").out
    home.apply()
    assert "Cost" not in home.ok("plan").out
    in_project = home.ok("disable", "one", "--project", "api", "--yes").out
    assert "Cost per request in ~/api: dsh -5, claude -4 tokens.\n" in in_project


def test_a_plan_warns_once_when_it_takes_an_agent_past_its_budget(home):
    declare(home, ["dsh", "claude"], skills=150)
    warning = home.ok("apply", "--yes").err
    cut = sum(one["past_budget"] for one in costs(home)["claude"]["items"])
    assert warning == (
        f"warning: this takes Claude Code past its budget: {cut} skills will be cut\n"
        "  See what takes the room with `skillmcp cost --agent claude`.\n"
    )
    assert home.ok("new", "fresh", "--description", "Something new.", "--yes").err.count("budget") == 0


def test_an_idle_plan_imports_nothing_for_cost(home):
    declare(home, skills=2, mcp={"db": SERVER})
    home.apply()
    env = home.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = subprocess.run([BIN / "skillmcp", "plan"], env=env, capture_output=True, text=True, check=True).stderr
    assert "reconciler.ops.request" in imports
    assert [word for word in ("cost", "listing", "lister", "sizes", "foreseen") if word in imports] == []
