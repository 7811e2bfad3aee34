"""What the bridge adds to a server's start and to a call, and its remote relay beside mcp-remote.

Run it with the Python of an installation, on Linux: `.venv/bin/python benchmarks/bridge.py`.
It installs mcp-remote into benchmarks/.tools, if npm is there. The servers are the tests' own.
"""

import argparse
import http.client
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from timing import print_table

from reconciler.core.recipes import Recipe, Secret
from reconciler.core.servers import Server
from reconciler.disk.secret_store import SecretStore

ROOT = Path(__file__).resolve().parents[1]
SKILLMCP = str(Path(sys.executable).with_name("skillmcp"))
ECHO = [sys.executable, "-S", str(ROOT / "tests/support/echo_mcp.py")]
MCP_REMOTE = "mcp-remote@0.18.3"
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
CALL = {"name": "echo", "arguments": {"text": "x" * 200}}
FILTER = {"delete_note": False}
SERVE = """
import sys
from support.remote import remote_server
with remote_server() as remote:
    remote.answers_in_streams = sys.argv[1] == "streams"
    print(remote.url, flush=True)
    sys.stdin.read()
"""
Send = Callable[[str, dict, int | None], None]
"""Sends a message and, if it has an id, waits for its result."""


def encoded(method: str, params: dict, number: int | None) -> bytes:
    identity = {} if number is None else {"id": number}
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **identity}).encode()


class Bench:
    """A scratch home, and the programs that run in it."""

    def __init__(self, home: str) -> None:
        self.home = home
        browser = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
        self.browser = [sys.executable, "-c", browser]
        self.env = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def bridge(self, secrets: dict[str, Secret] | None = None, **fields: object) -> list[str]:
        recipe = Recipe("x", Server.from_fields(fields), secrets or {})
        store = SecretStore(f"{self.home}/.local/state/skillmcp")
        for path in map(Path, (store.mark_of(recipe.text), store.path("STORED"))):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("value")
        return [SKILLMCP, "bridge", recipe.text]

    def signed_in(self, url: str) -> list[str]:
        from reconciler.bridge.login import log_in
        from reconciler.core.machine import Machine

        command = self.bridge(url=url, oauth=True)
        machine = Machine(self.env, self.home, self.home, "linux", "bench")
        log_in(Recipe.from_text(command[2]), machine, lambda page: subprocess.run([*self.browser, page], env=self.env))
        return command

    @contextmanager
    def started(self, command: list[str]) -> Iterator[tuple[Send, int]]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=self.env, cwd=self.home, **pipes) as process:

            def send(method: str, params: dict, number: int | None) -> None:
                process.stdin.write(encoded(method, params, number) + b"\n")
                process.stdin.flush()
                assert number is None or b'"result"' in process.stdout.readline()

            yield send, process.pid

    def starts(self, commands: dict[str, list[str]], runs: int) -> dict[str, float]:
        """The median milliseconds until `initialize` is answered. The commands take turns, after one round to warm up."""
        samples: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(runs + 1):
            for name, command in commands.items():
                start = time.perf_counter()
                with self.started(command) as (send, _):
                    send("initialize", HELLO, 0)
                    samples[name].append(time.perf_counter() - start)
        return {name: statistics.median(times[1:]) * 1000 for name, times in samples.items()}

    def in_use(self, command: list[str], count: int) -> tuple[float, float]:
        """The median milliseconds of a call, and the peak megabytes of the process after those calls."""
        with self.started(command) as (send, pid):
            milliseconds = call_time(send, count)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            return milliseconds, int(peak[1]) / 1024


def call_time(send: Send, count: int) -> float:
    send("initialize", HELLO, 0)
    send("notifications/initialized", {}, None)
    samples = []
    for number in range(1, count + 1):
        start = time.perf_counter()
        send("tools/call", CALL, number)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1000


def direct(url: str) -> Send:
    """The least that a client could do: the standard library, on connections that stay open."""
    host, _, path = url.removeprefix("http://").partition("/")
    posts, events, headers = http.client.HTTPConnection(host), None, {"Content-Type": "application/json"}

    def next_event() -> bytes:
        return next(line for line in events if line.startswith(b"data: "))[6:].strip()

    if path == "sse":
        stream = http.client.HTTPConnection(host)
        stream.request("GET", "/sse")
        events = stream.getresponse()
        path = next_event().decode().lstrip("/")

    def send(method: str, params: dict, number: int | None) -> None:
        posts.request("POST", f"/{path}", encoded(method, params, number), headers)
        response = posts.getresponse()
        body = response.read()
        if session := response.getheader("Mcp-Session-Id"):
            headers["Mcp-Session-Id"] = session
        assert number is None or b'"result"' in (next_event() if events else body)

    return send


@contextmanager
def serving(answers: str) -> Iterator[str]:
    command = [sys.executable, "-c", SERVE, answers]
    with subprocess.Popen(command, cwd=ROOT / "tests", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().strip()


def mcp_remote() -> list[str] | None:
    """Started by node itself: npx would add its own time and memory."""
    tools = ROOT / "benchmarks/.tools" / MCP_REMOTE
    program = tools / "node_modules/.bin/mcp-remote"
    if not program.exists() and shutil.which("npm"):
        subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", tools, MCP_REMOTE], check=True)
    return ["node", str(program)] if program.exists() else None


def local_tables(bench: Bench, runs: int, calls: int) -> None:
    server = {"command": ECHO[0], "args": ECHO[1:]}
    commands = {
        "The server alone": ECHO,
        "Becomes it": bench.bridge(**server, cwd="${HOME}"),
        "Becomes it, with a stored secret": bench.bridge({"STORED": Secret()}, **server, env={"A": "${STORED}"}),
        "Becomes it, with a secret from `echo`": bench.bridge(
            {"S": Secret(("echo", "x"))}, **server, env={"A": "${S}"}
        ),
        "Relays to it": bench.bridge(**server, tools=FILTER),
    }
    starts = bench.starts(commands, runs)
    alone = starts["The server alone"]
    rows = [[name, f"{took:.0f} ms", f"{took - alone:.0f} ms"] for name, took in starts.items()]
    print_table("A stdio server's start", ["", "Until it answers", "Added"], rows)
    plain, _ = bench.in_use(ECHO, calls)
    relayed, megabytes = bench.in_use(commands["Relays to it"], calls)
    row = [f"{plain:.2f} ms", f"{relayed:.2f} ms", f"{relayed - plain:.2f} ms", f"{megabytes:.0f} MB"]
    print_table("The stdio relay", ["A direct call", "A relayed call", "Added", "Peak memory"], [row])


def remote_table(bench: Bench, runs: int, calls: int) -> None:
    peer, rows = mcp_remote(), []
    with ExitStack() as stack:
        plain, streaming = (stack.enter_context(serving(answers)) for answers in ("json", "streams"))
        cases = {"HTTP, JSON": f"{plain}/mcp", "HTTP, event streams": f"{streaming}/mcp", "SSE": f"{plain}/sse"}
        for case, url in cases.items():
            transport = "sse" if case == "SSE" else "http"
            commands = {"skillmcp": bench.bridge(url=url, transport=transport, tools=FILTER)}
            if case == "HTTP, JSON":
                commands["skillmcp, signed in"] = bench.signed_in(f"{plain}/oauth/mcp")
            if peer:
                commands["mcp-remote"] = [*peer, url, "--transport", f"{transport}-only", "--ignore-tool", *FILTER]
            starts, unrelayed = bench.starts(commands, runs), call_time(direct(url), calls)
            for name, command in commands.items():
                took, megabytes = bench.in_use(command, calls)
                rows.append([case, name, f"{starts[name]:.0f} ms", f"{took - unrelayed:.2f} ms", f"{megabytes:.0f} MB"])
    print_table("The remote relay", ["Server", "Relay", "Until it answers", "Added to a call", "Peak memory"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="starts of each command")
    parser.add_argument("--calls", type=int, default=500, help="calls through each")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        local_tables(Bench(home), arguments.runs, arguments.calls)
        remote_table(Bench(home), arguments.runs, arguments.calls)


if __name__ == "__main__":
    main()
