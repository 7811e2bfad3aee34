"""A project's rules, for an agent that has the same servers in every folder.

A rule that takes something away is an error, since the agent would keep what the project forbids.
A rule that adds something is a warning: the agent merely goes without.
"""

from reconciler.agents.entries import Entry, cannot
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.problems import Code
from reconciler.core.tools import is_on
from reconciler.manifest.inheritance import Setting, defined_in, inherit
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project

_REASON = "it has no servers for a single project"


def report_project(maps: ServerMaps, claims: Claims, project: Project, wider: Entry) -> None:
    """`wider` is the user's map as it will be."""
    inputs, names = maps.inputs, maps.server_names
    stack = [inputs.manifest.base.servers, project.layer.servers]
    for name in dict.fromkeys([*defined_in(stack), *map(names.meant_by, wider)]):
        everywhere, here = (inherit(rules, maps.name, inputs.machine, name) for rules in (stack[:1], stack))
        if not (here.switch and here.decided_in(project.layer)):
            continue
        entry = wider.get(names.of(name))
        runs = entry is not None and (everywhere.on if everywhere.switch else maps.dialect.read(entry).enabled)
        if runs and (rule := _taking_away(everywhere, here)):
            reason = f"{_REASON}, so it cannot switch {'its tools' if here.on else 'it'} off there"
            maps.refuse(claims, name, rule, cannot(reason, "Switch it off globally").problem)
        elif here.on and (here.definition != everywhere.definition if runs else here.definition or entry):
            _warn(maps, claims, name, here.switch, "keeps the global" if runs else "goes without")


def _taking_away(everywhere: Setting, here: Setting) -> Rule | None:
    """The project's rule, if it switches off the server or a tool that is on elsewhere."""
    if not here.on:
        return here.switch
    usual = everywhere.tools.tools if everywhere.tools else {}
    switches = here.tools.tools if here.tools else {}
    return here.tools if any(not on and is_on(usual, tool) for tool, on in switches.items()) else None


def _warn(maps: ServerMaps, claims: Claims, name: str, rule: Rule, outcome: str) -> None:
    message = f"{maps.spec.title} {outcome} server {name}: {_REASON}"
    hint = f"Define it globally, or keep this entry from {maps.name} with `agents`."
    claims.warn(Kind.SERVER, name, maps.inputs.manifest.problem(Code.UNSUPPORTED, rule, message, hint))
