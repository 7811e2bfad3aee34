"""Checks that try further commands on a home, and then put it back as it was."""

import json
import os

from support.snapshots import LEDGER, Snapshot, excursion


class WhatIfs:
    """Each check starts from `now`, a snapshot of the home as it is."""

    def __init__(self, runner, belongings, heirlooms):
        self._runner, self._home = runner, runner.home
        self._belongings, self._heirlooms = belongings, heirlooms

    def check_without_consent(self, now, folder, words):
        """A command that has nobody to ask writes nothing. One with nothing to ask about may only tidy up."""
        with excursion(self._home, now):
            result = self._runner.run(folder, *words)
            after = Snapshot(self._home)
            changed = now.changes(after) if result.status else _real_differences(after, now)
            assert not changed, f"changed without consent: {changed}"

    def check_undo(self, now, before):
        """Undo gives back what was there `before` the last command, and undoing that gives its result again."""
        with excursion(self._home, now):
            for expected, step in ((before, "undo"), (now, "redo")):
                result = self._runner.run(None, "undo", "--yes")
                assert not result.status, f"{step} fails: {result.text}"
                found = Snapshot(self._home)
                for path in _real_differences(found, expected):
                    assert found.get(path) == expected.get(path), f"{step} differs: {path}"
                facts, expected_facts = _ledger_facts(found), _ledger_facts(expected)
                # A note on a file's spelling may outlast the edit that it is about.
                surplus = {fact for fact in facts - expected_facts if not fact.startswith("notes")}
                lacking = expected_facts - facts
                assert not (surplus or lacking), f"{step} gives another ledger: with {surplus}, without {lacking}"

    def check_second_apply(self, now, folder, *, is_applied):
        with excursion(self._home, now):
            if not is_applied and self._runner.agreed(folder, "apply", "--overwrite", "*").status:
                return
            applied = Snapshot(self._home)
            self._belongings.check(now, applied)
            result = self._runner.agreed(folder, "apply")
            again = Snapshot(self._home)
            assert not (result.status or result.json["changes"]), f"a second apply has work: {result.text}"
            assert (again, again.stamps) == (applied, applied.stamps), f"a second apply wrote: {applied.changes(again)}"

    def check_destroy(self, now, folders):
        with excursion(self._home, now):
            for folder in folders:
                result = self._runner.agreed(folder, "destroy", "--overwrite", "*")
                assert not result.status or result.json["code"] == "no_manifest", f"destroy fails: {result.text}"
            self._belongings.check(now, Snapshot(self._home))
            self._heirlooms.check_after_destroy()


def _real_differences(found, expected):
    """All but folders that are empty on one side and missing on the other, or have stayed private."""

    def is_real(node, wanted):
        if not (node and wanted):
            return not (node or wanted).is_folder
        return not (node.is_folder and wanted.is_folder) or node.mode & ~wanted.mode

    return [path for path in found.differences(expected) if is_real(found.get(path), expected.get(path))]


def _ledger_facts(snapshot):
    """A text for each thing that it says, except which folders skillmcp made."""
    ledger = json.loads(snapshot.data(LEDGER) or "{}")
    records = [row | {"owner": owner} for owner, rows in ledger.get("records", {}).items() for row in rows]
    for row in records:
        if row["format"] != "folder":  # a record follows a file that the user has turned into a link
            row["path"] = os.path.realpath(row["path"])
    facts = set()
    for section, content in (ledger | {"records": records, "version": None, "folders": None}).items():
        items = content.items() if isinstance(content, dict) else content or ()
        facts |= {f"{section} {json.dumps(item, sort_keys=True)}" for item in items}
    return facts
