"""The checks' verdicts on SSE, tool switches, sign-in, scripts and things that are no server."""

import sys

import pytest
from support.bridging import applied, recipe_of
from support.home import ECHO
from support.remote import TOOLS, browse, remote_server
from support.web import Reply, machine_of, serving

from reconciler.bridge.login import log_in
from reconciler.core.problems import Failure
from reconciler.health.gateway import profile_query
from reconciler.health.live import check_live
from reconciler.health.probe import probe
from reconciler.health.static import check_static
from reconciler.health.target import target_of_recipe

PAGE = Reply(200, b"<p>", {"Content-Type": "text/html; charset=utf-8"})
each_check = pytest.mark.parametrize("check", [check_static, check_live])


@pytest.fixture
def remote():
    with remote_server() as server:
        yield server


def target(home, recipe):
    return target_of_recipe(recipe, machine_of(home), home.env, str(home.cwd))


def verdict(home, check, **fields):
    return check([target(home, recipe_of(**fields))], 60, machine_of(home))[0]


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_live_lists_the_tools_that_are_on_and_all_of_them(home, remote, path):
    fields = {"url": f"{remote.url}/{path}", "transport": path, "tools": {"*_note": False}}
    assert verdict(home, check_static, **fields).error is None
    found = verdict(home, check_live, **fields)
    assert (found.error, found.tools, found.all_tools) == (None, ["echo"], TOOLS)


def test_a_recipes_target_has_its_secrets_once_it_is_applied(home):
    recipe = recipe_of(command=sys.executable, args=["${S}"], secrets={"S": ["echo", ECHO]}, tools={"echo": False})
    with pytest.raises(Failure, match="has not been applied"):
        target(home, recipe)
    ready = target(home, applied(home, recipe))
    assert ready.values == {"S": ECHO}
    assert check_live([ready], 60, machine_of(home))[0].tools == ["inspect"]


@each_check
def test_the_wrong_transport_is_broken(home, remote, check):
    assert verdict(home, check, url=f"{remote.url}/sse").error
    assert verdict(home, check, url=f"{remote.url}/mcp", transport="sse").error


@each_check
@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_sign_in_is_asked_for_used_and_refreshed(home, remote, check, path):
    fields = {"url": f"{remote.url}/oauth/{path}", "transport": path}
    found = verdict(home, check, **fields)
    assert (found.error, found.needs_sign_in) == ("needs authorization (HTTP 401)", True)
    found = verdict(home, check, **fields, oauth=True)
    assert (found.error, found.needs_sign_in) == ("not signed in", True)
    log_in(recipe_of(**fields, oauth=True), machine_of(home), browse, None)
    remote.access_tokens.clear()
    assert verdict(home, check, **fields, oauth=True).error is None
    assert verdict(home, check, **fields).needs_sign_in  # our token is the bridge's alone
    remote.access_tokens.clear()
    remote.refresh_tokens.clear()
    assert verdict(home, check, **fields, oauth=True).needs_sign_in


@each_check
@pytest.mark.parametrize("metadata", [Reply(200, {"token_endpoint": "x"}), PAGE], ids=["oauth", "key"])
def test_a_bare_401_asks_for_a_sign_in_only_with_metadata(home, check, metadata):
    with serving(lambda request: metadata if "well-known" in request.path else Reply(401)) as url:
        assert verdict(home, check, url=f"{url}/mcp").needs_sign_in == (metadata != PAGE)


@pytest.mark.parametrize(
    ("get", "post", "error"),
    [
        (PAGE, PAGE, "the address answers with a web page, not as an MCP server"),
        (PAGE, PAGE._replace(status=501), "the address answers with a web page, not as an MCP server"),
        (PAGE, Reply(405), "the address answers HTTP 405"),
        (*[Reply(307, b"", {"Location": "/gone"})] * 2, "the address answers HTTP 404"),
        (*[Reply(301, b"", {"Location": "/gone"})] * 2, "the address redirects elsewhere (HTTP 301)"),
        (*[Reply(307, b"", {"Location": "/"})] * 2, "cannot connect: it redirects in a circle"),
        (PAGE, Reply(400), ""),
        (Reply(302, b"", {"Location": "http://127.0.0.1:9/docs"}), Reply(200), ""),
    ],
)
def test_a_page_or_a_redirect_is_judged_by_what_a_post_gets(home, get, post, error):
    with serving(lambda r: Reply(404) if r.path == "/gone" else get if r.method == "GET" else post) as url:
        assert (verdict(home, check_static, url=url).error or "").partition(": use")[0] == error


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("python3 ./gone.py", "./gone.py"),
        ("python3 -u gone.py", "gone.py"),
        ("uv run gone.py", "gone.py"),
        ("npx -y tsx ../gone.ts", "../gone.ts"),
        ("python3 here.py --out ./later.js", None),
        ("python3 -m some.py", None),
        ("npx next.js ./folder", None),
        ("uv --directory elsewhere run ./gone.py", None),
        ("docker run image ./gone.py", None),
    ],
)
def test_a_script_that_is_not_there_is_broken(home, line, missing):
    command, *args = line.split()
    home.program(f"bin/{command}", "")
    home.write("work/here.py", "")
    fields = {"command": str(home / "bin" / command), "args": args, "cwd": "work"}
    error = missing and f"the script {missing} does not exist in {home / 'work'}, where it starts"
    assert verdict(home, check_static, **fields).error == error


@pytest.mark.parametrize(
    ("flags", "has_profile"),
    [
        *((f"--additional-{what}=x", False) for what in ("catalog", "registry", "config", "tools-config")),
        *((f"--{flag} x", False) for flag in ("tools-config", "oci-ref", "mcp-registry", "secrets")),
        ("--secrets=docker-desktop:./.env", True),
        ("--verbose", True),
    ],
)
def test_flags_that_turn_a_gateways_profiles_off(home, flags, has_profile):
    gateway = recipe_of(command="docker", args=["mcp", "gateway", "run", *flags.split()])
    assert bool(profile_query(target(home, gateway))) == has_profile


def test_the_probe_tells_the_transport_and_the_sign_in(home, remote):
    machine = machine_of(home)
    paths = {"mcp": (False, False), "sse": (True, False), "oauth/mcp": (False, True), "oauth/sse": (True, True)}
    assert {path: probe(f"{remote.url}/{path}", {}, machine, 30) for path in paths} == paths
    assert remote.sessions == set()
    with serving(lambda _: PAGE) as page, serving(lambda _: None) as silent:
        for url in (page, silent, f"{remote.url}/gone", "http://127.0.0.1:9/", "nonsense"):
            assert probe(url, {}, machine, 0.5) is None
