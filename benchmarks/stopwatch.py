"""Runs one command, and writes its seconds and peak memory to a file: stopwatch.py FILE COMMAND...

Linux counts a parent's memory into its child's peak, so the parent has to be as small as this.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as file:
    file.write(f"{seconds} {usage.ru_maxrss / 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
