"""What the requests that edit the manifest share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from reconciler.agents.registry import ROSTER
from reconciler.core.layers import Kind, Label, LayerId, Patterns
from reconciler.core.problems import Failure
from reconciler.engine.sync import ManifestEdit, plan_edit, plan_save
from reconciler.manifest.draft import Draft
from reconciler.manifest.load import load_manifest
from reconciler.manifest.model import Manifest
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import AGENT_NAMES


@dataclass(frozen=True, kw_only=True)
class EditRequest(Request):
    """A request that edits the manifest, and then applies that change alone."""

    layer: LayerChoice = LayerChoice()
    overwrite: tuple[str, ...] = ()
    save_only: bool = False
    """Change only the manifest."""

    def proposal(self, reading: Reading, edit: ManifestEdit) -> Proposal:
        with citing_saved_lines(reading, edit.draft):
            return self.proposal_as_typed(reading, edit)

    def proposal_as_typed(self, reading: Reading, edit: ManifestEdit) -> Proposal:
        """For a text that the user has before them, so that errors cite its lines."""
        plan = plan_save(reading, edit) if self.save_only else plan_edit(reading, edit, self.overwrite)
        return Proposal(self, reading.workspace, plan)

    def may_replace(self, layer: LayerId, kind: Kind, name: str) -> bool:
        """Whether the user has agreed to replace what the manifest has under this name."""
        return any(Patterns(self.overwrite).match(Label(agent, layer, kind, name)) for agent in ("", *AGENT_NAMES))


def manifest_of(draft: Draft) -> Manifest:
    """What a draft says so far."""
    return load_manifest(draft.text, draft.path, ROSTER, parsed=draft.document)


@contextmanager
def citing_saved_lines(reading: Reading, draft: Draft) -> Iterator[None]:
    """A refused edit is never saved, so its errors get the lines of the file as it is, or none."""
    try:
        yield
    except Failure as failure:
        from difflib import SequenceMatcher

        blocks = SequenceMatcher(None, draft.text.split("\n"), (reading.text or "").split("\n")).get_matching_blocks()
        saved = {new + step + 1: old + step + 1 for new, old, size in blocks for step in range(size)}
        failure.problems = [
            one._replace(line=saved.get(one.line)) if one.line and one.path == draft.path else one
            for one in failure.problems
        ]
        raise
