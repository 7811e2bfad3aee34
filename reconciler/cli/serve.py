"""serve: lets the model find and install skills, within limits that it cannot lift."""

import functools
import os
import signal
import threading
from collections.abc import Callable
from typing import Any, Literal

import click

from reconciler import __version__
from reconciler.catalog import skills_sh
from reconciler.cli import options
from reconciler.cli.edits import removal, skill_edit
from reconciler.cli.execute import carry_out
from reconciler.cli.lookup import remote_skill, result_data
from reconciler.cli.names import Names
from reconciler.cli.workspace import Workspace
from reconciler.core.layers import GLOBAL
from reconciler.core.masking import mask_text
from reconciler.core.problems import Code, Failure, raise_all
from reconciler.core.skills import SKILL_NAME
from reconciler.disk import files_of
from reconciler.engine import files
from reconciler.engine.inventory import gather_items, skill_details
from reconciler.engine.plan import Job, make_plan
from reconciler.engine.scratch import fill, scratch_folder
from reconciler.manifest.edit import Draft, project_layer
from reconciler.render.text import plan_lines, summary
from reconciler.sources.git.address import parse_address, split_skill

Scope = Literal["temporary", "project", "global"]


@click.command(epilog=options.example("add skillmcp -- skillmcp serve", "serve --allow-apply"))
@click.option("--allow-apply", is_flag=True, help="Apply the model's own change, instead of leaving that to you.")
@options.file
def serve(allow_apply: bool, file: str | None) -> int:
    """Run an MCP server through which the model can find and install skills."""
    workspace = Workspace(file)
    workspace.require_trust()
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server, one_at_a_time = MCPServer("skillmcp", version=__version__, log_level="ERROR"), threading.Lock()

    def reported(tool: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(tool)
        def call(**arguments: Any) -> Any:
            try:
                with one_at_a_time:
                    return tool(**arguments)
            except (Failure, OSError) as failure:
                raise ToolError(mask_text(str(failure))) from None

        return call

    with scratch_folder() as folder:

        def stop(*_: object) -> None:
            files.remove(folder)
            os._exit(0)  # the thread that reads stdin would keep an orderly exit waiting

        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), stop)
        tools = SkillTools(workspace.path, os.path.join(folder, "skills"), allow_apply)
        for tool in (tools.skill_find, tools.skill_install, tools.skill_remove, tools.skill_list):
            server.tool(structured_output=False)(reported(tool))
        server.run()
    return 0


class SkillTools:
    """The docstrings are what the model reads."""

    def __init__(self, manifest: str, temporary: str, allow_apply: bool) -> None:
        self.manifest, self.temporary, self.allow_apply = manifest, temporary, allow_apply

    def skill_find(self, query: str, limit: int = 10) -> dict[str, Any]:
        """Search skills.sh. Pass a result's `source` and `skill` to skill_install."""
        workspace = Workspace(self.manifest)
        results = [r for r in skills_sh.search(query, max(1, min(limit, 50)), workspace.machine) if r.target]
        return {
            "results": [
                {
                    "skill": split_skill(result.target)[1],
                    **{key: data[key] for key in ("source", "link", "installs", "installed")},
                }
                for result, data in zip(results, result_data(workspace, results), strict=True)
            ]
        }

    def skill_install(
        self, source: str, skill: str | None = None, scope: Scope = "temporary", project: str | None = None
    ) -> str:
        """Install one skill from a git repository, given as owner/repo or a URL.

        The temporary scope returns its instructions for this conversation alone. The project and global
        scopes add it to the user's manifest. `project` is the project's folder, if that is not the one
        in which the agent was started.
        """
        workspace = Workspace(self.manifest)
        location, picked = split_skill(source)
        address = parse_address(location) if not location.startswith((".", "/", "~")) else None
        if not address or address.url.lower().startswith("file:"):
            raise Failure(
                Code.USAGE, "only a remote git repository can be installed from", hint="Give owner/repo or its URL."
            )
        if (name := skill or picked) and not SKILL_NAME.fullmatch(name):
            raise Failure(Code.USAGE, "name exactly one skill")
        if scope != "temporary":
            name = name or remote_skill(workspace, location, None).metadata.name
            layer = self._layer(workspace, scope, project)
            if any(
                rule.on is False and rule.layer in (GLOBAL, layer) for rule in Names(workspace).entries(name, "skill")
            ):
                raise Failure(
                    Code.USAGE, f"the user has switched {name} off", hint=f"Ask them to run `skillmcp enable {name}`."
                )
            edit, names = skill_edit(location, address.name, name, layer)
            return self._change(workspace, edit, names)
        found = remote_skill(workspace, location, name)
        if not found.metadata.flags.model:
            raise Failure(Code.USAGE, f"the author of {found.metadata.name} keeps it for the user to invoke")
        folder = os.path.join(self.temporary, found.metadata.name)
        files.remove(folder)
        fill({folder: files_of(found)})
        intro = f"Skill {found.metadata.name} is available for this conversation. Its files are in {folder}"
        return f"{intro}\n\n{skill_details(found)['text']}"

    def skill_remove(self, name: str, scope: Scope | None = None, project: str | None = None) -> str:
        """Remove a temporary skill, or one that the manifest installs from a git repository."""
        if not SKILL_NAME.fullmatch(name):
            raise Failure(Code.USAGE, "name exactly one skill")
        if scope in (None, "temporary") and os.path.isdir(folder := os.path.join(self.temporary, name)):
            files.remove(folder)
            return f"Removed the temporary skill {name}. Stop following its instructions."
        workspace = Workspace(self.manifest)
        names, layer = Names(workspace), self._layer(workspace, scope, project) if scope else None
        sources = [
            s
            for s in names.sources_of(name)
            if scope != "temporary" and parse_address(workspace.manifest.sources[s].address)
        ]
        key = f"{sources[0]}/{name}" if sources else name
        if not sources or not (edit := removal(names, key, "skill", layer)):
            raise Failure(
                Code.USAGE, f"{name} was not installed from a repository in that scope, so only the user can remove it"
            )
        return self._change(workspace, edit, [key])

    def skill_list(self, project: str | None = None) -> dict[str, Any]:
        """List the installed skills, and the temporary ones that this server holds."""
        workspace = Workspace(self.manifest)
        folder = self._project(workspace, project) if project else None
        found = gather_items(workspace.inventories(options.Viewing(project=folder)), workspace.stock)
        items = [item for item in found if item.skill and item.status != "shadowed"]
        listed = {
            item.name: {key: getattr(item, key) for key in ("name", "description", "state", "layer", "origin")}
            for item in items
        }
        temporary = sorted(os.listdir(self.temporary)) if os.path.isdir(self.temporary) else []
        return {"skills": list(listed.values()), "temporary": temporary}

    def _project(self, workspace: Workspace, project: str | None) -> str:
        """The model can name only a project that the user has: in the manifest, or as the working directory."""
        here, asked = workspace.folder(None), workspace.folder(project)
        if known := workspace.context.project_at(asked):
            return known.path
        root = workspace.disk.repository(here) or here
        if (workspace.disk.repository(asked) or asked) != root or root == workspace.disk.real(workspace.machine.home):
            raise Failure(
                Code.USAGE,
                f"{asked} is not one of the manifest's projects",
                hint="Ask the user to add it under `projects` in the manifest.",
            )
        return root

    def _layer(self, workspace: Workspace, scope: Scope, project: str | None) -> str:
        return (
            GLOBAL
            if scope == "global"
            else project_layer(workspace.manifest, workspace.machine, self._project(workspace, project))
        )

    def _change(self, workspace: Workspace, edit: Callable[[Draft], None], names: list[str]) -> str:
        job = Job(workspace.path, edit=edit, names=names)
        plan = make_plan(job, workspace.machine)
        raise_all(plan.conflicts)
        lines = [*plan_lines(plan.report.changes), summary(plan.report.changes, done=self.allow_apply)]
        if not self.allow_apply:
            job = job._replace(hold=True)
            plan = make_plan(job, workspace.machine)
            lines.append(
                f"The manifest is edited, and nothing is applied. Ask the user to run: skillmcp apply -f {workspace.path}"
            )
        carry_out(plan, job)
        return click.unstyle("\n".join(lines))
