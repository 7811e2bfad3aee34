"""Timing whole processes in a scratch home."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

STOPWATCH = (sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py")))


class Sample(NamedTuple):
    """What one process took."""

    seconds: float
    megabytes: float

    @property
    def time(self) -> str:
        return f"{self.seconds * 1000:,.0f} ms"

    def __str__(self) -> str:
        return f"{self.time}, {self.megabytes:.0f} MB"


@dataclass
class Sandbox:
    """A home, and a project in it that is the working directory. Commands get no variable but those set here."""

    home: Path
    env: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        quiet = dict.fromkeys(("DO_NOT_TRACK", "DISABLE_TELEMETRY", "AGENTSYNC_NO_UPDATE_CHECK", "NO_COLOR"), "1")
        self.env |= {"HOME": str(self.home), "PATH": os.environ["PATH"], "BENCH_TOKEN": "not-a-real-token", **quiet}
        self.run("git", "init", "--quiet")

    def run(self, *command: str, typed: str = "") -> Sample:
        report, log = self.home / "sample.txt", self.home / "output.txt"
        with log.open("w") as output:
            done = subprocess.run(
                [*STOPWATCH, report, *command],
                cwd=self.project,
                env=self.env,
                input=typed.encode(),
                stdout=output,
                stderr=output,
            )
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text()[-2000:]}")
        return Sample(*map(float, report.read_text().split()))

    def remove(self, *paths: str | Path) -> None:
        """Relative paths start from the project."""
        for path in (self.project / relative for relative in paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def rounds(most: int, seconds: float) -> Iterator[int]:
    """The numbers of so many rounds. No further one starts once they have taken this long."""
    deadline = time.monotonic() + seconds
    for number in range(most):
        yield number
        if time.monotonic() > deadline:
            return


def median(samples: list[Sample]) -> Sample:
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


def medians(each_round: list[dict[str, Sample]]) -> dict[str, Sample]:
    return {name: median([samples[name] for samples in each_round]) for name in each_round[0]}


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
