"""The quick check, the compiled validators and the models all give one verdict."""

import json
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import SchemaError, SchemaValidator

from reconciler.core.servers import Js
from reconciler.manifest import validate as validation
from reconciler.manifest.quick_check import plainly_fits

PIN = {"address": "a/b", "ref": None, "commit": "0" * 40, "skills": {}}
PLAN = {"version": 1, "manifest": "m", "overwrite": [], "digest": "d", "changes": [], "warnings": [], "notes": []}


def outdate_compiled(monkeypatch, folder):
    """As if a later pydantic_core had dropped a type of schema."""
    text = Path(validation.COMPILED).read_text().replace('"type": "typed-dict"', '"type": "withdrawn"')
    for schema in json.loads(text).values():
        with pytest.raises(SchemaError):
            SchemaValidator(schema)
    outdated = folder / "compiled.json"
    outdated.write_text(text)
    monkeypatch.setattr(validation, "COMPILED", str(outdated))


@pytest.mark.parametrize(
    ("kind", "data", "faults"),
    [
        ("manifest", {"version": "1", "mcp": {"x": {"command": Js("a"), "env": {"A": None}}}}, 0),
        ("manifest", {"skils": {}, "mcp": {"x": {"comand": "a", "args": [[]], "timeout": "soon"}, "y": "maybe"}}, 5),
        ("manifest", {"sources": {"a": {}}, "projects": {"p": {"skills": {"a": {"when": {"arch": "arm"}}}}}}, 2),
        ("lock", {"version": 1, "sources": {"a": PIN}}, 0),
        ("lock", {"version": 2, "sources": {"a": PIN | {"commit": "main"}}}, 2),
        ("plan", PLAN, 0),
        ("plan", PLAN | {"digest": 1}, 1),
    ],
)
def test_the_models_give_the_same_verdict(monkeypatch, tmp_path, kind, data, faults):
    compiled = validation.validate(kind, data)
    assert len(compiled) == faults
    outdate_compiled(monkeypatch, tmp_path)
    assert set(validation.validate(kind, data)) == set(compiled)


def test_commands_go_on_working(monkeypatch, tmp_path, home):
    outdate_compiled(monkeypatch, tmp_path)
    home.manifest("mcp: {x: {comand: run}}\n")
    assert "Did you mean command?" in home.fails("plan")
    home.manifest("mcp: {x: {command: run}}\n")
    home.apply()


SCHEMAS = json.loads(Path(validation.COMPILED).read_text())
KEYS = ["version", "agents", "mcp", "skills", "url", "headers", "extra", "enabled", "when", "ref", "unknown"]
VALID = {
    "manifest": {
        "version": "1",
        "agents": ["dsh"],
        "sources": {"a": "./a", "b": {"from": "./b", "optional": "yes"}},
        "skills": {"a/*": "on", "x": {"model": "off", "when": {"os": ["linux"]}}},
        "projects": {"p": {"mcp": {"x": {"command": Js("a"), "args": ["b"], "env": {"A": None}, "timeout": "1.5"}}}},
    },
    "lock": {"version": 1, "sources": {"a": PIN | {"skills": {"s": {"path": "s", "hash": "0" * 64}}}}},
    "plan": PLAN,
}
odd_values = st.sampled_from(
    [None, "", "on\n", "o\u017f", "ye\u017f", "1", 1, True, 1.0, Js("a"), [], {}, [None], {"a": "b"}]
)


@pytest.mark.parametrize("kind", VALID)
def test_a_usual_file_passes_the_quick_check(kind):
    assert plainly_fits(SCHEMAS[kind], VALID[kind])


@settings(max_examples=1000)
@given(st.sampled_from(list(VALID)), st.data())
def test_the_quick_check_passes_nothing_that_pydantic_refuses(kind, data):
    def damaged(value):
        if isinstance(value, dict) and value and data.draw(st.integers(0, 5)):
            key = data.draw(st.sampled_from(list(value)) | st.sampled_from(KEYS))
            rest = {name: item for name, item in value.items() if name != key}
            return rest | {key: damaged(value.get(key))} if data.draw(st.integers(0, 5)) else rest
        return [damaged(value[0])] if isinstance(value, list) and value else data.draw(odd_values)

    value = damaged(VALID[kind])
    with mock.patch.object(validation, "plainly_fits", return_value=False):
        refusals = validation.validate(kind, value)
    assert not (refusals and plainly_fits(SCHEMAS[kind], value))
