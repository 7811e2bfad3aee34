"""dsh's skills. It reads the top of a repository, and our plugin adds the root of a project inside one."""

import os

from reconciler.agents.skills import AgentSkills, Plugin
from reconciler.agents.specs.dsh.home import Home, PatchRow
from reconciler.disk import look

_PROVIDER = "@deepseek-ai/dsh-skill-filesystem"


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

    def odd_plugins(self) -> list[Plugin]:
        """One for each row of a plugin's patch that brings a server, or a folder of skills."""
        home = Home(self.places, self.inputs)
        if not any(look.isdir(os.path.join(home.profile_folder(one), "node_modules")) for one in home.profiles):
            return []
        rows = (one for one in home.rows if one.bundled)
        return [_plugin(home, one) for one in rows if one.row.server_name or one.row.data.get("name") == _PROVIDER]


def _plugin(home: Home, one: PatchRow) -> Plugin:
    name, folder = one.package
    config = home.effective(one).get("config")
    if one.row.server_name or not isinstance(config, dict):
        return Plugin(name, folder, skill_roots=(), profile=one.profile)
    custom = config.get("customSkillDirs") or []
    given = [*(custom if isinstance(custom, list) else [custom]), *filter(None, [config.get("bundledSkillDir")])]
    # Only dsh can evaluate a !!js path, which by custom leads to the package's own `skills`.
    roots = [
        path if isinstance(path, str) and os.path.isabs(path) else os.path.join(folder, "skills") for path in given
    ]
    return Plugin(name, folder, not home.is_off(one, one.profile), roots, one.profile, beats_global=bool(custom))
