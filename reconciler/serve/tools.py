"""The tools that the model gets."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from reconciler import ops
from reconciler.core.layers import Kind
from reconciler.core.problems import raise_all
from reconciler.ops.search import Search
from reconciler.ops.serve import InstallForModel, ListForModel, RemoveForModel, TemporarySkills, not_the_models
from reconciler.ops.workspace import Workspace
from reconciler.render.changes import summary
from reconciler.render.colours import plain
from reconciler.render.hits import hit_data
from reconciler.render.items import item_data
from reconciler.render.plans import plan_lines

_Scope = Literal["temporary", "project", "global"]


class SkillTools:
    """Four tools. Their docstrings are what the model reads."""

    def __init__(self, workspace: Workspace, temporary: TemporarySkills, *, allow_apply: bool) -> None:
        self._workspace, self._temporary, self._allow_apply = workspace, temporary, allow_apply

    def skill_find(self, query: str, limit: int = 10) -> dict[str, object]:
        """Search skills.sh. Pass a result's `source` and `skill` to skill_install."""
        hits, errors = ops.ask(self._workspace, Search(query, (Kind.SKILL,), max(1, min(limit, 50))))
        raise_all(errors)
        shown = ("source", "link", "installs", "installed")
        return {"results": [{"skill": hit.skill, **_only(hit_data(hit), shown)} for hit in hits if hit.result.target]}

    def skill_install(
        self, source: str, skill: str | None = None, scope: _Scope = "temporary", project: str | None = None
    ) -> str:
        """Install one skill from a git repository, given as owner/repo or a URL.

        The temporary scope returns its instructions for this conversation alone. The project and global
        scopes add it to the user's manifest. `project` is the project's folder, if that is not the one
        in which the agent was started.
        """
        if scope != "temporary":
            return self._change(InstallForModel(source, skill, scope=scope, project=project))
        name, folder, text = self._temporary.install(self._workspace, source, skill)
        return f"Skill {name} is available for this conversation. Its files are in {folder}\n\n{text}"

    def skill_remove(self, name: str, scope: _Scope | None = None, project: str | None = None) -> str:
        """Remove a temporary skill, or one that the manifest installs from a git repository."""
        if scope in (None, "temporary") and self._temporary.remove(name):
            return f"Removed the temporary skill {name}. Stop following its instructions."
        if scope == "temporary":
            raise not_the_models(name)
        return self._change(RemoveForModel(name, scope=scope, project=project))

    def skill_list(self, project: str | None = None) -> dict[str, object]:
        """List the installed skills, and the temporary ones that this server holds."""
        shown = ("name", "description", "state", "layer", "origin")
        items = ops.ask(self._workspace, ListForModel(project))
        return {"skills": [_only(item_data(item), shown) for item in items], "temporary": self._temporary.names()}

    def _change(self, request: InstallForModel | RemoveForModel) -> str:
        proposal = ops.preview(self._workspace, request)
        raise_all(proposal.report.conflicts)
        changes = proposal.report.changes
        lines = [*plan_lines(changes, plain), summary(changes, done=self._allow_apply)]
        if not self._allow_apply:
            proposal = ops.preview(self._workspace, replace(request, save_only=True))
            apply = f"skillmcp apply -f {self._workspace.manifest}"
            lines.append(f"The manifest is edited, and nothing is applied. Ask the user to run: {apply}")
        ops.carry_out(proposal)
        return "\n".join(lines)


def _only(data: Mapping[str, object], keys: Iterable[str]) -> dict[str, object]:
    return {key: data[key] for key in keys}
