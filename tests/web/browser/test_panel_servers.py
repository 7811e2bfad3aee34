"""The screens for servers, checked against the files and against `skillmcp list`."""

import json
import sys

import pytest
from playwright.sync_api import expect
from support.home import ECHO
from support.remote import remote_server
from support.rows import PATCH, row

pytestmark = pytest.mark.browser
TOKEN = "ghp_" + "k3Jd8sLq0ZxYw7Vb2Nm5Rt9Ce4Fh6Ua1Pi8O"
ECHO_SERVER = {"command": sys.executable, "args": [ECHO]}


def declare(home, **servers):
    (home / "api").mkdir()
    lines = "".join(f"  {name}: {json.dumps(fields)}\n" for name, fields in servers.items())
    home.manifest(f"projects:\n  ~/api: {{}}\nmcp:\n{lines}")
    home.ok("apply", "--yes")


def test_a_check_gives_the_status_the_reason_and_tools_to_switch(visit, home):
    failing = {"command": "sh", "args": ["-c", "sleep 1; echo no database here >&2; exit 3"]}
    declare(home, echo=ECHO_SERVER, failing=failing)
    user = visit("servers")
    expect(user.row("echo")).to_contain_text("Not checked")
    user.front.get_by_role("button", name="Check all").click()
    user.sees("Working…")
    user.settle()
    expect(user.row("echo")).to_contain_text("Works")
    user.press("failing")
    user.sees("Failing", "no database here")
    user.escape()
    user.press("echo")
    user.flip("Tool inspect")
    expect(user.switch("Tool inspect")).not_to_be_checked()
    checked, _ = home.spawn("check", "echo", "--live", "--format", "json").communicate()  # Playwright has this loop
    assert json.loads(checked)["results"][0]["tools"] == ["echo"]
    user.flip("Enabled")
    assert user.listed("echo") == {"dsh": "off"}


def test_a_gateway_shows_its_children(visit, home):
    home.write("bin/docker", f'#!/bin/sh\nexec "{sys.executable}" "{ECHO}"\n').chmod(0o755)
    declare(
        home, gateway={"command": str(home / "bin/docker"), "args": ["mcp", "gateway", "run", "--servers=fetch,time"]}
    )
    user = visit("servers")
    user.press("gateway")
    user.press("Check")
    expect(user.front.locator("section", has_text="Behind the gateway").locator(".badge")).to_have_text(
        ["fetch", "time"]
    )


def test_a_server_is_added_and_edited_by_form_and_its_secret_never_comes_back(visit, home, page):
    declare(home)
    user, answers = visit("servers"), []
    page.on("response", lambda response: response.status != 204 and answers.append(response))
    user.press("Add server")
    user.fill(Name="github", Command="gh-mcp --dir 'my files", Variables=f"GITHUB_TOKEN={TOKEN}")
    user.press("Continue")
    user.sees("a quote that never ends")
    user.fill(Command="gh-mcp --dir 'my files'")
    user.approve("Continue", 'gh-mcp --dir "my files"')
    assert (user.listed("github"), TOKEN in user.manifest) == ({"dsh": "on"}, False)
    user.press("github")
    user.sees("GITHUB_TOKEN", "Stored")
    user.press("Edit")
    expect(user.field("Command")).to_have_value("gh-mcp --dir 'my files'")
    user.fill(Command="gh-mcp --read-only")
    user.approve("Continue", "--read-only")
    assert "--read-only" in home.read(PATCH)
    assert [answer.url for answer in answers if answer.request.method == "POST" and TOKEN in answer.text()] == []
    assert TOKEN not in page.content()


def test_a_pasted_snippet_becomes_a_server(visit, home):
    declare(home)
    user = visit("servers")
    user.press("Add server")
    user.field("Paste a snippet").check()
    user.fill(Snippet='{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}')
    user.approve("Continue", "mcp-server-time")
    expect(user.row("time")).to_contain_text("Not applied")
    user.approve("Review and apply", "uvx mcp-server-time")
    assert user.listed("time") == {"dsh": "on"}


def test_a_missing_secret_is_set(visit, home):
    declare(home, echo=ECHO_SERVER | {"env": {"API_KEY": "${API_KEY}"}})
    user = visit("servers")
    user.press("Check all")
    user.sees("Missing", "Failing")
    user.press("Set API_KEY")
    user.fill(Value="correct horse")
    user.approve("Continue", "API_KEY: stored")
    user.sees("Stored", "Not checked")
    assert home.ok("secret", "list", "--format", "json").json["variables"][0]["set"] is True
    user.press("Undo")
    user.sees("Nothing is written until you apply.")
    assert "horse" not in user.page.content()


def test_a_remote_server_is_added_and_signed_in_to(visit, home, page):
    declare(home)
    with remote_server() as remote:
        user = visit("servers")
        user.press("Add server")
        user.field("Remote address").check()
        user.fill(Name="linear", Address=f"{remote.url}/oauth/mcp")
        user.approve("Continue", "oauth: on")
        user.press("linear")
        user.press("Sign in")
        with page.context.expect_page() as issuer:
            user.press("Open the sign-in page")
        issuer.value.wait_for_load_state()
        user.sees("Signed in, for dsh.")
        user.press("Done")
        user.press("Check")
        user.sees("Works")
        assert remote.issued
        assert not any(token in page.content() for token in remote.issued)


def test_a_server_is_copied_moved_and_removed(visit, home):
    (home / ".dsh/profiles/web").mkdir(parents=True)
    declare(home, db={"command": "db"}, wiki={"command": "wiki"})
    user = visit("servers")
    user.press("db")
    user.choose("Another layer", "Profile web")
    user.approve("Move")
    assert ("db" in home.read(PATCH).split(), "db" in home.read(".dsh/profiles/web/cordis.patch.yml").split()) == (
        False,
        True,
    )
    user.press("wiki")
    user.choose("Another layer", "Project ~/api")
    user.approve("Copy")
    assert user.manifest.count("wiki:") == 2
    user.choose("Layer", "Profile web")
    user.press("db")
    user.approve("Remove", "Delete")
    assert user.listed("db", "--profile", "web") == {}


def test_an_external_server_and_a_collision_are_marked(visit, home):
    home.write(".claude.json", json.dumps({"mcpServers": {"db": {"command": "old-db"}}}))
    home.write("api/.mcp.json", json.dumps({"mcpServers": {"db": {"command": "team-db"}}}))
    home.write(PATCH, row("handmade", command="hand"))
    home.manifest("agents: [dsh, claude]\nprojects: {~/api: {}}\n")
    user = visit("servers?layer=project:~/api")
    expect(user.row("handmade")).to_contain_text("External")
    expect(user.row("db")).to_contain_text("Name collision")
    user.press("db")
    user.sees("Claude Code has another db at ~/.claude.json")
    user.escape()
    user.press("handmade")
    user.approve("Import", "command: hand")
    expect(user.row("handmade")).not_to_contain_text("External")
