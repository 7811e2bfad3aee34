"""Recipes, and the bridge run as an agent runs it."""

import json
import queue
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from reconciler.core.recipes import Recipe, Secret
from reconciler.core.servers import Server
from reconciler.disk.secret_store import SecretStore
from support.web import machine_of

PATIENCE = 60
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def recipe_of(secrets=None, manifest=None, state=None, **fields):
    """A server named x. Each secret is its command, which is empty for a stored one."""
    secrets = {name: Secret(tuple(command)) for name, command in (secrets or {}).items()}
    return Recipe("x", Server.from_fields(fields), secrets, manifest, state)


def applied(home, recipe, **stored):
    store = SecretStore(recipe.state or machine_of(home).state)
    home.write(store.mark_of(recipe.text), "")
    for name, value in stored.items():
        home.write(store.path(name), value.encode())
    return recipe


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_in(home):
    """The command line of each process that has this home. Only Linux can tell."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={home.path}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found.append((process / "cmdline").read_bytes().replace(b"\0", b" ").decode())
    return found


class Bridge:
    """The bridge's process, and the agent's side of the talk. On leaving, it checks that no process is left."""

    def __init__(self, home, recipe=None, *, process=None):
        self.home = home
        self.process = process or home.spawn("bridge", recipe.text, stdin=subprocess.PIPE, text=False)
        self._inbox, self._count = queue.SimpleQueue(), 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._inbox.put(line)
        self._inbox.put(b"null")

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with suppress(OSError):
            self.process.stdin.close()
        if kind:
            self.process.kill()
            print(self.process.stderr.read().decode())
        else:
            self.process.wait(PATIENCE)
            eventually(lambda: not processes_in(self.home))

    def write(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, params=None, **keys):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **keys}))

    def receive(self):
        """None once its output has ended."""
        return json.loads(self._inbox.get(timeout=PATIENCE))

    def ask(self, method, params=None):
        self._count += 1
        self.send(method, params, id=self._count)
        answer = self.receive()
        assert answer["id"] == self._count
        return answer

    def open(self):
        assert "serverInfo" in self.ask("initialize", HELLO)["result"]
        self.send("notifications/initialized")
        return self

    def call(self, tool, **arguments):
        """The text of the result, or the error."""
        answer = self.ask("tools/call", {"name": tool, "arguments": arguments})
        return answer["result"]["content"][0]["text"] if "result" in answer else answer["error"]

    def tools(self):
        names, params = [], {}
        while params is not None:
            page = self.ask("tools/list", params)["result"]
            names += [tool["name"] for tool in page["tools"]]
            params = {"cursor": page["nextCursor"]} if "nextCursor" in page else None
        return names

    def ended(self):
        """Its status and stderr, once it has ended by itself."""
        return self.process.wait(PATIENCE), self.process.stderr.read().decode()


def refusal(home, recipe):
    """The one line by which a bridge that cannot start tells both the agent and its stderr why."""
    with Bridge(home, recipe) as bridge:
        words = bridge.ask("initialize", HELLO)["error"]["message"]
        assert bridge.ended() == (1, words + "\n")
    assert "canary" not in words
    return words.removeprefix("skillmcp: server x: ")
