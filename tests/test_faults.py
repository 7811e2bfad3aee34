"""Kinds of fault that have been reported against tools which do our job."""

import json
import os
import stat
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.dsh_probe import Probe
from support.home import ECHO, Home

PATCH = ".dsh/cordis.patch.yml"
ADD_X = "mcp: {x: {command: x}}\n"
ROW = "- insert:\n    - {id: %s, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: %s, transport: stdio, command: hand}}\n"


def test_an_empty_list_becomes_one_block_list_and_keeps_both_comments(home):
    home.write(PATCH, "# mine\n[] # none\n")
    home.manifest(ADD_X)
    home.apply()
    text = home.read(PATCH)
    assert "# mine" in text and "# none" in text and "\n- insert:" in text and "[]" not in text


@pytest.mark.parametrize(("before", "left"), [("# mine\n", "# mine\n[]\n"), ("", "[]\n")])
def test_removing_the_last_row_leaves_a_patch_that_dsh_can_boot(home, before, left):
    home.write(PATCH, before)
    home.manifest(ADD_X)
    home.apply()
    home.manifest("version: 1\n")
    home.apply()
    assert home.read(PATCH) == left


def test_a_second_apply_writes_nothing_and_a_repeated_id_is_reported(home):
    home.manifest(ADD_X)
    home.apply()
    before = home.snapshot(times=True, skip=[".cache"])
    home.apply()
    assert home.snapshot(times=True, skip=[".cache"]) == before
    home.write(PATCH, home.read(PATCH) + ROW % ("twice", "a") + ROW % ("twice", "b"))
    assert "twice is repeated" in home.ok("plan").err


def test_a_row_of_the_same_name_in_another_layer_is_a_conflict_that_names_both_files(home):
    home.write(PATCH, ROW % ("hand", "x"))
    home.write(".dsh/profiles/web/package.json", "{}\n")
    home.manifest("profiles: {web: {mcp: {x: {command: x}}}}\n")
    error = home.fails("apply", "--yes")
    assert "conflict" in error and PATCH in error and "profiles/web/cordis.patch.yml" in error


@pytest.mark.parametrize(
    ("path", "text"),
    [(PATCH, "- insert:\n  - {id: a"), (".claude.json", '{\n"a": ['), (".codex/config.toml", "a = 1\n[mcp_ser")],
)
def test_a_file_that_is_cut_off_is_an_error_and_no_file_at_all_is_written(home, path, text):
    home.write(path, text)
    home.skill("dotfiles/skills/a")
    home.manifest("agents: [dsh, claude, codex]\nsources: {mine: ./skills}\nskills: {mine/a: on}\n" + ADD_X)
    assert f"{path}:2" in home.fails("apply", "--yes")


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("dsh", PATCH, "# mine\n-   id: a # why\n    unknown: 1"),
        ("claude", ".claude.json", '{\n\t"unknown": 1.0,\n\t"mcpServers": {\n\t\t"a": {"command": "a"}\n\t}\n}'),
        ("gemini", ".gemini/settings.json", '{\n    // mine\n    "unknown": [1,2]\n}'),
        ("codex", ".codex/config.toml", "# mine\n[unknown]\n\ta='b' # why"),
    ],
)
def test_adding_a_server_only_adds_lines(home, agent, path, text, newline):
    home.write(path, text.replace("\n", newline))
    home.manifest(f"agents: [{agent}]\n{ADD_X}")
    home.apply()
    lines = iter(line.removesuffix(",") for line in home.read(path).split(newline))
    assert all(line.removesuffix(",") in lines for line in text.split("\n"))  # in their order
    assert home.read(path).count("\n") == home.read(path).count(newline) > text.count("\n")


def test_a_key_that_we_do_not_know_is_an_error_or_passed_through(home):
    home.manifest("mcp: {x: {command: x, novel: 1}}\n")
    assert "novel" in home.fails("apply", "--yes")
    home.manifest("agents: [claude]\nmcp: {x: {command: x, extra: {claude: {novel: kept}}}}\n")
    home.apply()
    assert json.loads(home.read(".claude.json"))["mcpServers"]["x"]["novel"] == "kept"


def test_a_linked_patch_keeps_its_link_and_mode_and_a_read_only_one_is_an_error(home):
    target = home.write("dotfiles/patch.yml", "[]\n")
    (home / ".dsh").mkdir()
    (home / PATCH).symlink_to(target)
    home.manifest(ADD_X)
    target.chmod(0o400)
    assert f"{target}: the file is read-only" in home.fails("apply", "--yes")
    target.chmod(0o600)
    home.apply()
    assert (home / PATCH).is_symlink() and "serverName: x" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "dropped",
    [
        "skills: {mine/a: on}\n" + ADD_X,
        "agents: [claude, codex, cursor, gemini]\nskills: {mine/a: on}\n" + ADD_X,
        "profiles: {web: {mcp: {x: {command: x}}}}\n",
        "projects: {~/api: {skills: {mine/a: on}, mcp: {x: {command: x}}}}\n",
    ],
    ids=["entries", "agents", "profile", "project"],
)
def test_what_leaves_the_manifest_goes_and_what_is_hand_made_stays(home, dropped):
    home.write(PATCH, ROW % ("hand", "hand"))
    home.skill(".dsh/skills/handmade")
    home.skill("dotfiles/skills/a")
    home.git("api", "init")
    home.manifest("version: 1\n")
    before = home.snapshot()
    home.manifest("sources: {mine: ./skills}\n" + dropped)
    assert "created" in home.apply().out
    home.manifest("version: 1\n")
    home.apply()
    assert home.snapshot() == before


def test_an_exported_secret_is_in_no_file_and_no_output(home):
    home.env["T"] = "canary"
    home.manifest("agents: [dsh, claude, codex, cursor, gemini]\nmcp: {x: {command: x, env: {T: '${T}'}}}\n")
    output = home.ok("plan", "--diff", "--out", "plan.json").text + home.apply().text
    assert "canary" not in output + repr(home.snapshot(skip=()))


def test_two_machines_write_the_same_lock(home, tmp_path):
    home.skill("upstream/skills/a")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add a"]):
        home.git("upstream", *arguments)
    machines, locks = [Home(tmp_path / "one"), Home(tmp_path / "two")], []
    for machine in machines * 2:
        machine.manifest(f"sources: {{up: '{(home / 'upstream').as_uri()}'}}\nskills: {{up/a: on}}\n")
        machine.apply()
        locks.append(machine.read("dotfiles/skillmcp.lock"))
    assert len(set(locks)) == 1


@pytest.mark.parametrize(
    ("key", "fix"), [("description: Use when: x", "quot"), ("userInvocable: false", "user-invocable")]
)
def test_a_skill_that_dsh_drops_is_reported_and_the_others_proceed(home, key, fix):
    description = "" if key.startswith("description") else "description: Bad.\n"
    home.write("dotfiles/skills/bad/SKILL.md", f"---\nname: bad\n{key}\n{description}---\n")
    home.skill("dotfiles/skills/good")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    warning = home.apply().err
    assert "bad/SKILL.md:3" in warning and fix in warning.lower()
    assert os.listdir(home / ".dsh/skills") == ["good"]


def test_a_bad_manifest_gets_all_of_its_errors_at_once(home):
    home.manifest("skils: {}\nmcp:\n  x: {comand: x}\n  y: maybe\n")
    error = home.fails("apply", "--yes")
    assert all(f"skillmcp.yaml:{line}:" in error for line in (1, 3, 4))


@pytest.fixture
def listener():
    """A server on loopback that notes the header of each request by its path, and refuses it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received[self.path] = self.headers["Authorization"]
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_dsh_gets_values_as_typed_from_any_folder_and_skips_a_server_whose_secret_is_unset(home, listener):
    arguments, odd = ["@a/b", "1e3", "08", "a: b", "x #y"], "`1+1` \\n \" ' "
    script = f'#!/bin/sh\nprintf "%s\\n" "$@" > "{home / "received"}"\nexec "{sys.executable}" "{ECHO}"\n'
    home.write("dotfiles/server", script).chmod(0o755)
    home.write(PATCH, "# mine\n[] # none\n")
    home.env["T"] = "value"
    url = f"http://127.0.0.1:{listener.server_port}"
    servers = {
        "x": {"command": "./server", "args": arguments},
        "odd": {"url": f"{url}/odd", "headers": {"Authorization": odd + "${T}"}},
        "unset": {"url": f"{url}/unset", "headers": {"Authorization": "Bearer ${UNSET}"}},
    }
    home.manifest(json.dumps({"mcp": servers}))
    assert "UNSET" in home.apply().err
    with Probe(home, "headless", "tmp") as probe:
        report = probe.wait_for(lambda report: report["mcp_tools"] and listener.received)
    assert home.read("received").splitlines() == arguments
    assert listener.received == {"/odd": odd + "value"}
    assert [row["state"] for row in report["mcp_rows"] if row["id"].endswith("skillmcp-unset")] == ["disabled"]
