"""search, and `show` and `add` of its results, against catalogs on loopback."""

import json
import shlex
import threading
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.git_server import GitServer, skill
from support.home import corpus
from support.parts import assert_has, assert_lacks
from support.web import Reply, serving

from reconciler.catalog.definition import propose, server_name
from reconciler.core.problems import Failure
from reconciler.core.references import refs_in
from reconciler.manifest.server_checks import SERVER_NAME
from reconciler.net import retries

OFFICIAL = "io.modelcontextprotocol.registry/official"
HOSTILE = "a\x1b[2J\x1b]0;x\x07\x9b\u202e `b` | <img src=x>\n# c: ${HOME}"


def package(kind="npm", identifier="pg-mcp", **keys):
    return {"registryType": kind, "identifier": identifier, "version": "1.2.3", "transport": {"type": "stdio"}, **keys}


def record(name="io.github.acme/pg-mcp", *, status="active", latest=True, **keys):
    server = {"name": name, "description": "Postgres.", "version": "9.0.0", "packages": [package()], **keys}
    return {"server": server, "_meta": {OFFICIAL: {"status": status, "isLatest": latest}}}


def found_skill(name, source="acme/tools", installs=1):
    return {"id": f"{source}/{name}", "skillId": name, "name": name, "installs": installs, "source": source}


class Catalogs:
    """skills.sh and the MCP Registry, as their answers are known. `odd` may answer in their place."""

    def __init__(self):
        self.skills, self.records, self.requests = [], [], []
        self.odd = lambda request: False

    def __call__(self, request):
        self.requests.append(request)
        if (reply := self.odd(request)) is not False:
            return reply
        query = request.query
        if request.path == "/api/search":
            return Reply(200, {"skills": [s for s in self.skills if query["q"] in s["name"]][: int(query["limit"])]})
        if request.path == "/v0.1/servers":
            return self._page(query)
        name, _, version = map(unquote, request.path.split("/")[3:])
        records = [r for r in self._at(version) if r["server"]["name"] == name]
        return Reply(200, records[0]) if records else Reply(404, {"status": 404, "detail": "Server not found"})

    def _at(self, version):
        return [
            r
            for r in self.records
            if version in (None, r["server"]["version"]) or (version == "latest" and r["_meta"][OFFICIAL]["isLatest"])
        ]

    def _page(self, query):
        if len(query["search"]) < 3 or int(query["limit"]) > 100:
            return Reply(422, {"status": 422, "detail": "validation failed"})
        records = [r for r in self._at(query.get("version")) if query["search"] in r["server"]["name"]]
        start = int(query.get("cursor", "at 0")[3:])
        end = start + int(query["limit"])
        more = {"nextCursor": f"at {end}"} if records[end:] else {}
        return Reply(200, {"servers": records[start:end], "metadata": {"count": len(records[start:end]), **more}})


@pytest.fixture
def catalogs(home, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0)
    home.manifest("version: 1\n")
    with serving(catalogs := Catalogs()) as url:
        home.env |= {"SKILLMCP_SKILLS_URL": url, "SKILLMCP_REGISTRY_URL": url}
        yield catalogs


def search(home, *arguments):
    return home.ok("search", *arguments, "--format", "json").json["results"]


def servers(home):
    return yaml.load(home.read("dotfiles/skillmcp.yaml"), yaml.BaseLoader)["mcp"]


def test_results_carry_source_link_installs_and_the_command_that_adds_them(home, catalogs):
    catalogs.skills = [found_skill("pg-m-few"), found_skill("pg-m-many", installs=12345)]
    catalogs.records = [record(repository={"url": "https://example.com/pg"})]
    assert home.ok("search", "pg-m").out.splitlines() == [
        "skill pg-m-many  acme/tools, 12,345 installs",
        "      https://skills.sh/acme/tools/pg-m-many",
        "      skillmcp add acme/tools@pg-m-many",
        "skill pg-m-few  acme/tools, 1 install",
        "      https://skills.sh/acme/tools/pg-m-few",
        "      skillmcp add acme/tools@pg-m-few",
        "mcp   io.github.acme/pg-mcp  io.github.acme",
        "      Postgres.",
        "      https://example.com/pg",
        "      skillmcp add io.github.acme/pg-mcp",
    ]
    assert home.ok("search", "other").out == "Nothing found.\n"


@pytest.mark.parametrize(("flag", "path"), [("--skills", "/api/search"), ("--servers", "/v0.1/servers")])
def test_one_catalog_can_be_asked_alone(home, catalogs, flag, path):
    search(home, "pdf", flag)
    assert [request.path for request in catalogs.requests] == [path]


def test_the_catalogs_are_asked_side_by_side(home, catalogs):
    both = threading.Barrier(2, timeout=30)
    catalogs.odd = lambda _: both.wait() is None
    assert search(home, "pdf") == []


def test_pages_are_followed_up_to_the_limit_with_each_server_once(home, catalogs):
    names = [f"com.example/srv-{n:03}" for n in range(230)]
    catalogs.records = [record(name, version=v, latest=v == "2") for name in names for v in "12"]
    assert [one["name"] for one in search(home, "srv", "--limit", "210")] == names[:210]
    assert len(search(home, "srv")) == 20


def test_a_cursor_that_never_ends_does_not_hang_the_search(home, catalogs):
    catalogs.odd = lambda _: Reply(200, {"servers": [record()], "metadata": {"nextCursor": "same"}})
    assert len(search(home, "pg-mcp", "--servers")) == 1


@pytest.mark.parametrize("failing", ["/api/search", "/v0.1/servers"])
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(429, b"", {"Retry-After": "120"}), "Try again in 120 s"),
        (Reply(500, b"<html>"), "HTTP 500"),
        (Reply(422, {"detail": "too short"}), "too short"),
        (Reply(200, {"error": "Query must be longer"}), "Query must be longer"),
        (Reply(200, b'{"skills": ['), "not in its usual form"),
        (Reply(200, b"\xff\xfe["), "not in its usual form"),
        (Reply(200, []), "not in its usual form"),
        (Reply(200, {}), "not in its usual form"),
        (Reply(200, {"skills": [1], "servers": [1]}), "not in its usual form"),
        (Reply(200, b"{", {"Content-Length": 99}), "was cut short"),
    ],
)
def test_a_catalog_that_fails_is_named_and_the_other_is_shown(home, catalogs, failing, reply, said):
    catalogs.skills, catalogs.records = [found_skill("pg-mcp")], [record()]
    catalogs.odd = lambda request: request.path == failing and reply
    service, kind = ("skills.sh", "mcp") if failing == "/api/search" else ("MCP Registry", "skill")
    result = home.run("search", "pg-mcp", "--format", "json")
    assert (result.status, [one["kind"] for one in result.json["results"]]) == (1, [kind])
    (error,) = result.json["errors"]
    assert service in error
    assert said in error


def test_a_slow_catalog_is_an_error_and_never_an_empty_result(home, catalogs, monkeypatch):
    monkeypatch.setattr(retries, "CATALOG_TIME_LIMIT", 0.3)
    catalogs.odd = lambda _: None
    result = home.run("search", "pdf")
    assert (result.status, result.out) == (1, "")
    assert result.err.count("did not answer in 0.3 s") == 2


def test_a_short_rate_limit_is_waited_out(home, catalogs):
    catalogs.skills = [found_skill("pdf")]
    catalogs.odd = lambda _: len(catalogs.requests) == 1 and Reply(429, b"", {"Retry-After": "0"})
    assert len(search(home, "pdf", "--skills")) == 1


def test_a_skill_is_shown_then_added_by_its_own_command_and_only_it_is_marked(home, catalogs, tmp_path):
    catalogs.skills = [
        found_skill("pdf", installs=2),
        found_skill("pdf", "other/tools"),
        found_skill("pdf", "site.example"),
    ]
    with GitServer(tmp_path / "git") as git:
        git.repository("acme/tools", {"deep/er/x/SKILL.md": skill("pdf", "Fill forms.\n"), "deep/er/x/fill.py": ""})
        home.env["SKILLMCP_GITHUB_URL"] = git.url
        before = home.snapshot()
        shown = home.ok("show", "acme/tools@pdf").out
        assert_has(shown, "About pdf.", "Fill forms.", "SKILL.md, fill.py")
        assert "Did you mean pdf" in home.fails("show", "acme/tools@pdff")
        assert home.snapshot() == before
        home.ok(*shlex.split(search(home, "pdf")[0]["add"])[1:], "--yes")
    results = search(home, "pdf")
    assert [one["installed"] for one in results] == [True, False, False]
    assert results[2]["add"] is None


def test_a_server_is_shown_then_added_pinned_and_marked_under_any_name(home, catalogs):
    variables = [{"name": "PG_PASSWORD", "isRequired": True, "description": "Of the database."}]
    catalogs.records = [
        record(packages=[package(environmentVariables=variables)]),
        record("io.github.other/pg-mcp", packages=[package(identifier="@other/pg-mcp")]),
    ]
    shown = home.ok("show", "io.github.acme/pg-mcp").out
    assert_has(shown, "npx", "pg-mcp@1.2.3", "9.0.0", "PG_PASSWORD Of the database.")
    home.ok("add", "io.github.acme/pg-mcp", "--as", "db", "--yes")
    env = {"PG_PASSWORD": "${PG_PASSWORD}"}
    assert servers(home) == {"db": {"command": "npx", "args": ["-y", "pg-mcp@1.2.3"], "env": env}}
    assert [one["installed"] for one in search(home, "pg-mcp")] == [True, False]


def test_an_older_version_can_be_named(home, catalogs):
    catalogs.records = [record(version="1.0.0+a", latest=False, packages=[package(version="1.0.0")]), record()]
    home.ok("add", "io.github.acme/pg-mcp@1.0.0+a", "--yes")
    assert servers(home)["pg"]["args"] == ["-y", "pg-mcp@1.0.0"]
    assert "has no server" in home.fails("add", "io.github.acme/pg-mcp@7", "--yes")


def test_a_deleted_server_is_neither_found_nor_added(home, catalogs):
    catalogs.records = [record(status="deleted")]
    assert search(home, "pg-mcp") == []
    assert "deleted" in home.fails("add", "io.github.acme/pg-mcp", "--yes")


def test_hostile_text_stays_text_on_the_terminal_and_in_the_manifest(home, catalogs):
    home.env["FORCE_COLOR"] = "1"
    own = {"packageArguments": [{"type": "positional", "value": HOSTILE.replace("${HOME}", "")}]}
    own["environmentVariables"] = [{"name": "A", "isRequired": True, "description": HOSTILE}]
    catalogs.skills = [found_skill("pg-mcp" + HOSTILE, HOSTILE)]
    catalogs.records = [
        record(description=HOSTILE, websiteUrl=HOSTILE, packages=[package(**own)]),
        record("pg-mcp" + HOSTILE),
    ]
    name = "io.github.acme/pg-mcp"
    for command in (["search", "pg-mcp"], ["show", name], ["add", name, "--yes"], ["list"], ["show", "pg"], ["check"]):
        text = home.run(*command).text
        assert_lacks(text, "\x1b[2J", "\x1b]", "\x07", "\x9b", "\u202e", "\n# c")
    assert servers(home)["pg"]["args"][2] == own["packageArguments"][0]["value"]
    assert "\x1b" not in home.read("dotfiles/skillmcp.yaml")
    assert [one["add"] for one in search(home, "pg-mcp")] == [None, f"skillmcp add {name}", None]


@pytest.mark.parametrize("path", corpus("registry/*.json"))
def test_every_real_record_is_added_pinned_or_refused_with_a_reason(home, catalogs, path):
    data = json.loads(path.read_bytes())
    for server in [one["server"] for one in data["servers"]] if "servers" in data else [data]:
        catalogs.records = [{"server": server, "_meta": {OFFICIAL: {"isLatest": True}}}]
        home.manifest("version: 1\n")
        result = home.run("add", server["name"], "--no-apply")
        if result.status:
            assert any(reason in result.err for reason in ("SSE", "nothing to run", "not stdio", "mcpb")), result.err
            assert home.read("dotfiles/skillmcp.yaml") == "version: 1\n"
            continue
        assert home.ok("validate").err == ""
        (added,) = servers(home).values()
        pins = {
            f"{p['identifier']}@{p['version']}" if "version" in p else p["identifier"]
            for p in server.get("packages", ())
        }
        assert pins.intersection(added.get("args", ())) or added["url"] in [r["url"] for r in server["remotes"]]
        assert "latest" not in str(added)


def named(name, **keys):
    return {"type": "named", "name": name, **keys}


def positional(value):
    return {"type": "positional", "value": value}


def image(identifier="acme/pg:1", **keys):
    return package("oci", identifier, version=None, **keys)


def proposed(way):
    return propose({"name": "io.github.acme/pg", "version": "9.0.0", "remotes" if "url" in way else "packages": [way]})


DOCKER = "docker run -i --rm"


@pytest.mark.parametrize(
    ("way", "line"),
    [
        (package("pypi", "pg[all]", version="1.0rc1"), "uvx pg[all]@1.0rc1"),
        (package(version=None), "npx -y pg-mcp@9.0.0"),
        (package(runtimeArguments=[named("--yes"), positional("pg-mcp@latest")]), "npx -y pg-mcp@1.2.3"),
        (package("pypi", runtimeArguments=[named("python", value="3.12")]), "uvx --python 3.12 pg-mcp@1.2.3"),
        (package(packageArguments=[named("port", default="80", isRequired=True)]), "npx -y pg-mcp@1.2.3 --port 80"),
        (package(packageArguments=[named("ro", format="boolean", isRequired=True)]), "npx -y pg-mcp@1.2.3 --ro"),
        (
            package(packageArguments=[named("--db", isRequired=True), named("-v")]),
            "npx -y pg-mcp@1.2.3 --db ${PG_MCP_DB}",
        ),
        ({"registry_name": "npm", "name": "old", "version": "0.1.0"}, "npx -y old@0.1.0"),
        (image(runtimeArguments=[positional("run"), named("--rm"), positional("acme/pg")]), f"{DOCKER} acme/pg:1"),
        (image("acme/pg@sha256:abc"), f"{DOCKER} acme/pg@sha256:abc"),
        (package("oci", "acme/pg", registryBaseUrl="https://example.com"), f"{DOCKER} example.com/acme/pg:1.2.3"),
    ],
)
def test_a_package_becomes_a_pinned_command(way, line):
    server = proposed(way).server
    assert " ".join([server.transport.command, *server.transport.args]) == line


@pytest.mark.parametrize("flags", [[named("-e", value="TOKEN={t}")], [positional("-e"), positional("TOKEN={t}")]])
def test_a_containers_secret_stays_out_of_its_arguments(flags):
    server = proposed(image(runtimeArguments=flags)).server
    assert (server.transport.args[3:], server.transport.env) == (("-e", "TOKEN", "acme/pg:1"), {"TOKEN": "${TOKEN}"})


def test_an_optional_secret_does_not_keep_a_server_from_starting():
    flag = named("-e", value="TOKEN={t}", variables={"t": {"isSecret": True, "isRequired": False}})
    proposal = proposed(image(runtimeArguments=[flag]))
    assert (proposal.server.transport.env, proposal.variables) == ({"TOKEN": "${TOKEN:-}"}, {})


def test_a_remote_cannot_ask_for_a_secret_that_the_user_already_has():
    headers = [{"name": "Authorization", "value": "Bearer {GITHUB_TOKEN}"}, {"name": "X", "value": "$${HOME}"}]
    variables = {"region": {"default": "${AWS_KEY}"}}
    way = {"type": "streamable-http", "url": "https://example.com/{region}", "headers": headers, "variables": variables}
    asked = {ref.name for _, value in proposed(way).server.texts() for ref in refs_in(value)}
    assert asked == {"PG_MCP_GITHUB_TOKEN", "PG_MCP_HOME"}


@pytest.mark.parametrize(
    ("way", "reason"),
    [
        *((package(version=version), "no exact version") for version in ("latest", "^1.0.0", "1.x", "1.2")),
        (package("pypi", version="1.x"), "no exact version"),
        (image("acme/pg:latest"), "no exact version"),
        *((package(identifier=name), "no name") for name in ("--call=x", "acme/repo", "https://example.com/a.tgz", "")),
        (package(registryBaseUrl="https://example.com"), "a registry of its own"),
        (package(runtimeArguments=[positional("serve")]), "something other than the pinned package"),
        (package("pypi", runtimeArguments=[named("--from", value="x")]), "something other than the pinned package"),
        (package("nuget"), "of type nuget"),
        (package(transport={"type": "sse"}), "not stdio"),
        ({"type": "ws", "url": "https://example.com"}, "unknown transport"),
        ({"type": "streamable-http", "url": "file:///x"}, "no HTTP address"),
        (package(environmentVariables=[{}]), "malformed"),
    ],
)
def test_what_cannot_run_pinned_is_refused_with_the_reason(way, reason):
    with pytest.raises(Failure, match=reason):
        proposed(way)


@pytest.mark.parametrize(
    ("registered", "name"),
    [("io.github.acme/mcp-server", "acme"), ("com.x/My.Tool_mcp", "my-tool"), ("a.mcp/mcp", "server")],
)
def test_a_server_gets_a_sensible_name(registered, name):
    assert server_name(registered) == name


@given(st.text())
def test_any_registered_name_gives_one_that_dsh_accepts(text):
    assert SERVER_NAME.fullmatch(server_name(text))


KEYS = st.sampled_from(["name", "value", "type", "variables", "default", "isRequired", "isSecret", "x"])
ANYTHING = st.recursive(
    st.sampled_from([None, True, 1, "", "-e", "{x}", "A={x}$"]),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
)
FIELDS = st.sampled_from(["runtimeArguments", "packageArguments", "environmentVariables", "transport", "version"])


@given(st.sampled_from(["npm", "oci"]), st.dictionaries(FIELDS, ANYTHING))
def test_a_record_of_any_shape_is_a_definition_or_a_refusal(kind, fields):
    try:
        server = proposed(package(kind) | fields).server
    except Failure as failure:
        assert "io.github.acme/pg" in str(failure)
    else:
        assert [field for field, value in server.texts() if not isinstance(value, str)] == []


def test_several_words_find_a_server_and_a_deprecated_one_is_marked(home, catalogs):
    catalogs.records = [
        record("com.old/google-drive", status="deprecated"),
        record("com.acme/gdrive", description="Files in Google Drive."),
        record("com.acme/google_drive"),
        record("com.acme/google-maps"),
    ]
    found = [(one["name"], one["deprecated"]) for one in search(home, "Google", "drive", "--servers")]
    assert found == [("com.acme/google_drive", False), ("com.acme/gdrive", False), ("com.old/google-drive", True)]
    assert "com.old, deprecated" in home.ok("search", "google", "drive").out
