"""`init`."""

from reconciler.agents.registry import ROSTER
from reconciler.manifest.values import template


def test_init_refuses_to_replace_a_manifest(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.ok("init")
    assert home.read("skillmcp.yaml") == template(ROSTER)
    assert home.changes() == []
    assert "already" in home.fails("init")


def test_init_does_not_claim_to_need_yes(home):
    assert "Required" not in home.ok("init", "--help").out
    home.ok("init", "--yes")
