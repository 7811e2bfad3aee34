"""The panel's rows, where agents read each other's folders."""

from reconciler import ops
from reconciler.agents.registry import AGENT_NAMES
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.ops.overview import GetOverview


def test_the_global_rows_say_who_has_a_skill_and_flag_nothing_that_is_as_it_should_be(home):
    for name in ("all", "one", "quiet"):
        home.skill(f"dotfiles/skills/{name}")
    rules = "{mine/all: on, mine/one: {agents: [claude]}, mine/quiet: {model: off}}"
    home.manifest(f"agents: [{', '.join(AGENT_NAMES)}]\nsources: {{mine: ./skills}}\nskills: {rules}")
    home.apply()
    machine = Machine(home.env, home=str(home.path), cwd=str(home.path), os="linux", host="test")
    rows = {row.name: row for row in ops.ask(ops.open_workspace(machine), GetOverview(Kind.SKILL)).rows}
    assert (sorted(rows["all"].agents_on), rows["all"].collisions) == (sorted(AGENT_NAMES), [])
    assert sorted(rows["one"].agents_on) == ["claude", "cursor"]
    assert not any(row.is_pending for row in rows.values())
