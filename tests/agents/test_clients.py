"""What the real Claude Code, Codex and Gemini CLI make of what we write. Run with `make test-clients`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.clients import Clients
from support.echo_mcp import respond
from support.sight import warnings

pytestmark = pytest.mark.clients
each_agent = pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
AWKWARD = ["@a/b", "1e3", "08", "a: b", "x #y", 'say "it\'s" \\ `so`', "技能", "", "5 $"]


@pytest.fixture
def clients(home):
    clients = Clients(home)
    with clients.dead_end:
        yield clients


@pytest.fixture
def http_server():
    """An MCP server's address, and the headers of each request to it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.headers)
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(respond(message)).encode() if "id" in message else b""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.send_error(405 if self.path == "/mcp" else 404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp", requests
        server.shutdown()


def apply(home, agent, **manifest):
    home.manifest(json.dumps({"agents": [agent], **manifest}))
    return home.apply()


def add_with_client(clients, agent, name):
    scope = [] if agent == "codex" else ["--scope", "user"]
    clients.run(agent, "mcp", "add", *scope, name, *([] if agent == "gemini" else ["--"]), *clients.command(name))


@each_agent
def test_servers_get_their_arguments_variables_and_headers(home, clients, http_server, agent):
    url, requests = http_server
    home.env |= {"API_TOKEN": "canary-1", "TENANT": "canary-2"}
    folder = {} if agent == "claude" else {"cwd": "~/api"}
    local = clients.server("local", *AWKWARD, env={"API_TOKEN": "${API_TOKEN}", "PORT": "08"}, timeout=15, **folder)
    headers = {"Authorization": "Bearer ${API_TOKEN}", "X-Tenant": "${TENANT}", "X-Plain": 'a "b" \\c'}
    extra = {"codex": {"required": True, "startup_timeout_sec": 60}}
    apply(
        home, agent, mcp={"local": local | {"extra": extra}, "docs": {"url": url, "headers": headers, "extra": extra}}
    )
    assert not [path for path, (content, _) in home.snapshot(skip=()).items() if "canary" in str(content)]

    started = clients.started(agent)["local"]
    assert started["args"] == AWKWARD
    assert (started["env"]["API_TOKEN"], started["env"]["PORT"]) == ("canary-1", "08")
    assert started["cwd"] == str(home / ("api" if folder else "elsewhere"))
    assert [requests[-1][name] for name in headers] == ["Bearer canary-1", "canary-2", 'a "b" \\c']


@each_agent
def test_a_project_adds_replaces_and_switches_servers(home, clients, agent):
    add_with_client(clients, agent, "theirs")
    everywhere = {name: clients.server(name) for name in ("kept", "hidden")}
    everywhere |= {"db": clients.server("db", "global"), "rare": clients.server("rare", enabled=False)}
    project = {"own": clients.server("own"), "db": clients.server("db"), "hidden": "off", "theirs": "off", "rare": "on"}
    apply(home, agent, mcp=everywhere, projects={"~/api": {"mcp": project}})

    inside, outside = clients.started(agent, "api"), clients.started(agent)
    assert (set(inside), inside["db"]["args"]) == ({"kept", "db", "own", "rare"}, [])
    assert (set(outside), outside["db"]["args"]) == ({"kept", "db", "hidden", "theirs"}, ["global"])
    assert home.git("api", "status", "--porcelain") == ""
    assert home.changes() == []


@each_agent
def test_a_teams_server_starts_until_a_member_switches_it_off(home, clients, agent):
    servers = {name: clients.server(name) for name in ("db", "noisy")}
    team = home.write("api/skillmcp.yaml", json.dumps({"agents": [agent], "projects": {".": {"mcp": servers}}}))
    home.ok("apply", "--yes", "-f", team)
    assert set(clients.started(agent, "api")) == {"db", "noisy"}
    if agent != "claude":  # the switch would lie in the team's file
        return
    apply(home, agent, projects={"~/api": {"mcp": {"noisy": "off"}}})
    assert set(clients.started(agent, "api")) == {"db"}
    home.ok("plan", "--check", "-f", team)


def test_codex_gives_a_nested_project_only_its_own_servers(home, clients):
    (home / "api/part").mkdir()
    outer = {"outer": clients.server("outer"), "db": clients.server("db", "outer")}
    apply(home, "codex", projects={"~/api": {"mcp": outer}, "~/api/part": {"mcp": {"db": clients.server("db")}}})
    assert {name: start["args"] for name, start in clients.started("codex", "api/part").items()} == {"db": []}


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_teams_portable_paths_reach_the_server(home, clients, agent):
    server = clients.server("db", "~/data")
    if agent == "gemini":
        home.write("api/run", f'#!/bin/sh\nexec "{server["command"]}" "$@"\n').chmod(0o755)
        server["command"] = "./run"
    team = home.write("api/skillmcp.yaml", json.dumps({"agents": [agent], "projects": {".": {"mcp": {"db": server}}}}))
    assert "this machine's path" not in home.ok("apply", "--yes", "-f", team).text
    assert clients.started(agent, "api")["db"]["args"] == [str(home / "data")]


def test_codex_offers_the_model_a_skill_whose_policy_is_lifted(home, clients):
    for name in ("kept", "lifted"):
        home.skill(f".agents/skills/{name}")
        home.write(f".agents/skills/{name}/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    apply(home, "codex", skills={"kept": "on", "lifted": {"model": "on"}})
    assert clients.skills("codex") == ["lifted"]


def test_claude_gives_a_worktree_the_servers_of_its_repository(home, clients):
    home.git("api", "commit", "--allow-empty", "--message", "Start")
    home.git("api", "worktree", "add", str(home / "branch"))
    apply(home, "claude", projects={"~/api": {"mcp": {"db": clients.server("db")}}})
    assert "db" in home.ok("list", "--project", "branch").out
    assert set(clients.started("claude", "branch")) == {"db"}


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_someone_elses_server_is_switched_off_and_on_again(home, clients, agent):
    add_with_client(clients, agent, "theirs")
    apply(home, agent, mcp={"theirs": "off", "ours": clients.server("ours")})
    assert set(clients.started(agent)) == {"ours"}
    home.ok("destroy", "--yes")
    assert set(clients.started(agent)) == {"theirs"}


def test_codex_merges_nothing_of_the_users_entry_into_a_projects(home, clients):
    home.env["API_TOKEN"] = "canary"
    wide = clients.server("db", "global", env={"API_TOKEN": "${API_TOKEN}", "MODE": "wide"})
    script = home.write("db.sh", "#!/bin/sh\nexec " + " ".join(clients.command("db")) + ' "$@"\n')
    script.chmod(0o755)
    narrow = {"command": str(script), "env": {"MODE": "narrow"}}
    apply(home, "codex", mcp={"db": wide}, projects={"~/api": {"mcp": {"db": narrow}}})
    started = clients.started("codex", "api")["db"]
    assert (started["args"], started["env"]["MODE"], started["env"].get("API_TOKEN")) == ([], "narrow", None)


def test_codex_loads_a_projects_switch_after_the_users_entry_is_gone(home, clients):
    add_with_client(clients, "codex", "theirs")
    apply(home, "codex", projects={"~/api": {"mcp": {"theirs": "off"}}})
    clients.run("codex", "mcp", "remove", "theirs")
    assert clients.started("codex", "api") == {}


@each_agent
def test_a_clients_own_rewrite_is_no_change_and_its_entry_survives(home, clients, agent):
    ours = {"one": clients.server("one", "a b", env={"PORT": "08"}, timeout=20), "two": clients.server("two")}
    apply(home, agent, mcp=ours)
    add_with_client(clients, agent, "theirs")
    assert home.changes() == []
    apply(home, agent, mcp={"one": clients.server("one", "changed")})
    started = clients.started(agent)
    assert (set(started), started["one"]["args"]) == ({"one", "theirs"}, ["changed"])


def test_a_secret_that_gemini_writes_out_is_reported_and_never_shown(home, clients):
    home.env["API_TOKEN"] = "canary"
    apply(home, "gemini", mcp={"one": clients.server("one", env={"API_TOKEN": "${API_TOKEN}"})})
    add_with_client(clients, "gemini", "theirs")
    assert "canary" in home.read(".gemini/settings.json")

    plans = [home.run("plan", *options).text for options in ((), ("--diff",), ("--format", "json"))]
    for plan in plans:
        assert "probable leak: env.API_TOKEN of server one" in plan
        assert "canary" not in plan
    assert "canary" not in home.apply("--overwrite", "one").text
    assert "canary" not in home.read(".gemini/settings.json")
    assert set(clients.started("gemini")) == {"one", "theirs"}


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_skills_are_listed_once_and_only_where_they_are_on(home, clients, agent):
    for name in ("plain", "manual", "rare", "other"):
        home.skill(f"dotfiles/skills/{name}")
    home.write("dotfiles/skills/flat.md", "---\nname: flat\ndescription: About flat.\n---\n")
    home.write("dotfiles/skills/bom/SKILL.md", "\ufeff---\nname: bom\ndescription: About bom.\n---\n")
    home.skill("dotfiles/skills/authors", "disable-model-invocation: true\n")
    for folder in (".agents/skills/shared", ".agents/skills/noisy", ".agents/skills/typed", "api/.agents/skills/local"):
        home.skill(folder)
    skills = {"mine/*": "on", "cli/shared": "on", "mine/rare": "off", "mine/other": {"agents": []}, "noisy": "off"}
    skills |= {"mine/manual": {"model": "off"}, "typed": {"model": "off"}}
    project = {"rare": "on", "local": "off", **({"noisy": "on"} if agent == "codex" else {"plain": "off"})}
    sources = {"mine": "./skills", "cli": "~/.agents/skills"}
    apply(home, agent, sources=sources, skills=skills, projects={"~/api": {"skills": project}})

    assert clients.skills(agent) == ["bom", "flat", "plain", "shared"]
    differing = ["noisy", "plain"] if agent == "codex" else []
    assert clients.skills(agent, "api") == ["bom", "flat", *differing, "rare", "shared"]
    said = "cannot make skill authors user only, so there it is off; likewise 2 more skills: manual, typed"
    assert (said in warnings(home)) == (agent == "gemini")
    assert home.git("api", "status", "--porcelain", "--untracked-files") == "?? .agents/skills/local/SKILL.md\n"


def test_claude_offers_the_user_each_layers_skills(home, clients):
    for name in ("plain", "manual", "rare", "quiet"):
        home.skill(f"dotfiles/skills/my-{name}")
    for name in ("noisy", "lifted"):
        home.skill(f".claude/skills/my-{name}")
    skills = {"mine/*": "on", "my-manual": {"model": "off"}, "my-quiet": {"user": "off"}}
    skills |= dict.fromkeys(("my-rare", "my-noisy", "my-lifted"), "off")
    project = {"my-rare": "on", "my-lifted": "on", "my-plain": "off"}
    apply(home, "claude", sources={"mine": "./skills"}, skills=skills, projects={"~/api": {"skills": project}})

    def offered(folder):
        return sorted(name for name in clients.claude_commands(folder) if name.startswith("my-"))

    assert offered("elsewhere") == ["my-manual", "my-plain"]
    assert offered("api") == ["my-lifted", "my-manual", "my-rare"]
    assert (warnings(home), home.git("api", "status", "--porcelain")) == ("", "")
