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


def test_a_credential_goes_to_the_private_store_and_needs_no_advice(home):
    home.manifest("agents: [claude]\n")
    result = home.ok("add", "gh", "--yes", "--env", "API_KEY=canary111111", "--", "cat")
    assert (result.err, "canary" in result.out + home.read(MANIFEST) + home.read(".claude.json")) == ("", False)
    assert home.read(".local/state/skillmcp/secrets/API_KEY") == "canary111111"


def test_a_second_credential_of_one_name_does_not_replace_the_first(home):
    for name in ("first", "second"):
        home.ok("add", name, "--yes", "--env", f"API_KEY=canary-{name}-1", "--", "cat")
    stored = {path.name: path.read_text() for path in (home / ".local/state/skillmcp/secrets").iterdir()}
    assert stored == {"API_KEY": "canary-first-1", "SECOND_API_KEY": "canary-second-1"}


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
        ("add -y bad[name -- srv", "cannot name a server"),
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
