"""dsh's skills. It reads the top of a repository, and our plugin adds the root of a project inside one."""

import os

from reconciler.agents.skills import AgentSkills
from reconciler.agents.specs.dsh.home import Home


class DshSkills(AgentSkills):
    """Adds the roots that our plugin mounts to those of the description."""

    def project_root(self, folder: str) -> str:
        mounted = Home(self.places, self.inputs).mounted_root(folder)
        return os.path.dirname(os.path.dirname(mounted)) if mounted else super().project_root(folder)

    def roots(self, project: str | None) -> list[str]:
        if not project:
            return super().roots(None)
        top = self.inputs.disk.repository(project) or project
        return list(dict.fromkeys([self.own_root(project), *super().roots(top)]))
