"""Compares claims with the ledger and the disk, plans the difference, applies it, and journals it.

A plan starts at `sync`, `destroy` or `undo`. Each feeds slots to `steps`, and `planner` makes the `Plan`.
"""
