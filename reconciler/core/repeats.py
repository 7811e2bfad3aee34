"""Warnings and notes that repeat for many skills, servers or agents, each said once."""

import re
from collections.abc import Iterable, Sequence

from reconciler.core.problems import Problem, Subject
from reconciler.core.wording import counted, some_of

_BETWEEN_WORDS = re.compile(r"[\s:,]+")
_SERVERS_NAMED = 8


def said_once(problems: Iterable[Problem]) -> list[Problem]:
    """Those that differ only in what they are about become the first of them, with the others' names."""
    alike: dict[object, list[tuple[Problem, Subject | None]]] = {}
    for problem in problems:
        alike.setdefault(_gist(problem), []).append((problem, problem.about))
    return [_as_one([one for one, _ in group], [about for _, about in group if about]) for group in alike.values()]


def _gist(problem: Problem) -> object:
    about = problem.about
    if not about:
        return problem
    if about.shared_cause:
        return about.shared_cause
    words = _BETWEEN_WORDS.split(problem.message)
    if about.name not in words:
        return problem._replace(about=None)
    position = words.index(about.name)
    return problem.code, about.kind, problem.hint, problem.remedies, position, *words[:position], *words[position + 1 :]


def _as_one(problems: Sequence[Problem], subjects: Sequence[Subject]) -> Problem:
    first = problems[0]
    if len(set(subjects)) < 2:
        return first
    names = list(dict.fromkeys(subject.name for subject in subjects))
    if cause := subjects[0].shared_cause:
        agents = ", ".join(dict.fromkeys(subject.agent for subject in subjects))
        needing = f"{counted(len(names), 'server')} ({some_of(names, _SERVERS_NAMED)}) in {agents}"
        hint = min((problem.hint or "" for problem in problems), key=len)  # a longer one has a way for one agent only
        return first._replace(message=f"{cause}, and is needed by {needing}", hint=hint or None)
    is_named = names[0] in _BETWEEN_WORDS.split(first.message)
    return first._replace(likewise=tuple(names[1:])) if is_named else first
