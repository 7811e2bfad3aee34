"""Turns literal credentials into references, and remembers their values for `--save-secrets`."""

import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, count

from reconciler.claims.context import Context
from reconciler.core import credentials
from reconciler.core.changes import Edit
from reconciler.core.problems import Code, Failure, Problem, located
from reconciler.core.references import NAME, Ref, parse, refs_in, resolve, unparse, variable_name
from reconciler.core.servers import Js, Server, Value, map_texts
from reconciler.disk import Disk, read, read_text
from reconciler.formats import dotenv

# dsh will not boot on a .env that sets one of these.
_RESERVED = re.compile(
    r"(?:DSH|XDG|DYLD|LD|BASH|SSL_CERT|GIT_CONFIG|GIT_SSH)_.*|.*_(?:PROXY|OPTIONS|ASKPASS|CA_BUNDLE)"
    r"|(?:NODE_|PYTHON)?(?:PATH|HOME)|(?:GIT_)?(?:EDITOR|PAGER)|(?:SHELL|BASH)(?:OPTS)?|(?:PERL5|RUBY)(?:OPT|LIB)"
    r"|DEEPSEEK_\w*BASE_URL|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED|GIT_SSH|GIT_EXTERNAL_DIFF"
    r"|PYTHONSTARTUP|USERPROFILE|VISUAL|BROWSER|ENV",
    re.I,
)
_PLACEHOLDER = re.compile(r"<.*>|.*(?:\byour[-_ ]|[-_ ]here$|\.\.\.|xxx).*", re.I)


class Variables:
    def __init__(self, context: Context, *, cautious: bool) -> None:
        """If `cautious`, what is doubtful counts as a credential too."""
        self.context, self.cautious = context, cautious
        agents = map(context.agent, [*context.manifest.agents, "dsh"])  # values may be saved for dsh in any case
        self.environment = ChainMap(*(dict(agent.variables()) for agent in agents))
        self.values: dict[str, str] = {}
        self._users: dict[str, set[str]] = {}
        """The manifest's servers that refer to each variable."""
        for rule in (rule for layer in context.manifest.layers for rule in layer.mcp.all):
            for _, value in rule.server.values() if rule.server else ():
                for ref in refs_in(value):
                    self._users.setdefault(ref.name, set()).add(rule.name)

    @property
    def to_save(self) -> dict[str, str]:
        return {name: value for name, value in self.values.items() if not _PLACEHOLDER.fullmatch(value)}

    def _value(self, name: str) -> str | None:
        return self.values.get(name) or self.environment.get(name)

    def _name(self, server: str, preferred: str, value: str) -> str:
        """A variable that holds this value, or is free to."""
        usable = re.fullmatch(NAME, preferred) and not _RESERVED.fullmatch(preferred)
        prefix = variable_name(server) + "_"
        prefixed = prefix + variable_name(preferred).removeprefix(prefix)
        prefixed = f"MCP_{prefixed}_VALUE" if _RESERVED.fullmatch(prefixed) else prefixed
        names = chain([preferred] if usable else [], [prefixed], (f"{prefixed}_{number}" for number in count(2)))
        name = next(name for name in names if self._is_free(name, server, value))
        self.values[name] = value
        return name

    def _is_free(self, name: str, server: str, value: str) -> bool:
        """Another server's variable holds that server's secret, even while it is unset here."""
        known = self._value(name)
        return known == value if known else self._users.get(name, set()) <= {server}

    def _findings(self, server: Server, field: str, value: Value) -> "list[credentials.Finding]":
        fields = map_texts(server.fields(), lambda address, text: value if address == field else text)
        return [found for found in credentials.find(fields).get(field, []) if found.certain or self.cautious]

    def protect(self, name: str, server: Server, kept: Mapping[str, Value] = {}) -> Server:
        """The server with references for its credentials. `kept` are values that the manifest has already."""

        def protect_value(field: str, value: Value) -> Value:
            if kept.get(field) == value:
                return value
            if isinstance(value, Js):
                if self._findings(server, field, value):
                    raise Failure(Code.LEFT_OUT, f"the expression in {field} seems to hold a credential")
                return value
            text = self._without_secret_defaults(server, field, value)

            def reference(found: credentials.Finding) -> str:
                preferred = _preferred_name(name, field, found.name)
                return str(Ref(self._name(name, preferred, resolve(text[found.start : found.end], {}))))

            return credentials.replace(text, self._findings(server, field, text), reference)

        return server.map(protect_value)

    def _without_secret_defaults(self, server: Server, field: str, value: str) -> str:
        findings, parts, end = self._findings(server, field, value), parse(value), 0
        for index, part in enumerate(parts):
            start, end = end, end + len(unparse([part]))
            if isinstance(part, Ref) and part.default and any(start <= found.start < end for found in findings):
                self.values.setdefault(part.name, part.default)
                parts[index] = Ref(part.name)
        return unparse(parts)

    def explains(self, declared: Value | None, server: Server, field: str, found: Value) -> bool:
        """Whether `found` is `declared`, or is that with the variables' own values in place of references."""
        if declared == found or not (isinstance(declared, str) and isinstance(found, str)):
            return declared == found
        if "${" in found:
            return self._without_secret_defaults(server, field, found) == declared
        pattern = "".join(re.escape(part) if isinstance(part, str) else "(.+)" for part in parse(declared))
        if not (match := re.fullmatch(pattern, found, re.S)):
            return False
        learned = dict(zip(refs_in(declared), match.groups(), strict=True))
        is_secret = bool(self._findings(server, field, found))
        if not all(self._may_hold(ref, value, is_secret) for ref, value in learned.items()):
            return False
        for ref, value in learned.items():
            if is_secret and ref.name not in self.to_save:
                self.values[ref.name] = value
        return True

    def _may_hold(self, ref: Ref, value: str, is_secret: bool) -> bool:
        known = self._value(ref.name) or ref.default
        if not known or _PLACEHOLDER.fullmatch(known):
            return is_secret
        return known == value or bool(_PLACEHOLDER.fullmatch(value))

    def advice(self, needs: Iterable[tuple[str, str]], saved: Collection[str] = ()) -> Iterator[Problem]:
        """What is unset, of the variables that agents need, as (agent, variable). Only dsh reads the `saved` ones."""
        unset: dict[str, list[str]] = {}
        for name, variable in sorted(set(needs)):
            if not (self.context.agent(name).variables().get(variable) or (name == "dsh" and variable in saved)):
                unset.setdefault(name, []).append(variable)
        for name, variables in unset.items():
            agent = self.context.agent(name)
            hint = agent.unset_hint
            if name == "dsh" and self.to_save.keys() & variables:
                hint = "Import again with --save-secrets to store their values for dsh."
            elif set(saved) & set(variables):
                hint = f"It does not read dsh's .env, where the values are saved. {hint}"
            whose = "" if self.context.manifest.agents == ("dsh",) else f", for {agent.title}"
            yield Problem(Code.LEFT_OUT, f"variables to set: {', '.join(variables)}{whose}", hint=hint)

    def saved_in(self, path: str, disk: Disk) -> tuple[Edit | None, list[str]]:
        """The edit that stores the values in a `.env` file, and the variables that it adds."""
        text = read_text(path) or ""
        stored = dotenv.read(text)
        values = {name: value for name, value in self.to_save.items() if not stored.get(name)}
        if not values:
            return None, []
        if disk.tracked(path):
            hint = "Untrack it, or import without --save-secrets."
            raise Failure(Code.LEFT_OUT, "git tracks this file, so no secret is saved in it", path, hint=hint)
        with located(path):
            return Edit(path, read(path), dotenv.with_values(text, values).encode(), True), list(values)


def _preferred_name(name: str, field: str, key: str) -> str:
    """For a secret that goes with the flag, header or parameter `key` in this field."""
    if field.startswith("env."):
        return field.removeprefix("env.")  # the only form that Codex can express
    label = re.sub("(?i)^x-", "", key)
    return variable_name(f"{name}_{label if len(label) > 2 and label.lower() != 'authorization' else 'token'}")
