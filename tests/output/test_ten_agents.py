"""What commands print on a narrow terminal when the manifest names every agent."""

import re

import pytest

from reconciler.agents.registry import AGENT_NAMES

MOST = [agent for agent in AGENT_NAMES if agent not in ("cline", "cursor")]


@pytest.fixture(params=[80, 100])
def width(home, request):
    home.env["COLUMNS"] = str(request.param)
    servers = f"  a: {{command: srv}}\n  b: {{command: srv, agents: [{', '.join(MOST)}]}}\n"
    home.manifest(f"agents: [{', '.join(AGENT_NAMES)}]\nmcp:\n{servers}")
    return request.param


def test_a_plan_and_its_advice_name_only_the_exceptions(home, width):
    out = home.apply().out
    assert re.search(r"mcp +a +all +srv\n.*mcp +b +all but cline, cursor +srv\n", out)
    assert "  all but dsh: restart them to see the change.\n" in out
    assert max(map(len, out.splitlines())) <= width


def test_in_a_list_the_agents_that_are_alike_share_a_column(home, width):
    home.apply()
    lines = home.ok("list").out.splitlines()
    assert lines[0].split() == ["KIND", "NAME", "CLINE", "CURSOR", "REST", "SOURCE", "DESCRIPTION"]
    assert lines[2].split() == ["mcp", "b", "-", "-", "on", "manifest", "srv"]
    assert f"REST = {', '.join(MOST)}" in lines
    del home.env["COLUMNS"]
    assert home.ok("list").out.split()[2:12] == [agent.upper() for agent in AGENT_NAMES]


def test_a_few_agents_are_named_and_one_is_restarted_in_the_singular(home):
    home.manifest("agents: [claude, codex]\nmcp: {a: {command: srv}}\n")
    assert "  Claude Code, Codex: restart them to" in home.apply().out
    assert "  Codex: restart it to" in home.ok("disable", "a", "--agent", "codex", "--yes").out
