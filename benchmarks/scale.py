"""Time and peak memory at ten times the skills, the servers, the projects and the history."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import workload
from ours import APPLY, TWO_AGENTS, Ours
from timing import Sample, Sandbox, medians, print_table, rounds

SEED = 11


def _with_skills(home: Path, count: int) -> Ours:
    return Ours(home, workload.generate(count, 10, SEED), TWO_AGENTS)


def _with_servers(home: Path, count: int) -> Ours:
    return Ours(home, workload.generate(50, count, SEED), TWO_AGENTS)


def _with_projects(home: Path, count: int) -> Ours:
    return Ours(home, workload.generate(10, 3, SEED), TWO_AGENTS).with_projects(count)


GROWTH: dict[str, tuple[Callable[[Path, int], Ours], int]] = {
    "skills": (_with_skills, 1000),
    "servers": (_with_servers, 200),
    "projects of 10 + 3": (_with_projects, 20),
}


def _round(box: Ours, what: str) -> dict[str, Sample]:
    name = (box.work.servers if what == "servers" else box.work.skills)[0].name
    switch = name + (" --project ~/code0" if what.startswith("projects") else "")
    samples = {"First apply": box.first_apply()}
    samples["Plan"], samples["Plan, quick answer"] = box.idle("plan")
    samples["`disable`"] = box.skillmcp(f"disable {switch} --yes")
    samples["`undo`"] = box.skillmcp("undo --yes")
    return samples


def _growth(scratch: Path) -> None:
    times = {}
    for what, (make, usual) in GROWTH.items():
        for count in (usual, 10 * usual):
            box = make(scratch / f"{what.split()[0]}{count}", count)
            times[f"{count:,} {what}"] = medians([_round(box, what) for _ in rounds(3, seconds=4)])
    _print("Ten times the size, for two agents", times)


def _lengthen_history(box: Ours, entries: int) -> None:
    """With copies of the newest entry, marked as holding the user's own text, so that none expires."""
    journal = box.home / ".local/state/skillmcp/backups"
    newest = max(journal.glob("0*"))
    last, _, time = newest.name.partition("-")
    for number in range(int(last) + 1, entries + 1):
        shutil.copytree(newest, journal / f"{number:06d}-{time}", True, shutil.ignore_patterns(".expires"))


def _history(scratch: Path) -> None:
    times = {}
    for entries in (100, 1000):
        box = _with_skills(scratch / f"history{entries}", 50)
        box.skillmcp(APPLY)
        box.skillmcp(f"disable {box.work.skills[0].name} --yes")
        _lengthen_history(box, entries)
        script = {"Plan": "plan", "`disable`": f"disable {box.work.skills[1].name} --yes"}
        script |= {"`undo`": "undo --yes", "`history`": "history"}
        each_round = [{title: box.skillmcp(words) for title, words in script.items()} for _ in range(3)]
        times[f"{entries:,} entries"] = medians(each_round)
    _print("Ten times the history", times)


def _large_state_file(scratch: Path) -> None:
    history = [{"display": f"prompt {n} " + "word " * 30, "pastedContents": {}} for n in range(100)]
    script = {"Apply that adds a server": APPLY, "Plan": "plan", "`destroy`": "destroy --yes"}
    times = {}
    for projects in (0, 90, 900):
        box = Sandbox(scratch / f"state{projects}")
        state = json.dumps({"projects": {f"/code/{n}": {"history": history} for n in range(projects)}}, indent=2)
        (box.home / ".claude.json").write_text(state)
        # A project's entry is the dearer edit: it lies inside the large part of the file.
        (box.home / "personal.yaml").write_text("agents: [claude]\nprojects: {~/project: {mcp: {x: {command: x}}}}\n")
        box.env["SKILLMCP_MANIFEST"] = str(box.home / "personal.yaml")
        each_round = [{title: box.run("skillmcp", *line.split()) for title, line in script.items()} for _ in range(3)]
        times[f"{len(state) / 1e6:.0f} MB"] = medians(each_round)
    _print("A large ~/.claude.json", times)


def _print(title: str, times: dict[str, dict[str, Sample]]) -> None:
    rows = [[size, *map(str, samples.values())] for size, samples in times.items()]
    print_table(title, ["Size", *next(iter(times.values()))], rows)


def scale(scratch: Path) -> None:
    _growth(scratch)
    _history(scratch)
    _large_state_file(scratch)
