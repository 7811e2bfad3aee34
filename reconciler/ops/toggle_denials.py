"""What an agent's own denials of tools mean for `enable --tool`. Only a rule that names a tool lifts its denial."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, Label, LayerId, is_glob
from reconciler.core.problems import Code, Problem
from reconciler.core.tools import ToolSwitches
from reconciler.desired.tool_denials import users_denials
from reconciler.manifest.inheritance import own_tools
from reconciler.manifest.model import Manifest
from reconciler.ops.reading import Reading


def own_denials(reading: Reading, layer: LayerId, agent: str, server: str) -> ToolSwitches:
    """What the agent's settings would do to the server's tools without this manifest."""
    maps = reading.agents[agent].servers
    if not (isinstance(maps, ServerMaps) and maps.support.tool_denials):
        return {}
    label, project = Label(agent, layer, Kind.SERVER, server), reading.inputs.projects.of_layer(layer)
    return users_denials(maps, Claims(), label, project).switches()


def left_by_globs(
    reading: Reading, manifest: Manifest, layer: LayerId, server: str, tools: Sequence[str], agents: Sequence[str]
) -> Iterator[Problem]:
    """Says where a glob among these `tools` covers a denial, which stays. With no `agents`, it looks at all."""
    globs = list(filter(is_glob, tools))
    for agent in (one for one in reading.agents.reached_by(layer) if globs and (one.name in agents or not agents)):
        named = own_tools(manifest.layer(layer).servers, agent.name, reading.machine, server)
        denials = own_denials(reading, layer, agent.name, server)
        staying = (tool for tool, on in denials.items() if not on and tool not in named)
        if any(fnmatchcase(tool, glob) for tool in staying for glob in globs):
            message = f"the tools of server {server} that {agent.title}'s own settings deny stay off"
            yield Problem(Code.NO_EFFECT, message, hint="A glob lifts no denial. Enable each tool by its name.")
