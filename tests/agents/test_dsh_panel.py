"""What `panel: on` writes into a dsh home, and that a dsh without a web UI does not notice."""

import subprocess

import pytest
from support.dsh_probe import PATIENCE, dsh_environment, model
from support.home import BIN
from support.rows import PATCH

THEIRS = "# mine\n- {id: hmr, disabled: false}\n"


def test_the_panel_comes_and_goes_and_leaves_dsh_as_it_was(home):
    home.write(PATCH, THEIRS)
    home.manifest("panel: off\n")
    before = home.snapshot()
    assert home.changes() == []
    for way_out in (["apply", "--yes"], ["destroy", "--yes"], ["undo", "--yes"]):
        home.manifest("panel: on\n")
        assert {name for *_, name in home.changes()} == {"skillmcp_panel", "skillmcp_scope"}
        home.apply()
        assert (home / ".dsh/skillmcp/skillmcp_panel/client.js").is_file()
        home.manifest("panel: off\n")
        home.ok(*way_out)
        assert home.snapshot() == before


def test_one_switch_neither_applies_nor_takes_back_a_pending_panel(home):
    (home / "project").mkdir()
    text = "mcp: {a: {command: a}, b: {command: b}}\nprojects: {~/project: {mcp: {a: off}}}\n"
    home.manifest(text)
    home.apply()
    for panel, switch in (("on", "disable"), ("off", "enable")):
        home.manifest(home.read("dotfiles/skillmcp.yaml").removeprefix("panel: on\n").join([f"panel: {panel}\n", ""]))
        home.ok(switch, "b", "--project", "project", "--yes")
        assert ("conversations:" in home.read(PATCH), "skillmcp_panel" in home.read(PATCH)) == (panel == "off",) * 2
        home.apply()


def test_a_manifest_without_dsh_is_told(home):
    home.manifest("agents: [claude]\npanel: on\n")
    assert "`panel: on` does nothing" in home.apply().text
    assert not (home / ".dsh").exists()


def test_a_reviewer_sees_the_panel_come(home):
    old, new = home.write("old.yaml", "version: 1\n"), home.write("new.yaml", "panel: on\n")
    assert "(panel)" in home.run("diff", old, new).out


@pytest.mark.parametrize("value", ["maybe", "[on]"])
def test_panel_is_a_switch(home, value):
    home.manifest(f"version: 1\npanel: {value}\n")
    assert "skillmcp.yaml:2" in home.fails("plan")


def test_headless_sends_and_prints_the_same_with_the_panel(home):
    def run():
        with model() as (variables, requests):
            env = dsh_environment(home) | variables
            done = subprocess.run(
                [BIN / "dsh", "headless", "hi"], cwd=home.path, env=env, capture_output=True, timeout=PATIENCE
            )
        request = next(request for request in requests if request.get("tools"))
        sent = {key: request.get(key) for key in ("system", "tools", "dsh_plugin_packages")}
        return done.returncode, done.stdout, done.stderr, sent

    plain = run()
    home.manifest("panel: on\n")
    home.apply()
    assert run() == plain
    assert plain[:2] == (0, b"Done.\n")
    assert not (home / ".local/state/skillmcp/conversations").exists()
