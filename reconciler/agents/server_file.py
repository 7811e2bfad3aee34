"""An agent's file of servers, as a document."""

from collections.abc import Collection

from reconciler.agents.dialect import Dialect
from reconciler.core.changes import Vocabulary
from reconciler.core.servers import Fields
from reconciler.core.slots import MEANING, KeyPath
from reconciler.formats.documents import Settings, Syntax


class ServerFile(Settings):
    """A settings file in which the entries of a map named like the user's map of servers are servers."""

    vocabulary = Vocabulary(
        "mcp_servers env stdio http type name path skills config disabled enabled user invocable only projects localhost"
    )

    def __init__(self, path: str, raw: str | None, syntax: Syntax, dialect: Dialect) -> None:
        assert dialect.spec.servers
        self.dialect, self._map_key = dialect, dialect.spec.servers.user.keys[-1]
        super().__init__(path, raw, syntax)

    def _holds_server(self, selector: KeyPath) -> bool:
        return selector[-2:-1] == (self._map_key,)

    def server_fields(self, selector: KeyPath, value: object, version: int = MEANING) -> Fields | None:
        return self.dialect.meaning(value, version) if self._holds_server(selector) else None

    def shown(self, fields: Fields) -> Fields:
        return self.dialect.shown(fields)

    def free_keys(self, selector: KeyPath, value: object) -> tuple[KeyPath, ...]:
        return self.dialect.free_keys(value) if self._holds_server(selector) else ()

    def own_part(self, selector: KeyPath, value: object, own_keys: Collection[KeyPath]) -> object:
        return self.dialect.own_part(value, own_keys) if self._holds_server(selector) else value

    def with_agents_keys(self, selector: KeyPath, value: object, old: object, own_keys: Collection[KeyPath]) -> object:
        return self.dialect.with_agents_keys(value, old, own_keys) if self._holds_server(selector) else value
