"""What we write grows no faster than the manifest, and what could never finish is refused."""

import json

from support.rows import PATCH


def patch_size(home, projects):
    layers = {}
    for number in range(projects):
        (home / f"code/p{number}").mkdir(parents=True, exist_ok=True)
        layers[f"~/code/p{number}"] = {"mcp": {f"s{number}{letter}": {"command": "x"} for letter in "abc"}}
    home.manifest(json.dumps({"projects": layers}))
    home.apply()
    return len(home.read(PATCH))


def test_dshs_patch_grows_in_step_with_the_projects(home):
    assert patch_size(home, 250) < 11 * patch_size(home, 25)


def test_a_lattice_of_links_in_a_skill_is_refused(home):
    folder = home.skill("dotfiles/skills/a").parent
    for number in range(26):
        following = home / f"lattice/{number}"
        following.mkdir(parents=True)
        for name in ("left", "right"):
            (folder / name).symlink_to(following)
        folder = following
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: {model: off}}\n")
    assert "20,000" in home.fails("apply", "--yes")
