"""The servers behind a Docker MCP gateway."""

import json
import os
from itertools import pairwise

from reconciler.health.target import Target

_INSTEAD_OF_A_PROFILE = (
    "--servers",
    "--enable-all-servers",
    "--catalog",
    "--registry",
    "--config",
    "--tools-config",
    "--additional-catalog",
    "--additional-registry",
    "--additional-config",
    "--additional-tools-config",
    "--oci-ref",
    "--mcp-registry",
)
_USUAL_SECRETS = "docker-desktop"


def named_children(target: Target) -> list[str] | None:
    """The servers that a gateway's own command line names, or None if it names none."""
    if not _is_gateway(target):
        return None
    names = ",".join(_option_values(target, "--servers")).split(",")
    return [name for name in names if name] or None


def profile_query(target: Target) -> list[str] | None:
    """The arguments that make Docker list a gateway's children, if it takes them from a profile."""
    if not _is_gateway(target):
        return None
    if any(argument.partition("=")[0] in _INSTEAD_OF_A_PROFILE for argument in target.args):
        return None
    if any(place.partition(":")[0] != _USUAL_SECRETS for place in _option_values(target, "--secrets")):
        return None
    profiles = _option_values(target, "--profile")
    profile = profiles[-1] if profiles else "default"
    return ["mcp", "profile", "server", "ls", "--filter", f"profile={profile}", "--format", "json"]


def listed_children(answer: bytes) -> list[str] | None:
    """The names in Docker's answer to `profile_query`. The rest of that answer holds their secrets."""
    names = []
    try:
        for profile in json.loads(answer):
            for server in profile["servers"] or []:
                snapshot = server.get("snapshot") or {}
                described = snapshot.get("server") or {}
                names.append(str(described.get("name") or server.get("image") or server["type"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None  # the handshake reports what is wrong with Docker
    return names


def _is_gateway(target: Target) -> bool:
    program = os.path.basename(target.command or "").removesuffix(".exe")
    return [program, *target.args[:3]] == ["docker", "mcp", "gateway", "run"]


def _option_values(target: Target, option: str) -> list[str]:
    """Each value of an option, whether it is written `--option=VALUE` or `--option VALUE`."""
    words = []
    for argument in target.args:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    return [value for word, value in pairwise(words) if word == option]
