"""Project layers, inside one real dsh that has several projects open."""

import json
import re
import sys

from support.dsh_probe import Probe, both_profiles, model
from support.home import ECHO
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


@both_profiles
def test_each_agent_gets_exactly_what_its_project_has(home, profile):
    lay_out(home)
    originals = {
        path: home.read(path) for path in (".dsh/skills/loud/SKILL.md", "mono/.agents/skills/of-mono/SKILL.md")
    }
    assert "runs as db-a" in home.apply().out
    team = home.ok("apply", "--yes", "-f", home / "team")
    assert "rare" in team.err, "the personal manifest hides it there, and the plan must say so"
    assert home.changes() == []
    assert {path: home.read(path) for path in originals} == originals
    assert home.git("b", "status", "--porcelain") == ""

    with model() as (variables, requests):
        home.env |= variables
        with Probe(home, profile, "a") as dsh:
            for folder, expected in EXPECTED.items():
                report = dsh.snapshot(folder)
                assert (report.skills, report.servers) == expected, folder
                assert listed(home, folder, profile) == expected, folder

            assert dsh.inspect("db-a", cwd="a/src")["argv"] == ["a"]
            assert dsh.inspect("gh-b", cwd="link-to-b")["argv"] == ["gh-of-b"]
            assert dsh.inspect("db", cwd="team")["argv"] == ["team"]
            assert dsh.call("mcp__db-a__echo", "b", text="hi").startswith("failed")
            assert dsh.call("skill", "a", name="common").startswith("failed")
            assert "Body." in dsh.call("skill", "plain/sub", name="extra")
            assert "note-of-a" in dsh.call("read_mcp_resource", "a", server="db-a", uri="echo:note")
            assert "unavailable" in dsh.call("read_mcp_resource", "b", server="db-a", uri="echo:note")
            assert "unavailable" in dsh.call("list_mcp_resources", "a", server="gh")

            sent = subagent_request(dsh, requests, "a/src")
            assert_has(sent, "mcp__db-a__echo", "note-of-a", "About extra.")
            assert_lacks(sent, "mcp__gh", "db-b", "gh-b", "note-of-global", "About common.")
            sent = subagent_request(dsh, requests, "plain/sub")
            assert_has(sent, "mcp__gh__echo", "note-of-global", "About extra.")
            assert_lacks(sent, "db-a", "note-of-a", "About loud.")

            if profile == "web":
                check_open_agents_follow(home, dsh)


def check_open_agents_follow(home, dsh):
    home.manifest(manifest(in_a=f", late: {echo('late')}", db_of_b="changed"))
    home.apply()
    dsh.wait_for(lambda report: report.servers == {"db-a", "late"}, "a/src")
    dsh.wait_for(lambda _: dsh.inspect("db-b", cwd="b").get("argv") == ["changed"])
    for folder, expected in EXPECTED.items():
        report = dsh.snapshot(folder)
        assert (report.skills, report.servers - {"late"} if expected is IN_A else report.servers) == expected, folder

    home.manifest(manifest().replace("mine/extra: on, loud: off", "loud: {user: off}, quiet: on"))
    home.apply()
    dsh.wait_for(lambda report: report.skills == {"common": "on", "loud": "model only", "quiet": "on"}, "plain/sub")

    home.ok("destroy", "--yes", "-f", home / "team")
    home.manifest(f"mcp:\n  gh: {echo('global')}\n")
    home.apply()
    for folder in ("a", "b", "plain/sub", "team"):
        dsh.wait_for(lambda report: (report.skills, report.servers) == ({"loud": "on", "quiet": "on"}, {"gh"}), folder)
    assert "scope" not in home.read("dotfiles/dsh/patch.yml")
    assert [path for path in (".dsh/skillmcp", "a/.dsh", "plain/.dsh", "mono/pkg/.dsh") if (home / path).exists()] == []
