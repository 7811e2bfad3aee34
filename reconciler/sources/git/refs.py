"""The rules by which an address picks one of a repository's refs."""

import re
from collections.abc import Mapping

from dulwich.objects import ObjectID
from dulwich.refs import Ref

from reconciler.core.problems import Code, Failure, did_you_mean
from reconciler.sources.git.address import Address

Refs = Mapping[Ref, ObjectID]
"""The object that each of a repository's refs names."""
_WHOLE_ID = re.compile(r"[0-9a-fA-F]{40}")
_ANY_ID = re.compile(r"[0-9a-fA-F]{7,40}")


def resolve(address: Address, refs: Refs) -> tuple[Address, str]:
    """The address with its ref known, and the id of the object that it names, which may be abbreviated."""
    ids = {name.decode(errors="replace"): sha.decode() for name, sha in refs.items() if sha}
    readings = _readings(address)
    shortest = readings[-1]
    # As in git, a whole id is never a name: a branch so called must not stand in for the commit.
    if shortest.ref and _WHOLE_ID.fullmatch(shortest.ref):
        return shortest, shortest.ref.lower()
    for reading in readings:
        ref = reading.ref or "HEAD"
        tag, branch = f"refs/tags/{ref}", f"refs/heads/{ref}"
        for name in (branch, tag, ref) if address.is_branch else (tag, branch, ref):
            if name in ids:
                return reading, ids[name]
    if not shortest.ref:
        raise Failure(Code.NOT_FOUND, f"{address.url} has no default branch", hint="Name a branch after `#`.")
    if _ANY_ID.fullmatch(shortest.ref):
        return shortest, shortest.ref.lower()
    raise _no_such_ref(address.url, shortest.ref, ids)


def _readings(address: Address) -> list[Address]:
    """Each way to split a /tree/ address into a ref and a folder, from the longest ref to the shortest."""
    if not address.tree:
        return [address]
    steps = address.tree.split("/")
    refs = ["/".join(steps[:count]) for count in range(len(steps), 0, -1)]
    return [address.split(ref) or address for ref in refs]


def _no_such_ref(url: str, ref: str, ids: Mapping[str, str]) -> Failure:
    known = [name.split("/", 2)[-1] for name in ids if name.startswith("refs/") and "^" not in name]
    hint = did_you_mean(ref, known) or "Check the ref."
    return Failure(Code.NOT_FOUND, f"{url} has no branch or tag {ref!r}", hint=hint)


def tips(refs: Refs) -> set[str]:
    """The ids that lead to the repository's whole history."""
    return {sha.decode() for name, sha in refs.items() if not name.endswith(b"^{}")}
