"""In a real browser: markup from outside stays text, and another origin gets nothing done."""

import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.home import ECHO
from support.web import Reply, serving

pytestmark = pytest.mark.browser
TAG = "<img src=x class=planted>"
MARKUP = f"\"'></textarea>{TAG}"
"""It also tries to leave an attribute. In a command its quotes would get it masked, so there the tag stands alone."""


def marked_skill(name):
    body = f"{MARKUP}\n\n![a](http://127.0.0.1:9/a.png) [b](javascript:void(0)) <http://127.0.0.1:9/c>\n\n<!-- hidden -->\n"
    return f"---\nname: {name}\ndescription: {json.dumps(MARKUP)}\n---\n{body}\n| a |\n|--:|\n| b |\n"


def test_markup_in_every_field_from_outside_stays_text(visit, home, page, github, catalogs):
    found_skill, found_server = catalogs
    found_skill["name"] = found_server["description"] = found_server["version"] = MARKUP
    name = MARKUP.replace("/", "")
    github.repository("acme/tools", {"skills/pg-tune/SKILL.md": marked_skill("pg-tune"), f"skills/pg-tune/{name}": "x"})
    home.write(".dsh/skills/marked/SKILL.md", marked_skill("marked"))
    home.write(f".dsh/skills/marked/{name}", "x")
    home.write(f".claude/skills/{name}/SKILL.md", "---\ndescription: Odd.\n---\n")
    home.write(".claude.json", json.dumps({"mcpServers": {name: {"command": TAG}}}))
    tools = home.write("tools.py", Path(ECHO).read_text().replace('"name": "inspect"', f'"name": {MARKUP!r}'))
    home.write("noise", MARKUP)
    (home / name).mkdir()
    servers = {
        "noisy": {"command": "sh", "args": ["-c", "cat ~/noise >&2", TAG]},
        "tools": {"command": sys.executable, "args": [str(tools)]},
    }
    home.manifest(json.dumps({"agents": ["dsh", "claude"], "mcp": servers, "projects": {f"~/{name}": {}}}))
    user, requested = visit("changes"), []
    page.on("request", lambda request: requested.append(request.url))

    def is_text():
        expect(user.front).to_contain_text(TAG)
        expect(page.locator(".planted, .prose :is(img, a)")).to_have_count(0)

    is_text()
    user.approve("Review and apply", TAG)
    walks = {"Skills": [["marked"]], "Servers": [[name], ["noisy", "Check"], ["tools", "Check"]], "Cost": []}
    for tab, details in walks.items():
        user.press(tab)
        is_text()
        for buttons in details:
            for button in buttons:
                user.press(button)
            is_text()
            user.escape()
    user.go("skills?q=" + MARKUP.replace("<", "%3C"))
    expect(page.get_by_role("searchbox")).to_have_value(MARKUP)
    user.press("marked")
    user.sees("<!-- hidden -->", "![a](http://127.0.0.1:9/a.png)")
    user.press("Edit")
    expect(user.field("SKILL.md")).to_have_value(marked_skill("marked"))
    user.go("find?q=postgres")
    is_text()
    for number in (1, 0):
        page.get_by_role("button", name="Details").nth(number).click()
        user.settle()
        is_text()
        if number:
            user.escape()
    user.press("Install")
    is_text()
    origin = user.address.partition("?")[0]
    assert [url for url in requested if not url.startswith(origin) or url.endswith("/x")] == []


def test_a_page_on_another_port_can_neither_post_nor_frame(visit, home, page):
    home.skill(".dsh/skills/one")
    home.manifest("version: 1\n")
    user, before = visit(), home.snapshot()
    origin = user.address.partition("?")[0]
    html = (
        f'<iframe src="{origin}"></iframe><form method=post action="{origin}switch?name=one"><button>Go</button></form>'
    )
    with serving(lambda _: Reply(200, html.encode(), {"Content-Type": "text/html"})) as elsewhere:
        other = page.context.new_page()  # it has the cookie
        other.goto(elsewhere)
        assert "Skills" not in other.frames[1].content()
        with other.expect_response(f"{origin}switch?name=one") as answer:
            other.get_by_role("button").click()
        assert answer.value.status == 403
    assert home.snapshot() == before
