"""Choosing from a large source: `show SOURCE`, `add` with several skills, and the list on a terminal."""

import os
import select

import pytest
import yaml
from support import git_sources
from support.git_server import skill
from support.needs import require

server = git_sources.server
NAMES = [f"skill-{letter}" for letter in "abcdefghijkl"] + ["zebra"]


@pytest.fixture
def large(home, server):
    files = {f"skills/{name}/SKILL.md": skill(name) for name in NAMES}
    files |= {"skills/zebra/data.txt": "x" * 5000, "skills/bad/SKILL.md": "---\nname: bad\n---\n"}
    files["skills/skill-a/SKILL.md"] = '---\nname: skill-a\ndescription: "Clears \\e[2J the screen"\n---\n'
    home.manifest("version: 1\n")
    return server.repository("acme/tools", files)


def rules(home):
    return list(yaml.safe_load(home.read("dotfiles/skillmcp.yaml")).get("skills", ()))


def test_show_lists_an_address_with_descriptions_and_sizes(home, large):
    before = home.snapshot()
    lines = [" ".join(line.split()) for line in home.ok("show", "acme/tools").out.splitlines()]
    assert lines[0].endswith("has 14 skills.")
    assert "zebra 2 5.1 kB About zebra." in lines
    assert lines[2].startswith("bad 1 18 B (broken: `description`")
    assert "\x1b" not in "".join(lines)
    zebra = home.ok("show", "acme/tools", "--format", "json").json["skills"][-1]
    assert (zebra["size"], zebra["add"]) == (5000 + len(skill("zebra")), "skillmcp add acme/tools@zebra")
    assert home.snapshot() == before


def test_show_lists_a_source_at_its_pin(home, large):
    home.ok("add", "acme/tools@zebra", "--yes")
    large.commit({"skills/newer/SKILL.md": skill("newer")})
    skills = home.ok("show", "tools", "--format", "json").json["skills"]
    assert [one["name"] for one in skills] == ["bad", *NAMES]
    assert [one["name"] for one in skills if one["in_manifest"]] == ["zebra"]


@pytest.mark.parametrize("source", ["./library", "builtin"])
def test_show_lists_other_kinds_of_source(home, source):
    home.manifest("version: 1\n")
    home.skill("library/a")
    home.skill("library/b")
    assert "has 2 skills" in home.ok("show", source).out


@pytest.mark.parametrize(
    "words", ["acme/tools@zebra @skill-b", "acme/tools @zebra @skill-b", "acme/tools@zebra acme/tools@skill-b"]
)
def test_add_takes_several_skills(home, large, words):
    home.ok("add", *words.split(), "--yes")
    assert rules(home) == ["tools/zebra", "tools/skill-b"]
    assert sorted(path.name for path in (home / ".dsh/skills").iterdir()) == ["skill-b", "zebra"]


def test_one_wrong_name_adds_nothing(home, large):
    assert "Did you mean zebra" in home.fails("add", "acme/tools@skill-a", "@zebr", "--yes")


def on_a_terminal(home, arguments, dialogue):
    """Type each answer once its cue has appeared. Returns the exit status."""
    require("a pty")
    master, slave = os.openpty()
    home.env |= {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    with home.spawn(*arguments, stdin=slave, stdout=slave, stderr=slave) as process:
        try:
            for cue, answer in dialogue:
                seen = b""
                while cue.encode() not in seen:
                    assert select.select([master], [], [], 60)[0], seen
                    seen += os.read(master, 65536)
                assert b"\x1b[2J the" not in seen
                os.write(master, answer.encode())
            while process.poll() is None:
                if select.select([master], [], [], 0.05)[0]:
                    os.read(master, 65536)
        finally:
            process.kill()
            os.close(master)
            os.close(slave)
    return process.returncode


@pytest.mark.parametrize(
    ("keys", "chosen"), [("zeb \x7f\x7f\x7fll-k \r", ["tools/skill-k", "tools/zebra"]), (" \r", ["tools/*"])]
)
def test_a_terminal_offers_a_list_that_can_be_searched(home, large, keys, chosen):
    assert on_a_terminal(home, ["add", "acme/tools"], [("zebra", keys), ("Go ahead?", "y\n")]) == 0
    assert rules(home) == chosen


def test_leaving_the_list_writes_nothing(home, large):
    before = home.snapshot()
    assert on_a_terminal(home, ["add", "acme/tools"], [("zebra", "\x03")]) == 1
    assert home.snapshot() == before


def test_with_yes_there_is_no_list(home, large):
    assert on_a_terminal(home, ["add", "acme/tools", "--yes"], []) == 0
    assert rules(home) == ["tools/*"]


def test_update_check_says_whether_a_pin_could_move(home, large):
    home.ok("add", "acme/tools@zebra", "--yes")
    home.ok("update", "--check")
    large.commit({"skills/zebra/data.txt": "new"})
    home.write(".dsh/skills/zebra/data.txt", "a hand edit is no matter here")
    before = home.snapshot()
    result = home.run("update", "--check", "--yes", "--format", "json")
    assert (result.status, [change["name"] for change in result.json["changes"]]) == (2, ["tools"])
    assert home.snapshot() == before


def test_an_odd_name_neither_holds_back_an_update_nor_unsettles_the_lock(home, server):
    repository = server.repository("acme/odd", {"notes/SKILL.md": skill("Release Notes")})
    home.manifest("agents: [codex]\n")
    home.ok("add", "acme/odd@Release Notes", "--yes")
    repository.commit({"notes/SKILL.md": skill("Release Notes", "Newer.\n")})
    home.ok("update", "--yes")
    assert home.read(".codex/skills/release-notes/SKILL.md").endswith("Newer.\n")
    assert home.ok("validate").err == ""
    home.ok("plan", "--check", "--locked", "--offline")
