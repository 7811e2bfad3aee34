"""From the steps in an agent's file to that file's new text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from reconciler.agents.registry import Agents
from reconciler.agents.words import words_of
from reconciler.core.changes import Edit
from reconciler.core.problems import Failure, located
from reconciler.core.slots import FOLDER
from reconciler.engine.originals import Originals
from reconciler.engine.step import Step
from reconciler.engine.writes import FileWrite, WholeFile, check_writable
from reconciler.formats.tree import Notes, same, settled

_COMMENT = re.compile(r"(?:^|[ \t])(?:#|//|/\*)[^\r\n]*", re.M)


class FileWriter:
    """Splices steps into their files, and keeps the `notes` on each up to date."""

    def __init__(self, agents: Agents, originals: Originals, notes: dict[str, Notes]) -> None:
        self._agents, self._originals, self._notes = agents, originals, notes

    def writes(self, steps: Iterable[Step], whole_files: Mapping[str, WholeFile]) -> list[FileWrite]:
        by_file: dict[str, list[Step]] = {}
        for step in steps:
            if step.slot.format != FOLDER:
                by_file.setdefault(step.slot.path, []).append(step)
        return [self._write(path, group, whole_files.get(path)) for path, group in by_file.items()]

    def _write(self, path: str, steps: Sequence[Step], whole: WholeFile | None) -> FileWrite:
        document, label = self._agents.inputs.snapshot.document(steps[0].slot), steps[0].change.label
        check_writable(path)
        if whole:
            text, self._notes[path] = whole.text, whole.notes
        else:
            notes = self._notes[path] = dict(self._notes.get(path, {}))
            with located(path):
                text = document.rewrite({step.slot.selector: step.value for step in steps}, notes)
            text = self._in_earlier_spelling(text, steps) or text
        before, after = (None if one is None else one.encode() for one in (document.raw, text))
        mutex = self._agents[label.agent].servers.mutex(path)
        words = " ".join([document.vocabulary.words, *words_of(self._agents[label.agent].spec)])
        loses_comments = document.has_comments and _comments(document.raw) - _comments(text)
        return FileWrite(
            Edit(path, before, after, document.secret, document.vocabulary._replace(words=words)),
            private=document.secret and (bool(mutex) or not label.layer.project),
            mutex=mutex,
            mode=whole.mode if whole and before is None else None,
            precious=bool(loses_comments) or any(step.precious for step in steps),
        )

    def _in_earlier_spelling(self, text: str | None, steps: Sequence[Step]) -> str | None:
        """The same as `text`, with each restored entry in its old place and layout, and with its comments."""
        restored = [step for step in steps if step.spelled_like and step.value is not None]
        if not (text and restored):
            return None
        slot = restored[0].slot
        earlier = self._originals.saved_document(slot, min(str(step.spelled_like) for step in restored))
        differing = [step for step in steps if not same(earlier.find(step.slot.selector), settled(step.value))]
        without_restored = dict.fromkeys(step.slot.selector for step in restored)
        with suppress(Failure):  # then the spliced text will do
            candidate = earlier.raw
            if differing:
                candidate = earlier.rewrite(
                    {step.slot.selector: step.value for step in differing}, dict(self._notes[slot.path])
                )
            open_document = self._agents.inputs.snapshot.open_document
            rests = [
                open_document(slot.format, slot.path, one).splice(without_restored, {}) for one in (candidate, text)
            ]
            if rests[0] == rests[1]:
                return candidate
            return self._with_maps_of(candidate, text, restored)
        return text

    def _with_maps_of(self, earlier: str | None, text: str, restored: Sequence[Step]) -> str:
        """Where the agent has changed other settings since, only the maps of these entries can be as they were."""
        open_document, slot = self._agents.inputs.snapshot.open_document, restored[0].slot
        without_restored = dict.fromkeys(step.slot.selector for step in restored)

        def other_comments(one: str) -> Counter[str]:
            return _comments(open_document(slot.format, slot.path, one).splice(without_restored, {}))

        for entries in dict.fromkeys(step.slot.parent for step in restored):
            document, like = (open_document(entries.format, entries.path, one) for one in (text, earlier))
            respelled = document.respelled(entries.selector, like)
            if (
                respelled
                and _comments(text) <= _comments(respelled)
                and other_comments(respelled) == other_comments(text)
            ):
                text = respelled
        return text


def _comments(text: str | None) -> Counter[str]:
    return Counter(_COMMENT.findall(text or ""))
