"""Project layers, inside one real dsh that has several projects open."""

import json
import re
import sys
from typing import NamedTuple

import pytest
from support.dsh_probe import PROFILES, Probe, model
from support.home import ECHO, Home
from support.parts import assert_has, assert_lacks


def echo(tag, more=""):
    return f"{{command: {sys.executable}, args: [{ECHO}, {tag}], env: {{ECHO_NOTE: note-of-{tag}}}{more}}}"


def manifest(in_a="", db_of_b="b"):
    return f"""
        sources: {{mine: ./skills}}
        skills: {{mine/common: on, quiet: off}}
        mcp:
          gh: {echo("global")}
          rare: {echo("rare", ", enabled: false")}
        projects:
          ~/a:
            skills: {{mine/extra: on, quiet: on, common: off}}
            mcp: {{gh: off, db: {echo("a")}{in_a}}}
          ~/a/vendor/nested:
            mcp: {{rare: on}}
          ~/link-to-b:
            skills: {{loud: {{model: off}}}}
            mcp: {{db: {echo(db_of_b)}, gh: {echo("gh-of-b")}}}
          ~/plain:
            skills: {{mine/extra: on, loud: off}}
          ~/mono/pkg:
            skills: {{mine/extra: on, loud: on, of-mono: off}}
          ~/mono:
            skills: {{loud: off}}
        """


def lay_out(home):
    for folder in ("dotfiles/skills/common", "dotfiles/skills/extra", ".agents/skills/quiet", ".dsh/skills/loud"):
        home.skill(folder)
    home.skill("mono/.agents/skills/of-mono")
    home.skill("mono/.agents/skills/also-of-mono")
    for repository in ("a", "a/vendor/nested", "b", "mono", "team"):
        home.git(repository, "init")
    for folder in ("a/src", "a-sibling", "plain/sub", "mono/pkg/src"):
        (home / folder).mkdir(parents=True)
    (home / "link-to-b").symlink_to(home / "b")
    # The plugin is mounted by a relative path, which must not follow this link.
    (home / ".dsh/cordis.patch.yml").symlink_to(home.write("dotfiles/dsh/patch.yml", "[]\n"))
    home.manifest(manifest())
    home.write(
        "team/skillmcp.yaml",
        f"projects:\n  .:\n    skills: {{common: off}}\n    mcp: {{gh: off, rare: on, db: {echo('team')}}}\n",
    )


USUAL = {"common": "on", "loud": "on"}
IN_A = {"extra": "on", "quiet": "on", "loud": "on"}, {"db-a"}
IN_B = {"common": "on", "loud": "user only"}, {"db-b", "gh-b"}
IN_PLAIN = {"common": "on", "extra": "on"}, {"gh"}
EXPECTED = {
    ".": (USUAL, {"gh"}),
    "a": IN_A,
    "a/src": IN_A,
    "a-sibling": (USUAL, {"gh"}),
    "a/vendor/nested": (USUAL, {"gh", "rare"}),
    "b": IN_B,
    "link-to-b": IN_B,
    "plain": IN_PLAIN,
    "plain/sub": IN_PLAIN,
    "mono": ({"common": "on", "of-mono": "on", "also-of-mono": "on"}, {"gh"}),
    "mono/pkg/src": (USUAL | {"extra": "on", "also-of-mono": "on"}, {"gh"}),
    "team": ({"loud": "on"}, {"db"}),
}


def listed(home, folder, profile):
    items = home.ok("list", "--project", folder, "--profile", profile, "--format", "json").json["items"]
    live = [item for item in items if item["state"] != "off" and item["status"] in ("managed", "external")]
    skills = {item["name"]: item["state"] for item in live if item["kind"] == "skill"}
    return skills, {item["name"] for item in live if item["kind"] == "mcp"}


def subagent_request(dsh, requests, folder):
    """What the model is sent for a subagent of the agent in this folder."""
    task = f"Task in <{folder}>"
    result = dsh.call("subagent", folder, description="Look", prompt=task)
    assert not result.startswith("failed"), result

    def sent():
        return [request for request in requests if request.get("tools") and task in json.dumps(request["messages"])]

    dsh.wait_for(lambda _: sent())
    # A random id can spell a name such as db-a.
    return re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", json.dumps(sent()[0]))


def apply_both(home):
    """Returns what the personal and the team's apply printed."""
    return home.apply(), home.ok("apply", "--yes", "-f", home / "team")


def test_a_plan_tells_of_renamed_and_hidden_servers(home):
    lay_out(home)
    personal, team = apply_both(home)
    assert "runs as db-a" in personal.out
    assert "rare" in team.err, "the personal manifest hides it there"
    assert home.changes() == []


def test_projects_change_no_skill_of_others_and_nothing_that_git_sees(home):
    lay_out(home)
    theirs = (".dsh/skills/loud/SKILL.md", "mono/.agents/skills/of-mono/SKILL.md")
    originals = {path: home.read(path) for path in theirs}
    apply_both(home)
    assert {path: home.read(path) for path in theirs} == originals
    assert home.git("b", "status", "--porcelain") == ""


class Running(NamedTuple):
    """A dsh in the applied home, and the requests that its model has had."""

    home: Home
    profile: str
    dsh: Probe
    requests: list


@pytest.fixture(scope="module", params=PROFILES)
def running(request, tmp_path_factory):
    """dsh is slow to start, so the tests that change no file share one."""
    home = Home(tmp_path_factory.mktemp("projects") / "home")
    lay_out(home)
    apply_both(home)
    with model() as (variables, requests):
        home.env |= variables
        with Probe(home, request.param, "a") as dsh:
            yield Running(home, request.param, dsh, requests)


def offered(dsh):
    """By folder, the skills and servers of the agent there. This opens each one that is not open yet."""
    reports = {folder: dsh.snapshot(folder) for folder in EXPECTED}
    return {folder: (report.skills, report.servers) for folder, report in reports.items()}


def test_each_agent_gets_exactly_what_its_project_has(running):
    assert offered(running.dsh) == EXPECTED
    assert {folder: listed(running.home, folder, running.profile) for folder in EXPECTED} == EXPECTED


def test_each_project_runs_its_own_definition_of_a_name(running):
    assert running.dsh.inspect("db-a", cwd="a/src")["argv"] == ["a"]
    assert running.dsh.inspect("gh-b", cwd="link-to-b")["argv"] == ["gh-of-b"]
    assert running.dsh.inspect("db", cwd="team")["argv"] == ["team"]


def test_a_hidden_tool_or_skill_cannot_be_called_by_its_name(running):
    assert running.dsh.call("mcp__db-a__echo", "b", text="hi").startswith("failed")
    assert running.dsh.call("skill", "a", name="common").startswith("failed")
    assert "Body." in running.dsh.call("skill", "plain/sub", name="extra")


def test_a_servers_resources_are_hidden_with_it(running):
    assert "note-of-a" in running.dsh.call("read_mcp_resource", "a", server="db-a", uri="echo:note")
    assert "unavailable" in running.dsh.call("read_mcp_resource", "b", server="db-a", uri="echo:note")
    assert "unavailable" in running.dsh.call("list_mcp_resources", "a", server="gh")


def test_a_subagent_gets_what_its_project_has(running):
    sent = subagent_request(running.dsh, running.requests, "a/src")
    assert_has(sent, "mcp__db-a__echo", "note-of-a", "About extra.")
    assert_lacks(sent, "mcp__gh", "db-b", "gh-b", "note-of-global", "About common.")
    sent = subagent_request(running.dsh, running.requests, "plain/sub")
    assert_has(sent, "mcp__gh__echo", "note-of-global", "About extra.")
    assert_lacks(sent, "db-a", "note-of-a", "About loud.")


@pytest.fixture
def web(home):
    """A `dsh web` of the test's own, with an agent open in each folder."""
    lay_out(home)
    apply_both(home)
    with Probe(home, "web", "a") as dsh:
        assert offered(dsh) == EXPECTED
        yield dsh


def test_open_agents_follow_a_change_to_their_own_project_alone(home, web):
    home.manifest(manifest(in_a=f", late: {echo('late')}", db_of_b="changed"))
    home.apply()
    web.wait_for(lambda report: report.servers == {"db-a", "late"}, "a/src")
    web.wait_for(lambda _: web.inspect("db-b", cwd="b").get("argv") == ["changed"])
    assert offered(web) == EXPECTED | dict.fromkeys(("a", "a/src"), (IN_A[0], {"db-a", "late"}))

    home.manifest(manifest().replace("mine/extra: on, loud: off", "loud: {user: off}, quiet: on"))
    home.apply()
    web.wait_for(lambda report: report.skills == {"common": "on", "loud": "model only", "quiet": "on"}, "plain/sub")


def test_open_agents_go_back_to_the_global_layer_when_the_projects_leave(home, web):
    home.ok("destroy", "--yes", "-f", home / "team")
    home.manifest(f"mcp:\n  gh: {echo('global')}\n")
    home.apply()
    for folder in ("a", "b", "plain/sub", "team"):
        web.wait_for(lambda report: (report.skills, report.servers) == ({"loud": "on", "quiet": "on"}, {"gh"}), folder)
    assert "scope" not in home.read("dotfiles/dsh/patch.yml")
    ours = (".dsh/skillmcp", "a/.dsh", "plain/.dsh", "mono/pkg/.dsh")
    assert [path for path in ours if (home / path).exists()] == []


def test_many_projects_each_get_their_own_server_from_a_list_that_is_not_repeated(home):
    """Above a dozen hidden servers, a project's entry names only how it differs from the general list."""
    numbers = range(15)
    for number in numbers:
        (home / f"p{number}").mkdir()
    own = {number: echo("x") if number < 2 else "{command: 'false'}" for number in numbers}
    layers = "".join(f"  ~/p{n}: {{mcp: {{s{n}: {own[n]}, gh: {'off' if n == 0 else 'on'}}}}}\n" for n in numbers)
    home.manifest(f"mcp: {{gh: {echo('global')}}}\nprojects:\n{layers}")
    home.apply()
    assert_has(home.read(".dsh/cordis.patch.yml"), "show:", "alsoHide:")
    with model() as (variables, _):
        home.env |= variables
        with Probe(home, "web", ".") as dsh:
            expected = {"p0": {"s0"}, "p1": {"s1", "gh"}, ".": {"gh"}}
            assert {folder: dsh.snapshot(folder).servers for folder in expected} == expected
