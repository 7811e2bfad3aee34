"""A name is what one passes to the next command, so no table cuts it."""

import pytest

NAMES = [f"kubernetes-deployment-review-for-cluster-{number}" for number in range(2)] + ["-".join(["long"] * 13)]


@pytest.mark.parametrize("words", [("list",), ("cost",), ("show", "mine")])
def test_names_are_whole_at_80_columns(home, words):
    for name in NAMES:
        home.skill(f"dotfiles/skills/{name}")
    home.manifest("agents: [dsh, claude, codex, gemini, cursor]\nsources: {mine: ./skills}\nskills: {mine/*: on}")
    home.apply()
    home.env["COLUMNS"] = "80"
    out = home.ok(*words).out
    assert set(NAMES) <= set(out.split())
    assert max(map(len, out.splitlines())) <= 80
    assert words[0] != "show" or "+ About kubernetes" in out
