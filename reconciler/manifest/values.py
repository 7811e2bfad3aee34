"""The values that commands write into a manifest."""

from collections.abc import Sequence

from reconciler.core.layers import LAYERED_KINDS, Kind
from reconciler.core.recipes import Secret
from reconciler.core.servers import Server
from reconciler.core.tools import is_covered
from reconciler.formats.frontmatter import boolean
from reconciler.formats.yaml_emit import Inline
from reconciler.formats.yaml_read import Plain
from reconciler.manifest import mapped
from reconciler.manifest.model import Roster

_FLAGS = ("model", "user")


def _agents_lines(roster: Roster, agents: Sequence[str]) -> str:
    """The comment names them all, so that it stays true however the list is edited."""
    return f"# any of: {', '.join(roster.names)}\nagents: [{', '.join(agents or roster.default)}]"


def template(roster: Roster, agents: Sequence[str] = ()) -> str:
    """The text of a new manifest for these agents, or else for the default ones."""
    return f"""\
# The skills and MCP servers of your coding agents.
# `skillmcp plan` shows how this machine differs, and `skillmcp apply` makes it so.
version: 1
{_agents_lines(roster, agents)}

sources:
  # mine: ./skills            # a folder: linked, so edits are live
  # team: owner/repo#v1.0.0   # a git repository: pinned in skillmcp.lock

skills:
  # mine/*: on                # SOURCE/NAME installs from a source
  # deploy: {{model: off}}      # a bare NAME switches a skill that is already there

mcp:
  # docs:
  #   url: https://example.com/mcp
  #   headers:
  #     Authorization: Bearer ${{DOCS_TOKEN}}
"""


def team_template(roster: Roster, agents: Sequence[str]) -> str:
    """The text of a new manifest for a repository."""
    return f"""\
# The skills and MCP servers of this repository. Commit it, and each member runs `skillmcp apply` here.
version: 1
{_agents_lines(roster, agents)}

sources:
  # team: ./skills

projects:
  .:
    skills:
      # team/*: on
    mcp:
      # docs:
      #   url: https://example.com/mcp
"""


def switch_value(on: bool) -> Plain:
    return Plain("on" if on else "off")


def left_out() -> Inline:
    """A value that keeps a glob from taking a skill, without switching off any copy that is there."""
    return Inline(agents=[])


def definition_value(server: Server) -> dict[str, object]:
    fields: dict[str, object] = dict(mapped(server.fields(), _as_typed))
    if not server.enabled:
        fields["enabled"] = switch_value(False)
    if fields.get("oauth") == "true":
        fields["oauth"] = switch_value(True)
    if server.tools:
        fields["tools"] = {tool: switch_value(on) for tool, on in server.tools.items()}
    return fields


def _as_typed(value: object) -> object:
    """A scalar as it will be read back: as text."""
    if value is None:
        return Plain("null")
    return Plain(str(value).lower()) if isinstance(value, int | float) else value


def secret_value(secret: Secret) -> object:
    field = secret.as_field()
    return Inline(field) if isinstance(field, dict) else Plain(field)


def defines_server(value: object) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)


def defines_group(value: object) -> bool:
    return isinstance(value, dict) and any(kind.section in value for kind in LAYERED_KINDS)


def conditions_of(group: object) -> Inline:
    """Of a group's value, what says where and for whom it is on."""
    options = group if isinstance(group, dict) else {}
    return Inline({key: options[key] for key in ("enabled", "when", "agents") if key in options})


def is_plainly_on(value: object) -> bool:
    return not isinstance(value, dict) and boolean(value) is True


def listed(value: object) -> list[str]:
    """The items of a value that may be a list, a single item, or absent."""
    if value is None:
        return []
    return list(value) if isinstance(value, list) else [str(value)]


def switched(old: object, kind: Kind, on: bool) -> object:
    """A rule's value, switched on or off. Its conditions and its definition stay."""
    options = _options_of(old, on)
    if on and (defines_server(options) or defines_group(options) or (kind is Kind.SKILL and "enabled" in options)):
        options.pop("enabled", None)
    elif on and kind is Kind.SKILL:
        options = {key: value for key, value in options.items() if key not in _FLAGS}
    elif options:
        options["enabled"] = switch_value(on)
    return _value_of(options, old, on)


def on_outright(value: object) -> object:
    """A value that is on, in the way that beats a group which is off. Its flags stay, unless both are off."""
    options = _options_of(without_flags(value, _FLAGS) if has_flags_off(value, _FLAGS) else value, on=True)
    if options.keys() <= {"enabled"}:
        return _value_of({}, value, on=True)
    return _value_of(options | {"enabled": switch_value(True)}, value, on=True)


def agents_of(value: object) -> list[str] | None:
    """The only agents that a value is for. None if it is for all."""
    if not (isinstance(value, dict) and "agents" in value):
        return None
    return [agent.lower() for agent in listed(value["agents"])]


def is_only_a_switch(value: object) -> bool:
    """Whether a value has no definition, condition or new name, which would be lost with it."""
    return not isinstance(value, dict) or value.keys() <= {"enabled", "agents", "tools", *_FLAGS}


def flags_value(model: bool | None, user: bool | None) -> object:
    """A skill's value with these flags, and on if neither is set."""
    flags = {flag: switch_value(on) for flag, on in zip(_FLAGS, (model, user), strict=True) if on is not None}
    return Inline(flags) if flags else switch_value(True)


def for_agents(value: object, kind: Kind, agents: Sequence[str] | None) -> object:
    """The same value, only for these agents. With None, it is for all."""
    options = dict(value) if isinstance(value, dict) else {"enabled": value}
    if kind is Kind.SKILL and boolean(value) is True:
        options = {}
    if agents is not None:
        return _value_of(options | {"agents": list(agents)}, value, on=True)
    options.pop("agents", None)
    return options["enabled"] if options.keys() == {"enabled"} else _value_of(options, value, on=True)


def with_flags(old: object, flags: Sequence[str], on: bool) -> object:
    """A skill's value, with some of its flags set."""
    options = _options_of(old, on)
    if boolean(options.pop("enabled", old)) is False:
        options |= dict.fromkeys(_FLAGS, switch_value(False))
    return _value_of(options | dict.fromkeys(flags, switch_value(on)), old, on)


def with_flags_against_group(old: object, flags: Sequence[str], on: bool) -> object:
    """`with_flags`, for a member of a group that is off. Unless it is on outright, both flags start from off."""
    is_outright = boolean(old.get("enabled") if isinstance(old, dict) else old) is True
    if not (on or is_outright):
        return with_flags(old, flags, on)
    value = with_flags(old if is_outright else suspended(old), flags, on)
    return value if has_flags_off(value, _FLAGS) else on_outright(value)


def without_flags(old: object, flags: Sequence[str]) -> object:
    """A skill's value, with these flags left to the skill's author again."""
    options = {key: value for key, value in _options_of(old, on=True).items() if key not in flags}
    return _value_of(options, old, on=True)


def is_flag_for_some(value: object) -> bool:
    """Whether a skill's value sets a flag for only some agents."""
    return bool(agents_of(value)) and not _options_of(value, on=False).keys().isdisjoint(_FLAGS)


def without_grants(value: object) -> object:
    """A value without the flags and tools that it switches on."""
    options = _options_of(without_flags(value, [flag for flag in _FLAGS if not has_flags_off(value, [flag])]), on=False)
    if isinstance(tools := options.get("tools"), dict):
        options["tools"] = Inline({tool: switch for tool, switch in tools.items() if not boolean(switch)})
    return _value_of({key: one for key, one in options.items() if one != {}}, value, on=True)


def with_tool(old: object, tool: str, on: bool) -> object:
    """A server's value, with one of its tools switched. A glob takes the place of the names that it covers."""
    options = dict(old) if isinstance(old, dict) else Inline({} if old is None else {"enabled": old})
    given = options.get("tools")
    switches = dict(given) if isinstance(given, dict) else {}
    kept = {key: value for key, value in switches.items() if key == tool or not is_covered(key, by=[tool])}
    options["tools"] = Inline({**kept, tool: switch_value(on)})
    if isinstance(variants := options.get("per_agent"), dict):
        options["per_agent"] = {agent: _variant_with_tool(own, tool, on) for agent, own in variants.items()}
    return options


def _variant_with_tool(own: dict[str, object], tool: str, on: bool) -> object:
    """A variant that is no whole definition, and says nothing of tools, follows its server's."""
    return with_tool(own, tool, on) if "tools" in own or defines_server(own) else own


def with_flags_from(value: object, other: object) -> object:
    """A skill's value that is on, with the flags that only another value sets."""
    own, theirs = _options_of(value, on=False), _options_of(other, on=False)
    flags = {flag: theirs[flag] for flag in _FLAGS if flag in theirs and flag not in own}
    return _value_of(own | flags, value, on=True) if flags and not is_off(value) else value


def has_flags_off(value: object, flags: Sequence[str]) -> bool:
    return isinstance(value, dict) and all(boolean(value.get(flag)) is False for flag in flags)


def suspended(old: object) -> object:
    """A value that is off in a way that tells it from a plain `off`, so that a glob can switch it back on."""
    return _value_of(_options_of(old, on=False) | {"enabled": switch_value(False)}, old, on=False)


def is_off(value: object) -> bool:
    return boolean(value.get("enabled") if isinstance(value, dict) else value) is False


def is_suspended(value: object) -> bool:
    return isinstance(value, dict) and boolean(value.get("enabled")) is False


def _options_of(value: object, on: bool) -> dict[str, object]:
    options = dict(value) if isinstance(value, dict) else {}
    if on and options.get("agents") == []:
        del options["agents"]  # it was left out
    return options


def _value_of(options: dict[str, object], old: object, on: bool) -> object:
    """The options as a map, or else a plain switch, spelled like the `old` value where that says the same."""
    if options:
        return options if isinstance(old, dict) and not isinstance(old, Inline) else Inline(options)
    return old if boolean(old) is on else switch_value(on)
