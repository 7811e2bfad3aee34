"""enable, disable, add, remove, move, forget, new and edit."""

import difflib
import os

import pytest
from support.rows import MANIFEST, PATCH, declared, repository, row, states

from reconciler.agents.registry import ROSTER
from reconciler.manifest.values import template

BLOCK = """\
# top
sources:
  mine: ./skills  # live

skills:
  mine/*: on  # all

mcp:
  # about a
  a:
    command: srv  # why
# end
"""
STYLES = {
    "block": BLOCK,
    "four spaces": BLOCK.replace("\n    ", "\n      ").replace("\n  ", "\n    "),
    "crlf": BLOCK.replace("\n", "\r\n"),
    "no last newline": BLOCK.rstrip(),
    "flow": "# top\nsources: {mine: ./skills}  # live\nskills: {mine/*: on}  # all\nmcp: {a: {command: srv}}  # why\n",
}
ROUND_TRIPS = [
    ("add b -- srv", "remove b"),
    ("add b --profile web -- srv", "remove b"),
    ("add b --project app --url https://example.com/mcp", "remove b --project app"),
    ("add ./more", "remove more"),
    ("disable a", "enable a"),
    ("disable one --project app", "remove one --project app"),
    ("move a --copy --profile web", "remove a --profile web"),
]


@pytest.fixture
def home(home):
    home.skill("dotfiles/skills/one")
    home.skill("more/two")
    (home / "app").mkdir()
    return home


def start(home, text=BLOCK):
    home.manifest(text)
    home.apply()


def do(home, line):
    command, *arguments = line.split()
    result = home.ok(command, "--yes", *arguments)
    assert home.changes() == []
    return result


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
    home.ok("init")
    do(home, forth)
    do(home, back)
    assert home.read(MANIFEST) == template(ROSTER)


def test_init_refuses_to_replace_a_manifest(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.ok("init")
    assert home.read("skillmcp.yaml") == template(ROSTER)
    assert home.changes() == []
    assert "already" in home.fails("init")


@pytest.mark.parametrize("style", ["block", "four spaces", "crlf"])
def test_an_entry_moves_with_its_comments(home, style):
    start(home, STYLES[style])
    do(home, "move a --project app")
    assert [line.strip() for line in home.read(MANIFEST).partition("~/app:")[2].split("\n")][1:5] == [
        "mcp:",
        "# about a",
        "a:",
        "command: srv  # why",
    ]
    assert (states(home).get("a"), states(home, "--project", "app")["a"]) == ("off", "on")
    do(home, "move a --from project:app")
    assert sorted(home.read(MANIFEST).split()) == sorted(STYLES[style].split())


def test_a_skill_moves_out_of_a_glob_with_its_flags_and_on_again(home):
    (home / "other").mkdir()
    start(home, "sources: {mine: ./skills}\nskills: {mine/*: {model: off}}\n")
    do(home, "move one --project app")
    do(home, "move one --project other")
    assert [states(home, "--project", folder) for folder in (".", "app", "other")] == [{}, {}, {"one": "user only"}]


def test_move_refuses_to_replace_a_definition_or_to_guess(home):
    start(home, "mcp: {a: {command: x}}\nprofiles: {web: {mcp: {a: {command: y}}}}\n")
    assert "already" in home.fails("move", "a", "--profile", "web", "--yes")
    assert "--from" in home.fails("move", "a", "--project", "app", "--yes")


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
    pty = pytest.importorskip("pty")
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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("disable a", "--yes"),
        ("new x -d X.", "--yes"),
        ("disable -y onee", "Did you mean one"),
        ("disable -y a onee", "onee"),
        ("disable -y one --profile web", "only servers"),
        ("disable -y a --model", "no skill a"),
        ("disable -y a --project app --profile web", "more than one layer"),
        ("disable -y a --project absent", "not a folder"),
        ("enable -y mine/absent", "absent"),
        ("enable -y absent/one", "unknown source"),
        ("add -y a -- other", "--overwrite a"),
        ("add -y bad.name -- srv", "cannot name a server"),
        ("add -y b --url ftp://example.com", "HTTP"),
        ("add -y b --url https://example.com -- srv", "either"),
        ("add -y b --header oops --url https://example.com", "NAME: VALUE"),
        ("add -y ./absent", "not a folder"),
        ("add -y ./more@absent", "absent"),
        ("add -y taken -- srv", "not ours"),
        ("remove -y a --project app", "is not in project"),
        ("forget -y taken", "not managed"),
        ("move -y taken --project app", "skillmcp import taken"),
        ("new -y one -d Again.", "exists already"),
        ("new -y Bad/Name -d X.", "name"),
        ("new -y x", "--description"),
        ("new -y theirs -d X.", "not ours"),
        ("new -y --from absent.md", "no such file"),
        ("new -y --from big.md", "1 MB"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    home.write(PATCH, row("taken", command="theirs"))
    home.skill(".dsh/skills/theirs")
    home.write("big.md", "x" * (2**20 + 1))
    start(home)
    assert message in home.fails(*line.split())


def test_flags_are_switched_one_at_a_time(home):
    start(home)
    steps = [("disable one --model", "user only"), ("disable one --user", "off"), ("enable one --model", "model only")]
    for line, state in [*steps, ("enable one", "on"), ("disable one", "off"), ("enable one --user", "user only")]:
        do(home, line)
        assert states(home).get("one", "off") == state, line


def test_a_glob_beats_earlier_switches_in_its_layer(home):
    home.skill(".dsh/skills/other")
    start(home)
    for line in ("disable *", "enable one", "enable o*", "disable *"):
        do(home, line)
    assert set(states(home).values()) == {"off"}
    do(home, "enable *")
    assert states(home) == dict.fromkeys(("a", "one", "other"), "on")


@pytest.mark.parametrize("layer", [("--project", "app"), ("--session", "review"), ("--profile", "web")])
def test_a_layer_option_switches_that_layer_alone(home, layer):
    start(home)
    names = ["a"] if "--profile" in layer else ["a", "one"]
    home.ok("disable", *names, *layer, "--yes")
    assert states(home) == {"a": "on", "one": "on"}
    assert [name for name, state in states(home, *layer).items() if state == "off"] == names[::-1]


@pytest.mark.parametrize("name", ["one", "mine/one"])
def test_a_removed_skill_can_be_enabled_again(home, name):
    start(home)
    do(home, "remove one")
    assert "one" not in states(home)
    do(home, f"enable {name}")
    assert states(home)["one"] == "on"


def test_enable_installs_a_skill_that_only_another_project_has(home):
    start(home, "sources: {mine: ./skills}\nprojects: {~/app: {skills: {mine/one: on}}}\n")
    do(home, "enable one")
    assert states(home) == {"one": "on"}


def test_a_switch_goes_to_the_only_layer_that_has_the_thing(home):
    start(home, "sources: {m: ./skills}\nprojects: {~/app: {skills: {m/one: on}, mcp: {db: {command: db}}}}\n")
    do(home, "disable db one")
    assert "on" not in states(home, "--project", "app").values()
    do(home, "enable db")
    assert states(home, "--project", "app") == {"db": "on"}


def test_a_repository_is_pinned_by_add_and_unpinned_with_its_last_skill(home):
    address = repository(home, "first", "second")
    start(home)
    do(home, f"add {address}@first")
    do(home, "enable second")
    assert states(home).keys() == {"a", "one", "first", "second"}
    assert (home / "dotfiles/skillmcp.lock").exists()
    do(home, "remove first")
    do(home, "remove second")
    assert home.read(MANIFEST) == BLOCK
    assert not (home / "dotfiles/skillmcp.lock").exists()


def test_add_keeps_values_as_typed_and_credentials_out(home):
    home.write("app/server.js", "")
    home.write("dotfiles/db", "")
    words = ["node", "./app/server.js", "./dotfiles/db", "--port", "08", "./new"]
    result = home.ok("add", "x", "-y", "-e", "MODE=a=b", "-e", "PASSED", "-e", "API_KEY=canary", "--", *words)
    home.ok("add", "y", "-y", "--url", "https://example.com", "-H", "Authorization: Bearer ${T}")
    assert declared(home)["mcp"] == {
        "x": {
            "command": "node",
            "args": ["~/app/server.js", "${MANIFEST_DIR}/db", "--port", "08", "./new"],
            "env": {"MODE": "a=b", "PASSED": "${PASSED}", "API_KEY": "${API_KEY}"},
        },
        "y": {"url": "https://example.com", "headers": {"Authorization": "Bearer ${T}"}},
    }
    assert "canary" not in result.text


@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("name", ["server", "skill"])
def test_removing_what_is_not_ours_deletes_it_with_a_backup(home, name, switched):
    home.write(PATCH, row("server", command="precious") + row("other", command="srv"))
    home.skill(".dsh/skills/skill", body="precious\n")
    start(home, "version: 1\n")
    if switched:
        do(home, f"disable {name}")
    assert "adopted, then deleted" in do(home, f"remove {name}").out
    assert states(home).keys() == {"server", "skill", "other"} - {name}
    backups = [path for path in (home / ".local/state/skillmcp/backups").rglob("*") if path.is_file()]
    assert any(b"precious" in path.read_bytes() for path in backups)
    assert home.read(MANIFEST) == "version: 1\n"


@pytest.mark.parametrize("name", ["a", "one"])
def test_forget_leaves_the_thing_in_place_for_good(home, name):
    start(home)
    do(home, f"forget {name}")
    home.ok("destroy", "--yes")
    assert states(home) == {name: "on"}


def test_a_name_of_both_kinds_needs_a_flag(home):
    start(home, BLOCK.replace("  a:", "  one:"))
    assert "--skill or --server" in home.fails("disable", "one", "--yes")
    do(home, "disable one --server")
    assert declared(home)["mcp"]["one"]["enabled"] == "off"


@pytest.mark.parametrize(
    ("text", "name", "kept"),
    [
        ("---\ntitle: My Notes\nlicense: 'MIT'  # sic\n---\nUse it: now.\n", "my-notes", "license: 'MIT'  # sic\n"),
        ("```\n# no\n```\r\n# Ship It!\r\n\r\nShips.  \r\n", "ship-it", "# Ship It!\r\n\r\nShips.  \r\n"),
        ("---\nname: kept\ndescription: >\n  Folded.\n---\nBody", "kept", "description: >\n  Folded.\n---\nBody"),
    ],
)
def test_new_from_a_file_finds_a_name_and_keeps_the_rest(home, text, name, kept):
    home.write("notes.md", text)
    do(home, "new --from notes.md")
    assert kept in home.read(f"dotfiles/skills/{name}/SKILL.md")
    assert states(home) == {name: "on"}


def test_a_new_skill_for_one_project_stays_there(home):
    start(home)
    home.ok("new", "x", "-d", "Use when: needed", "--body", "Do it.", "--project", "app", "--yes")
    assert ("x" in states(home), states(home, "--project", "app")["x"]) == (False, "on")


def editor(home, script):
    path = home.write("editor", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    home.env["EDITOR"] = str(path)


def test_edit_opens_the_source_and_its_copy_follows(home):
    start(home, "sources: {mine: ./skills}\nskills: {mine/one: {model: off}}\n")
    editor(home, 'echo Mine. >> "$1"')
    do(home, "edit one")
    assert all(home.read(f"{root}/skills/one/SKILL.md").endswith("Mine.\n") for root in ("dotfiles", ".dsh"))
    editor(home, 'echo broken > "$1"')
    result = home.run("edit", "one", "--yes")
    assert (result.status, "would drop" in result.err) == (1, True)


@pytest.mark.parametrize("key", ["r/pinned", "r/*"])
def test_edit_forks_a_pinned_skill_and_keeps_its_flags(home, key):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  {key}: {{model: off}}  # why\n")
    editor(home, 'echo Mine. >> "$1"')
    do(home, "edit pinned")
    assert all(home.read(f"{root}/skills/pinned/SKILL.md").endswith("Mine.\n") for root in ("dotfiles", ".dsh"))
    assert states(home) == {"pinned": "user only"}
    assert "# why" in home.read(MANIFEST)


@pytest.mark.parametrize("script", ['echo Mine. >> "$1"; exit 3', 'echo Mine. > "$1"'])
def test_a_failed_edit_forks_nothing_and_loses_no_text(home, script):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  r/*: on\n")
    editor(home, script)
    assert "Mine." in home.read(home.fails("edit", "pinned", "--yes").partition("Your text is in ")[2].split()[0])
    home.env["EDITOR"] = "no-such-editor"
    assert "EDITOR" in home.fails("edit", "pinned", "--yes")


def test_edit_of_a_server_opens_the_manifest(home):
    start(home)
    editor(home, 'sed s/srv/new/ "$1" > "$1.new" && mv "$1.new" "$1"')
    do(home, "edit a")
    assert "command: new" in home.read(PATCH)
    editor(home, 'echo "oops: 1" >> "$1"')
    assert "skillmcp.yaml:13" in home.fails("edit", "a", "--yes")
    assert "oops" in home.read(".local/state/skillmcp/unsaved/skillmcp.yaml")


def test_a_fork_keeps_a_switch_by_bare_name(home):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  r/*: on\n  pinned: {{model: off}}\n")
    editor(home, "true")
    do(home, "edit pinned")
    assert states(home) == {"pinned": "user only"}
