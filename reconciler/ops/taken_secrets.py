"""Takes literal credentials out of servers on their way into a manifest, and leaves references in their place."""

import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count

from reconciler.agents.agent import Agent
from reconciler.agents.registry import DEFAULT_AGENT, ROSTER, Agents
from reconciler.core import credentials
from reconciler.core.changes import Edit
from reconciler.core.credentials.pieces import Finding
from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.masking import mask_fields
from reconciler.core.problems import Code, Failure, Fix, Problem, located
from reconciler.core.recipes import Secret
from reconciler.core.references import (
    NAME,
    REFERENCE,
    Ref,
    escape,
    parse,
    refs_in,
    resolve,
    variable_name,
    variables_of,
)
from reconciler.core.servers import Js, Server, Value
from reconciler.core.wording import command_line
from reconciler.disk import look
from reconciler.disk.reading import names_in, read, read_text
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.git_ignore import ignoring
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import FileWrite, secret_writes
from reconciler.formats import dotenv
from reconciler.manifest.draft import Draft
from reconciler.manifest.server_paths import without_tilde_escape
from reconciler.manifest.values import secret_value
from reconciler.ops.reading import Reading
from reconciler.ops.request import Doubt


class SecretsTakenOut:
    """Chooses a variable for each credential, and remembers its value."""

    def __init__(
        self, agents: Agents, *, cautious: bool, literal: Collection[str] = (), for_review: bool = False
    ) -> None:
        """If `cautious`, whatever may be a credential goes too, but for the `literal` ones (see `Doubt.key`).

        `for_review` also leaves the doubtful pieces that a plan shows in clear.
        """
        self._agents, self._cautious, self._literal, self._for_review = agents, cautious, literal, for_review
        self.keeper = agents[DEFAULT_AGENT]
        """The agent for which values can be saved."""
        self._environment = ChainMap(*(dict(agent.variables.values()) for agent in (*agents.managed, self.keeper)))
        self._store, self._declared = SecretStore(agents.inputs.machine.state), agents.inputs.manifest.secrets
        self.values: dict[str, str] = {}
        self.doubts: list[Doubt] = []
        self._users: dict[str, set[str]] = {}
        """By variable, the manifest's servers that refer to it."""
        for rule in agents.inputs.manifest.rules(Kind.SERVER):
            if rule.server:
                self.note_references(rule.name, rule.server)

    def note_references(self, name: str, server: Server) -> None:
        """So that no other server's secret is given one of its variables."""
        for variable in variables_of(server):
            self._users.setdefault(variable, set()).add(name)

    @property
    def to_save(self) -> dict[str, str]:
        return {name: value for name, value in self.values.items() if not credentials.is_placeholder(value)}

    @property
    def known_values(self) -> set[str]:
        """Those that are being saved, and all that the private store has."""
        stored = (self._store.value(name) for name in names_in(self._store.folder))
        return {*self.to_save.values(), *filter(None, stored)}

    def store_in(self, edit: ManifestEdit) -> ManifestEdit:
        """The edit, with the values in the private store, so that their servers work at once in every agent."""
        return edit._replace(secrets={**edit.secrets, **self.declare_in(edit.draft)})

    def declare_in(self, draft: Draft) -> dict[str, str]:
        """Name under `secrets` the values that are for the private store. Returns those."""
        values = {name: value for name, value in self.to_save.items() if not self._has_another_source(name)}
        for name in values:
            draft.set_if_absent(GLOBAL, Kind.SECRET, name, secret_value(Secret()))
        return values

    def _has_another_source(self, variable: str) -> bool:
        if variable in self._declared:
            return bool(self._declared[variable].command)
        return variable in self._users and bool(self._environment.get(variable))

    def is_declared_literal(self, name: str, field: str) -> bool:
        return f"{name}:{field}" in self._literal

    def has_literal(self, name: str) -> bool:
        return any(key.rpartition(":")[0] == name for key in self._literal)

    def put_back(self, value: Value) -> Value:
        """For a field that the user calls literal: with the values that an earlier import took out of it."""

        def literal(reference: re.Match[str]) -> str:
            escaped, variable, _ = reference.groups()
            stored = None if escaped or self._declared.get(variable) != Secret() else self._store.value(variable)
            return escape(stored) if stored else reference[0]

        return value if isinstance(value, Js) else REFERENCE.sub(literal, value)

    def without_unneeded(self, reading: Reading, edit: ManifestEdit) -> ManifestEdit:
        """The edit, without the stored secrets that only a field which is now literal referred to."""
        theirs = {
            variable
            for variable, users in self._users.items()
            if self._declared.get(variable) == Secret() and any(map(self.has_literal, users))
        }
        others = [read_text(path) or "" for path in reading.ledger.manifests if theirs and path != reading.path]
        unneeded = [variable for variable in sorted(theirs) if not re.search(rf"\$\{{{variable}\b", edit.draft.text)]
        for variable in unneeded:
            edit.draft.remove(GLOBAL, Kind.SECRET, variable)
        removed = {variable: None for variable in unneeded if not any(variable in text for text in others)}
        return edit._replace(files=[*edit.files, *secret_writes(self._store, removed)])

    def findings(self, name: str, server: Server) -> dict[str, list[Finding]]:
        """By field, what must not reach the manifest."""
        return {
            field: [
                one for one in found if one.certain or (self._cautious and not self.is_declared_literal(name, field))
            ]
            for field, found in credentials.find(server.text_fields(), for_review=self._for_review).items()
        }

    def protect(self, name: str, server: Server, kept: Mapping[str, Value] = {}, where: str = "") -> Server:
        """The server with references for its credentials. `kept` are values that the manifest has already."""
        server = self.without_secret_defaults(name, server, kept)
        findings = self.findings(name, server)

        def protected(field: str, value: Value) -> Value:
            found = findings.get(field, [])
            if not found or kept.get(field) == value:
                return value
            if not any(one.certain for one in found):
                self.doubts.append(
                    Doubt(name, field, where, command_line(mask_fields(server.fields(), found=True) or {}))
                )
            if isinstance(value, Js):
                remedies = [] if any(one.certain for one in found) else [Fix.KEEP_LITERAL.of(f"{name}:{field}")]
                raise Failure(
                    Code.CREDENTIAL, f"the expression in {field} seems to hold a credential", remedies=remedies
                )
            return self._with_references(name, field, value, found)

        return server.map(protected)

    def _with_references(self, server: str, field: str, text: str, findings: Sequence[Finding]) -> str:
        def reference(found: Finding) -> str:
            piece = text[found.start : found.end]
            secret = resolve(piece if found.start else str(without_tilde_escape(field, piece)), {})
            return str(Ref(self._variable(server, _preferred_name(server, field, found.name), secret)))

        return credentials.replace(text, findings, reference)

    def without_secret_defaults(self, name: str, server: Server, kept: Mapping[str, Value] = {}) -> Server:
        """`${TOKEN:-secret}` becomes `${TOKEN}`."""
        findings = self.findings(name, server)

        def stripped(field: str, value: Value) -> Value:
            if isinstance(value, Js) or not findings.get(field) or kept.get(field) == value:
                return value

            def strip(reference: re.Match[str]) -> str:
                escaped, variable, default = reference.groups()
                if escaped or not any(reference.start() < one.start < reference.end() for one in findings[field]):
                    return reference[0]
                self.values.setdefault(variable, default)
                return str(Ref(variable))

            return REFERENCE.sub(strip, value)

        return server.map(stripped)

    def _variable(self, server: str, preferred: str, value: str) -> str:
        """A variable that holds this value, or is free to."""
        prefix = variable_name(server) + "_"
        prefixed = prefix + variable_name(preferred).removeprefix(prefix)
        reserved = self.keeper.spec.environment.reserved or "(?!)"
        if re.fullmatch(reserved, prefixed):
            prefixed = f"MCP_{prefixed}_VALUE"
        is_usable = re.fullmatch(NAME, preferred) and not re.fullmatch(reserved, preferred)
        names = chain([preferred] if is_usable else [], [prefixed], (f"{prefixed}_{number}" for number in count(2)))
        name = next(name for name in names if self._is_free(name, server, value))
        self.values[name] = value
        return name

    def _known_value(self, variable: str) -> str | None:
        outside = None if variable in self._declared else self._environment.get(variable)
        return self.values.get(variable) or self._store.value(variable) or outside

    def _is_free(self, variable: str, server: str, value: str) -> bool:
        """Another server's variable holds that server's secret, even while it is unset here."""
        if self._declared.get(variable, Secret()).command or self._differs_only_in_case(variable):
            return False
        known = self._known_value(variable)
        return known == value if known else self._users.get(variable, set()) <= {server}

    def _differs_only_in_case(self, variable: str) -> bool:
        """From another secret. The stores of Windows and macOS could not hold both."""
        taken = {*self.values, *self._declared, *names_in(self._store.folder)}
        return variable not in taken and variable.lower() in map(str.lower, taken)

    def explains(self, declared: Value | None, found: Value, *, is_secret: bool) -> bool:
        """Whether `found` is `declared`, or is that with the variables' own values in place of references."""
        if declared == found or not (isinstance(declared, str) and isinstance(found, str)) or "${" in found:
            return declared == found
        pattern = "".join(re.escape(part) if isinstance(part, str) else "(.+)" for part in parse(declared))
        match = re.fullmatch(pattern, found, re.S)
        if not match:
            return False
        learned = dict(zip(refs_in(declared), match.groups(), strict=True))
        if not all(self._may_hold(ref, value, is_secret) for ref, value in learned.items()):
            return False
        if is_secret:
            self.values |= {ref.name: value for ref, value in learned.items() if ref.name not in self.to_save}
        return True

    def _may_hold(self, ref: Ref, value: str, is_secret: bool) -> bool:
        known = self._known_value(ref.name) or ref.default
        if not known or credentials.is_placeholder(known):
            return is_secret
        return known == value or credentials.is_placeholder(value)

    def unset(self, needs: Iterable[tuple[str, str]], saved: Collection[str]) -> Iterator[Problem]:
        """A note for each agent on the variables that it needs and lacks. `needs` are pairs of agent and variable."""
        lacking: dict[str, list[str]] = {}
        for name, variable in sorted(set(needs)):
            is_saved = name == self.keeper.name and variable in saved
            if not (is_saved or self._agents[name].variables.values().get(variable)):
                lacking.setdefault(name, []).append(variable)
        for name, variables in lacking.items():
            yield self._unset_note(self._agents[name], variables, saved)

    def _unset_note(self, agent: Agent, variables: Sequence[str], saved: Collection[str]) -> Problem:
        message = f"variables to set: {', '.join(variables)}"
        if self._agents.inputs.manifest.agents != ROSTER.default:
            message += f", for {agent.title}"
        if set(saved) & set(variables):
            message += f", which does not read {self.keeper.title}'s .env"
        return agent.variables.with_advice(Problem(Code.UNSET_VARIABLE, message), variables[0])


def _preferred_name(server: str, field: str, label: str) -> str:
    """For a secret in this field, which goes with the flag, key or parameter `label`."""
    if field.startswith("env."):
        return field.removeprefix("env.")  # the only form that every agent can express
    label = re.sub("(?i)^x-", "", label)
    is_telling = len(label) > 2 and label.lower() != "authorization"
    return variable_name(f"{server}_{label if is_telling else 'token'}")


def saving(reading: Reading, path: str, values: Mapping[str, str]) -> tuple[list[FileWrite], list[str]]:
    """The writes that add the values to a `.env` file, out of git's reach, and the variables that they add."""
    path = look.realpath(path)
    text = read_text(path) or ""
    stored = dotenv.read(text)
    new = {name: value for name, value in values.items() if not stored.get(name)}
    if not new:
        return [], []
    if reading.disk.tracked(path):
        message = "git tracks this file, so no secret is saved in it"
        raise Failure(Code.TRACKED_BY_GIT, message, path, hint="Untrack it, or import without saving the secrets.")
    if look.exists(path) and look.stat(path).st_nlink > 1:
        message = "this file has a second name, which git may track, so no secret is saved in it"
        raise Failure(
            Code.TRACKED_BY_GIT, message, path, hint="Make it a file of its own, or set the variables yourself."
        )
    with located(path):
        edit = Edit(path, read(path), dotenv.with_values(text, new).encode(), secret=True, private=True)
    return [*ignoring(reading, path), FileWrite(edit, private=True, mode=0o600, own=True)], list(new)
