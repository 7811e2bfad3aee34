"""The reference server, on each transport: the same talk with it, directly and through the bridge."""

import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import anyio
import mcp_types as types
import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from support.bridging import PATIENCE, eventually, processes_in, recipe_of
from support.clients import PROGRAMS
from support.home import BIN

pytestmark = [pytest.mark.clients, pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")]

EVERYTHING = str(PROGRAMS / "mcp-server-everything")
OFF = "get-env"
DOCUMENT = "demo://resource/static/document/architecture.md"
LONG = "trigger-long-running-operation"


@contextmanager
def listening(home, transport):
    """The server can only listen on every interface, so Node is told to keep it on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preload = home.write(
        "loopback.cjs",
        "const {Server} = require('net'), {listen} = Server.prototype;"
        "Server.prototype.listen = function (port, done) { return listen.call(this, +port, '127.0.0.1', done) }",
    )
    command = ["node", "--require", preload, EVERYTHING, transport]
    env = home.env | {"PORT": str(port)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: is_open(port))
            yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
        finally:
            server.kill()


def is_open(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


async def talk(transport):
    """All that the client gets, by topic."""
    got, notes = {"progress": []}, []

    async def sample(_context, params):
        got["asked to sample"] = params
        return types.CreateMessageResult(role="assistant", content=types.TextContent(text="sampled"), model="m")

    async def elicit(_context, params):
        got["asked to elicit"] = params
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///project", name="project")])

    async def note(message):
        notes.append(getattr(message, "method", None))

    async def progress(done, total, _message):
        got["progress"].append((done, total))

    callbacks = {"sampling_callback": sample, "elicitation_callback": elicit, "list_roots_callback": roots}
    with anyio.fail_after(PATIENCE):
        async with Client(transport, message_handler=note, cache=None, **callbacks) as client:
            got["server"] = (client.server_info, client.server_capabilities, client.instructions)
            await ask_for_everything(client, got)
            got["long"] = await client.call_tool(LONG, {"duration": 0.6, "steps": 3}, progress_callback=progress)
            del got["progress"][2:]  # the last one races with the result
            with anyio.move_on_after(0.2) as cancelled:
                await client.call_tool(LONG, {"duration": 1, "steps": 1})
            got["after cancelling"] = (cancelled.cancelled_caught, await client.call_tool("echo", {"message": "on"}))
            await client.subscribe_resource(DOCUMENT)
            await client.call_tool("toggle-subscriber-updates", {})
            while not {"notifications/resources/updated", "notifications/message"} <= set(notes):
                await anyio.sleep(0.02)
            await client.call_tool("toggle-subscriber-updates", {})
            got["tools"] = (await client.list_tools()).tools
    return got


async def ask_for_everything(client, got):
    got["resources"] = await client.list_resources()
    got["templates"] = await client.list_resource_templates()
    got["document"] = await client.read_resource(DOCUMENT)
    got["prompts"] = await client.list_prompts()
    got["prompt"] = await client.get_prompt("args-prompt", {"city": "Zürich"})
    reference = types.PromptReference(name="completable-prompt")
    got["completion"] = await client.complete(reference, {"name": "department", "value": "E"})
    with pytest.raises(MCPError) as error:
        await client.get_prompt("no-such-prompt")
    got["error"] = error.value.error
    calls = {
        "echo": {"message": "é" * 40_000},
        "get-sum": {"a": 0.1, "b": "not a number"},
        "get-tiny-image": {},
        "get-structured-content": {"location": "Chicago"},
        "trigger-sampling-request": {"prompt": "Hello"},
        "trigger-elicitation-request": {},
        "get-roots-list": {},
    }
    for tool, arguments in calls.items():
        got[tool] = await client.call_tool(tool, arguments)


def over_stdio(home, command, *args):
    return stdio_client(StdioServerParameters(command=command, args=args, env=home.env), errlog=subprocess.DEVNULL)


@pytest.mark.parametrize("transport", ["becomes", "stdio", "streamableHttp", "sse"])
def test_it_behaves_the_same_through_the_bridge(home, transport):
    off = {} if transport == "becomes" else {OFF: False}
    with ExitStack() as stack:
        if transport in ("becomes", "stdio"):
            direct, recipe = over_stdio(home, EVERYTHING), recipe_of(command=EVERYTHING, tools=off)
        else:
            url = stack.enter_context(listening(home, transport))
            direct = sse_client(url) if transport == "sse" else streamable_http_client(url)
            recipe = recipe_of(url=url, transport=transport, tools=off)
        expected = anyio.run(talk, direct)
        bridged = anyio.run(talk, over_stdio(home, str(BIN / "skillmcp"), "bridge", recipe.text))
    assert OFF in [tool.name for tool in expected["tools"]]
    assert bridged == expected | {"tools": [tool for tool in expected["tools"] if tool.name not in off]}
    assert bridged["progress"] == [(1, 3), (2, 3)]
    assert re.search("sampled.*Ada.*file:///project", str(bridged), re.S)
    eventually(lambda: not processes_in(home))
