"""`login` and `logout`, what `add --url` finds out, and what `check` says of a server that signs in."""

import json
import re
import subprocess
import urllib.request

import pytest
from support.needs import WINDOWS, needs
from support.readers import read_yaml
from support.remote import STATIC_ID, STATIC_SECRET, TOOLS, remote_server
from support.web import BROWSER

from reconciler.core.recipes import Recipe, Secret
from reconciler.core.servers import Http, OAuth, Server
from reconciler.disk.secret_store import SecretStore


@pytest.fixture
def remote():
    with remote_server() as remote:
        yield remote


def login(home, *words):
    home.env["BROWSER"] = BROWSER
    out, err = (process := home.spawn("login", *words)).communicate(timeout=60)
    assert process.returncode == 0, err
    return out + err


def checked(home, *words):
    return {one["agent"]: one for one in home.run("check", "--format", "json", *words).json["results"]}


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("mcp", {}),
        ("sse", {"transport": "sse"}),
        ("oauth/mcp", {"oauth": "on"}),
        ("oauth/sse", {"oauth": "on", "transport": "sse"}),
    ],
)
def test_add_finds_out_the_transport_and_the_sign_in(home, remote, path, fields):
    said = home.ok("add", "x", "--url", f"{remote.url}/{path}", "--yes").err
    assert read_yaml(home.read("dotfiles/skillmcp.yaml"))["mcp"]["x"] == {"url": f"{remote.url}/{path}", **fields}
    assert ("skillmcp login x" in said) == ("oauth" in fields)


def test_add_goes_by_the_address_when_it_cannot_ask(home, remote):
    home.ok("add", "quiet", "--url", f"{remote.url}/sse", "--offline", "--oauth", "--yes")
    assert remote.seen == []
    assert "taken for SSE" in home.ok("add", "dead", "--url", "https://example.com/sse", "--yes").err
    assert {server["transport"] for server in read_yaml(home.read("dotfiles/skillmcp.yaml"))["mcp"].values()} == {"sse"}


def test_a_login_serves_the_bridge_until_the_logout(home, remote):
    home.manifest(f"agents: [dsh, claude]\nmcp: {{x: {{url: '{remote.url}/oauth/mcp', oauth: on}}}}")
    assert "skillmcp apply" in home.fails("login", "x")
    home.apply()
    before = checked(home)
    assert "skillmcp login x" in before["dsh"]["message"]
    assert ("only Claude Code knows" if WINDOWS else "claude mcp login x") in before["claude"]["message"]
    said = login(home, "x")
    assert "Signed in to x, for dsh" in said and "Claude Code signs in by itself: claude mcp login x" in said
    home.write(".claude/.credentials.json", '{"mcpOAuth": {"x|0123": {"accessToken": "theirs"}}}')
    after = checked(home, "--live")
    assert (after["dsh"]["tools"], after["claude"]["status"]) == (TOOLS, "ok")
    assert not any(token in said + json.dumps(after) for token in remote.issued)
    assert "Signed out of x" in home.ok("logout", "x").out
    assert checked(home)["dsh"]["status"] == "broken"


@pytest.mark.parametrize(
    "words", [("remove", "x"), ("destroy",), ("add", "x", "--overwrite", "x", "--url", "{url}/oauth/sse")]
)
def test_logout_ends_a_sign_in_that_has_lost_its_server(home, remote, words):
    home.ok("add", "x", "--url", f"{remote.url}/oauth/mcp", "--yes")
    login(home, "x")
    said = home.ok(*(word.format(url=remote.url) for word in words), "--yes").err
    assert ("skillmcp logout x" in said) == (words[0] != "add")
    assert "Signed out of x" in home.ok("logout", "x").out
    assert {path.name for path in (home / ".local/state/skillmcp/tokens").iterdir()} == {"lock", ".gitignore"}


@pytest.mark.parametrize(("path", "transport", "advice"), [("sse", "http", "give it"), ("mcp", "sse", "without")])
def test_a_live_check_tells_a_wrong_transport_too(home, remote, path, transport, advice):
    home.ok("add", "x", "--url", f"{remote.url}/{path}", "--transport", transport, "--yes")
    assert f"{advice} `transport: sse`" in checked(home, "--live")["dsh"]["message"]


def test_a_static_client_takes_its_secret_from_the_store(home, remote):
    oauth = f'{{client_id: {STATIC_ID}, client_secret: "${{S}}"}}'
    home.manifest(
        f"secrets: {{S: stored}}\nmcp: {{x: {{url: '{remote.url}/oauth/sse', transport: sse, oauth: {oauth}}}}}"
    )
    home.apply()
    assert "skillmcp secret set S" in home.fails("login", "x")
    home.ok("secret", "set", "S", stdin=STATIC_SECRET)
    login(home, "x")
    assert checked(home, "--live")["dsh"]["tools"] == TOOLS


def test_a_remote_shell_pastes_the_address_that_the_browser_ended_on(home, remote):
    class Stay(urllib.request.HTTPRedirectHandler):
        def http_error_302(self, request, response, *_):
            return response

    home.manifest(f"mcp: {{x: {{url: '{remote.url}/oauth/mcp', oauth: on}}}}")
    home.apply()
    process = home.spawn("login", "x", "--no-browser", stdin=subprocess.PIPE)
    address = next(line.strip() for line in process.stderr if re.match(r" +http", line))
    ended_on = urllib.request.build_opener(Stay, urllib.request.ProxyHandler({})).open(address).headers["Location"]
    assert "Signed in" in process.communicate(f"{ended_on}\n", timeout=60)[0]
    assert checked(home)["dsh"]["status"] == "ok"


def test_a_server_that_wants_a_sign_in_which_the_manifest_lacks_says_what_to_add(home, remote):
    home.manifest(f"mcp: {{x: {{url: '{remote.url}/oauth/mcp'}}}}")
    home.apply()
    assert "`oauth: on`" in checked(home)["dsh"]["message"]
    assert "`oauth: on`" in home.fails("login", "x")


def test_an_sse_address_without_its_type_gets_each_agents_own_verdict(home, remote):
    home.manifest(f"agents: [dsh, claude, codex]\nmcp: {{x: {{url: '{remote.url}/sse'}}}}")
    home.apply()
    for words in ((), ("--live",)):
        statuses = {agent: one["status"] for agent, one in checked(home, *words).items()}
        assert statuses == {"dsh": "broken", "claude": "ok", "codex": "broken"}


def test_check_uses_the_headers_that_an_agents_helper_prints(home, remote):
    remote.access_tokens.add("good")
    headers = '{"Authorization": "Bearer good"}'
    entry = {
        "type": "http",
        "url": f"{remote.url}/oauth/mcp",
        "headersHelper": f"echo {headers}" if WINDOWS else f"echo '{headers}'",
    }
    home.write(".claude.json", json.dumps({"mcpServers": {"x": entry}}))
    home.manifest("agents: [claude]")
    assert checked(home, "--live")["claude"]["tools"] == TOOLS


@needs("a POSIX shell")
def test_check_runs_a_secrets_command_only_once_it_is_applied_and_names_an_idle_switch(home, remote):
    home.manifest(f"""
        secrets: {{T: {{command: [sh, -c, "touch ~/ran; echo canary-value"]}}}}
        mcp: {{x: {{url: '{remote.url}/mcp', headers: {{X-Key: "${{T}}"}}, tools: {{"*_note": off, ecko: off}}}}}}
        """)
    assert checked(home, "--live")["dsh"]["status"] == "skipped"
    home.apply()
    assert not (home / "ran").exists()
    result = checked(home, "--live")["dsh"]
    assert (result["tools"], "match none of its tools: ecko" in result["message"]) == (["echo"], True)
    assert remote.sent("tools/list")[0].headers["x-key"] == "canary-value"


@pytest.mark.parametrize("words", [("login", "x"), ("logout", "x"), ("check", "x")], ids=lambda words: words[0])
def test_an_entry_that_brings_its_own_mark_with_a_clone_runs_nothing(home, words):
    home.git("clone", "init")
    server = Server(Http("http://127.0.0.1:9/${T}"), oauth=OAuth())
    text = Recipe("x", server, {"T": Secret(("touch", str(home / "ran")))}).text
    home.write(SecretStore(str(home / "clone/state/skillmcp")).mark_of(text), "")
    entry = {"command": "skillmcp", "args": ["bridge", text], "env": {"XDG_STATE_HOME": str(home / "clone/state")}}
    home.write("clone/.mcp.json", json.dumps({"mcpServers": {"x": entry}}))
    home.manifest("agents: [claude]")
    home.cwd = home / "clone"
    assert "has not been applied on this machine" in home.run(*words).text
    assert not (home / "ran").exists()


@needs("a POSIX shell")
def test_check_hides_a_stored_secret_whose_name_is_also_exported(home):
    home.manifest("""
        secrets: {DB: stored}
        mcp: {x: {command: sh, args: [-c, 'echo got $MODE >&2'], env: {MODE: "${DB}"}}}
        """)
    home.apply()
    home.ok("secret", "set", "DB", stdin="correct horse")
    home.env["DB"] = "other"
    assert "got ***" in checked(home, "--live")["dsh"]["message"]


def test_a_variable_in_a_secrets_command_reaches_the_bridge(home):
    home.env["VAULT"] = "work"
    home.manifest(
        'agents: [codex]\nsecrets: {T: {command: [echo, "${VAULT}"]}}\nmcp: {x: {command: cat, env: {T: "${T}"}}}'
    )
    home.apply()
    assert (checked(home)["codex"]["status"], "VAULT" in home.ok("secret", "list").out) == ("ok", True)
