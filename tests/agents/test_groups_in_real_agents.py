"""What the real agents offer their model when a group is off globally, and on in one project."""

import json
import sys

import pytest
from support.home import ECHO
from support.real_agents import AGENTS, real_agents

pytestmark = pytest.mark.clients


def offered(turn):
    return turn.skills, {server for server, _ in turn.tools}


@pytest.mark.parametrize("agent", AGENTS)
def test_a_group_that_is_on_in_one_project_gives_exactly_its_members_there(home, agent):
    for name in ("react-hooks", "react-tests", "everyday"):
        home.skill(f"dotfiles/skills/{name}")
    for name in ("ui", "unwanted"):
        home.skill(f"dotfiles/work/{name}")
    home.skill(f".{agent}/skills/react-own")
    echo = {"command": sys.executable, "args": [ECHO]}
    manifest = {
        "agents": [agent],
        "sources": {"mine": "./skills", "work": "./work"},
        "skills": {"mine/*": "on"},
        "mcp": {"browser": echo, "notes": echo},
        "groups": {"frontend": {"skills": ["react-*", "work/ui"], "mcp": ["browser"], "enabled": "off"}},
        "projects": {"~/api": {"groups": {"frontend": "on"}}},
    }
    with real_agents(home) as agents:
        home.manifest(json.dumps(manifest))
        said = home.apply().text
        elsewhere, in_project = agents.turn(agent), agents.turn(agent, "api")
    assert offered(elsewhere) == ({"everyday"}, {"notes"})
    members = {"react-hooks", "react-tests", "ui", "react-own"}
    if agent == "gemini":  # a project cannot undo its global switch for a skill that lies in its own folder
        assert "no way to make skill react-own on in one project" in said
        members.remove("react-own")
    assert offered(in_project) == ({"everyday", *members}, {"notes", "browser"})
