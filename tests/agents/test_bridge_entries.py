"""What an entry that starts the bridge holds."""

import json
import shutil

from support.readers import read_json

from reconciler.disk.secret_store import SecretStore

CLAUDE = ".claude.json"
WITH_SECRET = (
    'agents: [claude]\nsecrets: {T: {command: [gh, auth, token]}}\nmcp: {db: {command: run, env: {T: "${T}"}}}\n'
)


def entry(home):
    return read_json(home.read(CLAUDE))["mcpServers"]["db"]


def is_applied(home):
    return SecretStore(str(home / ".local/state/skillmcp")).is_applied(entry(home)["args"][1])


def test_a_plan_shows_the_command_of_a_secret_in_every_format(home):
    home.manifest(WITH_SECRET)
    for format in ("text", "json", "markdown"):
        assert "gh auth token" in home.ok("plan", "--format", format).out


def test_only_a_recipe_that_was_applied_here_gets_secrets_and_it_keeps_them(home):
    home.manifest(WITH_SECRET)
    home.apply()
    shutil.rmtree(home / ".local")
    home.ok("plan")
    home.ok("add", "other", "--yes", "--", "other")
    assert not is_applied(home)
    home.apply()
    assert is_applied(home)
    home.ok("forget", "db", "--yes")
    home.ok("destroy", "--yes")
    assert is_applied(home)


def test_a_path_to_skillmcp_that_has_gone_stale_is_a_change(home, monkeypatch):
    home.manifest(WITH_SECRET)
    with monkeypatch.context() as patch:
        patch.setattr("sys.argv", [str(home.write("old/skillmcp", ""))])
        home.apply()
    assert entry(home)["command"] == str(home / "old/skillmcp")
    assert f"bridge: {home / 'old/skillmcp'} -> " in home.apply().out


def test_a_credential_that_the_manifest_spells_out_is_no_argument(home):
    token = "ghp_" + "aB3dE5fG7h" * 3 + "123456"
    home.manifest(f"agents: [claude]\nmcp: {{db: {{command: run, cwd: /srv, env: {{TOKEN: {token}}}}}}}")
    assert token not in home.apply().text
    assert token not in json.dumps(entry(home)["args"]) and token in entry(home)["env"].values()


def test_an_entry_finds_a_state_folder_that_a_variable_has_moved(home):
    home.env["XDG_STATE_HOME"] = str(home / "state")
    home.manifest(WITH_SECRET)
    home.apply()
    assert json.loads(entry(home)["args"][1])["state"] == str(home / "state/skillmcp")
