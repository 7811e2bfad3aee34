"""What each command means, written once for every front end. There is a module for each command.

An operation that changes something is a `Request`: `preview` shows what it would do, and `commit`
does that. One that only looks is a `Query`, for `ask`. Both are plain data. Nothing here prints,
prompts, or reads the process's own folder or environment: all of that comes in the `Workspace`.
"""

from reconciler.ops.request import Outcome, Proposal, Query, Request, ask, carry_out, commit, preview
from reconciler.ops.workspace import Workspace, open_workspace

__all__ = [
    "Outcome",
    "Proposal",
    "Query",
    "Request",
    "Workspace",
    "ask",
    "carry_out",
    "commit",
    "open_workspace",
    "preview",
]
