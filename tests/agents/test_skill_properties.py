"""Generated homes and manifests, judged by what each agent would then find."""

import shutil
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.home import Home
from support.sight import MORE_TITLES, STATES, TITLES, link, round_trip, sight

from reconciler.core.problems import Code

AUTHORS = {
    (True, True): "",
    (False, True): "disable-model-invocation: yes # mine\n",
    (True, False): "user-invocable: false\n",
    (False, False): "user-invocable: no\ndisable-model-invocation: true\n",
}
ALL_TITLES = TITLES | MORE_TITLES
HOMES = [f".{folder}/skills" for folder in (*TITLES, "config/opencode", "copilot", "qwen", "kimi-code", "cline")]
PLACES = ["dotfiles/skills", ".agents/skills", *HOMES, "api/.agents/skills", "api/.dsh/skills", "api/.claude/skills"]
ALIASES = [None, None, ".claude/skills", ".dsh/skills", ".codex/skills", "api/.claude/skills", "cli"]

values = st.sampled_from(["on", "off", {"model": "off"}, {"model": "on"}, {"user": "off"}])
layers = st.none() | st.tuples(st.sampled_from(["x", "src/x"]), values)
manifests = st.tuples(st.booleans(), layers, layers)
worlds = st.tuples(
    st.lists(st.sampled_from([*ALL_TITLES, "claude"]), min_size=1, max_size=3, unique=True),
    st.sampled_from(PLACES[:2] * 3 + PLACES),
    st.sampled_from(list(AUTHORS)),
    st.sampled_from(ALIASES),
    st.booleans(),
)


def build(home, place, author, alias):
    (home / "api/.git/info").mkdir(parents=True)
    (home / "dotfiles/skills").mkdir(parents=True)
    if alias and alias != "cli":
        shared = home / alias.replace(Path(alias).parent.name, ".agents")
        shared.mkdir(parents=True)
        link(home, alias, shared)
    home.skill(f"{place}/x", AUTHORS[author])
    if alias == "cli" and place == ".agents/skills":
        link(home, ".claude/skills/x", "../../.agents/skills/x")


def text_of(agents, source, manifest):
    glob, wide, narrow = manifest

    def entries(entry):
        return dict([entry]) if entry and (source or "/" not in entry[0]) else {}

    data = {"agents": agents, "skills": ({"src/*": "on"} if glob and source else {}) | entries(wide)}
    data |= {"projects": {"~/api": {"skills": entries(narrow)}}} | ({"sources": {"src": source}} if source else {})
    return yaml.safe_dump(data, sort_keys=False)


def entries_of(text, project):
    data = yaml.safe_load(text)
    return data["projects"]["~/api"]["skills"] if project else data["skills"]


def expected(text, author, project):
    """Whether a source installs x, and its flags. The flags are None where the manifest says nothing."""
    stack = [entries_of(text, None), entries_of(text, project) if project else {}]
    switch, flags = None, {}
    for key, value in (list(entries.items())[-1] for entries in stack if entries):
        if isinstance(value, str):
            switch, flags = value, {}
        else:
            switch, flags = "on" if "/" in key else switch, flags | value
    model, user = (False, False) if switch == "off" else (True, True) if switch and not any(author) else author
    flags = (flags.get("model", "on" * model) == "on", flags.get("user", "on" * user) == "on")
    return any("/" in key for entries in stack for key in entries), flags if any(stack) else None


def is_warned_of(warnings, agent, found, wanted, in_one_project):
    """Whether a warning says why this very agent has x in another state than is wanted."""
    title, where = ALL_TITLES[agent], " in one project" if in_one_project else ""
    reasons = [(Code.UNSUPPORTED, f"{title} has no way to make skill x {wanted}{where}")]
    if found == "twice" and wanted != "off":
        reasons += [
            (Code.CLASH, f"{title} reads other agents' folders too, and may list skills twice"),
            (Code.UNSUPPORTED, f"{title} reads *, so it will see skill x, which is not meant for it"),
        ]
    return any(one.code is code and fnmatchcase(one.message, words) for one in warnings for code, words in reasons)


READERS = st.lists(st.sampled_from(list(ALL_TITLES)), min_size=1, max_size=4, unique=True)
narrowed = st.none() | st.tuples(st.sampled_from([{}, {"model": "off"}]), st.sets(st.integers(0, 4), min_size=1))


@given(READERS, narrowed, narrowed)
def test_a_skill_for_some_agents_reaches_no_other_or_the_plan_warns(others, wide, narrow):
    agents = list(dict.fromkeys(["claude", *others]))

    def rule(drawn):
        return drawn[0] | {"agents": sorted({agents[index % len(agents)] for index in drawn[1]})}

    rules = [{"src/x": rule(drawn)} if drawn else {} for drawn in (wide, narrow)]
    data = {"agents": agents, "sources": {"src": "./skills"}, "skills": rules[0]}
    text = yaml.safe_dump(data | {"projects": {"~/api": {"skills": rules[1]}}})
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        build(home, "dotfiles/skills", (True, True), None)
        destroy = round_trip(home, text)
        warnings = [one.message for one in home.report().warnings]
        for agent in agents:
            for project, stack in ((None, rules[:1]), ("api", rules)):
                own = [one["src/x"] for one in stack if one and agent in one["src/x"]["agents"]]
                found = sight(home, agent, project).get("x", "off")
                wanted = "off" if not own else "user only" if "model" in own[-1] else "on"
                is_explained = any(message.startswith(ALL_TITLES[agent]) for message in warnings)
                assert found == wanted or is_explained, f"{agent} in {project} has x {found}, with:\n{text}"
                assert own or found == "off" or agent in ("cursor", "cline"), text
        destroy()


@given(worlds, manifests, manifests)
def test_each_agent_gets_what_the_manifest_says_or_the_plan_warns(world, earlier, manifest):
    agents, place, author, alias, is_source = world
    source = f"~/{place}" if is_source or place.startswith("dotfiles") else None
    text = text_of(agents, source, manifest)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        build(home, place, author, alias)
        untouched = {(agent, project): sight(home, agent, project) for agent in agents for project in (None, "api")}
        destroy = round_trip(home, text)
        applied = {key: sight(home, *key) for key in untouched}
        warnings = home.report().warnings

        for (agent, project), before in untouched.items():
            installed, flags = expected(text, author, project)
            found = applied[agent, project].get("x", "off")
            projects_own = project and place.startswith("api/") and not entries_of(text, project)
            if flags is None or projects_own or not (installed or before) or found == before.get("x") == "twice":
                continue
            if (
                agent in ("codex", "gemini", "opencode", "cline") and not installed
            ):  # they never heeded the author's flags
                flags = expected(text, (True, True), project)[1]
            if agent not in ("dsh", "claude", "copilot", "qwen") and flags[0]:
                flags = (True, True)
            elif agent in ("gemini", "opencode", "cline"):
                flags = (False, False)
            if found != STATES[flags]:
                case = f"{agent} in {project} has x {found}, with:\n{text}"
                in_one_project = project and entries_of(text, project)
                assert agent != "dsh", case
                assert is_warned_of(warnings, agent, found, STATES[flags], in_one_project), case
        intact = home.read(f"{place}/x/SKILL.md").endswith(f"x.\n{AUTHORS[author]}---\nBody.\n")
        assert intact or not place.startswith("dotfiles")

        # The result does not depend on what was applied before.
        home.manifest(text_of(agents, source, earlier))
        home.apply()
        home.manifest(text)
        home.apply()
        assert {key: sight(home, *key) for key in untouched} == applied
        destroy()

        home.apply()
        shutil.rmtree(home / ".local")
        actions = {change[0] for change in home.changes()}
        assert "delete" not in actions
        assert actions <= {"adopt"} or (source and not intact)  # the author's flags went with the ledger
