"""The panel in the real `dsh web`, judged by what the model is sent. The tests share one dsh, since it starts slowly."""

import http.client
import shutil
import sys

import pytest
from playwright.sync_api import expect
from support.dsh_web import DshWeb, Offer, news_in, obedient_model, offer_in, system_prompt_in, until
from support.home import ECHO, Home
from support.rows import PATCH

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
RUN = f"command: {sys.executable}, args: [{ECHO}]"
MANIFEST = f"""
    panel: on
    sources: {{mine: ./skills}}
    secrets: {{PASSWORD: {{command: [echo, hunter2-of-the-vault]}}}}
    skills: {{mine/*: on, mine/draft: off}}
    mcp:
      one: {{{RUN}, env: {{ECHO_NOTE: Note of one}}}}
      two: {{command: {sys.executable}, args: [~/dotted.py]}}
      narrow: {{{RUN}, tools: {{inspect: off}}, env: {{GOT: "${{PASSWORD}}"}}}}
      dormant: {{{RUN}, enabled: off, env: {{GOT: "${{API_TOKEN}}"}}}}
      quiet: {{{RUN}}}
      broken: {{command: "{MARKUP}${{API_TOKEN}}"}}
    groups:
      extras: {{skills: [mine/react], mcp: [dormant], enabled: off}}
    projects:
      ~/project: {{mcp: {{quiet: off}}}}
    """
DOTTED = f"""
import runpy
server = runpy.run_path({ECHO!r})
server["TOOLS"][1]["name"] = "admin.drop"
server["main"]()
"""
THEIRS = "# mine\n[]\n"
TOKEN = "sesame-of-the-environment"
PLUGINS = ".dsh/skillmcp"


def tools(*servers):
    return {f"{server}.{tool}" for server in servers for tool in ("echo", "inspect")}


DROP = "two.admin_drop_HASH"
USUAL = Offer({"alpha", "beta"}, tools("one") | {"two.echo", DROP, "narrow.echo"})


@pytest.fixture(scope="module")
def running(tmp_path_factory, browser):
    home = Home(tmp_path_factory.mktemp("inside") / "home")
    for name in ("alpha", "draft", "react"):
        home.skill(f"dotfiles/skills/{name}")
    home.write("dotfiles/skills/beta/SKILL.md", f"---\nname: beta\ndescription: {MARKUP}\n---\n")
    home.write(
        "project/drafts/gamma/SKILL.md", "---\nname: gamma\ndescription: About gamma\nallowed-tools: Bash\n---\n"
    )
    home.git("project", "init")
    home.write("dotted.py", DOTTED)
    home.write(PATCH, THEIRS)
    home.manifest(MANIFEST)
    with (
        obedient_model() as (variables, requests),
        browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US") as context,
    ):
        home.env |= variables | {"API_TOKEN": TOKEN}
        home.apply()
        dsh = DshWeb(home, context.new_page(), requests)
        try:
            dsh.start()
            dsh.open_workspace("project")
            yield dsh
        finally:
            dsh.stop()


@pytest.fixture
def dsh(running):
    """In a new conversation."""
    if not running.process:
        running.start()
    running.page.keyboard.press("Escape")
    running.new_conversation()
    return running


def flip(frame, name):
    server, _, tool = name.partition(": ")
    switch = frame.get_by_role("switch", name=name, exact=True)
    if tool and not switch.is_visible():
        frame.get_by_role("listitem").filter(has=frame.get_by_role("switch", name=server, exact=True)).locator(
            "summary"
        ).click()
    was = switch.get_attribute("aria-checked")
    switch.click()
    expect(switch).not_to_have_attribute("aria-checked", was)


def ours(home):
    """All that a conversation's switch must leave alone."""
    kept = ("dotfiles", "project", PATCH, ".dsh/skills", PLUGINS)
    return {path: content for path, content in home.snapshot(skip=(".cache", "tmp")).items() if path.startswith(kept)}


def test_a_conversations_switches_reach_its_requests_and_subagents_and_outlast_a_restart(dsh):
    before = ours(dsh.home)
    assert dsh.offer() == USUAL
    assert "Note of one" in system_prompt_in(dsh.requests[-1])
    with dsh.quick_panel() as frame:
        for name in ("alpha", "draft", "one", "quiet", "extras", "two: admin.drop", "narrow: inspect"):
            flip(frame, name)
        frame.get_by_label("Temporary skill").fill("./drafts/gamma")
        frame.get_by_role("button", name="Try it here").click()
        expect(frame.get_by_role("dialog")).to_contain_text("pre-approves tools: Bash")
        frame.get_by_role("dialog").get_by_role("button", name="Try it here").click()
        expect(frame.get_by_role("switch", name="gamma")).to_be_checked()
        expect(frame.get_by_text("Connected (own copy)")).to_have_count(2)
    switched = Offer({"beta", "draft", "react", "gamma"}, tools("quiet", "dormant", "narrow") | {"two.echo"})
    assert dsh.offer() == switched
    assert "Note of one" not in system_prompt_in(dsh.requests[-1])
    assert "unknown tool" in dsh.call("mcp__one__echo")
    assert "unavailable" in dsh.call("read_mcp_resource", server="one", uri="echo:note")
    assert "About alpha" not in dsh.call("skill", name="alpha")
    assert TOKEN in dsh.call("mcp__dormant__inspect", env=["GOT"])
    assert "hunter2-of-the-vault" in dsh.call("mcp__narrow__inspect", env=["GOT"])

    requests = dsh.say('use subagent {"description": "child", "prompt": "A child task"}', 4)
    assert [offer_in(one) for one in requests if news_in(one).startswith("A child task")] == [switched]

    dsh.stop()
    dsh.start()
    assert dsh.offer() == switched
    dsh.new_conversation()
    assert dsh.offer() == USUAL
    assert ours(dsh.home) == before


def test_the_command_switches_too_and_a_branch_goes_its_own_way(dsh):
    assert "Did you mean two?" in dsh.command("off twoo", "there is no")  # in a dialog, before the first message
    dsh.click("Close")
    dsh.offer()
    dsh.command("off one alpha", "Switched one, alpha off")
    dsh.command("off two --tool 'admin.*'", "Switched admin.* of two off")
    switched = Offer({"beta"}, {"two.echo", "narrow.echo"})
    assert dsh.offer() == switched
    dsh.page.get_by_role("textbox").last.press("/")
    expect(dsh.page.get_by_role("option").filter(has_text="beta")).to_be_visible()
    expect(dsh.page.get_by_role("option").filter(has_text="alpha")).to_have_count(0)
    dsh.page.keyboard.press("Backspace")

    origin = dsh.conversation
    dsh.click("Branch into a new conversation")
    until(lambda: dsh.conversation not in (None, origin))
    assert dsh.offer() == switched
    dsh.command("reset", "inherits everything")
    assert dsh.offer() == USUAL
    assert (dsh.home / f".local/state/skillmcp/conversations/{origin}/conversation.json").is_file()


def test_a_conversation_follows_its_project_in_all_that_it_has_not_switched(dsh):
    manifest = dsh.home.read("dotfiles/skillmcp.yaml")
    with dsh.quick_panel() as frame:
        flip(frame, "one: inspect")
        flip(frame, "dormant")
        frame.get_by_role("link", name="This project").click()
        expect(frame.get_by_text("for every conversation in ~/project")).to_be_visible()
        flip(frame, "beta")
        flip(frame, "one: echo")  # the project gets a row of its own, under another name
        expect(frame.get_by_role("button", name="Undo")).to_be_visible()
    listed = dsh.home.ok("list", "beta", "--project", "project", "--format", "json").json["items"]
    assert not listed[0]["model"]
    dsh.wait_for_servers(lambda servers: "one-project" in servers)
    assert dsh.offer() == Offer({"alpha"}, USUAL.tools - tools("one") | tools("dormant"))
    dsh.new_conversation()
    assert dsh.offer() == Offer({"alpha"}, USUAL.tools - tools("one") | {"one-project.inspect"})
    dsh.home.manifest(manifest)
    dsh.home.apply()
    dsh.wait_for_servers(lambda servers: "one-project" not in servers)


def test_settings_show_the_live_servers_in_the_theme_and_language_of_dsh(dsh):
    frame = dsh.open_settings()
    frame.get_by_role("link", name="Servers").click()
    rows = frame.get_by_role("listitem")
    expect(rows.filter(has=frame.get_by_role("link", name="one", exact=True))).to_contain_text("Connected 2/2 tools")
    expect(rows.filter(has_text="Not connected")).to_contain_text(f"spawn {MARKUP}*** ENOENT")
    assert TOKEN not in frame.locator("html").inner_html()
    dsh.page.emulate_media(color_scheme="dark")
    expect(frame.locator("html")).to_have_css("color-scheme", "dark")
    dsh.page.emulate_media(color_scheme="light")
    for name, role in (("General", "button"), ("English", "button"), ("中文", "menuitem"), ("技能与 MCP", "button")):
        dsh.click(name, role)
    expect(frame.get_by_role("heading", name="技能", exact=True)).to_be_visible()
    for name, role in (("通用设置", "button"), ("中文", "button"), ("English", "menuitem"), ("Close", "button")):
        dsh.click(name, role)


def test_the_quick_panel_keeps_markup_as_text_and_works_by_keyboard(dsh):
    from axe_playwright_python.sync_playwright import Axe

    dsh.click("Skills & MCP")
    frame = dsh.frame
    expect(frame.get_by_text(MARKUP)).to_have_count(2)  # a description, and the reason for a failure
    frame.get_by_label("Temporary skill").fill(f"./{MARKUP}")
    frame.get_by_label("Temporary skill").press("Enter")
    expect(frame.get_by_role("alert")).to_contain_text("<img src=x")
    expect(frame.get_by_label("Temporary skill")).to_have_value(f"./{MARKUP}")
    expect(frame.locator("main img, main b")).to_have_count(0)
    frame.get_by_role("switch", name="alpha").press("Space")
    expect(frame.get_by_role("switch", name="alpha")).not_to_be_checked()
    expect(frame.get_by_role("switch", name="alpha")).to_be_focused()
    found = Axe().run(dsh.page.frames[-1]).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")] == []
    frame.get_by_role("searchbox").fill("admin")
    expect(frame.locator(".quick-row .name")).to_have_text(["two"])
    frame.get_by_role("switch", name="two", exact=True).press("Escape")
    expect(dsh.page.get_by_role("dialog")).to_have_count(0)
    assert dsh.offer().skills == {"beta"}  # a conversation's first request too


def test_every_route_asks_the_check_of_dsh(dsh):
    cookie = {"Cookie": "; ".join(f"{one['name']}={one['value']}" for one in dsh.page.context.cookies())}

    def status(method, path, headers, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", dsh.port, timeout=30)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    switch = f"/skillmcp/conversation-switch?id={dsh.conversation}&name=alpha&on=off"
    for method, path in (
        ("GET", "/skillmcp"),
        ("GET", "/skillmcp/"),
        ("GET", "/skillmcp/static/panel.js"),
        ("POST", switch),
    ):
        assert status(method, path, {}) == 401
        assert status(method, path, cookie | {"Origin": "http://127.0.0.1:9"}) == 403
        assert status(method, path, cookie | {"Host": "panel.example"}) == 403
    assert status("GET", "/skillmcp/", cookie | {"Sec-Fetch-Site": "same-site"}) == 403
    assert status("POST", "/host/../skillmcp/", cookie) == 400
    assert status("POST", "/skillmcp/%2e%2e/host/live", cookie) in (404, 405)
    assert status("POST", switch, cookie, b"x" * (4 * 2**20 + 1)) == 413
    assert status("POST", "/skillmcp/conversation-switch?id=../x&name=alpha", cookie) == 422
    assert dsh.offer() == USUAL
    assert status("POST", switch, cookie) == 204
    assert dsh.offer().skills == {"beta"}


def test_without_skillmcp_or_with_damaged_switches_what_is_off_stays_off(dsh):
    dsh.offer()
    dsh.command("off one alpha", "Switched")
    dsh.command("on dormant", "Switched")
    file, patch = (
        dsh.home / f".local/state/skillmcp/conversations/{dsh.conversation}/conversation.json",
        dsh.home.read(PATCH),
    )
    dsh.stop()
    dsh.home.write(PATCH, patch.replace("skillmcp, hosted", "uninstalled, hosted"))
    dsh.home.write(".local/state/skillmcp/ledger.json", dsh.home.read(".local/state/skillmcp/ledger.json") + "\n")
    dsh.start()
    assert dsh.offer() == Offer({"beta"}, USUAL.tools - tools("one"))  # after an apply, it gains no server unchecked
    dsh.command("list", "does not start")

    file.write_text(file.read_text()[:40])
    dsh.home.write(PATCH, patch)
    until(lambda: dsh.page.request.get(f"{dsh.origin}/skillmcp/").ok)
    dsh.command("off beta", "cannot be read")
    assert dsh.offer().tools == set()
    with dsh.quick_panel() as frame:
        frame.get_by_role("button", name="Reset").click()
        expect(frame.get_by_role("switch", name="one", exact=True)).to_be_checked()
    assert dsh.offer() == USUAL


def cut_short(path):
    path.write_bytes(path.read_bytes()[:100])


FAULTS = {
    "missing script": {"skillmcp_panel/client.js": lambda path: path.unlink(), "skillmcp_scope": shutil.rmtree},
    "script cut short": {
        "skillmcp_panel/client.js": cut_short,
        "skillmcp_scope/scope.mjs": lambda path: path.write_text("("),
    },
    "empty package": {"skillmcp_panel/package.json": lambda path: path.write_text("")},
    "older plugin": {"skillmcp_scope/scope.mjs": lambda path: path.write_text("export function apply() {}")},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_no_state_of_our_files_stops_dsh_or_its_page(running, tmp_path, fault):
    running.stop()
    folder = running.home / PLUGINS
    shutil.copytree(folder, tmp_path / "whole")
    for name, damage in FAULTS[fault].items():
        damage(folder / name)
    try:
        running.start()
        running.new_conversation()
        assert running.offer().skills == USUAL.skills
        if fault == "older plugin":
            running.command("off alpha", "restart dsh")
    finally:
        running.stop()
        shutil.copytree(tmp_path / "whole", folder, dirs_exist_ok=True)


def test_destroy_leaves_a_running_dsh_as_it_was(dsh):
    dsh.offer()
    dsh.command("on dormant draft", "Switched")
    dsh.home.ok("destroy", "--yes")
    expect(dsh.page.get_by_role("button", name="Skills & MCP")).to_have_count(0)
    assert (dsh.home.read(PATCH), (dsh.home / PLUGINS).exists()) == (THEIRS, False)
    until(lambda: dsh.offer() == Offer(set(), set()))
