"""The servers behind a Docker MCP gateway."""

import json
import os
import subprocess

from reconciler.health import Target
from reconciler.health.static import executable


def _option(target: Target, name: str) -> list[str]:
    words = [word for arg in target.args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return [value for flag, value in zip(words, words[1:], strict=False) if flag == name]  # noqa: RUF007


def gateway_children(target: Target, seconds: float, *, ask: bool) -> list[str] | None:
    """None if this is no gateway. A profile's servers are known only if we may `ask` Docker."""
    if os.path.basename(target.command or "").removesuffix(".exe") != "docker" or list(target.args[:3]) != [
        "mcp",
        "gateway",
        "run",
    ]:
        return None
    if servers := _option(target, "--servers"):
        return [name for names in servers for name in names.split(",") if name]
    if not ask or not (docker := executable(target)):
        return None
    profile = (_option(target, "--profile") or ["default"])[-1]
    command = [docker, "mcp", "profile", "server", "ls", "--filter", f"profile={profile}", "--format", "json"]
    try:
        output = subprocess.run(command, capture_output=True, timeout=seconds, env=target.env, check=True).stdout
        found = [server for listed in json.loads(output) for server in listed["servers"] or ()]
        return [
            str(((s.get("snapshot") or {}).get("server") or {}).get("name") or s.get("image") or s["type"])
            for s in found
        ]
    except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError, AttributeError):
        return None  # the handshake reports what is wrong with Docker
