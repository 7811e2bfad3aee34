"""Files that hold slots. The engine reads and edits every file through this one interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reconciler.core.changes import Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.formats import frontmatter, tree
from reconciler.formats.json_edit import Json
from reconciler.formats.text import Text
from reconciler.formats.tree import ITEM, Notes, Path, Raw
from reconciler.formats.yaml_read import Node, Yaml

if TYPE_CHECKING:
    from reconciler.formats.toml_edit import Toml

Edits = Mapping[Path, Any]
"""The new value of each slot; None removes it."""


class Document(ABC):
    blank = ""
    """What stands in for a missing or empty file."""
    secret = True
    """Whether the file can hold credentials."""
    vocabulary = Vocabulary()

    def __init__(self, path: str, raw: str | None) -> None:
        self.path, self.raw = path, raw
        self._vacant = not (raw or "").removeprefix("\ufeff").strip()
        self.parse(self.blank if self._vacant and self.blank else raw or "")

    @abstractmethod
    def parse(self, text: str) -> None: ...

    @abstractmethod
    def find(self, selector: Path) -> Any:
        """The slot's value in the agent's own terms, or None."""

    @abstractmethod
    def splice(self, edits: Edits, notes: Notes) -> str: ...

    def line(self, selector: Path) -> int | None:
        return None

    def holds_server(self, selector: Path) -> bool:
        return False

    def meaning(self, selector: Path, value: Any) -> Any:
        """What counts when values are compared. A server's meaning is `Server.fields()`."""
        return value

    def shown(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """A server's fields for people. `state` says where it is on; empty means that the entry is a mere switch."""
        return fields

    def effects(self, selector: Path, value: Any) -> set[str]:
        """What a value does, in words that hold no secret, where its label does not say."""
        return set()

    def keep(self, selector: Path) -> Any:
        """A switch's present state, as JSON for the ledger."""
        return self.find(selector)

    def revive(self, kept: Any) -> Any:
        """The value that puts back what `keep` returned."""
        return kept

    def rewrite(self, edits: Edits, notes: Notes) -> str | None:
        """The new text, or None if a file that we created is no longer needed."""
        if self._vacant and (self.raw is None or self.blank):
            notes["vacant"] = self.raw
        text = self.splice(edits, notes)
        if "vacant" in notes and text.strip() == self.blank.strip():
            return self.vacated(notes.pop("vacant"))
        return text

    def vacated(self, original: str | None) -> str | None:
        return original


class YamlSwitches(Document):
    """Puts a switch back in its earlier spelling."""

    lines_above = 0

    def source_of(self, document: Yaml, node: Node | None, key: str) -> str | None:
        """Refuses now what could not be put back later."""
        if not node or not (member := node.child(key)):
            return None
        source = document.source(member.value)
        with suppress(Failure):
            if member.value.members is None and self.revive(source).value == member.value.data:
                return source
        hint = "Write true or false there."
        raise Failure(
            Code.INVALID_SYNTAX,
            f"`{key}` is an alias or is not a simple value",
            self.path,
            document.text.line(member.start) + self.lines_above,
            hint,
        )

    def revive(self, kept: Any) -> Any:
        return None if kept is None else Raw(kept, Yaml(f"k: {kept}").data["k"])


class SkillFlags(YamlSwitches):
    """The two invocation keys of a skill's own file."""

    secret = False
    lines_above = 1

    def parse(self, text: str) -> None:
        self._frontmatter = frontmatter.Frontmatter(text) if self.raw is not None else None

    def find(self, selector: Path) -> Any:
        return self._frontmatter.data.get(selector[0]) if self._frontmatter else None

    def line(self, selector: Path) -> int | None:
        return self._frontmatter.line(selector[0]) if self._frontmatter else None

    def meaning(self, selector: Path, value: Any) -> Any:
        return frontmatter.boolean(value)

    def keep(self, selector: Path) -> Any:
        assert self._frontmatter
        return self.source_of(self._frontmatter.yaml, self._frontmatter.yaml.root, selector[0])

    def splice(self, edits: Edits, notes: Notes) -> str:
        assert self._frontmatter
        return self._frontmatter.rewrite({selector[0]: value for selector, value in edits.items()})


class Lines(Document):
    """Git's exclude file. A slot is whether a line is there."""

    secret = False

    def parse(self, text: str) -> None:
        self._text = Text(text)
        self._lines = self._text.body.splitlines(keepends=True)
        self._present = {line.rstrip("\r\n") for line in self._lines}

    def find(self, selector: Path) -> Any:
        return selector[0] in self._present

    def splice(self, edits: Edits, notes: Notes) -> str:
        kept = [line for line in self._lines if edits.get((line.rstrip("\r\n"),), True)]
        added = [line + self._text.newline for (line,), wanted in edits.items() if wanted]
        return self._text.saved("".join(kept + added))


class Config(Document):
    """A JSON or TOML file whose selectors are paths (see `tree`).

    A selector that names a string in a list is a switch: True while the string is there.
    """

    parsed: "Json | Toml"
    lists_of_tables = False

    def _is_membership(self, selector: Path) -> bool:
        return selector[-2:-1] == (ITEM,) and not self.lists_of_tables

    @cached_property
    def _containers(self) -> dict[Path, Mapping[Any, Any]]:
        return {}

    def children(self, parent: Path) -> Mapping[Any, Any]:
        """The entries of a map, or the items of a list by name."""
        if parent not in self._containers:
            try:
                tree.dig(self.parsed.data, (*parent, ""))  # checks each step's type
            except Failure as failure:
                problem = failure.problem
                raise Failure(
                    Code.INVALID_SYNTAX, problem.message, self.path, self.parsed.line(parent), problem.hint
                ) from None
            if parent[-1:] == (ITEM,):
                items = tree.dig(self.parsed.data, parent[:-1]) or ()
                self._containers[parent] = {str(tree.item_name(item)): item for item in items}
            else:
                self._containers[parent] = tree.dig(self.parsed.data, parent) or {}
        return self._containers[parent]

    def find(self, selector: Path) -> Any:
        value = self.children(selector[:-1]).get(selector[-1])
        return value is not None if self._is_membership(selector) else value

    def line(self, selector: Path) -> int | None:
        return self.parsed.line(selector)

    def splice(self, edits: Edits, notes: Notes) -> str:
        values = {s: (s[-1] if v else None) if self._is_membership(s) else v for s, v in edits.items()}
        return self.parsed.rewrite(tree.edited(self.parsed.data, values, notes), notes)


class JsonConfig(Config):
    blank = "{}\n"
    comments = trailing_commas = False

    def parse(self, text: str) -> None:
        self.parsed = Json(text, comments=self.comments, trailing_commas=self.trailing_commas)
        if not isinstance(self.parsed.data, dict):
            raise Failure(Code.INVALID_SYNTAX, "the top level is not a map", line=1, hint="Repair the file.")


class TomlConfig(Config):
    lists_of_tables = True

    def parse(self, text: str) -> None:
        from reconciler.formats.toml_edit import Toml

        self.parsed = Toml(text)
