"""`add` of servers, folders and repositories. network/test_catalogs.py adds what a search found."""

import pytest
from support.editing import BLOCK, do, lay_out, refusal, start
from support.rows import MANIFEST, declared, repository, states


def test_a_repository_is_pinned_by_add_and_unpinned_with_its_last_skill(home):
    address = repository(home, "first", "second")
    start(home)
    do(home, f"add {address}@first")
    do(home, "enable second")
    assert states(home).keys() == {"a", "one", "first", "second"}
    assert (home / "dotfiles/skillmcp.lock").exists()
    do(home, "remove first")
    do(home, "remove second")
    assert home.read(MANIFEST) == BLOCK
    assert not (home / "dotfiles/skillmcp.lock").exists()


def test_add_keeps_values_as_typed_and_credentials_out(home):
    lay_out(home)
    home.write("app/server.js", "")
    home.write("dotfiles/db", "")
    words = ["node", "./app/server.js", "./dotfiles/db", "--port", "08", "./new"]
    result = home.ok("add", "x", "-y", "-e", "MODE=a=b", "-e", "PASSED", "-e", "API_KEY=canary", "--", *words)
    home.ok("add", "y", "-y", "--url", "https://example.com", "-H", "Authorization: Bearer ${T}")
    assert declared(home)["mcp"] == {
        "x": {
            "command": "node",
            "args": ["~/app/server.js", "${MANIFEST_DIR}/db", "--port", "08", "./new"],
            "env": {"MODE": "a=b", "PASSED": "${PASSED}", "API_KEY": "${API_KEY}"},
        },
        "y": {"url": "https://example.com", "headers": {"Authorization": "Bearer ${T}"}},
    }
    assert "canary" not in result.text


def test_add_advises_on_the_variables_of_the_manifests_agents(home):
    home.manifest("agents: [claude]\n")
    said = home.ok("add", "gh", "--yes", "--env", "API_KEY=canary111111", "--", "cat").err
    assert "${API_KEY}" in said
    assert ".dsh" not in said


def test_overwrite_takes_a_full_address_in_add_and_import(home):
    home.manifest("mcp: {x: {command: first}}\n")
    home.ok("add", "x", "--yes", "--overwrite", "dsh global mcp x", "--", "second")
    assert "second" in home.read(MANIFEST)
    home.ok("import", "-", "--yes", "--overwrite", "dsh global mcp x", stdin='{"x": {"command": "third"}}')
    assert "third" in home.read(MANIFEST)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add -y a -- other", "--overwrite a"),
        ("add -y bad.name -- srv", "cannot name a server"),
        ("add -y b --url ftp://example.com", "HTTP"),
        ("add -y b --url https://example.com -- srv", "either"),
        ("add -y b --header oops --url https://example.com", "NAME: VALUE"),
        ("add -y ./absent", "not a folder"),
        ("add -y ./more@absent", "absent"),
        ("add -y taken -- srv", "not ours"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    assert message in refusal(home, line)
