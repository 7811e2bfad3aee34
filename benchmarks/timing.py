"""Timing whole processes in a scratch home."""

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Sample(NamedTuple):
    seconds: float
    megabytes: float


@dataclass
class Sandbox:
    """A home, and a project in it that is the working directory."""

    home: Path
    env: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        quiet = dict.fromkeys(("DO_NOT_TRACK", "DISABLE_TELEMETRY", "NO_COLOR"), "1")
        self.env |= {"HOME": str(self.home), "PATH": os.environ["PATH"], "BENCH_TOKEN": "not-a-real-token", **quiet}
        self.run("git", "init", "--quiet")

    def run(self, *command: str) -> Sample:
        with (self.home / "output.txt").open("w+") as output:
            start = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{(self.home / 'output.txt').read_text()[-2000:]}")
        return Sample(seconds, usage.ru_maxrss / 1024)

    def remove(self, *paths: str) -> None:
        """Paths start from the project."""
        for path in (self.project / relative for relative in paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def median(samples: list[Sample]) -> Sample:
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
