"""A server's fields are those of `core.servers`, and none can get lost between the manifest and an agent."""

import pytest

from reconciler.agents.dialect import Dialect
from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.agents.specs.dsh.expressions import Condition
from reconciler.agents.specs.dsh.rows import write_row
from reconciler.core.problems import Failure
from reconciler.core.servers import TEXT_FIELDS, Server, Stdio
from reconciler.manifest.schema import ServerDefinition


def test_the_schema_has_just_the_fields_of_a_server():
    about_the_rule = {"when", "agents", "per_agent", "type"}
    assert set(ServerDefinition.__annotations__) - about_the_rule == {*TEXT_FIELDS, *Server._fields} - {
        "misplaced",
        "sse",
    }


class ServerWithSandbox(Server):
    def fields(self):
        return super().fields() | {"sandbox": "on"}


WRITERS = {name: lambda server, name=name: Dialect(spec_of(name)).write(server) for name in AGENT_NAMES}
WRITERS["dsh"] = lambda server: write_row("x", "x", server, Condition())


@pytest.mark.parametrize("agent", WRITERS)
def test_a_field_that_a_writer_does_not_know_is_refused_and_not_dropped(agent):
    with pytest.raises(Failure, match="sandbox"):
        WRITERS[agent](ServerWithSandbox(Stdio("x")))
