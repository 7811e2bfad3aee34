"""`import` of what people really have in OpenCode, Copilot CLI, Qwen Code, Kimi Code and Cline."""

import json
import re
import subprocess

import pytest
from support.bridging import Bridge
from support.remote import remote_server
from support.rows import MANIFEST, PATCH, declared, repository, states, stored
from support.whole_machine import dump, take_over

URL = "https://a.test/mcp"
TOKEN = "canary-aB3dE5fG7hJ9kL1mN3pQ"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
FILES = {
    "claude": ".claude.json",
    "cline": ".cline/data/settings/cline_mcp_settings.json",
    "copilot": ".copilot/mcp-config.json",
    "gemini": ".gemini/settings.json",
    "kimi": ".kimi-code/mcp.json",
    "opencode": ".config/opencode/opencode.json",
    "qwen": ".qwen/settings.json",
}


def give(home, agent, servers, **settings):
    dump(home, FILES[agent], **{"mcp" if agent == "opencode" else "mcpServers": servers}, **settings)


def entries(home, agent):
    return json.loads(home.read(FILES[agent])).get("mcp" if agent == "opencode" else "mcpServers", {})


def remote(agent, url=URL, **keys):
    if agent in ("qwen", "gemini"):
        return {"httpUrl": url, **keys}
    return {"type": {"opencode": "remote", "cline": "streamableHttp"}.get(agent, "http"), "url": url, **keys}


NO_SIGN_IN = [
    ("opencode", {"oauth": False}),
    ("opencode", {"oauth": {}}),
    ("claude", {"oauth": {}}),
    ("qwen", {"oauth": {"enabled": False}}),
    ("qwen", {"oauth": {"enabled": False, "clientId": "abc"}}),
    ("qwen", {"authProviderType": "dynamic_discovery"}),
    ("gemini", {"authProviderType": "dynamic_discovery"}),
]


@pytest.mark.parametrize(("agent", "keys"), NO_SIGN_IN)
def test_a_server_with_a_token_and_no_sign_in_comes_in_and_works(home, agent, keys):
    with remote_server() as server:
        give(home, agent, {"gh": remote(agent, f"{server.url}/mcp", headers=HEADERS, **keys)})
        take_over(home)
        entry = entries(home, agent)["gh"]
        assert entry.keys() <= {"type", "command", "args", "env"}
        word = entry.get("args", entry["command"])[-1]
        with Bridge(home, process=home.spawn("bridge", word, stdin=subprocess.PIPE, text=False)) as bridge:
            assert bridge.open().call("echo", text="hi") == "hi"
        assert server.sent("tools/call")[0].headers["authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(("agent", "keys"), NO_SIGN_IN)
def test_keys_that_ask_for_no_sign_in_leave_for_the_bridge_and_come_back(home, agent, keys):
    home.env["KEY"] = "value"
    entry = remote(agent, headers={"X-Key": "{env:KEY}" if agent == "opencode" else "${KEY}"}, **keys)
    give(home, agent, {"gh": entry})
    take_over(home)
    home.ok("disable", "gh", "--tool", "a*b*", "--yes")
    home.ok("enable", "gh", "--tool", "a*b*", "--yes")
    assert entries(home, agent)["gh"].items() >= keys.items()
    home.ok("secret", "set", "KEY", "--yes", stdin="value")
    assert "command" in entries(home, agent)["gh"]
    home.write(FILES[agent], home.read(FILES[agent]).replace("a.test", "b.test"))
    home.ok("import", "gh", "--yes")
    assert declared(home)["mcp"]["gh"]["extra"][agent].keys() == keys.keys()


@pytest.mark.parametrize("keys", [keys for _, keys in NO_SIGN_IN])
def test_a_pasted_server_needs_none_of_those_keys(home, keys):
    home.ok("import", "-", "--yes", stdin=json.dumps({"gh": {"url": URL, "headers": HEADERS, **keys}}))
    assert declared(home)["mcp"]["gh"] == {"url": URL, "headers": {"Authorization": "Bearer ${GH_TOKEN}"}}


@pytest.mark.parametrize(
    ("agent", "keys"), [("qwen", {"authProviderType": "google_credentials"}), ("claude", {"headersHelper": "get"})]
)
@pytest.mark.parametrize("namesake", [False, True])
def test_a_server_that_cannot_be_written_back_is_left_out_alone(home, agent, keys, namesake):
    entry = remote(agent, headers={"X-Api-Key": TOKEN}, **keys)
    give(home, agent, {"gh": entry, "ok": {"command": "x"}})
    give(home, "kimi", {"gh" if namesake else "other": {"command": "y"}})
    assert "left out server gh: it cannot go to" in take_over(home).err
    assert declared(home)["mcp"] == {
        "ok": {"command": "x", "agents": [agent]},
        "gh" if namesake else "other": {"command": "y", "agents": ["kimi"]},
    }
    assert ("secrets" in declared(home), stored(home), entries(home, agent)["gh"]) == (False, {}, entry)
    assert "left out server gh" in home.fails("import", "gh", "--yes")


def change(home, path, change):
    data = json.loads(home.read(path))
    change(data)
    dump(home, path, **data)


def state_in(home, agent, name="x"):
    return states(home, "--agent", agent).get(name, "off")


def switch_off_by_hand(home, agent):
    if agent == "codex":
        home.write(".codex/config.toml", home.read(".codex/config.toml") + "enabled = false\n")
    elif agent == "dsh":
        home.write(PATCH, home.read(PATCH).replace("      config:", "      disabled: true\n      config:"))
    elif agent == "qwen":
        change(home, FILES[agent], lambda data: data.update(mcp={"excluded": ["x"]}))
    elif agent == "copilot":
        dump(home, ".copilot/settings.json", disabledMcpServers=["x"])
    else:
        off = {"disabled": True} if agent == "cline" else {"enabled": False}
        change(home, FILES[agent], lambda data: data.get("mcp", data.get("mcpServers"))["x"].update(off))


@pytest.mark.parametrize("agent", ["cline", "kimi", "opencode", "codex", "dsh", "qwen", "copilot"])
def test_a_server_that_is_switched_off_in_one_agent_is_off_for_that_one(home, agent):
    home.manifest(f"agents: [claude, {agent}]\nmcp:\n  x: {{command: srv}}\n")
    home.apply()
    switch_off_by_hand(home, agent)
    home.ok("import", "x", "--yes")
    assert declared(home)["mcp"]["x"] == {"command": "srv", "per_agent": {agent: {"enabled": "off"}}}
    home.apply()
    assert (state_in(home, "claude"), state_in(home, agent)) == ("on", "off")
    home.ok("enable", "x", "--agent", agent, "--yes")
    assert state_in(home, agent) == "on"


def test_an_edit_goes_to_all_and_each_switch_to_its_agent(home):
    home.manifest("agents: [claude, cline, kimi]\nmcp:\n  x: {command: srv}\n")
    home.apply()
    switch_off_by_hand(home, "cline")
    switch_off_by_hand(home, "kimi")
    home.write(FILES["cline"], home.read(FILES["cline"]).replace("srv", "new"))
    home.ok("import", "x", "--yes")
    off = {"enabled": "off"}
    assert declared(home)["mcp"]["x"] == {"command": "new", "per_agent": {"cline": off, "kimi": off}}


def test_a_server_that_only_one_agent_has_is_simply_off(home):
    home.manifest("agents: [claude, cline]\nmcp:\n  x: {command: srv, agents: [cline]}\n")
    home.apply()
    switch_off_by_hand(home, "cline")
    home.ok("import", "x", "--yes")
    assert declared(home)["mcp"]["x"] == {"command": "srv", "agents": ["cline"], "enabled": "off"}
    assert home.changes() == []


@pytest.mark.parametrize("off", ["enabled: off", "per_agent: {cline: {enabled: off}, claude: {enabled: off}}"])
def test_a_server_that_is_switched_on_in_one_agent_is_on_for_that_one(home, off):
    home.manifest(f"agents: [claude, cline]\nmcp:\n  x: {{command: srv, {off}}}\n")
    home.apply()
    change(home, FILES["cline"], lambda data: data["mcpServers"]["x"].update(disabled=False))
    home.ok("import", "x", "--yes")
    assert (home.changes(), state_in(home, "claude"), state_in(home, "cline")) == ([], "off", "on")


@pytest.mark.parametrize(("applied", "pending"), [("on", "off"), ("off", "on")])
def test_a_switch_that_waits_in_the_manifest_is_not_taken_back(home, applied, pending):
    text = "agents: [cline, qwen]\nmcp:\n  x: {command: srv, enabled: %s}\n"
    home.manifest(text % applied)
    home.apply()
    home.manifest(text % pending)
    home.ok("import", "x", "--yes")
    assert home.read(MANIFEST) == text % pending


def give_switched_off(home, agent, entry):
    give(home, agent, {"x": entry})
    if agent == "gemini":
        dump(home, ".gemini/mcp-server-enablement.json", x={"enabled": False})
    else:
        switch_off_by_hand(home, agent)


@pytest.mark.parametrize("agent", ["qwen", "copilot", "gemini"])
@pytest.mark.parametrize("on_elsewhere", [False, True])
def test_a_server_that_a_switch_keeps_off_is_adopted_and_stays_off(home, agent, on_elsewhere):
    entry = {"command": "srv", "env": {"API_TOKEN": TOKEN}}
    give_switched_off(home, agent, entry)
    give(home, "kimi", {"x": entry} if on_elsewhere else {})
    take_over(home)
    assert TOKEN not in home.read(FILES[agent])
    adopted = entries(home, agent)["x"]
    assert (state_in(home, agent), "disabled" in adopted) == ("off", False)
    home.ok("enable", "x", *(["--agent", agent] if on_elsewhere else []), "--yes")
    assert (state_in(home, agent), entries(home, agent)["x"], home.changes()) == ("on", adopted, [])
    home.ok("disable", "x", "--yes")
    assert (state_in(home, agent), entries(home, agent)["x"], home.changes()) == ("off", adopted, [])


def test_a_projects_server_that_a_switch_keeps_off_is_adopted_too(home):
    (home / "app").mkdir()
    own = {"mcpServers": {"x": {"command": "srv", "env": {"API_TOKEN": TOKEN}}}, "disabledMcpServers": ["x"]}
    dump(home, FILES["claude"], projects={str(home / "app"): own})
    take_over(home)
    assert TOKEN not in home.read(FILES["claude"])
    assert states(home, "--project", "app") == {"x": "off"}
    home.ok("enable", "x", "--project", "app", "--yes")
    assert states(home, "--project", "app") == {"x": "on"}


SKILL = "dotfiles/skills/x/SKILL.md"


def switch_skill_off(home, agent):
    if agent == "cline":
        path = ".cline/skills/x/SKILL.md"
        home.write(path, home.read(path).replace("\n---", "\ndisabled: true\n---"))
    elif agent == "opencode":
        dump(home, FILES[agent], permission={"skill": {"x": "deny"}})
    elif agent == "copilot":
        dump(home, ".copilot/settings.json", disabledSkills=["x"])
    elif agent == "kimi":
        home.write(".kimi-code/config.toml", '[[skills.config]]\nname = "x"\nenabled = false\n')
    else:
        dump(home, FILES[agent], skills={"disabled": ["x"]})


@pytest.mark.parametrize("agent", ["qwen", "gemini", "copilot", "kimi", "opencode", "cline"])
@pytest.mark.parametrize("key", ["mine/x", "mine/*"])
def test_a_skill_that_is_switched_off_in_one_agent_is_off_for_that_one(home, agent, key):
    home.skill("dotfiles/skills/x")
    home.manifest(f"agents: [codex, {agent}]\nsources: {{mine: ./skills}}\nskills: {{{key}: on}}\n")
    home.apply()
    switch_skill_off(home, agent)
    home.ok("import", "x", "--yes")
    assert declared(home)["skills"] == {key: "on", "x": {"enabled": "off", "agents": [agent]}}
    home.apply()
    assert (state_in(home, "codex"), state_in(home, agent)) == ("on", "off")
    home.ok("enable", "x", "--yes")
    assert (state_in(home, agent), home.changes()) == ("on", [])


@pytest.fixture(params=["adopted", "alone", "git"])
def shut_copy(request, home):
    """Cline has a folder that the manifest manages, and has written its key into that."""
    if request.param == "git":
        home.manifest(f"agents: [cline, qwen]\nsources: {{r: {repository(home, 'x')}}}\nskills: {{r/x: on}}\n")
    else:
        for agent in ("cline", "qwen") if request.param == "adopted" else ("cline",):
            home.skill(f".{agent}/skills/x")
        home.ok("import", "--yes")
    home.apply()
    switch_skill_off(home, "cline")
    return home


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("applied", [False, True])
def test_clines_key_in_a_copy_is_a_switch_and_no_part_of_the_skill(shut_copy, edited, applied):
    home, path = shut_copy, ".cline/skills/x/SKILL.md"
    if edited:
        home.write(path, home.read(path) + "More.\n")
    home.ok("import", "x", "--yes")
    if edited:
        assert home.read(SKILL) == "---\nname: x\ndescription: About x.\n---\nBody.\nMore.\n"
    elif "r" in declared(home)["sources"]:
        assert not (home / SKILL).exists()
    else:
        assert "disabled" not in home.read(SKILL)
    if applied:
        home.apply()
    assert state_in(home, "cline") == "off"
    assert "qwen" not in declared(home)["agents"] or state_in(home, "qwen") == "on"
    home.ok("enable", "x", "--yes")
    if edited:  # an edit of the source waits for an apply
        home.apply()
    assert state_in(home, "cline") == "on"


@pytest.mark.parametrize("key", ["r/x", "r/*"])
def test_a_later_edit_keeps_the_switch_to_its_agent(home, key):
    home.manifest(f"agents: [cline, qwen]\nsources: {{r: {repository(home, 'x')}}}\nskills: {{{key}: on}}\n")
    home.apply()
    switch_skill_off(home, "cline")
    home.ok("import", "x", "--yes")
    home.apply()
    home.write(".qwen/skills/x/SKILL.md", home.read(".qwen/skills/x/SKILL.md") + "More.\n")
    home.ok("import", "x", "--yes")
    home.apply()
    assert (state_in(home, "cline"), state_in(home, "qwen")) == ("off", "on")


def test_enable_lifts_clines_key_in_a_copy(shut_copy):
    shut_copy.ok("enable", "x", "--yes")
    assert (state_in(shut_copy, "cline"), shut_copy.changes()) == ("on", [])


def test_a_copy_with_clines_key_and_another_edit_is_still_a_conflict(shut_copy):
    shut_copy.write(".cline/skills/x/SKILL.md", shut_copy.read(".cline/skills/x/SKILL.md") + "More.\n")
    assert [change[0] for change in shut_copy.changes()] == ["conflict"]


@pytest.mark.parametrize("agent", ["cline", "kimi"])
@pytest.mark.parametrize("is_set", [False, True])
def test_an_editors_variable_becomes_a_reference_only_if_it_is_set(home, agent, is_set):
    home.env |= {"KEY": "value"} if is_set else {}
    local = {"command": "srv", "args": ["${input:key}"], "env": {"API_KEY": "${env:KEY}"}}
    give(home, agent, {"x": local, "y": remote(agent, headers={"Authorization": "Bearer ${env:KEY}"})})
    original, notes = home.read(FILES[agent]), take_over(home).text
    servers, text = declared(home)["mcp"], "${KEY}" if is_set else "${env:KEY}"
    assert (servers["x"]["env"]["API_KEY"], servers["y"]["headers"]["Authorization"]) == (text, f"Bearer {text}")
    assert ("env.API_KEY keeps ${env:KEY} as text, since KEY is not set" in notes) != is_set
    assert ((home.read(FILES[agent]) == original) != is_set, stored(home)) == (True, {})


def test_a_saved_token_is_not_called_an_approval(home):
    give(home, "cline", {"x": remote("cline", oauth={"tokens": {"access_token": TOKEN}})})
    notes = take_over(home).text
    assert "what Cline has saved in its `oauth` stays on this machine" in notes
    assert "approval" not in notes.replace(str(home.path), "")


def test_sharing_says_what_it_chooses(home):
    home.skill("dotfiles/skills/doc")
    home.skill("dotfiles/other/doc", body="Other.\n")
    home.manifest("""
        agents: [claude, qwen, kimi]
        sources: {mine: ./skills, other: ./other}
        skills:
          mine/doc: {agents: [claude]}
          other/doc: {agents: [qwen]}
        mcp:
          plain: {command: srv, agents: [claude]}
          own: {command: srv, agents: [claude]}
          helped: {url: "https://a.test", extra: {claude: {headersHelper: get}}, agents: [claude]}
          varied: {command: srv, agents: [claude, qwen], per_agent: {qwen: {args: [a]}}}
          idle: {command: srv, enabled: off, agents: [claude]}
          db-1: {command: srv, agents: [claude]}
        projects:
          ~/app:
            mcp:
              plain: {enabled: off, agents: [claude]}
              db-*: {enabled: off, agents: [claude]}
        """)
    (home / "app").mkdir()
    home.apply()
    give(home, "kimi", {"own": {"command": "./relative"}})  # which import leaves out
    notes = home.ok("import", "--share", "--yes").text
    assert [line.removeprefix("note: ") for line in notes.splitlines() if line.startswith("note:")] == [
        "not shared with an agent that has something of that name: own (kimi)",
        "not shared, since only its own agent can run it: helped",
        "the agents' versions differ, and the new agents get this one: doc (as in qwen), varied (as in claude)",
        "off for the new agents too: idle, plain in project:~/app",
        "a switch by glob is not extended, so it does not hold for the new agents: db-1 (db-* in project:~/app)",
    ]
    assert declared(home)["skills"]["other/doc"] == {"agents": ["qwen", "kimi"]}


@pytest.mark.parametrize(
    ("settings", "tools"),
    [
        ({"permission": {"gh_*": "deny", "gh_read": "allow"}}, {"*": "off", "read": "on"}),
        ({"tools": {"gh_*": False, "gh_read": True}}, {"*": "off", "read": "on"}),
        ({"tools": {"gh_*": False}, "permission": {"gh_get*": "ask"}}, {"*": "off", "get*": "on"}),
        ({"permission": {"gh_read": "allow", "gh_*": "deny"}}, {"*": "off"}),
        ({"permission": {"gh_read": "deny", "*": "allow"}}, None),
        ({"permission": "deny"}, {"*": "off"}),
    ],
)
def test_a_pasted_config_has_the_tools_that_it_has_on_the_machine(home, settings, tools):
    give(home, "opencode", {"gh": {"type": "local", "command": ["srv"]}}, **settings)
    home.ok("import", home.write("pasted.json", home.read(FILES["opencode"])), "--yes")
    assert declared(home)["mcp"]["gh"].get("tools") == tools
    home.ok("undo", "--yes")
    home.ok("import", "--yes")
    assert declared(home)["mcp"]["gh"].get("tools") == tools


def test_an_exception_does_not_undo_the_entrys_own_off(home):
    entry = {"command": "srv", "disabledTools": ["read"]}
    pasted = {"mcpServers": {"gh": entry}, "permission": {"gh_r*": "deny", "gh_read": "allow"}}
    home.ok("import", "-", "--yes", stdin=json.dumps(pasted))
    assert declared(home)["mcp"]["gh"]["tools"] == {"r*": "off"}


@pytest.mark.parametrize("seed", ["1", "2", "3"])
def test_messages_have_one_order_in_every_run(home, seed):
    home.env["PYTHONHASHSEED"] = seed
    saved = {"oauth": {"a": 1}, "metadata": {"a": 1}, "autoApprove": ["a"], "alwaysAllow": ["a"]}
    give(home, "cline", {"saved": remote("cline", **saved)})
    oauth = {"clientId": "abc", "clientSecret": TOKEN, "audiences": ["a"]}
    give(home, "gemini", {"signed": remote("gemini", oauth=oauth, targetAudience="a", targetServiceAccount="b")})
    for agent in ("claude", "copilot", "kimi", "qwen"):
        give(home, agent, {"x": {"command": "srv"}})
    dump(home, "app/.claude/settings.local.json", permissions={"deny": ["mcp__x__write"]})
    dump(home, "app/.github/copilot/settings.local.json", disabledMcpServers=["x"])
    dump(home, "app/.kimi-code/mcp.json", mcpServers={"x": {"enabled": False}})
    dump(home, "app/.qwen/settings.json", mcp={"excluded": ["x"]})
    home.cwd = home / "app"
    said = "".join(home.spawn("import", "--yes").communicate())
    assert re.findall(r"saved in its `(\w+)`", said) == sorted(saved)
    assert re.findall(r"the rest of its `(\w+)`", said) == ["oauth", "targetAudience", "targetServiceAccount"]
    assert re.findall(r"left out how (\w+)", said) == ["Copilot", "Kimi", "Qwen"]


@pytest.fixture
def off_by_another_manifest(home):
    (home / "app").mkdir()
    give(home, "qwen", {"x": {"command": "srv"}})
    home.write("other.yaml", "agents: [qwen]\nmcp: {x: off}\n")
    home.ok("apply", "-f", "other.yaml", "--yes")


def test_a_server_that_is_off_does_not_rely_on_another_manifests_switch(home, off_by_another_manifest):
    home.manifest("agents: [qwen]\nmcp: {x: {command: srv, enabled: off}}\n")
    assert "managed by another manifest" in home.fails("apply", "--yes")


def test_taking_over_a_global_off_does_not_promise_a_project_the_server(home, off_by_another_manifest):
    home.manifest("agents: [qwen]\nmcp: {x: off}\nprojects:\n  ~/app:\n    mcp: {x: on}\n")
    assert "which a project cannot undo" in home.fails("apply", "--yes", "--overwrite", "x")


@pytest.mark.parametrize("agent", ["qwen", "copilot"])
@pytest.mark.parametrize("on_elsewhere", [False, True])
def test_a_server_that_is_taken_off_the_agents_list_by_hand_stays_on(home, agent, on_elsewhere):
    give_switched_off(home, agent, {"command": "srv"})
    give(home, "kimi", {"x": {"command": "srv"}} if on_elsewhere else {})
    take_over(home)
    if agent == "qwen":
        change(home, FILES[agent], lambda data: data["mcp"].update(excluded=[]))
    else:
        dump(home, ".copilot/settings.json", disabledMcpServers=[])
    home.ok("import", "x", "--yes")
    home.apply()
    assert (state_in(home, agent), home.changes()) == ("on", [])


@pytest.mark.parametrize("words", [["x"], ["x*"], ["--share", "x"]])
def test_a_named_server_comes_in_for_the_agents_that_have_it_on_too(home, words):
    give(home, "kimi", {"x": {"command": "srv"}})
    give(home, "cline", {"x": {"command": "srv", "disabled": True}})
    home.ok("import", *words, "--yes")
    expected = {"command": "srv", "per_agent": {"cline": {"enabled": "off"}}}
    assert declared(home)["mcp"]["x"] == expected
    home.ok("import", *words, "--yes")
    assert declared(home)["mcp"]["x"] == expected


@pytest.mark.parametrize("others", [[], ["kimi-code"]])
def test_clines_key_does_not_make_another_version_of_a_skill(home, others):
    for folder in others:
        home.skill(f".{folder}/skills/x")
    home.skill(".cline/skills/x", keys="disabled: true\n")
    take_over(home)
    assert (list(declared(home)["sources"]), state_in(home, "cline")) == (["mine"], "off")
    assert "disabled" not in home.read(SKILL)
    home.ok("enable", "x", "--agent", "cline", "--yes")
    assert (state_in(home, "cline"), home.changes()) == ("on", [])
    home.ok("destroy", "--yes")
    assert "disabled: true" in home.read(".cline/skills/x/SKILL.md")


def test_clines_key_does_not_hide_a_flag_that_was_set_by_hand(shut_copy):
    path = ".cline/skills/x/SKILL.md"
    shut_copy.write(path, shut_copy.read(path).replace("name: x", "name: x\ndisable-model-invocation: true"))
    assert [change[0] for change in shut_copy.changes()] == ["conflict"]


def paste(home, **settings):
    text = json.dumps({"mcp": {"db": {"type": "local", "command": ["db"]}}, **settings})
    return home.ok("import", "-", "--yes", stdin=text)


@pytest.mark.parametrize("permission", [["x"], {"db_*": None}, {"db_drop": {"*": "deny", "safe": "allow"}}])
def test_a_pasted_denial_outlasts_a_rule_that_does_not_allow_the_tool(home, permission):
    assert "left out" not in paste(home, tools={"db_drop": False}, permission=permission).text
    assert declared(home)["mcp"]["db"]["tools"] == {"drop": "off"}


@pytest.mark.parametrize(
    "settings", [{"permission": {"db_drop": {"users": "deny"}}}, {"permissions": {"deny": ["mcp__db__drop(t:users)"]}}]
)
def test_a_pasted_denial_for_some_arguments_is_reported(home, settings):
    assert "cannot deny a tool for some arguments only" in paste(home, **settings).err


def test_so_is_one_in_opencodes_own_file(home):
    give(home, "opencode", {"db": {"type": "local", "command": ["db"]}}, permission={"db_drop": {"users": "deny"}})
    assert "cannot deny a tool for some arguments only" in home.ok("import", "--yes").err


@pytest.mark.parametrize("names", ['"x","y"', '"y","x"', '"w","x","y"', '"x", "y"'])
@pytest.mark.parametrize("lifted", ["x", "x y"])
def test_destroy_restores_the_blanks_of_a_list(home, names, lifted):
    servers = '{"x":{"command":"a"},"y":{"command":"b"}}'
    text = f'{{"mcpServers":{servers},"mcp":{{"excluded":[{names}]}}}}'
    home.write(FILES["qwen"], text)
    home.manifest("agents: [qwen]\n")
    home.ok("enable", *lifted.split(), "--yes")
    assert state_in(home, "qwen") == "on"
    home.ok("destroy", "--yes")
    assert home.read(FILES["qwen"]) == text
