"""References, the dsh expressions that stand for them, and `.env` files."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.texts import awkward

from reconciler.agents.specs.dsh.expressions import Condition, read_condition, read_value, write_value
from reconciler.core.problems import Failure
from reconciler.core.references import Ref, escape, parse, resolve, unparse
from reconciler.core.servers import Js
from reconciler.formats import dotenv
from reconciler.formats.yaml_emit import block
from reconciler.formats.yaml_read import Yaml

pieces = st.sampled_from(["$", "$$", "${", "}", "{", "A", ":-", "${A}", "${B:-", "${B:-x}", "$${A}", "${A:-}"])
texts = st.lists(pieces | awkward, max_size=6).map("".join)
variables = st.sampled_from(["A", "B", "_c1"])


@given(texts)
def test_escaped_text_is_literal(text):
    assert parse(escape(text)) == ([text] if text else [])
    assert resolve(escape(text), {"A": "set"}) == text


@given(texts)
def test_unparse_is_the_inverse_of_parse(text):
    assert unparse(parse(text)) == text


@given(st.lists(texts | st.builds(Ref, variables, st.none() | texts), max_size=4))
def test_parts_are_spelled_faithfully_or_refused(parts):
    try:
        text = unparse(parts)
    except Failure:
        assert any(isinstance(part, Ref) for part in parts)
    else:
        assert [p for p in parse(text) if isinstance(p, Ref)] == [p for p in parts if isinstance(p, Ref)]
        assert resolve(text, {}) == "".join(p if isinstance(p, str) else p.default or "" for p in parts)


@given(texts)
def test_a_value_survives_the_trip_through_a_patch(text):
    written = Yaml(block({"value": write_value(text)}, "")).data["value"]
    assert read_value(written) == text


code = st.sampled_from(["process.env.A", "process.env['B']", " + ", " || ", " ?? ", "'x'", "`", "${", "}", "(", ")"])


@given(st.lists(code | awkward, max_size=6).map("".join))
def test_any_expression_is_kept_or_read_as_a_stable_value(source):
    value = read_value(Js(source))
    assert value == Js(source) or read_value(write_value(value)) == value


others = st.sampled_from(["a", "a ? b : c", "(a) || (b)", "!process.env.A || a ? b : c", "!process.env.A && b"])
profiles = st.lists(st.sampled_from(["web", "a.b-c"]), unique=True).map(tuple)


@given(st.builds(Condition, st.booleans(), profiles, st.lists(variables).map(tuple), st.none() | others.map(Js)))
def test_a_condition_reads_back_as_written(condition):
    always_off = condition.off and not condition.profiles
    assert read_condition(condition.written()) == (Condition(off=True) if always_off else condition)


@given(st.sampled_from(["", "# c", "\ufeffOLD=1\r\n", "OLD='a\nb'"]), st.dictionaries(variables, awkward, max_size=3))
def test_variables_added_to_a_dotenv_file_read_back(before, values):
    try:
        after = dotenv.with_values(before, values)
    except Failure:
        assert any("\r" in value or {"'", "`"} <= set(value) for value in values.values())
    else:
        assert after.startswith(before)
        assert dotenv.read(after) == dotenv.read(before) | values


@pytest.mark.parametrize(
    ("text", "resolved"),
    [("${A}/${B:-b}", "a/b"), ("${EMPTY:-d}", "d"), ("$${A}", "${A}"), ("$A $$ ${1} ${A", "$A $$ ${1} ${A")],
)
def test_only_braced_names_are_references(text, resolved):
    assert resolve(text, {"A": "a", "EMPTY": ""}) == resolved


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("process.env['A'] ?? 'x'", "${A:-x}"),
        ("'Bearer ' + process.env.A", "Bearer ${A}"),
        ("'a' + (process.env.A || 'x')", "a${A:-x}"),
        ("'a' + process.env.A || 'x'", None),
        ("process.env.A.trim()", None),
        ("`${process.cwd()}`", None),
        ("'$' + process.env.A", None),
    ],
)
def test_a_hand_written_expression_becomes_a_reference_only_if_it_is_one(source, text):
    assert read_value(Js(source)) == (text or Js(source))


def test_a_hand_written_condition_keeps_its_precedence():
    condition = Js("!process.env.A || a ? b : c")
    assert read_condition(condition).written() == condition


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_javascript_evaluates_our_expressions_to_the_text_as_typed():
    traps = ["`", "\\", '"', "'", "$${A}", "${process.exit(1)}", "\n", "\r", "\u2028", "😀", "\\u0041", "$ "]
    values = [text for trap in traps for text in (f"{trap}${{A}}{trap}", f"x${{UNSET:-{trap}}}${{A}}")]
    script = f"console.log(JSON.stringify([{', '.join(write_value(value).code for value in values)}]))"
    output = subprocess.check_output([shutil.which("node")], input=script.encode(), env={"A": "a"})
    assert json.loads(output) == [resolve(value, {"A": "a"}) for value in values]


def test_a_dotenv_file_is_read_as_node_reads_it():
    text = "# A=no\r\nexport B = b # note\r\nC='x # y'\r\nD=\"1\\n2\"\r\nE='1\r\n2'\r\nF=\r\nG=a=b"
    assert dotenv.read(text) == {"B": "b", "C": "x # y", "D": "1\n2", "E": "1\n2", "F": "", "G": "a=b"}
