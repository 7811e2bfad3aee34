"""`new`."""

import pytest
from support.editing import do, lay_out, refusal, start
from support.rows import states


@pytest.mark.parametrize(
    ("text", "name", "kept"),
    [
        ("---\ntitle: My Notes\nlicense: 'MIT'  # sic\n---\nUse it: now.\n", "my-notes", "license: 'MIT'  # sic\n"),
        ("```\n# no\n```\r\n# Ship It!\r\n\r\nShips.  \r\n", "ship-it", "# Ship It!\r\n\r\nShips.  \r\n"),
        ("---\nname: kept\ndescription: >\n  Folded.\n---\nBody", "kept", "description: >\n  Folded.\n---\nBody"),
    ],
)
def test_new_from_a_file_finds_a_name_and_keeps_the_rest(home, text, name, kept):
    lay_out(home)
    home.write("notes.md", text)
    do(home, "new --from notes.md")
    assert kept in home.read(f"dotfiles/skills/{name}/SKILL.md")
    assert states(home) == {name: "on"}


def test_a_new_skill_for_one_project_stays_there(home):
    start(home)
    home.ok("new", "x", "-d", "Use when: needed", "--body", "Do it.", "--project", "app", "--yes")
    assert ("x" in states(home), states(home, "--project", "app")["x"]) == (False, "on")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("new x -d X.", "--yes"),
        ("new -y one -d Again.", "exists already"),
        ("new -y Bad/Name -d X.", "name"),
        ("new -y x", "--description"),
        ("new -y theirs -d X.", "not ours"),
        ("new -y --from absent.md", "no such file"),
        ("new -y --from big.md", "1 MB"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    home.write("big.md", "x" * (2**20 + 1))
    assert message in refusal(home, line)
