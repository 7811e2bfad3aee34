"""The promises hold in homes that had a life before skillmcp, through every command that writes.

| After each command | Checked in tests/support/ by |
|---|---|
| all that the user wrote is in place or in the journal for good, and no secret or private file is exposed | `belongings` |
| only what the plan showed has changed, and has a backup | `footprint` |
| no traceback, and no secret in the output | `command_runner` |
| a failure changes nothing, and the manifest plans | `walk` |
| `undo` and a second `undo` are exact, and a second `apply` writes nothing | `what_ifs` |
| `destroy` leaves what was there before skillmcp, and nothing else | `heirlooms` |

`HYPOTHESIS_PROFILE=long` walks for much longer, and `-s` prints how each command fared. A failure prints its walk as Python.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager
from random import Random
from unittest import mock

from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support.faults import home_in_memory
from support.lived_in import lives
from support.walk import Walk
from support.whims import Whims

from reconciler.engine import folder_writer, journal

WRITING_COMMANDS = {
    *("init", "apply", "update", "destroy", "enable", "disable", "add", "remove"),
    *("move", "forget", "new", "edit", "import", "undo", "history"),
}
TALLY = Counter()
"""By command and outcome: how often it wrote, was idle, or failed with each code."""
seeds = st.integers(0, 2**32)


class LivedInHome(RuleBasedStateMachine):
    """`Whims` chooses each step, and `Walk` takes it and checks the promises."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.stack.enter_context(mock.patch.object(folder_writer, "WATCHER_PAUSE", 0))
        # So that entries of the journal really expire within one walk.
        self.stack.enter_context(mock.patch.multiple(journal, ALWAYS_KEPT=4, MOST_KEPT=6))
        self.home = self.stack.enter_context(home_in_memory())
        self.walk, self.is_sound = None, False

    @initialize(life=lives())
    def move_in(self, life):
        self.walk = Walk(self.home, life)
        self.whims, self.is_sound = Whims(self.walk, TALLY), True
        TALLY["walks", "made"] += 1

    @contextmanager
    def step(self, seed):
        # Hypothesis likes to repeat a value, which would repeat the step.
        self.whims.dice, self.is_sound = Random(f"{seed} {len(self.walk.story)} {self.walk.life}"), False
        yield
        self.is_sound = True

    @rule(seed=seeds)
    def run_a_command(self, seed):
        with self.step(seed):
            self.whims.run_a_command()

    @rule(seed=seeds)
    def edit_by_hand_and_run_a_command(self, seed):
        with self.step(seed):
            self.whims.edit_by_hand()
            self.whims.run_a_command()

    def teardown(self):
        with self.stack:
            try:
                if self.is_sound:
                    self.walk.finish()
            finally:
                note("\n".join(self.walk.story if self.walk else ()))


def test_the_promises_hold_in_lived_in_homes():
    TALLY.clear()
    walks = settings(max_examples=settings().max_examples // 10, stateful_step_count=15)
    run_state_machine_as_test(LivedInHome, settings=walks)
    commands = sorted({command for command, _ in TALLY})
    for command in commands:
        print(command, {outcome: count for (one, outcome), count in TALLY.most_common() if one == command})

    # A walk whose commands mostly fail would prove little.
    ran = Counter({key: count for key, count in TALLY.items() if key[0] in WRITING_COMMANDS})
    assert {command for command, outcome in ran if outcome == "wrote"} == WRITING_COMMANDS
    assert sum(ran[command, "wrote"] for command in WRITING_COMMANDS) > ran.total() / 2
