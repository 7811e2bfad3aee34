"""Readers that share no code with skillmcp. They show that what it wrote reads as planned, and nothing else differs.

Each takes a file's text, which may start with a BOM.
"""

import json
import re
import tomllib
from dataclasses import dataclass

import frontmatter
import yaml
from deepdiff import DeepDiff
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor

_JS_TAG = "tag:yaml.org,2002:js"
_JSON_STRING = r'("(?:\\.|[^"\\])*")'


@dataclass(frozen=True, slots=True)
class Expression:
    """The code of a `!!js` scalar."""

    code: str


def _expression(loader, node):
    return Expression(loader.construct_scalar(node))


class _RuamelConstructor(SafeConstructor):
    """ruamel.yaml's safe constructor, with `!!js`."""


class _SkillLoader(yaml.CSafeLoader):
    """python-frontmatter's usual loader, with `!!js`."""


_RuamelConstructor.add_constructor(_JS_TAG, _expression)
_SkillLoader.add_constructor(_JS_TAG, _expression)


class _SkillHandler(frontmatter.YAMLHandler):
    """python-frontmatter's handler for YAML, with that loader."""

    def load(self, text):
        return super().load(text, Loader=_SkillLoader)


def _without_bom(text):
    return text.removeprefix("\ufeff")


def read_yaml(text):
    """By ruamel.yaml's own parser, as YAML 1.2. The last line counts as ended, as in js-yaml."""
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _RuamelConstructor
    return reader.load(_without_bom(text).removesuffix("\n") + "\n")


def read_skill(text):
    """A SKILL.md by python-frontmatter, as `{"keys": ..., "body": ...}`. It reads YAML 1.1, where `yes` is true."""
    keys, body = frontmatter.parse(_without_bom(text), handler=_SkillHandler())
    return {"keys": keys, "body": body}


def read_json(text):
    return json.loads(_without_bom(text))


def read_jsonc(text):
    """JSON with comments and trailing commas."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(f"{_JSON_STRING}|{extra}", lambda match: match[1] or " ", text, flags=re.S)
    return read_json(text)


def read_toml(text):
    """By the standard library. Floats stay text, as nan equals nothing."""
    return tomllib.loads(_without_bom(text), parse_float=str)


def differing_paths(before, after):
    """By deepdiff, the keys and indexes that lead to each value that was added, removed or changed.

    Lists are compared by position, and 1 differs from True.
    """
    report = DeepDiff(
        before,
        after,
        view="tree",
        zip_ordered_iterables=True,
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    return {tuple(change.path(output_format="list")) for changes in report.values() for change in changes}
