"""Plans and applies the quickstart in a scratch home, which is removed afterwards. Yours is not read."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

QUICKSTART = Path(__file__).with_name("quickstart")
KEPT_VARIABLES = ("PATH", "FORCE_COLOR", "NO_COLOR", "SYSTEMROOT", "PATHEXT")

with tempfile.TemporaryDirectory() as home:
    dotfiles = Path(home, "dotfiles")
    shutil.copytree(QUICKSTART / "home", home, dirs_exist_ok=True)
    shutil.copytree(QUICKSTART, dotfiles, ignore=shutil.ignore_patterns("home"))
    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    env |= {"HOME": home, "USERPROFILE": home, "GITHUB_TOKEN": "example"}
    for command in ("plan", "apply --yes", "list", "plan"):
        print(f"\n$ skillmcp {command}", flush=True)
        subprocess.run([sys.executable, "-m", "reconciler", *command.split()], cwd=dotfiles, env=env, check=True)
