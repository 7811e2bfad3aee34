"""Hand-written dsh rows, and repositories of skills, for the tests of commands."""

import json

MANIFEST = "dotfiles/skillmcp.yaml"
PATCH = ".dsh/cordis.patch.yml"


def row(name, keys="", row_id=None, **config):
    transport = "streamable-http" if "url" in config else "stdio"
    fields = {"serverName": name, "transport": transport, **config}
    lines = "".join(
        f"        {key}: {value if '!!js' in str(value) else json.dumps(value)}\n" for key, value in fields.items()
    )
    head = f"- insert:\n    - id: {row_id or 'mcp-' + name}\n      name: '@deepseek-ai/dsh-mcp-client'\n"
    return head + (f"      {keys}\n" if keys else "") + "      config:\n" + lines


def repository(home, *names, folder="repo"):
    """Returns its address."""
    for name in names:
        home.skill(f"{folder}/skills/{name}")
    home.git(folder, "init", "-q")
    home.git(folder, "add", ".")
    home.git(folder, "commit", "-qm", "Add skills")
    return (home / folder).as_uri()


def states(home, *options):
    """By name, the state of what the agents get."""
    items = home.ok("list", "--format", "json", *options).json["items"]
    return {item["name"]: item["state"] for item in items if item["status"] not in ("shadowed", "broken")}


def declared(home):
    """The manifest's data, with every scalar as text."""
    import yaml

    return yaml.load(home.read(MANIFEST), yaml.BaseLoader)


def stored(home):
    """What the private store holds."""
    return {path.name: path.read_text() for path in (home / ".local/state/skillmcp/secrets").glob("*")}
