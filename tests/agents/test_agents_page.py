"""docs/agents.md says what the descriptions and the pinned clients say."""

import json
import runpy

from support.home import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs" / "agents_page.py"))
TEXT = GENERATOR["PAGE"].read_text(encoding="utf-8")


def test_its_tables_are_current():
    assert GENERATOR["with_tables"](TEXT) == TEXT, "run `make schemas`"
    assert [name for name in GENERATOR["TABLES"] if f"<!-- {name} -->" not in TEXT] == []


def test_it_names_the_version_of_each_pinned_client():
    pins = json.loads((ROOT / "tests/clients/package.json").read_text())["devDependencies"]
    del pins["node"], pins["@modelcontextprotocol/server-everything"]
    assert [package for package, version in pins.items() if f" {version} |" not in TEXT] == []
