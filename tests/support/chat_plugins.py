"""Plugins for Copilot CLI, Qwen Code, Kimi Code and Cline, as their authors write them."""

import json

from support.home import ECHO

SERVER = {"command": "python", "args": [ECHO]}
NAMES = {
    "copilot": ("lint", "db"),
    "qwen": ("kit:lint", "db"),
    "kimi": ("kit:lint", "plugin-kit:db"),
    "cline": ("kit:lint", "kit.db"),
}
"""What each agent calls the skill and the server of the plugin `kit`."""
_SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"
_MANIFESTS = {"copilot": "plugin.json", "qwen": "qwen-extension.json", "kimi": "kimi.plugin.json"}


def put(home, path, data):
    return home.write(path, json.dumps(data))


def write_portable(home, folder, name, skill, server):
    put(home, f"{folder}/plugin.json", {"$schema": f"{_SCHEMAS}/plugin.schema.json", "name": name, "version": "1.0.0"})
    servers = {server: {"type": "stdio", **SERVER}}
    put(home, f"{folder}/mcp.json", {"$schema": f"{_SCHEMAS}/mcp.schema.json", "mcpServers": servers})
    home.skill(f"{folder}/skills/{skill}")


def write_package(home, folder, name, *skills, server=None):
    """A plugin of Cline's that is a program."""
    put(home, f"{folder}/package.json", {"name": name, "type": "module", "cline": {"plugins": [{"paths": ["./a.js"]}]}})
    call = f"api.registerMcpServer({json.dumps({'name': server, 'transport': {'type': 'stdio', **SERVER}})})"
    about = f'name: "{name}", manifest: {{capabilities: ["mcp"]}}'
    home.write(f"{folder}/a.js", f"export default {{{about}, setup(api) {{{call if server else ''}}}}}")
    for skill in skills:
        home.skill(f"{folder}/skills/{skill}")


def write_kit(home, agent, folder):
    if agent == "cline":
        write_portable(home, folder, "kit", "lint", "db")
        return
    manifest = {"name": "kit", "version": "1.0.0", "skills": "./skills", "mcpServers": {"db": SERVER}}
    put(home, f"{folder}/{_MANIFESTS[agent]}", manifest)
    home.skill(f"{folder}/skills/lint")
