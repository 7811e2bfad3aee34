"""A server's definition in a form. What is masked there, and comes back as it was shown, stays as it is."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import NamedTuple

from reconciler.core.digests import digest
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_fields, printable
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.servers import SSE, Server, Value
from reconciler.core.wording import MASK
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.model import Rule
from reconciler.manifest.values import definition_value
from reconciler.ops.editing import EditRequest
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Proposal, Query
from reconciler.ops.taken_secrets import SecretsTakenOut
from reconciler.ops.typed_text import pair_of, words_of

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_QUOTES = ("'", '"')


class ServerForm(NamedTuple):
    """A server as it is typed: one command line, and a line for each variable or header."""

    command: str = ""
    env: str = ""
    cwd: str = ""
    url: str = ""
    headers: str = ""
    sse: bool = False
    oauth: bool = False

    def words(self) -> tuple[str, ...]:
        return tuple(dropwhile(_ASSIGNMENT.match, words_of(self.command)))

    def variables(self) -> dict[str, str]:
        """With those that stand before the command, as in a shell."""
        leading = (word.partition("=") for word in takewhile(_ASSIGNMENT.match, words_of(self.command)))
        variables = _pairs(self.env, _variable, "variables is not NAME=VALUE")
        return variables | {name: value for name, _, value in leading}

    def header_values(self) -> dict[str, str]:
        return _pairs(self.headers, _header, "headers is not NAME: VALUE")


def _pairs(text: str, read: Callable[[str], tuple[str, str] | None], fault: str) -> dict[str, str]:
    pairs = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if pair := read(line):
            pairs[pair[0]] = pair[1]
        elif line:
            raise Failure(Code.USAGE, f"line {number} of the {fault}")
    return pairs


def _variable(line: str) -> tuple[str, str] | None:
    name, sign, value = re.sub(r"^export\s+(?=\w)", "", line).partition("=")
    bare = _unquoted(value.strip())
    return None if bare is None else pair_of(name.strip() + sign + bare, "=")


def _header(line: str) -> tuple[str, str] | None:
    """Quotes around the whole line are a shell's. Those around the value alone are HTTP's own."""
    name, sign, value = (_unquoted(line) or "").partition(":")
    return pair_of(name.strip() + sign + value, ":")


def _unquoted(text: str) -> str | None:
    """What a shell would make of a text that starts with a quote. None if that is not one word."""
    if not text.startswith(_QUOTES):
        return text
    try:
        [word] = shlex.split(text, comments=True)
    except ValueError:
        return None
    return word


class FilledForm(NamedTuple):
    """A masked form, and the `version` that `EditServer` takes."""

    form: ServerForm
    version: str


@dataclass(frozen=True)
class FillServerForm(Query[FilledForm]):
    """A query for the form of the definition that holds in this layer."""

    name: str
    layer: LayerChoice = LayerChoice()

    def answer(self, reading: Reading) -> FilledForm:
        _, server = _definition(reading, self.name, self.layer)
        shown = {address: text for address, (text, _) in _shown_texts(server).items()}

        def as_typed(address: str) -> str:
            text = shown[address].strip()
            return shlex.quote(text) if address.startswith("env.") and text.startswith(_QUOTES) else text

        def lines(field: str, separator: str) -> str:
            own = (address for address in shown if address.startswith(f"{field}."))
            return "\n".join(f"{address.partition('.')[2]}{separator}{as_typed(address)}" for address in own)

        words = [text for address, text in shown.items() if address.startswith(("command", "args."))]
        form = ServerForm(
            command=" ".join(word if re.fullmatch(r"[^\s'\"]+", word) else shlex.quote(word) for word in words),
            env=lines("env", "="),
            cwd=shown.get("cwd", ""),
            url=shown.get("url", ""),
            headers=lines("headers", ": "),
            sse=server.sse,
            oauth=server.oauth is not None,
        )
        return FilledForm(form, _version(reading))


def _version(reading: Reading) -> str:
    return digest(reading.text)


def _definition(reading: Reading, name: str, choice: LayerChoice) -> tuple[Rule, Server]:
    layer = reading.chosen_layer(choice) or reading.manifest.default_layer
    for one in reversed(reading.manifest.stack(layer.profile, layer.project)):
        for rule in reversed(one.servers.written.exact.get(name, [])):  # the usual one, before any `per_agent`
            if rule.server:
                return rule, rule.server
    raise Failure(Code.NOT_MANAGED, f"the manifest does not define server {name}", remedies=[Fix.IMPORT.of(name)])


def _shown_texts(server: Server) -> dict[str, tuple[str, Value]]:
    """By masked address, each text as it is shown and as it is."""
    masked = Server.from_fields(mask_fields(server.fields(), found=False) or {})
    pairs = zip(masked.texts(), server.texts(), strict=True)
    return {address: (printable(str(text)), value) for (address, text), (_, value) in pairs}


@dataclass(frozen=True)
class EditServer(EditRequest):
    """A request to change the fields that a form has. The rule's other keys and its comments stay."""

    name: str
    version: str
    form: ServerForm

    @property
    def command(self) -> str:
        return f"edit {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        rule, old = _definition(reading, self.name, self.layer)
        if _version(reading) != self.version:
            message = f"the manifest changed while server {self.name} was being edited"
            raise Failure(Code.STALE, message, reading.path, hint="Edit it again.")
        secrets = SecretsTakenOut(reading.agents, cautious=False)
        new = secrets.protect(self.name, _unmasked(self._typed(old), old), kept=dict(old.texts()))
        draft = reading.draft()
        written = draft.section(rule.layer, Kind.SERVER)[rule.key]
        assert isinstance(written, Mapping)
        before, after = definition_value(old), definition_value(new)
        value = {key: one for key, one in written.items() if key in after or key not in before}
        value |= {key: one for key, one in after.items() if before.get(key) != one}
        draft.set(rule.layer, Kind.SERVER, rule.key, value)
        return self.proposal(reading, secrets.store_in(ManifestEdit(draft, [self.name])))

    def _typed(self, old: Server) -> Server:
        form, words = self.form, self.form.words()
        if bool(words) == bool(form.url):
            raise Failure(Code.USAGE, "a server needs either a command or an address")
        if words:
            typed = Server.from_fields(
                {"command": words[0], "args": words[1:], "env": form.variables(), "cwd": form.cwd or None}
            )
        else:
            oauth = form.oauth and (old.oauth.as_field() if old.oauth else True)
            way = {"transport": SSE} if form.sse else {}
            typed = Server.from_fields({"url": form.url, "headers": form.header_values(), "oauth": oauth, **way})
        return old._replace(transport=typed.transport, sse=typed.sse, oauth=typed.oauth)


def _unmasked(typed: Server, old: Server) -> Server:
    """An argument may have moved, so it is known by its text, and among equal ones by their order."""
    shown = _shown_texts(old)
    arguments = [pair for address, pair in shown.items() if address.startswith("args.")]
    new_arguments = [text for address, text in typed.texts() if address.startswith("args.")]
    is_certain = [text for text, _ in arguments].count(MASK) == new_arguments.count(MASK)

    def restored(address: str, text: Value) -> Value:
        if address.startswith("args."):
            same = next((pair for pair in arguments if pair[0] == text and (is_certain or text != MASK)), None)
            if same:
                arguments.remove(same)
                return same[1]
        elif address in shown and (address.startswith("oauth.") or shown[address][0].strip() == str(text).strip()):
            return shown[address][1]
        if MASK in str(text) + address:
            message = f"{address.partition('.')[0]} was changed, and still has a masked part"
            raise Failure(Code.USAGE, message, hint="Type the whole value, or leave it as it was shown.")
        return text

    return typed.map(restored)
