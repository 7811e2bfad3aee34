"""What holds for every command: arguments are taken as typed, and any failure is a message."""

import os
import subprocess
from unittest import mock

import pytest
from support.needs import needs
from support.rows import MANIFEST

from reconciler.cli.main import invoke

LATIN_1 = b"caf\xe9".decode(errors="surrogateescape")


def finished(process):
    _, error = process.communicate()
    assert "Traceback" not in error
    return process.returncode, error


def test_arguments_are_not_expanded_on_windows(home):
    home.env["V"] = "canary"
    windows = mock.Mock(wraps=os, environ=os.environ)
    windows.name = "nt"
    with (
        mock.patch("click.core.os", windows),
        mock.patch("sys.argv", ["skillmcp", "add", "pg", "-y", "--env", "P=${V}", "--", "srv"]),
        mock.patch.dict(os.environ, home.env, clear=True),
    ):
        assert invoke() == 0
    assert "${V}" in home.read(MANIFEST)


@pytest.mark.parametrize(
    "arguments",
    [
        ("add", "y", "-y", "--", LATIN_1),
        ("disable", "x", "-y", "--project", LATIN_1),
        ("new", "n", "-y", "-d", LATIN_1),
    ],
    ids=["argument", "project", "description"],
)
@needs("POSIX file names")
def test_text_that_is_not_utf_8_is_an_error_and_nothing_is_written(home, arguments):
    (home / LATIN_1).mkdir()
    home.manifest("agents: [dsh, claude]\nmcp: {x: {command: x}}\n")
    before = home.snapshot()
    status, error = finished(home.spawn(*arguments))
    assert (status, "UTF-8" in error) == (1, True), error
    assert home.snapshot() == before


@pytest.mark.parametrize("command", ["apply", "import -", "new n"])
@needs("fork")
def test_a_closed_stdin_is_an_error(home, command):
    home.manifest("mcp: {x: {command: x}}\n")
    status, error = finished(home.spawn(*command.split(), preexec_fn=lambda: os.close(0)))
    assert (status, error.startswith("error:")) == (1, True), error


@needs("a pty")
def test_hanging_up_at_a_question_has_written_nothing(home):
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    home.skill("dotfiles/skills/a")
    before = home.snapshot()
    ours, theirs = os.openpty()
    process = home.spawn("new", "b", "-d", "About b.", stdin=theirs, stderr=subprocess.STDOUT)
    shown = ""
    while "Go ahead?" not in shown:
        shown += process.stdout.read(1) or pytest.fail(shown)
    process.kill()
    process.communicate()
    os.close(ours)
    os.close(theirs)
    assert home.snapshot() == before


@pytest.mark.parametrize(("arguments", "code"), [("plan", "no_manifest"), ("plan --nonsense", "usage")])
def test_with_json_asked_for_an_error_is_json_too(home, arguments, code):
    result = home.run(*arguments.split(), "--format", "json")
    assert (result.status, result.json["code"]) == (1, code)


@pytest.mark.parametrize("text", ["env: {GITHUB_TOKEN=%s}", "headers: {'Authorization: %s'}", "%s: 1", "timeout: %s"])
def test_an_error_does_not_print_a_token_that_was_typed_in_the_wrong_place(home, text):
    token = "ghp_" + "canaryA1b2" * 4
    home.manifest(f"mcp:\n  x:\n    command: x\n    {text % token}\n")
    assert "canary" not in home.fails("plan")
