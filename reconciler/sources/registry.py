"""The kinds of source that skillmcp knows: one for each module in `kinds`."""

from reconciler.core.modules import load_module, modules_in
from reconciler.core.problems import Code, Failure
from reconciler.sources.kind import SourceKind


def kind_of(address: str) -> SourceKind:
    for name in modules_in("sources.kinds"):
        kind: SourceKind = load_module("sources.kinds", name).KIND
        if kind.accepts(address):
            return kind
    hint = "Write ./folder, owner/repo, a git URL or npm:PACKAGE. `#` names a branch, tag or commit."
    raise Failure(Code.INVALID_ADDRESS, f"{address!r} is not the address of a source", hint=hint)
