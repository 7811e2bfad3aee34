"""A server on the `mcp` SDK: on stdio, or with `http` on a loopback port that it prints."""

import socket
import sys

from mcp.server import MCPServer

server = MCPServer("sdk")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def greet(name: str) -> str:
    return f"Hello, {name}."


if __name__ == "__main__" and sys.argv[1:] == ["http"]:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
elif __name__ == "__main__":
    server.run()
