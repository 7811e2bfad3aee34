"""`update`. How it moves pins is tested in sources/test_git_sources.py."""


def test_update_shows_a_new_executable_bit_and_names_its_own_way_out(home):
    home.skill("upstream/skills/one")
    script = home.write("upstream/skills/one/run.sh", "true\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        home.git("upstream", *arguments)
    home.manifest(f"sources: {{q: '{(home / 'upstream').as_uri()}'}}\nskills: {{q/*: on}}\n")
    home.apply()
    script.chmod(0o755)
    home.git("upstream", "commit", "-am", "second")
    home.skill(".dsh/skills/one", body="Mine.\n")
    assert "skillmcp update --overwrite one" in home.fails("update", "--yes")
    assert "+executable" in home.ok("update", "--yes", "--diff", "--overwrite", "one").out
