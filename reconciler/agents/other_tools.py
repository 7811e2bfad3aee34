"""What other tools have recorded of the skills that they installed, and of their switches. `import` reads it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from reconciler.agents.skills import AgentSkills
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Problem
from reconciler.disk.reading import read_text


class RecordedSkill(NamedTuple):
    """A skill, or with `*` all skills, that another tool has installed."""

    address: str
    """A git address, an absolute folder, or "" for a source that a manifest cannot hold."""
    name: str
    where: str
    project: str | None = None
    holds: Mapping[str, bool] = {}
    """For `*`, the skills that are known to be among them, and whether each is on."""


class RecordedSwitches(NamedTuple):
    """Another tool's global switches for one kind."""

    kind: Kind
    by_name: Mapping[str, bool]
    default_off: bool


class OtherTools:
    """Reads other tools' files. A subclass knows the tools of one agent."""

    def __init__(self, skills: AgentSkills) -> None:
        self.agent_skills, self.inputs = skills, skills.inputs
        self.notes: list[Problem] = []

    def skills(self) -> Iterable[RecordedSkill]:
        return ()

    def switches(self) -> Iterable[RecordedSwitches]:
        return ()

    def bundled_roots(self) -> Iterable[str]:
        """Real roots whose skills come with a program, and are not the user's."""
        return ()

    def read_json(self, path: str) -> dict[str, object]:
        """Empty if the file is missing, or with a note if it cannot be read."""
        with suppress(ValueError, Failure):
            data = json.loads((read_text(path) or "{}").removeprefix("\ufeff"))
            if isinstance(data, dict):
                return data
        self.notes.append(Problem(Code.LEFT_OUT, "left out: it is not the JSON that its tool writes", path))
        return {}


def maps_in(collection: object) -> Iterator[tuple[str, dict[str, object]]]:
    """The maps among the values of a map or list, each with its key or position."""
    if isinstance(collection, list):
        collection = dict(enumerate(collection))
    if isinstance(collection, dict):
        yield from ((str(key), value) for key, value in collection.items() if isinstance(value, dict))


def with_ref(address: object, record: Mapping[str, object]) -> str:
    return f"{address}#{record['ref']}" if record.get("ref") else str(address)
