"""`skillmcp hosted`, as the agent's plugin starts it."""

import http.client
import json
import subprocess

import pytest


@pytest.fixture
def hosted(home):
    home.manifest("panel: on\nmcp: {db: {command: db}}\n")
    home.apply()
    with home.spawn("hosted", "dsh", stdin=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())
        process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (0, "")  # it ends with its agent


def answer(hosted, method, path, token):
    connection = http.client.HTTPConnection("127.0.0.1", hosted["port"], timeout=30)
    connection.request(method, path, '{"live": {}}' if "host" in path else None, {"x-skillmcp-token": token})
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_its_port_is_only_for_the_plugin(hosted):
    for method, path in (("GET", "/skillmcp/"), ("GET", "/skillmcp/static/panel.css"), ("POST", "/host/live")):
        statuses = [
            answer(hosted, method, path, token)[0] for token in ("", "é", hosted["token"][:-1], hosted["token"])
        ]
        assert statuses == [401, 401, 401, 200]


def test_it_starts_nothing_of_a_manifest_that_has_changed_since_it_was_applied(hosted, home):
    home.manifest(f"panel: on\nmcp: {{db: {{command: touch, args: [{home / 'started'}]}}}}\n")
    _, page = answer(hosted, "POST", "/skillmcp/check", hosted["token"])
    assert "has not been applied" in page
    assert not (home / "started").exists()
