"""The agents' files of servers, read and written with no help from skillmcp."""

import json
from typing import NamedTuple

import yaml

from support.readers import Expression, read_jsonc, read_toml, read_yaml

MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"


class ServerMap(NamedTuple):
    """Where an agent keeps servers: a file and, for Claude Code's personal ones, a project in it."""

    agent: str
    path: str
    project: str | None = None

    def load(self, home):
        """The whole file's data."""
        text = home.read(self.path) if (home / self.path).exists() else ""
        return parse(self.path, text) or ([] if self.agent == "dsh" else {})

    def entries(self, home, data):
        """The servers in that data, by name. Changing one changes the data."""
        if self.agent == "dsh":
            rows = [row for entry in data for row in entry.get("insert", ())]
            return {row["config"]["serverName"]: row for row in rows if row["name"] == MCP_CLIENT}
        if self.project:
            data = data.setdefault("projects", {}).setdefault(str(home / self.project), {})
        return data.setdefault({"codex": "mcp_servers", "opencode": "mcp"}.get(self.agent, "mcpServers"), {})

    def servers(self, home):
        return self.entries(home, self.load(home))

    def put(self, home, data, name, definition):
        """Add or replace a server in the data, given in the manifest's terms. None removes it."""
        entries = self.entries(home, data)
        old = entries.pop(name, None)
        if self.agent == "dsh":
            data[:] = [entry for entry in data if entry.get("insert") != [old]]
            data += [{"insert": [_row(name, definition)]}] if definition else []
        elif definition:
            entries[name] = _entry(self.agent, definition)

    def save(self, home, data, comment=None):
        """Print the whole file anew. `comment()` gives the words for each comment, where the format has those."""
        home.write(self.path, _PRINTERS[self.agent](data, comment).encode())


def _row(name, definition):
    transport = "streamable-http" if "url" in definition else "stdio"
    return {
        "id": f"mcp-{name}",
        "name": MCP_CLIENT,
        "config": {"serverName": name, "transport": transport, **definition},
    }


def _entry(agent, definition):
    if agent == "opencode":
        if "url" in definition:
            return {"type": "remote", **definition}
        variables = {"environment": definition["env"]} if "env" in definition else {}
        return {"type": "local", "command": [definition["command"], *definition["args"]], **variables}
    if "url" not in definition or agent in ("cursor", "kimi"):
        return dict(definition)
    if agent == "qwen":
        return {key.replace("url", "httpUrl"): value for key, value in definition.items()}
    if agent == "codex":
        return {key.replace("headers", "http_headers"): value for key, value in definition.items()}
    return {"type": "streamableHttp" if agent == "cline" else "http", **definition}


def parse(path, text):
    if not text.strip():
        return None
    if path.endswith(".toml"):
        return read_toml(text)
    return read_yaml(text) if path.endswith(".yml") else read_jsonc(text)


class _PatchDumper(yaml.SafeDumper):
    """PyYAML's printer, with `!!js`."""


_PatchDumper.add_representer(Expression, lambda dumper, js: dumper.represent_scalar("tag:yaml.org,2002:js", js.code))


def _patch(entries, comment):
    texts = [yaml.dump([entry], Dumper=_PatchDumper, sort_keys=False, width=10**6) for entry in entries]
    if comment:
        texts = [
            f"# above {comment()}\n" + text.replace("  config:\n", f"  config: # in {comment()}\n") for text in texts
        ]
    return "".join(texts) or "[]\n"


def _toml(data, comment):
    lines = [f"# above {comment()}"] if comment else []
    lines += [f"{key} = {_toml_value(value)}" for key, value in data.items() if key != "mcp_servers"]
    for name, entry in data.get("mcp_servers", {}).items():
        lines += ["", f"[mcp_servers.{name}]" + (f" # in {comment()}" if comment else "")]
        lines += [f"{key} = {_toml_value(value)}" for key, value in entry.items()]
    return "".join(f"{line}\n" for line in lines)


def _toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml_value(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    return json.dumps(value)


def _json(data, comment):
    return json.dumps(data, indent="\t") if comment else json.dumps(data, indent=2, sort_keys=True) + "\n"


def _json_with_comments(data, comment):
    text = _json(data, comment)
    return text.replace("{\n", f"{{\n\t// above {comment()}\n", 1) if comment else text


_PRINTERS = {
    "dsh": _patch,
    "codex": _toml,
    **dict.fromkeys(("claude", "cline", "copilot", "kimi"), _json),
    **dict.fromkeys(("cursor", "gemini", "opencode", "qwen"), _json_with_comments),
}


def leaves(data, path=()):
    """Each scalar, by the keys that lead to it. An item of a list goes by its name, where it has one."""
    if isinstance(data, dict):
        children = data.items()
    elif isinstance(data, list):
        children = [(_name_of(item) or str(index), item) for index, item in enumerate(data)]
    else:
        return {} if data is None else {path: data}
    return {keys: leaf for key, child in children for keys, leaf in leaves(child, (*path, key)).items()}


def _name_of(item):
    if not isinstance(item, dict):
        return str(item)
    if "insert" in item:
        return " ".join(map(_name_of, item["insert"]))
    return item.get("id") or item.get("path") or item.get("name")
