"""The relay in front of a server that has an address."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.bridging import HELLO, Bridge, applied, recipe_of, refusal
from support.home import ECHO
from support.needs import needs
from support.remote import answer_to, remote_server
from support.web import UNTRUSTED, Reply, certificate, serving

ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
each_transport = pytest.mark.parametrize("path", ["mcp", "sse"])


@pytest.fixture
def remote():
    with remote_server() as server:
        yield server


def at(url, **fields):
    return recipe_of(url=url, transport="sse" if url.endswith("sse") else None, **fields)


def plain_server(request):
    message = json.loads(request.body or "{}")
    return Reply(200, answer_to(message)) if "id" in message else Reply(202)


@each_transport
def test_headers_tools_and_large_messages_pass(home, remote, path):
    remote.answers_in_streams = True
    recipe = at(f"{remote.url}/{path}", headers={"X-Key": "${K}"}, secrets={"K": []}, tools={"*e_note": False})
    with Bridge(home, applied(home, recipe, K="canary $1")) as bridge:
        assert "error" in bridge.ask("server/discover", {"_meta": ENVELOPE})
        assert bridge.open().tools() == ["echo", "read_note"]
        assert bridge.call("delete_note")["code"] == -32602
        assert bridge.call("echo", text="é" * 2_000_000) == "é" * 2_000_000
        assert bridge.call("echo", text="cut \ud83d") == "cut ?"
        bridge.write('{"jsonrpc": "2.0", "id": "bad", "method": "ping", "params": 1}')
        assert bridge.receive()["error"]["code"] == -32600
    assert bridge.ended() == (0, "")
    assert {one.headers["x-key"] for one in remote.seen} == {"canary $1"}
    assert [one.body["params"]["name"] for one in remote.sent("tools/call")] == ["echo", "echo"]


@needs("signals")
def test_a_session_has_its_headers_keeps_its_connection_and_is_closed(home, remote):
    remote.answers_in_streams = True
    with Bridge(home, at(f"{remote.url}/mcp")) as bridge:
        bridge.send("initialize", HELLO, id="first")
        bridge.send("ping", id="hasty")
        assert ["result" in bridge.receive() for _ in range(2)] == [True, True]
        assert [bridge.call("echo") for _ in range(20)] == ["echo"] * 20
        bridge.process.terminate()
        assert bridge.ended() == (-signal.SIGTERM, "")
    calls = remote.sent("tools/call")
    assert {one.headers["mcp-protocol-version"] for one in calls} == {HELLO["protocolVersion"]}
    assert len({one.port for one in calls}) < 10
    assert remote.sessions == set()


def test_a_session_that_the_server_forgot_is_opened_again(home, remote):
    with Bridge(home, at(f"{remote.url}/mcp")) as bridge:
        bridge.open()
        for _ in range(2):
            assert bridge.call("echo") == "echo"
            remote.sessions.clear()
        assert bridge.call("echo") == "echo"
    assert [one.body["params"] for one in remote.sent("initialize")] == [HELLO] * 3


MODERN_SERVER = """
from typing import Annotated
import anyio, runpy, socket, sys, uvicorn
from pydantic import Field
server = runpy.run_path(sys.argv[1])["server"]

@server.tool()
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region

@server.tool()
async def hang() -> str:
    try:
        print("started", flush=True)
        await anyio.sleep_forever()
    finally:
        print("cancelled", flush=True)

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
"""


def test_the_newer_era_gets_its_headers_and_its_way_to_cancel(home):
    command = [sys.executable, "-c", MODERN_SERVER, Path(ECHO).with_name("sdk_mcp.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp/"  # which redirects
            with Bridge(home, at(url, tools={"add": False})) as bridge:
                assert "2026-07-28" in bridge.ask("server/discover", {"_meta": ENVELOPE})["result"]["supportedVersions"]
                tools = bridge.ask("tools/list", {"_meta": ENVELOPE})["result"]["tools"]
                assert {tool["name"] for tool in tools} == {"greet", "locate", "hang"}
                call = {"_meta": ENVELOPE, "name": "locate", "arguments": {"region": "Zürich"}}
                assert bridge.ask("tools/call", call)["result"]["content"][0]["text"] == "Zürich"
                bridge.send("tools/call", {"_meta": ENVELOPE, "name": "hang"}, id="slow")
                assert server.stdout.readline() == "started\n"
                bridge.send("notifications/cancelled", {"requestId": "slow"})
                assert server.stdout.readline() == "cancelled\n"
        finally:
            server.kill()


@each_transport
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(401, b"canary"), "the server refused the request (HTTP 401). Check its `headers`"),
        (Reply(404, {"detail": "canary"}), "the server answered HTTP 404"),
        (Reply(302, b"", {"Location": "http://127.0.0.1:9/canary"}), "its address redirects elsewhere (HTTP 302)"),
    ],
    ids=["401", "404", "302"],
)
def test_a_server_that_refuses_ends_the_bridge(home, path, reply, words):
    with serving(lambda _: reply) as url:
        assert refusal(home, at(f"{url}/canary/{path}")).startswith(words)


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (at("http://127.0.0.1:9/canary/mcp"), "cannot reach the server"),
        (at("http://127.0.0.1:9/canary/sse"), "cannot reach the server"),
        (at("canary"), "not an HTTP or HTTPS address"),
        (at("http://127.0.0.1:9/", headers={"A": "canary\nB: c"}), "the header A has a line break"),
    ],
)
def test_a_server_that_cannot_be_asked_ends_the_bridge(home, recipe, words):
    assert refusal(home, recipe).startswith(words)


def test_the_cause_reaches_an_agent_that_falls_back_to_initialize(home):
    with Bridge(home, at("http://127.0.0.1:9/mcp")) as bridge:
        first = bridge.ask("server/discover", {"_meta": ENVELOPE})["error"]
        assert bridge.ask("initialize", HELLO)["error"] == first
        assert bridge.ended() == (1, first["message"] + "\n")


def test_an_http_server_that_dies_fails_each_call(home, remote):
    with Bridge(home, at(f"{remote.url}/mcp")) as bridge:
        assert bridge.open().call("echo") == "echo"
        remote.die()
        for _ in range(2):
            assert "cannot reach the server" in bridge.call("echo")["message"]
    assert bridge.ended()[0] == 0


def test_an_sse_server_that_dies_ends_the_bridge(home, remote):
    with Bridge(home, at(f"{remote.url}/sse")) as bridge:
        assert bridge.open().call("echo") == "echo"
        remote.die()
        assert bridge.ended() == (1, "skillmcp: server x: the server closed the connection\n")


def test_it_follows_the_machines_proxy_and_certificates(home):
    home.without_the_dead_proxy()
    pem = certificate(home / "server.pem")
    with serving(plain_server, pem) as secure, serving(plain_server) as proxy:
        assert UNTRUSTED in refusal(home, at(secure))
        home.env |= {"SSL_CERT_FILE": str(pem), "HTTP_PROXY": proxy}
        for url in (secure, "http://127.0.0.1:9/mcp"):
            with Bridge(home, at(url)) as bridge:
                assert bridge.open().call("echo") == "echo"


def test_the_relay_does_not_load_the_sdks_server_half(home, remote):
    home.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = home.spawn("bridge", at(f"{remote.url}/mcp").text).communicate()[1]
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "mcp.client.sse" in loaded
    assert loaded & {"mcp.server", "starlette", "mcp.client.oauth", "reconciler.ops"} == set()
