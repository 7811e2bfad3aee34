"""`make demo` and `make test`, for a system without make, such as Windows: `py tasks.py demo`, `py tasks.py test`.

Each installs what it needs into .venv. Further arguments go to pytest.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": (".", ["examples/demo.py"]),
    "test": (".[test]", ["-m", "pytest", "--numprocesses", "auto", "--quiet"]),
}
"""For each, what to install and the arguments for Python."""


def run(*arguments):
    if status := subprocess.call([PYTHON, *arguments], cwd=ROOT):
        sys.exit(status)


if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
    sys.exit(f"usage: tasks.py {' | '.join(TASKS)}")
package, arguments = TASKS[sys.argv[1]]
if not PYTHON.exists():
    venv.create(ROOT / ".venv", with_pip=True)
run("-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", package)
run(*arguments, *sys.argv[2:])
