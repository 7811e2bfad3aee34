"""After any change to a lived-in home, a quick answer is either gone or equal to the full one.

`HYPOTHESIS_PROFILE=long` walks for much longer.
"""

import os
from collections import Counter
from contextlib import ExitStack, suppress
from random import Random
from unittest import mock

from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support.faults import home_in_memory
from support.lived_in import lives
from support.needs import needs
from support.quick_answers import QuickAnswer, let_the_clock_tick
from support.walk import Walk
from support.whims import Whims

from reconciler.engine import folder_writer

pytestmark = needs("a ctime")
TALLY = Counter()
seeds = st.integers(0, 2**32)


class WatchedHome(RuleBasedStateMachine):
    """Each rule changes the home. The invariant checks the answers, and then brings the home back into line."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.stack.enter_context(mock.patch.object(folder_writer, "WATCHER_PAUSE", 0))
        self.home = self.stack.enter_context(home_in_memory())
        self.throws = 0
        self.mend = ExitStack()
        """Takes back a change that the other rules could not live with."""

    @initialize(life=lives())
    def move_in(self, life):
        self.walk = Walk(self.home, life)
        self.whims = Whims(self.walk, Counter())
        self.answers = {
            folder: [QuickAnswer(self.home, *words, "-f", self.home / folder) for words in (["plan"], ["apply"])]
            for folder in life.manifests
        }

    def dice(self, seed):
        self.throws += 1  # Hypothesis likes to repeat a value
        return Random(f"{seed} {self.throws} {self.walk.life}")

    def paths(self, dice, is_wanted):
        """Any in the home, with the ledger and the cache, so that no choice is taken from the trail under test."""
        found = (self.home / name for name in self.home.snapshot(skip=("tmp",)))
        skipped = {"answers", "backups", "objects", "hooks"}
        paths = sorted(path for path in found if is_wanted(path) and skipped.isdisjoint(path.parts))
        chosen = dice.sample(paths, min(len(paths), 1))
        note(f"chosen: {chosen}")
        return chosen

    @rule(seed=seeds)
    def edit_by_hand(self, seed):
        self.whims.dice = self.dice(seed)
        self.whims.edit_by_hand()

    @rule(seed=seeds)
    def edit_keeping_size_and_mtime(self, seed):
        dice = self.dice(seed)
        for path in self.paths(dice, lambda path: path.is_file() and path.stat().st_size):
            data, status = path.read_bytes(), path.stat()
            spot = dice.randrange(len(data))
            path.write_bytes(data[:spot] + bytes([data[spot] ^ 1]) + data[spot + 1 :])
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            self.mend.callback(path.write_bytes, data)

    @rule(seed=seeds, mode=st.sampled_from([0o600, 0o644, 0o755, 0o700]))
    def change_a_mode(self, seed, mode):
        for path in self.paths(self.dice(seed), lambda path: path.exists()):
            self.mend.callback(path.chmod, path.stat().st_mode)
            path.chmod(mode | 0o100 * path.is_dir())

    @rule(seed=seeds, link=st.sampled_from([None, "moved", "nowhere"]))
    def move_away_or_replace_with_a_link(self, seed, link):
        for path in self.paths(self.dice(seed), lambda path: ".cache" not in path.parts):
            moved = path.rename(self.home / "tmp/moved")
            self.mend.callback(moved.rename, path)
            if link:
                path.symlink_to(self.home / "tmp" / link)
                self.mend.callback(path.unlink)

    @rule(seed=seeds, name=st.sampled_from(["SKILL.md", ".git", ".env", "settings.json", "new/SKILL.md"]))
    def create_a_file(self, seed, name):
        for folder in self.paths(self.dice(seed), lambda path: path.is_dir()):
            if not os.path.lexists(folder / name.partition("/")[0]):
                path = self.home.write(folder / name, "---\nname: pdf\n---\n")
                self.mend.callback(path.parent.rmdir if "/" in name else lambda: None)
                self.mend.callback(path.unlink)

    @rule(name=st.sampled_from(["CLAUDE_CONFIG_DIR", "DSH_AGENTS_HOME", "XDG_STATE_HOME", "FORCE_COLOR", "OTHER"]))
    def set_a_variable(self, name):
        self.mend.enter_context(mock.patch.dict(self.home.env, {name: str(self.home / "elsewhere")}))

    @invariant()
    def a_quick_answer_equals_the_full_one(self):
        for plan, apply in self.answers.values():
            for answer in (plan, apply):
                TALLY["held" if answer.check() else "fell"] += 1
        self.mend.close()
        for folder, answers in self.answers.items():
            if not all(answer.kept() for answer in answers):
                self.walk.runner.agreed(folder, "apply", "--overwrite", "*")
        let_the_clock_tick()
        for answer in (answer for answers in self.answers.values() for answer in answers if not answer.kept()):
            answer.keep()
            TALLY["kept"] += bool(answer.kept())

    def teardown(self):
        with self.stack, suppress(AttributeError):
            note("\n".join(self.walk.story))


def test_a_quick_answer_is_never_wrong():
    TALLY.clear()
    walks = settings(max_examples=settings().max_examples // 10, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(WatchedHome, settings=walks)
    print(dict(TALLY))
    # It would prove little if answers were seldom kept, never outlived a change, or always did.
    assert min(TALLY["kept"], TALLY["held"], TALLY["fell"]) > 30
