"""What Python runs first under Wine, as its `sitecustomize`. It makes Wine act as Windows does for an ordinary account."""

import _winapi
import os
import sys


def _refuse_symlink(target, link, *_, **__):
    """Wine would report success, and make nothing."""
    raise OSError(22, "A required privilege is not held by the client", os.fspath(target), 1314, os.fspath(link))


os.symlink = _refuse_symlink
del _winapi.CopyFile2  # Wine 8 aborts in it, and shutil does without
sys.pycache_prefix = os.path.join(sys.base_prefix, "pycache")  # apart from Linux's, which names files by other paths
