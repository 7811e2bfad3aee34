"""Which skills each agent finds in a scratch home, worked out from its own rules and not by skillmcp."""

import json
import tomllib
from pathlib import Path

import yaml

TITLES = {"dsh": "dsh", "claude": "Claude Code", "codex": "Codex", "cursor": "Cursor", "gemini": "Gemini CLI"}
MORE_TITLES = {"opencode": "OpenCode", "copilot": "Copilot CLI", "qwen": "Qwen Code", "kimi": "Kimi Code"}
MORE_TITLES["cline"] = "Cline"
STATES = {(True, True): "on", (False, True): "user only", (True, False): "model only", (False, False): "off"}


def link(home, name, target):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).symlink_to(target)


def warnings(home):
    return "\n".join(map(str, home.ok("plan", "--format", "json").json["warnings"]))


def round_trip(home, manifest):
    """Apply, check that a second apply writes nothing, and return a function that checks `destroy`."""
    home.manifest(manifest)
    before = home.snapshot()
    home.apply()
    applied = home.snapshot(times=True, skip=(".cache", "tmp"))
    home.ok("apply", "--yes")
    assert home.snapshot(times=True, skip=(".cache", "tmp")) == applied

    def destroy():
        home.ok("destroy", "--yes")
        assert home.snapshot() == before

    return destroy


def _skills(roots, *, flat=False):
    for root in dict.fromkeys(root.resolve() for root in roots):
        for entry in sorted(root.iterdir()) if root.is_dir() else ():
            file = entry if flat and entry.suffix == ".md" else entry / "SKILL.md"
            if file.is_file():
                keys = yaml.safe_load(file.read_text(encoding="utf-8-sig").split("---")[1])
                yield keys["name"], not keys.get("disable-model-invocation"), keys.get("user-invocable", True), file


def _settings(path: Path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text()) if path.exists() else {}


def _winners(*roots):
    """By name, of the first root that has it: the two flags and the file."""
    return {name: rest for name, *rest in reversed(list(_skills(roots)))}


def _under(bases, *folders):
    return [base / folder / "skills" for base in bases for folder in folders]


def _in_opencode(home, projects):
    files = [home / ".config/opencode/opencode.json", *(one / ".opencode/opencode.json" for one in projects)]
    rules = {k: v for file in files for k, v in _settings(file).get("permission", {}).get("skill", {}).items()}
    roots = _under(projects, ".opencode", ".agents", ".claude") + _under(
        [home], ".config/opencode", ".agents", ".claude"
    )
    return {name: "on" for name in _winners(*roots) if rules.get(name) != "deny"}


def _in_copilot(home, projects):
    off = _settings(home / ".copilot/settings.json").get("disabledSkills", [])
    found = _winners(*_under(projects, ".github", ".agents", ".claude"), *_under([home], ".copilot", ".agents"))
    return {name: STATES[model, user] for name, (model, user, _) in found.items() if name not in off}


def _in_qwen(home, projects):
    bases = [*projects, home]
    off = [n for base in bases for n in _settings(base / ".qwen/settings.json").get("skills", {}).get("disabled", [])]
    found = _winners(*_under(bases, ".qwen", ".agents"))
    return {name: STATES[model, user] for name, (model, user, _) in found.items() if name not in off}


def _in_kimi(home, projects):
    config = _settings(home / ".kimi-code/config.toml").get("skills", {}).get("config", [])
    off = {entry.get("path") or entry["name"] for entry in config if not entry["enabled"]}
    return {
        name: STATES[model, True]
        for name, (model, _, file) in _winners(*_under([*projects, home], ".kimi-code", ".agents")).items()
        if not off & {name, str(file.resolve())} and "Switched off by skillmcp." not in file.read_text()
    }


def _in_cline(home, projects):
    roots = _under([home], ".agents", ".cline") + _under(projects, ".agents", ".claude", ".cline")
    return {name: "on" for name, (*_, file) in _winners(*roots).items() if "\ndisabled: true" not in file.read_text()}


_BY_AGENT = {"opencode": _in_opencode, "copilot": _in_copilot, "qwen": _in_qwen, "kimi": _in_kimi, "cline": _in_cline}


def sight(home, agent, project=None):
    """By name, the state of each skill that somebody can invoke. A skill that is listed twice says so."""
    bases = [home / project, home.path] if project else [home.path]
    found = {}
    if agent == "dsh":
        for name, model, user, _ in _skills((b / f / "skills" for b in bases for f in (".dsh", ".agents")), flat=True):
            found.setdefault(name, STATES[model, user])
    elif agent == "claude":
        files = [home / ".claude/settings.json", *([home / project / ".claude/settings.local.json"] if project else [])]
        overrides = {k: v for file in files for k, v in _settings(file).get("skillOverrides", {}).items()}
        for name, model, user, _ in _skills(base / ".claude/skills" for base in reversed(bases)):
            override = overrides.get(name, "on")
            found.setdefault(name, STATES[model and override == "on", user and override != "off"])
    elif agent == "gemini":
        off = [n for b in bases for n in _settings(b / ".gemini/settings.json").get("skills", {}).get("disabled", [])]
        roots = (base / folder / "skills" for base in bases for folder in (".agents", ".gemini"))
        found = {name: "on" for name, *_ in _skills(roots) if name not in off}
    elif agent in MORE_TITLES:
        found = _BY_AGENT[agent](home, [home / project] if project else [])
    elif agent == "codex":
        config = _settings(home / ".codex/config.toml").get("skills", {}).get("config", [])
        off = {entry.get("path") or entry["name"] for entry in config if not entry["enabled"]}
        roots = (base / folder / "skills" for base in bases for folder in (".codex", ".agents"))
        for file, name in {file.resolve(): name for name, _, _, file in _skills(roots)}.items():
            if not off & {name, str(file)}:
                state = "user only" if (file.parent / "agents/openai.yaml").exists() else "on"
                found[name] = "twice" if name in found else state
    else:
        roots = (base / f / "skills" for base in bases for f in (".cursor", ".agents", ".claude", ".codex"))
        for name, model, _, _ in _skills(roots):
            found[name] = "twice" if name in found else STATES[model, True]
    return {name: state for name, state in found.items() if state != "off"}
