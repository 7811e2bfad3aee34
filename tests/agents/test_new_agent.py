"""Adding an agent takes one new module, and no edit to skillmcp or to the contract."""

import shutil
import subprocess
import sys
from xml.etree import ElementTree

from support.home import ROOT
from support.needs import WINDOWS


def test_a_made_up_agent_in_one_module_meets_the_contract(home):
    package = shutil.copytree(ROOT / "reconciler", home / "reconciler")
    shutil.copy(ROOT / "tests/fixtures/made_up_agent.py", package / "agents/specs/madeup.py")
    options = ["-k", "madeup", "-q", "-p", "no:cacheprovider", "--junit-xml", "results.xml"]
    # `python -m` puts the working folder first on the path, so the copy is what gets imported.
    command = [sys.executable, "-m", "pytest", ROOT / "tests/agents/test_contract.py", *options]
    done = subprocess.run(command, cwd=home.path, env=home.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    suite = ElementTree.parse(home / "results.xml").find("testsuite")
    assert int(suite.get("tests")) > 0
    assert int(suite.get("skipped")) == 0 or WINDOWS  # which may lack links
