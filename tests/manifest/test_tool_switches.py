"""Tool switches: what one map says, and that layering and simplifying it never change that."""

from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from reconciler.core.tools import allow_list, deny_list, is_on, layered, simplified

TOOLS = ("read", "read_file", "write", "write_file", "other")
switches = st.dictionaries(st.sampled_from([*TOOLS[:4], "*", "read*", "*_file", "w*", "?ead"]), st.booleans())


def test_an_exact_name_beats_a_glob_and_a_later_glob_an_earlier_one():
    tools = {"write_file": True, "*": False, "*_file": True, "w*": False}
    assert [tool for tool in TOOLS if is_on(tools, tool)] == ["read_file", "write_file"]


@given(switches, switches)
def test_a_narrower_layer_decides_what_it_mentions_and_inherits_the_rest(wider, narrower):
    for tool in TOOLS:
        is_mentioned = any(fnmatchcase(tool, pattern) for pattern in narrower)
        assert is_on(layered(wider, narrower), tool) == is_on(narrower if is_mentioned else wider, tool)


@given(switches)
def test_every_shorter_form_says_the_same(tools):
    on = [tool for tool in TOOLS if is_on(tools, tool)]
    simple = simplified(tools)
    assert [tool for tool in TOOLS if is_on(simple, tool)] == on
    if (allowed := allow_list(simple)) is not None:
        assert sorted(allowed) == sorted(on)
    if (denied := deny_list(simple)) is not None:
        assert [tool for tool in TOOLS if not any(fnmatchcase(tool, pattern) for pattern in denied)] == on
