"""Times skillmcp beside its peers, and each of its commands. Run it through `make bench`.

bench.py [peers] [commands] [services] [scale] [launch] [git] [agentsync]

With no part named, it runs all but `agentsync`, which is `peers` with the fastest peer alone.
"""

import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import commands
from launch import launch
from peers import agentsync, peers
from scale import scale
from services import services


def git(_scratch: Path) -> None:
    import git_sources

    del sys.argv[1:]
    git_sources.main()


USUAL = {part.__name__: part for part in (peers, commands, services, scale, launch, git)}
PARTS = USUAL | {"agentsync": agentsync}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(USUAL)
    if not PARTS.keys() >= set(chosen):
        raise SystemExit(__doc__)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in chosen:
        with TemporaryDirectory(prefix="skillmcp-bench-") as folder:
            PARTS[name](Path(folder).resolve())
