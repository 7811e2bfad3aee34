"""A dsh patch file: its rows and overrides, and the slots that we can own in it."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from reconciler.agents.entries import Entry
from reconciler.agents.lifting import shown_fields
from reconciler.agents.specs.dsh.expressions import read_condition
from reconciler.agents.specs.dsh.rows import DSH, MCP_CLIENT, read_row
from reconciler.agents.specs.dsh.scoping import SCOPE_ID, read_scoping
from reconciler.core.changes import Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Fields, Server
from reconciler.core.slots import MEANING, KeyPath
from reconciler.formats.documents import Edits, YamlDocument
from reconciler.formats.tree import GONE, Notes, is_empty
from reconciler.formats.yaml_read import Node, Yaml

# The first step of a selector. The second is a server's name, or for ROW and OVERRIDE a row's id.
SERVER = "server"
ROW = "row"
OVERRIDE = "override"
"""The `disabled` of an entry that overrides a row."""
SELF = "self"
"""The `disabled` of a row that has no id to override."""
OUR_PREFIX = "skillmcp-"
_ROW_KEYS = {"id", "name", "config", "disabled"}
Position = tuple[Any, ...]
"""The indexes and keys that lead to a row."""


class Row(NamedTuple):
    """One map in a patch: a row that is inserted, or an entry that overrides the row with its id."""

    data: Entry
    position: Position
    in_disabled_group: bool = False

    @property
    def id(self) -> str | None:
        row_id = self.data.get("id")
        return row_id if isinstance(row_id, str) else None

    @property
    def server_name(self) -> str | None:
        config = self.data.get("config")
        if self.data.get("name") != MCP_CLIENT or not isinstance(config, dict):
            return None
        name = config.get("serverName")
        return name if isinstance(name, str) else None


def _precedence(row: Row) -> tuple[bool, bool]:
    """Of two rows with one name, ours counts; failing that, the one that dsh runs."""
    return not (row.id or "").startswith(OUR_PREFIX), row.data.get("disabled") is True


class Patch(YamlDocument):
    """A list of entries, each of which inserts rows or overrides one."""

    blank = "[]\n"
    vocabulary = Vocabulary(
        """js process env ctx get profileContext name includes skillmcp deepseek ai dsh mcp client stdio streamable http
        config scope skillmcp_scope mjs insert id serverName transport disabled hide projects profiles skills released""",
        r"""\s*(?:- id: "?[\w.:-]+"?|(?:hide|show|alsoHide): \[[\w", -]*\]|skills: "?/[^#]*)""",
    )

    def parse(self, text: str) -> None:
        self.yaml = Yaml(text)
        if not isinstance(self.yaml.data, list | None):
            raise self._invalid("a patch must be a list", (), "Start each entry with `- `.")
        self.rows: list[Row] = []
        self.overrides: list[Row] = []
        for index, entry in enumerate(self.yaml.data or ()):
            if not isinstance(entry, dict):
                raise self._invalid("an entry is not a map", (index,), "Remove it.")
            if entry.get("insert"):
                self.rows += self._rows(entry["insert"], (index, "insert"), disabled=False)
            elif "id" in entry:
                self.overrides.append(Row(entry, (index,)))
        self._by_selector = self._index()

    def _invalid(self, message: str, position: Position, hint: str) -> Failure:
        return Failure(Code.INVALID_SYNTAX, message, line=self.yaml.line(position), hint=hint)

    def _rows(self, rows: object, position: Position, disabled: bool) -> Iterator[Row]:
        """The rows of an `insert` list, and those of the groups in it."""
        for index, row in enumerate(rows if isinstance(rows, list) else [None]):
            if not isinstance(row, dict):
                raise self._invalid(
                    "`insert` must be a list of rows", (*position, index), "dsh cannot boot until it is."
                )
            yield Row(row, (*position, index), disabled)
            if row.get("group") and isinstance(row.get("config"), list):
                inner = (*position, index, "config")
                yield from self._rows(row["config"], inner, disabled or row.get("disabled") is True)

    def _index(self) -> dict[KeyPath, Row]:
        index: dict[KeyPath, Row] = {(ROW, row.id): row for row in self.rows if row.id}
        for row in sorted(self.rows, key=_precedence):
            if name := row.server_name:
                index.setdefault((SERVER, name), row)
                index.setdefault((SELF, name), row)
        for override in self.overrides:
            target = index.get((ROW, override.id or ""))
            is_dead = target and target.position > override.position
            if "disabled" in override.data and not is_dead:
                index[OVERRIDE, override.id or ""] = override
        return index

    def row(self, selector: KeyPath) -> Row | None:
        return self._by_selector.get(selector)

    def find(self, selector: KeyPath) -> object:
        row = self.row(selector)
        if not row:
            return None
        return row.data.get("disabled") if selector[0] in (OVERRIDE, SELF) else row.data

    def line(self, selector: KeyPath) -> int | None:
        row = self.row(selector)
        return self.yaml.line(row.position) if row else None

    def server_fields(self, selector: KeyPath, value: object, version: int = MEANING) -> Fields | None:
        return read_row(value).fields() if selector[0] == SERVER and isinstance(value, dict) else None

    def meaning(self, selector: KeyPath, value: object, version: int = MEANING) -> object:
        if selector[0] == ROW and isinstance(value, dict):
            return {key: item for key, item in value.items() if key != "id"}
        return super().meaning(selector, value, version)

    def shown(self, fields: Fields) -> Fields:
        server = Server.from_fields(fields)
        extra = dict(server.extra.get(DSH, {}))
        condition = read_condition(extra.pop("disabled", None))
        if not condition.profiles or condition.variables or condition.other:
            return shown_fields(fields, DSH)
        noun = "profiles" if len(condition.profiles) > 1 else "profile"
        state = f"{'on only' if condition.off else 'off'} in {noun} {', '.join(condition.profiles)}"
        shown = {**shown_fields(server._replace(extra={}).fields(), DSH), "state": state}
        return shown | {"extra": {DSH: extra}} if extra else shown

    def effects(self, selector: KeyPath, value: object) -> set[str]:
        if selector[0] == ROW and selector[1].startswith(SCOPE_ID) and isinstance(value, dict):
            return read_scoping(value.get("config")).effects()
        return set()

    def with_agents_keys(self, selector: KeyPath, value: object, old: object, own_keys: Collection[KeyPath]) -> object:
        if not (isinstance(value, dict) and isinstance(old, dict)):
            return value
        return value | {key: item for key, item in old.items() if key not in _ROW_KEYS}

    def beyond_meaning(self, selector: KeyPath, value: object) -> bool:
        return isinstance(value, dict) and not value.keys() <= _ROW_KEYS

    def host_of(self, selector: KeyPath) -> KeyPath:
        return (SERVER, selector[1]) if selector[0] == SELF else ()

    def remember(self, selector: KeyPath) -> object:
        row = self.row(selector)
        if not row:
            return None
        node: Node | None = self.yaml.root
        for step in row.position:
            member = node.child(step) if node else None
            node = member.value if member else None
        return self.source_of(self.yaml, node, "disabled")

    def splice(self, edits: Edits, notes: Notes) -> str:
        entries = _Entries(self.yaml.data or ())
        for selector, value in edits.items():
            row, is_switch = self.row(selector), selector[0] in (OVERRIDE, SELF)
            if row:
                entries.put(row.position, _switched_row(row, value) if is_switch else _replaced_row(row, value))
            elif value is not None and selector[0] != SELF:
                # An entry of its own for each row: other programs add to the lists that they find.
                entries.root.append({"id": selector[1], "disabled": value} if is_switch else {"insert": [value]})
        from reconciler.formats import yaml_edit

        return yaml_edit.rewrite(self.yaml, entries.root, notes)

    def vacated(self, original: str) -> str:
        return original + self.blank  # dsh cannot boot on an empty patch


def _switched_row(row: Row, disabled: object) -> object:
    data = row.data | {"disabled": disabled}
    if disabled is None:
        del data["disabled"]
    return GONE if data.keys() == {"id"} else data


def _replaced_row(row: Row, new: object) -> object:
    """The row keeps any keys that other programs gave it, and gains no id if it has none."""
    if not isinstance(new, dict):
        return GONE
    kept = {key: item for key, item in row.data.items() if key != "disabled" or key in new}
    return kept | {key: item for key, item in new.items() if key != "id" or row.id}


class _Entries:
    """A patch's entries while they are edited. Only what lies on the way to a change is copied."""

    def __init__(self, entries: Iterable[object]) -> None:
        self.root = list(entries)
        self._copied: set[Position] = set()

    def put(self, position: Position, value: object) -> None:
        parent: Any = self.root
        for depth, step in enumerate(position[:-1], 1):
            if position[:depth] not in self._copied:
                parent[step] = parent[step].copy()
                self._copied.add(position[:depth])
            parent = parent[step]
        parent[position[-1]] = value
        if len(position) == 3 and is_empty(parent):  # `insert` with nothing under it is an error
            self.root[position[0]] = GONE
