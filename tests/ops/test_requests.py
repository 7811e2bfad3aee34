"""Operations driven without a front end, as a server for several manifests would drive them."""

import importlib
import inspect
import os
import pkgutil
from unittest import mock

import pytest
from support.home import Home
from support.rows import PATCH, row

from reconciler import ops
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.ops.add import AddServer
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.apply import Apply
from reconciler.ops.import_ import Import
from reconciler.ops.reading import LayerChoice
from reconciler.ops.remove import Remove
from reconciler.ops.serve import InstallForModel, RemoveForModel
from reconciler.ops.toggle import Toggle
from reconciler.ops.undo import Undo
from reconciler.ops.wire import REQUESTS, request_from_json, request_to_json


def workspace_of(home, manifest):
    machine = Machine(home.env, str(home.path), str(home.path), "linux", "host")
    return ops.open_workspace(machine, manifest)


def do(workspace, request):
    """Preview and commit, with only JSON and a digest passing between the two."""
    sent = request_to_json(request)
    digest = ops.preview(workspace, request_from_json(sent)).digest
    return ops.commit(workspace, request_from_json(sent), digest)


def changes(outcome):
    return [(change.action, change.label.name) for change in outcome.proposal.report.changes]


@pytest.fixture
def decoy(tmp_path, monkeypatch, capfd):
    """The process's own home and folder, which no operation may look at or write to."""
    decoy = Home(tmp_path / "decoy")
    decoy.manifest("not a manifest")
    before = decoy.snapshot(skip=())
    monkeypatch.chdir(decoy.path)
    with mock.patch.dict(os.environ, decoy.env, clear=True):
        yield
    assert decoy.snapshot(skip=()) == before
    assert capfd.readouterr() == ("", "")


def test_one_process_serves_two_manifests(home, decoy):
    home.write(PATCH, row("hand", command="hand"))
    home.skill("library/a")
    (home / "api").mkdir()
    home.write("first/skillmcp.yaml", "mcp: {one: {command: one}}\n")
    home.write("second/skillmcp.yaml", "agents: [claude]\nmcp: {two: {command: two}}\n")
    first, second = workspace_of(home, "first"), workspace_of(home, "second")

    assert changes(do(first, Apply())) == [("create", "one")]
    assert changes(do(second, Apply())) == [("create", "two")]
    assert changes(do(first, Toggle(("one",), on=False))) == [("update", "one")]
    assert changes(do(second, AddSkills("./library"))) == [("create", "a")]
    assert changes(do(second, AddServer("db", ("db",), layer=LayerChoice(project="api")))) == [("create", "db")]
    assert changes(do(first, Import("hand"))) == [("adopt", "hand")]
    assert changes(do(first, Apply())) == []
    removal = do(second, Remove("two"))
    assert changes(removal) == [("delete", "two")]
    assert changes(do(first, Undo(removal.journal_number))) == [("create", "two")]

    assert home.read("first/skillmcp.yaml") == "mcp: {one: {command: one, enabled: off}, hand: {command: hand}}\n"
    assert "two: {command: two}" in home.read("second/skillmcp.yaml")
    assert [ops.preview(one, Apply()).report.changes for one in (first, second)] == [[], []]


STALE_AFTER = {
    "the manifest was edited": lambda home: home.manifest("# new\nmcp: {x: {command: x}}\n"),
    "the entry was edited": lambda home: home.write(PATCH, home.read(PATCH).replace("command: x", "command: y")),
    "another command did it": lambda home: home.ok("disable", "x", "--yes"),
}


@pytest.mark.parametrize("event", STALE_AFTER)
def test_a_stale_proposal_is_refused(home, event):
    home.manifest("mcp: {x: {command: x}}\n")
    workspace, request = workspace_of(home, None), Toggle(("x",), on=False)
    do(workspace, Apply())
    digest = ops.preview(workspace, request).digest
    STALE_AFTER[event](home)
    before = home.snapshot(skip=[".cache"])
    with pytest.raises(Failure) as refusal:
        ops.commit(workspace, request, digest)
    assert refusal.value.problem.code == Code.STALE
    assert home.snapshot(skip=[".cache"]) == before


def test_a_proposal_outlasts_an_agents_rewrite_of_other_keys(home):
    home.manifest("agents: [claude]\nmcp: {x: {command: x}}\n")
    home.write(".claude.json", '{"numStartups": 1}')
    workspace = workspace_of(home, None)
    digest = ops.preview(workspace, Apply()).digest
    home.write(".claude.json", '{"numStartups": 2}')
    assert changes(ops.commit(workspace, Apply(), digest)) == [("create", "x")]
    assert '"numStartups": 2' in home.read(".claude.json")


def test_every_request_has_a_name_on_the_wire():
    def concrete(kind):
        for subclass in kind.__subclasses__():
            yield from concrete(subclass)
            if not inspect.isabstract(subclass):
                yield subclass

    for module in pkgutil.iter_modules(ops.__path__):
        importlib.import_module(f"reconciler.ops.{module.name}")
    assert set(concrete(ops.Request)) - set(REQUESTS.values()) == {
        InstallForModel,
        RemoveForModel,
    }  # only `serve` makes these


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"operation": "format_disk", "fields": {}}',
        '{"operation": "toggle", "fields": {"names": "canary", "on": true}}',
        '{"operation": "apply", "fields": {"force": "canary"}}',
    ],
)
def test_what_is_no_request_is_refused_without_being_quoted(text):
    with pytest.raises(Failure) as refusal:
        request_from_json(text)
    assert refusal.value.problem.code == Code.USAGE
    assert "canary" not in refusal.value.problem.message
