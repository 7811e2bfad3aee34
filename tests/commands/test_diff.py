"""`diff` of two manifests, as files or as git revisions."""

import json

import pytest
from support import review
from support.git_server import skill
from support.git_sources import LOCK
from support.review import commit
from support.rows import MANIFEST

pinned = review.pinned


def test_a_diff_reads_as_a_comparison_and_shows_harmless_values_on_both_sides(home):
    text = "skills: {%s}\nmcp:\n  a: {command: a, env: {LEVEL: %s, TOKEN: canary-%s}}\n  %s\n"
    home.write("old.yaml", text % ("quiet: off", "info", "one", "gone: {url: 'https://example.com?key=canary'}"))
    home.manifest(text % ("quiet: {model: off}", "debug", "two", "new: {command: uvx, args: [b c], agents: []}"))
    assert home.ok("diff", "old.yaml").out.splitlines() == [
        "global",
        "  ~ skill quiet",
        "      state: off -> on",
        "      model: (none) -> off",
        "  ~ mcp   a",
        "      env.LEVEL: info -> debug",
        "      env.TOKEN: *** -> ***",
        "  - mcp   gone   https://example.com?key=***",
        '  + mcp   new    uvx "b c"',
        "      agents: none",
        "",
        "1 added, 2 changed, 1 removed.",
    ]
    for format in ("json", "markdown"):
        text = home.ok("diff", "old.yaml", MANIFEST, "--format", format).text
        assert "info" in text
        assert "canary" not in text


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("mcp: {a: {command: a}}", "agents: [dsh, claude]\nmcp: {a: {command: a}}", "agents: dsh -> claude, dsh"),
        ("mcp: {a: {command: a}}", "mcp: {a: {command: a, enabled: off}}", "state: on -> off"),
        ("mcp: {a: {command: a}}", "mcp: {a: {command: a, when: {os: linux}}}", 'when.os: (none) -> ["linux"]'),
        ("skills: {a*: on, '*': off}", "skills: {'*': off, a*: on}", 'overrides: [] -> ["*"]'),
        ("version: 1", "sessions: {review: {skills: {a: off}}}", "session review\n  + skill a  off"),
        ("sources: {s: ./a}", "sources: {s: ./b}", "from: ./a -> ./b"),
        ("mcp: {a: {command: a}, b: off}", "# Note\nmcp:\n  b: no\n  a:\n    command: 'a'", "No changes."),
    ],
)
def test_a_diff_shows_each_difference_in_meaning(home, old, new, line):
    assert line in home.ok("diff", home.write("old.yaml", old), home.write("new.yaml", new)).out


def test_a_revision_can_be_spelled_as_git_spells_it(home):
    first = commit(home, "mcp: {a: {command: one}}\n")
    home.git("dotfiles", "tag", "light")
    home.git("dotfiles", "tag", "-a", "v1.0", "-m", "One")
    home.git("dotfiles", "update-ref", "refs/remotes/origin/main", first)
    home.git("dotfiles", "branch", "skills")
    home.skill("dotfiles/skills/one")
    commit(home, "mcp: {a: {command: two}}\n")
    home.cwd = home / "dotfiles"
    names = ["HEAD~1", "HEAD^", "main~", "@~1", "origin/main", "light", "v1.0", "v1.0^{}", "skills", first, first[:7]]
    for packed in (False, True):
        if packed:
            home.git("dotfiles", "gc")
        for name in (*names, "HEAD~1:skillmcp.yaml", "v1.0:./skillmcp.yaml"):
            assert "command: one -> two" in home.ok("diff", name).out, name
    assert "command: two -> one" in home.ok("diff", "HEAD", "HEAD~1").out
    home.cwd = home / "dotfiles/skills"
    assert "command: one -> two" in home.ok("diff", "HEAD~1:../skillmcp.yaml", "HEAD:skillmcp.yaml").out


@pytest.mark.parametrize(
    "name", ["nope", "HEAD~9", "HEAD^3", "missing.yaml", "", "HEAD:nope.yaml", "HEAD:skills", "é", "a..b"]
)
def test_what_is_neither_a_file_nor_a_revision_is_an_error(home, name):
    home.skill("dotfiles/skills/one")
    commit(home, "version: 1\n")
    assert home.fails("diff", name).startswith("error: ")


def test_a_manifest_outside_the_repository_is_not_reported_as_new(home):
    home.manifest("mcp: {a: {command: a}}\n")
    home.git("other", "init")
    home.git("other", "commit", "--allow-empty", "-m", "Start")
    home.cwd = home / "other"
    assert "in no git repository" in home.fails("diff", "HEAD")


def test_the_commit_that_adds_a_manifest_adds_all_of_it(home):
    commit(home)
    commit(home, "mcp: {a: {command: a}}\n")
    assert home.ok("diff", "HEAD~1").out.endswith("1 added.\n")


def test_new_commands_and_moved_pins_stand_out_in_markdown(home, pinned):
    commit(home)
    old = json.loads(home.read(LOCK))["sources"]["tools"]["commit"]
    new = pinned.commit({"pdf/SKILL.md": skill("pdf", "Newer.")})
    home.ok("update", "--yes")
    home.manifest(home.read(MANIFEST) + "mcp: {db: {command: uvx, args: [pg]}}\n")
    command = "> - **New command** `db`: `uvx pg`"
    lines = home.ok("diff", "HEAD", "--format", "markdown").out.splitlines()
    assert lines[:5] == [
        "### skillmcp: 1 added, 1 changed.",
        "",
        "> [!WARNING]",
        f"> - **Moved pin** `tools`: `acme/tools` from `{old[:12]}` to `{new[:12]}`",
        command,
    ]
    assert f"| changed | source | `tools` | `commit: {old} -> {new}`<br>`update pdf` |" in lines
    assert command in home.ok("plan", "--format", "markdown").out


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
