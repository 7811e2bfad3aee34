"""Writes the JSON Schemas here, and the validators that commands run. `make schemas` calls it."""

from pathlib import Path

from reconciler.agents.registry import ROSTER
from reconciler.manifest.schema import generated

for relative, text in generated(ROSTER.names).items():
    (Path(__file__).parent.parent / relative).write_text(text, encoding="utf-8")
