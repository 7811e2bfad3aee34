"""The shape of the code: imports point one way, and generated files are current."""

import ast
import subprocess

import pytest
from support.home import BIN, ROOT

from reconciler.manifest.schema import generated

BASE = {"core", "cache", "__version__"}
MAY_IMPORT = {
    "formats": set(),
    "net": set(),
    "disk": {"formats"},
    "manifest": {"formats", "disk"},
    "sources": {"formats", "disk", "manifest", "net"},
    "claims": {"formats", "disk", "manifest", "sources"},
    "agents": {"formats", "disk", "manifest", "sources", "claims"},
    "importer": {"formats", "disk", "manifest", "sources", "claims"},
    "engine": {"formats", "disk", "manifest", "sources", "claims"},
    "catalog": {"net"},
    "health": {"net"},
    "render": set(),
} | {name: set() for name in BASE}
MODULES = [path for path in sorted((ROOT / "reconciler").rglob("*.py")) if "cli" not in path.parts[-2:]]


def _part(path):
    return path.relative_to(ROOT / "reconciler").parts[0].removesuffix(".py")


def test_imports_point_one_way():
    wrong = []
    for path in (path for path in MODULES if not _part(path).startswith("__")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("reconciler"):
                imported = set(node.module.split(".")[1:2]) or {alias.name for alias in node.names}
                wrong += [(path.name, name) for name in imported - BASE - MAY_IMPORT[_part(path)] - {_part(path)}]
    assert wrong == []


def test_only_the_command_line_reads_the_environment():
    assert [path for path in MODULES if "os.environ" in path.read_text(encoding="utf-8")] == []


def test_nothing_that_only_posix_has_is_imported_at_the_top():
    for path in (ROOT / "reconciler").rglob("*.py"):
        top = [node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.Import)]
        assert not {alias.name for node in top for alias in node.names} & {"fcntl", "pwd", "resource", "termios"}


@pytest.mark.parametrize(("path", "text"), generated().items(), ids=generated())
def test_generated_files_are_current(path, text):
    assert (ROOT / path).read_text(encoding="utf-8") == text, "run `make schemas`"


def test_a_plan_loads_no_slow_library(home):
    home.skill("dotfiles/skills/one")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\nmcp: {x: {command: x}}\n")
    env = home.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = subprocess.run([BIN / "skillmcp", "plan"], env=env, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pydantic", "rich", "dulwich", "httpx2", "mcp"}
