"""The script that a server's command runs, where its arguments plainly show one."""

import os
import re

from reconciler.core.paths import RELATIVE
from reconciler.health.target import Target

_SCRIPT = re.compile(r"(?:[A-Za-z]:)?[^\s:=@-][^\s:=]*\.(py|[cm]?[jt]s|rb|sh|php|pl|jar|ps1)")
_INTERPRETER = re.compile(r"python[\d.]*|py|node|tsx|bun|deno|uv|ruby|(ba|z)?sh|php|perl|java|pwsh")
_RUNS_ELSEWHERE = ("docker", "podman", "nerdctl", "kubectl", "ssh", "wsl")
_CHANGES_FOLDER = ("--directory", "--dir", "--cwd", "--chdir", "--prefix", "--workspace", "--filter", "-C")
_BEFORE_A_SCRIPT = ("run", "python", "python3", "-u", "-jar")


def script_error(target: Target) -> str | None:
    """What is wrong, if the script is not where the server's folder says."""
    script = _script_of(target)
    if script is None or os.path.exists(os.path.join(target.cwd, script)):
        return None
    where = "" if os.path.isabs(script) else f" in {os.path.normpath(target.cwd)}, where it starts"
    return f"the script {script} does not exist{where}"


def _script_of(target: Target) -> str | None:
    program = os.path.basename(target.command or "").lower().removesuffix(".exe")
    if program in _RUNS_ELSEWHERE or any(word.partition("=")[0] in _CHANGES_FOLDER for word in target.args):
        return None
    operands = [word for word in target.args if word not in _BEFORE_A_SCRIPT]
    if operands and _INTERPRETER.fullmatch(program) and _SCRIPT.fullmatch(operands[0]):
        return operands[0]
    return _relative_script(operands)


def _relative_script(operands: list[str]) -> str | None:
    """With no interpreter before it, a bare name may be a package's, and an option's value a file to write."""
    for before, word in zip(["", *operands], operands, strict=False):
        if word.startswith(RELATIVE) and _SCRIPT.fullmatch(word) and not before.startswith("-"):
            return word
    return None
