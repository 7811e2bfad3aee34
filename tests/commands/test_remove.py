"""`remove`."""

import pytest
from support.editing import do, refusal, start
from support.rows import MANIFEST, PATCH, row, states


@pytest.mark.parametrize("name", ["one", "mine/one"])
def test_a_removed_skill_can_be_enabled_again(home, name):
    start(home)
    do(home, "remove one")
    assert "one" not in states(home)
    do(home, f"enable {name}")
    assert states(home)["one"] == "on"


@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("name", ["server", "skill"])
def test_removing_what_is_not_ours_deletes_it_with_a_backup(home, name, switched):
    home.write(PATCH, row("server", command="precious") + row("other", command="srv"))
    home.skill(".dsh/skills/skill", body="precious\n")
    start(home, "version: 1\n")
    if switched:
        do(home, f"disable {name}")
    assert "adopted, then deleted" in do(home, f"remove {name}").out
    assert states(home).keys() == {"server", "skill", "other"} - {name}
    backups = [path for path in (home / ".local/state/skillmcp/backups").rglob("*") if path.is_file()]
    assert any(b"precious" in path.read_bytes() for path in backups)
    assert home.read(MANIFEST) == "version: 1\n"


def test_remove_lists_each_folder_that_it_deletes(home):
    home.skill(".dsh/skills/a")
    home.skill(".agents/skills/a")
    changes = home.ok("remove", "a", "--yes", "--format", "json").json["changes"]
    assert {change["path"] for change in changes} == {str(home / root / "skills/a") for root in (".dsh", ".agents")}


@pytest.mark.parametrize(("line", "message"), [("remove -y a --project app", "is not in project")])
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    assert message in refusal(home, line)
