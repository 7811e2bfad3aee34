"""The entry point of the `skillmcp` command, and of `python -m reconciler`."""

import gc
import os
import sys


def start() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # the agents take every path as UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(200_000)  # imports and plans make many small objects, and almost no cycles
    match sys.argv[1:]:
        case ["bridge", recipe] if not recipe.startswith("-") and sys.stdin and sys.stdout:
            from reconciler.cli.bridge import run_bridge  # an agent is waiting, so click stays out

            run_bridge(recipe)
        case [command, *words] if command in ("login", "logout", "serve") or (command == "check" and "--live" in words):
            from reconciler.cli.lean_imports import import_less

            import_less()
    may_be_idle = os.name == "posix" and ("plan" in sys.argv or "apply" in sys.argv) and bool(sys.stdout and sys.stderr)
    if may_be_idle:
        from reconciler.cli.replay import replay

        replay()
    from reconciler.cli.main import main

    main(remembers=may_be_idle)


if __name__ == "__main__":
    start()
