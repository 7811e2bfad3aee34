"""Each piece of advice that names a command works when it is typed as it was printed.

A case provokes a problem, follows the advice, and shows that the problem is gone. A new `Fix` needs a new case.
"""

import json
import re
import shlex

import pytest
from support.git_server import GitServer
from support.git_sources import LOCK, declare, pins
from support.needs import require
from support.remote import remote_server
from support.web import BROWSER, Reply, serving

from reconciler.core.problems import Fix
from reconciler.render.problems import _REMEDIES

CASES = []
_NEVER_ASK = {"init", "plan", "list", "search", "history", "cost", "login", "logout", "secret list"}


def case(fix):
    def register(function):
        CASES.append(pytest.param(fix, function, id=f"{fix}-{function.__name__}"))
        return function

    return register


class User:
    """Types what the output says. Without a terminal, `--yes` stands for answering the question."""

    def __init__(self, home, fix):
        self.home, self.has_followed = home, False
        self._advice = re.compile(re.sub(r"\\\{\w+\\\}", "[^`]*", re.escape(_REMEDIES[fix])), re.I)

    def _advice_in(self, text):
        """The commands as they were printed, with any `-f FILE` that names the manifest."""
        for line in text.splitlines():
            plain = re.sub(r"`skillmcp -f \S+ ", "`skillmcp ", line)
            if found := self._advice.search(plain):
                commands = re.findall("`skillmcp ([^`]+)`", line)
                first = plain[: found.start()].count("`skillmcp ")
                return commands[first : first + found[0].count("`skillmcp ")]
        return None

    def meets(self, typed):
        self.typed = shlex.split(typed)
        text = self.home.run(*self.typed).text
        self.commands = self._advice_in(text)
        assert self.commands, text

    def reads(self, choice=0, **placeholders):
        """The words of the advised command. A placeholder, such as FILE, is the user's to fill in."""
        self.has_followed = True
        return [placeholders.get(word, word) for word in shlex.split(self.commands[choice])]

    def follows(self, choice=0, stdin="", **placeholders):
        words = self.reads(choice, **placeholders)
        asks = _NEVER_ASK.isdisjoint({words[0], " ".join(words[:2])})
        return self.home.ok(*words, *(["--yes"] if asks else []), stdin=stdin)

    def is_past_it(self):
        result = self.home.ok(*self.typed)
        assert not self._advice_in(result.text), result.text

    def gets_past(self, typed, **options):
        self.meets(typed)
        self.follows(**options)
        self.is_past_it()


def skill(name, body=""):
    return f"---\nname: {name}\ndescription: About it.\n---\n{body}"


def edited_by_hand(home, layers="mcp: {db: {command: old}}"):
    (home / "api").mkdir()
    home.manifest(f"agents: [claude, gemini]\n{layers}\n")
    home.apply()
    home.write(".claude.json", home.read(".claude.json").replace('"old"', '"new"'))


def pinned(home, server):
    repository = server.repository("acme/tools", {"skills/a/SKILL.md": skill("a")})
    declare(home, "acme/tools", "a")
    home.apply()
    return repository


IN_A_PROJECT = "projects: {~/api: {mcp: {db: {command: old}}}}"


@pytest.fixture
def server(tmp_path, home):
    with GitServer(tmp_path / "git") as server:
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        yield server


# Conflicts


@case(Fix.OVERWRITE)
def in_a_plan(home, user, _):
    edited_by_hand(home)
    user.gets_past("plan")


@case(Fix.OVERWRITE)
def one_after_another(home, user, _):
    home.write(".claude.json", json.dumps({"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}))
    home.manifest("agents: [claude]\nmcp: {a: {command: a}, b: {command: b}}")
    user.meets("apply --yes --overwrite a")
    user.follows()
    assert home.changes() == []


@case(Fix.OVERWRITE)
def in_an_edit(home, user, _):
    edited_by_hand(home, IN_A_PROJECT)
    user.meets("remove db --project api --yes")
    user.follows()
    assert not (home / ".claude.json").exists()


@case(Fix.OVERWRITE)
def of_a_manifest_that_was_named(home, user, _):
    home.manifest("version: 1")
    home.write(".claude.json", json.dumps({"mcpServers": {"a": {"command": "x"}}}))
    home.write("other/skillmcp.yaml", "agents: [claude]\nmcp: {a: {command: a}}")
    user.gets_past("plan -f other/skillmcp.yaml")


@case(Fix.IMPORT_EDIT)
def keeping_an_edit(home, user, _):
    edited_by_hand(home)
    user.gets_past("plan")
    assert "new" in home.read("dotfiles/skillmcp.yaml")


@case(Fix.IMPORT_EDIT)
def keeping_an_edit_in_a_project(home, user, _):
    edited_by_hand(home, IN_A_PROJECT)
    user.gets_past("plan")


@case(Fix.FORGET)
def leaving_an_edit(home, user, _):
    edited_by_hand(home, IN_A_PROJECT)
    user.gets_past("plan")
    assert '"new"' in home.read(".claude.json")


@case(Fix.APPLY_OVERWRITING)
def a_leak(home, user, _):
    home.env["TOKEN"] = "value"
    home.manifest("agents: [claude]\nmcp: {db: {command: db, env: {TOKEN: '${TOKEN}'}}}")
    home.apply()
    home.write(".claude.json", home.read(".claude.json").replace("${TOKEN}", "value"))
    user.gets_past("plan")


@case(Fix.UNDO_LATER)
def an_apply_that_others_rest_on(home, user, _):
    home.skill(".claude/skills/notes")
    home.manifest("agents: [dsh]")
    home.ok("import", "notes", "--yes")
    home.apply()
    user.meets("undo 1 --yes")
    newest = user.follows().out.split()[0]
    home.ok("undo", newest, "--yes")
    user.is_past_it()


# The manifest


@case(Fix.START_MANIFEST)
def no_manifest(home, user, _):
    user.gets_past("plan")


@case(Fix.START_MANIFEST)
def no_manifest_but_a_server(home, user, _):
    home.write(".claude.json", json.dumps({"mcpServers": {"a": {"command": "x"}}}))
    user.gets_past("plan", choice=1)


@case(Fix.FILL_MANIFEST)
def a_second_init(home, user, _):
    home.write(".claude.json", json.dumps({"mcpServers": {"found": {"command": "x"}}}))
    home.ok("init")
    user.meets("init")
    user.follows()
    assert "found" in home.read("dotfiles/skillmcp.yaml")


@case(Fix.APPLY)
def a_strangers_manifest(home, user, _):
    del home.env["SKILLMCP_MANIFEST"]
    home.cwd = home.write("clone/skillmcp.yaml", "mcp: {x: {command: cat}}").parent
    user.gets_past("run -- true")


@case(Fix.APPLY)
def not_applied_yet(home, user, _):
    home.manifest("mcp: {x: {command: cat}}")
    user.gets_past("show x")


@case(Fix.SAVE_PLAN)
def a_stale_plan(home, user, _):
    home.manifest("mcp: {x: {command: x}}")
    home.ok("plan", "--out", "plan.json")
    home.manifest("mcp: {x: {command: y}}")
    user.gets_past("apply plan.json --yes", FILE="plan.json")


@case(Fix.IMPORT)
def moving_what_is_not_managed(home, user, _):
    home.write(".claude.json", json.dumps({"mcpServers": {"db": {"command": "x"}}}))
    (home / "api").mkdir()
    home.manifest("agents: [claude]")
    user.gets_past("move db --project api --yes")


@case(Fix.IMPORT_REPLACING)
def another_server_of_the_name(home, user, _):
    home.write(".gemini/settings.json", json.dumps({"mcpServers": {"db": {"command": "theirs"}}}))
    home.manifest("agents: [claude]\nmcp: {db: {command: ours}}")
    user.gets_past("import gemini --yes")
    assert "theirs" in home.read("dotfiles/skillmcp.yaml")


@case(Fix.IMPORT_INTO_PROJECT)
def into_a_teams_manifest(home, user, _):
    del home.env["SKILLMCP_MANIFEST"]
    home.write(".claude.json", json.dumps({"mcpServers": {"db": {"command": "x"}}}))
    home.git("api", "init")
    home.cwd = home / "api"
    home.ok("init", "--team")
    user.meets("import --yes")
    user.follows(NAME="db")
    assert "db:" in home.read("api/skillmcp.yaml")


@case(Fix.ENABLE)
def an_exception_to_a_glob(home, user, _):
    home.skill("dotfiles/skills/a")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: off, mine/a: off}")
    user.gets_past("enable mine/* --yes")
    assert (home / ".dsh/skills/a").exists()


@case(Fix.ENABLE)
def a_skill_that_no_entry_installs(home, user, _):
    home.skill("dotfiles/skills/a")
    home.manifest("sources: {mine: ./skills}")
    user.gets_past("show a")


@case(Fix.ENABLE)
def off_by_the_agents_setting(home, user, _):
    home.skill(".gemini/skills/a")
    home.write(".gemini/settings.json", json.dumps({"skills": {"disabled": ["a"]}}))
    home.manifest("agents: [gemini]")
    user.gets_past("show a")


@case(Fix.ENABLE_FOR_AGENT)
def kept_from_an_agent(home, user, _):
    home.manifest("agents: [dsh, claude]\nmcp: {db: {command: run, agents: [dsh]}}")
    home.apply()
    user.gets_past("enable db --yes")
    assert "db" in home.read(".claude.json")


@case(Fix.SEE_COST)
def a_skill_past_the_budget(home, user, _):
    for name in ("a", "b"):
        home.skill(f".claude/skills/{name}")
    home.manifest("agents: [claude]\ngroups: {pair: {skills: [a, b]}}")
    home.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "10"
    user.meets("show a")
    assert "pair" in user.follows().out


@case(Fix.ENABLE_IN_PROJECT)
def an_agent_without_sessions(home, user, _):
    home.manifest("agents: [claude]\nmcp: {db: {command: db, enabled: off}}")
    (home / "api").mkdir()
    home.cwd = home / "api"
    user.meets("run --on db -- claude")
    user.follows(NAME="db")
    assert home.ok("show", "db", "--format", "json").json["state"] == "on"


@case(Fix.DISABLE)
def removing_from_a_layer_that_lacks_it(home, user, _):
    home.manifest("mcp: {db: {command: db}}")
    (home / "api").mkdir()
    home.apply()
    user.meets("remove db --project api --yes")
    user.follows()
    states = [home.ok("show", "db", *where, "--format", "json").json["state"] for where in ([], ["--project", "api"])]
    assert states == ["on", "off"]


@case(Fix.EDIT)
def a_skill_that_exists(home, user, _):
    require("a POSIX shell")
    home.ok("new", "notes", "-d", "Notes.", "--yes")
    home.env["EDITOR"] = shlex.join(["sh", "-c", 'echo Changed. >> "$0"'])
    user.meets("new notes -d Other. --yes")
    user.follows()
    assert "Changed." in home.ok("show", "notes").out


@case(Fix.DESTROY)
def a_disk_that_is_away(home, user, _):
    (home / "disk/api").mkdir(parents=True)
    home.manifest("agents: [gemini]\nprojects: {~/disk/api: {mcp: {db: {command: db}}}}")
    home.apply()
    (home / "disk").rename(home / "away")
    user.meets("destroy --yes")
    (home / "away").rename(home / "disk")
    user.follows()
    assert not list((home / "disk/api").iterdir())


@case(Fix.DESTROY_OTHER)
def the_manifest_before(home, user, _):
    require("symlinks")
    del home.env["SKILLMCP_MANIFEST"]
    home.manifest("agents: [claude]\nmcp: {db: {command: db}}")
    home.ok("use", "dotfiles")
    home.apply()
    home.write("other/skillmcp.yaml", "version: 1")
    user.meets("use other")
    user.follows()
    assert not (home / ".claude.json").exists()


# Pins


@case(Fix.ALLOW_LOCK_CHANGE)
def no_lock(home, user, fixture):
    pinned(home, fixture("server"))
    (home / LOCK).unlink()
    user.gets_past("plan --locked")


@case(Fix.UPDATE)
def a_skill_newer_than_the_pin(home, user, fixture):
    pinned(home, fixture("server")).commit({"skills/b/SKILL.md": skill("b")})
    declare(home, "acme/tools", "a", "b")
    user.gets_past("plan")


@case(Fix.UPDATE_ALL)
def a_rewritten_history(home, user, fixture):
    require("git")
    pinned(home, fixture("server"))
    home.write(LOCK, home.read(LOCK).replace(pins(home)["s"]["commit"], "1" * 40))
    user.gets_past("plan")


@case(Fix.REVIEW_UPDATE)
def content_that_is_not_the_locks(home, user, fixture):
    other = pinned(home, fixture("server")).commit({"skills/a/SKILL.md": skill("a", "Other.")})
    home.write(LOCK, home.read(LOCK).replace(pins(home)["s"]["commit"], other))
    user.gets_past("plan")


# Secrets and signing in


@case(Fix.SET_SECRET)
def an_unset_variable(home, user, _):
    home.manifest("agents: [dsh, claude]\nmcp: {db: {command: db, env: {KEY: '${KEY}'}}}")
    user.gets_past("plan", stdin="value\n")


@case(Fix.SET_SECRET)
def a_secret_that_is_not_stored(home, user, _):
    home.manifest("secrets: {KEY: stored}\nmcp: {db: {command: db, env: {KEY: '${KEY}'}}}")
    user.gets_past("plan", stdin="value\n")


@case(Fix.LOG_IN)
def not_signed_in(home, user, _):
    with remote_server() as remote:
        home.manifest(f"mcp: {{x: {{url: '{remote.url}/oauth/mcp', oauth: on}}}}")
        home.apply()
        home.env["BROWSER"] = BROWSER
        user.meets("check x")
        process = home.spawn(*user.reads())
        _, said = process.communicate(timeout=60)
        assert process.returncode == 0, said
        user.is_past_it()


@case(Fix.SHARE)
def a_skill_of_one_agent(home, user, _):
    home.skill(".claude/skills/review")
    (home / ".dsh").mkdir()
    user.meets("import --yes")
    user.follows()
    home.apply()
    assert (home / ".dsh/skills/review/SKILL.md").exists()


# Finding the right name


@case(Fix.LIST)
def an_unknown_name(home, user, _):
    home.skill(".dsh/skills/review")
    home.manifest("version: 1")
    user.meets("show zzz")
    home.ok("show", user.follows().out.splitlines()[1].split()[1])


@case(Fix.LIST_SECRETS)
def an_unknown_secret(home, user, _):
    home.ok("secret", "set", "KEY", "--yes", stdin="value\n")
    user.meets("secret remove ZZZZZZ --yes")
    home.ok("secret", "remove", user.follows().out.splitlines()[1].split()[0], "--yes")


@case(Fix.HISTORY)
def an_unknown_apply(home, user, _):
    home.ok("add", "db", "--yes", "--", "db")
    user.meets("undo 9 --yes")
    home.ok("undo", user.follows().out.split()[0], "--yes")


@case(Fix.SEARCH)
def a_server_under_another_owner(home, user, _):
    package = {"registryType": "npm", "identifier": "pg", "version": "1.0.0", "transport": {"type": "stdio"}}
    record = {"server": {"name": "io.github.acme/pg", "description": "SQL.", "version": "1", "packages": [package]}}

    def catalogs(request):
        if "wrong" in request.path:
            return Reply(404)
        return Reply(body=record if "versions" in request.path else {"servers": [record], "skills": []})

    with serving(catalogs) as url:
        home.env |= {"SKILLMCP_REGISTRY_URL": url, "SKILLMCP_SKILLS_URL": url}
        user.meets("add io.github.wrong/pg --yes")
        home.ok(*re.search("skillmcp (add .*)", user.follows().out)[1].split(), "--yes")


@case(Fix.LOG_OUT)
def a_sign_in_that_outlives_its_server(home, user, _):
    with remote_server() as remote:
        home.ok("add", "x", "--url", f"{remote.url}/oauth/mcp", "--yes")
        home.env["BROWSER"] = BROWSER
        assert home.spawn("login", "x").wait(60) == 0
        user.meets("remove x --yes")
        assert "Signed out of x" in user.follows().out


@case(Fix.SWITCH_TOOLS_THERE)
@case(Fix.SWITCH_TOOLS_THERE_IN_PROJECT)
def switched_in_the_wrong_manifest(home, user, _):
    personal = home.manifest("agents: [dsh, claude]\nmcp: {db: {command: db}}")
    home.apply()
    home.git("api", "init")
    home.write("api/skillmcp.yaml", "agents: [dsh, claude]\nprojects: {.: {}}")
    del home.env["SKILLMCP_MANIFEST"]
    home.cwd = home / "api"
    assert home.fails("disable", "db", "--tool", "drop", "--yes").count("error:") == 1
    user.meets("disable db --tool drop --tool wipe --yes")
    user.follows()
    assert "tools: drop off, wipe off" in home.ok("list", "-f", personal).out


@pytest.mark.parametrize(("fix", "story"), CASES)
def test_the_advice_gets_past_the_problem(home, request, fix, story):
    user = User(home, fix)
    story(home, user, request.getfixturevalue)
    assert user.has_followed


def test_every_fix_is_worded_and_each_that_names_a_command_has_a_case():
    assert set(_REMEDIES) == set(Fix)
    assert {fix for fix, words in _REMEDIES.items() if "`skillmcp " in words} == {one.values[0] for one in CASES}


def test_advice_never_repeats_arguments_that_may_be_secret(home):
    home.write(".claude.json", json.dumps({"mcpServers": {"db": {"command": "x"}}}))
    home.manifest("agents: [claude]")
    said = home.fails("add", "db", "--yes", "--", "db", "canary")
    assert "by adding --overwrite db" in said
    assert "canary" not in said
    home.ok("add", "db", "--overwrite", "db", "--yes", "--", "db", "canary")
