"""Problems in words, with their remedies as commands."""

import re
from collections.abc import Sequence

from reconciler.core.masking import mask_text, printable
from reconciler.core.problems import Fix, Problem, Remedy
from reconciler.render.colours import Colour, Paint

_REMEDIES = {
    Fix.OVERWRITE: "take it over with `skillmcp {command} --overwrite {0}`",
    Fix.REPLACE: "replace it by adding --overwrite {0}",
    Fix.RENAME: "give this one another name (with --as, if it is from the registry)",
    Fix.CHOOSE_KIND: "add --skill or --server",
    Fix.CHOOSE_LAYER: "choose one with --profile, --project or --session",
    Fix.CHOOSE_ORIGIN: "choose one with --from",
    Fix.CHOOSE_PROJECT: "import it with --project",
    Fix.CHOOSE_MANIFEST: "name the manifest with -f {0}",
    Fix.GIVE_NAME: "give NAME",
    Fix.GIVE_DESCRIPTION: "give --description",
    Fix.GIVE_COMMAND: "for a server, add either -- COMMAND or --url",
    Fix.ALLOW_NETWORK: "run once without --offline",
    Fix.ALLOW_LOCK_CHANGE: "run `skillmcp apply` without --locked, and commit the lock",
    Fix.SAVE_ONLY: "change only the manifest with --no-apply",
    Fix.KEEP_LITERAL: "if it is none, import again with --literal {0}",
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
    Fix.ENABLE: "switch it on with `skillmcp enable {0}`",
    Fix.ENABLE_IN_PROJECT: "use a project layer: `skillmcp enable NAME --project .`",
    Fix.DISABLE: "switch it off with `skillmcp disable {0}`",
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
    Fix.LIST: "see `skillmcp list`",
    Fix.SEARCH: "look for it with `skillmcp search`",
    Fix.HISTORY: "see `skillmcp history`",
}
_LEVEL_COLOURS = {"error": Colour.RED, "conflict": Colour.MAGENTA, "warning": Colour.YELLOW, "note": Colour.DIM}


def _as_argument(text: str) -> str:
    return text if re.fullmatch(r"~?[\w@%+=:,./-]+", text) else "'" + text.replace("'", "'\\''") + "'"


def _clause(remedy: Remedy, command: str) -> str:
    subjects = list(map(_as_argument, remedy.subjects))
    overwriting = " ".join(f"--overwrite {subject}" for subject in subjects)
    return _REMEDIES[remedy.fix].format(*subjects, command=command, overwriting=overwriting)


def advice_of(problem: Problem, command: str = "apply") -> str:
    """The hint and the remedies, as sentences. `command` is what the user would repeat."""
    hint, clauses = problem.hint or "", [_clause(remedy, command) for remedy in problem.remedies]
    if not clauses:
        return hint
    if hint and not hint.endswith((".", "?")):
        hint, clauses = "", [hint, *clauses]
    sentence = ", or ".join([", ".join(clauses[:-1]), clauses[-1]] if len(clauses) > 1 else clauses)
    return f"{hint} {sentence[0].upper()}{sentence[1:]}.".lstrip()


def statement_of(problem: Problem) -> str:
    """The place and the message. A message may quote a name that holds a secret."""
    return problem._replace(message=mask_text(problem.message)).statement


def worded(problem: Problem, command: str = "apply") -> str:
    """All of a problem on one line."""
    advice = advice_of(problem, command)
    return f"{statement_of(problem)}. {advice}" if advice else statement_of(problem)


def diagnostic(level: str, problem: Problem, command: str, paint: Paint) -> str:
    text = f"{paint(level + ':', _LEVEL_COLOURS[level])} {printable(statement_of(problem))}"
    advice = advice_of(problem, command)
    return f"{text}\n  {printable(advice)}" if advice else text


def problem_data(problem: Problem, command: str) -> dict[str, object]:
    return {
        "code": problem.code,
        "message": mask_text(problem.message),
        "path": problem.path,
        "line": problem.line,
        "hint": advice_of(problem, command) or None,
        "remedies": [remedy._asdict() for remedy in problem.remedies],
    }


def errors_data(problems: Sequence[Problem], command: str = "apply") -> dict[str, object]:
    """The keys by which any JSON output reports errors. `code` is that of the first."""
    data: dict[str, object] = {"errors": [worded(problem, command) for problem in problems]}
    if problems:
        data |= {"code": problems[0].code, "problems": [problem_data(problem, command) for problem in problems]}
    return data
