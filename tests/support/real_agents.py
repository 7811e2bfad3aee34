"""The real agents, judged by what they send a model on loopback."""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, Request, build_opener

from support.clients import CODEX, PROGRAMS
from support.dsh_probe import dsh_environment
from support.home import BIN
from support.remote import browse

AGENTS = ("dsh", "claude", "codex", "gemini")
CHAT_AGENTS = ("opencode", "copilot", "qwen", "kimi", "cline")
"""Those that speak OpenAI's chat protocol to the model."""
_NODE = PROGRAMS.parent / "node" / "bin" / "node"
"""Newer than most systems have, for the agents that need that."""
_ONE_TURN = {
    "dsh": [BIN / "dsh", "--profile", "headless", "hello"],
    "claude": [PROGRAMS / "claude", "--print", "hello"],
    "codex": [PROGRAMS / "codex", "exec", "--skip-git-repo-check", "--model=stand-in", "hello"],
    "gemini": [PROGRAMS / "gemini", "--yolo", "--model", "gemini-2.5-flash", "--prompt", "hello"],
    "opencode": [PROGRAMS / "opencode", "run", "hello"],
    "copilot": [PROGRAMS / "copilot", "--prompt", "hello"],
    "qwen": [_NODE, PROGRAMS / "qwen", "--prompt", "hello"],
    "kimi": [_NODE, PROGRAMS / "kimi", "--prompt", "hello"],
    "cline": [_NODE, PROGRAMS.parent / "cline" / "bin" / "cline", "--act", "say hello"],
}
_USAGE = {"input_tokens": 1, "output_tokens": 1}
_REPLIES = {
    "messages": [
        {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": _USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Done."}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _USAGE},
        {"type": "message_stop"},
    ],
    "responses": [{"type": "response.completed", "response": {"id": "r"}}],
    "streamGenerateContent": [
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}]}
    ],
    "completions": [
        {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
    ],
}
"""By the last word of the path, each protocol's shortest way to end a turn."""


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        events = _REPLIES.get(re.split("[/:]", self.path.partition("?")[0])[-1])
        if events:
            self.server.requests.append(json.loads(body))
        named = ((f"event: {event['type']}\n" if "type" in event else "", event) for event in events or ())
        text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named).encode()
        self.send_response(200 if events else 404)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass


class Turn:
    """What an agent sent the model for one prompt, and what it printed."""

    def __init__(self, request, output):
        self.request, self.output = request, output

    @property
    def tools(self):
        """Its MCP tools, each as (server, tool). Gemini CLI's names are ambiguous if a server's has a `_`."""
        found = set(re.findall(r"\\nmcp__([\w-]+?)__([\w-]+)(?=\\n|\")", json.dumps(self.request)))  # by name alone
        for tool in self.request.get("tools", ()):
            names = [one["name"] for one in tool.get("functionDeclarations", [tool]) if "name" in one]
            if tool.get("type") == "namespace":
                names = [f"{tool['name'].rstrip('_')}__{one['name']}" for one in tool["tools"]]
            matches = (re.fullmatch(r"mcp__(.+?)__(.+)|mcp_([^_]+)_(.+)", name) for name in names)
            found |= {tuple(filter(None, match.groups())) for match in matches if match}
        return found

    def tools_of(self, *servers):
        """For `CHAT_AGENTS`, whose names do not show which tools are a server's. Each is as (server, tool)."""
        declared = [tool["function"]["name"] for tool in self.request["tools"]]
        announced = re.findall(r'\\n- \\"(mcp__\w+)\\"', json.dumps(self.request))  # to be fetched by a search
        matches = (
            re.fullmatch(rf"(?:mcp__)?({'|'.join(servers)})(?:__|_|-)(\w+)", name) for name in declared + announced
        )
        return {match.groups() for match in matches if match}

    @property
    def skills(self):
        """Of the skills that `Home.skill` wrote, those that it lists for the model."""
        text = json.dumps(self.request)
        if only_names := re.search(r'Available skills: ([^"]*)\."', text):
            return set(only_names[1].split(", "))
        # For a model that it does not know, Codex gives paths and no descriptions.
        shipped = re.findall(r"`(r\d+)` = `[^`]*/\.system`", text)
        by_path = re.findall(r"\\n- ([a-z0-9-]+): [^\\]*?\(file: (r\d+)/", text)
        return {*re.findall(r"About ([a-z0-9-]+)\.", text), *(name for name, root in by_path if root not in shipped)}


class RealAgents:
    """They trust the folders `elsewhere` and `api`, of which the second is a git repository."""

    def __init__(self, home, model):
        assert (PROGRAMS / "codex").exists(), "run `make test-clients`"
        self.home, self._model = home, model
        url = f"http://127.0.0.1:{model.server_port}"
        self.env = {
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "DEEPSEEK_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTPS_PROXY"), url),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY"), "unused"),
            "NO_PROXY": "127.0.0.1,localhost",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        home.git("api", "init")
        (home / "elsewhere").mkdir()
        trusted = {str(home / folder): {"hasTrustDialogAccepted": True} for folder in ("api", "elsewhere")}
        home.write(".claude.json", json.dumps({"projects": trusted}, indent=2))
        home.write(".claude/settings.json", '{"enableAllProjectMcpServers": true}\n')
        home.write(".codex/config.toml", CODEX % (url, home / "api"))
        gemini = {
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        home.write(".gemini/settings.json", json.dumps(gemini, indent=2))

    def set_up(self, agent):
        """Point one of `CHAT_AGENTS` at the model, with its updates, telemetry and lists of models off."""
        home, url = self.home, f"http://127.0.0.1:{self._model.server_port}/v1"
        self.env["HTTP_PROXY"] = self.env["HTTPS_PROXY"]
        if agent == "opencode":
            provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"m": {}}}
            self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"here": provider}, "model": "here/m"})
            off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
            self.env |= {f"OPENCODE_DISABLE_{what}": "1" for what in off} | {"npm_config_offline": "true"}
        elif agent == "copilot":
            self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
            self.env |= {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "m"}
            self.env["COPILOT_CACHE_HOME"] = str(home.path.parents[1] / "copilot-cache")  # it unpacks itself there
            folders = [str(home / folder) for folder in ("api", "elsewhere")]
            home.write(".copilot/config.json", json.dumps({"trustedFolders": folders}))
        elif agent == "qwen":
            self.env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "m"}
            self.env |= {"QWEN_CODE_LEGACY_MCP_BLOCKING": "1", "QWEN_CODE_NO_RELAUNCH": "true"}
            quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
            self.env["QWEN_CODE_SYSTEM_SETTINGS_PATH"] = str(home.write("tmp/qwen.json", json.dumps(quiet)))
        elif agent == "kimi":
            model = {"NAME": "m", "PROVIDER_TYPE": "openai", "BASE_URL": url, "API_KEY": "unused"}
            self.env |= {f"KIMI_MODEL_{key}": value for key, value in model.items()}
            self.env |= dict.fromkeys(("KIMI_CODE_TRUST_WORKSPACE", "KIMI_CODE_NO_AUTO_UPDATE"), "1")
            self.env |= {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START": "0"}
        else:
            self.env |= {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1"}
            self.env["CLINE_SESSION_BACKEND_MODE"] = "local"
            home.write(".cline/data/settings/global-settings.json", '{"telemetryOptOut": true}')
            self.command("cline", "auth", "-p", "openai-compatible", "-k", "unused", "-m", "m", "-b", url)

    def command(self, agent, *arguments, cwd="elsewhere", answer=""):
        """One of the agent's own commands. Returns all that it printed."""
        program = [word for word in _ONE_TURN[agent] if not isinstance(word, str)]
        return self.run(*program, *arguments, cwd=cwd, answer=answer)

    def install_in_kimi(self, *folders):
        """Outside its terminal UI, Kimi Code installs plugins only through its local server."""
        command = [_NODE, PROGRAMS / "kimi", "web", "--json", "--port", "0"]
        options = {"cwd": self.home / "elsewhere", "env": self.home.env | self.env, "stdin": subprocess.DEVNULL}
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            try:
                server = json.loads(process.stdout.readline())
                headers = {"Authorization": f"Bearer {server['token']}", "Content-Type": "application/json"}
                for folder in folders:
                    body = json.dumps({"source": str(folder)}).encode()
                    request = Request(f"{server['origin']}/api/v1/plugins", body, headers)
                    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
                        assert json.load(response)["msg"] == "success"
            finally:
                process.terminate()

    def run(self, *command, cwd="elsewhere", answer=""):
        """Returns all that it printed."""
        options = {"cwd": self.home / cwd, "env": dsh_environment(self.home) | self.env}
        options |= {"input": answer} if answer else {"stdin": subprocess.DEVNULL}
        done = subprocess.run(command, capture_output=True, text=True, timeout=180, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def sign_in(self, agent, server):
        """With Claude Code's or Codex's own command, on a terminal, following the address that it prints."""
        import termios  # Windows has none

        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 4000))
        options = {"cwd": self.home / "elsewhere", "env": self.home.env | self.env | {"BROWSER": "true"}}
        command = ["timeout", "60", PROGRAMS / agent, "mcp", "login", server]
        with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True, **options) as process:
            addresses = (re.search(r"http://[\w.:]+/authorize\?[!-~]+", line) for line in process.stdout)
            browse(next(filter(None, addresses))[0])
            process.communicate()
        os.close(ours)
        os.close(theirs)
        assert process.returncode == 0

    def turn(self, agent, cwd="elsewhere", own_model=False):
        """With `own_model`, Codex uses the model of its settings."""
        self._model.requests.clear()
        command = [word for word in _ONE_TURN[agent] if not (own_model and word == "--model=stand-in")]
        output = self.run(*command, cwd=cwd)
        assert self._model.requests, output
        return Turn(max(self._model.requests, key=lambda request: len(request.get("tools", ()))), output)


@contextmanager
def real_agents(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as model:
        model.requests = []
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield RealAgents(home, model)
        finally:
            model.shutdown()
