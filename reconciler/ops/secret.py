"""secret: set, list and remove the values in the private store."""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import BinaryIO, NamedTuple

from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Code, Failure, Fix, Problem, unknown_name
from reconciler.core.recipes import Secret
from reconciler.core.references import NAME, required_variables, variables_of
from reconciler.disk import look
from reconciler.disk.reading import list_folder
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.pending import plan_switch
from reconciler.engine.sync import ManifestEdit, plan_secrets
from reconciler.manifest.model import Manifest
from reconciler.manifest.values import secret_value
from reconciler.ops.editing import citing_saved_lines
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Query, Request

MAX_SECRET_BYTES = 2**16


@dataclass(frozen=True)
class SetSecret(Request):
    """Store a value. If the manifest took that variable from the environment, it takes it from the store from now on."""

    name: str
    value: str = field(repr=False)
    overwrite: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return f"secret set {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        check_secret_name(self.name)
        if not self.value or "\0" in self.value or len(self.value.encode()) > MAX_SECRET_BYTES:
            raise Failure(Code.USAGE, f"a secret is text of up to {MAX_SECRET_BYTES >> 10} KB, and is not empty")
        declared = reading.manifest.secrets.get(self.name)
        if declared and declared.command:
            message, hint = f"secret {self.name} comes from a command", "To store it, write `stored` in its place."
            raise Failure(Code.NOT_ALLOWED, message, reading.path, hint=hint)
        if declared:
            return Proposal(self, reading.workspace, plan_secrets(reading, {self.name: self.value}))
        edit = ManifestEdit(reading.draft(may_start_personal=True), secrets={self.name: self.value})
        edit.draft.set(GLOBAL, Kind.SECRET, self.name, secret_value(Secret()))
        with citing_saved_lines(reading, edit.draft):
            proposal = Proposal(self, reading.workspace, plan_switch(reading, edit, self.overwrite))
        if self.name in _users_of_variables(reading.manifest):
            return proposal
        return proposal.saying(notes=[Problem(Code.NO_EFFECT, f"no server refers to ${{{self.name}}} yet")])


@dataclass(frozen=True)
class RemoveSecret(Request):
    """Take a value out of the store. The manifest stays as it is, since other machines have their own."""

    name: str

    @property
    def command(self) -> str:
        return f"secret remove {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        check_secret_name(self.name)
        stored = _stored_names(reading)
        if self.name not in stored:
            raise unknown_name("stored secret", self.name, stored, otherwise=[Fix.LIST_SECRETS])
        needs = _needs_of_stored(reading, [reading.manifest, *reading.other_manifests()]).get(self.name, [])
        message = "without {}, these servers of the manifest {} will not start: {}"
        warnings = [
            Problem(Code.MISSING_SECRET, message.format(self.name, need.manifest, ", ".join(need.servers)))
            for need in needs
        ]
        return Proposal(self, reading.workspace, plan_secrets(reading, {self.name: None})).saying(warnings=warnings)


def piped_secret(stream: BinaryIO) -> str:
    """The value in a stream, without its last line break. Windows PowerShell writes its files as UTF-16."""
    data = stream.read(2 * MAX_SECRET_BYTES + 16)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if is_utf16 else "utf-8-sig")()
    try:
        text = decoder.decode(data, final=len(data) <= 2 * MAX_SECRET_BYTES)  # a longer one may be cut in a letter
    except UnicodeDecodeError:
        raise Failure(
            Code.USAGE, "the value is not UTF-8 text", "stdin", hint="Save it as UTF-8, or type it."
        ) from None
    return text.removesuffix("\n").removesuffix("\r")


def check_secret_name(name: str) -> None:
    """The name is never quoted, since a slip may have put the value there."""
    if not re.fullmatch(NAME, name):
        hint = "Give just its name, such as API_KEY. The value comes from a prompt, or from stdin."
        raise Failure(Code.USAGE, "that is not the name of a variable", hint=hint)


class Origin(StrEnum):
    """Where a variable's value comes from."""

    ENVIRONMENT = auto()
    STORED = auto()
    COMMAND = auto()


class Need(NamedTuple):
    """The servers of one manifest that refer to a stored secret."""

    manifest: str
    servers: list[str]


class Variable(NamedTuple):
    """One variable that the manifest needs, or that the store has."""

    name: str
    origin: Origin
    is_there: bool | None
    """None for a command, which is not run."""
    servers: list[str]
    is_required: bool
    elsewhere: Sequence[Need] = ()
    """In the other manifests that have been applied on this machine."""


@dataclass(frozen=True)
class ListSecrets(Query[list[Variable]]):
    """The variables that the manifest needs or the store has, without their values."""

    def answer(self, reading: Reading) -> list[Variable]:
        reading.require_named_manifest()
        users, declared, stored = (
            _users_of_variables(reading.manifest),
            reading.manifest.secrets,
            _stored_names(reading),
        )
        servers = [rule.server for rule in reading.manifest.rules(Kind.SERVER) if rule.server]
        required = {name for server in servers for name in required_variables(server)}
        elsewhere, variables = _needs_of_stored(reading, reading.other_manifests()), []
        for name in sorted({*users, *declared, *stored}):
            origin, is_there = Origin.STORED, name in stored
            if name in users and name not in declared:
                each = (agent.variables.values(reading.machine.cwd) for agent in reading.agents.managed)
                origin, is_there = Origin.ENVIRONMENT, all(values.get(name) for values in each)
            variable = Variable(name, origin, is_there, users.get(name, []), name in required, elsewhere.get(name, ()))
            is_command = name in declared and declared[name].command
            variables.append(variable._replace(origin=Origin.COMMAND, is_there=None) if is_command else variable)
        return variables


def _stored_names(reading: Reading) -> set[str]:
    entries = list_folder(SecretStore(reading.machine.state).folder)
    return {entry.name for entry in entries if re.fullmatch(NAME, entry.name) and look.isfile(entry.path)}


def _needs_of_stored(reading: Reading, manifests: Iterable[Manifest]) -> dict[str, list[Need]]:
    """By secret. All manifests share the store."""
    needs: dict[str, list[Need]] = {}
    for manifest in manifests:
        for name, servers in _users_of_variables(manifest).items():
            if manifest.secrets.get(name) == Secret():
                needs.setdefault(name, []).append(Need(reading.machine.short(manifest.path), servers))
    return needs


def _users_of_variables(manifest: Manifest) -> dict[str, list[str]]:
    users: dict[str, list[str]] = {}
    secrets = manifest.secrets
    for rule in manifest.rules(Kind.SERVER):
        names = variables_of(rule.server) if rule.server else set()
        names.update(*(variables_of(secrets[name].as_server) for name in secrets.keys() & names))
        for name in names - {"MANIFEST_DIR", "HOME"}:
            users[name] = sorted({*users.get(name, ()), rule.name})
    return users
