"""serve, mounted in the real dsh."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.dsh_probe import Probe, loopback
from support.git_server import GitServer, skill
from support.needs import needs

CATALOG = {"skills": [{"id": "acme/tools/pdf", "skillId": "pdf", "name": "pdf", "source": "acme/tools", "installs": 7}]}


@pytest.fixture
def home(home, tmp_path):
    files = {f"skills/{name}/SKILL.md": skill(name, f"Steps of {name}.\n") for name in ("pdf", "lint", "docs")}
    files["skills/pdf/helper.py"] = "print()\n"
    files["skills/deploy/SKILL.md"] = skill("deploy", keys="disable-model-invocation: true\n")
    with GitServer(tmp_path / "git") as git, loopback(lambda *_: (200, "application/json", json.dumps(CATALOG))) as url:
        git.repository("acme/tools", files)
        # Not the default, and dsh does not hand this variable on to its servers.
        home.env |= {"DSH_HOME": str(home / "harness"), "SKILLMCP_GITHUB_URL": git.url, "SKILLMCP_SKILLS_URL": url}
        for name in ("mine", "builtin"):
            git.repository(f"acme/{name}", {"SKILL.md": skill(f"of-{name}")})
        home.git("project", "init")
        home.skill("dotfiles/skills/own")
        home.skill("private/secret")
        yield home


def mount(home, arguments):
    text = (
        f"sources: {{mine: ./skills}}\nskills:\n  mine/own: on\nmcp:\n  me: {{command: skillmcp, args: {arguments}}}\n"
    )
    home.manifest(text)
    home.apply()
    return text


def tools_of(dsh):
    return lambda tool, **arguments: dsh.call(f"mcp__me__skill_{tool}", **arguments)


def leftovers(home):
    return list((home / "tmp").glob("skillmcp-*"))


def test_by_default_the_model_gets_a_skill_for_now_or_edits_the_manifest(home):
    text = mount(home, "[serve]")
    with Probe(home, "headless", "project") as dsh:
        call = tools_of(dsh)
        assert dsh.snapshot()["mcp_tools"] == [
            f"mcp__me__skill_{verb}" for verb in ("find", "install", "list", "remove")
        ]
        [found] = json.loads(call("find", query="pdf"))["results"]
        assert (found["source"], found["skill"], found["installs"], found["installed"]) == (
            "acme/tools",
            "pdf",
            7,
            False,
        )

        reply = call("install", source=found["source"], skill=found["skill"])
        folder = Path(re.search(r"Its files are in (.*)", reply)[1])
        assert "Steps of pdf." in reply
        assert (folder / "helper.py").read_text() == "print()\n"
        assert dsh.snapshot(fresh=True).skills == {"own": "on"}
        listed = json.loads(call("list"))
        assert ([one["name"] for one in listed["skills"]], listed["temporary"]) == (["own"], ["pdf"])
        assert "Removed" in call("remove", name="pdf")
        assert not folder.exists()

        local = [
            "./skills",
            "skills",
            "mine",
            "~/private",
            str(home / "private"),
            f"file://{home.path}",
            "npm:x",
            "builtin",
        ]
        refused = [
            *(
                {"source": source, "skill": "secret", "scope": scope}
                for source in local
                for scope in ("temporary", "global")
            ),
            {"source": "acme/tools", "skill": "*", "scope": "global"},
            {"source": "acme/tools", "skill": "missing", "scope": "global"},
            {"source": "acme/tools", "scope": "global"},
            {"source": "acme/tools", "skill": "deploy"},
            {"source": "acme/tools", "skill": "pdf", "scope": "session"},
            {"source": "acme/tools", "skill": "pdf", "scope": "project", "project": str(home / "private")},
        ]
        for arguments in refused:
            assert call("install", **arguments).startswith("failed"), arguments
        for name in ("own", "me", "../in-use", "missing"):
            assert call("remove", name=name).startswith("failed"), name
        assert home.read("dotfiles/skillmcp.yaml") == text

        assert "skillmcp apply" in call("install", source="acme/tools@lint", scope="project")
        assert "skillmcp apply" in call("install", source="acme/tools", skill="docs", scope="global")
        assert dsh.snapshot(fresh=True).skills == {"own": "on"}
        assert not (home / "dotfiles/skillmcp.lock").exists()
        home.apply()
        dsh.wait_for(lambda report: set(report.skills) == {"own", "lint", "docs"})
        assert "skillmcp apply" in call("remove", name="lint")
        assert ("delete", "dsh", "project:~/project", "skill", "lint") in home.changes()

        call("install", source="acme/tools@pdf")
        assert folder.exists()
    deadline = time.monotonic() + 20
    while leftovers(home) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert leftovers(home) == []


def test_with_allow_apply_it_applies_its_own_change_and_no_other(home):
    text = mount(home, "[serve, --allow-apply]")
    home.skill("dotfiles/skills/pending")
    home.manifest(text.replace("mine/own: on", "mine/own: on\n  mine/pending: on") + "  later: {command: later}\n")
    pending = home.changes()
    assert len(pending) == 2
    with Probe(home, "web", "project") as dsh:
        call = tools_of(dsh)
        assert "pdf" in call("install", source="acme/tools", skill="pdf", scope="global")
        assert "lint" in call("install", source="acme/tools", skill="lint", scope="project")
        assert home.changes() == pending
        dsh.wait_for(lambda report: set(report.skills) == {"own", "pdf", "lint"})
        assert set(dsh.snapshot(".").skills) == {"own", "pdf"}
        assert json.loads(call("find", query="pdf"))["results"][0]["installed"]
        assert call("remove", name="pdf", scope="project").startswith("failed")
        assert not call("remove", name="pdf", scope="global").startswith("failed")
        assert not call("remove", name="lint").startswith("failed")
        dsh.wait_for(lambda report: set(report.skills) == {"own"})
        for name in ("mine", "builtin"):  # a repository that is named like another source does not become it
            assert not call("install", source=f"acme/{name}", scope="global").startswith("failed")
            assert (home / f"harness/skills/of-{name}/SKILL.md").is_file()
            assert not call("remove", name=f"of-{name}").startswith("failed")
        assert "only the user can remove it" in call("remove", name="find-skills")
    assert home.changes() == pending
    assert "acme" not in home.read("dotfiles/skillmcp.yaml")
    assert not (home / ".dsh").exists()


@pytest.mark.parametrize(
    "ending", [None, *(pytest.param(name, marks=needs("signals")) for name in ("SIGTERM", "SIGHUP"))]
)
def test_the_temporary_folder_goes_when_the_server_ends(home, ending):
    home.manifest("version: 1\n")
    with home.spawn("serve", stdin=subprocess.PIPE) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        assert len(leftovers(home)) == 1
        server.send_signal(signal.Signals[ending]) if ending else server.stdin.close()
        assert server.wait() == 0
    assert leftovers(home) == []
