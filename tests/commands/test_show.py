"""`show`."""

import os

import pytest
from support.listing import furnish
from support.needs import require
from support.parts import assert_has
from support.rows import MANIFEST


def test_show_gives_a_skills_files_command_body_and_deciding_line(home):
    furnish(home)
    out = " ".join(home.ok("show", "review").out.split())
    assert_has(out, "command /review", "SKILL.md, notes/a.md", "skillmcp.yaml:3)", "# Steps")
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
    furnish(home)
    shown = home.ok("show", *arguments.split(), "--format", "json").json
    assert [(one["value"], one["layer"], one["line"]) for one in shown["decided_by"]] == decided


def test_show_prefers_the_copy_that_loads(home):
    furnish(home)
    home.skill(".agents/skills/bad")
    shown = home.ok("show", "bad", "--format", "json").json
    assert (shown["status"], shown["others"][0]["status"]) == ("external", "broken")


def test_looking_writes_nothing_and_mistakes_are_explained(home):
    furnish(home)
    assert "Did you mean review" in home.fails("show", "reveiw")
    assert "--raw is for skills" in home.fails("show", "docs", "--raw")
    assert "Did you mean focus" in home.fails("list", "--session", "focuss")


def test_a_terminal_gets_rendered_markdown_with_nothing_hidden(home):
    furnish(home)
    terminal, other_end = pytest.importorskip("pty", reason="needs a pty").openpty()
    with home.spawn("show", "review", stdout=other_end) as process:
        assert process.wait(timeout=60) == 0
    out = os.read(terminal, 2**16).decode()
    os.close(terminal)
    os.close(other_end)
    assert "<!-- hidden -->" in out
    assert "**" not in out


@pytest.mark.parametrize("name", ["x", "a"])
def test_show_names_the_condition_that_does_not_hold(home, name):
    home.skill("dotfiles/skills/a")
    when = "when: {env: WORK}"
    home.manifest(
        f"sources: {{mine: ./skills}}\nskills: {{mine/a: {{{when}}}}}\nmcp: {{x: {{command: cat, {when}}}}}\n"
    )
    assert "WORK is not set" in home.ok("show", name).out
    home.env["WORK"] = "1"
    assert home.ok("show", name, "--format", "json").json["notes"] == []


def test_show_says_where_a_server_that_is_hidden_here_is_defined(home):
    (home / "api").mkdir()
    home.manifest("projects:\n  ~/api:\n    mcp:\n      db: {command: cat}\n")
    home.apply()
    assert f"defined by `db` in layer project:~/api ({home / MANIFEST}:4)" in home.ok("show", "db").out
    assert "does not reach" not in home.ok("show", "db", "--project", "api").out


def reasons(home, name):
    agents = home.ok("show", name, "--format", "json").json["agents"]
    return {one["agent"]: " ".join(reason["message"] for reason in one["reasons"]) for one in agents}


SKILL = "---\nname: a\ndescription: About a.\n---\n"
MINE = "sources: {mine: ./skills}\nskills: {mine/a: %s}"


@pytest.mark.parametrize(
    ("files", "rules", "of_dsh", "of_codex"),
    [
        ({".codex/skills/a/SKILL.md": SKILL}, "", "only in codex (~/.codex/skills)", ""),
        ({".claude/skills/a/SKILL.md": SKILL}, "", "only in claude", "only in claude"),
        ({"dotfiles/skills/a/SKILL.md": SKILL}, MINE % "{agents: [codex]}", "narrowed by `agents` to codex", ""),
        ({"dotfiles/skills/a/SKILL.md": SKILL}, MINE % "off", "(line 3) switches it off", "switches it off"),
        ({".agents/skills/a/skill.md": SKILL}, "", "Rename it to SKILL.md", "Rename it to SKILL.md"),
        ({"dotfiles/skills/a/skill.md": SKILL}, "sources: {mine: ./skills}", "named skill.md", "named skill.md"),
        ({".agents/skills/team/a/SKILL.md": SKILL}, "", "nested too deep: 2 folders down", ""),
        ({".agents/skills/a.md": SKILL}, "", "", "loads no single files"),
        ({".agents/skills/a/SKILL.md": SKILL.replace("---\n", "---\nuserInvocable: no\n", 1)}, "", "not supported", ""),
        (
            {"dotfiles/skills/a/SKILL.md": SKILL.replace("---\n", "---\nuserInvocable: no\n", 1)},
            MINE % "on",
            "not supported",
            "",
        ),
        (
            {".codex/config.toml": '[mcp_servers.a]\ncommand = "a"\nenabled = false\n'},
            "",
            "only in",
            "a setting of Codex",
        ),
        ({}, "mcp: {a: {command: a, agents: [dsh]}}", "", "Add codex to that list"),
    ],
)
def test_show_says_why_each_agent_lacks_it(home, files, rules, of_dsh, of_codex):
    for path, text in files.items():
        if path.endswith("skill.md"):
            require("POSIX file names")
        home.write(path, text)
    home.manifest(f"agents: [dsh, codex]\n{rules}\n")
    home.apply()
    said = reasons(home, "a")
    for agent, expected in (("dsh", of_dsh), ("codex", of_codex)):
        assert expected in said[agent] if expected else not said[agent]


@pytest.mark.parametrize(("length", "is_paged"), [(1, False), (60, True)])
def test_a_long_text_is_paged_and_the_state_stays_on_the_screen(home, length, is_paged):
    home.skill(".dsh/skills/a", body="Step.\n\n" * length)
    home.manifest("version: 1")
    home.write("pager", f"#!/bin/sh\ncat > '{home.path}/paged'\n").chmod(0o755)
    home.env |= {"PAGER": str(home / "pager"), "TERM": "xterm"}
    terminal, other_end = pytest.importorskip("pty", reason="needs a pty").openpty()
    pytest.importorskip("termios").tcsetwinsize(other_end, (24, 80))
    with home.spawn("show", "a", stdin=other_end, stdout=other_end) as process:
        assert process.wait(timeout=60) == 0
    out = os.read(terminal, 2**16).decode()
    os.close(terminal)
    os.close(other_end)
    assert "on, external" in out.splitlines()[1]
    assert ("Step." not in out) == (home / "paged").exists() == is_paged
    assert not is_paged or home.read("paged").count("Step.") == length


def test_a_group_that_keeps_a_server_from_an_agent_is_named(home):
    home.manifest("agents: [claude, codex]\nmcp: {echo: {command: x}}\ngroups: {g: {mcp: [echo], agents: [codex]}}\n")
    home.apply()
    said = " ".join(home.ok("show", "echo").out.split())
    assert "`groups.g` in layer global (line 3) switches it off, since its `agents` are codex" in said
