"""validate, diff, how a plan reads in text and Markdown, and saved plans."""

import json
import re
import shlex
import shutil
from html.parser import HTMLParser

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.git_server import GitServer, skill
from support.home import ROOT

from reconciler.core.changes import Action, Change, Edit, Report
from reconciler.core.layers import Kind, Label, LayerId, LayerKind
from reconciler.core.masking import printable
from reconciler.core.problems import Code, Problem
from reconciler.render.diff import diff_lines
from reconciler.render.markdown import fenced, markdown_lines

MANIFEST, LOCK = "dotfiles/skillmcp.yaml", "dotfiles/skillmcp.lock"


@pytest.fixture
def pinned(home, tmp_path):
    """An applied manifest with a git source. Yields the source's repository."""
    with GitServer(tmp_path / "git") as git:
        repository = git.repository("acme/tools", {"pdf/SKILL.md": skill("pdf")})
        repository.server = git
        home.env["SKILLMCP_GITHUB_URL"] = git.url
        home.manifest("sources:\n  tools: acme/tools\nskills:\n  tools/pdf: on\n")
        home.apply()
        yield repository


def commit(home, text=None):
    if text:
        home.manifest(text)
    home.git("dotfiles", "init")
    home.git("dotfiles", "add", ".")
    home.git("dotfiles", "commit", "--allow-empty", "-m", "Change")
    return home.git("dotfiles", "rev-parse", "HEAD").strip()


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
    places = [error.removeprefix(f"{home.path}/").partition(": ")[0] for error in result.json["errors"]]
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
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    staged = [name for name in (MANIFEST, LOCK, "not-skillmcp.yaml") if re.search(hook["files"], name)]
    program, *command = shlex.split(hook["entry"])
    assert (program, staged) == ("skillmcp", [MANIFEST, LOCK])
    home.ok(*command, *staged)
    home.write(path, home.read(path).replace(old, new))
    assert said in home.fails(*command, path)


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


class Page(HTMLParser):
    """Markdown as a parser with GitHub's tables renders it: its tags, and the text inside and outside code."""

    def __init__(self, lines):
        super().__init__()
        self.tags, self.code, self.prose, self.inside = [], [], "", False
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render("\n".join(lines) + "\n"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.inside = tag == "code"
        self.code += [""] * self.inside

    def handle_endtag(self, tag):
        self.inside = False

    def handle_data(self, data):
        if self.inside:
            self.code[-1] += data
        else:
            self.prose += data


PIECES = [
    "`",
    "```",
    "|",
    "\\",
    "<b>",
    "</code>",
    "<!--",
    "&amp;",
    "[a](b)",
    "*",
    "_",
    "~~",
    "\n",
    "\r",
    " ",
    "\x1b[2J",
    "@a",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_outside_text_stays_text_in_markdown(text):
    def page(text):
        change = Change(
            Action.CREATE,
            Label("dsh", LayerId(LayerKind.PROJECT, text), Kind.SERVER, text),
            "/a",
            text,
            None,
            {"command": text},
        )
        diff = [re.sub("\x1b\\[\\d+m", "", line) for line in diff_lines([Edit(text, None, b"```\n")])]
        return Page([*markdown_lines(Report([change], [Problem(Code.USAGE, text)])), *fenced(diff)])

    hostile, plain = page(text), page("x")
    assert (hostile.tags, hostile.prose) == (plain.tags, plain.prose)
    assert hostile.code.count(printable(text)) >= 3


def test_escapes_in_a_skill_never_reach_the_terminal(home):
    home.env["FORCE_COLOR"] = "1"
    home.write("dotfiles/skills/one/SKILL.md", '---\nname: one\ndescription: "a\\e[2J\\e]0;b\\a"\n---\n\x1b[2J\n')
    home.write("dotfiles/skills/one/\x1b[2J.md", "")
    home.manifest('sources: {m: ./skills}\nskills: {m/one: {model: off}}\nmcp: {x: {command: "\\e[2J"}}\n')
    for command in (
        ["plan", "--diff"],
        ["plan", "--format", "markdown"],
        ["apply", "--yes"],
        ["list"],
        ["show", "one"],
    ):
        text = home.ok(*command).text
        assert r"\x1b[2J" in text or r"\u001b[2J" in text
        assert not re.search("\x1b(?!\\[\\d+m)|\x07", text)


def test_a_plan_speaks_of_switches_as_the_manifest_does(home):
    (home / "api").mkdir()
    home.manifest("""
        agents: [dsh, codex]
        mcp: {a: {command: a}, b: {command: b, enabled: off}}
        profiles: {web: {mcp: {a: off, b: on}}}
        projects: {~/api: {mcp: {a: {enabled: off, agents: [codex]}}}}
    """)
    assert home.ok("plan").out.splitlines() == [
        "global",
        "  + mcp   a  dsh    a  (off in profile web)",
        "  + mcp   a  codex  a",
        "  + mcp   b  dsh    b  (on only in profile web)",
        "  + mcp   b  codex  b  (off)",
        "",
        "project ~/api",
        "  + mcp   a  codex  off",
        "",
        "Plan: 5 to create.",
    ]
    home.apply()
    home.manifest("agents: [dsh, codex]\nmcp: {a: {command: a}, b: {command: b, enabled: off}}\n")
    text = home.ok("plan").out
    assert all(part in text for part in ("state: off in profile web -> on", "codex  put back as it was"))
    assert "WARNING" not in home.ok("plan", "--format", "markdown").out


LINES = st.lists(st.sampled_from(["a", "b", "c", ""]), max_size=12)


@given(LINES, LINES, st.integers(0, 3))
def test_a_files_diff_turns_the_old_text_into_the_new(old, new, context):
    sides = ("".join(f"{line}\n" for line in side).encode() for side in (old, new))
    rebuilt, position = [], 0
    for line in [re.sub("\x1b\\[\\d+m", "", line) for line in diff_lines([Edit("f", *sides)], context=context)][2:]:
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            rebuilt, position = rebuilt + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        rebuilt += [line[1:]] if line[0] != "-" else []
    assert rebuilt + old[position:] == new


@pytest.fixture
def saved(home, pinned):
    """A saved plan that adds `new`, beside a managed server, `kept`, that it leaves alone."""
    text = f"agents: [dsh, claude]\n{home.read(MANIFEST)}mcp:\n  kept: {{command: kept-command}}\n"
    home.manifest(text)
    home.apply()
    home.manifest(text + "  new: {command: new}\n")
    home.ok("plan", "--out", "plan.json")
    return home / "plan.json"


def test_a_saved_plan_applies_once_from_any_folder(home, saved):
    del home.env["SKILLMCP_MANIFEST"]
    home.cwd = home / "tmp"
    assert "Applied: 2 created." in home.ok("apply", saved, "--yes").out
    assert "out of date" in home.fails("apply", saved, "--yes")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (MANIFEST, "command: new", "command: other"),
        (".dsh/cordis.patch.yml", "kept-command", "edited"),
        (".claude.json", '"kept"', '"renamed"'),
        (".claude.json", '"mcpServers": {', '"mcpServers": {"new": {"command": "theirs"},'),
        (".dsh/skills/pdf/SKILL.md", "Body", "Edited"),
    ],
)
def test_a_saved_plan_is_refused_after_what_it_covers_has_changed(home, saved, path, old, new):
    home.write(path, home.read(path).replace(old, new))
    assert "out of date" in home.fails("apply", saved, "--yes")


def test_a_saved_plan_is_refused_after_a_pin_has_moved(home, pinned, saved):
    pinned.commit({"README.md": "The skill itself is the same."})
    home.ok("update", "--yes")
    assert "out of date" in home.fails("apply", saved, "--yes")


def test_a_saved_plan_never_installs_a_commit_that_it_did_not_show(home, pinned):
    (home / LOCK).unlink()
    shutil.rmtree(home / ".cache")
    home.ok("plan", "--out", "plan.json")
    pinned.commit({"pdf/SKILL.md": skill("pdf", "Unreviewed.")})
    home.run("apply", "plan.json", "--yes")
    assert "Unreviewed" not in home.read(".dsh/skills/pdf/SKILL.md")


def test_an_agents_rewrite_of_unrelated_keys_does_not_count(home, saved):
    state = json.loads(home.read(".claude.json")) | {"numStartups": 7}
    state["mcpServers"]["theirs"] = {"command": "theirs"}
    home.write(".claude.json", json.dumps(state, sort_keys=True))
    home.write(
        ".dsh/cordis.patch.yml", "# Rewritten\n- id: other\n  disabled: true\n" + home.read(".dsh/cordis.patch.yml")
    )
    home.ok("apply", saved, "--yes")
    state = json.loads(home.read(".claude.json"))
    assert (state["numStartups"], sorted(state["mcpServers"])) == (7, ["kept", "new", "theirs"])


@pytest.mark.parametrize("content", ["", "{}", "[1]", "version: 1\n", '{"digest": '])
def test_a_file_that_is_not_a_saved_plan_is_refused(home, content):
    home.manifest("mcp: {a: {command: a}}\n")
    assert "plan.json" in home.fails("apply", home.write("plan.json", content), "--yes")
