"""The command that runs a registry's package, at one exact version and nothing else."""

import re
from itertools import pairwise
from typing import NamedTuple

from reconciler.catalog.record import Input, Package, unpinned
from reconciler.catalog.values import Values
from reconciler.core.problems import Code, Failure


class Command(NamedTuple):
    """A program to start, with its arguments and its environment."""

    program: str
    args: tuple[str, ...]
    env: dict[str, str]


class _Runner(NamedTuple):
    """The program that downloads and runs one kind of package."""

    words: tuple[str, ...]
    identifier_pattern: str
    exact_version_pattern: str
    version_mark: str
    public_registry: str
    """Part of the address of the registry that it downloads from."""
    choosing_options: tuple[str, ...]
    """Its options that would choose something else to run."""


_CHOOSING_OPTIONS = ("--from", "--package", "-c", "--call", "-m")
_RUNNERS = {
    "npm": _Runner(
        words=("npx", "-y"),
        identifier_pattern=r"(?:@[\w.-]+/)?\w[\w.-]*",
        exact_version_pattern=r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?",
        version_mark="@",
        public_registry="npmjs.",
        choosing_options=(*_CHOOSING_OPTIONS, "-p"),
    ),
    "pypi": _Runner(
        words=("uvx",),
        identifier_pattern=r"\w[\w.-]*(?:\[[\w,-]+\])?",
        exact_version_pattern=r"v?\d[\d.!]*(?:[-_.]?[a-w]+\d*)*+(?:\+[\w.]+)?",
        version_mark="@",
        public_registry="pypi.org",
        choosing_options=_CHOOSING_OPTIONS,
    ),
    "oci": _Runner(
        words=("docker", "run", "-i", "--rm"),
        identifier_pattern=r"\w[\w./:@-]*",
        exact_version_pattern=r"v?\d[\w.-]*",
        version_mark=":",
        public_registry="docker.",
        choosing_options=(),
    ),
}
_REPEATS = ("-y", "--yes", "-i", "--interactive", "--rm")
"""Switches that the runners have already."""
_ENV_FLAGS = ("-e", "--env")


def command_for(package: Package, server_version: str, values: Values) -> Command:
    """The command for a package. Raises `Failure` with the reason if it cannot be run pinned."""
    runner = _RUNNERS.get(package.kind)
    if not runner:
        raise Failure(Code.UNSUPPORTED, f"its package is of type {package.kind}, and only npm, PyPI and OCI can be run")
    if package.transport != "stdio":
        raise Failure(Code.UNSUPPORTED, f"its package speaks {package.transport} on a port of its own, not stdio")
    pinned = _pinned(package, runner, server_version)
    is_container = package.kind == "oci"
    if is_container:
        package = _with_env_flags_as_variables(package)
    env = values.environment(package.variables)
    program, *args = runner.words
    args += _runner_options(package, runner, pinned, values)
    if is_container:
        for name in env:
            args += ["-e", name]  # the value goes through the environment, where a process listing does not show it
    args.append(pinned)
    for argument in package.own_arguments:
        args += values.words(argument)
    return Command(program, tuple(args), env)


def _pinned(package: Package, runner: _Runner, server_version: str) -> str:
    """The package at one exact version, as its runner spells that."""
    identifier = _identifier(package, runner)
    tag = identifier.rpartition("/")[2].partition(":")[2]
    if tag not in ("", "latest"):
        return identifier
    version = package.version
    if not version and not tag:
        version = server_version
    if not re.fullmatch(runner.exact_version_pattern, version, re.A):
        raise Failure(Code.UNSUPPORTED, "its package has no exact version to pin")
    return identifier.removesuffix(":latest") + runner.version_mark + version


def _identifier(package: Package, runner: _Runner) -> str:
    """The package's name, which for an image in another registry than Docker's starts with that host."""
    identifier = package.identifier
    if not re.fullmatch(runner.identifier_pattern, identifier, re.A):
        raise Failure(Code.UNSUPPORTED, "its package has no name and exact version to pin")
    if not package.registry_url or runner.public_registry in package.registry_url:
        return identifier
    host = package.registry_url.partition("://")[2].strip("/")
    if package.kind != "oci" or not re.fullmatch(runner.identifier_pattern, host, re.A):
        # The runner would fetch whatever has that name in the public registry.
        raise Failure(Code.UNSUPPORTED, "its package is in a registry of its own")
    return identifier if identifier.startswith(f"{host}/") else f"{host}/{identifier}"


def _with_env_flags_as_variables(package: Package) -> Package:
    """A container with each `-e NAME[=VALUE]`, which may come as one argument or two, moved to its variables."""
    arguments: list[Input] = []
    variables: dict[str, Input] = {}
    follows_flag = False
    for argument in package.runner_arguments:
        is_bare_flag = argument.value in _ENV_FLAGS
        if follows_flag or argument.name in (*_ENV_FLAGS, "env"):
            name, _, value = (argument.value or "").partition("=")
            if name:
                variables[name] = argument._replace(name=name, value=value)
        elif not is_bare_flag:
            arguments.append(argument)
        follows_flag = is_bare_flag
    variables |= {variable.name: variable for variable in package.variables}
    return package._replace(runner_arguments=arguments, variables=list(variables.values()))


def _runner_options(package: Package, runner: _Runner, pinned: str, values: Values) -> list[str]:
    """The publisher's options for the runner, less those that repeat what we write: its words, and the package."""
    package_names = (unpinned(pinned), unpinned(package.identifier))

    def is_repeat(word: str) -> bool:
        return word in runner.words or word in _REPEATS or unpinned(word) in package_names

    options: list[str] = []
    for argument in package.runner_arguments:
        if argument.name in _REPEATS:
            continue
        words = values.words(argument)
        if len(words) == 1 and is_repeat(words[0]):
            continue
        options += words
    if _runs_something_else(options, runner):
        raise Failure(Code.UNSUPPORTED, "its runtime arguments would run something other than the pinned package")
    return options


def _runs_something_else(options: list[str], runner: _Runner) -> bool:
    for previous, word in pairwise(["", *options]):
        is_option_or_its_value = word.startswith("-") or previous.startswith("-")
        if not is_option_or_its_value or word.partition("=")[0] in runner.choosing_options:
            return True
    return False
