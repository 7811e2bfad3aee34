"""The promises hold through any mix of manifest edits, hand edits, other programs, a lost ledger and destroy."""

import json
import re
import shutil
from contextlib import ExitStack
from unittest import mock

import yaml
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support.faults import home_in_memory

from reconciler.engine import folder_writer

PATCH, CLAUDE, LEDGER = ".dsh/cordis.patch.yml", ".claude.json", ".local/state/skillmcp/ledger.json"
HAND_ROW = """# mine
- insert:
    - id: hand # by hand
      name: "@deepseek-ai/dsh-mcp-client"
      config: {serverName: hand, transport: stdio, command: hand, env: {KEY: canary-on-disk}}
"""
ROOTS = {"dsh": ".dsh/skills", "claude": ".claude/skills"}
owners = st.sampled_from(["first", "second"])
agent_lists = st.sampled_from([["dsh"], ["claude"], ["dsh", "claude"]])
servers = st.dictionaries(st.sampled_from(["srv-a", "srv-b", "srv-c"]), st.sampled_from(["one", "two"]))
skills = st.dictionaries(st.sampled_from(["p", "q"]), st.sampled_from(["on", {"model": "off"}]))
switches = st.sampled_from([None, "off", {"model": "off"}])
manifests = st.fixed_dictionaries({"agents": agent_lists, "mcp": servers, "skills": skills, "theirs": switches})


class Loader(yaml.SafeLoader):
    """Reads a patch without skillmcp's help."""


Loader.add_constructor("tag:yaml.org,2002:js", lambda _, node: node.value)


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.stack.enter_context(mock.patch.object(folder_writer, "WATCHER_PAUSE", 0))
        self.home = home = self.stack.enter_context(home_in_memory())
        home.env["TOKEN"] = "canary-exported"
        home.write(PATCH, HAND_ROW)
        home.write(CLAUDE, '{\n\t"numStartups": 0,\n\t"mcpServers": {"hand": {"command": "hand"}}\n}')
        for folder in ("library/p", "library/q", ".dsh/skills/handmade", ".agents/skills/theirs"):
            home.skill(folder)
        self.original = self.files()
        self.wanted, self.startups = {}, 0
        self.undisturbed = True
        """Nothing but skillmcp has touched the files or the ledger."""

    def teardown(self):
        with self.stack:
            for owner in self.wanted:
                self.run(owner, "destroy", "--yes")
            if self.undisturbed:
                assert self.files() == self.original

    def files(self):
        return self.home.snapshot(skip=(".cache", ".local", "tmp", "first", "second"))

    def run(self, owner, *arguments):
        result = self.home.run(*arguments, "-f", self.home / owner / "skillmcp.yaml", "--format", "json")
        assert "canary" not in result.text
        assert result.out, result.err
        return result

    def commands(self):
        """Each server's command, by agent and name."""
        rows = [row for entry in yaml.load(self.home.read(PATCH), Loader) for row in entry.get("insert", ())]
        found = {("dsh", row["config"]["serverName"]): row["config"]["command"] for row in rows}
        assert len(found) == len(rows)
        entries = json.loads(self.home.read(CLAUDE))["mcpServers"]
        return found | {("claude", name): entry["command"] for name, entry in entries.items()}

    def hand_edits(self):
        edited = {key for key, command in self.commands().items() if command == "edited"}
        return edited | {path for path, (content, _) in self.files().items() if b"Edited" in bytes_of(content)}

    def write_manifest(self, owner, wanted):
        self.wanted[owner] = wanted
        entries = {f"lib/{name}": setting for name, setting in wanted["skills"].items()}
        entries |= {"theirs": wanted["theirs"]} if wanted["theirs"] else {}
        mcp = {name: {"command": command, "env": {"TOKEN": "${TOKEN}"}} for name, command in wanted["mcp"].items()}
        data = {"agents": wanted["agents"], "sources": {"lib": "../library"}, "skills": entries, "mcp": mcp}
        self.home.write(f"{owner}/skillmcp.yaml", json.dumps(data))

    @initialize(first=manifests, second=manifests)
    def start(self, first, second):
        self.write_manifest("second", second)
        self.edit_and_apply("first", first, False)

    @rule(owner=owners, wanted=manifests, overwrite=st.booleans())
    def edit_and_apply(self, owner, wanted, overwrite):
        self.write_manifest(owner, wanted)
        self.plan_and_apply(owner, overwrite)

    @rule(owner=owners, overwrite=st.booleans())
    def plan_and_apply(self, owner, overwrite):
        home, flags = self.home, ("--overwrite", "*") * overwrite
        before, edits, had_ledger = home.snapshot(times=True, skip=[".cache"]), self.hand_edits(), self.has_ledger()
        commands = self.commands()
        planned = self.run(owner, "plan", *flags)
        assert home.snapshot(times=True, skip=[".cache"]) == before
        applied = self.run(owner, "apply", "--yes", *flags)
        assert (applied.status, applied.json) == (planned.status, planned.json)
        after, changes = home.snapshot(times=True, skip=[".cache"]), planned.json["changes"]
        if applied.status:
            assert not overwrite and any(change["action"] == "conflict" for change in changes)
            assert after == before
            return
        self.assert_only_shown_paths_changed(before, after, changes)
        if not overwrite:
            assert self.hand_edits() == edits
        if not had_ledger:
            assert self.commands().keys() >= commands.keys()
        self.assert_offered(self.wanted[owner])
        assert self.run(owner, "apply", "--yes").json["changes"] == []
        assert home.snapshot(times=True, skip=[".cache"]) == after

    def has_ledger(self):
        return (self.home / LEDGER).exists()

    def assert_only_shown_paths_changed(self, before, after, changes):
        shown = [change["path"] for change in changes if change["action"] in ("create", "update", "delete")]
        for path in before.keys() | after.keys():
            is_folder = (before.get(path) or after[path])[0] is None
            if before.get(path) != after.get(path) and not is_folder and not path.startswith(".local"):
                assert any(str(self.home / path).startswith(place) for place in shown), path

    def assert_offered(self, wanted):
        for agent in wanted["agents"]:
            assert {name: self.commands()[agent, name] for name in wanted["mcp"]} == wanted["mcp"]
            for name, setting in wanted["skills"].items():
                text = self.home.read(f"{ROOTS[agent]}/{name}/SKILL.md")
                assert ("disable-model-invocation: true" in text) == (setting != "on")
                assert text.endswith(self.home.read(f"library/{name}/SKILL.md").rpartition("---")[2])
        if wanted["theirs"] and "dsh" in wanted["agents"]:
            assert "disable-model-invocation: true" in self.home.read(".agents/skills/theirs/SKILL.md")

    @rule(owner=owners)
    def destroy(self, owner):
        edits = self.hand_edits()
        if self.run(owner, "destroy", "--yes").status == 0:
            assert self.run(owner, "destroy", "--yes").json["changes"] == []
        assert self.hand_edits() == edits

    @rule(path=st.sampled_from([PATCH, CLAUDE]))
    def edit_a_server_by_hand(self, path):
        self.undisturbed = False
        self.home.write(path, re.sub(r"\b(one|two)\b", "edited", self.home.read(path), count=1).encode())

    @rule(root=st.sampled_from(list(ROOTS.values())), name=st.sampled_from(["p", "q"]), delete=st.booleans())
    def edit_a_skill_by_hand(self, root, name, delete):
        path = self.home / root / name
        if path.is_symlink():
            path.unlink()
        elif path.exists():
            shutil.rmtree(path)
        if not delete:
            self.home.skill(path, body="Edited.\n")
        self.undisturbed = False

    @rule()
    def another_program_rewrites_its_file(self):
        self.undisturbed = False
        self.startups += 1
        data = json.loads(self.home.read(CLAUDE)) | {"numStartups": self.startups}
        self.home.write(CLAUDE, json.dumps(data, indent=2, sort_keys=True))
        self.home.write(PATCH, self.home.read(PATCH) + f"- {{id: other-{self.startups}, disabled: true}}\n")

    @rule()
    def lose_the_ledger(self):
        self.undisturbed = False
        (self.home / LEDGER).unlink(missing_ok=True)

    @invariant()
    def what_is_not_ours_is_intact(self):
        files, patch = self.files(), self.home.read(PATCH)
        assert patch.startswith(HAND_ROW)
        assert patch.count("id: other-") == self.startups == json.loads(self.home.read(CLAUDE))["numStartups"]
        assert self.commands()["claude", "hand"] == "hand"
        for path in (".dsh/skills/handmade/SKILL.md", "library/p/SKILL.md", "library/q/SKILL.md"):
            assert files[path] == self.original[path]

    @invariant()
    def no_secret_is_written(self):
        for path, (content, _) in self.home.snapshot(skip=()).items():
            assert b"canary-exported" not in bytes_of(content), path
            assert b"canary-on-disk" not in bytes_of(content) or path.endswith(PATCH), path


def bytes_of(content):
    return content if isinstance(content, bytes) else b""


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=settings().max_examples // 3, stateful_step_count=15)
