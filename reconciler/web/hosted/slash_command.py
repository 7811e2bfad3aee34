"""The `/skillmcp` command, which the user types into a conversation."""

import dataclasses
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from reconciler import ops
from reconciler.core.layers import LAYERED_KINDS, Kind
from reconciler.core.masking import printable
from reconciler.core.problems import Code, Failure, did_you_mean, raise_all, system_problem
from reconciler.core.wording import some_of
from reconciler.ops.add_target import request_to_add
from reconciler.ops.conversation import Conversation
from reconciler.ops.conversation_changes import AddTemporarySkill, Inherit, NeedsConsent, change_conversation
from reconciler.ops.conversation_choices import Choice, ListChoices, ProjectOf
from reconciler.ops.conversation_toggle import ToggleInConversation
from reconciler.ops.list import SearchWords
from reconciler.ops.reading import LayerChoice
from reconciler.ops.search import Search
from reconciler.ops.toggle import Toggle
from reconciler.ops.typed_text import words_of
from reconciler.render.colours import plain
from reconciler.render.facts import fact_lines
from reconciler.render.plans import plan_lines
from reconciler.render.problems import worded
from reconciler.render.text import beside_the_plan, outcome_lines
from reconciler.web.hosted.agent import HostAgent
from reconciler.web.memory import Recent

HELP = """\
/skillmcp list [TEXT]: what this conversation gets
/skillmcp on NAME, off NAME: a skill, server or group, in this conversation or with --project
/skillmcp on SERVER --tool TOOL, off SERVER --tool TOOL: single tools
/skillmcp with SOURCE@SKILL: a temporary skill
/skillmcp reset [NAME]: inherit from the project again
/skillmcp find TEXT: search skills.sh and the MCP Registry
/skillmcp install TARGET: show the plan to add it everywhere, or with --project"""
LONGEST_LINE = 4000
_MOST_LISTED, _MOST_FOUND, _LONGEST_DESCRIPTION = 100, 5, 160
_KINDS = {"--skill": Kind.SKILL, "--server": Kind.SERVER, "--group": Kind.GROUP}


class _Typed(NamedTuple):
    """What follows the verb, and where it was typed."""

    workspace: ops.Workspace
    conversation: Conversation
    words: tuple[str, ...]
    tools: tuple[str, ...]
    options: frozenset[str]

    @property
    def kind(self) -> Kind | None:
        return next((kind for option, kind in _KINDS.items() if option in self.options), None)

    @property
    def layer(self) -> LayerChoice:
        return ops.ask(self.workspace, ProjectOf(self.conversation)) if "--project" in self.options else LayerChoice()


class _Verb(NamedTuple):
    """What a verb does, and what it takes."""

    run: Callable[[_Typed], Iterator[str]]
    words: range
    options: Sequence[str] = ()


class SlashCommand:
    """The command's front end, which parses one line, calls `ops`, and words the answer."""

    def __init__(self, agent: HostAgent) -> None:
        self._agent = agent
        self._shown: Recent[Callable[[], Iterator[str]]] = Recent(32)
        """What waits for a yes, by conversation and code."""
        one, some, any_number = range(1, 2), range(1, LONGEST_LINE), range(LONGEST_LINE)
        switching = ("--project", "--tool", *_KINDS)
        self._verbs = {
            "help": _Verb(lambda _: iter([HELP]), any_number),
            "list": _Verb(self._list, any_number, tuple(_KINDS)),
            "on": _Verb(lambda typed: self._switch(typed, on=True), some, switching),
            "off": _Verb(lambda typed: self._switch(typed, on=False), some, switching),
            "with": _Verb(self._add_temporary, one),
            "reset": _Verb(self._reset, any_number, tuple(_KINDS)),
            "find": _Verb(self._find, some, ("--skill", "--server")),
            "install": _Verb(self._install, one, ("--project",)),
            "yes": _Verb(self._confirm, one),
        }

    def answer(self, conversation: str | None, line: str) -> tuple[bool, str]:
        """Whether it worked, and what to print."""
        try:
            verb, typed = self._parse(self._agent.conversation(conversation), line)
            is_ok, lines = True, list(verb.run(typed))
        except Failure as failure:
            is_ok, lines = False, list(map(worded, failure.problems))
        except (OSError, UnicodeError) as error:
            is_ok, lines = False, [worded(system_problem(error))]
        return is_ok, printable("\n".join(lines), keep="\n")

    def _parse(self, conversation: Conversation, line: str) -> tuple[_Verb, _Typed]:
        name, *rest = _split(line) or ["help"]
        if name not in self._verbs:
            raise _usage(f"there is no command {name}", did_you_mean(name, self._verbs))
        verb, remaining = self._verbs[name], iter(rest)
        words, tools, options = [], [], set()
        for word in remaining:
            if word.startswith("--") and word not in verb.options:
                raise _usage(f"{name} has no option {word}")
            if word == "--tool":
                tools.append(next(remaining, ""))
            elif word.startswith("--"):
                options.add(word)
            else:
                words.append(word)
        if len(words) not in verb.words or not all([*words, *tools]):
            raise _usage(f"{name} has too few words, or too many")
        workspace = self._agent.workspace_of(conversation)
        return verb, _Typed(workspace, conversation, tuple(words), tuple(tools), frozenset(options))

    def _list(self, typed: _Typed) -> Iterator[str]:
        words = SearchWords(" ".join(typed.words), typed.workspace.machine)
        listed = ops.ask(typed.workspace, ListChoices(typed.conversation)).mentioning(words)
        choices = [choice for choice in listed.choices if typed.kind in (None, choice.kind)]
        yield f"{sum(choice.on for choice in choices)} of {len(choices)} are on in this conversation."
        for kind, glob, on in listed.globs:
            if typed.kind in (None, kind):
                yield printable(f"{'on ' if on else 'off'} every {kind.noun} that matches {glob} (this conversation)")
        yield from map(_line_of, sorted(choices, key=lambda choice: not choice.has_own)[:_MOST_LISTED])
        if len(choices) > _MOST_LISTED:
            yield f"And {len(choices) - _MOST_LISTED} more. Narrow it down with /skillmcp list TEXT."

    def _switch(self, typed: _Typed, *, on: bool) -> Iterator[str]:
        if "--project" in typed.options:
            toggle = Toggle(typed.words, on, kind=typed.kind, tools=typed.tools, layer=typed.layer)
            yield from self._propose(typed, toggle)
            return
        change = ToggleInConversation(typed.words, on, typed.kind, typed.tools)
        unchanged = change_conversation(typed.workspace, typed.conversation, change)
        names = ", ".join(typed.words)
        switched = f"{', '.join(typed.tools)} of {names}" if typed.tools else names
        yield f"Switched {switched} {'on' if on else 'off'} in this conversation."
        if unchanged:
            yield f"These stay {'off' if on else 'on'}: {some_of(unchanged, _MOST_LISTED)}."

    def _add_temporary(self, typed: _Typed, accepted: str | None = None) -> Iterator[str]:
        try:
            [name] = change_conversation(
                typed.workspace, typed.conversation, AddTemporarySkill(typed.words[0], accepted)
            )
        except NeedsConsent as skill:
            yield f"Nothing is added yet. The skill {skill.name}:"
            yield from (printable(f"  {line}") for line in fact_lines(skill.facts))
            yield self._ask(typed, partial(self._add_temporary, typed, skill.digest))
        else:
            yield f"This conversation has the skill {name}, until /skillmcp reset {name}."

    def _reset(self, typed: _Typed) -> Iterator[str]:
        change_conversation(typed.workspace, typed.conversation, Inherit(typed.words, typed.kind))
        yield f"This conversation inherits {', '.join(typed.words) or 'everything'} from its project."

    def _find(self, typed: _Typed) -> Iterator[str]:
        kinds = (typed.kind,) if typed.kind else LAYERED_KINDS
        hits, errors = ops.ask(typed.workspace, Search(" ".join(typed.words), kinds, _MOST_FOUND))
        raise_all(() if hits else errors)
        hits = [hit for hit in hits if hit.result.target]
        yield f"Found {len(hits)}. Add one with /skillmcp install TARGET, or try a skill with /skillmcp with TARGET."
        for result, is_installed in hits:
            description = " ".join(result.description.split())[:_LONGEST_DESCRIPTION]
            words = [printable(result.target), f"({result.kind}{', installed' * is_installed})", description]
            yield " ".join(filter(None, words))
        yield from map(worded, errors)

    def _install(self, typed: _Typed) -> Iterator[str]:
        [target] = typed.words
        yield from self._propose(typed, dataclasses.replace(request_to_add(target), layer=typed.layer))

    def _propose(self, typed: _Typed, request: ops.Request) -> Iterator[str]:
        """Whatever edits the manifest shows its plan first."""
        proposal = ops.preview(typed.workspace, request)
        report = proposal.report
        raise_all(report.conflicts)
        if not proposal.needs_consent:
            yield "Nothing to change."
            return
        yield "Nothing is written yet. This is the plan, and its last line says how to go ahead."
        yield from plan_lines(report.changes, plain)
        yield from beside_the_plan(proposal, plain)
        yield from map(worded, [*report.warnings, *report.notes])
        digest = proposal.digest
        yield self._ask(typed, lambda: outcome_lines(ops.commit(typed.workspace, request, digest)))

    def _ask(self, typed: _Typed, go_ahead: Callable[[], Iterator[str]]) -> str:
        code = secrets.token_hex(2)
        self._shown.put((typed.conversation.id, code), go_ahead)
        return f"To go ahead, type /skillmcp yes {code}"

    def _confirm(self, typed: _Typed) -> Iterator[str]:
        key = (typed.conversation.id, typed.words[0])
        shown = self._shown.get(key)
        if not shown:
            raise Failure(Code.NOT_FOUND, "no plan waits under this code", hint="Ask for it again.")
        self._shown.drop(key)
        yield from shown()


def _split(line: str) -> tuple[str, ...]:
    if len(line) > LONGEST_LINE:
        raise Failure(Code.OVER_LIMIT, f"the command is longer than {LONGEST_LINE:,} characters")
    return words_of(line)


def _usage(message: str, hint: str | None = None) -> Failure:
    return Failure(Code.USAGE, message, hint=hint or "See /skillmcp help.")


def _line_of(choice: Choice) -> str:
    remarks = ["temporary"] if choice.copied_from else ["this conversation"] * choice.has_own
    if choice.decided_by:
        remarks.append(f"by this conversation's {choice.decided_by}")
    if off := [tool.name for tool in choice.tools if not tool.on]:
        remarks.append(f"tools off: {', '.join(off)}")
    remarks += [worded(choice.problem)] if choice.problem else []
    line = f"{'on ' if choice.on else 'off'} {choice.kind.noun} {choice.name}"
    return printable(f"{line} ({'; '.join(remarks)})" if remarks else line)
