"""Times skillmcp beside its peers, and each of its commands. Run it through `make bench`.

bench.py [peers] [commands] [scale] [launch] [git]
"""

import json
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import workload
from timing import Sample, Sandbox, median, print_table

SIZES = ((50, 10), (1000, 200))
# By peer: its command, and what a first apply makes besides .claude and .mcp.json.
PEERS = {
    "ruler": ("apply", ".gitignore CLAUDE.md CLAUDE.md.bak .mcp.json.bak .mcp.json.ruler-generated"),
    "dotagents": ("install", ".agents agents.lock"),
    "rulesync": ("generate", ""),
    "apm": ("install", ".apm-local .gitignore apm.lock.yaml apm_modules"),
}
# Our first apply starts with no ledger and no cache.
DSH_PATCH = "../.dsh/cordis.patch.yml"
OURS_MADE = (
    ".claude",
    ".mcp.json",
    ".dsh",
    ".git/info/exclude",
    DSH_PATCH,
    "../.dsh/skillmcp",
    "../.local",
    "../.cache",
)
APPLY = ("skillmcp", "apply", "--yes")


def ours(home: Path, work: workload.Workload, agents: Sequence[str], *, git: bool = False) -> Sandbox:
    """The workload in the project layer, from a folder source or from a git repository."""
    box = Sandbox(home)
    for agent in agents:  # a team's manifest passes over an agent that has no home
        (home / f".{agent}").mkdir()
    source = home / "upstream" if git else box.project
    workload.write_files(source, workload.layout_plain(work, agents))
    if git:
        for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "skills"]):
            box.run("git", "-C", str(source), "-c", "user.name=bench", "-c", "user.email=bench@example.com", *step)
    lines = [f"agents: [{', '.join(agents)}]", f"sources: {{mine: '{source.as_uri() if git else './skills'}'}}"]
    lines += ["sessions:", "  quiet: {skills: {'*': off}, mcp: {'*': off}}"]
    lines += ["projects:", "  .:", "    skills:", "      mine/*: on", "    mcp:"]
    for server in work.servers:
        lines += [f"      {server.name}:", *(f"        {k}: {json.dumps(v)}" for k, v in server.fields().items())]
    (box.project / "skillmcp.yaml").write_text("\n".join(lines) + "\n")
    return box


def check_complete(box: Sandbox, work: workload.Workload) -> None:
    assert sum((box.project / ".claude/skills" / s.name / "SKILL.md").is_file() for s in work.skills) == len(
        work.skills
    )
    assert len(json.loads((box.project / ".mcp.json").read_text())["mcpServers"]) == len(work.servers)


def peers(scratch: Path) -> None:
    for skills, servers in SIZES:
        work, root = workload.generate(skills, servers), scratch / str(skills)
        tools = {
            f"skillmcp ({title})": (ours(root / "+".join(agents), work, agents), APPLY, OURS_MADE)
            for title, agents in (("Claude Code", ["claude"]), ("dsh", ["dsh"]), ("both", ["claude", "dsh"]))
        }
        for name, (verb, made) in PEERS.items():
            tools[name] = Sandbox(root / name), (name, verb), (".claude", ".mcp.json", *made.split())
            workload.write_files(tools[name][0].project, workload.LAYOUTS[name](work, ["claude"]))
        times: dict[tuple[str, str], list[Sample]] = {}
        # Round by round, so that a busy moment costs every tool alike. The first round only warms up.
        for round_number in range(12 if skills < 100 else 8):
            for name, (box, command, made) in tools.items():
                if name == "apm" and skills > 100 and round_number > 1:  # many times slower than the rest
                    continue
                box.remove(*made)
                phases = {"first": command, "again": command} | (
                    {"plan": ("skillmcp", "plan")} if command == APPLY else {}
                )
                for phase, words in phases.items():
                    sample = box.run(*words)
                    times.setdefault((name, phase), []).extend([sample] if round_number else [])
                if "(dsh)" not in name:
                    check_complete(box, work)
                if "(dsh)" in name or "(both)" in name:
                    assert (box.project / DSH_PATCH).read_text().count("serverName:") == len(work.servers)
        seconds = {key: median(samples).seconds for key, samples in times.items()}
        best = {phase: min(seconds[name, phase] for name in PEERS) for phase in ("first", "again")}
        rows = [[name, *(_cell(seconds, best, name, phase) for phase in ("first", "again", "plan"))] for name in tools]
        header = ["Tool", "First apply", "Apply, nothing to do", "Plan, nothing to do"]
        print_table(f"{skills:,} skills and {servers} servers", header, rows)


def _cell(seconds: dict[tuple[str, str], float], best: dict[str, float], name: str, phase: str) -> str:
    if (name, phase) not in seconds:
        return ""
    ratio = "" if name in PEERS else f" ({best.get(phase, best['again']) / seconds[name, phase]:.1f}x)"
    return f"{seconds[name, phase] * 1000:,.0f} ms{ratio}"


def _repeat(run: Callable[[], Sample], between: Callable[[], object] = lambda: None, times: int = 5) -> Sample:
    samples = []
    for _ in range(times):
        samples.append(run())
        between()
    return median(samples)


def commands(scratch: Path) -> None:
    """On another seed than the one that `peers` uses."""
    columns: dict[str, dict[str, float]] = {}
    for git in (False, True):
        for skills, servers in SIZES:
            work = workload.generate(skills, servers, seed=7)
            box = ours(scratch / f"{git}{skills}", work, ["claude", "dsh"], git=git)
            columns[f"{'git' if git else 'folder'}, {skills:,} + {servers}"] = _time_commands(box, work)
    rows = [
        [f"`{name}`", *(f"{c[name] * 1000:,.0f}" for c in columns.values())] for name in next(iter(columns.values()))
    ]
    print_table("Each command, in ms", ["Command", *columns], rows)


def _time_commands(box: Sandbox, work: workload.Workload) -> dict[str, float]:
    skill, server = work.skills[3].name, work.servers[0].name
    box.run(*APPLY)
    plans = {
        "plan": ("plan", None),
        "list": ("list", None),
        "show SKILL": (f"show {skill}", None),
        "disable SKILL": (f"disable {skill} --yes", f"enable {skill} --yes"),
        "disable SERVER": (f"disable {server} --yes", f"enable {server} --yes"),
        "add SERVER": ("add extra --yes -- true", "remove extra --yes"),
        "import": ("import --yes", None),
        "update": ("update --yes", None),
        "validate": ("validate", None),
        "diff": ("diff skillmcp.yaml", None),
        "check SKILL": (f"check {skill}", None),
        "run quiet -- true": ("run quiet -- true", None),
        "destroy": ("destroy --yes", "apply --yes"),
    }

    def runner(words: str | None) -> Callable[[], Sample]:
        return lambda: box.run("skillmcp", *words.split()) if words else Sample(0, 0)

    return {title: _repeat(runner(words), runner(undo)).seconds for title, (words, undo) in plans.items()}


def _first_and_plan(box: Sandbox) -> list[Sample]:
    def first() -> Sample:
        box.remove(*OURS_MADE)
        return box.run(*APPLY)

    return [_repeat(first, times=3), _repeat(lambda: box.run("skillmcp", "plan"))]


def scale(scratch: Path) -> None:
    rows = []
    for skills, servers in ((1000, 200), (10_000, 2000)):
        box = ours(scratch / str(skills), workload.generate(skills, servers), ["claude", "dsh"])
        rows.append(
            [f"{skills:,} + {servers:,}", *(f"{s * 1000:,.0f} ms, {mb:.0f} MB" for s, mb in _first_and_plan(box))]
        )
    print_table("Ten times the size", ["Skills + servers", "First apply", "Plan, nothing to do"], rows)

    history = [{"display": f"prompt {n} " + "word " * 30, "pastedContents": {}} for n in range(100)]
    rows = []
    for projects in (0, 900):
        box = Sandbox(scratch / f"state{projects}")
        state = json.dumps({"projects": {f"/code/{n}": {"history": history} for n in range(projects)}}, indent=2)
        (box.home / ".claude.json").write_text(state)
        # A project's entry is the dearer edit: it lies inside the large part of the file.
        (box.home / "personal.yaml").write_text("agents: [claude]\nprojects: {~/project: {mcp: {x: {command: x}}}}\n")
        box.env["SKILLMCP_MANIFEST"] = str(box.home / "personal.yaml")
        write = _repeat(lambda box=box: box.run(*APPLY), lambda box=box: box.run("skillmcp", "destroy", "--yes"))
        box.run(*APPLY)
        plan = _repeat(lambda box=box: box.run("skillmcp", "plan"))
        rows.append([f"{len(state) / 1e6:.0f} MB", *(f"{sample.seconds * 1000:,.0f} ms" for sample in (write, plan))])
    print_table("A large ~/.claude.json", ["Size", "Apply that adds a server", "Plan, nothing to do"], rows)


def launch(scratch: Path) -> None:
    """The real dsh, from its start until an agent has listed its skills."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.dsh_probe import Probe
    from support.home import Home

    rows = []
    for skills, _ in SIZES:
        box = ours(scratch / str(skills), workload.generate(skills, 0), ["dsh"])
        box.run(*APPLY)
        home = Home(box.home)
        del home.env["SKILLMCP_MANIFEST"]
        times: dict[tuple[str, ...] | None, list[float]] = {None: [], ("quiet",): []}
        for _ in range(10):
            for session, seconds in times.items():
                start = time.perf_counter()
                with Probe(home, "headless", "project", run=session) as dsh:
                    offered = sum(skill["model_invocable"] for skill in dsh.snapshot()["skills"])
                    seconds.append(time.perf_counter() - start)
                assert offered == (0 if session else skills)
        alone, wrapped = (statistics.median(seconds[1:]) for seconds in times.values())
        rows.append([f"{skills:,}", *(f"{s * 1000:,.0f} ms" for s in (alone, wrapped, wrapped - alone))])
    print_table("A session that switches every skill off", ["Skills", "dsh alone", "Through `run`", "Added"], rows)


def git(_scratch: Path) -> None:
    import git_sources

    del sys.argv[1:]
    git_sources.main()


if __name__ == "__main__":
    parts = {"peers": peers, "commands": commands, "scale": scale, "launch": launch, "git": git}
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for part in sys.argv[1:] or list(parts):
        with TemporaryDirectory(prefix="skillmcp-bench-") as folder:
            parts[part](Path(folder).resolve())
