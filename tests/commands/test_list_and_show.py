"""list, show, completion and --help."""

import os
import shlex
import shutil
import subprocess

import click
import pytest
from support.rows import PATCH, row

from reconciler.cli.main import skillmcp

MANIFEST = """
    sources: {mine: ./skills}
    skills:
      mine/*: on
      mine/spare: off
      deploy: {model: off}
    mcp:
      docs:
        url: https://example.com/mcp
    projects:
      ~/app:
        skills: {review: off}
        mcp: {docs: off}
    sessions:
      focus:
        mcp: {scratch: {command: srv}}
"""
COMMANDS = skillmcp.list_commands(click.Context(skillmcp))


@pytest.fixture
def home(home):
    home.skill("dotfiles/skills/review", body="# Steps\n\n**Read** it. <!-- hidden -->\n")
    home.write("dotfiles/skills/review/notes/a.md", "")
    home.skill("dotfiles/skills/spare")
    home.skill(".dsh/skills/deploy")
    home.skill(".agents/skills/deploy")
    home.skill(".dsh/skills/bad", "userInvocable: false\n")
    home.write(PATCH, row("theirs", command="srv", args=["--token", "canary"], env={"A": "canary"}))
    (home / "app").mkdir()
    home.manifest(MANIFEST)
    home.apply()
    return home


def listed(home, *options, keys=("name", "state", "status", "layer")):
    return [tuple(item[key] for key in keys) for item in home.ok("list", "--format", "json", *options).json["items"]]


def test_list_says_what_is_managed_external_shadowed_or_broken(home):
    assert listed(home) == [
        ("bad", "off", "broken", "global"),
        ("deploy", "user only", "managed", "global"),
        ("deploy", "on", "shadowed", "global"),
        ("review", "on", "managed", "global"),
        ("docs", "on", "managed", "global"),
        ("theirs", "on", "external", "global"),
    ]
    assert "review on managed global mine About review." in " ".join(home.ok("list").out.split())


def test_list_follows_the_working_directory_and_the_session(home):
    assert ("scratch", "on", "managed", "session:focus") in listed(home, "--session", "focus")
    home.cwd = home / "app"
    assert listed(home, "review")[0] == ("review", "off", "managed", "project:~/app")
    assert listed(home, "docs", keys=("state",)) == [("off",)]


@pytest.mark.parametrize(
    ("query", "names"),
    [("REVIEW", ["review"]), ("about dep", ["deploy"] * 2), (".agents/", ["deploy"]), ("canary", [])],
)
def test_a_query_searches_names_descriptions_and_paths_but_no_secret(home, query, names):
    assert [name for name, *_ in listed(home, query)] == names


def test_show_gives_a_skills_files_command_body_and_deciding_line(home):
    out = " ".join(home.ok("show", "review").out.split())
    assert all(text in out for text in ("command /review", "SKILL.md, notes/a.md", "skillmcp.yaml:3)", "# Steps"))
    assert "name: review" not in out
    assert home.ok("show", "review", "--raw").out == home.read("dotfiles/skills/review/SKILL.md")


@pytest.mark.parametrize(
    ("arguments", "decided"),
    [
        ("review --project app", [("off", "project:~/app", 11)]),
        ("docs --project app", [("off", "project:~/app", 12), ("defined", "global", 7)]),
        ("deploy", [("model off", "global", 5)]),
        ("spare", [("off", "global", 4)]),
        ("scratch --session focus", [("on", "session:focus", 15)]),
        ("scratch", []),
        ("theirs", []),
    ],
)
def test_show_names_the_layer_and_line_that_decided(home, arguments, decided):
    shown = home.ok("show", *arguments.split(), "--format", "json").json
    assert [(one["value"], one["layer"], one["line"]) for one in shown["decided_by"]] == decided


def test_show_prefers_the_copy_that_loads(home):
    home.skill(".agents/skills/bad")
    shown = home.ok("show", "bad", "--format", "json").json
    assert (shown["status"], shown["others"][0]["status"]) == ("external", "broken")


def test_a_servers_settings_are_masked(home):
    for command in ("list", "show theirs"):
        for format in ("text", "json"):
            out = home.ok(*command.split(), "--format", format).out
            assert "--token" in out
            assert "canary" not in out


def test_looking_writes_nothing_and_mistakes_are_explained(home):
    assert "Did you mean review" in home.fails("show", "reveiw")
    assert "--raw is for skills" in home.fails("show", "docs", "--raw")
    assert "Did you mean focus" in home.fails("list", "--session", "focuss")


def test_a_terminal_gets_rendered_markdown_with_nothing_hidden(home):
    terminal, other_end = pytest.importorskip("pty").openpty()
    with home.spawn("show", "review", stdout=other_end) as process:
        assert process.wait(timeout=60) == 0
    out = os.read(terminal, 2**16).decode()
    os.close(terminal)
    os.close(other_end)
    assert "<!-- hidden -->" in out
    assert "**" not in out


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("dis", ["disable"]),
        ("disable d", ["deploy", "docs"]),
        ("enable sp", ["spare"]),
        ("list --session f", ["focus"]),
        ("show -f broken.yaml d", []),
    ],
)
def test_bash_completes_commands_and_names(home, line, offered):
    home.write("broken.yaml", "mcp: [")
    script = f"""
        {home.ok("completion", "bash").out}
        COMP_WORDS=(skillmcp {line}) COMP_CWORD={len(line.split())}
        read -r _ _ _ _ function _ < <(complete -p skillmcp)
        $function skillmcp
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env=home.env, cwd=home.path, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")


def test_each_commands_help_has_an_example_whose_options_exist(home):
    overview = home.ok("--help").out
    for name in COMMANDS:
        assert f"\n  {name} " in overview
        usage, _, examples = home.ok(name, "--help").out.partition("Example:\n")
        assert f"skillmcp {name}" in examples
        for example in examples.strip().splitlines():
            words = shlex.split(example.partition(" -- ")[0])
            assert not [word for word in words if word.startswith("--") and word not in usage]
