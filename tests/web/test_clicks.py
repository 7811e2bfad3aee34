"""What single clicks do, and what the lists then say."""

import html
import re

import pytest
from starlette.testclient import TestClient
from support.panel import workspace_of

from reconciler import ops
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Problem
from reconciler.ops.check import Check, Checked, Health
from reconciler.ops.overview import GetOverview
from reconciler.ops.plain_switch import has_unapplied_edits
from reconciler.ops.reading import Reading
from reconciler.web.access import Embedded
from reconciler.web.app import create_app
from reconciler.web.host import Host
from reconciler.web.live import LiveServer
from reconciler.web.markdown import with_code
from reconciler.web.memory import Recent

MANIFEST = "dotfiles/skillmcp.yaml"
MINE = "sources: {mine: ./skills}\n"
PROJECT = "layer=project:~/api"
REVIEW = "Nothing is written until you apply."


def words(answer):
    return re.sub(r"\s+", " ", html.unescape(re.sub(r"<[^>]+>", " ", answer.text)))


def address(answer, route):
    return html.unescape(re.search(rf'"({route}\?[^"]+)"', answer.text)[1])


def panel(home, manifest, live=None):
    for name in ("one", "two"):
        home.skill(f"dotfiles/skills/{name}")
    (home / "api/.git").mkdir(parents=True)
    home.manifest(manifest)
    home.apply()
    app = create_app(workspace_of(home), Embedded(), Host([], lambda _request: live or {}))
    return TestClient(app, headers={"x-panel": "action"})


def click(client, route):
    """And apply the plan, if one is shown."""
    answer = client.post(route).raise_for_status()
    return client.post(address(answer, "confirm")).raise_for_status() if REVIEW in answer.text else answer


@pytest.mark.parametrize(
    ("pulled", "route"),
    [
        ("sources: {mine: ./skills, new: ./new}\nskills: {mine/one: on, new/unseen: off}\n", "switch?name=unseen&on=1"),
        (
            MINE + "skills: {mine/one: on}\nmcp: {unseen: {command: x, enabled: off}}\n",
            "switch?kind=mcp&name=unseen&on=1",
        ),
    ],
)
def test_what_was_never_applied_is_reviewed_even_if_it_was_off(home, pulled, route):
    home.skill("dotfiles/new/unseen")
    client = panel(home, "agents: [claude]\n" + MINE + "skills: {mine/one: on}\n")
    home.manifest("agents: [claude]\n" + pulled)
    assert REVIEW in words(client.post(route))
    click(client, "switch?name=one&flag=model")
    assert REVIEW in words(client.post(route))


def test_a_manifest_with_an_empty_plan_has_nothing_unapplied(home):
    client = panel(home, MINE + "skills: {mine/one: on, mine/two: off}\nmcp: {db: {command: db, args: [old]}}\n")
    home.write(".dsh/cordis.patch.yml", home.read(".dsh/cordis.patch.yml").replace("old", "new"))
    home.ok("import", "db", "--yes")
    assert not has_unapplied_edits(Reading(workspace_of(home)))
    assert "Review and apply" in words(client.get("changes"))
    for route in ("switch?name=two&on=1", "switch?kind=mcp&name=db", "switch?kind=mcp&name=db&on=1"):
        assert "Undo" in words(client.post(route))
    click(client, "apply")
    assert "Review and apply" not in words(client.get("changes"))


def test_all_on_does_not_borrow_the_glob_of_another_layer(home):
    client = panel(home, MINE + "skills: {mine/one: off}\nprojects: {~/api: {skills: {mine/*: on}}}\n")
    click(client, "switch-source?origin=mine&on=1")
    assert home.read(MANIFEST).count("mine/*") == 1
    assert (home / ".dsh/skills/one").exists()


def test_all_on_brings_back_a_skill_that_has_a_broken_namesake(home):
    home.write(".dsh/skills/one/SKILL.md", "---\nname: one\n---\nx\n")
    client = panel(home, "agents: [dsh, claude]\n" + MINE + "skills: {mine/one: {agents: [claude]}, mine/two: on}\n")
    click(client, "switch-source?origin=mine")
    assert not (home / ".claude/skills/one").exists()
    click(client, "switch-source?origin=mine&on=1")
    assert (home / ".claude/skills/one").exists()


@pytest.mark.parametrize(("state", "shown"), [("failed", "Not connected"), ("starting", "Starting")])
def test_a_projects_own_version_has_its_own_live_state(home, state, shown):
    live = {"db": LiveServer("dsh", "connected"), "db-api": LiveServer("dsh", state, "boom")}
    servers = "mcp: {db: {command: db}}\nprojects: {~/api: {mcp: {db: {command: other}}}}\n"
    client = panel(home, "agents: [claude, dsh]\n" + servers, live)
    page = words(client.get(f"servers?{PROJECT}"))
    assert shown in page
    assert ("boom" in page) == (state == "failed")
    assert "Differs" not in page
    assert "Connected" in words(client.get("servers"))


def test_a_group_whose_members_are_all_off_shows_off_and_one_click_brings_them_back(home):
    groups = "groups: {both: {skills: [mine/one, mine/two]}}\nprojects: {~/api: {}}\n"
    client = panel(home, MINE + groups + "skills: {one: off, two: off}\n")
    [group] = ops.ask(workspace_of(home), GetOverview(Kind.SKILL, "project:~/api")).groups
    assert not group.is_on
    assert "both 0 of 2 on" in words(client.get(f"skills?{PROJECT}"))
    click(client, f"switch?kind=group&name=both&on=1&{PROJECT}")
    assert "both 2 of 2 on" in words(client.get(f"skills?{PROJECT}"))


def test_a_server_of_one_agent_says_so_and_is_offered_no_layer_without_it(home):
    servers = "mcp: {db: {command: db, agents: [claude]}, all: {command: all}}\nprojects: {~/api: {}}\n"
    client = panel(home, "agents: [dsh, claude]\n" + servers)
    page = words(client.get("servers"))
    assert "2 of 2 on · 1 in dsh" in page
    assert page.count("Only in claude") == 1
    assert "Profile" not in words(client.get("server?name=db"))
    assert "Another layer Project ~/api Profile" in words(client.get("server?name=all"))


def test_sign_ins_that_are_missing_are_named_once(home, monkeypatch):
    client = panel(home, "agents: [dsh, claude, codex]\nmcp: {db: {command: db}}\n")
    works, *others = ops.ask(workspace_of(home), GetOverview(Kind.SERVER)).row("db").by_agent.values()
    asks = Problem(Code.NOT_SIGNED_IN, "it asks you to sign in")
    refused = [
        Checked(one, Health.BROKEN, asks.message, advice=asks._replace(hint=f"Run {one.agent}.")) for one in others
    ]
    monkeypatch.setattr(Check, "answer", lambda *_: [Checked(works, Health.OK), *refused])
    client.post("check?name=db")
    page = words(client.get("server?name=db"))
    assert page.count("Works in dsh. Not signed in for Claude Code, Codex.") == 1
    assert "Run claude. Run codex." in page
    assert "Failing" not in page


@pytest.mark.parametrize("query", ["~/.dsh/skills/one", "ONE mine"])
def test_the_search_is_that_of_list(home, query):
    client = panel(home, MINE + "skills: {mine/*: on}\n")
    assert re.findall(r'href="skill\?name=(\w+)', client.get("skills", params={"q": query}).text) == ["one"]
    assert [item["name"] for item in home.ok("list", query, "--format", "json").json["items"]] == ["one"]


def test_the_history_is_in_words_and_names_the_layer(home):
    client = panel(home, MINE + "skills: {mine/*: on}\nprojects: {~/api: {}}\n")
    click(client, f"switch?name=one&{PROJECT}")
    click(client, "secret?name=API_KEY&value=abc")
    page = words(client.get("changes"))
    assert "skill one in project ~/api, edited skillmcp.yaml" in page
    assert "changed secret API_KEY" in page


def test_a_hint_stays_a_whole_sentence_beside_its_button(home):
    client = panel(home, 'agents: [claude]\nmcp: {db: {command: db, env: {A: "${UNSET}"}}}\n')
    assert re.search(r"Export it, .*UNSET", words(client.get("changes")))


def test_backticks_become_code_and_nothing_else_does():
    assert with_code("`<b>` is <i> `") == "<code>&lt;b&gt;</code> is &lt;i&gt; `"


def test_a_cancelled_request_is_forgotten(home):
    client = panel(home, MINE)
    review = client.post("secret?name=API_KEY&value=abc")
    client.post(address(review, "cancel"))
    assert client.post(address(review, "confirm")).status_code == 409


def test_what_is_remembered_has_a_lifetime():
    brief, lasting = Recent(5, lifetime=0), Recent(5, lifetime=60)
    assert (brief.get(brief.add("value")), lasting.get(lasting.add("value"))) == (None, "value")
