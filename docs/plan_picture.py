"""Draws plan.svg from the demo's real output. Run it through `make picture`."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).parent
FRAME = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.plan-matrix {{ font-family: ui-monospace, Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="plan-matrix">{matrix}</g>
</svg>
"""

env = os.environ | {"FORCE_COLOR": "1", "NO_COLOR": ""}
demo = subprocess.run(
    [sys.executable, DOCS.parent / "examples/demo.py"], env=env, capture_output=True, text=True, check=True
)
console = Console(record=True, width=76, file=io.StringIO())
console.print(Text.from_ansi(demo.stdout.split("$ skillmcp apply")[0].strip()))
(DOCS / "plan.svg").write_text(console.export_svg(title="", code_format=FRAME, unique_id="plan"), encoding="utf-8")
