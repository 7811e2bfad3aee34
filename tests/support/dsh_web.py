"""The real `dsh web` with a model on loopback, and a user at its page."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple

from support.dsh_probe import PATIENCE, dsh_environment, loopback
from support.home import BIN

# The build on PyPI holds the folder picker's base only beside another package, and its UI does not load without it.
_PICKER = """
import { registerHooks } from 'node:module'
export const inject = ['loader']
export async function apply(ctx) {
  const picker = '@deepseek-ai/dsh-host-directory-picker'
  let neighbour
  registerHooks({ resolve(name, context, next) {
    if (name === picker && neighbour) return next(name, { ...context, parentURL: neighbour })
    const resolved = next(name, context)
    if (name === `${picker}-browse`) neighbour = resolved.url
    return resolved
  } })
  await ctx.loader.import(`${picker}-browse`)
  await ctx.loader.create({ name: '@deepseek-ai/dsh-api-workspace-controller' })
}
"""
_OVERLAY = [
    {"id": "workspace-controller", "disabled": True},
    {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}},
    {"insert": [{"id": "picker", "name": "./picker.mjs"}]},
]
# A browser with no interface but loopback says that it is offline, and dsh then does not connect.
ONLINE = "Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true })"


def until(condition, patience=PATIENCE / 4):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


class Offer(NamedTuple):
    """What one request gives the model."""

    skills: set
    tools: set
    """As SERVER.TOOL, with HASH for the digits that end a rewritten name."""


def _text(messages):
    contents = (message["content"] for message in messages)
    blocks = (block for content in contents for block in ([{"text": content}] if isinstance(content, str) else content))
    return "\n".join(block.get("text") or json.dumps(block) for block in blocks)


def offer_in(request):
    catalogs = re.findall(r"(?s)<available_skills>.*?</available_skills>", _text(request["messages"]))
    names = (re.sub(r"[0-9a-f]{12}$", "HASH", tool["name"]) for tool in request["tools"])
    tools = (name.split("__", 2) for name in names if name.startswith("mcp__"))
    return Offer(set(re.findall(r"(?m)^- `([\w-]+)`", "".join(catalogs[-1:]))), {f"{s}.{t}" for _, s, t in tools})


def system_prompt_in(request):
    """dsh keeps the first as it was, and adds a later one to the messages."""
    later = [message for message in request["messages"] if message["role"] == "system"]
    prompts = [json.dumps(request["system"]), *(_text([message]) for message in later)]
    return [prompt for prompt in prompts if "You are an AI agent" in prompt][-1]


def news_in(request):
    """What has been said since the model last spoke."""
    roles = [message["role"] for message in request["messages"]]
    start = len(roles) - roles[::-1].index("assistant") if "assistant" in roles else 0
    return _text(request["messages"][start:])


@contextmanager
def obedient_model():
    """It answers `use TOOL {JSON}` with that call, and anything else with "Done.". Yields variables and requests."""
    requests = []

    def answer(_headers, request):
        order = request.get("tools") and re.search(r"(?m)^use (\S+) (\{.*\})$", news_in(request))
        if order:
            block = {"type": "tool_use", "id": f"call-{len(requests)}", "name": order[1], "input": {}}
            delta, reason = {"type": "input_json_delta", "partial_json": order[2]}, "tool_use"
        else:
            block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}, "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        events = [
            {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
        if request.get("tools"):  # the request for a title has none
            requests.append(request)
        return 200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)

    with loopback(answer) as url:
        yield {"DEEPSEEK_BASE_URL": url, "DEEPSEEK_API_KEY": "unused"}, requests


class DshWeb:
    """One dsh home's web UI, in one page of a browser."""

    def __init__(self, home, page, requests):
        self.home, self.page, self.requests = home, page, requests
        self.process, self.port = None, 0
        self._folder = home.path.parent / "dsh-web"
        self._folder.mkdir(exist_ok=True)
        (self._folder / "picker.mjs").write_text(_PICKER)
        (self._folder / "overlay.yml").write_text(json.dumps(_OVERLAY))
        page.add_init_script(ONLINE)
        page.set_default_timeout(PATIENCE * 250)

    @property
    def log(self):
        return (self._folder / "log.txt").read_text(errors="replace")

    def start(self):
        """On the same port as before."""
        command = [BIN / "dsh", "web", "--patch", self._folder / "overlay.yml", "--no-open", "--port", str(self.port)]
        with (self._folder / "log.txt").open("wb") as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, cwd=self.home.path, env=dsh_environment(self.home), **pipes)

        def address():
            assert self.process.poll() is None, f"dsh has exited\n{self.log}"
            return re.search(r"(http://127\.0\.0\.1:(\d+))/\?token=\S+", self.log)

        found = until(address, PATIENCE)
        self.origin, self.port = found[1], int(found[2])
        self.page.goto(found[0])
        self.page.get_by_role("button", name="Account menu").wait_for()

    def stop(self):
        if self.process:
            self.page.goto("about:blank")
            self.process.terminate()
            self.process.wait(PATIENCE)
            self.process = None

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).last.click()

    def open_workspace(self, folder):
        for name in ("Add workspace", folder, "Open"):
            self.click(name)
        self.page.get_by_role("button", name="Add files or run commands", disabled=False).wait_for()

    def new_conversation(self):
        earlier = self.conversation
        self.click("New session")
        until(lambda: not earlier or self.conversation not in (None, earlier))
        self.page.get_by_role("button", name="Good response").first.wait_for(state="detached")
        self.page.get_by_role("button", name="Add files or run commands", disabled=False).wait_for()

    @property
    def conversation(self):
        """The id of the one that is shown, if our button is there."""
        return self.page.evaluate("document.querySelector('.skillmcp-button')?.dataset.conversation")

    def wait_for_servers(self, condition):
        """Until dsh has loaded a change of its patch: `condition` gets the names of the rows that it has."""

        def active():
            method = "pluginInventory/list"
            call = {"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": {}}}
            rows = self.page.request.post(f"{self.origin}/api/{method}", data=call).json()["result"]["value"]["entries"]
            assert rows
            is_settled = all(row["fiberPhase"] not in ("loading", "unloading") for row in rows)
            return is_settled and condition({row["entryId"].partition("skillmcp-")[2] for row in rows})

        until(active)

    def _enter(self, text):
        box = self.page.get_by_role("textbox").last
        box.click()
        if text.startswith("/"):  # dsh takes a command's name from its menu
            name, _, text = text.partition(" ")
            self.page.keyboard.type(name)
            self.page.get_by_role("option").filter(has_text=name[1:]).first.click()
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def say(self, text, requests=1):
        """Returns the model's requests, once it has answered the last."""
        sent, done = len(self.requests), self.page.get_by_role("button", name="Send message")
        self._enter(text)
        until(lambda: len(self.requests) >= sent + requests)
        done.wait_for()
        return self.requests[sent:]

    def offer(self):
        return offer_in(self.say("hello")[0])

    def call(self, tool, **arguments):
        """The tool's result, as the model gets it."""
        return news_in(self.say(f"use {tool} {json.dumps(arguments)}", 2)[-1])

    def command(self, line, answer):
        """Returns what the chat prints, which must hold `answer`."""
        printed = self.page.get_by_text(answer)
        before = printed.count()
        self._enter(f"/skillmcp {line}")
        return printed.nth(before).text_content()

    @property
    def frame(self):
        return self.page.frame_locator("iframe[src^='skillmcp/']")

    @contextmanager
    def quick_panel(self):
        self.click("Skills & MCP")
        self.frame.locator("#choices").wait_for()
        yield self.frame
        self.click("Close")

    def open_settings(self):
        self.click("Account menu")
        self.click("Settings", "menuitem")
        self.page.get_by_role("dialog").get_by_role("button", name="Skills & MCP").click()
        return self.frame
