"""Which content of a manifest the user has seen applied. Only that may start programs if it was merely found."""

from reconciler.core.digests import sha256
from reconciler.core.layers import Kind
from reconciler.engine.ledger import Ledger
from reconciler.manifest.model import Manifest


def is_trusted(ledger: Ledger, manifest: Manifest) -> bool:
    return ledger.applied.get(manifest.path) == manifest.digest


def is_trusted_text(ledger: Ledger, path: str, text: str) -> bool:
    """`is_trusted`, for a manifest that has not been parsed."""
    return ledger.applied.get(path) == sha256(text.encode())


def trusting(ledger: Ledger, manifest: Manifest) -> Ledger:
    """The ledger once the whole manifest is applied."""
    return ledger._replace(applied={**ledger.applied, manifest.path: manifest.digest})


def trusting_edit(ledger: Ledger, old: Manifest, new: Manifest) -> Ledger:
    """The ledger once only an edit is applied. The user sees just the edit, so the rest must need no review."""
    could_start_nothing = not any(rule.server for rule in old.rules(Kind.SERVER))
    needs_no_review = could_start_nothing and not _has_gained_a_source(ledger, old)
    return trusting(ledger, new) if needs_no_review or is_trusted(ledger, old) else ledger


def _has_gained_a_source(ledger: Ledger, manifest: Manifest) -> bool:
    """Whether it was applied before, and now has a source from which nothing is installed."""
    installed = {record.source for record in ledger.records.values()}
    return manifest.path in ledger.applied and not installed.issuperset(manifest.sources)
