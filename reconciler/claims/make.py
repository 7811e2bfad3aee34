"""Every claim that a manifest makes on this machine."""

from reconciler.claims.context import Context
from reconciler.claims.skills import claim_skills
from reconciler.core.problems import Code, Problem
from reconciler.manifest.layers import is_glob
from reconciler.sources.gather import Stock


def make_claims(context: Context, stock: Stock) -> None:
    manifest = context.manifest
    claim_skills(context, stock)
    for name in manifest.agents:
        context.agent(name).claim_servers()
    _check_projects(context)
    _note_idle_switches(context)
    context.warnings[:0] = manifest.warnings
    context.notes[:0] = stock.notes


def _check_projects(context: Context) -> None:
    manifest, by_path = context.manifest, dict[str, str]()
    for project in context.projects:
        if (first := by_path.setdefault(project.path, project.layer.name)) != project.layer.name:
            message = f"{first} and {project.layer.name} are the same folder"
            context.problems.append(
                Problem(Code.UNSUPPORTED, message, manifest.path, project.layer.line, "Merge the two.")
            )
    present = {project.layer.name for project in context.projects}
    for key, layer in manifest.projects.items():
        if layer.name not in present:
            context.notes.append(
                Problem(
                    Code.UNSUPPORTED, f"project {key} is skipped: it is not on this machine", manifest.path, layer.line
                )
            )


def _note_idle_switches(context: Context) -> None:
    manifest = context.manifest
    layers = [manifest.base, *manifest.profiles.values(), *(project.layer for project in context.projects)]
    names = {rule.name for layer in manifest.layers for rule in layer.mcp.all if rule.server}
    switches = [rule for layer in layers for rule in layer.mcp.all if rule.name not in names]
    folders = [None, *(project.path for project in context.projects)] if switches else []
    for agent in map(context.agent, manifest.agents):
        names.update(entry.name for folder in folders for entry in agent.servers(None, folder))
    for rule in switches:
        if rule.name not in names and not (is_glob(rule.name) and any(map(rule.matches, names))):
            context.notes.append(context.at(rule, f"{rule.key} matches no server on this machine"))
