"""The commands that print secrets. Nothing that one prints is ever shown, on either stream."""

import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from reconciler.bridge.processes import MARK, find_program, guarded, kill_group
from reconciler.core.batch_files import command_for
from reconciler.core.problems import Code, Failure

SECONDS = 25
"""Long enough to unlock a password manager."""
MAX_BYTES = 2**16
_LAST_WORDS_SECONDS = 1


def values_from(commands: Mapping[str, Sequence[str]], folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """What each secret's command prints. They run side by side, and if one fails, none is left."""
    deadline = time.monotonic() + SECONDS
    with ExitStack() as stack:
        running = {name: _Command(name, words, folder, env, stack) for name, words in commands.items()}
        return {name: command.value(deadline) for name, command in running.items()}


class _Command:
    """One secret's command, started. `stack` kills it, unless it has given its value by then."""

    def __init__(self, name: str, words: Sequence[str], folder: str, env: Mapping[str, str], stack: ExitStack) -> None:
        self._name, self._mark = name, os.urandom(8).hex()
        self._output, self._has_succeeded = b"", False
        program = find_program(words[0], folder, env)
        if not program:
            raise self._failure("is not found", f"Check that {words[0]} is on the agent's PATH.")
        try:
            command = command_for(program, words[1:], {**env, MARK: self._mark})
            self._process = subprocess.Popen(
                command.words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd=folder,
                env=command.env,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise self._failure(f"cannot be started ({getattr(error, 'strerror', error)})") from None
        stack.enter_context(guarded(self._process.pid))
        stack.callback(self._end)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def value(self, deadline: float) -> str:
        try:
            status = self._process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise self._failure(f"did not finish in {SECONDS:g} s") from None
        self._reader.join(_LAST_WORDS_SECONDS)  # a daemon that it started may keep the pipe open for ever
        if len(self._output) > MAX_BYTES:
            raise self._failure(f"printed more than {MAX_BYTES >> 10} kB")
        if status:
            raise self._failure(f"failed with status {status}")
        value = self._output.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        if not value:
            raise self._failure("printed nothing")
        if "\0" in value or "\ufffd" in value:
            raise self._failure("printed something other than UTF-8 text")
        self._has_succeeded = True
        return value

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while chunk := pipe.read(MAX_BYTES):
                self._output += chunk
                if len(self._output) > MAX_BYTES:
                    kill_group(self._process.pid)
                    return

    def _end(self) -> None:
        if not self._has_succeeded:  # or else what it left is meant to stay, such as gpg's key cache
            kill_group(self._process.pid, self._mark)
            self._process.wait()

    def _failure(self, what: str, hint: str = "Run it by hand to see why.") -> Failure:
        return Failure(Code.MISSING_SECRET, f"the command of the secret {self._name} {what}", hint=hint)
