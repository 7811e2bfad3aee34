"""If pydantic_core refuses the validators that were compiled ahead of time, the models take their place."""

import json
from pathlib import Path

import pytest
from pydantic_core import SchemaError, SchemaValidator

from reconciler.core.servers import Js
from reconciler.manifest import validate as validation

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
