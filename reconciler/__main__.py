"""The entry point of the `skillmcp` command, and of `python -m reconciler`."""

import gc


def start() -> None:
    gc.set_threshold(200_000)  # imports and plans make many small objects, and almost no cycles
    from reconciler.cli import main

    main()


if __name__ == "__main__":
    start()
