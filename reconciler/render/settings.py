"""A file of settings, such as a manifest, with its credentials masked and every line in its place."""

import re
from collections.abc import Iterator

import yaml

from reconciler.core.credentials import (
    MASK,
    Span,
    argument_spans,
    expression_spans,
    flag_of,
    replace_spans,
    secret_name,
    spans_in,
)
from reconciler.core.servers import Js, Server

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _hide(text: str) -> str:
    return re.sub(r"\S[^\n]*", MASK, text)


def mask_lines(text: str) -> str:
    return replace_spans(text, spans_in(text), _hide)


def _values(text: str) -> Iterator[tuple[yaml.ScalarEvent, list[str]]]:
    """Each scalar but the keys, with the names that it stands under: keys, and in a list the flag before it."""
    names: list[str] = []
    is_map: list[bool] = []
    key_next, previous = False, ""
    for event in yaml.parse(text, _Loader):
        value = getattr(event, "value", "")
        if isinstance(event, yaml.CollectionStartEvent):
            is_map.append(key_next := isinstance(event, yaml.MappingStartEvent))
            names.append("")
        elif isinstance(event, yaml.CollectionEndEvent):
            del is_map[-1], names[-1]
            key_next = is_map[-1:] == [True]
        elif key_next:
            names[-1], key_next = value, False
        else:
            if is_map[-1:] == [False]:
                names[-1] = flag_of(previous, value)
            if isinstance(event, yaml.ScalarEvent):
                yield event, names
            key_next = is_map[-1:] == [True]
        previous = value


def _secrets(scalar: yaml.ScalarEvent, names: list[str]) -> list[Span]:
    name = names[-1] if names and names[0] != "sources" else ""
    if "extra" in names:  # elsewhere, the outer names are those of servers and projects
        name = next(filter(secret_name, names[names.index("extra") :]), name)
    if (scalar.tag or "").endswith(":js"):
        return expression_spans(Server(), f"env.{name}", Js(scalar.value))
    return argument_spans(name, scalar.value)


def mask_yaml(text: str) -> str:
    """By what the values mean, since the name that makes one a secret may be on another line."""
    pieces, position = [], 0
    try:
        for scalar, names in _values(text):
            assert scalar.start_mark
            assert scalar.end_mark
            start, end = scalar.start_mark.index, scalar.end_mark.index
            spelled = text[start:end]
            for secret in sorted((scalar.value[a:b] for a, b in _secrets(scalar, names)), key=len, reverse=True):
                # One that is folded or escaped takes the whole scalar with it.
                spelled = spelled.replace(secret, _hide(secret)) if secret in spelled else _hide(spelled)
            between = text[position:start]  # keys and comments
            pieces += [re.sub(r"#.*", lambda comment: mask_lines(comment[0]), between), spelled]
            position = end
    except yaml.YAMLError:
        return mask_lines(text)
    return "".join(pieces) + mask_lines(text[position:])
