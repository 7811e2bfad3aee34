"""`python -m reconciler`, which is the same as the `skillmcp` command."""

from reconciler.cli import main

main()
