"""Files that hold slots. The engine reads and edits every such file through `Document`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from reconciler.core.changes import Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Fields
from reconciler.core.skills import MODEL_ONLY, OFF, USER_ONLY
from reconciler.core.slots import MEANING, KeyPath
from reconciler.formats import frontmatter, tree
from reconciler.formats.json_edit import Json
from reconciler.formats.text import Text
from reconciler.formats.tree import ITEM, Notes, Raw
from reconciler.formats.yaml_read import Node, Yaml

if TYPE_CHECKING:
    from reconciler.formats.toml_edit import Toml

Edits = Mapping[KeyPath, object]
"""The new value of each slot, by selector. None removes it."""


class Document(ABC):
    """A parsed file, in which selectors name values. A subclass knows one format."""

    blank = ""
    """What stands in for a missing or empty file."""
    secret = True
    """Whether the file can hold credentials."""
    has_comments = True
    vocabulary = Vocabulary()

    def __init__(self, path: str, raw: str | None) -> None:
        self.path, self.raw = path, raw
        self._vacant = not (raw or "").removeprefix("\ufeff").strip()
        self.parse(self.blank if self._vacant and self.blank else raw or "")

    @abstractmethod
    def parse(self, text: str) -> None: ...

    @abstractmethod
    def find(self, selector: KeyPath) -> object:
        """The slot's value in the agent's own terms, or None."""

    @abstractmethod
    def splice(self, edits: Edits, notes: Notes) -> str: ...

    def line(self, selector: KeyPath) -> int | None:
        return None

    def rewrite(self, edits: Edits, notes: Notes) -> str | None:
        """The new text, or None if a file that we created is no longer needed."""
        if self._vacant and (self.raw is None or self.blank):
            notes["vacant"] = self.raw
        text = self.splice(edits, notes)
        if "vacant" in notes and text.strip() == self.blank.strip():
            original = notes.pop("vacant")
            return None if original is None else self.vacated(str(original))
        return text

    def respelled(self, parent: KeyPath, like: "Document") -> str | None:
        """The text, with one map written as it is in another version of the file, if it says the same there."""
        return None

    def vacated(self, original: str) -> str:
        """The text of a file that was blank before us, once nothing of ours is left in it."""
        return original

    # What values mean

    def server_fields(self, selector: KeyPath, value: object, version: int = MEANING) -> Fields | None:
        """The value as a server's fields, if the slot holds a server."""
        return None

    def meaning(self, selector: KeyPath, value: object, version: int = MEANING) -> object:
        """What counts when values are compared."""
        fields = self.server_fields(selector, value, version)
        return value if fields is None else fields

    def shown(self, fields: Fields) -> Fields:
        """A server's fields for people. `state` says where it is on; empty means that the entry is a mere switch."""
        return fields

    def effects(self, selector: KeyPath, value: object) -> set[str]:
        """What a value does, in words that hold no secret, where its label does not say."""
        return set()

    # Keys that the agent saves inside an entry

    def free_keys(self, selector: KeyPath, value: object) -> tuple[KeyPath, ...]:
        """The keys in this value that are the agent's to save, unless we wrote them."""
        return ()

    def own_part(self, selector: KeyPath, value: object, own_keys: Collection[KeyPath]) -> object:
        """The value without the agent's keys."""
        return value

    def with_agents_keys(self, selector: KeyPath, value: object, old: object, own_keys: Collection[KeyPath]) -> object:
        """The value, with the agent's keys of the `old` one that it replaces."""
        return value

    def is_same_server(self, selector: KeyPath, value: object, other: object) -> bool:
        """Whether two values have the same address or command line, with or without the bridge."""

        def identity(one: object) -> object:
            fields = self.server_fields(selector, one)
            if fields is None:
                return self.meaning(selector, one)
            shown = self.shown(fields)
            return shown.get("url"), shown.get("command"), shown.get("args")

        return other is not None and identity(value) == identity(other)

    def beyond_meaning(self, selector: KeyPath, value: object) -> bool:
        """Whether the value holds something of someone else's that its meaning leaves out, beside such keys."""
        return False

    # Switches

    def host_of(self, selector: KeyPath) -> KeyPath:
        """The selector of what a switch lies inside."""
        return selector[:-1]

    def remember(self, selector: KeyPath) -> object:
        """A switch's present state, as JSON for the ledger."""
        return self.find(selector)

    def recall(self, remembered: object) -> object:
        """The value that puts back what `remember` returned."""
        return remembered


class YamlDocument(Document):
    """A YAML file. It puts a switch back in its earlier spelling."""

    lines_above = 0

    def source_of(self, document: Yaml, node: Node | None, key: str) -> str | None:
        """The text of a key's value. Refuses now what could not be put back later."""
        member = node.child(key) if node else None
        if not member:
            return None
        source = document.source(member.value)
        with suppress(Failure):
            if member.value.members is None and _scalar(source) == member.value.data:
                return source
        line = document.text.line(member.start) + self.lines_above
        message = f"`{key}` is an alias or is not a simple value"
        raise Failure(Code.UNSAFE_EDIT, message, self.path, line, "Write true or false there.")

    def recall(self, remembered: object) -> object:
        return None if remembered is None else Raw(str(remembered), _scalar(str(remembered)))


def _scalar(source: str) -> object:
    return Yaml(f"k: {source}").data["k"]


class SkillFlags(YamlDocument):
    """The keys of a skill's own file that say who may invoke it."""

    secret = False
    lines_above = 1

    def parse(self, text: str) -> None:
        self._frontmatter = frontmatter.Frontmatter(text) if self.raw is not None else None

    def find(self, selector: KeyPath) -> object:
        return self._frontmatter.data.get(selector[0]) if self._frontmatter else None

    def line(self, selector: KeyPath) -> int | None:
        return self._frontmatter.line(selector[0]) if self._frontmatter else None

    def meaning(self, selector: KeyPath, value: object, version: int = MEANING) -> object:
        return frontmatter.boolean(value)

    def remember(self, selector: KeyPath) -> object:
        if not self._frontmatter or selector[0] == self._frontmatter.marked_key:
            return None
        return self.source_of(self._frontmatter.yaml, self._frontmatter.yaml.root, selector[0])

    def splice(self, edits: Edits, notes: Notes) -> str:
        if not self._frontmatter:
            raise Failure(Code.NOT_FOUND, "the skill's file is gone", self.path, hint="Put it back first.")
        values = {selector[0]: value for selector, value in edits.items()}
        before = frontmatter.flags_of(self._frontmatter.data)
        after = frontmatter.flags_of(self._frontmatter.data | tree.settled(values))
        marked_key = self._frontmatter.marked_key if values.keys().isdisjoint(frontmatter.FLAG_KEYS) else None
        is_put_back = any(isinstance(value, Raw) for value in values.values())
        if after == OFF and before in (USER_ONLY, MODEL_ONLY) and not is_put_back:
            (marked_key,) = frontmatter.keys_for(OFF, before)
        return self._frontmatter.rewrite(values, marked_key)


class Lines(Document):
    """Git's exclude file. A slot is whether a line is there."""

    secret = False

    def parse(self, text: str) -> None:
        self._text = Text(text)
        self._lines = self._text.body.splitlines(keepends=True)
        self._present = {line.rstrip("\r\n") for line in self._lines}

    def find(self, selector: KeyPath) -> object:
        return selector[0] in self._present

    def splice(self, edits: Edits, notes: Notes) -> str:
        kept = [line for line in self._lines if edits.get((line.rstrip("\r\n"),), True)]
        added = [line + self._text.newline for (line,), wanted in edits.items() if wanted]
        return self._text.saved("".join(kept + added))


class Syntax(NamedTuple):
    """How a settings file is written: TOML, or JSON with what its agent allows beyond that."""

    toml: bool = False
    comments: bool = False
    trailing_commas: bool = False
    allows_bom: bool = True


JSON = Syntax()
TOML = Syntax(toml=True, comments=True)


class Settings(Document):
    """A JSON or TOML file, whose selectors are paths of keys (see `tree`).

    In JSON, a selector that names a string in a list is a switch: True while the string is there.
    """

    parsed: "Json | Toml"

    def __init__(self, path: str, raw: str | None, syntax: Syntax = JSON) -> None:
        self.syntax, self.has_comments = syntax, syntax.comments
        self.blank = "" if syntax.toml else "{}\n"
        self._containers: dict[KeyPath, Mapping[str, object]] = {}
        super().__init__(path, raw)

    def parse(self, text: str) -> None:
        if self.syntax.toml:
            from reconciler.formats.toml_edit import Toml

            self.parsed = Toml(text)
            return
        self.parsed = Json(text, comments=self.syntax.comments, trailing_commas=self.syntax.trailing_commas)
        if not isinstance(self.parsed.data, dict):
            raise Failure(Code.INVALID_SYNTAX, "the top level is not a map", line=1, hint="Repair the file.")

    def _is_membership(self, selector: KeyPath) -> bool:
        return selector[-2:-1] == (ITEM,) and not self.syntax.toml

    def children(self, parent: KeyPath) -> Mapping[str, object]:
        """The entries of a map, or the items of a list by name."""
        if parent not in self._containers:
            try:
                tree.dig(self.parsed.data, (*parent, ""))  # checks each step's type
            except Failure as failure:
                raise Failure(*failure.problem._replace(path=self.path, line=self.parsed.line(parent))) from None
            self._containers[parent] = self._container(parent)
        return self._containers[parent]

    def _container(self, parent: KeyPath) -> Mapping[str, object]:
        if parent[-1:] == (ITEM,):
            items = tree.dig(self.parsed.data, parent[:-1])
            return {str(tree.item_name(item)): item for item in items} if isinstance(items, list) else {}
        entries = tree.dig(self.parsed.data, parent)
        return entries if isinstance(entries, dict) else {}

    def find(self, selector: KeyPath) -> object:
        value = self.children(selector[:-1]).get(selector[-1])
        return value is not None if self._is_membership(selector) else value

    def line(self, selector: KeyPath) -> int | None:
        return self.parsed.line(selector)

    def respelled(self, parent: KeyPath, like: Document) -> str | None:
        if not (isinstance(self.parsed, Json) and isinstance(like, Settings) and isinstance(like.parsed, Json)):
            return None
        is_same = tree.same(self.children(parent), like.children(parent))
        return self.parsed.with_source_from(like.parsed, parent) if is_same else None

    def splice(self, edits: Edits, notes: Notes) -> str:
        values = dict(edits)
        for selector in filter(self._is_membership, edits):
            values[selector] = selector[-1] if edits[selector] else None
        return self.parsed.rewrite(tree.edited(self.parsed.data, values, notes), notes)
