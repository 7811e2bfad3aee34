"""How two manifests differ, entry by entry. It needs no machine."""

import posixpath
from collections.abc import Mapping
from typing import Any

from reconciler.core.changes import Change, Label, compared
from reconciler.core.digests import digest, sha256
from reconciler.core.layers import GLOBAL
from reconciler.core.skills import SKILL_FILE
from reconciler.manifest.layers import Manifest, Rule, is_glob
from reconciler.manifest.lock import Pins, pin_changes

_WORDS = {True: "on", False: "off"}


def _fields(rule: Rule, agents: tuple[str, ...]) -> dict[str, Any]:
    fields = rule.server._replace(enabled=bool(rule.on)).fields() if rule.server else {}
    switches = {"state": None if rule.server else rule.on, "model": rule.model, "user": rule.user}
    fields |= {key: _WORDS[value] for key, value in switches.items() if value is not None}
    fields["when"] = {key: list(values) for key, values in rule.when._asdict().items() if values} if rule.when else {}
    fields["agents"] = sorted(agent for agent in agents if rule.agents is None or agent in rule.agents)
    return {key: value for key, value in fields.items() if value != {}}


def _entries(manifest: Manifest) -> dict[Any, dict[str, Any]]:
    entries: dict[Any, dict[str, Any]] = {}
    for name, source in manifest.sources.items():
        entries[Label("", GLOBAL, "source", name)] = {"from": source.address} | (
            {"optional": "on"} if source.optional else {}
        )
    for layer in manifest.layers:
        for kind, rules in (("skill", layer.skills), ("mcp", layer.mcp)):
            entries |= {Label("", layer.name, kind, rule.key): _fields(rule, manifest.agents) for rule in rules.all}
    return entries


def _glob_order(manifest: Manifest, among: dict[Any, Any]) -> dict[Label, list[str]]:
    """For each glob, the earlier globs that it beats."""
    order: dict[Label, list[str]] = {}
    for layer in manifest.layers:
        for kind, rules in (("skill", layer.skills), ("mcp", layer.mcp)):
            globs = [rule.key for rule in rules.all if is_glob(rule.name) and ("", layer.name, kind, rule.key) in among]
            order |= {Label("", layer.name, kind, key): globs[:index] for index, key in enumerate(globs)}
    return order


def skill_digests(files: Mapping[str, bytes], top: str) -> dict[str, str]:
    """A digest of each skill among a folder's files, by the skill's own folder. `top` names the folder itself."""
    digests: dict[str, list[tuple[str, str]]] = {}
    for name in sorted(files):
        steps = name.split("/")
        holders = ("/".join(steps[:depth]) for depth in range(len(steps)))
        flat = name if len(steps) == 1 and name.endswith(".md") else None
        skill = next((folder or top for folder in holders if posixpath.join(folder, SKILL_FILE) in files), flat)
        if skill:  # a checkout may have changed the line ends
            digests.setdefault(skill, []).append((name, sha256(files[name].replace(b"\r\n", b"\n"))))
    return {skill: digest(contents) for skill, contents in digests.items()}


def compare(old: Manifest, old_pins: Pins, new: Manifest, new_pins: Pins) -> list[Change]:
    before, after = _entries(old), _entries(new)
    was, now = _glob_order(old, after), _glob_order(new, before)
    for label in (label for label in was if was[label] != now[label]):
        before[label]["overrides"], after[label]["overrides"] = was[label], now[label]
    changes: dict[Any, Change] = {}
    for action, key in compared(before, after):
        sides = before.get(key), after.get(key)
        # Adding an agent to the manifest sends it every entry, which a reviewer should see. Otherwise they are noise.
        usual = [side.get("agents") == sorted(m.agents) for side, m in zip(sides, (old, new), strict=True) if side]
        if all(usual) and (action != "update" or sorted(old.agents) == sorted(new.agents)):
            for side in filter(None, sides):
                del side["agents"]
        changes[key] = Change(action, Label(*key), new.path, "", *sides)
    for pin in pin_changes(old_pins, new_pins, new.path):
        was_pinned = {**before.get(pin.label, {}), **(pin.before or {})}
        now_pinned = {**after.get(pin.label, {}), **(pin.after or {})}
        action = changes[pin.label].action if pin.label in changes else "update" if pin.label in after else pin.action
        changes[pin.label] = pin._replace(action=action, before=was_pinned or None, after=now_pinned or None)
    return [change._replace(declared=True) for change in changes.values()]
