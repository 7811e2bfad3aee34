"""What a plan folds, what it never does, and one entry for a server in many agents."""

import pytest
from support.git_server import GitServer
from support.git_sources import declare
from support.needs import needs

NAMES = [f"skill-{number}" for number in range(8)]
LINKED = "agents: [dsh, claude]\nsources: {mine: ./skills}\nskills: {mine/*: on}\n"


@pytest.fixture
def many(home):
    for name in NAMES:
        home.skill(f"dotfiles/skills/{name}")
    home.manifest(LINKED)
    return home


def names_in(text):
    return [name for name in NAMES if f"skill {name} " in text or f"skill {name}\n" in text]


@needs("links to folders")
def test_like_changes_fold_only_in_text_and_can_be_unfolded(many):
    out = many.ok("plan", "--out", "plan.json").out
    assert "+ 8 skills  dsh, claude  link to ~/dotfiles/skills/*: skill-0, skill-1 and 6 more" in out
    assert "--unfold" in out
    assert names_in(many.ok("plan", "--unfold").out) == NAMES
    assert len(many.changes()) == many.read("plan.json").count('"create"') == 16
    assert names_in(many.ok("apply", "plan.json", "--yes", "--unfold").out) == NAMES


def test_deletions_are_never_folded(many):
    many.apply()
    assert names_in(many.ok("disable", "mine/*", "--yes").out) == NAMES


@pytest.mark.parametrize("options", [[], ["--overwrite", "*"]], ids=["conflicts", "overwritten"])
def test_what_is_in_the_way_is_never_folded(many, options):
    for name in NAMES:
        many.skill(f".dsh/skills/{name}", body="Theirs.\n")
    assert names_in(many.run("plan", *options).out) == NAMES


def test_commands_are_never_folded_or_cut(home):
    servers = "".join(
        f"  {name}: {{command: run, args: [{'word, ' * 30}end], env: {{K: '${{K}}'}}}}\n" for name in NAMES
    )
    home.manifest(f"secrets: {{K: {{command: [pass, show, k]}}}}\nmcp:\n{servers}")
    home.env["COLUMNS"] = "80"
    out = home.ok("plan").out
    assert " ".join(out.split()).count(f"run {'word ' * 30}end") == out.count("secrets.K: pass show k") == 8
    assert max(map(len, out.splitlines())) <= 80


def test_facts_about_a_third_partys_skills_are_never_folded(home, tmp_path):
    text = "---\nname: {}\ndescription: About it.\nallowed-tools: Bash\n---\n"
    with GitServer(tmp_path / "git") as server:
        declare(home, server.repository("acme/tools", {f"{one}/SKILL.md": text.format(one) for one in NAMES}).url)
        assert home.ok("plan").out.count("pre-approves tools: Bash") == 8


def test_a_server_is_one_entry_whatever_its_forms(home):
    agents = "agents: [dsh, claude, codex, cursor, gemini]"
    home.manifest(f"{agents}\nmcp: {{a.b: {{url: 'https://example.com/sse', transport: sse}}}}")
    out = home.ok("plan").out
    assert out.count("example.com") == out.count("transport: sse") == 1
    assert "dsh: runs as a-b; through the bridge: it has no SSE" in out
    assert home.ok("plan", "--format", "markdown").out.count("| create |") == 1


def test_a_setting_that_only_some_agents_get_names_them(home):
    home.manifest("agents: [dsh, claude]\nmcp: {a: {command: a}, '*': {tools: {rm: off}, agents: [dsh]}}")
    assert "tools: rm off  (in dsh)" in home.ok("plan").out
    home.manifest("agents: [dsh, claude]\nmcp: {a: {command: a, tools: {rm: off}}}")
    assert "tools: rm off\n" in home.ok("plan").out
