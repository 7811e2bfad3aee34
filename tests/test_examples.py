import json
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml
from support.home import ROOT
from support.needs import needs

EXAMPLES = ROOT / "examples"
MANIFESTS = sorted(EXAMPLES.glob("*/skillmcp.yaml"))


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.parent.name)
def test_an_example_is_valid_applies_and_is_taken_back(home, manifest):
    schema = json.loads((ROOT / "schemas/manifest.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(manifest.read_text()), schema)
    shutil.copytree(manifest.parent, home / "dotfiles")
    home.git("dotfiles", "init")
    home.git("code/api", "init")
    before = home.snapshot()
    home.ok("validate")
    assert home.changes()
    home.apply()
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_the_demo_leaves_the_readers_home_alone(home):
    home.write(".dsh/cordis.patch.yml", "not: a patch\n")
    before = home.snapshot(skip=())
    demo = subprocess.run(
        [sys.executable, EXAMPLES / "demo.py"], env=home.env, capture_output=True, text=True, check=True
    )
    assert "Applied:" in demo.stdout
    assert demo.stdout.endswith("No changes.\n")
    assert demo.stderr == ""
    assert home.snapshot(skip=()) == before


@needs("a POSIX shell")
def test_the_workflows_own_commands_write_a_comment(home):
    shutil.copytree(EXAMPLES / "dotfiles", home / "repo")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        home.git("repo", *arguments)
    home.write("repo/skillmcp.yaml", home.read("repo/skillmcp.yaml").replace("postgres-mcp", "other-mcp"))
    steps = yaml.safe_load(home.read("repo/.github/workflows/skillmcp.yml"))["jobs"]["review"]["steps"]
    env = home.env | {
        "SKILLMCP_MANIFEST": "",
        "RUNNER_TEMP": str(home / "tmp"),
        "GITHUB_STEP_SUMMARY": str(home / "summary"),
    }
    env["BASE"] = home.git("repo", "rev-parse", "HEAD").strip()
    for step in (step for step in steps if step.get("name") in ("Validate", "Compare")):
        subprocess.run(["bash", "-e", "-c", step["run"]], cwd=home / "repo", env=env, check=True)
    assert "uvx other-mcp" in home.read("summary")


# Keeps the comments in a file, and answers the three calls that the workflow makes.
GH = """#!/bin/sh
case "$*" in
  *--paginate*) jq -r "$5" "$HOME/comments.json" ;;
  *) echo "$4 $5" >> "$HOME/calls"; cat "${7#body=@}" > "$HOME/body" ;;
esac
"""


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq, to stand in for the one inside gh")
def test_the_workflow_edits_only_its_own_comment(home):
    workflow = yaml.safe_load((EXAMPLES / "dotfiles/.github/workflows/skillmcp.yml").read_text())
    script = workflow["jobs"]["review"]["steps"][-1]["run"]
    home.write("bin/gh", GH).chmod(0o755)
    env = home.env | {"RUNNER_TEMP": str(home / "tmp"), "GITHUB_REPOSITORY": "a/b", "NUMBER": "7"}
    env["PATH"] = f"{home / 'bin'}:{env['PATH']}"

    def comment(text, *comments):
        home.write("tmp/comment.md", text)
        listed = [{"id": id, "user": {"login": user}, "body": body} for id, (user, body) in enumerate(comments, 1)]
        home.write("comments.json", json.dumps(listed))
        home.write("calls", "")
        subprocess.run(["bash", "-e", "-c", script], env=env, check=True)
        return home.read("calls").strip()

    bot = "github-actions[bot]"
    home.manifest("version: 1\n")
    assert comment(home.ok("diff", *["dotfiles/skillmcp.yaml"] * 2, "--format", "markdown").out) == ""
    assert comment("Changes.\n", (bot, "Coverage: 90%")) == "POST repos/a/b/issues/7/comments"
    ours = home.read("body")
    assert comment("More.\n", ("someone", ours), (bot, ours), (bot, "Coverage")) == "PATCH repos/a/b/issues/comments/2"
