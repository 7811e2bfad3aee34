"""`import` keeps planted credentials out of the manifest and all output, and leaves plain settings as they are."""

import json
import tomllib
from itertools import count

import pytest
from support.home import corpus, has_mode
from support.planted import BARE_PLACES, NAMED_PLACES, ORDINARY_LOOKING, TELLING, shows
from support.rows import MANIFEST, declared

from reconciler.core.references import resolve
from reconciler.core.servers import texts_in
from reconciler.formats import dotenv
from reconciler.formats.json_edit import Json

FILES = {
    "claude": (".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "vscode": ("app/.vscode/mcp.json", "servers"),
}


def servers_in(path):
    text = path.read_text(encoding="utf-8")
    data = tomllib.loads(text) if path.suffix == ".toml" else Json(text, comments=True, trailing_commas=True).data
    servers = next((data[key] for key in ("mcpServers", "mcp_servers", "servers") if key in data), data)
    return {name: one for name, one in servers.items() if isinstance(one, dict) and {"command", "url"} & set(one)}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def install(home, agent, servers):
    """Writes the servers where the agent keeps them, and returns what to import."""
    place, key = FILES[agent]
    if agent == "codex":
        text = f"[{key}]\n" + "".join(f"{name} = {as_toml(server)}\n" for name, server in servers.items())
    else:
        text = json.dumps({key: servers}, indent=2)
    path = home.write(place, text.replace('"headers" =', '"http_headers" ='))
    return path if agent == "vscode" else agent


def with_planted(server, fields):
    """The server with these fields too, or None if they do not go with its transport."""
    if ("url" in server) != bool({"url", "headers"} & set(fields)):
        return None
    planted = dict(server)
    for field, value in fields.items():
        if field == "args":
            planted[field] = [*server.get(field, []), *value]
        else:
            planted[field] = value if field == "url" else server.get(field, {}) | value
    return planted


def variants(servers, first):
    """Each server once for each place, with the secrets taking turns from number `first`."""
    turns = count(first)
    for server in servers.values():
        for places, secrets in ((NAMED_PLACES, TELLING + ORDINARY_LOOKING), (BARE_PLACES, TELLING)):
            for plant in places.values():
                if planted := with_planted(server, plant(secrets[next(turns) % len(secrets)])):
                    yield planted


def assert_nothing_leaks(home, agent, servers):
    """Returns the names of the servers that were imported."""
    what = install(home, agent, servers)
    (home / ".dsh").mkdir(exist_ok=True)
    results = [home.run("list", "--agent", agent), home.run("show", "s0"), home.run("import", what)]
    results.append(home.ok("import", what, "--yes", "--format", "json"))
    results += [home.run("plan", "--diff", "--overwrite", "*"), home.run("list", "--format", "json")]
    ours = [path for folder in (".local", ".cache") for path in (home / folder).rglob("*") if path.is_file()]
    in_store = [path for path in ours if path.parent == home / ".local/state/skillmcp/secrets"]
    assert all(has_mode(path, 0o600) for path in in_store)
    ours = [path for path in ours if path not in in_store]
    texts = [home.read(MANIFEST), *(result.text for result in results), *(path.read_text("latin-1") for path in ours)]
    everything = "\n".join(texts)
    leaked = [secret for secret in TELLING + ORDINARY_LOOKING if shows(secret, everything)]
    assert [line for line in everything.splitlines() if any(shows(secret, line) for secret in leaked)] == []
    return set(declared(home)["mcp"] or ())


def test_secrets_planted_in_every_place_reach_neither_the_manifest_nor_any_output(home):
    plain = {"local": {"command": "npx", "args": ["-y", "pkg"]}, "remote": {"url": "https://example.com/mcp"}}
    servers = {f"s{number}": server for number, server in enumerate(variants(plain, 0))}
    assert assert_nothing_leaks(home, "claude", servers) == set(servers)


@pytest.mark.parametrize("path", corpus("agents/*"))
def test_secrets_planted_in_real_servers_reach_neither_the_manifest_nor_any_output(home, path):
    planted = variants(servers_in(path), len(path.name))
    assert_nothing_leaks(home, path.name.partition("-")[0], {f"s{number}": one for number, one in enumerate(planted)})


@pytest.mark.parametrize("path", corpus("agents/*"))
def test_the_settings_of_real_servers_stay_literal(home, path):
    servers = servers_in(path)
    result = home.ok("import", install(home, path.name.partition("-")[0], servers), "--yes")
    assert "credential" not in result.err
    for name, imported in (declared(home)["mcp"] or {}).items():
        literals = {address: text for address, text in texts_in(servers[name]) if "${" not in text}
        assert {address: text for address, text in texts_in(imported) if address in literals} == literals


def test_plain_settings_stay_literal_and_secrets_arrive_whole(home):
    server = {
        "command": "npx",
        "args": ["-y", "pkg", "-p", "5432", "-pS3cret!", "root:p@ss/w:rd@tcp(db)/app", "hunter2"],
        "env": {"FILE_PATH": "todo.json", "TOOLSETS": "repos,issues", "PYTHONPATH": ".", "DB": "a=1;Pwd=b c;d=2"},
    }
    home.ok("import", install(home, "claude", {"x": server}), "--yes", "--save-secrets")
    imported, saved = declared(home)["mcp"]["x"], dotenv.read(home.read(".dsh/.env"))
    assert sorted(saved.values()) == ["S3cret!", "b c", "hunter2", "p@ss/w:rd"]
    assert {address: resolve(text, saved) for address, text in texts_in(imported)} == dict(texts_in(server))


def test_a_server_with_a_secret_for_a_key_is_left_out(home):
    servers = {"x": {"command": "srv", "env": {"TOKEN=swordfish": ""}}, "good": {"command": "srv"}}
    result = home.ok("import", install(home, "claude", servers), "--yes")
    assert list(declared(home)["mcp"]) == ["good"]
    assert "swordfish" not in result.text
