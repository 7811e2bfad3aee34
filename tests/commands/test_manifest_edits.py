"""What all commands that edit the manifest share: its layout is kept, and they ask before they write."""

import difflib
import os

import pytest
from support.editing import BLOCK, STYLES, do, lay_out, start
from support.rows import MANIFEST, repository

from reconciler.agents.registry import ROSTER
from reconciler.manifest.values import template

ROUND_TRIPS = [
    ("add b -- srv", "remove b"),
    ("add b --profile web -- srv", "remove b"),
    ("add b --project app --url https://example.com/mcp", "remove b --project app"),
    ("add ./more", "remove more"),
    ("disable a", "enable a"),
    ("disable one --project app", "remove one --project app"),
    ("move a --copy --profile web", "remove a --profile web"),
]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("forth", "back"), ROUND_TRIPS)
def test_a_change_only_adds_text_and_its_reverse_restores_every_byte(home, style, forth, back):
    start(home, STYLES[style])
    do(home, forth)
    text = home.read(MANIFEST)
    edits = {tag for tag, *_ in difflib.SequenceMatcher(None, STYLES[style], text, autojunk=False).get_opcodes()}
    assert edits == {"equal", "insert"}
    assert text.count("\r\n") == (text.count("\n") if style == "crlf" else 0)
    do(home, back)
    assert home.read(MANIFEST) == STYLES[style]


@pytest.mark.parametrize(("forth", "back"), ROUND_TRIPS[:4])
def test_the_template_keeps_its_sections_and_comments(home, forth, back):
    lay_out(home)
    home.ok("init")
    do(home, forth)
    do(home, back)
    assert home.read(MANIFEST) == template(ROSTER)


@pytest.mark.parametrize(
    "line",
    [
        "disable a",
        "disable one",
        "disable o* --project app",
        "add b -- srv",
        "add ./more",
        "remove a",
        "remove one",
        "forget a",
        "move a --profile web",
        "new fresh -d Fresh.",
    ],
)
def test_yes_covers_only_the_commands_own_change(home, line):
    start(home, BLOCK.replace("# end", "  gone: {command: srv}"))
    home.skill("dotfiles/skills/pending")
    home.manifest(BLOCK.replace("# end", "  later: {command: srv}"))
    pending = home.changes()
    assert len(pending) == 3
    command, *arguments = line.split()
    home.ok(command, "--yes", *arguments)
    assert home.changes() == pending


@pytest.mark.parametrize("line", ["disable a", "add b -- srv", "remove a", "move a --profile web", "new x -d X."])
def test_no_apply_changes_only_the_dotfiles(home, line):
    start(home)
    before = home.snapshot()
    command, *arguments = line.split()
    home.ok(command, "--no-apply", *arguments)
    after = home.snapshot()
    assert {path.partition("/")[0] for path in {*before, *after} if before.get(path) != after.get(path)} == {"dotfiles"}
    assert home.changes()


def answer(home, arguments, reply):
    pty = pytest.importorskip("pty", reason="needs a pty")
    terminal, other_end = pty.openpty()
    with home.spawn(*arguments, stdin=other_end) as process:
        os.write(terminal, reply)
        _, err = process.communicate(timeout=60)
    os.close(terminal)
    os.close(other_end)
    assert "Go ahead?" in err
    return process.returncode


@pytest.mark.parametrize(
    ("line", "reply"),
    [("disable a", b"n\n"), ("new x -d X.", b"\x04"), ("import loose", b"\n"), ("edit pinned", b"n\n")],
)
def test_a_declined_command_changes_nothing_and_an_accepted_one_goes_ahead(home, line, reply):
    start(home, f"sources: {{r: '{repository(home, 'pinned')}'}}\nskills: {{r/*: on}}\nmcp: {{a: {{command: x}}}}\n")
    home.skill(".claude/skills/loose")
    home.env["EDITOR"] = "true"
    before = home.snapshot()
    assert answer(home, line.split(), reply) == 1
    assert home.snapshot() == before
    assert answer(home, line.split(), b"y\n") == 0
    assert home.snapshot()[MANIFEST] != before[MANIFEST]
