"""A user of one agent, who knows it only from its description and from what commands print."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from reconciler.core.references import resolve
from support.readers import read_jsonc, read_toml, read_yaml

PROJECT = "api"


class Notation(NamedTuple):
    """How to read a kind of settings file, and how to write one line of it by hand."""

    read: Callable
    comment: str
    pair: str


_YAML = Notation(read_yaml, "# {}", "{}: {}")
_JSON = Notation(read_jsonc, "// {}", '"{}": "{}"')
_TOML = Notation(read_toml, "# {}", '{} = "{}"')
NOTATIONS = {".yml": _YAML, ".yaml": _YAML, ".json": _JSON, ".jsonc": _JSON, ".toml": _TOML}


class AgentUser:
    """Has a source `mine` with the skill x, a repository ~/api, and the variable TOKEN set to a secret."""

    def __init__(self, home, spec):
        self.home, self.spec = home, spec
        home.skill("dotfiles/skills/x")
        home.git(PROJECT, "init")
        home.env["TOKEN"] = "canary-exported"
        self.declare()

    def declare(self, *, in_project=None, **sections):
        """Write a manifest for this agent alone."""
        data = {"agents": [self.spec.name], "sources": {"mine": "./skills"}, **sections}
        if in_project:
            data["projects"] = {f"~/{PROJECT}": in_project}
        self.home.manifest(json.dumps(data, indent=2))

    def apply(self, **sections):
        self.declare(**sections)
        return self.home.apply()

    def refusal(self, **sections):
        """The code with which `apply` fails on this manifest, having changed nothing."""
        self.declare(**sections)
        self.home.fails("apply", "--yes")
        return self.home.run("plan", "--format", "json").json["code"]

    def warnings(self):
        return [(problem.code, problem.message) for problem in self.home.report().warnings]

    def items(self, folder="."):
        """By name, what `list` says the agent has in a folder."""
        items = self.home.ok("list", "--project", folder, "--format", "json").json["items"]
        winners = [item for item in items if item["status"] != "shadowed"]
        assert len({item["name"] for item in winners}) == len(winners), winners
        return {item["name"]: item for item in winners}

    def offered(self, folder="."):
        """By name, the state of all that is not off."""
        return {name: item["state"] for name, item in self.items(folder).items() if item["state"] != "off"}

    def path(self, template):
        """A global path of the description, in this home."""
        return Path(resolve(template, self.home.env).replace("~", str(self.home.path), 1))

    @property
    def skill_root(self):
        return self.path(self.spec.skills.user.own)

    def file_of(self, server):
        return Path(self.items()[server]["path"])

    def forget_everything(self):
        """Leave what was applied as if someone else had written it."""
        shutil.rmtree(self.home / ".local")
        self.declare()

    def write_their_server(self):
        """Give the agent a server `theirs`, in a file that is not laid out as we would. Returns the file."""
        self.apply(mcp={"theirs": {"command": "their-command"}})
        self.forget_everything()
        file = self.file_of("theirs")
        places = self.spec.servers
        has_comments = not places or self.spec.formats[places.user.file.format].comments
        header = NOTATIONS[file.suffix].comment.format("Written by hand.") if has_comments else ""
        file.write_text(f"{header}\n\n{file.read_text().rstrip()}  ")
        return file


def add_key(file, key, value):
    """Add a key to the file's one server, before its `command`, as the agent itself might."""
    notation, text = NOTATIONS[file.suffix], file.read_text()
    [match] = re.finditer(r'(\n *)?"?command"? *[:=]', text)
    separator = match[1] or ""
    pair = notation.pair.format(key, value)
    if notation is _JSON or not separator:
        pair += ","
    file.write_text(text[: match.start()] + separator + pair + text[match.start() :])


def map_holding(file, value):
    """By an independent reader, the one map in a file that has this value."""
    maps = _maps_in(NOTATIONS[file.suffix].read(file.read_text()))
    [found] = [one for one in maps if value in one.values() or [value] in one.values()]
    return found


def _maps_in(data):
    if isinstance(data, dict):
        yield data
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _maps_in(item)
