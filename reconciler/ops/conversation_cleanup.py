"""The conversations' folders that are of no more use: after `destroy`, or once their agent has dropped them."""

import os
from contextlib import suppress

from reconciler.agents.conversations import Conversations
from reconciler.core.problems import Code, Failure, Problem
from reconciler.disk import look
from reconciler.disk.reading import is_folder, list_folder
from reconciler.engine import files
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal

_SECONDS_KEPT = 30 * 24 * 3600
"""An agent may not store a conversation before its first message."""


def _folders(reading: Reading) -> list[str]:
    return sorted(entry.path for entry in list_folder(reading.machine.conversations) if is_folder(entry))


def discarding_conversations(reading: Reading, proposal: Proposal) -> Proposal:
    """The proposal, with this manifest's conversations. One that names no manifest goes with the last."""
    if not _folders(reading):
        return proposal
    from reconciler.ops.conversation_store import owner_of  # it loads pydantic

    owners = {reading.path} if set(reading.ledger.manifests) - {reading.path} else {reading.path, None}
    folders = [folder for folder in _folders(reading) if owner_of(folder).manifest in owners]
    message = "this conversation's switches and temporary skills are deleted for good"
    notes = [Problem(Code.EXPLANATION, message, folder) for folder in folders]
    return proposal._replace(plan=proposal.plan._replace(discards=folders)).saying(notes=notes)


def remove_abandoned(reading: Reading, agent: Conversations, open_id: str) -> None:
    """Remove those that the agent no longer has, and that have not changed for a while."""
    from reconciler.ops.conversation_store import owner_of

    with suppress(OSError, Failure):  # tidying must not keep a switch from being made
        old = [folder for folder in _folders(reading) if look.now() - look.stat(folder).st_mtime > _SECONDS_KEPT]
        stored = agent.stored_ids() if old else ()
        if open_id not in stored:  # the agent may store its conversations where we do not look
            return
        for folder in old:
            if os.path.basename(folder) not in stored and owner_of(folder).agent_home == agent.home_folder:
                files.remove(folder)
