"""`--help` of every command."""

import shlex

import click

from reconciler.cli.main import skillmcp

COMMANDS = skillmcp.list_commands(click.Context(skillmcp))


def test_each_commands_help_has_an_example_whose_options_exist(home):
    overview = home.ok("--help").out
    for name in COMMANDS:
        assert f"\n  {name} " in overview
        usage, _, examples = home.ok(name, "--help").out.partition("Example:\n")
        assert f"skillmcp {name}" in examples
        for example in examples.strip().splitlines():
            words = shlex.split(example.partition(" -- ")[0])
            assert not [word for word in words if word.startswith("--") and word not in usage]
