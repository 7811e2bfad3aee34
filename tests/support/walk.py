"""A walk through a lived-in home: commands and hand edits, with every promise checked after each."""

import shlex

from support import footprint
from support.belongings import Belongings
from support.command_runner import CommandRunner
from support.hand_edits import HandEdits
from support.heirlooms import Heirlooms, servers_and_skills
from support.lived_in import Resident
from support.marks import Marks
from support.snapshots import Snapshot
from support.what_ifs import WhatIfs

_MOVES = ("take_away", "bring_back")
_MAY_REPLACE = ("remove", "undo", "import")
"""Commands that exist to take away, or to replace, what the user names."""


class Walk:
    """`story` holds its steps as Python, so that one which fails can be pasted into a test."""

    def __init__(self, home, life):
        self.home, self.life, self.runner = home, life, CommandRunner(home)
        self.story = [f"walk = Walk(home, {life})"]
        self._marks = Marks()
        self._resident = Resident(home, life, self._marks)
        self.hand_edits, self._belongings = HandEdits(self._resident), Belongings(home)
        empty = Snapshot(home)
        self._resident.move_in()
        self._belongings.note_hand_edit(empty, Snapshot(home))
        self._heirlooms = Heirlooms(home)
        self._what_ifs = WhatIfs(self.runner, self._belongings, self._heirlooms)

    def by_hand(self, edit, *arguments):
        """One of `HandEdits`."""
        self.story.append(f"walk.by_hand{(edit, *arguments)}")
        before, things = Snapshot(self.home), servers_and_skills(self.home)
        getattr(self.hand_edits, edit)(*arguments)
        self._belongings.note_hand_edit(before, Snapshot(self.home))
        if edit not in _MOVES:
            self._heirlooms.note_hand_edit(things, servers_and_skills(self.home))

    def command(self, folder, line):
        """Run a command on the manifest in a folder. Returns "wrote", "idle" or the code of its failure.

        In the line, SECRET stands for a new secret, and UPSTREAM for the address of the git source.
        """
        self.story.append(f"walk.command{folder, line}")
        line = line.replace("SECRET", self._marks.secret()).replace("UPSTREAM", self._resident.upstream.path.as_uri())
        words = shlex.split(line)
        goes_back = words[0] == "destroy"
        if words[0] == "undo":
            folder, goes_back = self._undone(folder, words)
        start, planned = Snapshot(self.home), not self.runner.plan_errors(folder)
        before, result = self._run(start, folder, words)
        after, report = Snapshot(self.home), result.json if result.out.startswith("{") else {}
        if words[0] == "history":
            self._belongings.note_purge(before, after)
            self._heirlooms.note_purge()
        self._belongings.check(before, after)
        if result.status:
            assert not before.changes(after), f"a failure changed: {before.changes(after)}\n{result.text}"
            return report.get("code", "failed")

        self._check_what_it_wrote(before, after, folder, words, report)
        self._heirlooms.note_command(words, report.get("changes", ()))
        is_saved = f"{folder}/skillmcp.yaml" in before.differences(after)
        # Going back can return a server or skill of the user's that the manifest, as it stands, does not allow for.
        if is_saved or (planned and not goes_back):
            self._check_that_it_plans(folder)
        # An undo is refused if it would save a manifest that does not plan.
        if after.journal - before.journal and (planned or not is_saved):
            self._what_ifs.check_undo(after, start)
        self._what_ifs.check_second_apply(after, folder, is_applied=words[0] == "apply")
        if not start.changes(after):
            return "idle"
        if not self.hand_edits.folders_away():
            self._what_ifs.check_destroy(after, self.life.manifests)
        return "wrote"

    def finish(self):
        """Destroy both manifests, with every folder back."""
        self.by_hand("bring_back")
        self.story.append("walk.finish()")
        self._what_ifs.check_destroy(Snapshot(self.home), self.life.manifests)

    def _undone(self, folder, words):
        """The folder of the manifest that an `undo` is about, and whether it reverses the latest apply."""
        applies = self.runner.applies()
        latest = max(applies, default=None)
        number = next((int(word) for word in words if word.isdigit()), latest)
        return applies.get(number, folder), number == latest

    def _run(self, start, folder, words):
        """Returns the home with what the user's editor wrote meanwhile, and the result."""
        if words[0] != "edit":
            if words[0] != "init" and "--no-apply" not in words:  # these two do not ask
                self._what_ifs.check_without_consent(start, folder, words)
            return start, self.runner.agreed(folder, *words)
        result, saved = self.runner.edit(folder, words, self._marks.plain())
        edited = start.with_files(saved)
        self._belongings.note_hand_edit(start, edited)
        if saved.keys() & start.keys():
            self._heirlooms.give_up(words[1])
        return edited, result

    def _check_what_it_wrote(self, before, after, folder, words, report):
        if "changes" in report:
            footprint.check_only_shown_changes(self.home, before, after, report)
        else:
            assert set(before.differences(after)) <= {f"{folder}/skillmcp.yaml"}
        footprint.check_backups(self.home, before, after)
        footprint.check_hard_link(self.home, self.life.hard_link)
        if words[0] == "import":
            footprint.check_import(before, after, folder)
        if "--overwrite" not in words:
            footprint.check_agents_keys(before, after)
            if words[0] not in _MAY_REPLACE:
                self._belongings.check_in_place(before, after)

    def _check_that_it_plans(self, folder):
        """What the machine lacks for now is no fault of the manifest's."""
        excused = ["unset_variable"]
        if self.hand_edits.folders_away():
            excused.append("not_on_this_machine")
        errors = self.runner.plan_errors(folder, excused)
        assert not errors, f"the manifest does not plan: {errors}"
