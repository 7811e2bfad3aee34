"""A workload, set up for skillmcp."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

import workload
from timing import Sample, Sandbox

from reconciler.agents.registry import AGENT_NAMES

SIZES = ((50, 10), (1000, 200))
TWO_AGENTS = ("claude", "dsh")
AGENT_SETS = (TWO_AGENTS, AGENT_NAMES)
APPLY = "apply --yes"
_CLOCK_TICK = 0.03
"""A run leaves no quick answer if a file that it read is younger than this."""


class Ours(Sandbox):
    """The workload in the project layer, from a folder source or from a git repository."""

    def __init__(self, home: Path, work: workload.Workload, agents: Sequence[str], *, git: bool = False) -> None:
        super().__init__(home)
        self.work = work
        for agent in agents:  # a team's manifest passes over an agent that has no home
            (home / f".{agent}").mkdir()
        source = home / "upstream" if git else self.project
        workload.write_files(source, workload.layout_plain(work, agents))
        if git:
            author = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")
            for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "skills"]):
                self.run("git", "-C", str(source), *author, *step)
        lines = [f"agents: [{', '.join(agents)}]", f"sources: {{mine: '{source.as_uri() if git else './skills'}'}}"]
        lines += ["sessions:", "  quiet: {skills: {'*': off}, mcp: {'*': off}}"]
        lines += ["projects:", *project_lines(".", work.servers)]
        self.manifest = self.project / "skillmcp.yaml"
        self.manifest.write_text("\n".join(lines) + "\n")
        self._given = self._near_the_top()

    def _near_the_top(self) -> set[Path]:
        return {*self.home.glob("*"), *self.home.glob("*/*")}

    def with_projects(self, count: int) -> "Ours":
        """Turn the manifest into a personal one that gives the whole workload to each of so many repositories."""
        lines = [self.manifest.read_text().partition("projects:")[0] + "projects:"]
        for number in range(count):
            self.run("git", "init", "--quiet", str(self.home / f"code{number}"))
            lines += project_lines(f"~/code{number}", self.work.servers)
        self.manifest.write_text("\n".join(lines) + "\n")
        self._given = self._near_the_top()
        return self

    def skillmcp(self, words: str, typed: str = "") -> Sample:
        return self.run("skillmcp", *words.split(), typed=typed)

    def first_apply(self) -> Sample:
        """With nothing installed, no ledger and no cache."""
        self.remove(*self._near_the_top() - self._given, *self.home.glob("*/.git/info/exclude"))
        return self.skillmcp(APPLY)

    def idle(self, words: str) -> tuple[Sample, Sample]:
        """A command with nothing to do: on the full path, as after any change, and then from its quick answer."""
        answers = self.home / ".cache/skillmcp/answers"
        self.remove(answers)
        time.sleep(_CLOCK_TICK)
        full = self.skillmcp(words)
        stored = [path.stat().st_ino for path in answers.glob("*")]
        quick = self.skillmcp(words)
        assert stored and stored == [path.stat().st_ino for path in answers.glob("*")], "there was no quick answer"
        return full, quick


def project_lines(key: str, servers: Sequence[workload.Server]) -> list[str]:
    lines = [f"  {key}:", "    skills:", "      mine/*: on", "    mcp:"]
    for server in servers:
        lines += [f"      {server.name}:", *(f"        {k}: {json.dumps(v)}" for k, v in server.fields().items())]
    return lines
