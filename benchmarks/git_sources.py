"""Time a cold install of ten skill repositories from loopback, for skillmcp and the peers on PATH.

    python benchmarks/git_sources.py [--runs 7] [TOOL ...]

Every tool gets the same repositories from a real `git http-backend`, an empty home and no lock.
dotagents refuses plain HTTP, so it fetches from `git daemon`, and is compared with skillmcp doing the
same. Each run is checked against the expected files. All of it happens in a network namespace that has
only loopback, so this needs Linux, `unshare` and `ip`.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from workload import Skill, make_skill

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.git_server import Executable, GitServer

REPOSITORIES, SKILLS_EACH = 10, 5
Repositories = Mapping[str, Sequence[Skill]]
"""The skills at each URL."""


class Setup(NamedTuple):
    files: Mapping[str, str]
    commands: Sequence[Sequence[str]]
    installed: str = ".claude/skills"


def skillmcp(repositories: Repositories) -> Setup:
    sources = {f"r{index}": url for index, url in enumerate(repositories)}
    project = {"skills": {f"{name}/*": "on" for name in sources}}
    manifest = {"agents": ["claude"], "sources": sources, "projects": {".": project}}
    return Setup({"skillmcp.yaml": json.dumps(manifest)}, [["skillmcp", "apply", "--yes"]])


def dotagents(repositories: Repositories) -> Setup:
    rows = "".join(f'\n[[skills]]\nname = "*"\nsource = "git:{url}"\n' for url in repositories)
    return Setup({"agents.toml": f'version = 1\nagents = ["claude"]\n{rows}'}, [["dotagents", "install"]])


def apm(repositories: Repositories) -> Setup:
    rows = "".join(f"    - git: {url}\n      allow_insecure: true\n" for url in repositories)
    manifest = f"name: bench\nversion: 1.0.0\ntargets: [claude]\ndependencies:\n  apm:\n{rows}"
    return Setup({"apm.yml": manifest}, [["apm", "install", "--allow-insecure"]])


def skills(repositories: Repositories) -> Setup:
    return Setup(
        {}, [["skills", "add", url, "--skill", "*", "--agent", "claude-code", "--yes"] for url in repositories]
    )


def rulesync(repositories: Repositories) -> Setup:
    sources = [{"source": url, "transport": "git"} for url in repositories]
    config = {"targets": ["claudecode"], "features": ["skills"], "sources": sources}
    # `generate` would copy them on to the agent. Leaving it out favours the peer.
    return Setup({"rulesync.jsonc": json.dumps(config)}, [["rulesync", "install"]], ".rulesync/skills/.curated")


TOOLS: dict[str, Callable[[Repositories], Setup]] = {
    tool.__name__: tool for tool in (skillmcp, dotagents, apm, skills, rulesync)
}
Entrant = tuple[str, str]
"""A tool, and the scheme that it fetches with."""


class Run(NamedTuple):
    seconds: float
    cpu: float
    """The tool's and the server's, which share this machine."""
    requests: int


class Incomplete(Exception):
    """The tool failed, or did not install every file."""


def publish(server: GitServer) -> Repositories:
    repositories = {}
    for index in range(REPOSITORIES):
        chosen = [make_skill(index * SKILLS_EACH + offset, seed=0) for offset in range(SKILLS_EACH)]
        files = {
            f"skills/{skill.name}/{path}": Executable(text) if path.endswith(".sh") else text
            for skill in chosen
            for path, text in skill.files.items()
        }
        repository = server.repository(f"bench/repo{index}", files)
        repository.git("repack", "-adq")
        repositories[repository.url] = chosen
    return repositories


def _cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cold_install(setup: Setup, repositories: Repositories, server: GitServer) -> Run:
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        subprocess.run(["git", "init", "-q", project], check=True)
        for name, text in setup.files.items():
            (project / name).write_text(text)
        env = {"HOME": home, "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1", "NO_COLOR": "1"}
        server.requests.clear()
        cpu, start = _cpu(), time.perf_counter()
        for command in setup.commands:
            done = subprocess.run(command, cwd=project, env=env, input="", capture_output=True, text=True)
            if done.returncode:
                raise Incomplete((done.stdout + done.stderr).strip()[-600:])
        run = Run(time.perf_counter() - start, _cpu() - cpu, len(server.requests))
        for skill in (skill for chosen in repositories.values() for skill in chosen):
            for name, text in skill.files.items():
                path = project / setup.installed / skill.name / name
                if not path.is_file() or path.read_text() != text:
                    raise Incomplete(
                        f"{skill.name}/{name} is missing or differs\n{done.stdout[-600:]}{done.stderr[-600:]}"
                    )
        return run


def measure(entrants: Sequence[Entrant], runs: int) -> dict[Entrant, list[Run]]:
    """Tools take turns, so that other load falls on all alike. The first round is not counted."""
    results: dict[Entrant, list[Run]] = {entrant: [] for entrant in entrants}
    with tempfile.TemporaryDirectory() as root, GitServer(root) as server:
        over_http = publish(server)
        over_git = {url.replace(server.url, server.daemon_url): chosen for url, chosen in over_http.items()}
        for _ in range(runs + 1):
            for tool, scheme in list(results):
                repositories = over_http if scheme == "http" else over_git
                try:
                    results[tool, scheme].append(cold_install(TOOLS[tool](repositories), repositories, server))
                except Incomplete as error:
                    print(f"{tool} is left out: {error}", file=sys.stderr)
                    del results[tool, scheme]
    return {entrant: found[1:] for entrant, found in results.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a cold install of ten repositories.")
    parser.add_argument("tools", nargs="*", metavar="TOOL", default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.isolated:
        namespace = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        subprocess.run([*namespace, sys.executable, __file__, "--isolated", *sys.argv[1:]], check=True)
        return
    peers = [tool for tool in args.tools if tool != "skillmcp" and shutil.which(tool)]
    ours = [("skillmcp", "http"), ("skillmcp", "git")]
    results = measure([*ours, *((peer, "git" if peer == "dotagents" else "http") for peer in peers)], args.runs)
    if not all(entrant in results for entrant in ours):
        raise SystemExit(1)
    medians = {key: Run(*map(statistics.median, zip(*runs, strict=True))) for key, runs in results.items()}
    print(f"Cold install of {REPOSITORIES} repositories of {SKILLS_EACH} skills, medians of {args.runs} runs\n")
    print("| Tool | Over | Seconds | Times skillmcp's | CPU seconds, with the server's | HTTP requests |")
    print("|---|---|---:|---:|---:|---:|")
    for (tool, scheme), run in sorted(medians.items(), key=lambda item: (item[0][1], item[1])):
        ratio = run.seconds / medians["skillmcp", scheme].seconds
        print(f"| {tool} | {scheme}:// | {run.seconds:.2f} | {ratio:.1f} | {run.cpu:.2f} | {run.requests:.0f} |")


if __name__ == "__main__":
    main()
