"""skillmcp beside its peers, each of which installs the same workload for Claude Code in the project layer."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import workload
from ours import APPLY, SIZES, Ours
from timing import Sample, Sandbox, medians, print_table

FIRST, AGAIN, PLAN = "First apply", "Apply, nothing to do", "Plan, nothing to do"
QUICK = ", quick answer"
COLUMNS = (FIRST, AGAIN, AGAIN + QUICK, PLAN, PLAN + QUICK)
OUR_AGENTS = {"Claude Code": ["claude"], "dsh": ["dsh"], "both": ["claude", "dsh"]}


class Peer(NamedTuple):
    """Another tool."""

    layout: str
    command: tuple[str, ...]
    made: str = ""
    """What a first apply makes besides .claude and .mcp.json."""
    is_slow: bool = False
    """It takes many times as long as the rest, so at the large size it runs once."""


PEERS = {
    "agentsync (binary)": Peer("agentsync", (os.environ.get("AGENTSYNC_BINARY", ""), "apply"), ".gitignore"),
    "agentsync (npm command)": Peer("agentsync", ("agentsync", "apply"), ".gitignore"),
    "ruler": Peer(
        "ruler", ("ruler", "apply"), ".gitignore CLAUDE.md CLAUDE.md.bak .mcp.json.bak .mcp.json.ruler-generated"
    ),
    "dotagents": Peer("dotagents", ("dotagents", "install"), ".agents agents.lock"),
    "rulesync": Peer("rulesync", ("rulesync", "generate")),
    "apm": Peer("apm", ("apm", "install"), ".apm-local .gitignore apm.lock.yaml apm_modules", is_slow=True),
}
YARDSTICK = "agentsync (npm command)"


def check_complete(box: Sandbox, work: workload.Workload) -> None:
    """Claude Code can read every skill, and has every server."""
    for skill in work.skills:
        text = (box.project / ".claude/skills" / skill.name / "SKILL.md").read_text()
        assert skill.files["SKILL.md"].splitlines()[-1] in text
    entries = json.loads((box.project / ".mcp.json").read_text())["mcpServers"]
    assert len(entries) == len(work.servers)
    for server in work.servers:
        assert (entries[server.name].get("command"), entries[server.name].get("url")) == (server.command, server.url)


def _our_round(box: Ours, agents: list[str]) -> dict[str, Sample]:
    samples = {FIRST: box.first_apply()}
    if "claude" in agents:
        check_complete(box, box.work)
    if "dsh" in agents:
        assert (box.home / ".dsh/cordis.patch.yml").read_text().count("serverName:") == len(box.work.servers)
    samples[AGAIN], samples[AGAIN + QUICK] = box.idle(APPLY)
    samples[PLAN], samples[PLAN + QUICK] = box.idle("plan")
    return samples


def _peers_round(box: Sandbox, peer: Peer, work: workload.Workload) -> dict[str, Sample]:
    box.remove(".claude", ".mcp.json", *peer.made.split())
    first = box.run(*peer.command)
    check_complete(box, work)
    return {FIRST: first, AGAIN: box.run(*peer.command)}


def _measure(root: Path, work: workload.Workload, peers: dict[str, Peer]) -> dict[str, dict[str, Sample]]:
    """Round by round, so that a busy moment costs every tool alike. The first round only warms up."""
    is_large = len(work.skills) > 100
    ours = {title: Ours(root / "+".join(agents), work, agents) for title, agents in OUR_AGENTS.items()}
    boxes = {name: Sandbox(root / f"peer{number}") for number, name in enumerate(peers)}
    for name, box in boxes.items():
        workload.write_files(box.project, workload.LAYOUTS[peers[name].layout](work, ["claude"]))
    taken: dict[str, list[dict[str, Sample]]] = {}
    for number in range(6 if is_large else 10):
        this_round = {f"skillmcp ({title})": _our_round(box, OUR_AGENTS[title]) for title, box in ours.items()}
        for name, peer in peers.items():
            if number == 1 or not (peer.is_slow and is_large):
                this_round[name] = _peers_round(boxes[name], peer, work)
        for name, samples in this_round.items() if number else ():
            taken.setdefault(name, []).append(samples)
    return {name: medians(each_round) for name, each_round in taken.items()}


def _cell(samples: dict[str, Sample], column: str, yardstick: dict[str, Sample]) -> str:
    if column not in samples:
        return ""
    ratio = samples[column].seconds / yardstick[FIRST if column == FIRST else AGAIN].seconds
    return f"{samples[column].time} ({ratio:.2f})"


def compare(scratch: Path, peers: dict[str, Peer]) -> None:
    for skills, servers in SIZES:
        times = _measure(scratch / str(skills), workload.generate(skills, servers), peers)
        rows = [[name, *(_cell(own, column, times[YARDSTICK]) for column in COLUMNS)] for name, own in times.items()]
        title = f"{skills:,} skills and {servers} servers. In brackets, the time divided by that of {YARDSTICK}"
        print_table(title, ["Tool", *COLUMNS], rows)


def peers(scratch: Path) -> None:
    compare(scratch, PEERS)


def agentsync(scratch: Path) -> None:
    """Beside the fastest peer alone."""
    compare(scratch, {name: peer for name, peer in PEERS.items() if peer.layout == "agentsync"})
