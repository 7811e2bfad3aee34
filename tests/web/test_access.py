"""Nobody else gets in, and what does get in is limited."""

import re
import socket
from urllib.parse import urlsplit

import httpx2
import pytest
from starlette.testclient import TestClient
from support.bridging import eventually
from support.panel import ui_command, workspace_of

from reconciler.web.access import Standalone
from reconciler.web.app import LARGEST_BODY, create_app
from reconciler.web.screens.all import SCREENS

ORIGIN = "http://127.0.0.1:8123"
ROUTES = [*(key for screen in SCREENS for key in screen.views), ("GET", "static/panel.js")]


@pytest.fixture
def access():
    return Standalone(8123)


@pytest.fixture
def stranger(home, access):
    home.skill(".dsh/skills/one")
    home.manifest("mcp: {db: {command: db}}\n")
    return TestClient(create_app(workspace_of(home), access), ORIGIN, headers={"origin": ORIGIN})


@pytest.fixture
def owner(stranger, access):
    assert stranger.get(access.address).status_code == 200
    return stranger


def statuses(client, **headers):
    return {client.request(method, f"/{route}?name=one", headers=headers).status_code for method, route in ROUTES}


def test_every_route_needs_the_cookie(stranger, home, access):
    before = home.snapshot()
    assert statuses(stranger) == statuses(stranger, cookie="skillmcp-8123=guess") == {401}
    assert {stranger.get(f"/?token={token}").status_code for token in ("", "guess", "é")} == {401}
    assert stranger.post(access.address.replace("/?", "/switch?name=one&")).status_code == 401
    assert home.snapshot() == before


def test_the_token_leaves_the_address_and_scripts_cannot_read_the_cookie(stranger, access):
    answer = stranger.get(f"{access.address}&lang=zh", follow_redirects=False)
    assert answer.headers["location"] == "./?lang=zh"
    assert {"HttpOnly", "SameSite=strict"} <= set(answer.headers["set-cookie"].split("; "))


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:8123", "origin": "http://rebound.example:8123"},
        {"host": "127.0.0.1:8124"},
        {"origin": "http://127.0.0.1:8124"},
        {"origin": "https://example.com"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_the_cookie_is_not_enough_from_another_host_name_or_origin(owner, home, headers):
    before = home.snapshot()
    assert statuses(owner, **headers) == {403}
    assert home.snapshot() == before


def test_a_post_must_say_where_it_comes_from(owner):
    del owner.headers["origin"]
    assert (owner.get("/").status_code, owner.post("/switch?name=one").status_code) == (200, 403)


def test_every_answer_has_the_policy_and_no_page_needs_an_exception_to_it(owner):
    for method, route in ROUTES:
        answer = owner.request(method, f"/{route}")
        assert answer.status_code < 500
        policy = answer.headers["content-security-policy"]
        assert set(re.findall(r"'[^']+'", policy)) == {"'none'", "'self'"}
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r"<style|<script(?![^>]* src=)| style=| on\w+=\"|(src|href)=\"(/|http)", answer.text)


def test_a_name_or_a_layer_is_never_a_path(owner, home):
    home.skill("private/diary", body="Dear diary.\n")
    before = home.snapshot()
    for path in (str(home / "private/diary"), "../private/diary", "~/private/diary/SKILL.md", "private"):
        answers = [
            owner.get(f"/{route}", params={"name": path}) for route in ("skill", "edit-skill", "server", "secret")
        ]
        answers += [owner.post(f"/{route}", data={"name": path}) for route in ("import", "remove", "move", "check")]
        answers += [owner.post("/switch", data={"name": "one", "layer": f"project:{path}"})]
        assert not any("Dear diary" in answer.text or 'id="confirm"' in answer.text for answer in answers)
    assert home.snapshot() == before


def test_a_request_past_the_limits_is_refused(owner):
    assert owner.post("/new-skill", content=b"body=" + b"x" * LARGEST_BODY).status_code == 413
    assert owner.post("/new-skill", content=b"a=1&" * 20_000).status_code == 413
    assert "larger than 1 MB" in owner.post("/upload", data={"file": "a.md", "text": "x" * (2**20 + 1)}).text
    assert "not UTF-8" in owner.post("/new-skill", content=b"name=%ff").text


def test_a_confirmation_counts_once_and_only_for_a_plan_that_was_shown(owner, home):
    assert owner.post("/confirm?pending=guess").status_code == 409
    address = re.search(r'action="(confirm[^"]+)"', owner.post("/apply").text)[1]
    assert [owner.post(f"/{address}").status_code for _ in range(2)] == [200, 409]
    assert home.changes() == []


def test_the_command_listens_on_loopback_and_opens_the_address_that_it_prints(home):
    script = "import os, pathlib, sys\npathlib.Path('new').write_text(sys.argv[1])\nos.rename('new', 'opened')"
    home.env["BROWSER"] = str(home.program("browser", script))
    with ui_command(home) as address:
        port = urlsplit(address).port
        assert "Import what I have" in httpx2.get(address, follow_redirects=True, trust_env=False).text
        eventually((home / "opened").exists)
        assert home.read("opened").strip() == address
        with socket.socket() as other:
            other.bind(("127.0.0.2", port))  # this fails if the panel has every address
        assert f"cannot listen on port {port}" in home.fails("ui", "--no-open", "--port", port)
