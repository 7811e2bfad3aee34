"""What `skillmcp run` adds to the start of an agent."""

import statistics
import sys
import time
from pathlib import Path

import workload
from ours import APPLY, SIZES, Ours
from timing import print_table


def launch(scratch: Path) -> None:
    """The real dsh, from its start until an agent has listed its skills."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.dsh_probe import Probe
    from support.home import Home

    rows = []
    for skills, _ in SIZES:
        box = Ours(scratch / str(skills), workload.generate(skills, 0), ["dsh"])
        box.skillmcp(APPLY)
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
