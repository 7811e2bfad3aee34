"""The settings that an agent's `Listing` depends on, as they are on this machine."""

import re
from contextlib import suppress

from reconciler.agents.agent import Agent
from reconciler.agents.listing import Number, Sources, When
from reconciler.agents.spec import Place


class ListingSettings:
    """Reads them for one agent, in one project and profile. A value that makes no sense counts as not set."""

    def __init__(self, agent: Agent, project: str, profile: str | None) -> None:
        self._agent, self._project, self._profile = agent, project, profile

    def values(self, sources: Sources) -> list[object]:
        """Those that are set, strongest first."""
        places, found = self._agent.skills.places, []
        for source in sources:
            if isinstance(source, Place):
                found.append(places.value(source, self._project))
            elif isinstance(source, str):
                found.append(self._agent.variables.values(self._project).get(source))
            else:
                found.append(source(places, self._agent.skills.inputs, self._profile))
        return [value for value in found if value not in (None, "")]

    def holds(self, condition: When) -> bool:
        values = self.values(condition.setting)
        return bool(values) and _matches(condition, values[0])

    def names_for_which(self, condition: When) -> set[str]:
        """For a condition whose sources are maps by name."""
        merged: dict[str, object] = {}
        for value in reversed(self.values(condition.setting)):
            merged |= value if isinstance(value, dict) else {}
        return {name for name, value in merged.items() if _matches(condition, value)}

    def number(self, number: Number) -> float:
        given = next(filter(None, map(positive, self.values(number.setting))), None)
        if given:
            return min(given, number.most)
        return next((value for condition, value in number.cases if self.holds(condition)), number.default)


def positive(value: object) -> float:
    """A setting as a number. 0 unless it is one, above zero and of a sane size."""
    with suppress(ValueError):
        number = float(str(value))
        return number if 0 < number < 2**53 else 0
    return 0


def _matches(condition: When, value: object) -> bool:
    return bool(re.fullmatch(condition.pattern, str(value), re.I))
