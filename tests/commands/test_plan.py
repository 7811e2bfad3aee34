"""How `plan` reads: in text, in Markdown, and as the diffs of files."""

import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.needs import needs
from support.parts import assert_has

from reconciler.core.changes import Action, Change, Edit, Report
from reconciler.core.layers import Kind, Label, LayerId, LayerKind
from reconciler.core.masking import printable
from reconciler.core.problems import Code, Problem
from reconciler.render.diff import diff_lines
from reconciler.render.markdown import fenced, markdown_lines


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
        "Cost per request: unknown for 1 server; changes in 1 other place.",
        "Plan: 5 to create. A row counts once for each of its agents.",
    ]
    home.apply()
    home.manifest("agents: [dsh, codex]\nmcp: {a: {command: a}, b: {command: b, enabled: off}}\n")
    text = home.ok("plan").out
    assert_has(text, "state: off in profile web -> on", "codex  put back as it was")
    assert "WARNING" not in home.ok("plan", "--format", "markdown").out


@needs("POSIX file names")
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
