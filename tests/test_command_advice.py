"""What commands refuse or advise: credentials in addresses, unset variables, conditions, and mistyped places."""

import json

import pytest

from reconciler.core.credentials import in_address

MANIFEST = "dotfiles/skillmcp.yaml"
TOKEN = "glpat-Canary7x9Qm2Lk4Zp8Rt"
SECRET_SERVER = {"mcpServers": {"gh": {"command": "cat", "env": {"API_KEY": "canary111111"}}}}


@pytest.mark.parametrize(
    "address",
    [
        f"http://127.0.0.1:9/r?private_token={TOKEN}",
        "http://127.0.0.1:9/r?ref_type=heads&access_token=Canary",
        "owner/repo?token=Canary",
        "http://Canary@127.0.0.1:9/r",
        "ssh://me:Canary/x@127.0.0.1:9/r",
        "oauth2:Canary@127.0.0.1/r",
    ],
)
def test_an_address_with_a_credential_is_refused_unquoted_by_every_command(home, address):
    said = [home.fails("add", address, "--yes", "--no-apply"), home.fails("show", f"{address}@s")]
    said.append(home.fails("run", "--with", f"{address}@s", "-f", home.manifest("version: 1\n"), "--", "true"))
    home.manifest(json.dumps({"sources": {"s": address}}))
    said += [home.fails("validate"), home.fails("plan")]
    assert all("holds credentials" in text and "Canary" not in text for text in said), said


@pytest.mark.parametrize(
    "address",
    [
        "git@host:owner/repo.git@pdf",
        "ssh://git@host:2222/repo@pdf",
        "http://[::1]:8080/repo@pdf",
        "https://gitlab.com/g/r/-/tree/main/skills?ref_type=heads",
        "npm:@scope/package@pdf",
        "owner/repo@pd?",
    ],
)
def test_an_ordinary_address_holds_no_credential(address):
    assert not in_address(address)


def test_saving_secrets_for_dsh_does_not_set_them_for_another_agent(home):
    home.manifest("agents: [claude]\n")
    home.write(".claude.json", json.dumps(SECRET_SERVER))
    assert "--save-secrets" not in home.ok("import", "claude", "--yes").err
    said = home.ok("import", "claude", "--yes", "--save-secrets").err
    assert "variables to set: API_KEY, for Claude Code" in said
    assert "Set those variables first" in said
    home.env["API_KEY"] = "canary111111"
    home.apply("--overwrite", "gh")


def test_add_advises_on_the_variables_of_the_manifests_agents(home):
    home.manifest("agents: [claude]\n")
    said = home.ok("add", "gh", "--yes", "--env", "API_KEY=canary111111", "--", "cat").err
    assert "${API_KEY}" in said
    assert ".dsh" not in said


@pytest.mark.parametrize("written", ["${WORK}", "$WORK", "WORK=canary"])
def test_a_condition_that_could_never_hold_is_an_error_with_its_fix(home, written):
    home.manifest(f"mcp:\n  x:\n    command: cat\n    when: {{env: '{written}'}}\n")
    said = home.fails("validate")
    assert "skillmcp.yaml:4" in said
    assert "`env: WORK`" in said
    assert "canary" not in said


@pytest.mark.parametrize("name", ["x", "a"])
def test_show_names_the_condition_that_does_not_hold(home, name):
    home.skill("dotfiles/skills/a")
    when = "when: {env: WORK}"
    home.manifest(
        f"sources: {{mine: ./skills}}\nskills: {{mine/a: {{{when}}}}}\nmcp: {{x: {{command: cat, {when}}}}}\n"
    )
    assert "WORK is not set" in home.ok("show", name).out
    home.env["WORK"] = "1"
    assert home.ok("show", name, "--format", "json").json["notes"] == []


def test_show_says_where_a_server_that_is_hidden_here_is_defined(home):
    (home / "api").mkdir()
    home.manifest("projects:\n  ~/api:\n    mcp:\n      db: {command: cat}\n")
    home.apply()
    assert f"defined by `db` in layer project:~/api ({home / MANIFEST}:4)" in home.ok("show", "db").out
    assert "does not reach" not in home.ok("show", "db", "--project", "api").out


@pytest.mark.parametrize(
    ("extra", "warned"),
    [
        ("{codex: {bearer_token: canary111}}", "extra.codex.bearer_token"),
        ("{claude: {oauth: {clientSecret: canary111}}}", "extra.claude.oauth.clientSecret"),
        ("{dsh: {more: [--api-key, canary111]}}", "extra.dsh.more"),
        ("{codex: {bearer_token_env_var: TOKEN, env_http_headers: {Authorization: AUTH}, retries: 3}}", None),
    ],
)
def test_validate_warns_of_a_credential_in_extra(home, extra, warned):
    home.manifest(f"mcp: {{x: {{command: cat, extra: {extra}}}}}\n")
    warnings = home.ok("validate", "--format", "json").json["warnings"]
    assert [f"{warned} of server x" in text and "canary" not in text for text in warnings] == [True] * bool(warned)


def test_validate_finds_the_manifest_of_a_lock_by_any_extension(home):
    home.write("x.yml", "version: 1\n")
    home.write("x.lock", '{"version": 1, "sources": {}}')
    home.ok("validate", "x.lock")


def test_init_does_not_claim_to_need_yes(home):
    assert "Required" not in home.ok("init", "--help").out
    home.ok("init", "--yes")


@pytest.mark.parametrize("command", [["list"], ["show", "x"], ["check"]])
def test_a_mistyped_profile_is_an_error(home, command):
    home.manifest("version: 1\n")
    assert "there is no profile wbe" in home.fails(*command, "--profile", "wbe")
    (home / ".dsh/profiles/own").mkdir(parents=True)
    home.ok("list", "--profile", "own")


@pytest.mark.parametrize("command", ["validate", "plan"])
def test_a_missing_manifest_points_to_the_one_at_the_top_of_the_repository(home, command):
    home.git("repo", "init")
    home.write("repo/skillmcp.yaml", "version: 1\n")
    home.cwd = home.write("repo/src/file", "").parent
    del home.env["SKILLMCP_MANIFEST"]
    assert "-f ~/repo/skillmcp.yaml" in home.fails(command)


def test_overwrite_takes_a_full_address_in_add_and_import(home):
    home.manifest("mcp: {x: {command: first}}\n")
    home.ok("add", "x", "--yes", "--overwrite", "dsh global mcp x", "--", "second")
    assert "second" in home.read(MANIFEST)
    home.ok("import", "-", "--yes", "--overwrite", "dsh global mcp x", stdin='{"x": {"command": "third"}}')
    assert "third" in home.read(MANIFEST)


def test_forget_with_a_deleted_manifest_only_releases(home):
    path = home.manifest("mcp: {x: {command: cat}, y: {command: cat}}\n")
    home.apply()
    path.unlink()
    before = home.snapshot()
    home.ok("forget", "x", "--yes")
    assert home.snapshot() == before
    home.ok("destroy", "--yes")
    assert [
        item["name"] for item in home.ok("list", "--format", "json", "-f", home.manifest("version: 1")).json["items"]
    ] == ["x"]
