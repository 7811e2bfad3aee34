"""Where a row runs, and where it is hidden.

A row runs in a profile if it is on anywhere in that profile. Where a running row should be off,
our plugin hides it, since dsh itself has no project layer.
"""

from collections.abc import Collection, Mapping

from reconciler.agents.specs.dsh.expressions import Condition
from reconciler.agents.specs.dsh.home import Home
from reconciler.agents.specs.dsh.patch import ROW
from reconciler.agents.specs.dsh.rows import DSH
from reconciler.agents.specs.dsh.scoping import Marks, Scope
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.problems import Code
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Rule

ByScope = Mapping[Scope, Setting]
"""A server's setting in each scope. A project that is left out has the setting of its profile."""


class Reach:
    """Works out settings scope by scope, and collects what our plugin must hide."""

    def __init__(self, home: Home, claims: Claims) -> None:
        self._inputs, self._claims = home.inputs, claims
        self.profiles: list[str | None] = [None, *home.inputs.manifest.profiles]
        self._projects = home.inputs.projects.by_path
        paths = [project.path for project in home.inputs.projects.present]
        self.hidden, self.named_on = Marks(self.profiles, paths), Marks(self.profiles, paths)
        self._naming: dict[str, list[str]] = {}
        """By server, the projects that name it."""
        for path, project in self._projects.items():
            for name in project.layer.servers.exact:
                self._naming.setdefault(name, []).append(path)
        self._with_globs = [path for path, project in self._projects.items() if project.layer.servers.globs]
        ownership = home.inputs.ownership
        self._others = [
            one for row_id, one in home.scopings.items() if ownership.other_owner(home.slot(None, ROW, row_id))
        ]

    def settings(self, name: str, *, every_project: bool = False) -> ByScope:
        naming = (*self._naming.get(name, ()), *self._with_globs)
        return self._settings(name, self._projects if every_project else naming)

    def where_on(self, definition: Rule) -> dict[Scope, bool]:
        """Where this definition is the one that holds, and is on."""
        project = self._inputs.projects.of_layer(definition.layer)
        settings = self._settings(definition.name, [project.path]) if project else self.settings(definition.name)
        return {scope: bool(one.on) and _holds(definition, one) for scope, one in settings.items()}

    def _settings(self, name: str, paths: Collection[str]) -> ByScope:
        settings = {}
        for profile in self.profiles:
            for path in (None, *paths):
                layers = self._inputs.manifest.stack(profile, self._projects[path].layer.id.key if path else None)
                stack = [layer.servers for layer in layers]
                settings[Scope(profile, path)] = inherit(stack, DSH, self._inputs.machine, name)
        return settings

    def profiles_of(self, only: str | None) -> list[str | None]:
        """The profiles that bear on a row which lies in the patch of `only`, or else in the home patch."""
        if not only:
            return self.profiles
        return [only if only in self.profiles else None]

    def condition(self, name: str, on: Mapping[Scope, bool], only: str | None) -> Condition:
        """Where a row must run, given where it is `on`. Hides it in the other projects of those profiles."""
        runs = {}
        for profile in self.profiles_of(only):
            is_off = {scope.project: not is_on for scope, is_on in on.items() if scope.profile == profile}
            runs[profile] = not all(is_off.values())
            if runs[profile] and any(is_off.values()):
                self.hidden.add(name, profile, is_off)
        usually_runs = next(iter(runs.values()))
        unusual = tuple(profile for profile in runs if profile and runs[profile] != usually_runs)
        return Condition(off=not usually_runs, profiles=unusual)

    def is_hidden_by_others(self, name: str, scope: Scope) -> bool:
        return any(scoping.hides(name, *scope) for scoping in self._others)

    def warn_if_hidden_by_others(self, rule: Rule, name: str, scope: Scope) -> None:
        if self.is_hidden_by_others(name, scope):
            message = f"server {name} stays off: another manifest hides it"
            hint = "Switch it on in that manifest, or apply that manifest again."
            self._claims.warn(
                Kind.SERVER, rule.name, self._inputs.manifest.problem(Code.OTHER_MANIFEST, rule, message, hint)
            )


def _holds(definition: Rule, setting: Setting) -> bool:
    """A layer has at most one definition of a name."""
    return setting.definition is not None and setting.definition.layer == definition.layer
