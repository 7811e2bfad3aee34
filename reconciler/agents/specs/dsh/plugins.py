"""The records of dsh's plugins for skills: dsh-plugin-capabilities, dsh-find-skill and dsh-skillhub."""

import os
from collections.abc import Iterator

from reconciler.agents.other_tools import OtherTools, RecordedSkill, RecordedSwitches, maps_in, with_ref
from reconciler.agents.specs.dsh.home import HOME_FOLDER
from reconciler.core.layers import Kind
from reconciler.core.skills import OFF, SKILL_FILE
from reconciler.disk.reading import list_folder


class DshPlugins(OtherTools):
    """Reads what those plugins have installed and switched."""

    @property
    def _home(self) -> str:
        return self.agent_skills.places.path(HOME_FOLDER)

    def skills(self) -> Iterator[RecordedSkill]:
        yield from self._capabilities()
        yield from self._found_skills(os.path.join(self._home, "skills-bridge", "global"), None)
        disk = self.inputs.disk
        if repository := disk.repository(disk.real(self.inputs.machine.cwd)):
            yield from self._found_skills(os.path.join(repository, ".dsh", "skills-bridge"), repository)

    def bundled_roots(self) -> list[str]:
        root = self.agent_skills.places.path("${DSH_BUNDLED_SKILL_DIR}")
        return [self.inputs.disk.real(root)] if root else []

    def _capabilities(self) -> Iterator[RecordedSkill]:
        machine, path = self.inputs.machine, os.path.join(self._home, "dsh-plugin-capabilities", "state.json")
        for _, root in maps_in(self.read_json(path).get("skillRoots")):
            is_local = root.get("kind") == "local"
            address = machine.path(str(root.get("path"))) if is_local else with_ref(root.get("url"), root)
            folders = root.get("roots")
            holds: dict[str, bool] = {}
            for folder in folders if isinstance(folders, list) else []:
                skills = self.agent_skills.found_in(self.inputs.disk.real(machine.path(str(folder))))
                holds |= {skill.name: skill.metadata.flags != OFF for skill in skills if not skill.metadata.problem}
            yield RecordedSkill(address, "*", path, holds=holds)

    def _found_skills(self, bridge: str, project: str | None) -> Iterator[RecordedSkill]:
        from reconciler.sources.git.address import split_skill

        for entry in sorted(list_folder(bridge), key=lambda entry: entry.name):
            path = os.path.join(entry.path, ".dsh-find-skill.json")
            if source := self.read_json(path).get("source"):
                skill = self.inputs.disk.skill(entry.path)
                address = "" if source == "node_modules-sync" else split_skill(str(source))[0]
                yield RecordedSkill(address, skill.name if skill else entry.name, path, project)

    def switches(self) -> Iterator[RecordedSwitches]:
        for kind, file in ((Kind.SKILL, "global.json"), (Kind.SERVER, "mcp-global.json")):
            hub = self.read_json(os.path.join(self._home, "skillhub", file))
            gates = hub.get("gates")
            by_name = {}
            for key, gate in gates.items() if isinstance(gates, dict) else ():
                name = self._hub_skill(key) if kind is Kind.SKILL else key
                if name and gate in ("on", "off"):
                    by_name[name] = gate == "on"
            yield RecordedSwitches(kind, by_name, default_off=hub.get("default") == "off")

    def _hub_skill(self, key: str) -> str | None:
        """The name of the skill that a key such as `agent:pdf/SKILL.md` stands for."""
        roots = dict(zip(("dsh", "agent"), self.agent_skills.roots(None), strict=False))
        root, _, inside = key.partition(":")
        path = self.inputs.machine.path(os.path.join(roots.get(root, root), inside.removesuffix("/" + SKILL_FILE)))
        skill = self.inputs.disk.skill(path, single_file=path.endswith(".md"))
        return skill.name if skill and not skill.metadata.problem else None
