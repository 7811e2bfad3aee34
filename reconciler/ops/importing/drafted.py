"""The machine as it looks under a manifest that is not saved yet."""

from reconciler.agents.registry import ROSTER
from reconciler.core.layers import LayerId
from reconciler.manifest.draft import Draft
from reconciler.manifest.load import load_manifest
from reconciler.ops.reading import Reading

RuleKey = tuple[LayerId, str]
"""A layer, and a key in one of its sections."""


class Drafted(Reading):
    """A `Reading` with a draft in place of the saved manifest. The two share what they read of the machine."""

    def __init__(self, reading: Reading, draft: Draft) -> None:
        super().__init__(reading.workspace)
        self.disk, self.snapshot, self._stored = reading.disk, reading.snapshot, reading._stored
        self.manifest = load_manifest(draft.text, draft.path, ROSTER, parsed=draft.document)
