"""Loading a manifest, and inheritance between its layers."""

import pytest
from support.needs import needs
from support.parts import assert_has

from reconciler.agents.registry import ROSTER
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.core.servers import Js
from reconciler.core.skills import OFF, ON, USER_ONLY, Flags
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.load import load_manifest
from reconciler.manifest.server_paths import localized

MACHINE = Machine({"SET": "1", "EMPTY": ""}, "/home/me", "/cwd", "linux", "Work-7.example.com")


def load(text, path):
    return load_manifest(text, path, ROSTER)


def errors(text):
    with pytest.raises(Failure) as caught:
        load(text, "m.yaml")
    return caught.value.problems


def server(body):
    return load(f"mcp:\n  x: {body}\n", "/dot/m.yaml").base.servers.all[0].server


def test_scalars_are_text_as_typed():
    found = server("{command: c, args: [08, 1e3, ~, null, on], env: {A: 8080, V: 1.10, M: 0755, D: no, E: }}")
    assert found.transport.args == ("08", "1e3", "~", "null", "on")
    assert found.transport.env == {"A": "8080", "V": "1.10", "M": "0755", "D": "no", "E": ""}


def test_extra_keeps_its_types():
    found = server("{command: c, extra: {dsh: {a: true, b: 3, c: '3', d: !!js x}}}")
    assert found.extra == {"dsh": {"a": True, "b": 3, "c": "3", "d": Js("x")}}


@pytest.mark.parametrize(("word", "on"), [("ON", True), ("Yes", True), ("'true'", True), ("oFF", False), ("NO", False)])
def test_a_switch_has_several_spellings(word, on):
    assert load(f"skills: {{a: {word}}}", "m").base.skills.all[0].on is on


def test_every_error_comes_at_once_with_its_line():
    problems = errors(
        "version: 1\nagents: [dsh, claud]\nskils: {}\nskills:\n  nope/a: on\n  b: maybe\n  b: on\n  '!!!': on\n"
        "mcp:\n  one: {comand: x}\n  two: {command: x, url: 'https://a'}\n  three: {url: 'https://a', type: ws}\n"
        "  four: {command: x, args: one two}\n  five: {command: x, timeout: 5s}\n  a*b: {command: x}\n"
        "profiles:\n  web: {skills: {a: on}}\n"
    )
    assert [problem.line for problem in problems] == [2, 3, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15, 17]
    assert {problem.path for problem in problems} == {"m.yaml"}
    hints = {problem.line: problem.hint for problem in problems}
    assert "claude" in hints[2]
    assert "skills" in hints[3]
    assert "command" in hints[10]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("# only a comment\n", "empty"),
        ("- a\n", "must be a map"),
        ("just words\n", "must be a map"),
        ("version: 2\n", "version"),
        ("skills: [a, b]\n", "must be a map"),
        ("skills:\n  a:\n", "on, off or a map"),
        ("skills:\n  *: off\n", "quotes"),
        ("skills:\n\ta: off\n", "tabs"),
        ("skills: {a: !!js on}\n", "on, off or a map"),
        ("skills: {a: {when: {os: beos}}}\n", "unknown system"),
        ("skills: {a: {when: {arch: arm}}}\n", "unknown key"),
        ("mcp: {x: {command: c, args: [${A}]}}\n", "quotes"),
        ("mcp: {x: {command: c, args: [a: b]}}\n", "must be text"),
        ("mcp: {x: {command: c, headers: {A: b}}}\n", "goes with `url`"),
        ("mcp: {x: {url: example.com}}\n", "https://"),
        ("mcp: {x: {}}\n", "either `command` or `url`"),
        ("mcp: {x: {command: c, extra: {dhs: {}}}}\n", "unknown agent"),
        ('mcp: {x: {command: c, args: ["a\\0b"]}}\n', "NUL"),
        ('mcp: {x: {url: "https://a", headers: {A: "b\\nC: d"}}}\n', "line break"),
        ("mcp: {x: {command: c, env: {A=B: c}}}\n", "variable"),
        ("sources: {a: {optional: yes}}\n", "from is missing"),
        ("sources: {a: 'https://me:canary@host/r.git'}\n", "credentials"),
        ("profiles: {../x: {}}\n", "profile's name"),
    ],
)
def test_a_bad_manifest_names_the_cause(text, cause):
    said = " ".join(map(str, errors(text)))
    assert cause in said
    assert said.startswith("m.yaml:")
    assert "canary" not in said


def test_a_bad_manifest_writes_nothing(home):
    home.manifest("mcp:\n  good: {command: x}\n  bad: {comand: x}\n")
    assert "skillmcp.yaml:3" in home.fails("apply", "--yes")


def test_a_manifest_that_passed_once_is_checked_again_when_it_changes(home):
    home.manifest("mcp: {x: {command: a}}\n")
    home.ok("plan")
    home.manifest("mcp: {x: {commanb: a}}\n")
    assert "commanb" in home.fails("plan")


@needs("POSIX file names")
def test_paths_are_expanded_for_the_machine():
    found = server('{command: ./bin/s, cwd: "..", args: [~/a, a~/b, ./kept, "${MANIFEST_DIR}/c", "$${MANIFEST_DIR}"]}')
    found = localized(found, "/dot/files", MACHINE)
    assert (found.transport.command, found.transport.cwd) == ("/dot/files/bin/s", "/dot")
    assert found.transport.args == ("/home/me/a", "a~/b", "./kept", "/dot/files/c", "$${MANIFEST_DIR}")


def setting(wide, narrow="", agent="dsh"):
    manifest = load(f"sources: {{s: ./s}}\nskills: {{{wide}}}\nprojects:\n  p: {{skills: {{{narrow}}}}}\n", "m")
    return inherit([manifest.base.skills, manifest.projects["p"].skills], agent, MACHINE, "a", "s")


@pytest.mark.parametrize(
    ("wide", "narrow", "original", "flags"),
    [
        ("a: on, '*': off", "", ON, ON),
        ("'*': on, 'a*': off", "", ON, OFF),
        ("'a*': off, '*': on", "", ON, ON),
        ("a: on", "'*': off", ON, OFF),
        ("a: on", "", OFF, ON),
        ("a: on", "", USER_ONLY, USER_ONLY),
        ("a: {model: on}", "", USER_ONLY, ON),
        ("a: {model: off}", "a: {user: off}", ON, OFF),
        ("a: {model: off}", "a: on", ON, ON),
        ("a: off", "a: {model: on}", ON, Flags(True, False)),
        ("'*': off, a: {model: off}", "", ON, USER_ONLY),
        ("s/a: off", "s/a: {model: off}", ON, USER_ONLY),
    ],
)
def test_the_narrower_layer_and_the_exacter_name_win(wide, narrow, original, flags):
    assert setting(wide, narrow).flags(original) == flags


def test_each_value_remembers_its_layer_and_line():
    decided = setting("s/*: {model: off}", "a: {user: off}")
    assert (str(decided.model.layer), decided.model.line) == ("global", 2)
    assert (str(decided.user.layer), decided.user.line) == ("project:p", 4)


@pytest.mark.parametrize(
    ("entries", "installed"),
    [
        ("a: on", False),
        ("s/a: {when: {os: [macos, Linux], host: 'work-?', env: SET}}", True),
        ("s/a: {when: {os: darwin}}", False),
        ("s/a: {when: {env: [SET, EMPTY]}}", False),
        ("s/*: on, s/a: {when: {host: home}}", False),
        ("s/*: on, s/a: {agents: [claude]}", False),
        ("s/*: on, a: {model: off, when: {host: home}}", True),
    ],
)
def test_only_a_source_entry_that_holds_here_installs(entries, installed):
    assert bool(setting(entries).definition) is installed


def test_the_manifest_is_found_in_order(home):
    def found(*arguments):
        return home.ok("plan", "--format", "json", *arguments).json["changes"][0]["name"]

    for name, path in {
        "named": "a.yaml",
        "local": "skillmcp.yaml",
        "personal": ".config/skillmcp/skillmcp.yaml",
    }.items():
        home.write(path, f"mcp: {{{name}: {{command: x}}}}")
    home.manifest("mcp: {variable: {command: x}}")
    assert (found("-f", "a.yaml"), found()) == ("named", "variable")
    del home.env["SKILLMCP_MANIFEST"]
    assert found() == "local"
    (home / "skillmcp.yaml").unlink()
    assert found() == "personal"


def test_bad_usage_exits_with_one(home):
    assert "--nope" in home.fails("plan", "--nope")
    assert "plan" in home.fails("pln")


def test_a_bad_manifest_gets_all_of_its_errors_at_once(home):
    home.manifest("skils: {}\nmcp:\n  x: {comand: x}\n  y: maybe\n")
    error = home.fails("apply", "--yes")
    assert_has(error, "skillmcp.yaml:1:", "skillmcp.yaml:3:", "skillmcp.yaml:4:")
