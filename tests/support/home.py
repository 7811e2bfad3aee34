"""A scratch home directory, and skillmcp run inside it."""

import io
import json
import os
import re
import stat
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from reconciler import ops
from reconciler.cli.main import invoke
from reconciler.core.machine import Machine
from reconciler.ops.apply import Apply
from support.needs import WINDOWS, has

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
ECHO = str(Path(__file__).with_name("echo_mcp.py"))
AWKWARD = ROOT / "tests" / "fixtures" / "awkward"
CORPUS = ROOT.parent / "shared" / "corpus"
SYSTEM = "windows" if WINDOWS else "linux"
_NEEDED_ON_WINDOWS = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "COMPUTERNAME")
_OURS = (".cache", ".local", "tmp")


def corpus_files(pattern):
    """Awkward files of our own and, if they lie beside the checkout, other people's real ones."""
    own = sorted(AWKWARD.glob(pattern))
    assert own, f"{AWKWARD} has nothing for {pattern}, so a plain clone would not run the test"
    return own + sorted(CORPUS.glob(pattern))


def corpus(pattern):
    """Those files, as test parameters."""
    return [pytest.param(path, id=path.name, marks=pytest.mark.corpus) for path in corpus_files(pattern)]


def has_mode(path, mode):
    """Windows has no modes, so there the file need only exist."""
    return stat.S_IMODE(path.stat().st_mode) == mode or not has("file modes")


def quoted(path):
    """As a string in JSON, TOML or YAML, where a backslash needs another."""
    return json.dumps(str(path), ensure_ascii=False)


class Output(str):
    """What a command printed. A path in it is found with either slash."""

    def __contains__(self, text):
        if not WINDOWS:
            return super().__contains__(text)
        return text.replace("\\", "/") in self.replace("\\", "/")


def as_on_linux(text, home):
    """For a comparison with recorded text: $HOME for the home's path, and `/` in the paths under it."""
    if not WINDOWS:
        return text.replace(str(home.path), "$HOME")
    in_home = re.escape(str(home.path)).replace(r"\\", r"[\\/]+") + r"([\w.\\/-]*)"
    return re.sub(in_home, lambda path: "$HOME" + re.sub(r"\\+", "/", path[1]), text)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        return Output(self.out + self.err)

    @property
    def json(self):
        return json.loads(self.out)


class Home:
    """Paths are relative to the home. The manifest is dotfiles/skillmcp.yaml, named by $SKILLMCP_MANIFEST."""

    def __init__(self, path):
        self.path = self.cwd = Path(path).resolve()
        (self.path / "tmp").mkdir(parents=True)
        self.env = {
            "HOME": str(self.path),
            "DSH_HOME": str(self.path / ".dsh"),
            "TMPDIR": str(self.path / "tmp"),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "SKILLMCP_MANIFEST": str(self.path / "dotfiles" / "skillmcp.yaml"),
            # A closed port, so that nothing can reach a real service by accident.
            **dict.fromkeys(
                ("SKILLMCP_GITHUB_URL", "SKILLMCP_SKILLS_URL", "SKILLMCP_REGISTRY_URL", "HTTPS_PROXY"),
                "http://127.0.0.1:9",
            ),
            "NO_PROXY": "127.0.0.1,localhost",
        }
        if WINDOWS:
            self.env["USERPROFILE"] = self.env.pop("HOME")
            self.env |= dict.fromkeys(("TEMP", "TMP"), self.env["TMPDIR"])
            self.env |= {name: os.environ[name] for name in _NEEDED_ON_WINDOWS}
            self.env["PATH"] += f";{ROOT / 'tests/windows/bin'}"

    def without_the_dead_proxy(self):
        """For a test of proxies."""
        del self.env["HTTPS_PROXY"], self.env["NO_PROXY"]

    def __truediv__(self, relative):
        return self.path / relative

    def write(self, relative, content):
        """Bytes are written as they are. Text that starts with a line break is dedented."""
        if isinstance(content, str):
            content = (textwrap.dedent(content[1:]) if content.startswith("\n") else content).encode()
        path = self / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def program(self, relative, script):
        """A Python script as a command. Returns its path, which on Windows is a batch file's."""
        path = self.write(relative, f"#!{sys.executable}\n{script}\n")
        path.chmod(0o755)
        return self.write(f"{relative}.cmd", f'@"{sys.executable}" "{path}" %*\r\n') if WINDOWS else path

    def read(self, relative):
        return (self / relative).read_bytes().decode()

    def manifest(self, text):
        return self.write("dotfiles/skillmcp.yaml", text)

    def skill(self, folder, keys="", name=None, body="Body.\n"):
        name = name or Path(folder).name
        return self.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: About {name}.\n{keys}---\n{body}")

    def trust_in_codex(self, folder):
        """Codex ignores the servers of any other project."""
        path = ".codex/config.toml"
        before = self.read(path) if (self / path).exists() else ""
        self.write(path, f'{before}[projects.{quoted(self / folder)}]\ntrust_level = "trusted"\n')

    def git(self, folder, *arguments):
        (self / folder).mkdir(parents=True, exist_ok=True)
        if not has("git"):
            from support import without_git

            return without_git.run(self / folder, arguments)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
        command = ["git", *identity, *arguments]
        env = self.env | {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=self / folder, env=env, check=True, capture_output=True, text=True).stdout

    def run(self, *arguments, stdin=""):
        """In this process, which is fast. An unexpected exception fails the test."""
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
            chdir(self.cwd),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            status = invoke([str(argument) for argument in arguments])
        return Result(status, Output(out.getvalue()), Output(err.getvalue()))

    def spawn(self, *arguments, **options):
        """The installed command, as a process of its own."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([BIN / "skillmcp", *map(str, arguments)], cwd=self.cwd, env=self.env, **pipes | options)

    def ok(self, *arguments, stdin=""):
        result = self.run(*arguments, stdin=stdin)
        assert result.status == 0, result.text
        return result

    def fails(self, *arguments, stdin=""):
        """Returns stderr, having checked that no file changed."""
        before = self.snapshot()
        result = self.run(*arguments, stdin=stdin)
        assert result.status == 1, result.text
        assert self.snapshot() == before
        return result.err

    def changes(self):
        """The pending changes, as (action, agent, layer, kind, name)."""
        result = self.run("plan", "--format", "json")
        assert result.out, result.err
        return [tuple(c[key] for key in ("action", "agent", "layer", "kind", "name")) for c in result.json["changes"]]

    def report(self):
        """The plan as objects. Unlike its JSON, these give each warning's code."""
        machine = Machine(self.env, home=str(self.path), cwd=str(self.cwd), os=SYSTEM, host="test")
        return ops.preview(ops.open_workspace(machine), Apply()).report

    def apply(self, *arguments):
        """Apply, and check that nothing is pending afterwards."""
        result = self.ok("apply", "--yes", *arguments)
        assert self.changes() == []
        return result

    def snapshot(self, *, times=False, skip=_OURS):
        """Every file, link and folder, except by default skillmcp's own state and cache."""
        found = {}
        for folder, folders, files in os.walk(self.path):
            if folder == str(self.path):
                folders[:] = [name for name in folders if name not in skip]
            for path in (Path(folder, name) for name in (*folders, *files)):
                status = path.lstat()
                content = os.readlink(path) if path.is_symlink() else None if path.is_dir() else path.read_bytes()
                stamp = (status.st_mtime_ns, status.st_ino) if times and content is not None else ()
                found[path.relative_to(self.path).as_posix()] = (content, status.st_mode, *stamp)
        return found
