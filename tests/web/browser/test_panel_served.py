"""The panel from an installed wheel, and in a host's frame."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from support.home import ROOT
from support.panel import in_a_thread, ui_command, workspace_of
from support.panel_user import User

from reconciler.web.access import Embedded
from reconciler.web.app import create_app
from reconciler.web.host import Host
from reconciler.web.live import LiveServer

pytestmark = pytest.mark.browser


def test_it_works_from_an_installed_wheel(home, page, tmp_path):
    def python(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
        ).stdout

    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    home.env["PYTHONPATH"] = str(tmp_path / "site")
    assert python("-c", "import reconciler; print(reconciler.__file__)", env=home.env, cwd=home.path).startswith(
        str(tmp_path)
    )
    home.skill(".dsh/skills/one")
    home.manifest("version: 1\n")
    with ui_command(home, "--no-open") as address:
        page.goto(f"{address}&lang=zh")
        user = User(page, home)
        user.flip("one")
        user.sees("停用 one")
        expect(user.switch("one")).to_have_css("width", "38px")
        page.goto("about:blank")
    assert user.listed("one") == {"dsh": "off"}


def test_in_a_frame_it_follows_its_host(home, page):
    home.manifest("mcp: {up: {command: up}, down: {command: down}}\n")
    home.apply()
    live = {
        "up": LiveServer("dsh", "connected", tools=["query"]),
        "down": LiveServer("dsh", "failed", "spawn down ENOENT"),
    }
    panel = create_app(workspace_of(home), Embedded(), Host(live_servers=lambda _: live))
    outer = HTMLResponse('<iframe src="deep/er/servers" width="560" height="600"></iframe>')
    with in_a_thread(lambda _: Starlette(routes=[Route("/", outer), Mount("/deep/er", panel)])) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        frame = page.frame_locator("iframe")
        expect(frame.locator("li.row")).to_contain_text(["spawn down ENOENT", "Connected"])
        message = {"type": "skillmcp", "theme": "dark", "lang": "zh-CN", "variables": {"--text": "rgb(1, 2, 3)"}}
        page.evaluate("(message) => frames[0].postMessage(message, origin)", message)
        expect(frame.locator("h1")).to_have_text("服务器")
        expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        frame.get_by_role("link", name="up").click()
        frame.get_by_role("switch", name="工具 query").click()
        expect(frame.get_by_role("switch", name="工具 query")).not_to_be_checked()
        expect(frame.locator("html")).to_have_attribute("data-theme", "dark")
        page.goto("about:blank")
    assert "query: off" in home.read("dotfiles/skillmcp.yaml")
