"""A repository is untrusted: its links, its paths and its size."""

import hashlib
import io
import tracemalloc
import zlib
from contextlib import closing

import pytest
from support import git_sources
from support.git_server import Executable, GitServer, Link, skill
from support.git_sources import ROOT, declare, installed
from support.needs import needs
from support.web import machine_of

from reconciler.disk.reading import MAX_FILE_BYTES
from reconciler.disk.skill_files import MAX_SKILL_FILES
from reconciler.sources.git import limits, pack, remote

home, server = git_sources.home, git_sources.server
GOOD = {"good/SKILL.md": skill("good")}


def store(repository, content):
    """Text is a blob, and a list of (name, content) a tree. These may be trees that git would never commit."""
    if isinstance(content, str):
        return "100644", repository.git("hash-object", "-w", "--stdin", stdin=content.encode())
    if isinstance(content, tuple):
        return content
    rows = ((name, *store(repository, inner)) for name, inner in content)
    tree = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(sha) for name, mode, sha in rows)
    return "40000", repository.git("hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=tree)


def publish(repository, tree):
    commit = repository.git("commit-tree", "-m", "odd", store(repository, tree)[1])
    repository.git("update-ref", "refs/heads/main", commit)


@pytest.fixture
def tools(server, home):
    declare(home, "acme/tools")
    return server.repository("acme/tools")


def test_links_inside_a_skill_become_files_and_others_are_not_judged(home, tools):
    files = {"docs/a.md": skill("pdf"), "SKILL.md": Link("docs/a.md"), "more": Link("docs"), "b.md": Link("more/a.md")}
    others = {"pdf/dangling": Link("absent"), "outside": Link("../elsewhere")}
    tools.commit({f"pdf/{name}": content for name, content in files.items()} | others)
    home.apply()
    names = ("docs/a.md", "SKILL.md", "more/a.md", "b.md")
    assert installed(home) == {f"pdf/{name}": skill("pdf") for name in names}
    assert [path for path in (home / ROOT).rglob("*") if path.is_symlink()] == []


@pytest.mark.parametrize("target", ["HOME/secret", "../../../../secret", "../..", "link", ".", ".."])
def test_a_link_that_leads_out_or_loops_refuses_only_its_own_skill(home, tools, target):
    home.write("secret", "private")
    tools.commit(
        GOOD
        | {
            "bad/SKILL.md": skill("bad"),
            "bad/sub/link": Link(target.replace("HOME", home.path.as_posix().removeprefix(home.path.drive))),
        }
    )
    assert "bad/sub/link: skill bad is skipped: this link leads" in home.apply().err
    assert installed(home) == GOOD
    declare(home, "acme/tools", "bad")
    assert "bad/sub/link: this link leads" in home.fails("apply", "--yes")
    home.manifest("sources: {s: acme/tools}\nskills: {s/*: on, s/bad: off}\n")
    assert home.apply().err == ""


def test_a_skill_file_that_leads_out_is_skipped_with_the_reason(home, tools):
    tools.commit(GOOD | {"bad/SKILL.md": Link("../../SKILL.md")})
    assert "this link leads out" in home.apply().err
    assert installed(home) == GOOD


@pytest.mark.parametrize("name", ["..", ".git", ".GIT ", ".g\u200cit", "../up", "a\\b", "a\x1bb", "x" * 256], ids=ascii)
def test_a_path_that_is_not_safe_to_write_is_refused(home, tools, name):
    publish(tools, [("bad", [("SKILL.md", skill("bad")), (name, [("config", "text")])])])
    error = home.apply().err
    assert installed(home) == {}
    assert "not safe to write" in error
    assert "\x1b" not in error


def test_neither_a_folder_nor_a_name_can_put_a_skill_outside_its_root(home, tools):
    outward = [("SKILL.md", "No frontmatter."), ("settings.json", "{}")]
    publish(tools, [("..", outward), ("named", [("SKILL.md", skill("../../out"))])])
    home.manifest("agents: [dsh, claude, codex, cursor, gemini]\nsources: {s: acme/tools}\nskills: {s/*: on}\n")
    home.apply()
    written = [path for path, (content, _) in home.snapshot().items() if content and "dotfiles/" not in path]
    assert [path for path in written if "/skills/named/" not in path] == []


def test_a_name_that_is_both_a_file_and_a_folder_is_refused(home, tools):
    publish(tools, [("bad", [("SKILL.md", skill("bad")), ("a", "file"), ("a", [("b", "file")])])])
    assert "damaged" in home.fails("apply", "--yes")


def test_nothing_runs_and_no_attribute_applies(home, tools):
    files = {
        "pdf/SKILL.md": skill("pdf", "$Format:%H$\n"),
        "pdf/install.sh": Executable(f"#!/bin/sh\n: >{home / 'ran'}"),
    }
    tools.commit(files | {".gitattributes": "* export-ignore export-subst eol=crlf\n"})
    inside = [(name[4:], str(text)) for name, text in files.items()]
    home.apply()
    publish(tools, [("pdf", [*inside, ("submodule", ("160000", "1" * 40))])])
    home.ok("update", "--yes")
    assert installed(home) == files
    assert not (home / "ran").exists()


def test_a_few_trees_that_stand_for_a_billion_files_are_refused(home, tools):
    tree = store(tools, "")
    for _ in range(3):
        tree = store(tools, [(f"{n:03}", tree) for n in range(1000)])
    publish(tools, tree)
    assert "limit of 500,000 files" in home.fails("plan")


def test_links_that_stand_for_millions_of_files_are_refused(home, tools):
    links = {f"bad/{level}/{n}": Link(f"../{level + 1}") for level in range(4) for n in range(60)}
    tools.commit(links | {"bad/SKILL.md": skill("bad")})
    assert "more than 20,000 files" in home.ok("plan").err


def test_a_skill_with_too_many_files_is_skipped(home, tools):
    crowd = store(tools, [(f"{n:05}", blob) for blob in [store(tools, "")] for n in range(MAX_SKILL_FILES)])
    publish(tools, [("bad", [("SKILL.md", skill("bad")), ("crowd", crowd)]), ("good", [("SKILL.md", skill("good"))])])
    assert "more than 20,000 files" in home.apply().err
    assert installed(home) == GOOD


@pytest.mark.parametrize(
    ("skills", "copies", "message"), [(1, 600, "files or 512 MB"), (5, 500, "limit of 2048 MB unpacked")]
)
def test_one_blob_under_many_names_counts_each_time(home, tools, skills, copies, message):
    blob = store(tools, "0" * 2**20)
    data = store(tools, [(f"{n:03}", blob) for n in range(copies)])
    publish(tools, [(f"s{n}", [("SKILL.md", skill(f"s{n}")), ("data", data)]) for n in range(skills)])
    declare(home, "acme/tools", *(f"s{n}" for n in range(skills)))
    assert message in home.fails("plan")


@needs("git")
def test_a_file_over_the_limit_is_never_held_and_refuses_only_its_own_skill(home, server, tools):
    tools.commit(GOOD | {"bad/SKILL.md": skill("bad"), "bad/zeros": bytes(MAX_FILE_BYTES + 1)})
    tracemalloc.start()
    said = home.apply().err
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "bad/zeros: skill bad is skipped: over the limit of 256 MB for one file" in said
    assert (installed(home), server.sent < 2 * 2**20, peak < 32 * 2**20) == (GOOD, True, True)
    assert "bad/zeros: skill bad is skipped" in home.ok("plan", "--check", "--locked", "--offline").err


@pytest.mark.parametrize("large", ["SKILL.md", "data"])
@pytest.mark.parametrize("way", ["filtered", "whole", "local"])
@needs("git")
def test_large_files_stop_no_other_skill_however_they_arrive(home, tmp_path, monkeypatch, way, large):
    for module in (pack, remote):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 2000)
    text = skill("bad", "".join(f"{number}\n" for number in range(2000)))
    with GitServer(tmp_path / "git", filters=way == "filtered") as server:
        files = {"bad/SKILL.md": skill("bad"), f"bad/{large}": text, "bad/delta": text + "more"}
        repository = server.repository("acme/tools", GOOD | files)
        address = repository.path.as_uri() if way == "local" else repository.url
        declare(home, address, "bad")
        named = home.run("plan")
        assert ("for one file" in named.err, named.status) == (True, 1 if large == "data" else 0)
        declare(home, address)
        assert "for one file" in home.apply().err
    assert installed(home) == GOOD
    home.ok("plan", "--check", "--locked", "--offline")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [(pack, "MAX_DOWNLOAD_BYTES", "to download"), (limits, "MAX_UNPACKED_BYTES", "unpacked")],
)
@pytest.mark.parametrize("base", ["url", "daemon_url"])
def test_a_fetch_stops_at_its_limits(home, server, tools, monkeypatch, base, module, limit, message):
    monkeypatch.setattr(module, limit, 2000)
    tools.commit(GOOD | {f"good/{n}": hashlib.sha512(bytes(n)).digest() for n in range(40)})
    declare(home, f"{getattr(server, base)}/acme/tools")
    assert message in home.fails("plan")


@pytest.fixture
def objects(home):
    with closing(pack.Objects(machine_of(home))) as objects:
        yield objects


def _pack(*entries):
    return io.BytesIO(b"PACK\0\0\0\2" + len(entries).to_bytes(4) + b"".join(entries))


def test_a_delta_that_claims_a_huge_result_is_skipped(objects):
    base = b"\x31" + zlib.compress(b"a")
    delta = b"\x01\x80\x80\x80\x80\x40"  # from 1 byte to 16 GB
    objects.unpack(_pack(base, bytes([0x60 | len(delta), len(base)]) + zlib.compress(delta)))
    assert (objects.skipped, len(list(objects.iter_prefix(b"")))) == (1, 1)


@pytest.mark.parametrize(
    "entry",
    [b"\x31" + zlib.compress(bytes(2**20)), b"\x31" + zlib.compress(b"a")[:-3], b"\xff" * 99],
    ids=["long", "cut", "endless"],
)
def test_an_object_that_belies_its_header_is_damage(objects, entry):
    with pytest.raises(ValueError, match="damaged"):
        objects.unpack(_pack(entry))


@pytest.mark.parametrize("style", [["--delta-base-offset"], []], ids=["offsets", "ids"])
def test_a_pack_with_deltas_unpacks_to_the_objects_that_git_holds(objects, tools, style):
    for version in range(12):
        tools.commit({f"file{n}": "".join(f"{line * n} {line == version}\n" for line in range(400)) for n in range(4)})
    name = tools.git("pack-objects", "--all", "--no-reuse-delta", "--quiet", *style, "out")
    assert "chain length = 2" in tools.git("verify-pack", "--stat-only", f"out-{name}.idx")
    objects.unpack(io.BytesIO((tools.path / f"out-{name}.pack").read_bytes()))
    expected = tools.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    assert sorted(sha.decode() for sha in objects.iter_prefix(b"")) == expected
