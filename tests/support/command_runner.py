"""Runs commands in a lived-in home, and checks what holds for all output: no traceback, and no secret."""

import os
import shlex

from support.marks import is_confidential, marks_in
from support.needs import require

_FOR_THE_WHOLE_MACHINE = ("undo", "history")


class CommandRunner:
    """`folder` is always that of the manifest to use."""

    def __init__(self, home):
        self.home = home

    def run(self, folder, command, *words):
        manifest = () if command in _FOR_THE_WHOLE_MACHINE else ("-f", self.home / folder / "skillmcp.yaml")
        result = self.home.run(command, *manifest, *words)
        assert not any(map(is_confidential, marks_in(result.text.encode()))), f"printed a secret: {result.text}"
        assert "system_error" not in result.out, f"system error: {result.text}"
        return result

    def agreed(self, folder, command, *words):
        """With consent, as JSON."""
        options = () if command == "init" else ("--yes", "--format", "json")
        return self.run(folder, command, *options, *words)

    def edit(self, folder, words, mark):
        """The editor changes a server's command, and adds the mark. Returns the result, and what it saved by path."""
        require("a POSIX shell")
        name, log = words[1], self.home / "tmp/edited"
        script = f"""
            text=$(sed s/run-{name}/run-{name}-2/ "$0")
            printf '%s\\n' "$text" '# {mark}' > "$0"
            (echo "$0"; cat "$0") > {shlex.quote(str(log))}
            """
        self.home.env["EDITOR"] = shlex.join(["sh", "-c", script])
        result = self.agreed(folder, *words)
        if not log.exists():
            return result, {}
        path, _, text = log.read_bytes().partition(b"\n")
        log.unlink()
        return result, {os.path.relpath(path.decode(), self.home.path): text}

    def plan_errors(self, folder, excused=()):
        """Why the manifest does not plan, or None. A conflict is no such reason, and nor is an `excused` code."""
        result = self.run(folder, "plan", "--diff", "--format", "json")
        plans = "changes" in result.json or result.json["code"] in ("no_manifest", *excused)
        return None if plans else result.err

    def applies(self):
        """By number, the folder of the manifest of each apply in the journal."""
        applies = self.run(None, "history", "--format", "json").json["applies"]
        return {one["id"]: os.path.relpath(os.path.dirname(one["manifest"]), self.home.path) for one in applies}
