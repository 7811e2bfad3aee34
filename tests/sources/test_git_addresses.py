"""The spellings of a git source."""

from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.sources.git.address import Address, parse_address, split_skill
from reconciler.sources.kinds import builtin, folder, git, npm

HUB = "https://github.com/acme/tools"
LAB = "https://gitlab.com/acme/team/tools"
AZURE = "https://dev.azure.com/org/p/_git/r"
SPELLINGS = {
    "acme/tools": Address(HUB),
    "acme/tools.git": Address(HUB),
    "github:acme/tools#v1": Address(HUB, "v1"),
    "github.com/acme/tools/": Address(HUB),
    "github.com/acme/tools/sub": Address(HUB, folder="sub"),
    "acme/tools/sub/path#feat/x": Address(HUB, "feat/x", "sub/path"),
    f"{HUB}.git": Address(HUB),
    f"{HUB}?tab=readme-ov-file": Address(HUB),
    "http://www.GitHub.com/acme/tools": Address(HUB),
    "https://someone@github.com/acme/tools": Address(HUB, user="someone"),
    f"{HUB}/tree/feat/x/skills": Address(HUB, tree="feat/x/skills"),
    f"{HUB}.git/tree/main": Address(HUB, tree="main"),
    f"{HUB}/blob/main/my%20skills/pdf/SKILL.md#L3": Address(HUB, tree="main/my skills/pdf"),
    "gitlab:acme/team/tools": Address(LAB),
    f"{LAB}/-/tree/main/skills?ref_type=heads": Address(LAB, tree="main/skills", is_branch=True),
    "https://org@dev.azure.com/org/p/_git/r": Address(AZURE, user="org"),
    f"{AZURE}?path=%2Fskills&version=GBfeat/x&_a=contents": Address(AZURE, "feat/x", "skills", is_branch=True),
    f"{AZURE}//pdf?path=/skills&version=GTv1": Address(AZURE, "v1", "skills/pdf"),
    "https://example.com/tools?at=refs%2Fheads%2Fnext": Address("https://example.com/tools", "next", is_branch=True),
    "acme/tools?ref=v1#v2": Address(HUB, "v2", unused=("?ref=",)),
    f"{HUB}/tree/main/skills#v2": Address(HUB, tree="main/skills", unused=("#v2",)),
    "https://codeberg.org/a/b/src/branch/main/skills": Address("https://codeberg.org/a/b", tree="main/skills"),
    "https://bitbucket.org/a/b/src/main/skills/": Address("https://bitbucket.org/a/b", tree="main/skills"),
    "git@example.com:tools//agent/skills?ref=v1": Address("git@example.com:tools", "v1", "agent/skills"),
    "ssh://git@example.com/tools.git/skills#v1": Address("ssh://git@example.com/tools.git", "v1", "skills"),
    "ssh://git@example.com//srv/tools/.git": Address("ssh://git@example.com//srv/tools/.git"),
    "git@example.com:acme/tools.git#v1": Address("git@example.com:acme/tools.git", "v1"),
    "ssh://git@example.com:2222/tools": Address("ssh://git@example.com:2222/tools"),
    "git://[::1]/tools": Address("git://[::1]/tools"),
    "file:///srv/tools.git#abc1234": Address("file:///srv/tools.git", "abc1234"),
}
WRONG = [
    "",
    "acme/tools/../other",
    f"{HUB}/../-/tree/main",
    f"{HUB}/tree/main/%2E%2E/x",
    "https://user:secret@example.com/tools",
    "https://example.com:99999/tools",
    "https://example.com",
    "ssh://-host/tools",
    "git@example.com:-option",
    "ftp://example.com/tools",
    "acme/to\nols",
    "acme/tools?path=..",
    "acme/tools?ref=a%0Ab",
]
PIECES = [
    *("https://", "http://", "ssh://", "git://", "file:///", "git@", "github:", "gitlab:", "npm:", "github.com"),
    *("example.com", "[::1]", ":80", "/tree/", "/-/tree/", "/blob/", ".git", "SKILL.md", "%2e", "%2F", "..", "builtin"),
    *"/////aab1.-_:@#?~ \\é[]",
]
soup = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
texts = st.one_of(st.text(), soup, st.builds(str.__add__, st.sampled_from([*SPELLINGS, *PIECES[:8]]), soup))
words = st.from_regex(r"[a-z0-9][a-z0-9_-]{0,8}", fullmatch=True)
paths = st.lists(words, min_size=1, max_size=3).map("/".join)


@pytest.mark.parametrize("text", SPELLINGS)
def test_each_spelling_names_its_repository(text):
    assert parse_address(text) == SPELLINGS[text]


@pytest.mark.parametrize("text", WRONG)
def test_other_text_is_no_address(text):
    assert parse_address(text) is None


def test_an_at_sign_picks_a_skill_only_at_the_end():
    assert split_skill("acme/tools#v1@PDF") == ("acme/tools#v1", "pdf")
    for text in ("git@example.com:acme/tools", "npm:@scope/package", "ssh://git@example.com/tools"):
        assert split_skill(text) == (text, None)


@given(texts)
def test_any_text_is_refused_or_gives_a_safe_address_that_parses_to_itself(text):
    assert sum(kind.KIND.accepts(text) for kind in (builtin, folder, git, npm)) <= 1
    if address := parse_address(text):
        assert ".." not in f"{address.folder}/{address.tree}".split("/")
        assert not address.url.startswith("-")
        assert address.name
        if address.url.startswith(("http://", "https://")):
            parts = urlsplit(address.url)
            assert (parts.username, parts.password, parts.query) == (None, None, "")
            assert (parts.port or 0) < 2**16
        if "/tree/" not in address.url and "/blob/" not in address.url:
            assert parse_address(address.url) == Address(address.url)


@given(words, words, paths, paths)
def test_a_tree_address_and_the_shorthand_agree(owner, repository, ref, inside):
    tree = parse_address(f"https://github.com/{owner}/{repository}/tree/{ref}/{inside}")
    assert tree.split(ref) == parse_address(f"{owner}/{repository}/{inside}#{ref}")
    assert tree.split(ref + "~") is None
