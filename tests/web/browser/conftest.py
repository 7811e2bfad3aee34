from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support.git_server import GitServer
from support.panel import chromium, standalone
from support.panel_user import User
from support.web import Reply, serving

expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A script's error, a breach of the content policy or a fault of the server fails the test."""
    faults = []
    with browser.new_context(locale="en-US", permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("response", lambda response: response.status >= 500 and faults.append(response.url))
        yield page
    assert faults == []


@pytest.fixture
def visit(home, page):
    """Starts the panel on the home as it is by then, and opens a route."""
    with ExitStack() as stack:

        def start(route=""):
            user = User(page, home)
            user.address = stack.enter_context(standalone(home))
            page.goto(user.address)
            return user.go(route) if route else user

        yield start
        page.goto("about:blank")


@pytest.fixture
def github(home, tmp_path):
    with GitServer(tmp_path / "git") as server:
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        yield server


@pytest.fixture
def catalogs(home):
    """Both catalogs, each with one result. A test may change them."""
    package = {"registryType": "npm", "identifier": "pg-mcp", "version": "1.2.3", "transport": {"type": "stdio"}}
    server = {
        "name": "io.github.acme/pg-mcp",
        "description": "Query Postgres.",
        "version": "9.0.0",
        "packages": [package],
    }
    skill = {
        "id": "acme/tools/pg-tune",
        "skillId": "pg-tune",
        "name": "pg-tune",
        "installs": 12,
        "source": "acme/tools",
    }

    def answer(request):
        if request.path == "/api/search":
            return Reply(200, {"skills": [skill]})
        record = {"server": server}
        return Reply(200, {"servers": [record], "metadata": {}} if request.path == "/v0.1/servers" else record)

    with serving(answer) as url:
        home.env |= {"SKILLMCP_SKILLS_URL": url, "SKILLMCP_REGISTRY_URL": url}
        yield skill, server
