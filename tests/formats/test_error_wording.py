"""Errors from the parsers and the schema: they quote only short plain names, and carry the right code."""

import json
import tomllib

import pytest

from reconciler.core.problems import Code, Failure
from reconciler.formats import yaml_edit
from reconciler.formats.frontmatter import Frontmatter
from reconciler.formats.json_edit import Json
from reconciler.formats.text import shown_key
from reconciler.formats.toml_edit import Toml
from reconciler.formats.yaml_read import Yaml
from reconciler.manifest.validate import validate

TOKEN = "ghp_" + "canary1A2b3C4d5E6f7G"
SHOWN = {
    f"GITHUB_TOKEN={TOKEN}": "GITHUB_TOKEN=***",
    "PASSWORD=canary": "PASSWORD=***",
    "Authorization: Bearer canary": "Authorization: ***",
    "X-Key:canary": "X-Key:***",
    '--key=it\'s "canary"\n': "--key=***",
    "https://me:canary@example.com": "https:***",
    f"{TOKEN}:x-oauth-basic": "***",
    TOKEN: "***",
    "Bearer canary": "***",
    "canaryQ==": "***",
    "canary" * 6: "***",
    "canary\x1b[2J": "***",
}
each_key = pytest.mark.parametrize(("key", "shown"), SHOWN.items(), ids=range(len(SHOWN)))


def refusal(parse, text):
    with pytest.raises(Failure) as caught:
        parse(text)
    assert "canary" not in str(caught.value)
    return caught.value.problem


@pytest.mark.parametrize("name", ["comand", "GITHUB_PERSONAL_ACCESS_TOKEN", "mine/*", "~/code/api", ".", "中", "0"])
def test_a_short_plain_name_is_shown(name):
    assert shown_key(name) == name


@each_key
def test_the_schema_masks_a_mistyped_key(key, shown):
    data = {"mcp": {"a": {key: None}, "b": {"env": {key: []}}, key: {"args": "x"}}}
    assert [(invalid.path, invalid.message) for invalid in validate("manifest", data)] == [
        (("mcp", "a", key), f"unknown key mcp.a.{shown}"),
        (("mcp", "b", "env", key), f"mcp.b.env.{shown} must be text"),
        (("mcp", key, "args"), f"mcp.{shown}.args must be a list"),
    ]


@each_key
def test_a_repeated_key_is_masked(key, shown):
    text = f"{{{json.dumps(key)}: 1, {json.dumps(key)}: 2}}"
    assert refusal(Yaml, text).message == f"the key '{shown}' is repeated"
    assert refusal(lambda text: Json(text).rewrite({}, {}), text).message == f"the key '{shown}' is repeated"


@each_key
@pytest.mark.parametrize(
    "shape",
    [
        "[a.KEY]\n[a.KEY]",
        "a = {KEY = 1, KEY = 2}",
        "KEY = {}\nKEY.b = 1",
        "KEY = []\n[[KEY]]",
        "[a.KEY]\n[a]\nKEY.c = 1",
    ],
)
def test_a_key_that_tomli_quotes_is_masked(shape, key, shown):
    assert f"'{shown}'" in refusal(Toml, shape.replace("KEY", json.dumps(key))).message


@pytest.mark.parametrize(
    "text", ["[a.b]\n[a.b]\n", "a\n", "[[a]\n", "a = '''b\n", 'a = "b\n"\n', 'a = "\\q"\n', "#\0\n"]
)
def test_tomli_still_names_plain_keys_and_marks_of_syntax(text):
    with pytest.raises(tomllib.TOMLDecodeError) as caught:
        tomllib.loads(text)
    assert refusal(Toml, text).message == "invalid TOML: " + str(caught.value).partition(" (at ")[0]


@pytest.mark.parametrize(
    "text",
    [
        "a: *canary",
        "a: !canary b",
        "a: !canary!b c",
        "a: !canary%C0%80 b",
        "%canary 1\n---\n",
        "a: b: canary",
        'a: "canary',
        'a: "\\qcanary"',
        "a: @canary",
        "a: |canary",
        "a: {b: canary]",
        "a: canary\0",
    ],
)
def test_a_yaml_syntax_error_quotes_nothing(text):
    problem = refusal(Yaml, "# first\n" + text)
    assert (problem.code, problem.line) == (Code.INVALID_SYNTAX, 2)


@pytest.mark.parametrize("text", ["{canary: 1}", '{"a": canary}', '{"a": "\\qcanary"}', '{"a": "canary', "{} canary"])
def test_a_json_syntax_error_quotes_nothing(text):
    assert refusal(Json, text).code == Code.INVALID_SYNTAX


@pytest.mark.parametrize("keys", [f"GITHUB_TOKEN={TOKEN}", f"env: {{GITHUB_TOKEN={TOKEN}: [a]}}"])
def test_the_command_line_shows_only_the_name(home, keys):
    home.manifest(f"mcp: {{x: {{command: run, {keys}}}}}\n")
    said = home.fails("plan")
    assert "GITHUB_TOKEN=***" in said
    assert "canary" not in said


@pytest.mark.parametrize(
    ("action", "text", "code"),
    [
        (Yaml, "[" * 101 + "]" * 101, Code.OVER_LIMIT),
        (Json, "9" * 5000, Code.OVER_LIMIT),
        (lambda text: yaml_edit.rewrite(Yaml(text), ["b", "a"], {}), "- &x a\n- *x\n", Code.UNSAFE_EDIT),
        (lambda text: Toml(text).rewrite({"a": None}, {}), "", Code.UNSUPPORTED),
    ],
    ids=["deep", "long number", "shared anchor", "null in TOML"],
)
def test_a_refusal_of_valid_syntax_has_its_own_code(action, text, code):
    assert refusal(action, text).code == code


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (Toml, '# Mine\rmodel = "x"\r'),
        (Frontmatter, "---\rname: x\rdescription: Y\r---\r"),
        (lambda text: yaml_edit.rewrite(Yaml(text), [{"id": "a"}, {"id": "b"}], {}), "# Mine\r- id: a\r"),
    ],
    ids=["toml", "frontmatter", "yaml"],
)
def test_bare_carriage_returns_are_named_as_the_cause(use, text):
    assert "bare CR" in refusal(use, text).hint
