"""The servers behind a Docker MCP gateway."""

import json
import os
from itertools import pairwise
from typing import Any

from reconciler.health import Target


def _option(target: Target, name: str) -> list[str]:
    words = [word for arg in target.args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return [value for flag, value in pairwise(words) if flag == name]


def _is_gateway(target: Target) -> bool:
    program = os.path.basename(target.command or "").removesuffix(".exe")
    return [program, *target.args[:3]] == ["docker", "mcp", "gateway", "run"]


def named_children(target: Target) -> list[str] | None:
    """Those that a gateway's own command line names."""
    lists = _option(target, "--servers") if _is_gateway(target) else ()
    return [name for names in lists for name in names.split(",") if name] or None


def profile_query(target: Target) -> list[str] | None:
    """The arguments that make Docker list a gateway's children, if it takes them from a profile."""
    no_profile = ("--servers", "--enable-all-servers", "--catalog", "--registry", "--config")
    if not _is_gateway(target) or any(arg.partition("=")[0] in no_profile for arg in target.args):
        return None
    profile = (_option(target, "--profile") or ["default"])[-1]
    return ["mcp", "profile", "server", "ls", "--filter", f"profile={profile}", "--format", "json"]


def listed_children(answer: bytes) -> list[str] | None:
    """Only their names: the rest of the answer holds their secrets."""

    def name(server: dict[str, Any]) -> str:
        described = (server.get("snapshot") or {}).get("server") or {}
        return str(described.get("name") or server.get("image") or server["type"])

    try:
        return [name(server) for profile in json.loads(answer) for server in profile["servers"] or ()]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None  # the handshake reports what is wrong with Docker
