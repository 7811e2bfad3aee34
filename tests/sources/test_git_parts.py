"""The parts of a source that lie elsewhere: submodules, LFS files, and the plugins of a marketplace."""

import json
import shutil

import pytest
from support import git_sources
from support.git_server import GitServer, Lfs, Link, Submodule, gitmodules, lfs_path, skill
from support.git_sources import LOCK, clone, declare, installed, passwords, pins, stand_in_for_ssh
from support.parts import assert_has
from support.web import machine_of

from reconciler.core.problems import Failure
from reconciler.formats.git_config import read_config, submodule_url
from reconciler.net import retries
from reconciler.sources.git import limits
from reconciler.sources.git.address import Address
from reconciler.sources.git.referrals import referred_address

home, server = git_sources.home, git_sources.server
A = {"a/SKILL.md": skill("a")}
TOKEN = "canary-0123456789"
MODEL = Lfs(b"weights " * 500)
MARKETPLACE = ".claude-plugin/marketplace.json"


@pytest.fixture
def tools(server, home, monkeypatch):
    monkeypatch.setattr(retries, "sleep", lambda _seconds: None)
    declare(home, "acme/tools")
    return server.repository("acme/tools", A)


def submodule(server, name, files):
    return Submodule(server.repository(name).commit(files))


def marketplace(**sources):
    return {MARKETPLACE: json.dumps({"plugins": [{"name": name, "source": one} for name, one in sources.items()]})}


def assert_settled(home, server, tmp_path):
    """It needs no more network, and another machine gets the same."""
    server.requests.clear()
    home.ok("plan", "--check", "--locked", "--offline")
    assert server.requests == []
    other = clone(home, tmp_path / "other")
    other.apply("--locked")
    assert installed(other) == installed(home)


# Submodules


def break_file(repository, path):
    sha = repository.git("rev-parse", f"main:{path}")
    (stored,) = repository.path.rglob(sha[2:])
    stored.unlink()


@pytest.fixture
def vendor(server, tools):
    """A submodule whose skill is not named like its folder."""
    vendor = server.repository("acme/vendor")
    pinned = Submodule(vendor.commit({"folder/SKILL.md": skill("b"), "folder/data": "data"}))
    tools.commit({".gitmodules": gitmodules({"vendor": "../vendor.git"}), "vendor": pinned})
    return vendor


@pytest.mark.parametrize("path", ["folder/data", "folder/SKILL.md"])
def test_a_submodule_that_lists_a_file_and_cannot_send_it_stops_no_other_skill(home, server, vendor, tmp_path, path):
    break_file(vendor, path)
    assert "is skipped" in home.apply().err
    assert installed(home) == A
    assert_settled(home, server, tmp_path)


@pytest.mark.parametrize("path", ["folder/data", "folder/SKILL.md"])
def test_a_pinned_skill_is_not_dropped_for_a_file_that_cannot_be_had_now(home, vendor, path):
    home.apply()
    before = installed(home)
    break_file(vendor, path)
    shutil.rmtree(home / ".cache")
    assert "the pinned skill b needs vendor/folder/" in home.fails("apply", "--yes")
    assert installed(home) == before


def test_nested_submodules_with_relative_addresses_give_skills_and_files(home, server, tools, tmp_path):
    inner = server.repository("other/inner")
    pinned = Submodule(inner.commit({"SKILL.md": skill("c"), "model": MODEL}))
    inner.commit({"SKILL.md": skill("c", "Later.")})
    nested = {".gitmodules": gitmodules({"deps/c": "../../other/inner.git"}), "deps/c": pinned}
    outer = submodule(server, "acme/outer", {"skills/b/SKILL.md": skill("b"), "doc.md": "doc"} | nested)
    modules = gitmodules({"vendor/outer": "../outer", "a/lib": "git@github.com:acme/lib.git"})
    parts = {"vendor/outer": outer, "a/lib": submodule(server, "acme/lib", {"l.md": "l"})}
    tools.commit({".gitmodules": modules, "a/doc.md": Link("../vendor/outer/doc.md")} | parts)
    assert "comes from another repository: https://github.com/other/inner" in home.apply().out
    own = A | {"a/doc.md": "doc", "a/lib/l.md": "l"}
    assert installed(home) == own | {"b/SKILL.md": skill("b"), "c/SKILL.md": skill("c"), "c/model": MODEL.decode()}
    assert_settled(home, server, tmp_path)
    declare(home, "acme/tools/vendor/outer/deps", "c")
    home.apply()
    assert set(installed(home)) == {"c/SKILL.md", "c/model"}


def test_a_submodule_that_cannot_be_fetched_is_named_until_an_update_gets_it(home, server, tools, tmp_path):
    library = submodule(server, "acme/later", {"l.md": "l"})
    tools.commit({".gitmodules": gitmodules({"a/lib": "../lib"}), "a/lib": library, "unlisted": library})
    assert_has(
        home.apply().err, "lacks a/lib (used by a): the repository was not found", "unlisted: .gitmodules gives no"
    )
    assert installed(home) == A
    (server.root / "acme/later.git").rename(server.root / "acme/lib.git")
    assert_settled(home, server, tmp_path)
    assert "a/lib" in home.ok("plan").err
    checked = home.run("check")
    assert (checked.status, "broken  source s: lacks a/lib" in checked.out) == (1, True)
    home.ok("update", "--yes")
    assert installed(home) == A | {"a/lib/l.md": "l"}
    assert "skipped source s: lacks unlisted" in home.ok("check").out


def test_a_pinned_skill_never_loses_a_submodule_that_is_away(home, server, tools):
    tools.commit({".gitmodules": gitmodules({"a/lib": "../lib"}), "a/lib": submodule(server, "acme/lib", {"l": "l"})})
    home.apply()
    shutil.rmtree(server.root / "acme/lib.git")
    shutil.rmtree(home / ".cache")
    assert "the pinned skill a needs a/lib" in home.fails("apply", "--yes")


@pytest.mark.parametrize("spelling", ["file://PATH", "PATH", "../../../../../../../..PATH"])
def test_only_a_local_source_may_name_this_machines_files(home, server, tools, spelling):
    private = submodule(server, "private", {"SKILL.md": skill("canary")})
    url = spelling.replace("PATH", "/" + (server.root / "private.git").as_posix().lstrip("/"))
    tools.commit({".gitmodules": gitmodules({"p": url}), "p": private} | marketplace(q={"source": "url", "url": url}))
    assert "lacks p, plugin:q: the " in home.apply().err
    assert installed(home) == A
    if not spelling.startswith(".."):
        declare(home, tools.path.as_uri())
        home.apply()
        assert "canary/SKILL.md" in installed(home)


def test_a_remote_submodule_of_a_local_source_is_remote(home, server, tools):
    private = {"p": submodule(server, "private", {"SKILL.md": skill("canary")})}
    path = "/" + (server.root / "private.git").as_posix().lstrip("/")
    remote = submodule(server, "acme/remote", private | {".gitmodules": gitmodules({"p": path})})
    tools.commit({".gitmodules": gitmodules({"r": "https://github.com/acme/remote"}), "r": remote})
    declare(home, tools.path.as_uri())
    assert "lacks r/p: the address leads to this machine" in home.apply().err


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("../b.git", "https://example.com/team/b.git"),
        ("git@example.com:team/b.git", "https://example.com/team/b.git"),
        ("git@example.org:b.git", "git@example.org:b.git"),
        ("http://example.org/b", "https://example.org/b"),
        *((url, None) for url in ("ssh://localhost/srv/b", "me@127.1:b", "http://[::1]/b", "git://0.0.0.0/b")),
        *((url, None) for url in ("ext::sh -c x", "-oProxyCommand=x", "team/b", "https://me:pass@example.com/b")),
    ],
)
def test_where_a_remote_repository_may_refer(home, url, expected):
    arguments = (url, Address("https://example.com/team/a.git"), machine_of(home))
    if expected:
        assert referred_address(*arguments).url == expected
    else:
        with pytest.raises(Failure):
            referred_address(*arguments)


def test_gitmodules_is_read_as_git_reads_it(home, tools):
    text = '\ufeff# c\r\n[Submodule "a \\"b"] PATH = "my dir"/x ; c\r\n  url=../a\\\r\n.git # c\r\n[submodule.b]\npath=b\nurl = "a#b"'
    by_git = tools.git("config", "--file", str(home.write("modules", text)), "--get-regexp", "url").splitlines()
    config = read_config(text.encode())
    assert [submodule_url(config, path) for path in ("my dir/x", "b")] == [line.split()[-1] for line in by_git]


def test_a_token_goes_to_no_host_of_a_submodule_plugin_or_lfs_file(home, server, tools):
    home.env["GITHUB_TOKEN"] = server.token = TOKEN
    with GitServer(server.root) as elsewhere:
        server.lfs_storage = elsewhere.url
        parts = {"b": submodule(elsewhere, "b", {"SKILL.md": skill("b"), "model": Lfs(b"b")}), "a/model": MODEL}
        plugin = {"source": "url", "url": elsewhere.repository("c", {"SKILL.md": skill("c")}).url}
        tools.commit(parts | {".gitmodules": gitmodules({"b": f"{elsewhere.url}/b.git"})} | marketplace(c=plugin))
        assert home.apply().err == ""
    assert set(installed(home)) == {"a/SKILL.md", "a/model", "b/SKILL.md", "b/model", "c/SKILL.md"}
    assert (passwords(server), passwords(elsewhere)) == ({TOKEN}, set())


def test_the_limits_cover_a_source_with_all_its_parts(home, server, tools, monkeypatch):
    library = submodule(server, "acme/lib", {str(n): "" for n in range(10)})
    tools.commit({".gitmodules": gitmodules(dict.fromkeys("xyz", "../lib"))} | dict.fromkeys("xyz", library))
    monkeypatch.setattr(limits, "MAX_FILES", 30)
    assert "limit of 30 files" in home.fails("plan")
    monkeypatch.setattr(limits, "MAX_REPOSITORIES", 2)
    assert "limit of 2 submodules and plugins" in home.fails("plan")


# LFS


@pytest.mark.parametrize("transport", ["http", "file", "ssh", "lfsconfig"])
def test_lfs_files_of_the_chosen_skills_arrive_whole(home, server, tools, tmp_path, transport):
    unwanted = Lfs(b"unwanted")
    tools.commit({"a/SKILL.md": Lfs(skill("a").encode()), "a/model": MODEL, "b/SKILL.md": skill("b"), "b/x": unwanted})
    if transport == "lfsconfig":
        (tools.path / "lfs").rename(server.repository("store").path / "lfs")
        tools.commit({".lfsconfig": f"[lfs]\n\turl = {server.url}/store.git/info/lfs\n"})
    stand_in_for_ssh(home, server, lfs=json.dumps({"href": f"{tools.url}/info/lfs", "header": {"X-Grant": "1"}}))
    declare(
        home, {"file": tools.path.as_uri(), "ssh": "git@localhost:acme/tools.git"}.get(transport, "acme/tools"), "a"
    )
    assert home.apply().err == ""
    assert installed(home) == A | {"a/model": MODEL.decode()}
    assert not [seen for seen in server.requests if unwanted.oid in seen.target]
    if transport == "ssh":
        assert server.requests[0].headers["X-Grant"] == "1"
    else:
        assert_settled(home, server, tmp_path)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [(None, "does not have the file"), (bytes(len(MODEL)), "does not match"), (MODEL * 2, "sent more than")],
    ids=["absent", "forged", "endless"],
)
def test_an_lfs_file_that_cannot_be_had_stays_a_pointer_and_is_named(home, server, tools, tmp_path, stored, cause):
    tools.commit({"a/model": MODEL, "a/sound": Lfs(b"sound")})
    path = lfs_path(tools.path, MODEL.oid)
    path.write_bytes(stored) if stored else path.unlink()
    assert_has(home.apply().err, "lacks a/model (used by a)", cause)
    assert installed(home) == A | {"a/model": MODEL.pointer, "a/sound": "sound"}
    assert "a/model" in home.run("check", "a").out
    assert_settled(home, server, tmp_path)


@pytest.mark.parametrize(("size", "message"), [(2**28 + 1, "256 MB for one file"), (2**40, "files or 512 MB")])
def test_an_lfs_file_over_the_limit_is_not_asked_for(home, server, tools, size, message):
    tools.commit({"a/model": MODEL.pointer.replace(f"size {len(MODEL)}", f"size {size}")})
    assert message in home.ok("plan").err
    assert not [seen for seen in server.requests if "/lfs/" in seen.target]


def test_update_keeps_the_pin_while_lfs_is_down(home, server, tools):
    tools.commit({"a/model": MODEL})
    home.apply()
    tools.commit({"a/model": Lfs(b"newer")})
    server.lfs_status = 503
    assert "keeps its pin, since a/model cannot be fetched now" in home.fails("update", "--yes")


# Marketplaces


@pytest.fixture
def floating(server, tools):
    """A marketplace with each form of entry. Returns the repository of the one that names no commit."""
    floating = server.repository(
        "one/floating", {"skills/b/SKILL.md": skill("b"), "skills/a/SKILL.md": skill("a", "!")}
    )
    fixed = server.repository("two/fixed")
    sha = fixed.commit({"plugin/skills/c/SKILL.md": skill("c"), "elsewhere/SKILL.md": skill("elsewhere")})
    fixed.commit({"plugin/skills/c/SKILL.md": skill("c", "Later.")})
    entries = marketplace(
        own="./",
        itself={"source": "github", "repo": "acme/tools"},
        floating={"source": "github", "repo": "one/floating"},
        c={"source": "git-subdir", "url": fixed.url, "path": "./plugin", "ref": "main", "sha": sha},
        gone={"source": "url", "url": "https://github.com/one/gone.git"},
        packaged={"source": "npm", "package": "x"},
    )
    tools.commit(entries)
    return floating


def test_the_remote_plugins_of_a_marketplace_are_pinned_and_move_on_update(home, server, floating, tmp_path):
    assert_has(home.apply().err, "plugin:gone: the repository was not found", "plugin:packaged: only plugins in git")
    assert installed(home) == {f"{name}/SKILL.md": skill(name) for name in "abc"}
    newer = floating.commit({"skills/b/SKILL.md": skill("b", "Newer.")})
    assert_settled(home, server, tmp_path)
    assert "plugin:gone, plugin:packaged" in home.ok("check").out
    home.ok("validate")
    assert "+Newer." in home.ok("update", "--yes", "--diff").out
    assert pins(home)["s"]["plugins"]["floating"] == {"address": "https://github.com/one/floating", "commit": newer}


@pytest.mark.parametrize(("name", "plugins"), [("a", []), ("c", ["c"]), ("b", ["floating"])])
def test_a_named_skill_pins_only_the_plugin_that_has_it(home, server, floating, tmp_path, name, plugins):
    declare(home, "acme/tools", name)
    assert "warning" not in home.apply().err
    assert list(pins(home)["s"].get("plugins", ())) == plugins
    assert any("/one/" in seen.target for seen in server.requests) == (name == "b")
    assert_settled(home, server, tmp_path)


def test_a_plugin_can_be_dropped_and_a_tampered_pin_of_one_is_refused(home, floating):
    home.apply()
    lock = home.read(LOCK)
    forged = floating.commit({"skills/b/SKILL.md": skill("b", "Forged.")})
    home.write(LOCK, lock.replace(pins(home)["s"]["plugins"]["floating"]["commit"], forged))
    assert "the content of b does not match the lock" in home.fails("plan")
    home.write(LOCK, lock)
    declare(home, "acme/tools", "a")
    home.apply()
    assert (installed(home), pins(home)["s"].get("plugins")) == (A, None)


def test_an_entry_that_lists_its_skills_offers_just_those(home, server, tools):
    server.repository("one/many", {f"{name}/SKILL.md": skill(name) for name in "bc"})
    entry = {"name": "many", "source": {"source": "github", "repo": "one/many"}, "skills": ["./b"]}
    tools.commit({MARKETPLACE: json.dumps({"plugins": [entry, None, {"source": 1}]})})
    home.apply()
    assert set(installed(home)) == {"a/SKILL.md", "b/SKILL.md"}


def test_plugins_that_are_not_read_are_mentioned(home, tools):
    text = marketplace(b={"source": "github", "repo": "one/b"})[MARKETPLACE]
    tools.commit({MARKETPLACE: text[:-1]})
    assert_has(home.apply().err, "marketplace.json:1", "other repositories are left out")
    home.write(f"dotfiles/clone/{MARKETPLACE}", text)
    declare(home, "./clone")
    assert "use its git address" in home.apply().err
