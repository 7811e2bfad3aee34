"""The manual: its links lead somewhere, its examples are valid, and its generated page is current."""

import re
import runpy
import shlex

import pytest
import yaml
from support.home import ROOT

from reconciler.core.machine import Machine
from reconciler.engine.baseline import Baseline
from reconciler.manifest.schema import Manifest

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks_of(page, language):
    return [text for kind, text in FENCED.findall(text_of(page)) if kind == language]


def links_of(page):
    """All that stay inside the project."""
    targets = re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose_of(page))
    return [target for target in targets if "://" not in target]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def manifests_in_the_manual():
    for page in PAGES:
        for number, text in enumerate(blocks_of(page, "yaml"), 1):
            if yaml.load(text, yaml.BaseLoader).keys() & Manifest.__annotations__.keys():
                yield pytest.param(text, id=f"{page.name}-{number}")


@each_page
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links_of(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= set(links_of(ROOT / "README.md"))


@pytest.mark.parametrize("text", list(manifests_in_the_manual()))
def test_an_example_of_a_manifest_loads(home, text):
    machine = Machine(home.env, home=str(home.path), cwd=str(home.path), os="linux", host="test")
    path = str(home.manifest(text))
    assert Baseline(machine, path).manifest.path == path


def test_each_example_of_a_command_uses_options_that_exist(home):
    lines = [line for page in PAGES for block in blocks_of(page, "sh") for line in block.splitlines()]
    examples = [shlex.split(line.partition(" -- ")[0], comments=True) for line in lines if line.startswith("skillmcp ")]
    assert examples
    for _, command, *words in examples:
        usage = home.ok(command, "--help").out
        options = {word for word in words if word.startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", usage)), (command, words)


def test_the_command_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "commands_page.py"))
    assert text_of(generator["PAGE"]) == generator["page"](), "run `make docs`"
