"""The switches in a server's value, those under `per_agent` included, as commands carry them over and change them."""

from collections.abc import Container, Mapping, Sequence

from reconciler.core.layers import Kind, is_glob
from reconciler.core.tools import layered, simplified
from reconciler.formats.frontmatter import boolean
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.values import agents_of, defines_server, is_suspended, switch_value, switched, with_tool

_Options = dict[str, object]
_CONDITIONS = ("when", "agents")


def _options(value: object) -> _Options:
    """A copy as a map, in the same style."""
    if isinstance(value, dict):
        return Inline(value) if isinstance(value, Inline) else dict(value)
    return Inline({} if value is None else {"enabled": value})


def variants_of(value: object) -> dict[str, _Options]:
    """What `per_agent` holds."""
    variants = _options(value).get("per_agent")
    return {agent: _options(own) for agent, own in variants.items()} if isinstance(variants, dict) else {}


def _with_variants(value: object, variants: Mapping[str, _Options]) -> _Options:
    options = _options(value)
    options["per_agent"] = {agent: own for agent, own in variants.items() if own}
    if not options["per_agent"]:
        del options["per_agent"]
    return options


def _key_of(agent: str, variants: Mapping[str, _Options]) -> str:
    return next((key for key in variants if key.lower() == agent.lower()), agent)


def tools_of(value: object, agent: str = "") -> dict[str, bool]:
    """The tool switches that a value has for this agent, or for any that has no variant."""
    variants = variants_of(value)
    own = variants.get(_key_of(agent, variants), {})
    tools = (own if "tools" in own or defines_server(own) else _options(value)).get("tools")
    return {tool: bool(boolean(switch)) for tool, switch in tools.items()} if isinstance(tools, dict) else {}


def _with_tools(value: object, tools: Mapping[str, bool], agent: str = "") -> object:
    """A variant names its tools only where it would otherwise get others."""
    if list(tools_of(value, agent).items()) == list(tools.items()):
        return value
    written = Inline({tool: switch_value(on) for tool, on in tools.items()})
    if not agent:
        options = _options(value)
        options["tools"] = written
        return options
    variants = variants_of(value)
    own = variants.setdefault(_key_of(agent, variants), Inline())
    own.pop("tools", None)
    if list(tools_of(_with_variants(value, variants), agent).items()) != list(tools.items()):
        own["tools"] = written
    return _with_variants(value, variants)


def is_only_about_tools(value: object) -> bool:
    return "tools" in _options(value) and _options(value).keys() <= {"tools", *_CONDITIONS}


def can_take_tools(value: object, other: object) -> bool:
    """Whether one value can say the tool switches of both, each where it held. Only a definition has `per_agent`."""
    if not (tools_of(other) or variants_of(other)):
        return True
    ours, theirs = _options(value), _options(other)
    if defines_server(value):
        return theirs.get("when") in (None, ours.get("when"))
    return all(ours.get(key) == theirs.get(key) for key in _CONDITIONS)


def with_tools_from(value: object, other: object, *, other_wins: bool) -> object:
    """A server's value, with the tool switches of another as well."""
    only_for = agents_of(other) if agents_of(other) != agents_of(value) else None

    def both(agent: str) -> dict[str, bool]:
        ours = tools_of(value, agent)
        theirs = tools_of(other, agent) if only_for is None or agent.lower() in only_for else {}
        return layered(ours, theirs) if other_wins else layered(theirs, ours)

    merged = value
    for agent in ("", *variants_of(value), *variants_of(other), *(only_for or ())):
        merged = _with_tools(merged, both(agent), agent)
    return merged


def with_state_of(definition: object, switch: object) -> object:
    """A definition that is on or off as a mere switch had it. One with a `when` is too narrow to count."""
    on, agents = boolean(_options(switch).get("enabled")), agents_of(switch)
    if on is None or "when" in _options(switch):
        return definition
    if agents is not None:
        return definition if on else switched_per_agent(definition, agents, on=False)
    return definition if on and not is_suspended(definition) else switched(definition, Kind.SERVER, on)


def with_switches_of(definition: _Options, old: object) -> object:
    """A new definition, with all that said where the `old` one and its tools are on."""
    if not defines_server(old):
        return with_tools_from(definition, old, other_wins=True)
    switches = {key: value for key, value in _options(old).items() if key in ("enabled", *_CONDITIONS)}
    variants = {agent: Inline(enabled=own["enabled"]) for agent, own in variants_of(old).items() if "enabled" in own}
    return with_tools_from(_with_variants(definition | switches, variants), old, other_wins=True)


def switched_per_agent(definition: object, agents: Sequence[str], on: bool) -> object:
    """On only takes back a variant's `enabled: off`, since it cannot overrule the server's own."""
    variants = variants_of(definition)
    for agent in agents:
        own = variants.setdefault(_key_of(agent, variants), Inline())
        if not on:
            own["enabled"] = switch_value(False)
        elif boolean(own.get("enabled")) is False:
            del own["enabled"]
    return _with_variants(definition, variants)


def with_tools_per_agent(
    definition: object, agents: Sequence[str], tools: Sequence[str], on: bool, denied: Container[tuple[str, str]]
) -> object:
    """An `on` that changes nothing is left out, unless the agent's own settings have that tool `denied`."""
    for agent in agents:
        own = _with_tools({}, tools_of(definition, agent))
        for tool in tools:
            own = with_tool(own, tool, on)
        usual, switches = tools_of(definition), tools_of(own)
        needless = [tool for tool in tools if on and not usual.get(tool) and _changes_nothing(switches, tool)]
        needless = [tool for tool in needless if (agent, tool) not in denied]
        definition = _with_tools(definition, {key: one for key, one in switches.items() if key not in needless}, agent)
    return definition


def _changes_nothing(switches: Mapping[str, bool], tool: str) -> bool:
    return simplified(switches) == simplified({key: on for key, on in switches.items() if key != tool})


def without_beaten_glob(value: object, glob: str) -> object:
    """Without this glob of tools wherever a later glob follows it."""
    if not isinstance(value, dict):
        return value
    options, tools = _options(value), value.get("tools")
    if isinstance(tools, dict) and glob in list(filter(is_glob, tools))[:-1]:
        options["tools"] = {key: switch for key, switch in tools.items() if key != glob}
    if variants := variants_of(value):
        options["per_agent"] = {agent: without_beaten_glob(own, glob) for agent, own in variants.items()}
    return options
