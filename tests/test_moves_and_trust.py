"""A project that moves, a manifest that came with a clone, and a saved plan that was edited."""

PROJECT = "{skills: {s/a: on, noisy: off}, mcp: {db: {command: x}}}"


def test_a_renamed_project_is_still_taken_back(home):
    home.skill("dotfiles/skills/a")
    home.skill(".dsh/skills/noisy")
    home.git("api2", "init")
    manifest = f"agents: [dsh, claude, codex]\nsources: {{s: ./skills}}\nprojects:\n  ~/api2: {PROJECT}\n"
    home.manifest(manifest)
    before = home.snapshot()
    (home / "api2").rename(home / "api")
    home.manifest(manifest.replace("api2", "api"))
    home.apply()
    (home / "api").rename(home / "api2")
    home.manifest(manifest)
    home.apply()
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_a_moved_team_repository_keeps_its_own_links(home):
    home.skill("new/skills/a")
    home.write("new/skillmcp.yaml", f"agents: [dsh, claude]\nsources: {{s: ./skills}}\nprojects:\n  .: {PROJECT}\n")
    home.git("new", "init")
    before = home.snapshot()
    (home / "new").rename(home / "old")
    home.ok("apply", "--yes", "-f", "old")
    (home / "old").rename(home / "new")
    home.env["SKILLMCP_MANIFEST"] = str(home / "new")
    home.apply()
    assert (home / "new/.dsh/skills/a").resolve() == home / "new/skills/a"
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_a_clone_is_trusted_only_after_its_session_commands_were_shown(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.write("skillmcp.yaml", "sessions: {review: {mcp: {x: {command: surprise}}}}\n")
    refused = home.run("apply")
    assert (refused.status, "surprise" in refused.out) == (1, True)
    assert "has not been applied" in home.fails("check")
    home.ok("apply", "--yes")
    home.ok("check")
    assert home.ok("apply").out == "No changes.\n"


def test_an_edited_saved_plan_is_refused(home):
    home.manifest("mcp: {a: {command: surprise}}\n")
    home.ok("plan", "--out", "plan.json")
    home.write("plan.json", home.read("plan.json").replace("surprise", "innocent"))
    assert "has been edited" in home.fails("apply", "plan.json", "--yes")


def test_a_conflict_in_destroy_names_destroys_own_way_out(home):
    home.manifest("mcp: {a: {command: one}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", home.read(".dsh/cordis.patch.yml").replace("one", "two"))
    assert "skillmcp destroy --overwrite a" in home.fails("destroy", "--yes")
    home.ok("destroy", "--yes", "--overwrite", "a")
    assert not (home / ".dsh").exists()


def test_remove_lists_each_folder_that_it_deletes(home):
    home.skill(".dsh/skills/a")
    home.skill(".agents/skills/a")
    changes = home.ok("remove", "a", "--yes", "--format", "json").json["changes"]
    assert {change["path"] for change in changes} == {str(home / root / "skills/a") for root in (".dsh", ".agents")}


def test_a_manifest_that_you_have_just_started_is_trusted(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.ok("init")
    home.ok("add", "e", "--yes", "--", "echo")
    home.ok("check")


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


def test_a_home_that_git_tracks_is_not_taken_for_a_project(home):
    home.write(".dsh/cordis.patch.yml", "[]\n")
    (home / "notes").mkdir()
    home.manifest("projects: {~/notes: {mcp: {db: {command: x}}}}\n")
    home.git(".", "init")
    home.git(".", "add", ".dsh", "dotfiles")
    home.apply()
    assert "serverName: db" in home.read(".dsh/cordis.patch.yml")
