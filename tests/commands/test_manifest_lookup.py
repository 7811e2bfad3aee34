"""Which manifest a command works on when none is named."""

import pytest
from support.rows import states

PERSONAL = ".config/skillmcp/skillmcp.yaml"


@pytest.fixture(autouse=True)
def unnamed(home):
    del home.env["SKILLMCP_MANIFEST"]


def apply_in(home, folder, text):
    home.ok("-f", home.write(f"{folder}/skillmcp.yaml", text), "apply", "--yes")


def test_the_one_applied_manifest_is_used_from_any_folder(home):
    apply_in(home, "d", "agents: [claude]\nmcp: {m: {command: m}}\n")
    home.ok("disable", "m", "--yes")
    assert "enabled: off" in home.read("d/skillmcp.yaml")
    assert not (home / PERSONAL).exists()


@pytest.mark.parametrize("command", ["disable -y m", "add -y n -- n", "import -y", "new -y n -d About"])
def test_several_applied_manifests_are_named_and_no_other_is_started(home, command):
    apply_in(home, "d", "mcp: {m: {command: m}}\n")
    apply_in(home, "e", "mcp: {o: {command: o}}\n")
    error = home.fails(*command.split())
    assert "d/skillmcp.yaml" in error
    assert "e/skillmcp.yaml" in error


def test_the_first_add_on_a_machine_starts_the_personal_manifest(home):
    home.ok("add", "m", "--yes", "--", "m")
    assert "command: m" in home.read(PERSONAL)
    assert states(home) == {"m": "on"}
