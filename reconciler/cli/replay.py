"""The quick answer of a `plan` or `apply` that has nothing to do: what the same command said last time.

It holds for as long as everything on that run's trail is unchanged. Starting Python is most of its time, so this module
imports nothing that Python has not loaded by itself, or nearly. `remember` writes what it reads.
"""

import marshal
import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL

from reconciler.disk.stamps import QUESTIONS

Said = list[tuple[bool, str]]
"""Each text that a command printed, after whether it went to stderr."""


def replay() -> None:
    """Say it again and exit, if the answer still holds."""
    said = kept_answer() if sys.stdout.encoding == "utf-8" else None
    if said is None:
        return
    try:
        for is_error, text in said:
            with open(2 if is_error else 1, "wb", closefd=False) as stream:
                stream.write(f"{text}\n".encode(errors="backslashreplace"))
    except OSError:  # the full path meets the same, and reports it
        return
    os._exit(0)


def kept_answer() -> Said | None:
    """None if there is none for this command, or anything on its trail has changed."""
    try:
        with open(answer_path(), "rb") as file:
            names, values, asked, said = marshal.loads(file.read())
        if values != digest_of_variables(names):
            return None
        for question, (paths, answers) in zip(QUESTIONS, asked, strict=True):
            if list(map(question, paths)) != answers:
                return None
        return [(bool(is_error), str(text)) for is_error, text in said]
    except (OSError, EOFError, ValueError, TypeError):  # there is none, or it is damaged
        return None


def answer_path() -> str:
    """Named after all that a run starts from, apart from files and variables."""
    home = os.path.expanduser("~")
    program = __file__, sys.executable, sys.version, sys.path, sys.argv
    place = os.getcwd(), home, os.uname().nodename, _privileges()
    terminals = [os.isatty(stream) for stream in (0, 1, 2)]
    cache = os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return os.path.join(cache, "skillmcp", "answers", _digest((program, place, terminals)))


def _privileges() -> tuple[object, ...]:
    """They decide which files can be read, and no stamp shows that."""
    capabilities = []
    if sys.platform == "linux":
        with open("/proc/self/status", "rb") as status:
            capabilities = [line for line in status if line.startswith(b"CapEff")]
    return os.getuid(), os.geteuid(), os.getegid(), sorted(os.getgroups()), capabilities


def digest_of_variables(names: list[str]) -> str:
    """Their values are not stored, since they may be secrets."""
    return _digest([os.environ.get(name) for name in names])


def _digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=20).hexdigest()
