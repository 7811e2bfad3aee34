"""Each folder under tests/golden is a case, and a new one needs no code.

    skillmcp.yaml   the manifest, which is put in ~/dotfiles
    earlier.yaml    optional: a manifest that was applied before it
    before/         the home directory. `dot-` in a name stands for `.`, and NAME.symlink for a link
    plan.txt        what `plan` prints
    after/          the home directory after `apply`, without ~/dotfiles, which must not change

`UPDATE_GOLDEN=1 pytest tests/test_golden.py` writes the last two. $HOME stands for the home's path.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.home import as_on_linux
from support.needs import has, require

CASES = sorted(path for path in Path(__file__).with_name("golden").iterdir() if path.is_dir())


def stored(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpack(folder, home):
    for name, content in stored(folder).items():
        path = home / name.replace("dot-", ".").removesuffix(".symlink")
        content = content.replace(b"$HOME", home.path.as_posix().encode())
        if name.endswith(".symlink"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(content.decode().strip())
        else:
            home.write(path, content)


def packed(home):
    files = {}
    for name, (content, _) in home.snapshot().items():
        if isinstance(content, str):
            name, content = f"{name}.symlink", f"{content}\n".encode()
        if content is not None and not name.startswith("dotfiles/"):
            files[f"/{name}".replace("/.", "/dot-")[1:]] = as_on_linux(content.decode(), home).encode()
    return files


def with_copies(files, home):
    """With the files that each link leads to in its place."""
    copies = {name: content for name, content in files.items() if not name.endswith(".symlink")}
    for link in files.keys() - copies.keys():
        target = home / files[link].decode().strip().removeprefix("$HOME/")
        copies |= {f"{link.removesuffix('.symlink')}/{name}": content for name, content in stored(target).items()}
    return copies


def record(case, plan, files):
    (case / "plan.txt").write_bytes(plan)
    shutil.rmtree(case / "after", ignore_errors=True)
    for name, content in files.items():
        (case / "after" / name).parent.mkdir(parents=True, exist_ok=True)
        (case / "after" / name).write_bytes(content)


def dotfiles(snapshot):
    return {name: found for name, found in snapshot.items() if name.startswith("dotfiles/")}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_plan_and_the_files_are_as_recorded(home, case):
    unpack(case / "before", home)
    manifest = (case / "skillmcp.yaml").read_bytes()
    home.manifest(manifest)
    original = home.snapshot()
    if (case / "earlier.yaml").exists():
        if "sources" in (case / "earlier.yaml").read_text():
            require("links to folders")  # the plan starts from them
        home.manifest((case / "earlier.yaml").read_bytes())
        home.apply()
        home.manifest(manifest)

    before = home.snapshot(times=True, skip=[".cache"])
    planned = home.ok("plan")
    assert home.snapshot(times=True, skip=[".cache"]) == before, "plan wrote something"
    plan = as_on_linux(planned.err + planned.out, home).encode()
    plan = re.sub(rb"(?m)^Cost per request.*\n", b"", plan)  # it depends on the length of the home's path

    home.apply()
    if os.environ.get("UPDATE_GOLDEN"):
        record(case, plan, packed(home))
    recorded_plan, recorded_files = (case / "plan.txt").read_bytes().decode(), stored(case / "after")
    if not has("links to folders"):
        recorded_plan, recorded_files = recorded_plan.replace("link to", "copy of"), with_copies(recorded_files, home)
    assert plan.decode() == recorded_plan
    assert packed(home) == recorded_files
    assert dotfiles(home.snapshot()) == dotfiles(original)

    after = home.snapshot(times=True, skip=[".cache"])
    home.ok("apply", "--yes")
    assert home.snapshot(times=True, skip=[".cache"]) == after, "the second apply wrote something"

    home.ok("destroy", "--yes")
    assert home.snapshot() == original
