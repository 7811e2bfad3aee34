"""Links within a repository, skills beside and inside other skills, and the locks from before either was read."""

import json
import os

from support import git_sources
from support.git_server import Executable, Lfs, Link, Submodule, gitmodules, skill
from support.git_sources import LOCK, ROOT, clone, declare, installed, pins

from reconciler.core.skills import File
from reconciler.manifest.lockfile import content_hash

home, server = git_sources.home, git_sources.server
BESIDE = {"SKILL.md": skill("top"), "notes.md": "n", "skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b")}


def test_links_to_files_and_folders_elsewhere_in_the_repository_are_followed(home, server):
    links = {"skills/a/s.md": Link("../_shared/s.md"), "skills/a/bin": Link("../../bin")}
    files = {"skills/a/SKILL.md": skill("a"), "skills/_shared/s.md": "old", "bin/run": Executable("run")}
    repository = server.repository("acme/tools", files | links)
    declare(home, "acme/tools/skills/a")
    home.apply()
    assert installed(home) == {"a/SKILL.md": skill("a"), "a/s.md": "old", "a/bin/run": "run"}
    assert os.access(home / ROOT / "a/bin/run", os.X_OK)
    repository.commit({"skills/_shared/s.md": "new"})
    home.ok("update", "--yes")
    assert installed(home)["a/s.md"] == "new"


def test_a_link_to_a_skill_or_to_its_skill_file_is_that_skill(home, server):
    files = {f"library/{name}/SKILL.md": skill(name) for name in ("a", "b", "more/c", "d")} | {"library/b/x": "x"}
    files["library/more/c/SKILL.md"] = skill("c")
    links = {"a": "../library/a", "b/SKILL.md": "../../library/b/SKILL.md", "more": "../library/more", "up": ".."}
    server.repository("acme/tools", files | {f"chosen/{name}": Link(target) for name, target in links.items()})
    declare(home, "acme/tools/chosen")
    home.apply()
    assert set(installed(home)) == {"a/SKILL.md", "b/SKILL.md", "b/x", "c/SKILL.md"}


def test_a_lattice_of_links_is_searched_once(home, server):
    links = {f"{level}/{n}": Link(f"../{level + 1}") for level in range(7) for n in range(40)}
    server.repository("acme/tools", links | {"7/a/SKILL.md": skill("a")})
    declare(home, "acme/tools")
    home.apply()
    assert set(installed(home)) == {"a/SKILL.md"}


def test_a_top_skill_leaves_out_those_beside_it_and_keeps_its_templates(home, server):
    own = {"templates/t/SKILL.md": skill("t"), ".agents/skills/top": Link("../.."), ".agents/all": Link("../skills")}
    server.repository("acme/tools", BESIDE | own)
    top = {"top/SKILL.md", "top/notes.md", "top/templates/t/SKILL.md"}
    for chosen, expected in {"*": {*top, "a/SKILL.md", "b/SKILL.md"}, "top": top, "b": {"b/SKILL.md"}}.items():
        declare(home, "acme/tools", chosen)
        home.apply()
        assert set(installed(home)) == expected


def test_a_skill_inside_another_is_part_of_it_and_can_be_named(home, server):
    server.repository("acme/tools", {"games/SKILL.md": skill("games"), "games/chess/SKILL.md": skill("chess")})
    declare(home, "acme/tools")
    home.apply()
    assert set(installed(home)) == {"games/SKILL.md", "games/chess/SKILL.md"}
    declare(home, "acme/tools", "chess")
    home.apply()
    assert set(installed(home)) == {"chess/SKILL.md"}


def write_old_lock(home, commit, name, path, files):
    locked = {"path": path, "hash": content_hash({one: File.of_text(text) for one, text in files.items()})}
    pin = {"address": "https://github.com/acme/tools", "ref": None, "commit": commit, "skills": {name: locked}}
    home.write(LOCK, json.dumps({"version": 1, "sources": {"s": pin}}))


def test_an_old_lock_installs_what_it_did_until_it_is_updated(home, server):
    data = Lfs(b"data")
    library = Submodule(server.repository("acme/library").commit({"l.md": "l"}))
    files = BESIDE | {".gitmodules": gitmodules({"lib": "../library"})}
    commit = server.repository("acme/tools").commit(files | {"data": data, "lib": library})
    as_before = files | {"data": data.pointer}
    declare(home, "acme/tools")
    write_old_lock(home, commit, "top", ".", as_before)
    assert "lacks data, lib (used by top): the pin was made before" in home.apply("--locked").err
    assert installed(home) == {f"top/{name}": text for name, text in as_before.items()}
    (home / ".cache/skillmcp/git/listings-2").rename(home / ".cache/skillmcp/git/listings")
    home.ok("plan", "--check", "--offline")
    home.ok("update", "--yes")
    assert sorted(pins(home)["s"]["skills"]) == ["a", "b", "top"]
    assert (installed(home)["top/data"], installed(home)["top/lib/l.md"]) == ("data", "l")


def test_an_update_that_changes_nothing_leaves_an_old_lock_alone(home, server):
    commit = server.repository("acme/tools").commit({"a/SKILL.md": skill("a")})
    declare(home, "acme/tools")
    write_old_lock(home, commit, "a", "a", {"SKILL.md": skill("a")})
    home.apply("--locked")
    before = home.read(LOCK)
    assert "No changes" in home.ok("update", "--yes").out
    assert home.read(LOCK) == before


def test_of_500_skills_every_good_one_installs_and_the_rest_take_a_few_lines(home, server, tmp_path):
    good = {f"good-{n}": f"plugins/p{n % 20}/skills/good-{n}" for n in range(440)}
    files = {f"{folder}/SKILL.md": skill(name) for name, folder in good.items()} | {"shared/style.md": "style"}
    for name, folder in list(good.items())[::4]:
        files[f"{folder}/style.md"] = Link("../../../../shared/style.md")
        files[f"{folder}/run.sh"] = Executable("run")
        files[f".agents/skills/{name}"] = Link(f"../../{folder}")
    faults = {
        "outward": lambda name: {"SKILL.md": skill(name), "key": Link("../../../key")},
        "looping": lambda name: {"SKILL.md": skill(name), "again": Link(".")},
        "dangling": lambda name: {"SKILL.md": Link("absent.md")},
        "bare": lambda name: {"SKILL.md": "No frontmatter.\n"},
    }
    broken = {f"{fault}-{n}": make for fault, make in faults.items() for n in range(10)}
    files |= {f"skills/{name}/{path}": text for name, make in broken.items() for path, text in make(name).items()}
    files |= {f"examples/sample-{n}/SKILL.md": skill(f"sample-{n}") for n in range(20)}
    assert sum(path.endswith("SKILL.md") for path in files) == 500
    server.repository("acme/tools", files)
    declare(home, "acme/tools")
    result = home.ok("apply", "--yes")
    assert set(os.listdir(home / ROOT)) == set(good)
    assert home.read(f"{ROOT}/good-4/style.md") == "style"
    assert [name for name in broken if name not in result.err] == []
    assert len(result.err.splitlines()) == 2 * len(faults)
    assert "Ships executables (110 skills)" in result.out
    assert len(server.requests) <= 6
    other = clone(home, tmp_path / "other")
    other.apply("--locked")
    assert installed(other) == installed(home)
