"""`destroy`. What it restores is tested with each agent, and in engine/."""


def test_a_conflict_in_destroy_names_destroys_own_way_out(home):
    home.manifest("mcp: {a: {command: one}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", home.read(".dsh/cordis.patch.yml").replace("one", "two"))
    assert "skillmcp destroy --overwrite a" in home.fails("destroy", "--yes")
    home.ok("destroy", "--yes", "--overwrite", "a")
    assert not (home / ".dsh").exists()
