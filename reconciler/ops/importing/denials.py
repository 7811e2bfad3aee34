"""Where a manifest's tool switches are not the same as the agent's denials that they were made from."""

from collections.abc import Container, Iterator, Sequence

from reconciler.agents.server_maps import ServerMaps
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Problem
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.drafted import RuleKey
from reconciler.ops.reading import Reading


def of_denials(reading: Reading, taken: Sequence[Candidate], written: Container[RuleKey], folder: str) -> list[Problem]:
    """The warnings for the servers whose rules are `written`. `folder` is where the import looks for a project."""
    news = (found for found in taken if (found.layer, found.name) in written)
    return [one.concerning(Kind.SERVER, found.name) for found in news for one in _of_server(reading, found, folder)]


def _of_server(reading: Reading, found: Candidate, folder: str) -> Iterator[Problem]:
    if found.denies_some_calls:
        yield _only_some_calls(found, found.where)
    maps = reading.agents[found.agent].servers if found.agent else None
    if not (isinstance(maps, ServerMaps) and (denials := maps.support.tool_denials)):
        return
    for path in maps.restrictions.denying_some_calls(found.name, found.project or folder):
        yield _only_some_calls(found, path)
    stays = found.agent in reading.manifest.agents
    if stays and denials.words and maps.restrictions.denied_tools(found.name, found.project):
        message = f"the denied tools of server {found.name} will be off for {maps.spec.title}'s subagents too"
        hint = "If a subagent needs one, take it out of the server's `tools` in the manifest before you apply."
        yield Problem(Code.REWORDED, message, hint=hint)


def _only_some_calls(found: Candidate, path: str) -> Problem:
    message = f"left out a denial for server {found.name}: a manifest cannot deny a tool for some arguments only"
    return Problem(Code.LEFT_OUT, message, path)
