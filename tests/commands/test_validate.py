"""`validate`."""

import re
import shlex

import pytest
import yaml
from support import review
from support.git_sources import LOCK
from support.home import ROOT, as_on_linux, quoted
from support.review import commit
from support.rows import MANIFEST

pinned = review.pinned


def run_hook(home, run, *staged):
    """As pre-commit does, from the top of the repository."""
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    program, *command = shlex.split(hook["entry"])
    assert (program, hook["always_run"]) == ("skillmcp", True)
    return run(*command, *(name for name in staged if re.search(hook["files"], name)))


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
    places = [as_on_linux(error, home).removeprefix("$HOME/").partition(": ")[0] for error in result.json["errors"]]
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
    run_hook(home, home.ok, MANIFEST, LOCK, "not-skillmcp.yaml")
    home.write(path, home.read(path).replace(old, new))
    assert said in run_hook(home, home.fails, path)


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


def test_the_hook_runs_for_a_commit_that_changes_only_skills(home):
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: on}\n")
    home.skill("dotfiles/skills/a", name="b")
    assert "has no skill a" in run_hook(home, home.fails, "dotfiles/skills/a/SKILL.md")
    run_hook(home, home.ok, "README.md")
    home.cwd = home / "dotfiles"
    assert "has no skill a" in run_hook(home, home.fails)


REFUSED = "{command: !!js process.execPath%s}"


@pytest.mark.parametrize(
    "layer", ["mcp: {x: %s}", "projects: {~/code/api: {mcp: {x: %s}}}", "projects: {.: {mcp: {x: %s}}}"]
)
def test_what_plan_would_refuse_anywhere_fails(home, layer):
    home.manifest("agents: [claude]\n" + layer % (REFUSED % ""))
    assert "skillmcp.yaml:2: server x cannot go to Claude Code" in home.fails("validate")


def test_what_only_some_machines_would_refuse_is_a_warning(home):
    home.manifest("agents: [claude]\nmcp: {x: %s}" % (REFUSED % ", when: {os: windows, host: 'work-*', env: WORK}"))
    assert "on some machines: server x cannot go" in home.ok("validate").err


def test_what_this_machine_has_or_lacks_is_no_matter(home):
    home.write(".claude.json", "broken")
    home.write("app/.codex/config.toml", "broken")
    home.manifest(f"""
        agents: [claude, codex]
        sources: {{far: ~/absent, package: "npm:absent"}}
        skills: {{far/a: on, package/*: on, theirs: off}}
        mcp: {{x: {{command: srv, env: {{TOKEN: "${{TOKEN}}"}}}}}}
        projects: {{{quoted(home / "app")}: {{mcp: {{x: off}}}}}}
        """)
    assert home.ok("validate")[1:] == ("Valid.\n", "")


def test_a_clash_with_a_pinned_skill_is_known_from_the_lock(home, pinned):
    home.skill("dotfiles/other/pdf")
    text = home.read(MANIFEST)
    data = yaml.load(text, yaml.BaseLoader)
    data["sources"]["other"], data["skills"]["other/pdf"] = "./other", "on"
    home.manifest(yaml.safe_dump(data))
    assert "both offer the skill pdf" in home.fails("validate")


@pytest.mark.parametrize(("agent", "file"), [("claude", ".mcp.json"), ("codex", ".codex/config.toml")])
def test_a_committed_file_that_differs_from_a_teams_manifest_fails(home, agent, file):
    manifest = f"agents: [dsh, {agent}]\nprojects: {{.: {{mcp: {{db: {{command: srv}}%s}}}}}}\n"
    home.git("dotfiles", "init")
    home.manifest(manifest % "")
    home.ok("validate")
    home.apply()
    home.git("dotfiles", "add", ".")
    home.ok("validate")
    home.manifest(manifest % ", new: {command: srv}")
    assert f"{file}: server new is not here as the manifest has it" in home.fails("validate")
    home.manifest(manifest % "")
    home.write(f"dotfiles/{file}", home.read(f"dotfiles/{file}").replace("srv", "other"))
    assert f"{file}: server db is not" in home.fails("validate")


@pytest.mark.parametrize("now", ["", ", b: {command: b, enabled: off}"])
def test_a_server_that_left_the_manifest_and_is_still_committed_fails(home, now):
    manifest = "agents: [claude]\nprojects: {.: {mcp: {a: {command: a}%s}}}\n"
    home.git("dotfiles", "init")
    home.skill("dotfiles/old/gone")
    home.write("dotfiles/.mcp.json", '{"mcpServers": {"by-hand": {"command": "theirs"}}}')
    home.manifest(manifest % ", b: {command: b}" + "sources: {old: ./old}\nskills: {old/gone: on}\n")
    home.apply()
    commit(home)
    home.git("dotfiles", "rm", "-r", "old")
    home.manifest(manifest % now)
    said = home.fails("validate")
    assert (".mcp.json: server b is still here" in said, "by-hand" in said) == (True, False)
    commit(home)
    assert "server b is still here" in home.fails("validate")
    written = home.read("dotfiles/.mcp.json")
    home.apply()
    home.ok("validate")
    home.write("dotfiles/.mcp.json", written.replace('"command": "b"', '"command": "by-hand-now"'))
    home.ok("validate")


def test_machines_past_the_limit_are_said_to_be_unchecked(home):
    home.manifest("mcp:\n" + "".join(f"  s{n}: {{command: srv, when: {{host: h{n}}}}}\n" for n in range(16)))
    assert "only 16 of the 17 kinds of machine" in home.ok("validate").err
