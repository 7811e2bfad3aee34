"""The bridge's start: variables, secrets and paths, and becoming the server."""

import json
import signal
import sys

import pytest
from support.bridging import Bridge, applied, eventually, processes_in, recipe_of, refusal
from support.home import ECHO
from support.needs import needs, require
from support.web import machine_of

from reconciler.bridge import secret_commands
from reconciler.bridge.resolution import resolved
from reconciler.core.problems import Failure

FAMILY = "sleep 600 & setsid sleep 600 & touch started; wait"
on_linux = needs("/proc")


def echo(*args, **fields):
    return recipe_of(command=sys.executable, args=["-S", ECHO, *args], **fields)


def inspected(home, recipe, *names):
    with Bridge(home, recipe) as bridge:
        return json.loads(bridge.call("inspect", env=names))


@needs("a POSIX shell")
def test_it_becomes_the_server_with_its_streams_and_status(home):
    script = "echo $$; echo note >&2; yes | head -1 >/dev/null; exit 7"  # `yes` would complain if SIGPIPE were ignored
    with home.spawn("bridge", recipe_of(command="sh", args=["-c", script]).text) as process:
        assert (*process.communicate(), process.returncode) == (f"{process.pid}\n", "note\n", 7)


@pytest.mark.parametrize("tools", [{}, {"a": False}], ids=["becomes", "relays"])
def test_the_way_to_a_local_server_loads_no_library(home, tools):
    home.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = home.spawn("bridge", recipe_of(command="true", tools=tools).text).communicate()[1]
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "reconciler.bridge.local" in loaded
    assert loaded & {"click", "yaml", "mcp", "pydantic", "anyio", "reconciler.ops", "reconciler.engine"} == set()


@needs("a POSIX shell")
def test_values_come_from_secrets_then_aliases_then_the_environment(home):
    home.env |= {"STORED": "wrong", "SKILLMCP_VALUE_STORED": "wrong", "A": "wrong", "SKILLMCP_VALUE_A": "alias"}
    home.env |= {"B": "plain ${A}", "SKILLMCP_VALUE_B": "${B}", "C": "${env:C}"}
    env = {"S": "${STORED}", "P": "${PRINTED}", "ALL": "${A}|${B}|${C:-none}|$${A}", "OPT": "${OPTIONAL:-default}"}
    printer = ["sh", "-c", 'cat; echo "$PWD $0 $A"', "${B}"]
    recipe = echo(env=env, cwd="${HOME}/tmp", secrets={"STORED": [], "OPTIONAL": [], "PRINTED": printer})
    home.cwd = home / "tmp"
    hidden = ["STORED", "PRINTED", "SKILLMCP_VALUE_A", "SKILLMCP_VALUE_STORED", "C"]
    seen = inspected(home, applied(home, recipe, STORED="é $${x}\n\"'"), *env, *hidden)
    assert seen["cwd"] == str(home / "tmp")
    assert seen["env"] == dict.fromkeys(hidden) | {
        "S": "é $${x}\n\"'",
        "P": f"{home.path} plain ${{A}} alias",
        "ALL": "alias|plain ${A}|none|${A}",
        "OPT": "default",
    }


def test_home_needs_no_variable_and_a_recipe_can_name_the_state_folder(home):
    recipe = applied(home, echo("${HOME}", "${S}", secrets={"S": []}, state=str(home / "state")), S="kept")
    machine = machine_of(home)._replace(env={})
    assert resolved(recipe, machine).server.transport.args[2:] == (str(home.path), "kept")


def test_windows_ignores_the_case_of_a_variable(home):
    machine = machine_of(home, PROGRAMFILES="C:")._replace(os="windows")
    assert resolved(echo("${ProgramFiles}"), machine).values == {"ProgramFiles": "C:"}


def test_a_recipe_that_was_not_applied_gets_no_secret(home):
    recipe = echo(env={"A": "${A}"}, secrets={"A": ["touch", "ran"]})
    applied(home, recipe._replace(name="other"))
    assert refusal(home, recipe).endswith("has not been applied on this machine. Run `skillmcp apply`.")
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ([], "the secret A is not stored. Run `skillmcp secret set A`."),
        (["sh", "-c", "echo canary; echo canary >&2; exit 3"], "the command of the secret A failed with status 3."),
        (["no-such-program"], "the command of the secret A is not found."),
        (["true"], "the command of the secret A printed nothing."),
        (["yes", "canary"], "the command of the secret A printed more than 64 kB."),
        (["printf", "canary\\0"], "the command of the secret A printed something other than UTF-8 text."),
        (["echo", "${UNSET}"], "UNSET is not set."),
    ],
)
def test_a_missing_secret_is_named_and_the_environment_does_not_stand_in(home, command, words):
    if {"sh", "yes", "printf"}.intersection(command):
        require("a POSIX shell")
    home.env["A"] = "canary"
    assert refusal(home, applied(home, echo(env={"A": "${A}"}, secrets={"A": command}))).startswith(words)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"command": "${UNSET}"}, "UNSET is not set. Export it"),
        ({"command": "${A}"}, "the command ${A} is not found"),
        ({"command": "sh", "cwd": "/${A}"}, "its folder /${A} does not exist"),
        ({"command": "./garbage"}, "it cannot be started (Exec format error)"),
        ({"command": "./garbage", "tools": {"a": False}}, "it cannot be started (Exec format error)"),
    ],
)
def test_a_server_that_cannot_start_says_why(home, fields, words):
    home.env |= {"A": "canary", "UNSET": "${UNSET}"}
    if fields["command"] == "./garbage":
        require("file modes")
    home.write("garbage", b"\0\1").chmod(0o755)
    assert refusal(home, recipe_of(**fields)).startswith(words)


@pytest.mark.parametrize("text", ["{", "{}", "nonsense", '{"version": 1, "name": "x", "server": {"args": [1]}}'])
def test_an_argument_that_is_no_recipe_is_refused(home, text):
    with home.spawn("bridge", text) as process:
        assert process.communicate()[1].startswith("skillmcp: bridge: the bridge's argument is not one")
    assert process.returncode == 1


@needs("a POSIX shell")
def test_secret_commands_run_side_by_side_and_may_leave_a_daemon(home):
    def meets(other, me):
        return ["sh", "-c", f"touch {me}; until [ -e {other} ]; do sleep 0.02; done; echo {me}"]

    daemon = ["sh", "-c", "(until [ -e stop ]; do sleep 0.05; done) & echo c"]
    recipe = echo("${A}${B}${C}", secrets={"A": meets("b", "a"), "B": meets("a", "b"), "C": daemon})
    try:
        assert resolved(applied(home, recipe), machine_of(home)).values == {"A": "a", "B": "b", "C": "c"}
        assert processes_in(home) or sys.platform != "linux"
    finally:
        home.write("stop", "")


@on_linux
def test_a_secret_command_that_hangs_is_ended_with_all_that_it_started(home, monkeypatch):
    monkeypatch.setattr(secret_commands, "SECONDS", 1)
    recipe = applied(home, echo("${A}${B}", secrets={"A": ["sh", "-c", FAMILY], "B": ["sleep", "600"]}))
    with pytest.raises(Failure, match="the command of the secret A did not finish in 1 s"):
        resolved(recipe, machine_of(home))
    eventually(lambda: not processes_in(home))


@on_linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_a_secret_command_ends_with_the_bridge(home, name):
    number = signal.Signals[name]
    family = FAMILY.replace("setsid", "") if number == signal.SIGKILL else FAMILY
    with Bridge(home, applied(home, echo("${A}", secrets={"A": ["sh", "-c", f"sleep 0.3; {family}"]}))) as bridge:
        eventually((home / "started").exists)
        bridge.process.send_signal(number)
        assert bridge.ended() == (-number, "")


@pytest.mark.parametrize("marker", ["repo/tools/skillmcp.yaml", "repo/.git"])
@needs("a POSIX shell")
def test_a_teams_paths_are_found_from_a_subfolder(home, marker):
    home.write(marker, "")
    home.write("repo/script.py", "")
    home.write("repo/tools/token.sh", "#!/bin/sh\necho printed\n").chmod(0o755)
    home.cwd = home.write("repo/src/deep/file", "").parent
    args = ["./script.py", "${MANIFEST_DIR}/data", "~/notes", "${T}"]
    recipe = echo(*args, manifest="tools/skillmcp.yaml", secrets={"T": ["./token.sh"]})
    paths = [str(home / path) for path in ("repo/script.py", "repo/tools/data", "notes")]
    assert inspected(home, applied(home, recipe))["argv"] == [*paths, "printed"]
