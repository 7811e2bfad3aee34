"""What `import` promises of a whole machine, as checks."""

import copy
import json
import os
import shutil

from support.home import Home
from support.rows import declared, stored

AGENTS = ("dsh", "claude", "codex", "cursor", "gemini")


def dump(home, path, **data):
    home.write(path, json.dumps(data, indent=2) + "\n")


def install_agents(home, *agents):
    for agent in agents or AGENTS:
        (home / f".{agent}").mkdir(exist_ok=True)


def gets(home, *options, agents=AGENTS):
    """By agent, kind and name, what is on: a skill's state and text, or a server's command, arguments and tools."""
    found = {}
    env = {name: value for name, value in home.env.items() if name != "SKILLMCP_MANIFEST" or os.path.exists(value)}
    home = copy.copy(home)
    home.env = env  # `list` refuses a manifest that is named and is not there
    for agent in (agent for agent in agents if (home / f".{agent}").exists() or (home / f".{agent}.json").exists()):
        for item in home.ok("list", "--format", "json", "--agent", agent, *options).json["items"]:
            if item["status"] in ("managed", "external") and item["state"] != "off":
                is_skill = item["kind"] == "skill"
                what = (home / item["path"]).read_text().rpartition("---")[2] if is_skill else item["description"]
                found.setdefault((agent, item["kind"], item["name"]), set()).add((item["state"], what))
    return found


def outside_dotfiles(home):
    return {path: state for path, state in home.snapshot().items() if not path.startswith("dotfiles")}


def take_over(home):
    """Import and apply, checking each promise on the way. Returns the import's result."""
    before, files = gets(home), outside_dotfiles(home)
    result = home.ok("import", "--yes")
    assert outside_dotfiles(home) == files
    _check_second_import(home)
    home.apply()
    assert gets(home).keys() == before.keys()
    assert _skills(gets(home)) == _skills(before)
    _check_second_import(home)
    taken_back = home.ok("destroy", "--yes", "--format", "json").json["changes"]
    assert outside_dotfiles(home) == files
    if taken_back:
        home.ok("undo", "--yes")
    assert home.changes() == []
    return result


def _skills(found):
    return {key: value for key, value in found.items() if key[1] == "skill"}


def _check_second_import(home):
    before = home.snapshot(times=True, skip=(".cache", "tmp"))
    assert home.ok("import", "--yes").out == "No changes.\n"
    assert home.snapshot(times=True, skip=(".cache", "tmp")) == before


def rebuilt(home):
    """A second machine, at another path, with just the dotfiles and the secrets."""
    other = Home(home.path.with_name("second") / "me")
    other.env["SKILLMCP_GITHUB_URL"] = home.env["SKILLMCP_GITHUB_URL"]
    install_agents(other, *declared(home)["agents"])
    shutil.copytree(home / "dotfiles", other / "dotfiles", symlinks=True)
    for name, value in stored(home).items():
        other.ok("secret", "set", name, "--yes", stdin=value)
    other.apply()
    return other
