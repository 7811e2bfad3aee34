"""The shape of the code: what may import what, who may name an agent, and that generated files are current."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from support.home import BIN, ROOT

from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.manifest.schema import generated

FLOORS = [
    {"core"},
    {"formats"},
    {"disk"},
    {"net", "manifest"},
    {"bridge"},
    {"sources", "catalog", "health"},
    {"observed"},
    {"agents"},
    {"desired"},
    {"engine"},
    {"ops"},
    {"render"},
    {"serve", "web"},
    {"cli"},
]
"""From the bottom. A package imports only from lower floors."""
FLOOR = {package: number for number, packages in enumerate(FLOORS) for package in packages}
FRONT_ENDS = ("cli", "serve", "web")
FOR_THE_QUICK_ANSWER = {f"reconciler.disk{name}" for name in ("", ".cache", ".stamps", ".timestamps", ".trail")}


def _name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


TREES = {_name(path): ast.parse(path.read_bytes()) for path in sorted((ROOT / "reconciler").rglob("*.py"))}


def package_of(module):
    return module.split(".")[1]


def modules_outside(*packages):
    return [name for name in TREES if name.count(".") and package_of(name) not in (*packages, "__main__")]


def imports_of(module):
    """Every module that this one can load: at its top, inside a function, or by name while it runs."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in TREES else node.module
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "load_module":
            folder = f"reconciler.{ast.literal_eval(node.args[0])}"
            yield from (name for name in TREES if name.rpartition(".")[0] == folder)


def own_imports_of(module):
    return {name for name in imports_of(module) if name.startswith("reconciler.")}


def test_imports_point_down():
    wrong = [
        (module, imported)
        for module in modules_outside()
        for imported in own_imports_of(module)
        if package_of(imported) != package_of(module) and FLOOR[package_of(imported)] >= FLOOR[package_of(module)]
    ]
    assert wrong == []


def test_no_other_way_to_import_by_name_hides_from_these_tests():
    by_name = [name for name, tree in TREES.items() if re.search(r"import_module|__import__", ast.unparse(tree))]
    assert by_name == ["reconciler.core.credentials", "reconciler.core.modules"]  # the first loads only its own parts


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: own_imports_of(module) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_a_front_end_only_parses_calls_and_renders():
    used = {
        package_of(one)
        for module in TREES
        if module not in modules_outside(*FRONT_ENDS) and module != "reconciler.cli.bridge"  # it cannot wait for `ops`
        for one in own_imports_of(module)
        if not (package_of(module) == "cli" and one in FOR_THE_QUICK_ANSWER)
    }
    assert used <= {"core", "ops", "render", *FRONT_ENDS}


def test_only_the_command_line_imports_click():
    users = [
        module for module in modules_outside("cli") if any(one.split(".")[0] == "click" for one in imports_of(module))
    ]
    assert users == []


def test_nothing_below_the_front_ends_prints_asks_or_reads_the_process():
    forbidden = r"print|input|sys\.(std(in|out|err)|argv)|os\.(environ|getenv|getcwd|chdir|path\.(abspath|expanduser|expandvars))|Path\.(home|cwd)"
    uses = [
        (module, ast.unparse(node))
        for module in modules_outside(*FRONT_ENDS)
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.Name | ast.Attribute) and re.fullmatch(forbidden, ast.unparse(node))
    ]
    assert uses == []


def words_in_code(module):
    """Its names and strings. Documentation is left out: docstrings, and the help of the command line."""
    tree = TREES[module]
    prose = [node for node in ast.walk(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)]
    prose += [node for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg in ("help", "epilog")]
    skipped = {id(inner) for node in prose for inner in ast.walk(node)}
    for node in ast.walk(tree):
        if id(node) not in skipped:
            for _, value in ast.iter_fields(node):
                yield from re.findall("[a-z]+", value.lower()) if isinstance(value, str) else ()


def test_no_code_outside_agents_names_an_agent():
    names = {*AGENT_NAMES, *(spec_of(name).title.split()[0].lower() for name in AGENT_NAMES)}
    named = {module: names.intersection(words_in_code(module)) for module in modules_outside("agents")}
    for module in ("catalog.registry", "formats.git_index", "health.live"):
        named[f"reconciler.{module}"].remove("cursor")  # there, a position in a list
    named["reconciler.core.credentials.shapes"].remove("qwen")  # there, a family of models
    assert {module: found for module, found in named.items() if found} == {}


def test_each_module_and_class_says_what_it_is():
    silent = [
        f"{module} {getattr(node, 'name', '')}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Module | ast.ClassDef) and not ast.get_docstring(node)
    ]
    assert silent == []


def test_each_imported_package_is_declared():
    def normal(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {normal(re.match(r"[\w.-]+", requirement)[0]) for requirement in requirements}
    imported = {name.split(".")[0] for module in TREES for name in imports_of(module)}
    owners = packages_distributions()
    outside = imported - {"reconciler", *sys.stdlib_module_names}
    assert {normal(owners.get(name, [name])[0]) for name in outside} - declared == set()


def test_nothing_that_only_posix_has_is_imported_at_the_top():
    at_top = {
        alias.name
        for tree in TREES.values()
        for node in tree.body
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    assert at_top & {"fcntl", "pwd", "resource", "termios"} == set()


GENERATED = generated(AGENT_NAMES)


@pytest.mark.parametrize("path", GENERATED)
def test_generated_files_are_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == GENERATED[path], "run `make schemas`"


def test_a_plan_loads_no_slow_library(home):
    home.skill("dotfiles/skills/one")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\nmcp: {x: {command: x}}\n")
    env = home.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = subprocess.run([BIN / "skillmcp", "plan"], env=env, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert loaded & {"pydantic", "rich", "dulwich", "httpx2", "mcp", "urllib3"} == set()
