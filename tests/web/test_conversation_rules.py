"""What a conversation's switches come to as they pile up and the manifest changes, and when its folder goes."""

import html
import json
import os
import re

import pytest
from starlette.testclient import TestClient
from support.chat import FOLDER, MANIFEST, Chat, code_in, new_chat
from support.dsh_probe import loopback
from support.needs import needs

from reconciler.ops.conversation_changes import Refresh, change_conversation
from reconciler.web.hosted.server import hosted_app

RISKY = "---\nname: risky\ndescription: d\n---\n!`echo hi`\n"


@pytest.fixture
def chat(home):
    return new_chat(home)


@pytest.fixture
def panel(chat):
    return TestClient(hosted_app(chat.agent), base_url="http://127.0.0.1/skillmcp/", headers={"x-panel": "action"})


def what_is_on(chat):
    return set(re.findall(r"^on  (?:skill|server|group) (\S+)", chat.ok("list"), re.M))


def revealed(home):
    return {path.name: path.resolve().parent.name for path in (home / FOLDER / "a/revealed").iterdir()}


@needs("links to folders")
def test_an_edit_that_is_not_applied_changes_nothing_that_a_conversation_gets(chat, home):
    chat.ok("on web 'dr*'")
    chat.ok("off data")
    stored, effect = chat.stored, chat.effect
    for name in ("unseen", "draft", "dropped"):
        home.skill(f"dotfiles/pulled/{name}")
    pulled = MANIFEST.replace("{mine: ./skills}", "{mine: ./skills, new: ./pulled}")
    pulled = pulled.replace("mine/draft: off", "new/draft: off, new/dropped: off")
    pulled = pulled.replace("[mine/react], mcp: [dormant]", "[mine/react, new/unseen], mcp: [dormant, quiet]")
    home.manifest(
        pulled.replace("data: {skills: [beta], mcp: [db]}", "data: {skills: [beta]}\n      more: {mcp: [db]}")
    )

    change_conversation(chat.agent.workspace, chat.agent.conversation("a"), Refresh(always=True))
    assert chat.stored == stored
    chat.ok("off alpha")
    assert chat.effect == effect | {"off": ["alpha", "beta"]}
    assert revealed(home) == {"draft": "skills", "react": "skills"}
    assert {"draft", "react"} <= what_is_on(chat)
    for name in ("unseen", "more", "data"):
        assert "has not been applied" in chat.fails(f"on {name}")
    assert "These stay off: unseen" in chat.ok("on 'un*'")
    chat.ok("on alpha")
    chat.ok("off react")
    assert set(revealed(home)) == {"alpha", "draft"}

    home.apply()
    chat.refresh()
    assert ("quiet" in chat.effect["mount"], revealed(home)["unseen"]) == (True, "pulled")


@pytest.mark.parametrize("line", ["off db", "off db --tool write"])
def test_a_switch_outlasts_forgetting_its_server(chat, home, line):
    home.manifest("panel: on\nmcp: {db: {command: db}}\nprojects: {~/project: {mcp: {db: {command: other}}}}\n")
    home.apply()
    chat.ok(line)
    effect = chat.effect
    assert "db-project" in str(effect)
    home.ok("forget", "db", "--yes")
    chat.refresh()
    assert chat.effect == effect


@pytest.mark.parametrize(
    ("lines", "on"),
    [
        (["on data", "off *"], set()),
        (["on data", "off * --server"], {"data", "beta"}),
        (["on db", "off data"], set()),
        (["on *", "off data"], set()),
        (["off data", "on *"], {"data", "beta", "db"}),
        (["off data", "on d* --server"], {"db"}),
        (["off db beta", "on data"], {"data", "beta", "db"}),
        (["off *", "on data"], {"data", "beta", "db"}),
        (["on shared", "off data"], set()),
        (["off data", "on shared"], {"db"}),
        (["off db beta"], set()),
    ],
)
def test_the_later_switch_wins(chat, home, lines, on):
    home.manifest(MANIFEST.replace("data:", "shared: {mcp: [db]}\n      data:"))
    home.apply()
    for line in lines:
        assert "stay" not in chat.ok(line)
    assert what_is_on(chat) & {"data", "beta", "db"} == on
    assert ("db" not in chat.effect.get("hide", ()), "beta" not in chat.effect.get("off", ())) == (
        "db" in on,
        "beta" in on,
    )


def test_a_tool_switch_that_would_do_nothing_is_refused(chat):
    assert "has no tool wirte*" in chat.fails("off db --tool 'wirte*'")
    chat.ok("off *")
    assert "server db is off in this conversation" in chat.fails("on db --tool read")


def test_a_glob_is_listed_and_so_is_what_it_decides(chat, panel):
    chat.ok("off * --server")
    lines = chat.ok("list").splitlines()
    assert lines[1] == "off every server that matches * (this conversation)"
    assert {"off server db (by this conversation's *)", "on  skill alpha"} <= set(lines)
    assert "Switched here by *" in panel.get("conversation?id=a").text


@pytest.mark.parametrize("first", ["db beta", "data db beta"])
@pytest.mark.parametrize("scope", ["", "project"])
def test_a_group_whose_members_are_off_shows_off_and_brings_them_back(chat, panel, scope, first):
    answer = chat.ok(f"off {first} {'--project' if scope else ''}")
    if scope:
        chat.ok(code_in(answer))
    assert not what_is_on(chat) & {"data", "beta", "db"}
    assert "<span>0/2</span>" in panel.get(f"conversation?id=a&scope={scope}").text
    assert panel.post(f"conversation-switch?id=a&scope={scope}&kind=group&name=data&on=on").is_success
    assert what_is_on(chat) >= {"data", "beta", "db"}


@pytest.mark.parametrize("search", ["ALPHA about", "mine alpha", ".dsh/skills/alpha"])
def test_the_quick_panel_searches_as_the_whole_panel_does(panel, search):
    assert "About alpha" in panel.get("skills", params={"q": search}).text
    page = panel.get("conversation", params={"id": "a", "q": search}).text
    assert re.findall(r'class="name">(\w+)', page) == ["alpha"]


def test_a_nul_in_a_target_is_refused(chat, panel):
    assert "NUL" in chat.fails("install a\0b")
    for answer in (panel.post("look?target=a%00b"), panel.post("conversation-take?id=a&target=a%00b")):
        assert (answer.status_code, "NUL" in answer.text) == (422, True)


def test_a_temporary_skill_with_facts_needs_a_yes_to_those_very_files(chat, home):
    home.write("project/risky/SKILL.md", RISKY)
    question = chat.ok("with ./risky")
    assert "runs commands when loaded: echo hi" in question
    home.write("project/risky/SKILL.md", RISKY.replace("hi", "ho"))
    question = chat.ok(code_in(question))
    assert ("echo ho" in question, chat.stored) == (True, None)
    chat.ok(code_in(question))
    assert "risky" in what_is_on(chat)


def test_the_quick_panel_asks_about_facts_too(chat, home, panel):
    home.write("project/risky/SKILL.md", RISKY.replace("hi", "<b>"))
    dialog = panel.post("conversation-take?id=a", data={"target": "./risky"}).text
    assert ("runs commands when loaded: echo &lt;b&gt;" in dialog, chat.stored) == (True, None)
    assert "toast" in panel.post(html.unescape(re.search(r'action="([^"]+)"', dialog)[1])).text
    assert "risky" in what_is_on(chat)


def test_install_adds_a_server_of_the_registry(chat, home):
    package = {"registryType": "npm", "identifier": "pg-mcp", "version": "1.2.3", "transport": {"type": "stdio"}}
    record = {"server": {"name": "io.github.acme/pg-mcp", "version": "9.0.0", "packages": [package]}}
    with loopback(lambda *_: (200, "application/json", json.dumps(record))) as url:
        home.env["SKILLMCP_REGISTRY_URL"] = url
        chat, before = Chat(home), home.snapshot()
        plan = chat.ok("install io.github.acme/pg-mcp")
        assert ("pg-mcp@1.2.3" in plan, home.snapshot()) == (True, before)
        chat.ok(code_in(plan))
    assert "pg-mcp@1.2.3" in home.read(".dsh/cordis.patch.yml")
    assert home.changes() == []


def test_destroy_lists_and_removes_the_conversations_of_its_manifest(chat, home):
    home.skill("project/gamma")
    chat.ok("with ./gamma")
    home.write(f"{FOLDER}/damaged/conversation.json", "{")
    home.write(f"{FOLDER}/theirs/conversation.json", json.dumps({"owner": ["/another.yaml", "/another"]}))
    assert "conversations/a" in home.run("destroy").text
    assert chat.stored
    home.ok("destroy", "--yes")
    assert sorted(os.listdir(home / FOLDER)) == [".lock", "theirs"]


def test_a_conversation_that_dsh_has_dropped_goes_after_a_while(chat, home):
    chat.ok("off db")
    for name in ("dropped", "stored", "recent", "of-another-home"):
        home.write(
            f"{FOLDER}/{name}/conversation.json", chat.stored.replace(".dsh", ".other" if "-" in name else ".dsh")
        )
        if name != "recent":
            os.utime(home / FOLDER / name, (0, 0))
    (home / ".dsh/sessions/project/stored").mkdir(parents=True)
    chat.ok("off alpha")
    assert (home / FOLDER / "dropped").exists()  # nothing shows yet that dsh stores its sessions there
    (home / ".dsh/sessions/project/a").mkdir()
    chat.ok("off beta")
    assert sorted(os.listdir(home / FOLDER)) == [".lock", "a", "of-another-home", "recent", "stored"]
