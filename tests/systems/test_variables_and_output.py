"""Windows ignores the case of a variable's name, sets no HOME, and gives a pipe a legacy code page."""

import json
import sys

import pytest
from support.bridging import Bridge, recipe_of
from support.home import ECHO, quoted
from support.needs import WINDOWS, needs


def claudes(home):
    return json.loads(home.read(".claude.json"))["mcpServers"]


def test_arguments_are_taken_as_typed(home):
    home.env["V"] = "canary"
    (home / "abc").mkdir()
    home.manifest("agents: [claude]\n")
    with home.spawn("add", "pg", "--yes", "--env", "V=${V}", "--", "srv", "a*") as command:
        assert command.wait() == 0, command.stderr.read()
    assert claudes(home)["pg"] == {"type": "stdio", "command": "srv", "args": ["a*"], "env": {"V": "${V}"}}


def test_only_windows_ignores_the_case_of_a_name(home):
    home.env |= {"WORKLAPTOP": "1", "PROGRAMFILES": "programs"}
    home.write(".claude/settings.json", '{"env": {"In_Settings": "1"}}')
    home.manifest(
        """
        agents: [claude]
        mcp:
          work: {command: x, when: {env: WorkLaptop}}
          tool: {command: "${ProgramFiles}/x", args: ["${IN_SETTINGS}"]}
        """
    )
    warnings = home.apply().err
    assert ("work" in claudes(home)) == WINDOWS
    assert [f"{name} is not set" in warnings for name in ("ProgramFiles", "IN_SETTINGS")] == [not WINDOWS] * 2


@needs("Windows")
def test_a_servers_own_variable_replaces_one_in_another_case(home):
    home.env["MODE"] = "inherited"
    home.write("bin/srv.cmd", f'@"{sys.executable}" "{ECHO}"\r\n')
    with Bridge(home, recipe_of(command="srv", env={"Path": str(home / "bin"), "mode": "own"})) as bridge:
        assert json.loads(bridge.call("inspect", env=["MODE"]))["env"] == {"MODE": "own"}


def test_home_needs_no_variable_on_windows(home):
    home.manifest('agents: [claude]\nmcp: {x: {command: x, args: ["--db=${HOME}/db"]}}\n')
    assert "not set" not in home.apply().text
    assert claudes(home)["x"]["args"] == [f"--db={home.path.as_posix()}/db" if WINDOWS else "--db=${HOME}/db"]


@needs("Windows")
def test_check_gives_a_server_what_codex_would_on_windows(home):
    home.env |= {"APPDATA": str(home / "data"), "OTHER": "1"}
    script = f"import os, runpy\nopen('names', 'w').write(' '.join(os.environ))\nrunpy.run_path({ECHO!r}, None, '__main__')\n"
    server = f"{{command: {quoted(sys.executable)}, args: [{quoted(home.write('server.py', script))}]}}"
    home.manifest(f"agents: [codex]\nmcp: {{x: {server}}}\n")
    home.apply()
    home.ok("check", "--live", "--timeout", "120")
    names = home.read("names").split()
    assert [name in names for name in ("APPDATA", "USERPROFILE", "PATHEXT", "OTHER")] == [True, True, True, False]


@pytest.mark.parametrize("command", [["show", "one"], ["show", "中文"]], ids=["stdout", "stderr"])
def test_redirected_output_is_utf_8(home, command):
    home.skill(".dsh/skills/one", body="中文\n")
    home.manifest("version: 1\n")
    assert "中文".encode() in b"".join(home.spawn(*command, text=False).communicate())
