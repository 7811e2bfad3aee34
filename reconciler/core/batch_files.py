"""Windows batch files, such as `npx.cmd`. Only cmd.exe can run one, and it acts on `&`, `%` and `^` in arguments."""

import errno
import ntpath
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

SUFFIXES = (".cmd", ".bat")
LAUNCHERS = ("npx", "npm", "pnpm", "pnpx", "yarn", "corepack")
"""Commands that every system has, and that are batch files on Windows."""
LONGEST_LINE = 8000
"""cmd.exe takes 8,191 characters, and the batch file adds its own."""
_PROGRAM_SUFFIXES = (".exe", *SUFFIXES)
_LINE = "SKILLMCP_COMMAND_LINE"
_BUILT_IN = ("call", "cd", "chcp", "chdir", "echo", "for", "if", "pushd", "set", "start", "type")


class Command(NamedTuple):
    """A program with its arguments, and the variables to start it with."""

    words: list[str]
    env: Mapping[str, str]


def is_batch_file(command: str) -> bool:
    """Whether it is one on Windows, as far as its name tells."""
    return command.lower().endswith(SUFFIXES) or command in LAUNCHERS


def command_for(program: str, args: Sequence[str], env: Mapping[str, str]) -> Command:
    """What to start so that the program gets just these arguments. Raises `OSError` if a batch file cannot."""
    if sys.platform == "win32" and program.lower().endswith(SUFFIXES):
        return through_cmd(command_line([ntpath.normpath(program), *args]), env)
    return Command([program, *args], env)


def through_cmd(line: str, env: Mapping[str, str]) -> Command:
    """The line travels in a variable: cmd.exe expands only once, so a `%` in it stays, and nothing quotes it again."""
    if len(line) > LONGEST_LINE:
        raise OSError(errno.E2BIG, f"a batch file takes no more than {LONGEST_LINE:,} characters")
    if "\n" in line or "\r" in line:
        raise OSError(errno.EINVAL, "a batch file cannot take an argument with a line break")
    cmd = ntpath.join(env.get("SYSTEMROOT") or r"C:\Windows", "System32", "cmd.exe")
    return Command([cmd, "/d", "/v:off", "/c", f"%{_LINE}%"], {**env, _LINE: line})


def shell_command(line: str, env: Mapping[str, str]) -> Command:
    """For a line that is meant for cmd.exe. `through_cmd` uses up its one expansion, so `%NAME%` is expanded here."""
    variables = {name.upper(): value for name, value in env.items()}
    return through_cmd(re.sub(r"%([\w()]+)%", lambda name: variables.get(name[1].upper(), name[0]), line.strip()), env)


def command_line(words: Sequence[str]) -> str:
    """A line in which cmd.exe acts on nothing, and which the program behind a batch file splits into these words."""
    return " ".join(word if re.fullmatch(r"[\w@+:./\\-]+", word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    """A quote is doubled, since to cmd.exe a backslash would not keep it from ending the word."""
    with_doubled_backslashes = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + with_doubled_backslashes.replace('"', '""') + '"'


def needs_quoting(command: str, args: Sequence[str]) -> bool:
    """Whether cmd.exe would split these or act on them, were they just joined with spaces.

    A word in quotes, or a whole line as the command, was written for that.
    """
    is_line = " " in command and not ntpath.dirname(command.partition(" ")[0])
    return not all(re.fullmatch(r'[^\s"&|<>^]+|"[^"]*"', word) for word in (args if is_line else [command, *args]))


def without_cmd(words: Sequence[str]) -> list[str]:
    """The same command for every system: `cmd /c npx x` and `npx.cmd x` are `npx x`. One that needs cmd.exe keeps it."""
    program, *arguments = _run_by_cmd(words) or words
    launcher = program.lower().removesuffix(".cmd")
    return [launcher if launcher in LAUNCHERS else program, *arguments]


def is_for_every_system(command: str) -> bool:
    return not (ntpath.dirname(command) or command.lower().endswith(_PROGRAM_SUFFIXES))


def _as_cmd_splits(words: Sequence[str]) -> Sequence[str]:
    """A first word with spaces is a program's path to cmd.exe, or else a line. Empty where only the disk could tell."""
    if not words or " " not in words[0]:
        return words
    first, *rest = words
    if first.lower().endswith(_PROGRAM_SUFFIXES):
        is_one_path = ntpath.isabs(first) and not re.search(r"(?i)\.(?:exe|cmd|bat) | [a-z]:", first)
        return words if is_one_path else ()
    has_more_quotes = any(" " in word or not word for word in rest)  # cmd.exe would take away the very last
    return () if ntpath.isabs(first) or has_more_quotes else [*first.split(), *rest]


def _run_by_cmd(words: Sequence[str]) -> Sequence[str]:
    """Empty unless cmd.exe does nothing but start these."""
    lowered = [word.lower() for word in words]
    if ntpath.basename(lowered[0]) not in ("cmd", "cmd.exe") or "/c" not in lowered:
        return ()
    start = lowered.index("/c") + 1
    inner = _as_cmd_splits(words[start:])
    if not inner or set(lowered[1 : start - 1]) - {"/d", "/s", "/q"} or re.search(r'[&|<>^%"]', "".join(inner)):
        return ()
    program = inner[0].lower()
    is_in_working_folder = program.endswith(SUFFIXES) and not ntpath.dirname(program) and program[:-4] not in LAUNCHERS
    return () if program in _BUILT_IN or is_in_working_folder else inner
