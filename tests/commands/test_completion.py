"""`completion`, in a real shell."""

import shutil
import subprocess

import pytest
from support.listing import furnish


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("dis", ["disable"]),
        ("disable d", ["deploy", "docs"]),
        ("enable sp", ["spare"]),
        ("list --session f", ["focus"]),
        ("show -f broken.yaml d", []),
    ],
)
def test_bash_completes_commands_and_names(home, line, offered):
    furnish(home)
    home.write("broken.yaml", "mcp: [")
    script = f"""
        {home.ok("completion", "bash").out}
        COMP_WORDS=(skillmcp {line}) COMP_CWORD={len(line.split())}
        read -r _ _ _ _ function _ < <(complete -p skillmcp)
        $function skillmcp
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env=home.env, cwd=home.path, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")
