"""Problems in words, with their remedies as commands."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler.core.layers import Kind
from reconciler.core.masking import mask_text, printable
from reconciler.core.problems import Fix, Problem, Remedy
from reconciler.core.wording import as_argument, counted, some_of
from reconciler.render.colours import Colour, Paint

_REMEDIES = {
    Fix.OVERWRITE: "take it over with `skillmcp {again} --overwrite {0}`",
    Fix.REPLACE: "replace it by adding --overwrite {0} (before any `--`)",
    Fix.REPLACE_MANIFEST: "add --replace, which keeps a backup",
    Fix.RENAME: "give this one another name (with --as, if it is from the registry)",
    Fix.CHOOSE_KIND: "add --skill or --server",
    Fix.CHOOSE_LAYER: "choose one with --profile, --project or --session",
    Fix.CHOOSE_ORIGIN: "choose one with --from",
    Fix.CHOOSE_PROJECT: "import it with --project",
    Fix.CHOOSE_MANIFEST: "name the manifest with -f {0}",
    Fix.GIVE_NAME: "give NAME",
    Fix.GIVE_DESCRIPTION: "give --description",
    Fix.GIVE_COMMAND: "for a server, add either -- COMMAND or --url",
    Fix.SAY_TRANSPORT: "if that is wrong, or it signs in, add --transport or --oauth",
    Fix.ALLOW_NETWORK: "run once without --offline",
    Fix.ALLOW_LOCK_CHANGE: "run `skillmcp apply` without --locked, and commit the lock",
    Fix.SAVE_ONLY: "change only the manifest with --no-apply",
    Fix.KEEP_LITERAL: "if it is none, import again with --literal {0}",
    Fix.ADD_LITERAL: "if it is none, add --literal {0} (before any `--`)",
    Fix.BRING_SKILL: "bring in a skill with --with",
    Fix.APPLY: "run `skillmcp apply`",
    Fix.APPLY_OVERWRITING: "let the manifest win with `skillmcp apply {overwriting}`",
    Fix.SAVE_PLAN: "save a new plan with `skillmcp plan --out FILE`, and review it",
    Fix.START_MANIFEST: "start one with `skillmcp init` or `skillmcp import`",
    Fix.FILL_MANIFEST: "fill it with `skillmcp import`",
    Fix.IMPORT: "run `skillmcp import {0}` first",
    Fix.IMPORT_EDIT: "keep it with `skillmcp import {0}`",
    Fix.IMPORT_REPLACING: "to take this one instead, run `skillmcp import {0} --overwrite {1}`",
    Fix.IMPORT_INTO_PROJECT: "take one with `skillmcp import NAME --project .`",
    Fix.SHARE: "to give them to the other agents too, run `skillmcp import --share`",
    Fix.FORGET: "leave it alone with `skillmcp forget {0}`",
    Fix.ENABLE: "switch it on with `skillmcp enable {0}{layer}`",
    Fix.ENABLE_IN_PROJECT: "use a project layer: `skillmcp enable NAME --project .`",
    Fix.ENABLE_FOR_AGENT: "switch it on there with `skillmcp enable {0} --agent {1}`",
    Fix.DISABLE: "switch it off with `skillmcp disable {0}{layer}`",
    Fix.NARROW_ENTRY: "keep this entry from {0} with `agents: [{others}]`",
    Fix.ONLY_FOR_AGENTS: "leave {0} out by adding {agents}",
    Fix.SWITCH_TOOLS_THERE: "for every folder, run `skillmcp {2} {3} {tools} -f {0}`",
    Fix.SWITCH_TOOLS_THERE_IN_PROJECT: "for this project, run `skillmcp {2} {3} {tools} --project {1} -f {0}`",
    Fix.EDIT: "change it with `skillmcp edit {0}`",
    Fix.UPDATE: "move the pin with `skillmcp update {0}`",
    Fix.UPDATE_ALL: "run `skillmcp update`",
    Fix.REVIEW_UPDATE: "if the lock was not tampered with, review `skillmcp update {0} --diff`",
    Fix.DESTROY: "run `skillmcp destroy` again when it is back",
    Fix.DESTROY_OTHER: "put it back with `skillmcp destroy -f {0}`",
    Fix.UNDO_LATER: "first undo the later applies that `skillmcp history` shows",
    Fix.SET_SECRET: "run `skillmcp secret set {0}`",
    Fix.LIST_SECRETS: "see `skillmcp secret list`",
    Fix.LOG_IN: "run `skillmcp login {0}`",
    Fix.LOG_OUT: "end it with `skillmcp logout {0}`",
    Fix.LIST: "see `skillmcp list`",
    Fix.SEE_COST: "see what takes the room with `skillmcp cost --agent {0}`",
    Fix.SEARCH: "look for it with `skillmcp search {0}`",
    Fix.HISTORY: "see `skillmcp history`",
}
_LEVEL_COLOURS = {"error": Colour.RED, "conflict": Colour.MAGENTA, "warning": Colour.YELLOW, "note": Colour.DIM}
_OVERWRITE_UNQUOTED = "take it over by adding --overwrite {0} (before any `--`)"
_NAMES_SHOWN = 10


class Invocation(NamedTuple):
    """What advice must know of the command line, to work when it is typed as it stands."""

    again: str | None = "apply"
    """The arguments that repeat the command. None if they may hold a secret."""
    manifest: str | None = None
    """What `-f` said."""
    layer: Sequence[str] = ()
    """The option that chose a layer, and its value."""


PLAIN_APPLY = Invocation()


def _clause(remedy: Remedy, command: Invocation) -> str:
    subjects = list(map(as_argument, remedy.subjects))
    lists = {
        "overwriting": " ".join(f"--overwrite {name}" for name in subjects),
        "others": ", ".join(subjects[1:]),
        "agents": " ".join(f"--agent {agent}" for agent in subjects[1:]),
        "tools": " ".join(f"--tool {tool}" for tool in subjects[4:]),
    }
    words = _OVERWRITE_UNQUOTED if remedy.fix is Fix.OVERWRITE and not command.again else _REMEDIES[remedy.fix]
    layer = "".join(f" {as_argument(word)}" for word in command.layer)
    clause = words.format(*subjects, again=command.again, layer=layer, **lists)
    if command.manifest and " -f " not in words:
        return clause.replace("`skillmcp ", f"`skillmcp -f {as_argument(command.manifest)} ")
    return clause


def advice_of(problem: Problem, command: Invocation = PLAIN_APPLY) -> str:
    """The hint and the remedies, as sentences."""
    hint, clauses = problem.hint or "", [_clause(remedy, command) for remedy in problem.remedies]
    if not clauses:
        return hint
    if hint and not hint.endswith((".", "?")):
        hint, clauses = "", [hint, *clauses]
    sentence = ", or ".join([", ".join(clauses[:-1]), clauses[-1]] if len(clauses) > 1 else clauses)
    return f"{hint} {sentence[0].upper()}{sentence[1:]}.".lstrip()


def statement_of(problem: Problem, *, folds: bool = False) -> str:
    """The place and the message. A message may quote a name that holds a secret."""
    message, others = problem.message, problem.likewise
    if others and problem.about:
        noun = problem.about.kind.noun if isinstance(problem.about.kind, Kind) else problem.about.kind
        names = some_of(others, _NAMES_SHOWN if folds else len(others))
        message += f"; likewise {counted(len(others), f'more {noun}')}: {names}"
    return problem._replace(message=mask_text(message)).statement


def worded(problem: Problem, command: Invocation = PLAIN_APPLY) -> str:
    """All of a problem on one line."""
    advice = advice_of(problem, command)
    return f"{statement_of(problem)}. {advice}" if advice else statement_of(problem)


def diagnostic(level: str, problem: Problem, command: Invocation, paint: Paint, *, folds: bool = False) -> str:
    text = f"{paint(level + ':', _LEVEL_COLOURS[level])} {printable(statement_of(problem, folds=folds))}"
    advice = advice_of(problem, command)
    return f"{text}\n  {printable(advice)}" if advice else text


def one_line_note(problem: Problem, paint: Paint) -> str:
    return f"{paint('note:', _LEVEL_COLOURS['note'])} {printable(worded(problem))}"


def problem_data(problem: Problem, command: Invocation) -> dict[str, object]:
    return {
        "code": problem.code,
        "message": mask_text(problem.message),
        "path": problem.path,
        "line": problem.line,
        "hint": advice_of(problem, command) or None,
        "remedies": [remedy._asdict() for remedy in problem.remedies],
    }


def errors_data(problems: Sequence[Problem], command: Invocation = PLAIN_APPLY) -> dict[str, object]:
    """The keys by which any JSON output reports errors. `code` is that of the first."""
    data: dict[str, object] = {"errors": [worded(problem, command) for problem in problems]}
    if problems:
        data |= {"code": problems[0].code, "problems": [problem_data(problem, command) for problem in problems]}
    return data
