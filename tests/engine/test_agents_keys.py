"""Keys that an agent saves inside a managed entry, such as approvals, are the agent's."""

import pytest
from support.readers import read_toml
from support.rows import MANIFEST

CONFIG = ".codex/config.toml"
APPROVAL = '\n[mcp_servers.x.tools.echo]\napproval_mode = "approve"\n'
APPROVED = {"echo": {"approval_mode": "approve"}}


def entry(home):
    return read_toml(home.read(CONFIG))["mcp_servers"]["x"]


@pytest.fixture(autouse=True)
def approved(home):
    home.manifest("agents: [codex]\nmcp: {x: {command: one}}\n")
    home.apply()
    home.write(CONFIG, home.read(CONFIG) + APPROVAL)


def test_an_approval_is_no_change(home):
    assert home.changes() == []


@pytest.mark.parametrize("options", [(), ("--overwrite", "x")])
def test_an_approval_survives_an_update(home, options):
    home.manifest("agents: [codex]\nmcp: {x: {command: two}}\n")
    home.apply(*options)
    assert entry(home) == {"command": "two", "tools": APPROVED}


def test_an_approval_survives_overwriting_a_hand_edit(home):
    home.write(CONFIG, home.read(CONFIG).replace('"one"', '"edited"'))
    home.apply("--overwrite", "x")
    assert entry(home) == {"command": "one", "tools": APPROVED}


@pytest.mark.parametrize("there_and_back", [("disable x", "enable x"), ("remove x", "undo")])
def test_an_approval_comes_back_with_its_server(home, there_and_back):
    for command in there_and_back:
        home.ok(*command.split(), "--yes")
    assert entry(home)["tools"] == APPROVED


def test_importing_a_hand_edit_leaves_the_approval_on_this_machine(home):
    home.write(CONFIG, home.read(CONFIG).replace('"one"', '"edited"'))
    home.ok("import", "x", "--yes")
    assert home.read(MANIFEST) == "agents: [codex]\nmcp: {x: {command: edited}}\n"
    home.apply()
    assert entry(home)["tools"] == APPROVED


def test_a_key_that_the_manifest_sets_is_ours(home):
    home.manifest("agents: [codex]\nmcp: {x: {command: one, extra: {codex: {note: ours}}}}\n")
    home.apply()
    home.write(CONFIG, home.read(CONFIG).replace('"ours"', '"edited"'))
    assert [change[0] for change in home.changes()] == ["conflict"]
    home.manifest("agents: [codex]\nmcp: {x: {command: one}}\n")
    home.apply("--overwrite", "x")
    assert entry(home) == {"command": "one", "tools": APPROVED}
