"""The real Claude Code, Codex and Gemini CLI, offline in a scratch home."""

import json
import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

from support.home import ECHO, ROOT

PROGRAMS = ROOT / "tests" / "clients" / "node_modules" / ".bin"
# Reports how it was started, then serves.
RECORDER = """
import json, os, runpy, sys
with open(sys.argv[1], "w") as file:
    json.dump({"args": sys.argv[2:], "cwd": os.getcwd(), "env": dict(os.environ)}, file)
runpy.run_path(%r, run_name="__main__")
"""
CODEX = """\
model_provider = "none"

[model_providers.none]
name = "none"
base_url = "%s"

[features]
plugins = false
apps = false

[analytics]
enabled = false

[projects."%s"]
trust_level = "trusted"
"""


class Clients:
    """They trust the project `api`, a git repository."""

    minds_warnings = True

    def __init__(self, home):
        assert (PROGRAMS / "codex").exists(), "run `make test-clients`"
        self.home = home
        self.dead_end = socket.socket()  # bound and never listening, so it refuses every connection
        self.dead_end.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{self.dead_end.getsockname()[1]}"
        self.env = {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "ANTHROPIC_BASE_URL": nowhere,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "HTTPS_PROXY": nowhere,
            "NO_PROXY": "127.0.0.1",
        }
        home.git("api", "init")
        (home / "elsewhere").mkdir()
        (home / "started").mkdir()
        home.write("recorder.py", RECORDER % ECHO)
        trusted = {str(home / folder): {"hasTrustDialogAccepted": True} for folder in ("api", "elsewhere")}
        home.write(".claude.json", json.dumps({"projects": trusted}, indent=2))
        home.write(".claude/settings.json", '{"enableAllProjectMcpServers": true}\n')
        home.write(".codex/config.toml", CODEX % (nowhere, home / "api"))
        home.write(".gemini/settings.json", '{\n  // mine\n  "privacy": {"usageStatisticsEnabled": false}\n}\n')

    def command(self, name, *arguments):
        return [sys.executable, str(self.home / "recorder.py"), str(self.home / "started" / name), *arguments]

    def server(self, name, *arguments, **fields):
        """A definition for a manifest. `started` reports it under `name`."""
        command, *args = self.command(name, *arguments)
        return {"command": command, "args": args, **fields}

    def run(self, agent, *arguments, cwd="elsewhere"):
        done = subprocess.run(
            [PROGRAMS / agent, *arguments],
            cwd=self.home / cwd,
            env=self.home.env | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        text = done.stdout + done.stderr
        assert done.returncode == 0, done.stderr
        assert (
            agent == "codex" or not self.minds_warnings or not re.search("Invalid configuration|Skipped|conflict", text)
        ), text
        return text

    def started(self, agent, cwd="elsewhere"):
        """How the agent starts each server in this folder."""
        for record in (self.home / "started").iterdir():
            record.unlink()
        self.run(agent, *(("debug", "prompt-input") if agent == "codex" else ("mcp", "list")), cwd=cwd)
        return {record.name: json.loads(record.read_text()) for record in (self.home / "started").iterdir()}

    def claude_commands(self, cwd="elsewhere"):
        """What the user can type after `/`. Claude Code prints that before it tries to reach a model."""
        command = [PROGRAMS / "claude", "--print", "hello", "--output-format", "stream-json", "--verbose"]
        options = {"cwd": self.home / cwd, "env": self.home.env | self.env, "stdin": subprocess.DEVNULL}
        lines = subprocess.run(command, capture_output=True, timeout=180, **options).stdout.splitlines()
        return next(event["slash_commands"] for event in map(json.loads, lines) if event.get("subtype") == "init")

    def skills(self, agent, cwd="elsewhere"):
        """The names that Codex or Gemini offers the model, repeats included, without those that it ships."""
        if agent == "codex":
            listed = re.findall(r"\\n- ([^\\]+?): \(file: ", self.run(agent, "debug", "prompt-input", cwd=cwd))
            shipped = Counter(path.name for path in Path(self.home / ".codex/skills/.system").glob("*"))
            return sorted((Counter(listed) - shipped).elements())
        return sorted(re.findall(r"^(.+) \[Enabled\]$", self.run(agent, "skills", "list", cwd=cwd), re.M))
