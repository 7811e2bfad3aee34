"""The entry point of the `skillmcp` command, and of `python -m reconciler`."""

import gc
import os
import sys


def start() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # the agents take every path as UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(200_000)  # imports and plans make many small objects, and almost no cycles
    match sys.argv[1:]:
        case ["bridge", recipe] if recipe.startswith("{") and sys.stdin and sys.stdout:
            from reconciler.cli.bridge import run_bridge  # an agent is waiting, so click stays out

            run_bridge(recipe)
    from reconciler.cli.main import main

    main()


if __name__ == "__main__":
    start()
