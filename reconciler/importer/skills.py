"""Sources and switches for the skills that are on the machine, from other tools' own records."""

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.claims.context import Context
from reconciler.core import credentials
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF, SKILL_FILE, SKILL_NAME, Skill
from reconciler.disk import entries, read_text
from reconciler.manifest.edit import Draft, left_out, project_layer, spelled_path, switch
from reconciler.manifest.layers import inherit
from reconciler.sources.git.address import parse_address, split_skill


class Recorded(NamedTuple):
    """A skill, or with `*` all skills, that another tool has installed from an address."""

    address: str
    name: str
    where: str
    layer: str = GLOBAL
    off: tuple[str, ...] = ()
    """Those of its skills that the tool has switched off."""


class SkillImport:
    def __init__(self, context: Context, agents: list[str], dsh_home: str, *, other_tools: bool, layer: str) -> None:
        """`layer` takes the sources that the machine has globally."""
        self.context, self.machine = context, context.machine
        self.dsh_home = dsh_home
        self.agents, self.layer = agents, layer
        self.notes: list[Problem] = []
        self.recorded = [*self._skills_cli()] if other_tools else []
        self.recorded += [*self._capabilities(), *self._find_skill()] if "dsh" in agents else []

    def _json(self, path: str) -> dict[str, Any]:
        try:
            data = json.loads((read_text(path) or "{}").removeprefix("\ufeff"))
        except (ValueError, Failure):
            data = None
        if not isinstance(data, dict):
            self.notes.append(Problem(Code.LEFT_OUT, "left out: it is not the JSON that its tool writes", path))
        return data if isinstance(data, dict) else {}

    def _skills_cli(self) -> Iterator[Recorded]:
        state = self.machine.env.get("XDG_STATE_HOME")
        lock = (
            os.path.join(state, "skills", ".skill-lock.json")
            if state
            else self.machine.path("~/.agents/.skill-lock.json")
        )
        project = project_layer(self.context.manifest, self.machine, self.machine.cwd)
        for path, layer in ((lock, GLOBAL), (os.path.join(self.machine.cwd, "skills-lock.json"), project)):
            for name, skill in _maps(self._json(path).get("skills")):
                kind, source = skill.get("sourceType"), str(skill.get("source"))
                if kind == "local":
                    address = self._folder(self.machine.path(source, os.path.dirname(path)))
                elif kind in ("github", "gitlab", "git"):
                    address = (source if kind == "github" else str(skill.get("sourceUrl"))) + _ref(skill)
                else:
                    address = ""
                yield Recorded(address, name, path, layer)

    def _capabilities(self) -> Iterator[Recorded]:
        path = os.path.join(self.dsh_home, "dsh-plugin-capabilities", "state.json")
        for _, root in _maps(self._json(path).get("skillRoots")):
            local = root.get("kind") == "local"
            address = self._folder(str(root.get("path"))) if local else f"{root.get('url')}{_ref(root)}"
            folders = root["roots"] if isinstance(root.get("roots"), list) else []
            skills = (skill for folder in folders for skill in self._in("dsh", self.machine.path(str(folder))))
            yield Recorded(address, "*", path, off=tuple(s.metadata.name for s in skills if s.metadata.flags == OFF))

    def _find_skill(self) -> Iterator[Recorded]:
        root = self.context.disk.repository(self.context.disk.real(self.machine.cwd))
        bridges = {os.path.join(self.dsh_home, "skills-bridge", "global"): GLOBAL}
        if root:
            bridges[os.path.join(root, ".dsh", "skills-bridge")] = project_layer(
                self.context.manifest, self.machine, root
            )
        for bridge, layer in bridges.items():
            for entry in sorted(entries(bridge), key=lambda entry: entry.name):
                path = os.path.join(entry.path, ".dsh-find-skill.json")
                if source := self._json(path).get("source"):
                    skill = self.context.disk.skill(entry.path)
                    address = split_skill(str(source))[0] if source != "node_modules-sync" else ""
                    yield Recorded(address, skill.metadata.name if skill else entry.name, path, layer)

    def _folder(self, path: str) -> str:
        return spelled_path(os.path.realpath(path), self.context.manifest, self.machine)

    def _in(self, agent: str, root: str) -> list[Skill]:
        skills = self.context.agent(agent).skills_in(self.context.disk.real(root), self.context.placed)
        return [skill for skill in skills if not skill.metadata.problem]

    def write(self, draft: Draft) -> None:
        for recorded in self.recorded:
            self._record(draft, recorded)
        own = [skill for root in self.context.agent("dsh").skill_roots(None) for skill in self._in("dsh", root)]
        taken = {skill.metadata.name for skill in own} | {r.name for r in self.recorded if r.layer == GLOBAL}
        taken |= {record.label.name for record in self.context.placed.values()}
        for agent in (agent for agent in self.agents if self.context.agent(agent).lends_skills):
            self._borrow(draft, agent, taken)
        if "dsh" in self.agents:
            self._own_switches(draft, own)
            self._hub_switches(draft, "skills", "global.json")
            self._hub_switches(draft, "mcp", "mcp-global.json")

    def _record(self, draft: Draft, recorded: Recorded) -> None:
        address, name, where, layer, off = recorded
        is_folder = address.startswith((".", "~", "/"))
        remote = None if is_folder else parse_address(address)
        has_credentials = credentials.in_address(address)
        if not (is_folder or remote) or has_credentials or not (name == "*" or SKILL_NAME.fullmatch(name)):
            self.notes.append(
                Problem(Code.LEFT_OUT, f"left out skill {name}: a manifest cannot hold its name or its source", where)
            )
            return
        source = draft.source(address, remote.name if remote else os.path.basename(address), optional=is_folder)
        layer = self.layer if layer == GLOBAL else layer
        if f"{source}/{name}" not in draft.section(layer, "skills"):
            draft.set(layer, "skills", f"{source}/{name}", switch(True))
            for hidden in off:
                _add(draft, layer, "skills", f"{source}/{hidden}", switch(False))

    def _borrow(self, draft: Draft, agent: str, taken: set[str]) -> None:
        root = self.context.agent(agent).skill_home(None)
        address, skills = self.machine.short(root), self._in(agent, root)
        known = any(source.address == address for source in self.context.manifest.sources.values())
        if os.path.isdir(root) and not known:
            source = draft.source(address, agent, optional=True)
            _add(draft, self.layer, "skills", f"{source}/*", switch(True))
            for skill in skills:
                name = skill.metadata.name
                if name in taken or self.context.agent(agent).flags_of(skill, None) == OFF:
                    _add(draft, self.layer, "skills", f"{source}/{name}", left_out())
                    reason = "another has its name" if name in taken else "it is off"
                    self.notes.append(Problem(Code.LEFT_OUT, f"left out skill {name}: {reason}", skill.path))
        taken.update(skill.metadata.name for skill in skills)

    def _own_switches(self, draft: Draft, own: list[Skill]) -> None:
        """Skills that have been switched off in their own files."""
        base = [self.context.manifest.base.skills]
        winners = {skill.metadata.name: skill for skill in reversed(own)}
        for name, skill in sorted(winners.items()):
            if skill.metadata.flags == OFF and not inherit(base, "dsh", self.machine, name).switch:
                _add(draft, GLOBAL, "skills", name, switch(False))

    def _hub_switches(self, draft: Draft, section: str, file: str) -> None:
        """dsh-skillhub's global switches. An entry that the manifest has already is the newer word."""
        hub = self._json(os.path.join(self.dsh_home, "skillhub", file))
        gates = hub["gates"] if isinstance(hub.get("gates"), dict) else {}
        gates = {self._hub_skill(key) if section == "skills" else key: gate for key, gate in gates.items()}
        declared = {rule.name for rule in getattr(self.context.manifest.base, section).all}
        all_off = hub.get("default") == "off"
        if all_off:
            _add(draft, GLOBAL, section, "*", switch(False))
        # By name, the keys of the entries that this import has added: they would beat a bare name or a glob.
        keys = {
            key.rpartition("/")[2]: key for key, entry in draft.section(GLOBAL, section).items() if entry != left_out()
        }
        for name in {**gates, **keys}:
            if not name or name == "*" or name in declared:
                continue
            gate = gates.get(name, hub.get("default"))
            if gate == "off":
                draft.switch(GLOBAL, section, keys.get(name, name), False)
            elif gate == "on" and all_off:
                _add(draft, GLOBAL, section, keys.get(name, name), switch(True))

    def _hub_skill(self, key: str) -> str | None:
        """The name of the skill that a key such as `agent:pdf/SKILL.md` stands for."""
        roots = dict(zip(("dsh", "agent"), self.context.agent("dsh").skill_roots(None), strict=False))
        root, _, path = key.partition(":")
        entry = os.path.join(roots.get(root, root), path.removesuffix("/" + SKILL_FILE))
        skill = self.context.disk.skill(entry, flat=entry.endswith(".md"))
        return skill.metadata.name if skill and not skill.metadata.problem else None


def _add(draft: Draft, layer: str, section: str, key: str, value: Any) -> None:
    if key not in draft.section(layer, section):
        draft.set(layer, section, key, value)


def _ref(record: dict[str, Any]) -> str:
    return f"#{record['ref']}" if record.get("ref") else ""


def _maps(collection: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    items = (
        collection.items()
        if isinstance(collection, dict)
        else enumerate(collection if isinstance(collection, list) else ())
    )
    return ((key, value) for key, value in items if isinstance(value, dict))
