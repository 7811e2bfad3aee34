"""DeepSeek Harness."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from reconciler.agents.dsh.home import Home, Located
from reconciler.agents.dsh.patch import Patch
from reconciler.agents.dsh.rows import read_row
from reconciler.agents.dsh.scope import claim_released, hidden_servers, mounted_root, narrow_scope
from reconciler.agents.dsh.servers import ServerClaims
from reconciler.claims.agent import Agent, AgentLock, Entry
from reconciler.claims.context import Context
from reconciler.claims.slots import Claim, Slot
from reconciler.core.servers import SERVER_NAME, Js, Server
from reconciler.core.skills import Skill
from reconciler.disk import read_text
from reconciler.formats import dotenv
from reconciler.manifest.layers import Layer
from reconciler.sources.gather import Stock

if TYPE_CHECKING:
    from reconciler.agents.dsh.session import Session


class Dsh(Agent):
    title = "dsh"
    reload_advice = {
        "skill": "skills are live now",
        "mcp": "a running `dsh web` picks up servers in a few seconds; restart any other profile, "
        "and any dsh that started before you set a variable",
    }
    hides_by_stub = faults_known = flat_skills = True

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self.home = Home(context)
        self._variables: dict[str | None, Mapping[str, str]] = {}

    @property
    def unset_hint(self) -> str:  # type: ignore[override]
        return f"Export it, or add it to {self.env_file}."

    @property
    def env_file(self) -> str:
        return os.path.join(self.home.folder, ".env")

    def project_root(self, folder: str) -> str:
        mounted = mounted_root(self.home, folder)
        return os.path.dirname(os.path.dirname(mounted)) if mounted else super().project_root(folder)

    def skill_home(self, project: str | None) -> str:
        return os.path.join(project, ".dsh", "skills") if project else os.path.join(self.home.folder, "skills")

    def skill_roots(self, project: str | None) -> list[str]:
        if project:
            # dsh reads the top of the repository. Our plugin adds the root of a project inside one.
            top = self.context.disk.repository(project) or project
            roots = [self.skill_home(project), self.skill_home(top), os.path.join(top, ".agents", "skills")]
            return list(dict.fromkeys(roots))
        shared = os.path.join(self.machine.folder("DSH_AGENTS_HOME", "~/.agents"), "skills")
        bundled = self.machine.env.get("DSH_BUNDLED_SKILL_DIR")
        return [self.skill_home(None), shared, *([self.machine.path(bundled)] if bundled else [])]

    def skills_in(self, root: str, skip: Mapping[str, Any] = {}) -> Iterator[Skill]:
        system = os.path.join(self.context.disk.real(self.skill_home(None)), ".system")
        return (skill for skill in super().skills_in(root, skip) if skill.path != system)

    def claim_servers(self) -> None:
        ServerClaims(self, self.home).claim()

    def claim_released(self) -> None:
        claim_released(self.home)

    def narrow(self, own: dict[Slot, Claim | None], earlier: Context) -> None:
        narrow_scope(self.home, own, earlier)

    def servers(self, profile: str | None, project: str | None) -> list[Entry]:
        rows = [r for r in self.home.rows if not profile or r.profile in (None, profile)]
        hidden = hidden_servers(self.home.scopes, profile, project)
        last_with_id = {(located.profile, located.row.id): located for located in rows}
        entries, running = [], set()
        for located in rows:
            if not (name := located.row.server_name):
                continue
            # Of rows with one id dsh keeps the last, and of those with one name it runs the first.
            last = last_with_id.get((None, located.row.id)) or last_with_id[located.profile, located.row.id]
            where = located.profile or profile
            runs = not self.home.is_off(located, where)
            shadowed = (bool(located.row.id) and last is not located) or (runs and (where, name) in running)
            if runs and not shadowed:
                running.add((where, name))
            server = self._server(located)
            problem = "another row has its name or id" if shadowed else _problem(name, server)
            entry = Entry(name, server, located.slot, located.profile, on=runs and name not in hidden)
            entries.append(entry._replace(shadowed=shadowed, problem=problem, bundled=located.bundled))
        return entries

    def _server(self, located: Located) -> Server:
        data = self.home.effective(located)
        usable = isinstance(data["config"], dict) and "serverName" in data["config"]
        return read_row(data if usable else {**data, "config": {"serverName": located.row.server_name}})

    def launch(self, layers: Sequence[Layer], folder: str, profile: str | None, stock: Stock) -> "Session":
        from reconciler.agents.dsh.session import Session

        return Session(self, self.home, layers, folder, profile, stock)

    def variables(self, folder: str | None = None) -> Mapping[str, str]:
        if folder not in self._variables:
            filed: dict[str, str] = {}
            for path in (self.env_file, *([os.path.join(folder, ".env")] if folder else [])):
                if os.path.isfile(path):  # `.env` is also a common name for a virtual environment
                    filed |= dotenv.read(read_text(path) or "")
            self._variables[folder] = filed | dict(self.machine.env)
        return self._variables[folder]

    def inherited_variables(self, folder: str | None = None) -> dict[str, str]:
        withheld = "KEY|PASSWORD|SECRET|TOKEN|^DSH_"
        return {name: value for name, value in self.variables(folder).items() if not re.search(withheld, name, re.I)}

    def lock(self, path: str) -> AgentLock | None:
        for profile in self.home.profiles:
            if self.home.slot(profile).path == path:
                return AgentLock(os.path.join(self.home.profile_folder(profile), "package.json.lock"), "pid file")
        return None


def _problem(name: str, server: Server) -> str | None:
    extra = server.extra.get("dsh", {})
    if not SERVER_NAME.fullmatch(name):
        return "dsh refuses this name"
    if "transport" in extra:
        return "its transport must be stdio (with a command) or streamable-http (with a url)"
    for key in ("command", "args", "env", "cwd", "url", "headers"):
        if key in extra and not isinstance(extra[key], Js):
            return f"its {key} holds something other than text"
    return None if server.command or server.url else "it has no command or url"


AGENT = Dsh
FORMATS = {"patch": Patch}
