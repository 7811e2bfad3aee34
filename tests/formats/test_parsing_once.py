"""The shortcuts that spare a parse or an import change nothing that a reader sees."""

import gc
import weakref

import pytest

from reconciler.formats import yaml_edit
from reconciler.formats.json_edit import Json
from reconciler.formats.yaml_read import Plain, Yaml


@pytest.mark.parametrize(
    ("parse", "rewrite", "text"), [(Json, Json.rewrite, '\ufeff{"a": [1]}'), (Yaml, yaml_edit.rewrite, "a: [1]")]
)
def test_one_reader_takes_over_the_parse_of_a_splice(parse, rewrite, text):
    document = parse(text)
    spliced = rewrite(document, {"a": [1, 2]}, {})
    first, second = parse(spliced), parse(spliced)
    assert first.data is document._spliced.data
    assert second.data == first.data == {"a": [1, 2]}
    assert second.data is not first.data
    assert rewrite(first, {"a": [1]}, {}) == text


def test_a_reader_with_other_options_parses_for_itself():
    document = Yaml("a: 1\n")
    assert Yaml(yaml_edit.rewrite(document, {"a": 2}, {}), as_typed=True).data == {"a": Plain("2")}


def test_a_parse_that_nobody_reads_goes_with_its_document():
    document = Json("{}")
    document.rewrite({"a": 1}, {})
    waiting = weakref.ref(document._spliced)
    del document
    gc.collect()
    assert waiting() is None
