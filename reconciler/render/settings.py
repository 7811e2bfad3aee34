"""A file of settings, such as a manifest, with its credentials masked and every line in its place."""

import re
from collections.abc import Iterable, Iterator

import yaml

from reconciler.core import credentials
from reconciler.core.credentials.pieces import Finding
from reconciler.core.servers import TEXT_FIELDS, Js, texts_in
from reconciler.core.wording import MASK

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 40
_MOST_SECRETS = 50
"""Each is searched for in its scalar, so a limit keeps the time linear."""
_NAMES_ONLY = frozenset({"sources", "skills", "groups", "agents", "when", "tools"})
"""The parts of a manifest that hold names and addresses, where a word with a digit is no password."""
Span = tuple[int, int]


class _Text(str):
    """A scalar that knows where it is spelled."""

    span: Span


class _Expression(Js):
    """An expression that knows where it is spelled."""

    span: Span


class _Reader:
    """Reads YAML into plain data with placed scalars. An alias shares its anchor's, which are judged in both places."""

    def __init__(self, text: str) -> None:
        self.keys: list[_Text] = []
        self.scalars: list[_Text | _Expression] = []
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size, self._largest_size = 0, len(text) + 1
        self._events: Iterator[yaml.Event] = yaml.parse(text, _Loader)
        self.documents = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]

    def _node(self, event: yaml.Event, depth: int) -> object:
        if depth > _DEEPEST or self._size > self._largest_size:
            raise yaml.YAMLError("too deep, or too large once its aliases are expanded")
        anchor = getattr(event, "anchor", None) or ""
        if isinstance(event, yaml.AliasEvent):
            shared, size = self._anchors.get(anchor, (None, 0))
            self._size += size
            return shared
        size_before = self._size
        self._size += 1 + len(getattr(event, "value", "")) // 8
        node = self._new_node(event, depth)
        if anchor:
            self._anchors[anchor] = node, self._size - size_before
        return node

    def _new_node(self, event: yaml.Event, depth: int) -> object:
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._node(item, depth + 1) for item in self._items()]
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth)
        assert isinstance(event, yaml.ScalarEvent)
        assert event.start_mark
        assert event.end_mark
        scalar = _Expression(event.value) if (event.tag or "").endswith(":js") else _Text(event.value)
        scalar.span = event.start_mark.index, event.end_mark.index
        self.scalars.append(scalar)
        return scalar

    def _mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for event in self._items():
            key = self._node(event, depth + 1)
            if not isinstance(key, _Text) or key in mapping:
                raise yaml.YAMLError("a key that is repeated, or is no text")
            self.keys.append(key)
            mapping[key] = self._node(next(self._events), depth + 1)
        return mapping

    def _items(self) -> Iterator[yaml.Event]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event


def _hide(text: str) -> str:
    return re.sub(r"\S[^\n]*", MASK, text)


def mask_findings(text: str, findings: Iterable[Finding]) -> str:
    """The text with the findings masked, and as many lines as before."""
    return credentials.replace(text, findings, lambda found: _hide(text[found.start : found.end]))


def mask_lines(text: str) -> str:
    """Settings in no known syntax, or a comment: a secret's value by its name, and any other word by its shape."""
    lines = []
    for line in mask_findings(text, credentials.in_prose(text)).split("\n"):
        setting = re.match(r"[\s#;-]*+(?:export +)?([\w.-]++) *+[=:] *", line)
        if setting and credentials.secret_name(setting[1]):
            value = line[setting.end() :].partition(" #")[0]
            masked = mask_findings(value, credentials.in_variable(setting[1], value))
            line = setting[0] + masked + line[setting.end() + len(value) :]
        lines.append(mask_findings(line, credentials.in_comment(line)))
    return "\n".join(lines)


def _findings(data: object, path: tuple[str, ...]) -> Iterator[tuple[object, Iterable[Finding]]]:
    """Each scalar with its findings. A server's are those that a plan would mask."""
    if path and path[-1] in _NAMES_ONLY and path[-2:-1] != ("mcp",):
        yield from ((item.value, credentials.in_prose(str(item.value))) for item in credentials.in_data(data))
    elif not isinstance(data, dict):
        yield from ((item.value, item.findings) for item in credentials.in_data(data, path, for_review=True))
    elif path == ("secrets",):  # these say where a secret comes from, so their names tell nothing
        for source in data.values():
            yield from _findings(source, ())
    elif _is_server(data):
        findings = credentials.find(data, for_review=True)
        yield from ((value, findings.get(address, [])) for address, value in texts_in(data))
        for field in data.keys() - TEXT_FIELDS:
            yield from _findings(data[field], (field,))
    else:
        for key, value in data.items():
            yield from _findings(value, (*path, key))


def _is_server(data: dict[str, object]) -> bool:
    is_flat = all(isinstance(value, str | Js) for _, value in texts_in(data))
    return is_flat and isinstance(data.get("command") or data.get("url"), str | Js)


def _secrets(reader: _Reader) -> dict[Span, set[str]]:
    """The secrets in each scalar that has some."""
    judged = [pair for document in reader.documents for pair in _findings(document, ())]
    judged += [(key, credentials.in_key(key)) for key in reader.keys]
    secrets: dict[Span, set[str]] = {}
    for scalar, findings in judged:
        if findings and isinstance(scalar, _Text | _Expression):
            text = scalar.code if isinstance(scalar, Js) else scalar
            secrets.setdefault(scalar.span, set()).update(text[found.start : found.end] for found in findings)
    return secrets


def _without(spelled: str, secrets: set[str]) -> str:
    """A scalar as it is spelled, masked. A secret that is folded or escaped takes the whole scalar with it."""
    if len(secrets) > _MOST_SECRETS or not all(secret in spelled for secret in secrets):
        return _hide(spelled)
    for secret in sorted(secrets, key=len, reverse=True):
        spelled = spelled.replace(secret, _hide(secret))
    return spelled


def _mask_comments(text: str) -> str:
    return re.sub(r"#.*", lambda comment: mask_lines(comment[0]), text)


def mask_yaml(text: str) -> str:
    """By what the values mean, since the name that makes one a secret may be on another line."""
    try:
        reader = _Reader(text)
    except yaml.YAMLError:
        return mask_lines(text)
    secrets = _secrets(reader)
    parts, position = [], 0
    for scalar in reader.scalars:
        start, end = scalar.span
        parts += [_mask_comments(text[position:start]), _without(text[start:end], secrets.get(scalar.span, set()))]
        position = end
    return "".join(parts) + _mask_comments(text[position:])
