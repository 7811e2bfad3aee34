"""Each language has words for everything, and for nothing else."""

import ast
from string import Formatter

import pytest
from jinja2 import nodes
from support.home import ROOT

from reconciler.web.language import LANGUAGES, Translator, catalog, language_for
from reconciler.web.templating import TEMPLATES

KEY_AT = {"t": 0, "phrase": 0, "tn": 1}


def english():
    for name in TEMPLATES.list_templates():
        tree = TEMPLATES.parse(TEMPLATES.loader.get_source(TEMPLATES, name)[0])
        for call in tree.find_all(nodes.Call):
            at = KEY_AT.get(getattr(call.node, "name", None))
            if at is not None and isinstance(call.args[at], nodes.Const):
                yield call.args[at].value
    for path in (ROOT / "reconciler/web").rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
            at = KEY_AT.get(ast.unparse(call.func).rpartition(".")[2])
            if at is not None and isinstance(call.args[at], ast.Constant):
                yield call.args[at].value


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("language", LANGUAGES.keys() - {"en"})
def test_no_translation_is_missing_or_left_over(language):
    used, words = set(english()), catalog(language)
    assert sorted(used - words.keys()) == []
    assert sorted(words.keys() - used) == []
    assert [key for key, text in words.items() if placeholders(key) != placeholders(text)] == []


def test_the_address_beats_the_browser_and_english_is_the_last_resort():
    assert language_for("", "de-DE,zh-CN;q=0.8,en;q=0.5") == "zh"
    assert language_for("en", "zh-CN") == "en"
    assert language_for("../zh", "fr") == "en"


def test_only_english_has_a_singular():
    assert [Translator("en").tn("1 skill", "{n} skills", n) for n in (1, 1200)] == ["1 skill", "1,200 skills"]
    assert Translator("zh").tn("1 skill", "{n} skills", 1) == "1 个技能"
