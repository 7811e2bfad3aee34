"""What holds for every agent. A new module in `reconciler/agents/specs` is tested here with no edit.

No agent is named in this file: what to expect follows from its `AgentSpec`. So these tests show that
skillmcp acts on a description. That the description is true is for golden cases and the real agents.
"""

import re
from pathlib import Path

import pytest
from support.agent_user import PROJECT, AgentUser, add_key, map_holding
from support.needs import has
from support.parts import assert_lacks
from support.rows import declared

from reconciler.agents.agent import OwnCode
from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.agents.spec import THE_LOWERCASE_NAME, THE_NAME, THE_SKILL_FILE
from reconciler.core.layers import LayerKind
from reconciler.core.modules import load_module
from reconciler.core.problems import Code
from reconciler.core.skills import MODEL_ONLY, OFF, ON, USER_ONLY, LoadCheck
from reconciler.disk import look

OURS = {"ours": {"command": "our-command"}}
STDIO = {"command": "run", "args": ["-y", "@a/b", "08"], "env": {"TOKEN": "${TOKEN}", "LOG_LEVEL": "debug"}}
HTTP = {"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${TOKEN}", "Accept": "text/plain"}}
EVERYTHING = {
    "skills": {"mine/x": "on"},
    "mcp": OURS | {"remote": {"url": "https://example.com/mcp"}},
    "in_project": {"skills": {"mine/y": "on"}, "mcp": {"db": {"command": "db"}}},
}


@pytest.fixture(params=AGENT_NAMES)
def name(request):
    return request.param


@pytest.fixture
def spec(name):
    return spec_of(name)


@pytest.fixture
def user(home, spec):
    return AgentUser(home, spec)


# The description


def switches_of(spec):
    groups = [spec.skills.switches, spec.servers.switches] if spec.servers else [spec.skills.switches]
    return [switch for group in groups for switch in (*group.user, *group.project)]


def places_of(spec):
    return maps_of(spec) + [switch.place for switch in switches_of(spec)]


def maps_of(spec):
    if not spec.servers:
        return []
    borrowed = spec.servers.borrowed and spec.servers.borrowed.place
    return [place for place in (spec.servers.user, spec.servers.project, spec.servers.personal, borrowed) if place]


def has_project_servers(spec):
    return not spec.servers or spec.servers.project is not None


def roots_in(roots):
    return [*roots.stronger, roots.own, *roots.weaker]


def is_global(template):
    return template.startswith(("~", "$", "/"))


def test_the_name_is_the_modules_and_the_title_is_no_others(name, spec):
    assert spec.name == name == name.lower()
    assert spec.title.strip()
    assert [other for other in AGENT_NAMES if spec_of(other).title == spec.title] == [name]


def test_there_is_a_global_layer_and_a_project_layer(spec):
    assert {LayerKind.GLOBAL, LayerKind.PROJECT} <= set(spec.layers)
    if spec.servers:  # profiles and sessions take code of the agent's own
        assert set(spec.layers) == {LayerKind.GLOBAL, LayerKind.PROJECT}
        assert is_global(spec.servers.user.file.path)
        assert not (spec.servers.project and is_global(spec.servers.project.file.path))


def test_each_file_has_one_format_and_each_format_a_file(spec):
    files = {(place.file.path, place.file.format) for place in places_of(spec)}
    assert {format for _, format in files} == set(spec.formats)
    assert len(dict(files)) == len(files)


def test_all_maps_of_servers_are_read_alike(spec):
    """A map is known for one of servers by its last key, and by the format of the user's or the project's file."""
    maps = maps_of(spec)
    assert len({place.keys[-1] for place in maps}) <= 1
    assert {place.file.format for place in maps} == {place.file.format for place in maps[:2]}


def test_a_borrowed_map_is_another_agents_own(spec):
    borrowed = spec.servers and spec.servers.borrowed
    others = (spec_of(name).servers for name in AGENT_NAMES if name != spec.name)
    owned = [(one.project.file.path, one.project.keys) for one in others if one and one.project]
    assert not borrowed or (borrowed.place.file.path, borrowed.place.keys) in owned


def test_a_switch_inside_the_entry_has_a_key_and_no_rival(spec):
    if spec.servers and spec.servers.merging:
        assert spec.entries.off
        assert not (spec.servers.switches.user or spec.servers.switches.project)


def test_skill_roots_lie_in_their_layer_and_none_is_listed_twice(spec):
    user, project = roots_in(spec.skills.user), roots_in(spec.skills.project)
    assert [root for root in user if not is_global(root)] == []
    assert [root for root in project if is_global(root)] == []
    assert sorted(user + project) == sorted({*user, *project})


def test_each_switch_is_for_one_thing_and_has_a_value_for_on_and_for_off(spec):
    assert {ON, OFF} <= set(spec.skills.states)
    for switch in switches_of(spec):
        assert {THE_NAME, THE_LOWERCASE_NAME, THE_SKILL_FILE} & set(switch.place.keys)
        assert switch.values[ON] != switch.values[OFF]
        assert set(switch.values) <= set(spec.skills.states)


# Servers keep their meaning


def imported_again(user):
    """The servers that `import` finds, once the manifest and the ledger are gone."""
    user.forget_everything()
    user.home.ok("import", user.spec.name, "--yes")
    return declared(user.home)["mcp"]


@pytest.mark.parametrize("server", [STDIO, HTTP], ids=["stdio", "http"])
def test_a_server_means_the_same_after_apply_list_and_import(home, user, server):
    user.apply(mcp={"one": server})
    item = user.items()["one"]
    assert (item["agent"], item["state"], item["status"]) == (user.spec.name, "on", "managed")
    assert item["description"] == ("run -y @a/b 08" if server is STDIO else server["url"])
    assert user.warnings() == []
    assert imported_again(user) == {"one": server}
    assert {change[0] for change in home.changes()} <= {"adopt"}


@pytest.mark.parametrize(
    "fields",
    [
        {"cwd": "/srv"},
        {"timeout": "90"},
        {"args": ["${HOME}"]},
        {"env": {"LOG_LEVEL": "${OTHER:-info}"}},
        {"args": ["$${NOT_A_REFERENCE}"]},
    ],
    ids=["cwd", "timeout", "reference in args", "default", "literal"],
)
def test_a_field_is_kept_or_warned_of_and_never_lost_silently(home, user, fields):
    servers = {"one": {"command": "run", **fields}}
    user.apply(mcp=servers)
    if "timeout" in fields and user.warnings():
        assert not user.spec.entries.timeout_key
        assert user.warnings() == [(Code.UNSUPPORTED, f"{user.spec.title} has no timeout, so server one runs without")]
    else:
        assert imported_again(user) == servers


@pytest.mark.parametrize(
    "server",
    [
        {"url": "https://example.com/sse", "transport": "sse"},
        {
            "url": "https://example.com/mcp",
            "oauth": {"client_id": "app", "scopes": ["a", "b"], "callback_port": "8123"},
        },
        {"url": "https://example.com/mcp", "oauth": {"client_id": "app", "client_secret": "${TOKEN}"}},
        {"command": "run", "tools": {"drop": "off"}},
        {"command": "run", "tools": {"*": "off", "read": "on"}},
        {"command": "run", "tools": {"*": "off", "read_*": "on", "read_secret": "off"}},
    ],
    ids=["sse", "client", "client secret", "denied", "allowed", "globs"],
)
def test_a_transport_a_sign_in_and_tool_switches_survive_apply_and_import(home, user, server):
    user.apply(mcp={"one": server})
    assert user.warnings() == []
    assert imported_again(user) == {"one": server}
    assert {change[0] for change in home.changes()} <= {"adopt"}


def test_an_exported_secret_is_in_no_file_and_no_output(home, user):
    results = [user.apply(mcp={"local": STDIO, "remote": HTTP})]
    user.declare(mcp={"local": STDIO | {"command": "other"}}, in_project={"mcp": {"db": STDIO}})
    results += [
        home.ok("plan", "--diff", "--out", "plan.json"),
        home.apply(),
        home.ok("list"),
        home.ok("show", "local"),
    ]
    assert_lacks("".join(result.text for result in results), "canary")
    files = home.snapshot(skip=())
    assert [path for path, (content, _) in files.items() if "canary" in str(content)] == []


# Ownership


def test_a_second_apply_writes_nothing(home, user):
    user.home.trust_in_codex(PROJECT)
    home.skill("dotfiles/skills/y")
    user.apply(**EVERYTHING)
    assert user.offered().keys() == {"x", "ours", "remote"}
    servers = {"ours", "remote", "db"} if has_project_servers(user.spec) else {"ours", "remote"}
    assert user.offered(PROJECT).keys() == {"x", "y", *servers}
    assert home.git(PROJECT, "status", "--porcelain") == ""
    applied = home.snapshot(times=True, skip=[".cache"])
    assert home.ok("apply", "--yes").out == "No changes.\n"
    assert home.snapshot(times=True, skip=[".cache"]) == applied


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"], ids=["LF", "CRLF"])
def test_destroy_restores_every_byte_around_what_is_not_ours(home, user, newline):
    file = user.write_their_server()
    file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", newline))
    home.skill(user.skill_root / "handmade")
    home.skill("dotfiles/skills/y")
    user.declare(**EVERYTHING)
    before = home.snapshot()
    home.apply()
    assert user.offered().keys() == {"x", "ours", "remote", "theirs", "handmade"}
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_a_hand_edit_is_a_conflict_until_it_is_overwritten(home, user):
    user.apply(mcp=OURS)
    file = user.file_of("ours")
    written = file.read_text()
    file.write_text(written.replace("our-command", "edited"))
    assert user.refusal(mcp=OURS) == Code.EDITED
    assert "was edited" in home.fails("destroy", "--yes")
    home.apply("--overwrite", "ours")
    assert file.read_text() == written


def test_the_name_of_someone_elses_server_or_skill_is_a_conflict(home, user):
    user.write_their_server()
    home.skill(user.skill_root / "x", body="Theirs.\n")
    assert user.refusal(mcp={"theirs": {"command": "ours"}}) == Code.NOT_OURS
    assert user.refusal(skills={"mine/x": "on"}) == Code.NOT_OURS


def test_an_equal_entry_is_adopted_without_a_write(home, user):
    user.write_their_server()
    user.declare(mcp={"theirs": {"command": "their-command"}})
    before = home.snapshot(times=True)
    assert home.changes() == [("adopt", user.spec.name, "global", "mcp", "theirs")]
    home.apply()
    assert home.snapshot(times=True) == before
    assert user.items()["theirs"]["status"] == "managed"


def test_keys_that_the_agent_saves_in_our_entry_are_no_conflict_and_survive(home, user):
    user.apply(mcp=OURS)
    file = user.file_of("ours")
    add_key(file, "savedByAgent", "approved")
    if not user.spec.servers and home.changes():  # its own code may know that it saves none, so this is a hand edit
        assert user.refusal(mcp=OURS) == Code.EDITED
        return
    assert home.changes() == []
    changed = {"command": "changed-command"}
    user.apply(mcp={"ours": changed})
    assert map_holding(file, "changed-command")["savedByAgent"] == "approved"
    user.apply(mcp={"ours": changed | {"enabled": "off"}})
    assert user.offered() == {}
    user.apply(mcp={"ours": changed})
    assert map_holding(file, "changed-command")["savedByAgent"] == "approved"


def test_a_broken_file_stops_the_apply_for_every_agent(home, user):
    file = user.write_their_server()
    file.write_text(file.read_text() + '\n[{"')
    user.declare(agents=AGENT_NAMES, skills={"mine/x": "on"}, mcp=OURS)
    assert f"{file}:" in home.fails("apply", "--yes")


# Switching servers


def has_own_server_code(spec):
    code = getattr(load_module("agents.specs", spec.name), "CODE", OwnCode())
    return code.servers is not None


def can_switch_servers(spec, *, in_project):
    """Whether it has a way to keep a server off whose entry stays."""
    if in_project and not has_project_servers(spec):
        return False
    if has_own_server_code(spec) or spec.servers.merging:
        return True
    return bool(spec.servers.switches.project if in_project else spec.servers.switches.user)


def test_our_server_is_switched_off_and_on_again(home, user):
    user.apply(mcp=OURS)
    home.ok("disable", "ours", "--yes")
    assert user.offered() == {}
    assert ("ours" in user.items()) == user.spec.entries.keeps_disabled
    home.ok("enable", "ours", "--yes")
    assert (user.offered(), home.changes()) == ({"ours": "on"}, [])


def test_a_disabled_server_runs_only_in_the_project_that_switches_it_on(home, user):
    user.home.trust_in_codex(PROJECT)
    user.declare(mcp={"one": {"command": "run", "enabled": "off"}}, in_project={"mcp": {"one": "on"}})
    before = home.snapshot()
    home.apply()
    if has_project_servers(user.spec):
        assert (user.offered(), user.offered(PROJECT)) == ({}, {"one": "on"})
    else:
        message = f"{user.spec.title} goes without server one: it has no servers for a single project"
        assert (user.offered(PROJECT), user.warnings()) == ({}, [(Code.UNSUPPORTED, message)])
    assert home.git(PROJECT, "status", "--porcelain") == ""
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_someone_elses_server_is_switched_off_globally_or_that_is_refused(user):
    file = user.write_their_server()
    original = file.read_bytes()
    if not can_switch_servers(user.spec, in_project=False):
        assert user.refusal(mcp={"theirs": "off"}) == Code.UNSUPPORTED
        return
    user.apply(mcp={"theirs": "off"})
    assert user.items()["theirs"]["state"] == "off"
    user.home.ok("destroy", "--yes")
    assert file.read_bytes() == original
    user.apply(mcp={"theirs": "off"})
    user.apply(mcp={"theirs": "on"})
    assert (user.offered(), file.read_bytes()) == ({"theirs": "on"}, original)


def test_a_project_switches_off_our_server_and_someone_elses_or_that_is_refused(home, user):
    user.home.trust_in_codex(PROJECT)
    user.write_their_server()
    off_in_project = {"mcp": OURS, "in_project": {"mcp": {"*": "off"}}}
    if not can_switch_servers(user.spec, in_project=True):
        assert user.refusal(**off_in_project) == Code.UNSUPPORTED
        return
    both = {"ours": "on", "theirs": "on"}
    user.apply(mcp=OURS)
    before = home.snapshot()
    user.apply(**off_in_project)
    assert (user.offered(), user.offered(PROJECT)) == (both, {})
    user.apply(mcp=OURS)
    assert (user.offered(PROJECT), home.snapshot()) == (both, before)


# Switching skills


def no_way(spec, wish):
    return Code.UNSUPPORTED, f"{spec.title} has no way to make skill x {wish}"


def test_our_skill_is_switched_off_and_on_again(home, user):
    user.apply(skills={"mine/x": "on"})
    assert look.islink(str(user.skill_root / "x")) == (user.spec.skills.follows_links and has("links to folders"))
    home.ok("disable", "x", "--yes")
    assert user.offered() == {}
    home.ok("enable", "x", "--yes")
    assert (user.offered(), user.warnings(), home.changes()) == ({"x": "on"}, [], [])


@pytest.mark.parametrize(
    ("setting", "wish", "nearest"), [("model", USER_ONLY, {}), ("user", MODEL_ONLY, {"x": "on"})], ids=["model", "user"]
)
def test_a_skill_gets_a_state_that_the_agent_has_or_the_nearest_with_a_warning(user, setting, wish, nearest):
    user.apply(skills={"mine/x": {setting: "off"}})
    if wish in user.spec.skills.states:
        assert (user.offered(), user.warnings()) == ({"x": str(wish)}, [])
    else:
        message = f"{user.spec.title} cannot make skill x {wish}, so there it is {nearest.get('x', 'off')}"
        assert (user.offered(), user.warnings()) == (nearest, [(Code.UNSUPPORTED, message)])


def test_a_skill_that_is_off_is_on_only_in_the_project_that_says_so(user):
    user.apply(skills={"mine/x": "off"}, in_project={"skills": {"x": "on"}})
    assert (user.offered(), user.offered(PROJECT), user.warnings()) == ({}, {"x": "on"}, [])


def test_someone_elses_skill_is_switched_off_globally_or_that_is_warned_of(home, user):
    support = user.spec.skills
    home.skill(user.skill_root / "x")
    before = home.snapshot()
    user.apply(skills={"x": "off"})
    if support.obeys == ON or support.switches.user or support.hides_by_stub or support.off_key:
        assert (user.offered(), user.warnings()) == ({}, [])
    else:
        assert user.warnings() == [no_way(user.spec, "off")]
    user.apply(skills={"x": "on"})
    assert user.offered() == {"x": "on"}
    user.apply()
    assert home.snapshot() == before


def test_a_project_switches_off_a_global_skill_or_that_is_warned_of(user):
    support = user.spec.skills
    by_name = [switch for switch in support.switches.project if THE_SKILL_FILE not in switch.place.keys]
    user.apply(skills={"mine/x": "on"}, in_project={"skills": {"x": "off"}})
    assert user.offered() == {"x": "on"}
    if by_name or support.hides_by_stub:
        assert (user.offered(PROJECT), user.warnings()) == ({}, [])
    else:
        assert user.warnings() == [no_way(user.spec, "off in one project")]
    user.apply(skills={"mine/x": "on"}, in_project={"skills": {"x": "on"}})
    assert (user.offered(PROJECT), user.warnings()) == ({"x": "on"}, [])


def test_a_project_at_home_cannot_write_the_global_skills(home, user):
    support = user.spec.skills
    user.declare(projects={"~": {"skills": {"mine/x": "on"}}})
    if home / support.project.own in map(user.path, roots_in(support.user)):
        assert "would reach every project" in home.fails("apply", "--yes")
    else:
        home.apply()
        assert user.offered(PROJECT) == {}


# The agent's own rules


def test_a_skill_is_broken_by_the_agents_own_rules(home, user):
    root, rules = user.skill_root, user.spec.skills.load_checks
    home.skill(root / "misnamed", name="Not A Name")
    home.write(root / "bom/SKILL.md", "\ufeff---\nname: bom\ndescription: Odd.\n---\n")
    (root / "linked").mkdir()
    (root / "linked/SKILL.md").symlink_to(home.skill("elsewhere/linked"))
    is_broken = {Path(item["path"]).parent.name: item["status"] == "broken" for item in user.items().values()}
    assert is_broken == {
        "misnamed": LoadCheck.VALID_FRONTMATTER in rules or bool(user.spec.skills.name_pattern),
        "bom": LoadCheck.NO_BOM in rules,
        "linked": LoadCheck.FILE_IS_NO_LINK in rules,
    }
    is_certain = is_broken["misnamed"] and user.spec.skills.load_checks_are_exact
    assert [code for code, _ in user.warnings()] == ([Code.INVALID_SKILL] if is_certain else [])


def test_a_server_keeps_its_name_unless_the_agents_own_rule_refuses_it(user):
    entries = user.spec.entries
    odd = ("acme.docs", "acme-docs", "Acme Design", "x" * 34, "x" * 35, "@acme/db", "笔记")
    names = ["plain", "Mixed_Case-2", "2", *odd, *entries.reserved_names]
    shown = user.apply(mcp={name: {"command": "run"} for name in names}).out
    offered = set(user.offered())
    assert len(offered) == len(names)
    assert all(re.fullmatch(entries.name_pattern, name) and name not in entries.reserved_names for name in offered)
    kept = {name for name in names if re.fullmatch(entries.name_pattern, name) and name not in entries.reserved_names}
    assert kept <= offered
    assert all(f"runs as {name}" in shown for name in offered - kept)
    user.home.ok("disable", "--yes", *names)
    assert user.offered() == {}


def home_variables(spec):
    """The variables in the paths of its own global root and of its global file."""
    templates = [spec.skills.user.own, spec.servers.user.file.path if spec.servers else ""]
    return set(re.findall(r"\$\{(\w+):-", " ".join(templates)))


def test_its_own_variable_moves_its_files_and_no_other_agents_does(home, user):
    own = home_variables(user.spec)
    for variable in set().union(*(home_variables(spec_of(name)) for name in AGENT_NAMES)):
        home.env[variable] = str(home / ("moved" if variable in own else "another"))
    user.declare(skills={"mine/x": "on"}, mcp=OURS)
    before = home.snapshot()
    home.apply()
    assert user.offered() == {"x": "on", "ours": "on"}
    tops = {path.partition("/")[0] for path in home.snapshot().keys() - before.keys()}
    assert "another" not in tops
    assert (tops == {"moved"}) == bool(own)
    home.ok("destroy", "--yes")
    assert home.snapshot() == before
