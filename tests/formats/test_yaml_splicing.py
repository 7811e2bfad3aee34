"""Edits to generated patches and manifests."""

import copy
import re
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.home import BIN
from support.needs import needs
from support.readers import Expression, differing_paths, read_yaml
from support.texts import CLIENT, TRAPS, awkward, is_subsequence, keys, only_adds_lines, patches, values, yaml_maps

from reconciler.agents.specs.dsh.patch import OVERRIDE, SELF, SERVER, Patch
from reconciler.core.problems import Failure
from reconciler.core.servers import Js
from reconciler.formats import yaml_edit
from reconciler.formats.tree import GONE
from reconciler.formats.yaml_emit import block, inline
from reconciler.formats.yaml_read import Plain, Yaml
from reconciler.manifest import mapped

settings_of_a_server = st.dictionaries(st.sampled_from(["command", "args", "env"]), values(awkward | awkward.map(Js)))


def row(name, config=None):
    return {"id": f"skillmcp-{name}", "name": CLIENT, "config": {"serverName": name, **(config or {})}}


def edit(text, edits, notes=None):
    return Patch("patch", text).rewrite(edits, {} if notes is None else notes)


def as_read(data):
    """Our data, as the independent reader gives it."""
    return mapped(data, lambda value: Expression(value.code) if isinstance(value, Js) else value)


def changes(before, after):
    return differing_paths(read_yaml(before), read_yaml(after))


def is_within(path, place):
    return path[: len(place)] == place


def comments(text):
    return re.findall(r"note\d+\.", text)


def servers(text):
    return {row.server_name: row.data for row in Patch("patch", text).rows if row.server_name}


@given(patches(), settings_of_a_server, settings_of_a_server, st.permutations(["x", "y"]))
def test_adding_updating_and_removing_rows_restores_every_byte(text, first, second, order):
    notes = {}
    added = edit(text, {(SERVER, "x"): row("x", first)}, notes)
    entries = read_yaml(text)
    assert differing_paths([*entries, {"insert": [as_read(row("x", first))]}], read_yaml(added)) == set()
    assert comments(added) == comments(text)
    assert Yaml(text).root.style == "flow" or only_adds_lines(text, added)
    assert "\r\n" not in text or "\n" not in added.replace("\r\n", "")

    changed = edit(added, {(SERVER, "x"): row("x", second), (SERVER, "y"): row("y")}, notes)
    assert servers(changed) == servers(text) | {"x": row("x", second), "y": row("y")}
    ours = [{"insert": [as_read(row("x", second))]}, {"insert": [row("y")]}]
    assert differing_paths([*entries, *ours], read_yaml(changed)) == set()

    for name in order:
        changed = edit(changed, {(SERVER, name): None}, notes)
    assert changed == text
    assert notes == {}


def edit_unless_refused(text, edits):
    """A refusal names a shape that the text really has."""
    try:
        return edit(text, edits)
    except Failure as failure:
        shapes = {"an anchor that an alias shares": r"\*a\d", "a block scalar": "- text"}
        assert any(name in str(failure) and re.search(sign, text) for name, sign in shapes.items())
        assert failure.problems[0].line
        return None


@given(patches(least=1), st.data(), settings_of_a_server)
def test_updating_a_hand_written_row_leaves_the_others(text, data, config):
    before = servers(text)
    name = data.draw(st.sampled_from(sorted(before)))
    if after := edit_unless_refused(text, {(SERVER, name): row(name, config)}):
        assert servers(after) == before | {name: row(name, config)}
        place = Patch("patch", text).row((SERVER, name)).position
        assert [path for path in changes(text, after) if not is_within(path, place)] == []


@given(patches(least=1), st.data())
def test_removing_hand_written_rows_leaves_the_others_and_a_list(text, data):
    before = servers(text)
    names = data.draw(st.sets(st.sampled_from(sorted(before)), min_size=1))
    if after := edit_unless_refused(text, {(SERVER, name): None for name in names}):
        assert servers(after) == {name: value for name, value in before.items() if name not in names}
        assert isinstance(read_yaml(after), list)
        outside = text.removeprefix("\ufeff")[: Yaml(text).root.start]
        assert is_subsequence(comments(outside), comments(after))


@given(
    patches(aliases=False, least=1), st.sampled_from([(OVERRIDE, "o1"), (OVERRIDE, "r0"), (SELF, "s0")]), st.booleans()
)
def test_a_switch_is_put_back_in_its_own_spelling(text, selector, value):
    notes, patch = {}, Patch("patch", text)
    try:
        kept = patch.remember(selector)
    except Failure:
        assert patch.find(selector).endswith("\n\n")  # a `|+` scalar owns the blank lines below it
        return
    switched = Patch("patch", patch.rewrite({selector: value}, notes))
    assert switched.find(selector) is value
    restored = switched.rewrite({selector: switched.recall(kept)}, notes)
    assert restored == text


def maps_in(data):
    if isinstance(data, dict):
        yield data
    for item in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from maps_in(item)


def manifest(text):
    return Yaml(text, as_typed=True)


typed_values = values(awkward | st.sampled_from(["on", "off", "1.10", "-y", "0755"]).map(Plain))


@given(yaml_maps(), st.data())
def test_any_edits_to_a_manifest_read_back_as_typed(text, data):
    wanted = copy.deepcopy(manifest(text).data)
    for _ in range(data.draw(st.integers(1, 3))):
        target, key = data.draw(st.sampled_from(list(maps_in(wanted)))), data.draw(keys)
        if key in target and data.draw(st.booleans()):
            del target[key]
        else:
            target[key] = data.draw(typed_values)
    try:
        after = yaml_edit.rewrite(manifest(text), wanted, {})
    except Failure:
        assert any(None in found.values() for found in maps_in(wanted))  # see the next test
    else:
        assert manifest(after).data == wanted


def test_an_item_with_an_empty_value_is_refused_if_it_has_to_be_written_anew():
    """It would be spelled `null`, which in a manifest is text."""
    with pytest.raises(Failure, match="cannot be edited safely"):
        yaml_edit.rewrite(manifest("a:\n  - b: x\n    c:\n"), {"a": [{"c": None}]}, {})


@given(yaml_maps(), st.data(), typed_values)
def test_a_key_added_to_a_manifest_and_removed_again_leaves_no_trace(text, data, value):
    original, notes = manifest(text), {}
    wanted = copy.deepcopy(original.data)
    data.draw(st.sampled_from([found for found in maps_in(wanted) if found]))["new"] = value
    added = yaml_edit.rewrite(original, wanted, notes)
    assert comments(added) == comments(text)
    assert [path[-1] for path in changes(text, added)] == ["new"]
    assert yaml_edit.rewrite(manifest(added), original.data, notes) == text


@given(st.dictionaries(awkward, values(awkward | st.booleans() | st.none() | st.integers(), awkward), min_size=1))
def test_emitted_yaml_means_the_same_under_yaml_1_1_and_1_2(data):
    for text in (block(data, ""), inline(data)):
        assert Yaml(text).data == data
        assert yaml.load(text, yaml.CSafeLoader) == data
        assert differing_paths(data, read_yaml(text)) == set()


@given(patches(), st.data())
def test_a_damaged_patch_is_edited_correctly_or_refused_with_a_message(text, data):
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + data.draw(awkward) + text[at + data.draw(st.integers(0, 9)) :]
    try:
        before = servers(text)
        after = edit(text, {(SERVER, "x"): row("x"), **{(SERVER, name): None for name in list(before)[:1]}})
    except Failure as failure:
        assert failure.problems[0].hint
    else:
        assert servers(after) == dict(list(before.items())[1:]) | {"x": row("x")}


NEW = "- insert:\n    - a: b\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# mine\n[] # none\n", "# mine\n# none\n" + NEW),
        ("--- []\n", "--- \n" + NEW),
        ("[]\n  # deep\n", "  # deep\n" + NEW),
        ("[ # none\n]\n", "[{insert: [{a: b}]} # none\n]\n"),
        ("- # own line\n  id: a", "- # own line\n  id: a\n" + NEW[:-1]),
        ("\ufeff- id: a\r\n", "\ufeff- id: a\r\n" + NEW.replace("\n", "\r\n")),
        ("# a & b ! c " + "#" * 80 + "\n- id: a\n...\n", "# a & b ! c " + "#" * 80 + "\n- id: a\n" + NEW + "...\n"),
        ("&all # a & b\n- id: a\n", "&all # a & b\n- id: a\n" + NEW),
        ("- id: |+\n    a\n\n# end\n", "- id: |+\n    a\n\n" + NEW + "# end\n"),
        ("- id: a\u2028b # \x85- id: c\n", "- id: a\u2028b # \x85- id: c\n" + NEW),
    ],
)
def test_an_entry_is_added_in_the_style_of_the_file(before, after):
    original, notes = Yaml(before), {}
    assert yaml_edit.rewrite(original, [*original.data, {"insert": [{"a": "b"}]}], notes) == after
    assert yaml_edit.rewrite(Yaml(after), [*original.data, GONE], notes) == before


@pytest.mark.parametrize("text", ["", "\n", "# mine\n", "# mine", "---\n", "---\n...\n", "~\n", "null # none\n"])
def test_a_patch_without_a_list_gains_one_and_keeps_it(text):
    notes = {}
    added = edit(text, {(SERVER, "x"): row("x")}, notes)
    assert servers(added) == {"x": row("x")}
    removed = edit(added, {(SERVER, "x"): None}, notes)
    assert read_yaml(removed) == []
    assert re.findall(r"#.*", removed) == re.findall(r"#.*", text)


def test_a_comment_does_not_swallow_the_bracket_after_a_removed_item():
    assert yaml_edit.rewrite(Yaml("[a, # first\n b]\n"), ["a", GONE], {}) == "[a # first\n ]\n"


@pytest.mark.parametrize("source", ["", " !!js >- # why\n    a &&\n    b\n", " 'true' # why", "\n    True"])
def test_any_simple_spelling_of_a_switch_comes_back(source):
    text, selector = f"- id: a\n  disabled:{source}\n- id: b\n", (OVERRIDE, "a")
    kept = Patch("patch", text).remember(selector)
    switched = Patch("patch", edit(text, {selector: False}))
    assert switched.rewrite({selector: switched.recall(kept)}, {}) == text


def test_a_switch_that_could_not_be_put_back_is_refused_before_it_is_changed():
    patch = Patch("patch", "- {id: a, disabled: &off true}\n- {id: b, disabled: *off}\n")
    with pytest.raises(Failure, match="patch:2: `disabled` is an alias"):
        patch.remember((OVERRIDE, "b"))


@pytest.mark.parametrize(
    ("text", "wanted", "shape", "line"),
    [
        ("- &a {k: v}\n- *a\n", [GONE, {"k": "v"}], "an anchor that an alias shares", 2),
        ("a: &a\n  k: v\nb: *a\n", {"a": {"k": "v", "l": "w"}, "b": {"k": "v"}}, "an anchor that an alias shares", 3),
        ("- &a x\n- *a\n- |\n  y\n- z\n    # note\n", ["x", "x", "y\n", GONE], "a block scalar", 5),
        ("? a\n: b\n", {"a": {"c": "d"}}, r"an explicit `\?` key", 1),
    ],
)
def test_an_unsafe_shape_is_refused_by_name(text, wanted, shape, line):
    with pytest.raises(Failure, match=f"cannot be edited safely because of .*{shape}") as caught:
        yaml_edit.rewrite(Yaml(text), wanted, {})
    assert caught.value.problems[0].line == line


def test_a_manifest_keeps_its_scalars_as_typed():
    text = "env: {V: 1.10, MODE: 0755, DEBUG: no}  # mine\n'a: b': off # why\n"
    wanted = {"env": {"V": "1.10", "MODE": "0755", "DEBUG": "no", "PORT": Plain("08")}, "a: b": {"user": Plain("on")}}
    expected = "env: {V: 1.10, MODE: 0755, DEBUG: no, PORT: 08}  # mine\n'a: b': # why\n  user: on\n"
    assert yaml_edit.rewrite(manifest(text), wanted, {}) == expected


def test_new_maps_take_the_indentation_of_the_manifest():
    text = "mcp:\n    a: off\n"
    wanted = {"mcp": {"a": "off", "b": {"env": {"K": "v"}}}}
    assert yaml_edit.rewrite(manifest(text), wanted, {}) == text + "    b:\n        env:\n            K: v\n"


def test_an_emoji_in_json_escapes_is_read_as_dsh_reads_it():
    pair = r"\ud83d\ude00"
    assert Yaml(f"""["a{pair}", '{pair}', {pair}]""").data == ["a😀", pair, pair]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("a: 1\nargs: !!js [process.env.A]\n", "unknown YAML tag", 2),
        ("a: !env A\n", "unknown YAML tag", 1),
        ("a: !!js x ? y : z\n", "invalid YAML", 1),
        ("a:\n\tb: 1\n", "not tabs", 2),
        ("```yaml\na: 1\n```\n", "Markdown", 1),
        ("a:\xa01\nb: 2\n", "Line 1 holds a no-break space", 2),
        ("a: 1\n---\nb: 2\n", "a second YAML document", 2),
        ("a: 1\r\nb: 2\r\na: 3\r\n", "repeated", 3),
        ("中: 中\nb: \x00\n", "a control character", 2),
    ],
)
def test_yaml_that_dsh_would_refuse_or_misread_is_an_error_with_its_line(text, cause, line):
    with pytest.raises(Failure, match=cause) as caught:
        Yaml(text)
    assert caught.value.problems[0].line == line


@pytest.mark.parametrize("text", ["[] # none\n", "[ # none\r\n]", "\ufeff---\n  - # own line\n    insert: []\n...\n"])
@needs("dsh")
def test_the_real_dsh_reads_awkward_text_as_we_wrote_it(home, text):
    arguments = [first + second for first in TRAPS for second in ["", *TRAPS]]
    home.write(".dsh/cordis.patch.yml", edit(text, {(SERVER, "x"): row("x", {"args": arguments})}))
    command = [BIN / "dsh", "--profile", "headless", "--dump-config"]
    rows = Yaml(subprocess.check_output(command, env=home.env | {"DSH_TELEMETRY_DISABLED": "1"}).decode()).data
    assert [found["config"]["args"] for found in rows if found.get("id") == "skillmcp-x"] == [arguments]
