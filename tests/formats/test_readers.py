"""The independent readers see what other tests rely on them to see."""

import pytest
from support.readers import Expression, differing_paths, read_jsonc, read_skill, read_yaml


@pytest.mark.parametrize(
    ("before", "after", "paths"),
    [
        ({"a": 1, "b": [2]}, {"b": [2], "a": 1}, set()),
        ({"a": {"b": 1, "c": 2}}, {"a": {"d": 1}}, {("a", "b"), ("a", "c"), ("a", "d")}),
        ({"a": 1}, {"a": True}, {("a",)}),
        ({"__a": 1, "b.'c": 1}, {"__a": 2, "b.'c": 2}, {("__a",), ("b.'c",)}),
        (["a", "b"], ["b", "a", "c"], {(0,), (1,), (2,)}),
        ([Expression("a")], ["a"], {(0,)}),
        ([Expression("a")], [Expression("b")], {(0, "code")}),
        (None, [], {()}),
    ],
)
def test_each_difference_has_its_path(before, after, paths):
    assert differing_paths(before, after) == paths


def test_yaml_is_read_as_version_1_2_with_expressions():
    assert read_yaml('\ufeff[yes, 1e3, !!js a.b, "!!js a.b"]') == ["yes", 1000, Expression("a.b"), "!!js a.b"]


def test_a_skill_ends_its_keys_at_the_second_fence():
    text = "\ufeff---\r\nname: a\r\n---\r\nBody\r\n---\r\nname: b\r\n"
    assert read_skill(text) == {"keys": {"name": "a"}, "body": "Body\n---\nname: b"}


def test_json_strings_may_hold_what_looks_like_a_comment():
    assert read_jsonc('["//", /* " */ ",]", // a\n]') == ["//", ",]"]
