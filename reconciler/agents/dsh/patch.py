"""A dsh patch file: its rows and overrides, and the slots that we can own in it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reconciler.agents.dsh.expressions import read_condition
from reconciler.agents.dsh.rows import MCP_CLIENT, read_row
from reconciler.agents.dsh.tables import SCOPE_ID, effects
from reconciler.core.changes import Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.formats import yaml_edit
from reconciler.formats.documents import Edits, YamlSwitches
from reconciler.formats.tree import GONE, Notes, Path, is_empty
from reconciler.formats.yaml_read import Node, Yaml

# The first step of a selector. The second is a server's name, or for ROW and OVERRIDE a row's id.
SERVER = "server"
ROW = "row"
OVERRIDE = "override"
"""The `disabled` of an entry that overrides a row."""
SELF = "self"
"""The `disabled` of a row that has no id to override."""
OUR_PREFIX = "skillmcp-"
Place = tuple[Any, ...]


class Row(NamedTuple):
    data: dict[str, Any]
    place: Place
    in_disabled_group: bool = False

    @property
    def id(self) -> str | None:
        return self.data["id"] if isinstance(self.data.get("id"), str) else None

    @property
    def server_name(self) -> str | None:
        config = self.data.get("config")
        is_server = self.data.get("name") == MCP_CLIENT and isinstance(config, dict)
        name = config.get("serverName") if is_server and config else None
        return name if isinstance(name, str) else None


class Patch(YamlSwitches):
    blank = "[]\n"
    vocabulary = Vocabulary(
        """js process env ctx get profileContext name includes skillmcp deepseek ai dsh mcp client stdio streamable http
        config scope skillmcp_scope mjs insert id serverName transport disabled hide projects profiles skills released""",
        r"""\s*(?:- id: "?[\w.:-]+"?|hide: \[[\w", -]*\]|skills: "?/[^#]*)""",
    )

    def parse(self, text: str) -> None:
        self.yaml = Yaml(text)
        if not isinstance(self.yaml.data, list | None):
            raise Failure(
                Code.UNSUPPORTED, "a patch must be a list", line=self.yaml.line(()), hint="Start each entry with `- `."
            )
        self.rows: list[Row] = []
        self.overrides: list[Row] = []
        for index, entry in enumerate(self.yaml.data or ()):
            if not isinstance(entry, dict):
                raise Failure(
                    Code.UNSUPPORTED, "an entry is not a map", line=self.yaml.line([index]), hint="Remove it."
                )
            if entry.get("insert"):
                self.rows += self._rows(entry["insert"], (index, "insert"), False)
            elif "id" in entry:
                self.overrides.append(Row(entry, (index,)))
        self._places: dict[Path, Row] = {(ROW, row.id): row for row in self.rows if row.id}
        # Of two rows with one name, ours counts; failing that, the one that dsh runs.
        for row in sorted(
            self.rows, key=lambda r: (not (r.id or "").startswith(OUR_PREFIX), r.data.get("disabled") is True)
        ):
            if name := row.server_name:
                self._places.setdefault((SERVER, name), row)
                self._places.setdefault((SELF, name), row)
        for override in self.overrides:
            target = self._places.get((ROW, override.id or ""))
            if "disabled" in override.data and not (target and target.place > override.place):
                self._places[OVERRIDE, override.id or ""] = override

    def _rows(self, rows: Any, place: Place, disabled: bool) -> Iterator[Row]:
        for index, row in enumerate(rows if isinstance(rows, list) else [None]):
            if not isinstance(row, dict):
                line = self.yaml.line((*place, index))
                raise Failure(
                    Code.UNSUPPORTED, "`insert` must be a list of rows", line=line, hint="dsh cannot boot until it is."
                )
            yield Row(row, (*place, index), disabled)
            if row.get("group") and isinstance(row.get("config"), list):
                yield from self._rows(row["config"], (*place, index, "config"), disabled or row.get("disabled") is True)

    def row(self, selector: Path) -> Row | None:
        return self._places.get(selector)

    def find(self, selector: Path) -> Any:
        row = self._places.get(selector)
        return row and (row.data.get("disabled") if selector[0] in (OVERRIDE, SELF) else row.data)

    def line(self, selector: Path) -> int | None:
        row = self._places.get(selector)
        return self.yaml.line(row.place) if row else None

    def holds_server(self, selector: Path) -> bool:
        return selector[0] == SERVER

    def meaning(self, selector: Path, value: Any) -> Any:
        if selector[0] == SERVER:
            return read_row(value).fields()
        return {key: item for key, item in value.items() if key != "id"} if selector[0] == ROW else value

    def shown(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        extra = dict(fields.get("extra", {}).get("dsh", {}))
        condition = read_condition(extra.pop("disabled", None))
        if not condition.profiles or condition.variables or condition.other:
            return fields
        profiles = f"profile{'s' * (len(condition.profiles) > 1)} {', '.join(condition.profiles)}"
        state = f"on only in {profiles}" if condition.off else f"off in {profiles}"
        rest = {key: value for key, value in fields.items() if key != "extra"}
        return rest | {"state": state} | ({"extra": {"dsh": extra}} if extra else {})

    def effects(self, selector: Path, value: Any) -> set[str]:
        is_scope = selector[0] == ROW and selector[1].startswith(SCOPE_ID) and value
        return effects(value["config"]) if is_scope and isinstance(value.get("config"), dict) else set()

    def keep(self, selector: Path) -> Any:
        node: Node | None = self.yaml.root if selector in self._places else None
        for step in self._places[selector].place if node else ():
            node = member.value if node and (member := node.child(step)) else None
        return self.source_of(self.yaml, node, "disabled")

    def splice(self, edits: Edits, notes: Notes) -> str:
        root: list[Any] = list(self.yaml.data or ())
        copied: set[Place] = set()

        def put(place: Place, value: Any) -> None:
            parent: Any = root
            for depth, step in enumerate(place[:-1], 1):
                if place[:depth] not in copied:
                    parent[step] = parent[step].copy()
                    copied.add(place[:depth])
                parent = parent[step]
            parent[place[-1]] = value
            if len(place) == 3 and is_empty(parent):  # `insert` with nothing under it is an error
                root[place[0]] = GONE

        for selector, value in edits.items():
            row, kind = self._places.get(selector), selector[0]
            if not row:
                # An entry of its own for each row: other programs add to the lists that they find.
                root.append({"id": selector[1], "disabled": value} if kind == OVERRIDE else {"insert": [value]})
            elif kind in (OVERRIDE, SELF):
                data = {k: v for k, v in {**row.data, "disabled": value}.items() if k != "disabled" or v is not None}
                put(row.place, GONE if data.keys() == {"id"} else data)
            elif value is None:
                put(row.place, GONE)
            else:
                # The row keeps its id, and any keys that other programs gave it.
                kept = {key: item for key, item in row.data.items() if key != "disabled" or key in value}
                put(row.place, kept | {key: item for key, item in value.items() if key != "id"})
        return yaml_edit.rewrite(self.yaml, root, notes)

    def vacated(self, original: str | None) -> str | None:
        if original is None:
            return None
        return original + self.blank  # dsh cannot boot on an empty patch
