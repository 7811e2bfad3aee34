"""`npx` and its like are batch files on Windows, where cmd.exe would act on their arguments."""

import json
import sys

import pytest
import yaml
from support.bridging import Bridge, applied, recipe_of, refusal
from support.home import ECHO, Home
from support.needs import needs
from support.web import machine_of

from reconciler import ops
from reconciler.agents.bridging import Bridging, TeamFile
from reconciler.agents.dialect import Dialect
from reconciler.agents.registry import spec_of
from reconciler.core.batch_files import shell_command, without_cmd
from reconciler.core.servers import Server, Stdio
from reconciler.ops.check import Check, Health
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import open_workspace

AWKWARD = ["a&b", "x|y>z", "^caret^", "!OS!", 'say "hi" & go', '"', "", "two words", "end\\", "(中文)"]


def batch_file(home, name, *words):
    """A command on PATH that hands its arguments to Python, as npm's hand them to Node."""
    line = " ".join(f'"{word}"' for word in (sys.executable, *words))
    home.write(f"my bin/{name}.cmd", f"@{line} %*\r\n")
    home.env["PATH"] += f";{home / 'my bin'}"


def noting_arguments(home, name):
    """Returns a function that gives the arguments of its last run."""
    script = "import json, sys\njson.dump(sys.argv[1:], open(sys.argv[0] + '.json', 'w'))\n"
    batch_file(home, name, home.write("tmp/note.py", script))
    return lambda: json.loads(home.read("tmp/note.py.json"))


@needs("Windows")
@pytest.mark.parametrize("tools", [{}, {"echo": False}], ids=["waits", "relays"])
@pytest.mark.parametrize("words", [AWKWARD, pytest.param(["%OS%", "a%20b%"], marks=needs("cmd.exe's rules for %"))])
def test_the_bridge_hands_over_arguments_as_text(home, tools, words):
    batch_file(home, "srv", ECHO)
    home.env["VALUE"] = "p&w"
    with Bridge(home, recipe_of(command="srv", args=[*words, "${VALUE}"], tools=tools)) as bridge:
        assert json.loads(bridge.call("inspect"))["argv"] == [*words, "p&w"]


@needs("Windows", "node")
def test_the_real_npx_starts_a_server(home):
    home.write("package.json", "{}")
    home.write("node_modules/.bin/srv", "")
    home.write("node_modules/.bin/srv.cmd", f'@"{sys.executable}" "{ECHO}" %*\r\n')
    home.manifest("agents: [claude]\nmcp: {x: {command: npx, args: [--offline, srv]}}\n")
    home.apply()
    assert "2 tools" in home.ok("check", "--live", "--timeout", "120").out


@needs("Windows")
@pytest.mark.parametrize(
    ("argument", "reason"), [("a\nb", "a line break"), ("a" * 8000, "8,000")], ids=["break", "long"]
)
def test_an_argument_that_cmd_would_cut_is_refused(home, argument, reason):
    batch_file(home, "srv", ECHO)
    assert reason in refusal(home, recipe_of(command="srv", args=[argument]))


@needs("Windows")
def test_a_secrets_command_may_be_a_batch_file(home):
    batch_file(home, "vault", home.write("tmp/print.py", "import sys\nprint(sys.argv[1])\n"))
    recipe = recipe_of(command=sys.executable, args=[ECHO, "${S}"], secrets={"S": ["vault", "a&b"]})
    with Bridge(home, applied(home, recipe)) as bridge:
        assert json.loads(bridge.call("inspect"))["argv"] == ["a&b"]


@needs("Windows")
def test_run_launches_an_agent_that_npm_installed(home):
    arguments = noting_arguments(home, "dsh")
    home.manifest("version: 1\n")
    with home.spawn("run", "--", home / "my bin/dsh.cmd", "headless", "fix a & b") as run:
        assert run.wait() == 0, run.stderr.read()
    assert arguments()[-1] == "fix a & b"


@needs("Windows")
@pytest.mark.parametrize("editor", ["code --wait", '"{home}\\my bin\\code.cmd" --wait', "{home}\\my bin\\code.cmd"])
def test_the_editor_may_be_a_batch_file(tmp_path, editor):
    home = Home(tmp_path / "R&D")
    arguments = noting_arguments(home, "code")
    skill = home.skill("dotfiles/skills/one")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    home.env["EDITOR"] = editor.format(home=home.path)
    home.ok("edit", "one", "--yes")
    assert arguments() == ["--wait"] * ("--wait" in editor) + [str(skill)]


@pytest.mark.parametrize(
    ("system", "is_teams", "command", "is_bridged"),
    [
        ("windows", False, "npx", True),
        ("windows", False, "C:/bin/srv.CMD", True),
        ("windows", False, "uvx", False),
        ("linux", False, "npx", False),
        ("linux", True, "npx", True),
    ],
)
def test_an_agent_that_cannot_start_one_gets_the_bridge(home, system, is_teams, command, is_bridged):
    home.manifest("version: 1\n")
    machine, able = machine_of(home), spec_of("claude")
    manifest = Reading(open_workspace(machine)).manifest
    unable = able._replace(entries=able.entries._replace(starts_batch_files=False))
    server = Server(Stdio(command, ("a&b",)))
    team = TeamFile("skillmcp.yaml", server) if is_teams else None
    for spec in (able, unable):
        written = Bridging(spec, manifest, machine._replace(os=system)).written(
            "x", server, Dialect(spec).write, team=team
        )
        assert bool(written.recipe) == (is_bridged and spec is unable)


@pytest.mark.parametrize(
    ("words", "portable"),
    [
        (["cmd", "/c", "npx", "-y", "a b"], ["npx", "-y", "a b"]),
        (["C:\\Windows\\System32\\CMD.EXE", "/d", "/s", "/C", "npx.cmd", "x"], ["npx", "x"]),
        (["cmd", "/c", "npx -y x"], ["npx", "-y", "x"]),
        (["cmd", "/c", "npx -y x", "D:/data"], ["npx", "-y", "x", "D:/data"]),
        (["cmd", "/c", "npx -y x", "D:/my data"], None),
        (["cmd", "/c", "C:\\tools\\srv.exe --stdio"], None),
        (["cmd", "/c", "C:\\tools\\run.cmd C:\\srv.exe"], None),
        (["cmd", "/c", "my tools\\srv.exe", "x"], None),
        (["npx.cmd", "a&b"], ["npx", "a&b"]),
        (["cmd", "/c", "C:\\My Tools\\srv.bat"], ["C:\\My Tools\\srv.bat"]),
        (["cmd", "/c", "cd", "x", "&&", "npx", "y"], None),
        (["cmd", "/c", "npx", "%TOKEN%"], None),
        (["cmd", "/c", "set", "A=b"], None),
        (["cmd", "/v:on", "/c", "npx", "!A!"], None),
        (["cmd", "/c", "here.bat"], None),
        (["cmd", "/k", "npx"], None),
        (["cmd", "/c"], None),
    ],
)
def test_cmd_goes_only_where_it_does_nothing_but_start_the_command(words, portable):
    assert without_cmd(words) == (portable or words)


def test_a_batch_files_path_is_not_said_to_start_everywhere(home):
    home.write(".claude.json", json.dumps({"mcpServers": {"x": {"command": "cmd", "args": ["/c", "D:\\run.cmd"]}}}))
    assert "its command became D:\\run.cmd, which needs no cmd.exe in front" in home.ok("import", "--yes").text


def test_a_line_for_cmd_has_its_variables_expanded_once():
    command = shell_command("get %Token% %UNSET% 50%\n", {"TOKEN": "a%B%", "B": "b"})
    assert command.env[command.words[-1].strip("%")] == "get a%B% %UNSET% 50%"


def test_a_headers_helper_of_several_lines_is_reported(home):
    entry = {"type": "http", "url": "http://127.0.0.1:9/mcp", "headersHelper": "echo a\necho b"}
    home.write(".claude.json", json.dumps({"mcpServers": {"x": entry}}))
    home.manifest("agents: [claude]\n")
    (result,) = ops.ask(open_workspace(machine_of(home)._replace(os="windows")), Check())
    assert result.health is Health.BROKEN
    assert "its headersHelper has several lines" in result.message


def test_import_strips_cmd(home):
    home.write(".claude.json", json.dumps({"mcpServers": {"x": {"command": "cmd", "args": ["/c", "npx", "-y", "x"]}}}))
    home.manifest("agents: [claude]\n")
    assert "its command became npx" in home.ok("import", "--yes").text
    assert yaml.safe_load(home.read("dotfiles/skillmcp.yaml"))["mcp"] == {"x": {"command": "npx", "args": ["-y", "x"]}}
    home.apply()
    assert json.loads(home.read(".claude.json"))["mcpServers"]["x"]["command"] == "npx"
