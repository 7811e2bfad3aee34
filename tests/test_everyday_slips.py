"""Ordinary sequences of commands that must not mix up, leak or lose anything."""

import json

import pytest

MANIFEST = "dotfiles/skillmcp.yaml"


def paste(home, servers, *options):
    return home.ok("import", "-", "--yes", *options, stdin=json.dumps(servers))


def test_two_servers_secrets_never_share_a_variable(home):
    paste(home, {"one": {"command": "cat", "env": {"API_KEY": "first1111111"}}})
    paste(home, {"two": {"command": "cat", "env": {"API_KEY": "second222222"}}}, "--save-secrets")
    home.ok("add", "three", "--yes", "--env", "API_KEY=third3333333", "--", "cat")
    assert home.read(".dsh/.env") == "TWO_API_KEY='second222222'\n"
    assert [home.read(MANIFEST).count(f"${{{name}API_KEY}}") for name in ("", "TWO_", "THREE_")] == [1, 1, 1]


def test_variables_are_named_after_what_they_hold(home):
    paste(home, {"c": {"command": "docker", "args": ["-e", "MYSQL_PWD=canary-a", "--api-key", "canary-b"]}})
    assert "MYSQL_PWD=${C_MYSQL_PWD}" in home.read(MANIFEST)
    assert "${C_API_KEY}" in home.read(MANIFEST)


@pytest.mark.parametrize("password", ["ab/cdCANARY", "CAN@ARY/x+CANARY="])
def test_a_password_with_a_slash_stays_out(home, password):
    result = paste(home, {"d": {"command": "cat", "args": [f"postgres://u:{password}@h/db", "http://h:80/a@b"]}})
    assert "CAN" not in result.text + home.read(MANIFEST)
    assert "postgres://u:${D_TOKEN}@h/db" in home.read(MANIFEST)
    assert "http://h:80/a@b" in home.read(MANIFEST)


def test_an_imported_server_is_kept_from_an_agent_that_cannot_run_it(home):
    home.manifest("agents: [dsh, claude]\n")
    assert "kept from Claude Code" in paste(home, {"w": {"command": "cat", "cwd": "/srv"}}).err
    assert home.changes() == [("create", "dsh", "global", "mcp", "w")]


def test_an_imported_skill_leaves_its_env_file_behind(home):
    home.skill(".dsh/skills/own")
    home.write(".dsh/skills/own/.env", "SECRET=canary\n")
    home.ok("import", "own", "--yes")
    home.apply()
    assert [path.name for path in (home / "dotfiles/skills/own").iterdir()] == ["SKILL.md"]
    assert home.read(".dsh/skills/own/.env") == "SECRET=canary\n"


def test_disable_then_enable_keeps_a_skill_from_the_model(home):
    home.skill("dotfiles/skills/a")
    before = home.manifest(
        "sources: {mine: ./skills}\nskills:\n  mine/a: {model: off}  # never by itself\n"
    ).read_text()
    home.apply()
    home.ok("disable", "a", "--yes")
    assert not (home / ".dsh/skills/a").exists()
    home.ok("enable", "a", "--yes")
    assert home.read(MANIFEST) == before
    assert "disable-model-invocation: true" in home.read(".dsh/skills/a/SKILL.md")


@pytest.mark.parametrize("command", [("enable", "a"), ("disable", "a"), ("disable", "a", "--profile", "web")])
def test_a_switch_does_not_apply_a_pending_command(home, command):
    home.manifest("mcp: {a: {command: cat}}\n")
    home.apply()
    home.manifest("mcp: {a: {command: tac}}\n")
    assert "pending change of command" in home.fails(*command, "--yes")


def test_diff_shows_the_skills_that_changed_beside_the_manifest(home):
    for name in ("edited", "same", "gone"):
        home.skill(f"dotfiles/skills/{name}")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"], ["rm", "-r", "skills/gone"]):
        home.git("dotfiles", *arguments)
    home.write("dotfiles/skills/edited/scripts/run.sh", "true\n")
    home.skill("dotfiles/skills/new")
    [change] = home.ok("diff", "HEAD", "--format", "json").json["changes"]
    assert {item["name"]: item["action"] for item in change["items"]} == {
        "edited": "update",
        "gone": "delete",
        "new": "create",
    }


def test_importing_a_servers_hand_edit_settles_its_conflict(home):
    home.manifest("mcp: {x: {command: one}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", home.read(".dsh/cordis.patch.yml").replace("one", "two"))
    home.ok("import", "x", "--yes")
    home.ok("remove", "x", "--yes")
    assert not (home / ".dsh").exists()


def test_importing_a_skills_hand_edit_settles_its_conflict(home):
    home.manifest("skills: {builtin/find-skills: on}\n")
    home.apply()
    home.skill(".dsh/skills/find-skills", body="Mine.\n")
    home.ok("import", "find-skills", "--yes")
    home.ok("destroy", "--yes")
    assert home.read("dotfiles/skills/find-skills/SKILL.md").endswith("Mine.\n")


def test_a_header_added_later_stays_above_the_empty_list(home):
    home.manifest("mcp: {x: {command: a}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", "# mine\n" + home.read(".dsh/cordis.patch.yml"))
    home.ok("destroy", "--yes")
    assert home.read(".dsh/cordis.patch.yml") == "# mine\n[]\n"


def test_a_pasted_key_that_nobody_knows_and_a_region_are_kept(home):
    paste(home, {"w": {"command": "x", "weird": 1, "env": {"R": "eu-west-1"}}})
    [change] = home.ok("plan", "--format", "json").json["changes"]
    assert change["after"] == {"command": "x", "env": {"R": "eu-west-1"}, "extra": {"dsh": {"weird": 1}}}
