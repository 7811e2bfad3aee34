"""What commands print in a home with 200 skills, 15 servers and four agents.

`golden/` holds the output, and `make golden` rewrites it. $HOME stands for the home's path.
"""

import os
import re
import shlex
import tempfile
from pathlib import Path

import pytest
from support.crowded import crowd
from support.home import Home
from support.needs import require

DAILY = {
    "idle-plan": "plan",
    "disable": "disable git-docs --yes",
    "enable": "enable git-docs --yes",
    "add-server": "add time --yes -- uvx mcp-time",
    "disable-server": "disable files --yes",
    "enable-server": "enable jira --project code/site --yes",
}
TABLES = {
    "list": "list",
    "list-in-project": "list --project code/site --state off --state broken",
    "secret-list": "secret list",
    "show-source": "show work",
    "show-skill": "show git-release",
    "show-server": "show legacy",
}
STORY = {"first-plan": "plan", "first-apply": "apply --yes", **DAILY, **TABLES}
AT_200_COLUMNS = ("first-plan", "list")


def as_anywhere(text, home):
    """Some agents send the model each skill's path, so the cost depends on the home's too."""
    return re.sub(r"(?m)^(Cost per request:).*(?:\n  .*)*", r"\1 ...", text.replace(str(home.path), "$HOME"))


@pytest.fixture(scope="module")
def crowded_home():
    """Where a line breaks depends on the home's path, so that always has the same length."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Home(f"{os.path.realpath(folder)}/".ljust(24, "h"))


@pytest.fixture(scope="module")
def printed(crowded_home):
    """Stderr and stdout, by step and width."""
    require("symlinks")  # the recorded output tells of them
    home, results = crowded_home, {}
    crowd(home)
    for step, typed in STORY.items():
        for width in (200, 80) if step in AT_200_COLUMNS else (80,):
            home.env["COLUMNS"] = str(width)
            result = home.ok(*shlex.split(typed))
            results[step, width] = tuple(as_anywhere(text, home) for text in (result.err, result.out))
    return results


@pytest.mark.parametrize(
    ("step", "width"),
    [*((step, 80) for step in STORY if step != "first-apply"), *((one, 200) for one in AT_200_COLUMNS)],
)
def test_the_output_is_as_recorded(printed, step, width):
    text, path = "".join(printed[step, width]), Path(__file__).with_name("golden") / f"{step}-{width}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_bytes(text.encode())
    assert text == path.read_bytes().decode()


@pytest.mark.parametrize("step", DAILY)
def test_a_daily_command_fills_at_most_25_lines_of_an_80_column_terminal(printed, step):
    lines = "".join(printed[step, 80]).splitlines()
    assert sum(max(1, -(-len(line) // 80)) for line in lines) <= 25


@pytest.mark.parametrize("step", ["first-plan", *TABLES])
def test_no_table_wraps(printed, step):
    assert max(map(len, printed[step, 80][1].splitlines())) <= 80
