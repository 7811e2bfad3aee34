"""Reading and switching generated skills."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.readers import differing_paths, read_skill
from support.texts import awkward, only_adds_lines, skills

from reconciler.core.problems import Failure
from reconciler.formats.documents import SkillFlags
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, Frontmatter, read_metadata


@given(skills(), st.dictionaries(st.sampled_from([(MODEL_KEY,), (USER_KEY,)]), st.booleans(), min_size=1))
def test_switching_a_skill_and_back_restores_every_byte(text, edits):
    before, document, notes = Frontmatter(text), SkillFlags("SKILL.md", text), {}
    kept = {selector: document.remember(selector) for selector in edits}
    assume(not any(re.search(r"&a\d", spelling or "") for spelling in kept.values()))  # see the refusals
    switched = document.rewrite(edits, notes)
    after = Frontmatter(switched)
    assert after.data == before.data | {key: value for (key,), value in edits.items()}
    assert after.body == before.body
    planned = read_skill(text)
    planned["keys"] |= {key: value for (key,), value in edits.items()}
    assert differing_paths(planned, read_skill(switched)) == set()
    assert any(kept.values()) or before.yaml.root.style == "flow" or only_adds_lines(text, switched)
    document = SkillFlags("SKILL.md", switched)
    assert document.rewrite({selector: document.recall(kept[selector]) for selector in edits}, notes) == text


names = st.sampled_from(["a", "a-1", "true", "null", "yes", "1", "1e3", "0x1f", "e3", "a--b", "A", "nan", "a "])
words = st.sampled_from(["Use", "it", "true", "Null", "-", "1"]) | st.text(st.characters(codec="ascii"), max_size=3)


def check_both_paths(text):
    head = read_metadata(text.encode(), "SKILL.md", "folder")
    try:
        assert head == Frontmatter(text).metadata()
    except Failure as failure:
        assert head.problem == failure.problems[0]._replace(path="SKILL.md")


@given(names, st.lists(words, min_size=1, max_size=4).map(" ".join), st.just("") | awkward, awkward)
def test_the_fast_path_agrees_with_the_parser(name, description, rest, body):
    text = f"---\nname: {name}\ndescription: {description}\n---{rest}\n{body}"
    check_both_paths(text)
    check_both_paths(f"---\nname: a\ndescription: Use {description}\n---\n")


@pytest.mark.parametrize("shape", ["{}a b", "a{} b", "a {} b", "a {}b", "a b{}", "a b {}", "a{}"])
def test_the_fast_path_agrees_with_the_parser_on_each_character(shape):
    for code in range(256):
        check_both_paths(f"---\nname: a\ndescription: {shape.format(chr(code))}\n---\n")


@given(skills(), st.data())
def test_a_damaged_skill_is_read_or_reported_with_its_line(text, data):
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(awkward.map(str.encode) | st.binary(max_size=3))
    content = text[:at].encode() + damage + text[at + data.draw(st.integers(0, 9)) :].encode()
    head = read_metadata(content, "SKILL.md", "folder")
    if head.problem:
        assert 1 <= head.problem.line <= content.count(b"\n") + 1
        assert head.problem.hint
    else:
        assert head.description


HEAD = "---\nname: a\ndescription: About a\n"


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("---\nname: a\ndescription: Use when: x\n---\n", "invalid YAML", 3),
        ("---\nname: 123\ndescription: About a\n---\n", "`name` is missing or is not text", 2),
        ("---\nname: a_b\ndescription: About a\n---\n", "name is not valid", 2),
        (HEAD + "name: b\n---\n", "repeated", 4),
        (HEAD + "userInvocable: false\n---\n", "Use `user-invocable`", 4),
        (HEAD + "user-invocable: y\n---\n", "not a boolean", 4),
        (HEAD + "user-invocable:\n---\n", "not a boolean", 4),
        (HEAD + "...\n", "never ends", 1),
        ("\n" + HEAD + "---\n", "does not start", 1),
    ],
)
def test_a_skill_that_dsh_drops_is_reported_with_its_line(text, cause, line):
    problem = read_metadata(text.encode(), "SKILL.md", "a").problem
    assert cause in str(problem)
    assert problem.line == line


def test_a_flag_that_an_alias_shares_is_refused_with_the_line_in_the_file():
    document = SkillFlags("SKILL.md", HEAD + f"{MODEL_KEY}: &flag true\n{USER_KEY}: *flag\n---\n")
    with pytest.raises(Failure, match="an anchor that an alias shares") as caught:
        document.rewrite({(MODEL_KEY,): False}, {})
    assert caught.value.problems[0].line == 5
    with pytest.raises(Failure, match=r"SKILL\.md:5: `user-invocable` is an alias"):
        document.remember((USER_KEY,))


@pytest.mark.parametrize("keys", ["", f"{MODEL_KEY}: False # mine\n{USER_KEY}: yes\n"])
def test_another_reader_sees_the_flags_that_apply_sets_and_destroy_puts_back(home, keys):
    file = ".dsh/skills/a/SKILL.md"
    home.write(file, f"{HEAD}{keys}metadata: {{{USER_KEY}: true}}\n---\nBody.\n")
    before = read_skill(home.read(file))
    home.manifest("skills: {a: off}\n")
    home.apply()
    after = read_skill(home.read(file))
    assert differing_paths(before, after) == {("keys", MODEL_KEY), ("keys", USER_KEY)}
    assert (after["keys"][MODEL_KEY], after["keys"][USER_KEY]) == (True, False)
    home.ok("destroy", "--yes")
    assert differing_paths(before, read_skill(home.read(file))) == set()


def test_a_flag_may_be_any_spelling_of_the_numbers_one_and_zero():
    head = read_metadata(f"{HEAD}{MODEL_KEY}: 1.0\n{USER_KEY}: 0x0\n---\n".encode(), "SKILL.md", "a")
    assert (head.problem, head.flags) == (None, (False, False))
