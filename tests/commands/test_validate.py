"""`validate`."""

import re
import shlex

import pytest
import yaml
from support import review
from support.git_sources import LOCK
from support.home import ROOT
from support.review import commit
from support.rows import MANIFEST

pinned = review.pinned


def test_validate_and_diff_need_no_home_and_no_network(home, pinned):
    commit(home)
    pinned.server.requests.clear()
    home.env = {"HOME": str(home / "absent")}
    home.cwd = home / "dotfiles"
    before = home.snapshot(skip=())
    assert home.ok("validate")[1:] == ("Valid.\n", "")
    assert home.ok("diff", "HEAD").out == "No changes.\n"
    assert (home.snapshot(skip=()), pinned.server.requests) == (before, [])


def test_validate_reports_every_error_of_every_file_with_its_line(home):
    home.write("a/skillmcp.yaml", "mcp:\n  x: {comand: x}\nskils: {}\n")
    home.write("b/skillmcp.yaml", "sources:\n  tools: acme/tools\nskills: {tools/pdf: on}\n")
    result = home.run("validate", "a", "b/skillmcp.yaml", "c/skillmcp.yaml", "--format", "json")
    assert (result.status, result.json["valid"]) == (1, False)
    places = [error.removeprefix(f"{home.path}/").partition(": ")[0] for error in result.json["errors"]]
    assert places == ["a/skillmcp.yaml:2", "a/skillmcp.yaml:3", "b/skillmcp.yaml:2", "c/skillmcp.yaml"]


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (MANIFEST, "acme/tools", "acme/other", "not pinned"),
        (MANIFEST, "tools/pdf", "tools/new", "disagree on tools/"),
        (LOCK, '"commit"', '<<<<<<< HEAD\n"commit"', "skillmcp.lock:"),
    ],
)
def test_the_pre_commit_hook_finds_a_lock_that_does_not_fit(home, pinned, path, old, new, said):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    staged = [name for name in (MANIFEST, LOCK, "not-skillmcp.yaml") if re.search(hook["files"], name)]
    program, *command = shlex.split(hook["entry"])
    assert (program, staged) == ("skillmcp", [MANIFEST, LOCK])
    home.ok(*command, *staged)
    home.write(path, home.read(path).replace(old, new))
    assert said in home.fails(*command, path)


@pytest.mark.parametrize("written", ["${WORK}", "$WORK", "WORK=canary"])
def test_a_condition_that_could_never_hold_is_an_error_with_its_fix(home, written):
    home.manifest(f"mcp:\n  x:\n    command: cat\n    when: {{env: '{written}'}}\n")
    said = home.fails("validate")
    assert "skillmcp.yaml:4" in said
    assert "`env: WORK`" in said
    assert "canary" not in said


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


@pytest.mark.parametrize("command", ["validate", "plan"])
def test_a_missing_manifest_points_to_the_one_at_the_top_of_the_repository(home, command):
    home.git("repo", "init")
    home.write("repo/skillmcp.yaml", "version: 1\n")
    home.cwd = home.write("repo/src/file", "").parent
    del home.env["SKILLMCP_MANIFEST"]
    assert "-f ~/repo/skillmcp.yaml" in home.fails(command)
