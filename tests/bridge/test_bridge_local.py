"""The relay in front of a stdio server: the tool filter, and how it ends."""

import json
import signal
import sys

import pytest
from support.bridging import Bridge, eventually, recipe_of
from support.home import ECHO
from support.needs import needs, require

THEN_ECHO = f'"{sys.executable}" -S "{ECHO}"'


def relayed(home, script):
    require("a POSIX shell")
    return Bridge(home, recipe_of(command="sh", args=["-c", script], tools={"*": False, "echo": True}))


def test_a_tool_that_is_off_is_neither_listed_nor_callable(home):
    with relayed(home, THEN_ECHO) as bridge:
        assert bridge.open().tools() == ["echo"]
        assert bridge.call("inspect") == {"code": -32602, "message": "The tool inspect is switched off"}
        text = "é\u2028\ud83d" + "x" * 5_000_000
        assert bridge.call("echo", text=text) == text
    assert bridge.ended() == (0, "")


def test_no_odd_spelling_of_a_call_reaches_the_server(home):
    call = '"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "inspect"}'
    refused = [
        f'[{{"id": 1, {call}}}]',
        f'{{"id": 1, "method": "ping", {call}}}',
        *(f'{{"id": {odd}, {call}}}' for odd in ("null", "1.5", "true", "[]", "0", '""')),
        f'{{"id": 1, {call},}}',
        '{"id": 1, "method": "tools/call", "params": {"name": "echo", "name": "inspect"}}',
        '{"id": 1, "method": "tools/call", "params": {"name": "echo", "Name": "inspect"}}',
        '{"id": 1, "method": "tools/call", "params": {"name": "echo"}, "paramſ": {"name": "inspect"}}',
        '{"id": 1, "method": "ping", "METHOD": "tools/call", "params": {"name": "inspect"}}',
        '{"id": 1, "method": "tools\\/call", "params": {"name": "\\u0069nspect"}}',
        '{"id": 1, "method": "tools/call", "params": ["inspect"]}',
        '{"id": 1, "method": "tools/call", "params": {"name": ["inspect"]}}',
        "[" * 100_000,
    ]
    with relayed(home, "cat > got") as bridge:
        for line in refused:
            bridge.write(line)
            assert "error" in bridge.receive(), line
        bridge.write(f"{{{call}}}")
        bridge.write('{"method": "tools/call",\r"params": {"name": "inspect", "name": "echo"}}')
    assert home.read("got") == '{"method":"tools/call","params":{"name":"echo"}}\n'


def test_a_list_is_filtered_whatever_its_id_and_what_is_unreadable_goes_to_stderr(home):
    listing = {"id": 1.5, "result": {"tools": [{"name": "inspect"}, {"name": "echo"}, {}], "nextCursor": "2"}}
    home.write("out", f"Starting...\n{json.dumps(listing)}\n{json.dumps([listing])}\n")
    with relayed(home, "cat out; echo own >&2") as bridge:
        shown = {"id": 1.5, "result": {"tools": [{"name": "echo"}], "nextCursor": "2"}}
        assert [bridge.receive() for _ in range(3)] == [shown, shown, None]
        assert sorted(bridge.ended()[1].splitlines()) == ["Starting...", "own"]


@pytest.mark.parametrize(
    ("end", "status", "words"), [("exit 3", 3, "exited with status 3"), ("kill -9 $$", -9, "was ended by signal 9")]
)
def test_a_server_that_dies_fails_the_call_and_passes_on_its_status(home, end, status, words):
    with relayed(home, f"sleep 600 & read -r _; echo 'no database' >&2; {end}") as bridge:
        assert bridge.call("echo")["message"] == f"skillmcp: server x: it {words}"
        assert bridge.ended() == (status, f"no database\nskillmcp: server x: it {words}\n")


def test_answers_still_come_after_the_agent_has_closed_its_end(home):
    with relayed(home, THEN_ECHO) as bridge:
        bridge.send("ping", id=1)
        bridge.process.stdin.close()
        assert bridge.receive()["result"] == {}


def test_a_server_that_neither_reads_nor_heeds_a_signal_ends_with_the_agent(home):
    with relayed(home, "trap '' TERM; sleep 600 & touch started; wait") as bridge:
        eventually((home / "started").exists)
        bridge.send("ping", {"text": "x" * 1_000_000}, id=1)
    assert bridge.ended() == (0, "")


@needs("signals")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 5), ("SIGHUP", -1), ("SIGKILL", -9)])
def test_a_signal_reaches_the_server_and_all_that_it_started(home, name, status):
    number = signal.Signals[name]
    with relayed(home, "trap 'exit 5' TERM; read -r _; sleep 600 & touch started; wait") as bridge:
        bridge.send("notifications/initialized")
        eventually((home / "started").exists)
        bridge.process.send_signal(number)
        assert bridge.ended()[0] == status
