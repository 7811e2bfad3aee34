"""Edits to generated JSON and TOML."""

import json
import re
from collections import ChainMap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.readers import differing_paths, read_json, read_jsonc, read_toml
from support.texts import awkward, json_configs, keys, only_adds_lines, tables, toml_configs

from reconciler.core.problems import Failure
from reconciler.formats.documents import JSON, TOML, Settings, Syntax
from reconciler.formats.tree import ITEM

JSONC = Syntax(comments=True, trailing_commas=True)
any_json = json_configs() | json_configs(comments=True) | json_configs(comments=True, trailing_commas=True)
entries = tables.map(lambda table: {"command": "run"} | table)


def edit(syntax, text, edits, notes=None):
    return Settings("config", text, syntax).rewrite(edits, {} if notes is None else notes)


def comments(text):
    return re.findall(r"note\d+\.", text)


def check_servers(data, edits, result):
    """The result holds the data with these servers set or removed, and differs in nothing else."""
    servers = {name: entry for name, entry in (data.get("servers", {}) | edits).items() if entry is not None}
    assert differing_paths(data | {"servers": servers}, {"servers": {}} | result) == set()


@given(any_json, entries, entries, st.permutations([("servers", "x"), ("servers", "y"), ("off", ITEM, "x")]))
def test_json_add_update_and_remove_restores_every_byte(config, first, second, order):
    (text, data), notes = config, {}
    assert Settings("config", text, JSONC).parsed.data == data
    added = edit(JSONC, text, {("servers", "x"): first}, notes)
    check_servers(data, {"x": first}, read_jsonc(added))
    assert comments(added) == comments(text)
    assert "\r\n" not in text or "\n" not in added.replace("\r\n", "")

    changed = edit(JSONC, added, {("servers", "x"): second, ("servers", "y"): first, ("off", ITEM, "x"): True}, notes)
    check_servers(data | {"off": [*data.get("off", []), "x"]}, {"x": second, "y": first}, read_jsonc(changed))

    for selector in order:
        changed = edit(JSONC, changed, {selector: None}, notes)
    assert changed == text
    assert notes == {}


@given(json_configs(), st.dictionaries(keys, st.none() | entries, min_size=1))
def test_strict_json_stays_strict_through_any_edits(config, edits):
    text, data = config
    after = edit(JSON, text, {("servers", name): value for name, value in edits.items()})
    check_servers(data, edits, read_json(after))


@given(any_json, st.dictionaries(keys, st.none() | entries, min_size=1))
def test_json_comments_outside_the_edited_entries_survive(config, edits):
    text, data = config
    before = Settings("config", text, JSONC).parsed
    after = edit(JSONC, text, {("servers", name): value for name, value in edits.items()})
    check_servers(data, edits, read_jsonc(after))
    spans = [m for top in before.members(before.root) if top.key == "servers" for m in before.members(top.value)]
    inside = "".join(before.text.body[m.start : m.value.end] for m in spans if m.key in edits)
    assert set(comments(text)) - set(comments(inside)) <= set(comments(after))


@given(tables, st.dictionaries(keys, entries, min_size=1), entries, st.sampled_from([2, 4, "\t"]))
def test_json_is_added_in_the_indentation_of_the_file(data, servers, entry, indent):
    def dumped(servers):
        return json.dumps(data | {"servers": servers}, indent=indent, ensure_ascii=False)

    assert edit(JSON, dumped(servers), {("servers", "x"): entry}) == dumped(servers | {"x": entry})
    assert edit(JSON, dumped({}), {("servers", "x"): entry}) == dumped({"x": entry})


SKILL = ("skills", "config", ITEM, "x")


@given(toml_configs(), entries, entries, st.permutations([("servers", "x"), ("servers", "y"), SKILL]))
def test_toml_add_update_and_remove_restores_every_byte(text, first, second, order):
    data, notes = read_toml(text), {}
    added = edit(TOML, text, {("servers", "x"): first}, notes)
    check_servers(data, {"x": first}, read_toml(added))
    assert only_adds_lines(text, added) or re.search(r"""servers['"]? ?= ?\{""", text)
    assert "\r\n" not in text or "\n" not in added.replace("\r\n", "")

    skill = {"path": "x", "enabled": False}
    changed = edit(TOML, added, {("servers", "x"): second, ("servers", "y"): first, SKILL: skill}, notes)
    skills = data.get("skills", {})
    with_skill = data | {"skills": skills | {"config": [*skills.get("config", []), skill]}}
    check_servers(with_skill, {"x": second, "y": first}, read_toml(changed))

    for selector in order:
        changed = edit(TOML, changed, {selector: None}, notes)
    assert changed == text
    assert notes == {}


@given(toml_configs(), st.dictionaries(keys, st.none() | entries, min_size=1))
def test_hand_written_toml_entries_are_updated_and_removed(text, edits):
    after = edit(TOML, text, {("servers", name): value for name, value in edits.items()})
    check_servers(read_toml(text), edits, read_toml(after))


def check_damaged(syntax, text, data):
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + data.draw(awkward) + text[at + data.draw(st.integers(0, 9)) :]
    notes = {}
    try:
        document = Settings("config", text, syntax)
        assert document.find(("servers", "new")) is None
        added = document.rewrite({("servers", "new"): {"command": "run"}}, notes)
    except Failure as failure:
        assert failure.problems[0].hint
    else:
        assert edit(syntax, added, {("servers", "new"): None}, notes) == text


@given(any_json, st.data())
def test_damaged_json_is_edited_reversibly_or_refused_with_a_message(config, data):
    check_damaged(JSONC, config[0], data)


@given(toml_configs(), st.data())
def test_damaged_toml_is_edited_reversibly_or_refused_with_a_message(text, data):
    check_damaged(TOML, text, data)


@pytest.mark.parametrize(
    ("syntax", "before", "after"),
    [
        (JSON, "{}", '{\n  "servers": {\n    "x": {\n      "k": 1\n    }\n  }\n}'),
        (JSON, '{"servers":{ }}', '{"servers":{"x": {"k": 1} }}'),
        (JSON, '{"a": "\\ud83d"}', '{"a": "\\ud83d", "servers": {"x": {"k": 1}}}'),
        (JSON, '{\n"servers": {\r\n}}', '{\n"servers": {\n  "x": {\n    "k": 1\n  }\r\n}}'),
        (JSONC, '{"servers": {"a": 1,}} // end', '{"servers": {"a": 1, "x": {"k": 1},}} // end'),
        (TOML, 'servers.a.k = 1\nmodel = "m"\n', 'servers.a.k = 1\nmodel = "m"\n\n[servers.x]\nk = 1\n'),
        (TOML, "servers = {}", "servers = {x = { k = 1 }}"),
        (TOML, "a = nan\r\n[servers]", "a = nan\r\n[servers]\r\n\r\n[servers.x]\r\nk = 1"),
        (TOML, "[[h]]\n[tui]\n[[h]]\n# end\n", "[[h]]\n[tui]\n[[h]]\n# end\n\n[servers.x]\nk = 1\n"),
    ],
)
def test_an_entry_is_added_in_the_style_of_the_file(syntax, before, after):
    notes = {}
    assert edit(syntax, before, {("servers", "x"): {"k": 1}}, notes) == after
    assert edit(syntax, after, {("servers", "x"): None}, notes) == before


@pytest.mark.parametrize("syntax", [JSON, TOML])
@pytest.mark.parametrize("text", [None, "", "\n", "\ufeff"])
def test_a_missing_or_blank_file_comes_back_as_it_was(syntax, text):
    notes = {}
    added = edit(syntax, text, {("servers", "x"): {"k": 1}}, notes)
    assert Settings("config", added, syntax).find(("servers", "x")) == {"k": 1}
    assert edit(syntax, added, {("servers", "x"): None}, notes) == text


def test_a_removed_toml_table_leaves_the_comment_of_the_next():
    text = "[servers.a]\nk = 1\n[servers.a.env]\nK = 'v'\n\n# about b\n[servers.b]\n"
    assert edit(TOML, text, {("servers", "a"): None}) == "\n# about b\n[servers.b]\n"


@pytest.mark.parametrize("empty", [[], {}])
def test_an_empty_value_that_replaces_dotted_keys_is_spelled_out(empty):
    entry = {"k": 1, "env": empty}
    assert read_toml(edit(TOML, "[servers.a]\nk = 1\nenv.A = 1\n", {("servers", "a"): entry})) == {
        "servers": {"a": entry}
    }


def test_half_a_surrogate_pair_is_written_as_an_escape():
    assert json.loads(edit(JSON, "{}", {("a",): "\ud83d"}).encode()) == {"a": "\ud83d"}


@pytest.mark.parametrize(
    ("syntax", "text", "cause", "line"),
    [
        (JSON, '{\n// note\n"a": 1}', "a comment, which this file may not hold", 2),
        (JSON, '{\n"a": [1,]}', "a comma with nothing after it", 2),
        (JSON, '{"servers": {},\n"servers": {}}', "'servers' is repeated", 2),
        (JSON, '{\n"servers": []}', "servers is not a map", 2),
        (JSON, '{"a": NaN}', "NaN is not a number", 1),
        (JSON, '{"a": "-Infinity",\n"b": -Infinity}', "Infinity is not a number", 2),
        (JSON, "```json\n{}\n```", "Markdown", 1),
        (TOML, "a = 1\nb =\xa02\n", "Line 2 holds a no-break space", 2),
        (TOML, "#\r\n" * 30 + "a = \r\n", "invalid TOML", 31),
        (TOML, "a = [\n1,\n", "invalid TOML", 2),
        (JSONC, '{"servers":\n{,}}', "invalid JSON", 2),
        (JSONC, "{}\n/* open", "invalid JSON", 2),
        (TOML, "a = 1\na = 2\n", "invalid TOML", 2),
        (TOML, "a = 1\r", "invalid TOML", 1),
        (TOML, "a = 1\n[[servers]]\n", "servers is not a map", 2),
    ],
)
def test_a_file_that_its_agent_would_misread_is_refused(syntax, text, cause, line):
    with pytest.raises(Failure, match=cause) as caught:
        document = Settings("config", text, syntax)
        document.find(("servers", "x"))
        document.rewrite({("servers", "x"): {}}, {})
    assert caught.value.problems[0].line == line


@pytest.mark.parametrize("items", [[1, "a"], [{}, {"k": 2}], []])
def test_an_array_of_tables_inside_an_entry_can_become_any_list(items):
    after = edit(TOML, "[[servers.a.b]]\nk = 1\n[[servers.a.b]]\nk = 2\n", {("servers", "a"): {"b": items}})
    assert read_toml(after) == {"servers": {"a": {"b": items}}}


layouts = st.sampled_from([("", ", ", ""), (" ", ", ", " "), ("\n    ", ",\n    ", "\n  ")])


@given(st.lists(keys, unique=True, min_size=1), layouts, st.data())
def test_names_taken_from_a_json_list_return_to_their_places(names, layout, data):
    first, between, last = layout
    items = between.join(json.dumps(name, ensure_ascii=False) for name in names)
    text = changed = f'{{\n  "off": [{first}{items}{last}]\n}}\n'
    taken, notes = data.draw(st.lists(st.sampled_from(names), unique=True, min_size=1)), {}
    for name in taken:
        changed = edit(JSON, changed, {("off", ITEM, name): False}, notes)
    assert json.loads(changed) == {"off": [name for name in names if name not in taken]}
    returning = [{("off", ITEM, name): True} for name in data.draw(st.permutations(taken))]
    for edits in data.draw(st.sampled_from([returning, [dict(ChainMap(*returning))]])):
        changed = edit(JSON, changed, edits, notes)
    assert changed == text
    assert notes == {}


@pytest.mark.parametrize("names", ['["x", "b"]', '["a", "x", "b"]'])
def test_destroy_puts_a_name_back_where_it_was(home, names):
    home.write(".gemini/settings.json", f'{{\n  "skills": {{"disabled": {names}}}\n}}\n')
    home.skill(".gemini/skills/x")
    home.manifest("agents: [gemini]\nskills: {x: on}\n")
    before = home.snapshot()
    home.apply()
    assert '"x"' not in home.read(".gemini/settings.json")
    home.ok("destroy", "--yes")
    assert home.snapshot() == before
