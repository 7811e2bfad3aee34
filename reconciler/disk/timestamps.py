"""Whether stamps can be relied on to change when their files do."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

from reconciler.disk.stamps import Stamp

_SECOND_NS = 10**9
_TICK_NS = _SECOND_NS // 50
"""The clock that stamps files moves in steps, of 10 ms at most."""
_LOCAL_TYPES = frozenset(("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "tmpfs", "overlay"))


def are_reliable(stamps: Collection[Stamp], taken_after_ns: int) -> bool:
    return all(_is_older(stamp, taken_after_ns) for stamp in stamps) and _are_local({stamp[0] for stamp in stamps})


def _is_older(stamp: Stamp, than_ns: int) -> bool:
    """A file that has only just changed can change again within the same step of the clock."""
    ctime = stamp[1]
    step = _TICK_NS if ctime % _SECOND_NS else 2 * _SECOND_NS  # some file systems keep whole seconds
    return ctime + step < than_ns


def _are_local(devices: set[int]) -> bool:
    """A network's or a virtual machine's file system caches stamps, and FAT and Windows have no ctime."""
    with suppress(OSError):
        if sys.platform == "linux":
            return devices.isdisjoint(_doubtful_mounts())
        if sys.platform == "darwin":
            return devices <= {os.stat("/").st_dev, os.stat("/System/Volumes/Data").st_dev}
    return False


def _doubtful_mounts() -> set[int]:
    """The good ones cannot be listed instead: a btrfs subvolume and an overlay's layer are no mounts."""
    devices = set()
    with open("/proc/self/mountinfo", errors="replace") as mounts:
        for line in mounts:
            major, minor = line.split()[2].split(":")
            if line.partition(" - ")[2].split()[0] not in _LOCAL_TYPES:
                devices.add(os.makedev(int(major), int(minor)))
    return devices
