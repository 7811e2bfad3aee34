"""Taking one edit out of a text that has been edited again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.formats.merge import without_edit


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters)


@pytest.mark.parametrize(
    ("before", "after", "now", "result"),
    [
        ("abc", "ac", "xacy", "xabcy"),
        ("ab", "abc", "abcd", "abd"),
        ("abc", "aBc", "aBxc", "abxc"),
        ("ab", "b", "xb", "axb"),
        ("aHb", "a", "aHx", "aHbx"),
        ("abc", "aBc", "aXc", None),
        ("abc", "ac", "c", None),
    ],
)
def test_later_edits_stay_unless_they_are_in_the_way(before, after, now, result):
    assert without_edit(lines(before), lines(after), lines(now)) == (result and lines(result))


@given(st.text("abc\n"), st.text("abc\n"))
def test_with_no_later_edit_the_text_comes_back(before, after):
    assert without_edit(before, after, after) == before
