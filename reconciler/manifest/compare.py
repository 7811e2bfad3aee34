"""How two manifests differ, rule by rule. It needs no machine."""

import posixpath
from collections.abc import Container, Iterator, Mapping
from itertools import filterfalse
from typing import NamedTuple

from reconciler.core.changes import Action, Change, action_between, compared
from reconciler.core.digests import digest, sha256
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, Label
from reconciler.core.skills import SKILL_FILE, is_litter, on_or_off
from reconciler.core.tools import shown_switches
from reconciler.manifest.lockfile import Pins, pin_changes
from reconciler.manifest.model import Group, Manifest, Rule

_Described = dict[Label, dict[str, object]]


class Version(NamedTuple):
    """One side of a comparison."""

    manifest: Manifest
    pins: Pins = {}
    folders: Mapping[str, Mapping[str, str]] = {}
    """For each folder source beside the manifest, a digest of each of its skills."""


def skill_digests(files: Mapping[str, bytes], top: str) -> dict[str, str]:
    """A digest of each skill among a folder's files, by the skill's own folder. `top` names the folder itself."""
    contents: dict[str, list[tuple[str, str]]] = {}
    for name in sorted(filterfalse(is_litter, files)):
        if skill := _skill_holding(name, files, top):
            content = sha256(files[name].replace(b"\r\n", b"\n"))  # a checkout may have changed the line ends
            contents.setdefault(skill, []).append((name, content))
    return {skill: digest(content) for skill, content in contents.items()}


def _skill_holding(name: str, files: Container[str], top: str) -> str | None:
    steps = name.split("/")
    for depth in range(len(steps)):
        folder = "/".join(steps[:depth])
        if posixpath.join(folder, SKILL_FILE) in files:
            return folder or top
    return name if len(steps) == 1 and name.endswith(".md") else None


def compare_versions(old: Version, new: Version) -> list[Change]:
    before, after = _described(old.manifest), _described(new.manifest)
    _add_glob_order(old.manifest, before, new.manifest, after)
    _add_groups_followed(old.manifest, before, new.manifest, after)
    changes: dict[Label, Change] = {}
    for label in before | after:
        was, now = before.get(label), after.get(label)
        if was != now:
            _drop_usual_agents(was, old.manifest, now, new.manifest)
            changes[label] = Change(action_between(was, now), label, new.manifest.path, before=was, after=now)
    for content in _content_changes(old, new):
        label = content.label
        action = Action.UPDATE if label in after else content.action
        changes[label] = content._replace(
            action=changes[label].action if label in changes else action,
            before={**before.get(label, {}), **(content.before or {})} or None,
            after={**after.get(label, {}), **(content.after or {})} or None,
        )
    return [change._replace(declared=True) for change in changes.values()]


def _content_changes(old: Version, new: Version) -> Iterator[Change]:
    """The sources whose skills differ, by their pins or by their files."""
    yield from pin_changes(old.pins, new.pins, new.manifest.path)
    for action, name in compared(old.folders, new.folders):
        skills = compared(old.folders.get(name, {}), new.folders.get(name, {}))
        yield Change(action, Label("", GLOBAL, Kind.SOURCE, name), new.manifest.path, items=skills)


def _described(manifest: Manifest) -> _Described:
    described: _Described = {Label("", GLOBAL, Kind.SERVER, "(panel)"): {"state": "on"}} if manifest.panel else {}
    for name, source in manifest.sources.items():
        fields = described[Label("", GLOBAL, Kind.SOURCE, name)] = {"from": source.address}
        if source.optional:
            fields["optional"] = "on"
    for name, secret in manifest.secrets.items():
        described[Label("", GLOBAL, Kind.SECRET, name)] = {"secrets": {name: secret.as_field()}}
    for kind in LAYERED_KINDS:
        for rule in manifest.written_rules(kind):
            label = Label("", rule.layer, kind, rule.key)
            if label in described and rule.agents:  # one agent's own variant of a server
                label = label._replace(name=f"{rule.key} (for {rule.agents[0]})")
            described[label] = _fields_of(rule, manifest.agents)
            if rule.source and rule.name in manifest.renames.get(rule.source, {}).values():
                described[label]["as"] = rule.name
    for layer in manifest.layers:
        for name, group in layer.groups.items():
            described[Label("", layer.id, Kind.GROUP, name)] = _fields_of_group(group, manifest.agents)
    return described


def _fields_of_group(group: Group, agents: tuple[str, ...]) -> dict[str, object]:
    members = group.members if group.is_definition else {}
    listed = {kind.section: sorted(rule.key for rule in rules) for kind, rules in members.items() if rules}
    return listed | _fields_of(group.switch, agents)


def _fields_of(rule: Rule, agents: tuple[str, ...]) -> dict[str, object]:
    fields = rule.server._replace(enabled=bool(rule.on)).fields() if rule.server else {}
    if rule.tools:
        fields["tools"] = shown_switches(rule.tools)
    switches = {"state": None if rule.server else rule.on, "model": rule.model, "user": rule.user}
    fields |= {key: str(on_or_off(value)) for key, value in switches.items() if value is not None}
    if rule.when and any(rule.when):
        fields["when"] = {key: list(values) for key, values in rule.when._asdict().items() if values}
    fields["agents"] = sorted(agent for agent in agents if rule.agents is None or agent in rule.agents)
    return fields


def _add_groups_followed(old: Manifest, before: _Described, new: Manifest, after: _Described) -> None:
    """For a member of a group, it is a change that a map gains or loses `enabled: on`."""
    for kind in LAYERED_KINDS:
        was_implied = {(rule.layer, rule.key): rule.implied for rule in old.written_rules(kind)}
        for rule in new.written_rules(kind):
            has_changed = was_implied.get((rule.layer, rule.key), rule.implied) != rule.implied
            if has_changed and (groups := new.groups_of(kind, rule.name, rule.source)):
                (after if rule.implied else before)[Label("", rule.layer, kind, rule.key)]["follows"] = groups


def _add_glob_order(old: Manifest, before: _Described, new: Manifest, after: _Described) -> None:
    """A later glob beats an earlier one, so a change of order is a change."""
    was, now = _beaten_globs(old, among=after), _beaten_globs(new, among=before)
    for label in was:
        if was[label] != now[label]:
            before[label]["overrides"], after[label]["overrides"] = was[label], now[label]


def _beaten_globs(manifest: Manifest, among: Container[Label]) -> dict[Label, list[str]]:
    beaten: dict[Label, list[str]] = {}
    for layer in manifest.layers:
        for kind in LAYERED_KINDS:
            labels = [Label("", layer.id, kind, rule.key) for rule in reversed(layer.rules(kind).written.globs)]
            globs = [label for label in labels if label in among]
            for index, label in enumerate(globs):
                beaten[label] = [earlier.name for earlier in globs[:index]]
    return beaten


def _drop_usual_agents(
    was: dict[str, object] | None, old: Manifest, now: dict[str, object] | None, new: Manifest
) -> None:
    """Adding an agent to the manifest sends it every rule, which a reviewer should see. Otherwise they are noise."""
    if was and now and sorted(old.agents) != sorted(new.agents):
        return
    sides = [(fields, manifest) for fields, manifest in ((was, old), (now, new)) if fields]
    if all(fields.get("agents") == sorted(manifest.agents) for fields, manifest in sides):
        for fields, _ in sides:
            del fields["agents"]
