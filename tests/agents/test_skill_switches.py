"""Skills that are already on the machine, roots that are sources, layers, and several manifests."""

import os
import shutil

import pytest
from support.dsh_probe import Probe
from support.needs import needs
from support.sight import link, round_trip, sight, warnings

USER_ONLY = "disable-model-invocation: true\n"
MINE = "sources: {mine: ./skills}\n"


@pytest.fixture
def api(home):
    home.git("api", "init")


def in_api(skills):
    return f"projects: {{~/api: {{skills: {skills}}}}}\n"


def commit(home):
    home.git("api", "add", "--all")
    home.git("api", "commit", "--message", "Start")


def status(home):
    return home.git("api", "status", "--porcelain")


def lose_ledger(home):
    shutil.rmtree(home / ".local")


# Switches in a skill's own file


def test_a_bare_name_switches_folders_flat_files_and_links_in_place(home):
    home.skill(".agents/skills/another-name", name="folder")
    home.write(".dsh/skills/flat.md", "---\r\nname: flat\r\ndescription: Flat.\r\n---\r\nBody")
    for name in ("linked", "half"):
        home.skill(f"store/{name}")
    link(home, ".dsh/skills/linked", "../../store/linked")
    link(home, ".dsh/skills/half/SKILL.md", home / "store/half/SKILL.md")
    destroy = round_trip(home, "skills: {folder: off, flat: {model: off}, linked: {user: off}, half: off}")
    assert sight(home, "dsh") == {"flat": "user only", "linked": "model only"}
    assert "Flat.\r\ndisable-model-invocation: true\r\n---\r\nBody" in home.read(".dsh/skills/flat.md")
    assert "user-invocable: false" in home.read("store/half/SKILL.md")
    assert sorted(path.name for path in (home / ".dsh/skills").iterdir()) == ["flat.md", "half", "linked"]
    destroy()


@pytest.mark.parametrize("keys", ["", "disable-model-invocation: YES  # why\n", "user-invocable: 'false'\n"])
def test_on_after_off_gives_back_the_authors_bytes(home, keys):
    file = home.skill(".dsh/skills/x", keys)
    original = file.read_bytes()
    for value in ("off", "{model: on, user: on}", "off", "on"):
        round_trip(home, f"skills: {{x: {value}}}")
    assert file.read_bytes() == original


def test_on_reveals_a_skill_that_was_wholly_off(home):
    home.skill(".dsh/skills/x", USER_ONLY + "user-invocable: no\n")
    destroy = round_trip(home, "skills: {x: on}")
    assert sight(home, "dsh") == {"x": "on"}
    destroy()


def test_a_flag_flipped_by_hand_is_set_again_but_never_put_back(home):
    file = home.skill(".dsh/skills/x")
    round_trip(home, "skills: {x: {model: off}}")
    flipped = file.read_text().replace("true", "false")
    file.write_text(flipped)
    assert home.changes() == [("update", "dsh", "global", "skill", "x")]
    home.ok("destroy", "--yes")
    assert file.read_text() == flipped


def test_a_switched_skill_may_be_upgraded_or_deleted(home):
    home.skill(".agents/skills/x")
    round_trip(home, "skills: {x: off}")
    home.skill(".agents/skills/x", body="New.\n")
    home.apply()
    assert sight(home, "dsh") == {}
    shutil.rmtree(home / ".agents/skills/x")
    assert "x matches no skill on this machine" in home.apply().text
    assert not (home / ".agents/skills/x").exists()


def test_only_the_winner_of_a_name_is_switched(home):
    home.skill(".dsh/skills/x")
    loser = home.skill(".agents/skills/x").read_text()
    round_trip(home, "skills: {x: off}")
    assert (sight(home, "dsh"), home.read(".agents/skills/x/SKILL.md")) == ({}, loser)


@pytest.mark.parametrize(("first", "second"), [("x-a", "X-c"), ("é", "f"), ("y~", "y1")])
def test_of_two_folders_with_one_name_the_first_in_locale_order_is_switched(home, first, second):
    files = [home.skill(f".dsh/skills/{folder}", name="x") for folder in (first, second)]
    round_trip(home, "skills: {x: off}")
    assert ["user-invocable" in file.read_text() for file in files] == [True, False]


def test_a_file_that_a_project_tracks_is_not_switched_through_a_global_link(home, api):
    home.skill("api/skills/x")
    commit(home)
    link(home, ".dsh/skills/x", home / "api/skills/x")
    destroy = round_trip(home, "skills: {x: off}\nprojects: {~/api: {}}")
    assert (sight(home, "dsh"), status(home)) == ({}, "")
    destroy()


@pytest.mark.parametrize(("narrowed", "other"), [("dsh", "claude"), ("claude", "dsh")])
def test_a_switch_for_one_agent_spares_another_that_shares_the_file(home, narrowed, other):
    home.skill(".agents/skills/x")
    link(home, ".claude/skills/x", "../../.agents/skills/x")
    destroy = round_trip(home, f"agents: [dsh, claude]\nskills: {{x: {{model: off, agents: [{narrowed}]}}}}")
    assert (sight(home, narrowed), sight(home, other), warnings(home)) == ({"x": "user only"}, {"x": "on"}, "")
    destroy()


# Sources


@needs("symlinks")
def test_a_source_is_copied_only_where_a_flag_must_differ(home):
    originals = [home.skill(f"dotfiles/skills/{name}") for name in ("a", "b")]
    texts = [file.read_text() for file in originals]
    destroy = round_trip(home, MINE + "skills: {mine/*: on, b: {model: off}}")
    assert sight(home, "dsh") == {"a": "on", "b": "user only"}
    assert [(home / ".dsh/skills" / name).is_symlink() for name in ("a", "b")] == [True, False]
    assert [file.read_text() for file in originals] == texts
    destroy()


@pytest.mark.parametrize(("agent", "root"), [("dsh", ".dsh/skills"), ("claude", ".claude/skills")])
def test_a_source_that_is_the_agents_root_is_switched_in_place(home, agent, root):
    for folder in (f"{root}/a", f"{root}/b", "dotfiles/skills/c"):
        home.skill(folder)
    start = f"agents: [{agent}]\nsources: {{root: ~/{root}, mine: ./skills}}\n"
    destroy = round_trip(home, start + "skills: {root/*: on, root/b: off, mine/c: {model: off}}")
    assert sight(home, agent) == {"a": "on", "c": "user only"}
    assert (home / root / "b/SKILL.md").exists()
    destroy()


def test_a_skill_that_is_off_in_its_own_root_is_still_shared_as_its_author_wrote_it(home, api):
    original = home.skill(".dsh/skills/x").read_text()
    text = "sources: {d: ~/.dsh/skills}\nagents: [dsh, gemini]\nskills: {d/*: on, x: {model: off, agents: [dsh]}}"
    destroy = round_trip(home, text)
    assert (sight(home, "dsh"), home.read(".gemini/skills/x/SKILL.md")) == ({"x": "user only"}, original)
    destroy()


def test_the_links_of_the_skills_cli_are_never_replaced_or_deleted(home):
    for name in ("a", "b"):
        home.skill(f".agents/skills/{name}")
        link(home, f".claude/skills/{name}", f"../../.agents/skills/{name}")
    start = "agents: [dsh, claude, codex, gemini]\nsources: {cli: ~/.agents/skills}\n"
    destroy = round_trip(home, start + "skills: {cli/*: on}")
    round_trip(home, start + "skills: {cli/*: on, cli/a: off}")
    assert [sight(home, agent) for agent in ("dsh", "claude", "codex", "gemini")] == [{"b": "on"}] * 4
    round_trip(home, start + "skills: {cli/*: on}")
    destroy()


def test_roots_that_are_one_folder_get_one_entry_and_keep_their_layers(home, api):
    home.skill("dotfiles/skills/x")
    (home / ".agents/skills").mkdir(parents=True)
    for agent in ("claude", "dsh", "codex"):
        link(home, f".{agent}/skills", "../.agents/skills")
    destroy = round_trip(home, MINE + "agents: [gemini, dsh, claude]\nskills: {mine/*: on}\n" + in_api("{x: off}"))
    assert [path.name for path in home.path.glob(".[ag]*/skills/*")] == ["x"]
    for agent in ("gemini", "dsh", "claude"):
        assert (sight(home, agent), sight(home, agent, "api")) == ({"x": "on"}, {})
    assert warnings(home) == ""
    destroy()


def test_no_agents_leaves_a_skill_out_and_switches_nothing(home):
    for name in ("a", "b"):
        home.skill(f".claude/skills/{name}")
    text = "agents: [dsh, claude]\nsources: {c: ~/.claude/skills}\nskills: {c/*: on, c/b: {agents: []}}"
    round_trip(home, text)
    assert (sight(home, "dsh"), sight(home, "claude")) == ({"a": "on"}, {"a": "on", "b": "on"})


@pytest.mark.parametrize("folder", ["x", "another-name"])
def test_a_rival_in_the_root_is_a_conflict_until_it_is_overwritten(home, folder):
    home.skill("dotfiles/skills/x", body="Ours.\n")
    home.skill(f".dsh/skills/{folder}", name="x")
    home.manifest(MINE + "skills: {mine/x: on}")
    assert "--overwrite x" in home.fails("apply", "--yes")
    home.apply("--overwrite", "x")
    assert [path.name for path in (home / ".dsh/skills").iterdir()] == ["x"]
    assert "Ours." in home.read(".dsh/skills/x/SKILL.md")


@needs("links to folders")
def test_two_sources_may_not_install_one_name(home):
    for source in ("a", "b"):
        home.skill(f"dotfiles/{source}/x", body=source)
    home.manifest("sources: {a: ./a, b: ./b}\nskills: {a/*: on, b/*: on}")
    assert "sources a and b both offer the skill x" in home.fails("apply", "--yes")
    round_trip(home, "sources: {a: ./a, b: ./b}\nskills: {a/*: on, b/*: on, b/x: off}")
    assert (home / ".dsh/skills/x").resolve() == home / "dotfiles/a/x"


# Projects


@pytest.mark.parametrize("agent", ["dsh", "claude", "codex"])
def test_a_skill_is_on_in_one_project_while_off_globally(home, api, agent):
    home.skill(".agents/skills/x")
    home.write(".agents/skills/x/notes.txt", "Comes along.")
    link(home, ".claude/skills/x", "../../.agents/skills/x")
    destroy = round_trip(home, "agents: [dsh, claude, codex]\nskills: {x: off}\n" + in_api("{x: on}"))
    assert (sight(home, agent), sight(home, agent, "api")) == ({}, {"x": "on"})
    assert (status(home), warnings(home)) == ("", "")
    assert home.read("api/.codex/skills/_skillmcp-x/notes.txt") == "Comes along."
    destroy()


@pytest.mark.parametrize("agent", ["dsh", "claude", "gemini"])
def test_a_skill_is_off_in_one_project_and_its_file_is_untouched(home, api, agent):
    file = home.skill(f".{agent}/skills/x")
    original = file.read_bytes()
    destroy = round_trip(home, f"agents: [{agent}]\n" + in_api("{x: off}"))
    assert (sight(home, agent), sight(home, agent, "api")) == ({"x": "on"}, {})
    assert (file.read_bytes(), status(home)) == (original, "")
    destroy()


@pytest.mark.parametrize("tracked", [False, True])
def test_a_projects_own_skill_is_edited_only_while_git_does_not_track_it(home, api, tracked):
    file = home.skill("api/.dsh/skills/x")
    original = file.read_bytes()
    if tracked:
        commit(home)
    before = status(home)
    destroy = round_trip(home, in_api("{x: off}"))
    assert (sight(home, "dsh", "api"), file.read_bytes() == original, status(home)) == ({}, tracked, before)
    destroy()


def test_a_bare_name_in_a_project_means_its_own_skill_before_a_sources(home, api):
    home.skill("dotfiles/skills/x")
    home.skill("api/.dsh/skills/x", body="The team's.\n")
    commit(home)
    destroy = round_trip(home, MINE + "skills: {mine/*: on}\n" + in_api("{x: {model: off}}"))
    assert sight(home, "dsh", "api") == {"x": "user only"}
    assert "The team's." in home.read("api/.dsh/skills/_skillmcp-x/SKILL.md")
    destroy()


def test_a_global_switch_for_a_skill_that_only_a_project_has_is_a_note(home, api):
    home.skill("api/.dsh/skills/x")
    home.manifest("skills: {x: off}\nprojects: {~/api: {}}")
    assert "x matches no skill" in home.apply().text


def test_the_real_dsh_agrees_in_and_out_of_a_project(home, api):
    for folder in ("dotfiles/skills/a", "dotfiles/skills/b", ".agents/skills/c", ".dsh/skills/d", "api/.dsh/skills/e"):
        home.skill(folder)
    home.write("api/.dsh/skills/f.md", "---\nname: f\ndescription: Flat.\nuser-invocable: false\n---\n")
    commit(home)
    (home / "elsewhere").mkdir()
    start = (
        "sources: {mine: ./skills, cli: ~/.agents/skills}\nskills: {mine/*: on, b: {model: off}, cli/c: off, d: off}\n"
    )
    round_trip(home, start + in_api("{a: off, b: on, c: on, d: {user: on}, e: off, f: {user: on}}"))
    outside, inside = {"a": "on", "b": "user only"}, {"b": "on", "c": "on", "d": "user only", "f": "on"}
    assert (sight(home, "dsh"), sight(home, "dsh", "api")) == (outside, inside)
    with Probe(home, "headless", "elsewhere") as probe:
        for folder, expected in (("elsewhere", outside), ("api", inside)):
            assert probe.snapshot(folder).skills == expected


# Several manifests, and a lost ledger


def test_a_team_reveals_the_real_skill_behind_a_members_stub(home, api):
    home.skill(".agents/skills/x", body="Real.\n")
    round_trip(home, "sources: {cli: ~/.agents/skills}\nskills: {cli/x: off}")
    home.ok("apply", "--yes", "-f", home.write("api/skillmcp.yaml", "projects: {.: {skills: {x: on}}}"))
    assert (sight(home, "dsh"), sight(home, "dsh", "api")) == ({}, {"x": "on"})
    assert "Real." in home.read("api/.dsh/skills/x/SKILL.md")
    assert home.changes() == []


def test_a_member_switches_off_a_teams_skill_and_both_manifests_stay_settled(home, api):
    home.skill("api/skills/x")
    team = home.write("api/skillmcp.yaml", "sources: {team: ./skills}\nprojects: {.: {skills: {team/*: on}}}")
    home.ok("apply", "--yes", "-f", team)
    destroy = round_trip(home, in_api("{x: off}"))
    assert sight(home, "dsh", "api") == {}
    assert "another manifest makes skill x off" in home.ok("plan", "--check", "-f", team).text
    destroy()


def test_two_manifests_that_disagree_on_a_switch_conflict(home):
    file = home.skill(".dsh/skills/x")
    original = file.read_bytes()
    home.ok("apply", "--yes", "-f", home.write("other.yaml", "skills: {x: off}"))
    home.manifest("skills: {x: on}")
    assert "managed by another manifest" in home.fails("apply", "--yes")
    home.apply("--overwrite", "x")
    assert file.read_bytes() == original


def test_a_moved_manifest_inherits_its_stubs_copies_and_switches(home, api):
    for name in ("a", "b"):
        home.skill(f".dsh/skills/{name}")
    before = home.snapshot()
    old = home.write("old.yaml", "skills: {a: off}\n" + in_api("{a: on, b: off}"))
    home.ok("apply", "--yes", "-f", old)
    new = old.rename(home / "tmp/new.yaml")
    home.ok("apply", "--yes", "-f", new)
    home.ok("destroy", "--yes", "-f", new)
    assert home.snapshot() == before


def test_with_the_ledger_lost_links_copies_and_stubs_are_adopted(home, api):
    for folder in ("dotfiles/skills/a", "dotfiles/skills/b", ".agents/skills/c"):
        home.skill(folder)
    sources = "agents: [dsh, codex]\nsources: {mine: ./skills}\n"
    round_trip(home, sources + "skills: {mine/*: on, b: {model: off}}\n" + in_api("{c: off}"))
    applied = home.snapshot()
    lose_ledger(home)
    assert {change[0] for change in home.changes()} == {"adopt"}
    home.apply()
    assert home.snapshot() == applied


def test_a_stub_that_outlives_the_ledger_is_reported(home, api):
    home.skill(".dsh/skills/x")
    round_trip(home, in_api("{x: off}"))
    lose_ledger(home)
    home.manifest(in_api("{x: on}"))
    assert "hides skill x from dsh" in warnings(home)


def test_skills_that_dsh_drops_are_named_and_the_rest_proceed(home):
    home.skill(".dsh/skills/good")
    home.skill(".dsh/skills/bad", "userInvocable: false\n")
    link(home, ".agents/skills/loop", "loop")
    round_trip(home, 'skills: {"*": off}')
    assert "dsh drops the skill bad" in warnings(home)
    assert "this link loops" in warnings(home)
    assert "user-invocable: false" in home.read(".dsh/skills/good/SKILL.md")


@pytest.mark.parametrize(
    ("key", "fix"), [("description: Use when: x", "quot"), ("userInvocable: false", "user-invocable")]
)
def test_a_skill_that_dsh_drops_is_reported_and_the_others_proceed(home, key, fix):
    description = "" if key.startswith("description") else "description: Bad.\n"
    home.write("dotfiles/skills/bad/SKILL.md", f"---\nname: bad\n{key}\n{description}---\n")
    home.skill("dotfiles/skills/good")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    warning = home.apply().err
    assert "bad/SKILL.md:3" in warning and fix in warning.lower()
    assert os.listdir(home / ".dsh/skills") == ["good"]


@needs("links to folders")
def test_two_agents_whose_roots_are_one_folder_share_a_skill_without_a_warning(home):
    home.skill("dotfiles/skills/one")
    (home / ".claude/skills").mkdir(parents=True)
    (home / ".copilot").mkdir()
    (home / ".copilot/skills").symlink_to(home / ".claude/skills", target_is_directory=True)
    home.manifest("agents: [claude, copilot]\nsources: {mine: ./skills}\nskills: {mine/one: on}\n")
    assert home.apply().err == ""
    assert os.listdir(home / ".claude/skills") == ["one"]
