"""On Windows, Cline joins a server's command and arguments with spaces, and hands that line to the shell."""

import json
import subprocess
import sys

import pytest
from support.bridging import Bridge
from support.home import BIN, ECHO
from support.web import machine_of

from reconciler import ops
from reconciler.core.batch_files import needs_quoting
from reconciler.ops.apply import Apply

SETTINGS = ".cline/data/settings/cline_mcp_settings.json"


def proposal_on_windows(home, server, program=str(BIN / "skillmcp"), **manifest):
    home.manifest(json.dumps({"agents": ["cline"], "mcp": {"x": server}, **manifest}))
    return ops.preview(ops.open_workspace(machine_of(home)._replace(os="windows", program=program)), Apply())


def started_as_by_cline(home):
    entry = json.loads(home.read(SETTINGS))["mcpServers"]["x"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = " ".join([entry["command"], *entry["args"]])
    return subprocess.Popen(line, shell=True, cwd=home.cwd, env=home.env, **pipes)


def test_arguments_and_a_secret_arrive_as_text(home):
    words = ["two words", "https://example.com/?a=1&b=2", 'say "hi"', ""]
    server = {"command": sys.executable, "args": [ECHO, *words, "${TOKEN}"]}
    home.manifest("version: 1\n")
    home.ok("secret", "set", "TOKEN", stdin="a b&c")
    proposal = proposal_on_windows(home, server, secrets={"TOKEN": "stored"})
    assert not proposal.report.warnings
    ops.carry_out(proposal)
    assert proposal_on_windows(home, server, secrets={"TOKEN": "stored"}).plan.is_idle
    assert "two words" in home.ok("show", "x").out
    with Bridge(home, process=started_as_by_cline(home)) as bridge:
        assert json.loads(bridge.call("inspect"))["argv"] == [*words, "a b&c"]


@pytest.mark.parametrize(("argument", "is_bridged"), [("plain", False), ("a&b", True)])
def test_only_a_server_that_needs_quoting_takes_the_bridge(home, argument, is_bridged):
    ops.carry_out(proposal_on_windows(home, {"command": "npx", "args": [argument]}))
    assert ("bridge" in home.read(SETTINGS)) == is_bridged


def test_a_space_in_skillmcps_own_path_gets_a_warning(home):
    proposal = proposal_on_windows(home, {"command": "npx", "args": ["a b"]}, program="/my tools/skillmcp")
    (warning,) = proposal.report.warnings
    assert "skillmcp's path has a space" in warning.message


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["npx", "-y", "@scope/server@1.2"], False),
        (["npx", '"C:\\My Data"'], False),
        (["npx -y server"], False),
        (["C:\\Program Files\\srv.exe"], True),
        (["npx", "C:\\My Data"], True),
        (["npx", ""], True),
        (["npx", "a|b"], True),
    ],
)
def test_what_needs_quoting(words, expected):
    assert needs_quoting(words[0], words[1:]) == expected
