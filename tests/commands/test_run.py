"""run: a session layer for one launch."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from support.dsh_probe import Probe, both_profiles, dsh_environment, model
from support.git_server import GitServer, skill
from support.home import BIN, ECHO
from support.needs import needs
from support.parts import assert_has, assert_lacks

from reconciler.agents.specs.dsh.session import CommandLine


def echo(tag, more=""):
    return f"{{command: {sys.executable}, args: [{ECHO}, {tag}]{more}}}"


def their_row(name, keys=""):
    config = f"{{serverName: {name}, transport: stdio, command: {sys.executable}, args: [{ECHO}]}}"
    return f"- insert: [{{{keys}name: '@deepseek-ai/dsh-mcp-client', config: {config}}}]\n"


@pytest.fixture
def home(home):
    for name in ("common", "review", "extra"):
        home.skill(f"dotfiles/skills/{name}")
    for folder in (".agents/skills/quiet", ".dsh/skills/loud", "a/.dsh/skills/of-a", "unknown/.dsh/skills/stranger"):
        home.skill(folder)
    home.skill("unknown/.agents/skills/keep-me")
    home.git("a", "init")
    (home / "plain/sub").mkdir(parents=True)
    home.write(".dsh/cordis.patch.yml", their_row("nameless"))
    home.manifest(f"""
        sources: {{mine: ./skills}}
        skills: {{mine/common: on, quiet: off}}
        mcp:
          gh: {echo("global")}
          docs: {echo("docs")}
          rare: {echo("rare", ", enabled: false")}
          needy: {echo("needy", ", enabled: false, env: {T: '${MISSING}'}")}
        projects:
          ~/a:
            skills: {{common: off}}
            mcp: {{docs: off, db: {echo("a")}}}
          ~/plain:
            skills: {{mine/extra: on}}
            mcp: {{gh: {echo("plain")}}}
        sessions:
          review:
            skills: {{"*": off, "keep-*": on, mine/review: on, quiet: on}}
            mcp:
              "*": off
              docs: on
              gh: {echo("session")}
          clash:
            mcp: {{nameless: {echo("session")}}}
          manual:
            skills: {{"*": {{model: off}}}}
            mcp: {{"*": on}}
        """)
    home.apply()
    return home


def leftovers(home):
    return list((home / "tmp").glob("skillmcp-*"))


def lasting(home):
    """Everything but the files that dsh itself keeps."""
    ours = (".dsh/skill", ".dsh/cordis")
    found = home.snapshot(times=True, skip=(".cache", "tmp")).items()
    return {path: state for path, state in found if path.startswith(ours) or not path.startswith(".dsh/")}


@both_profiles
def test_two_launches_at_once_each_have_their_own_layer_and_leave_nothing(home, tmp_path, profile):
    before = lasting(home)
    typed = [
        "--on",
        "rare",
        "--on",
        "needy",
        "--off",
        "gh",
        "--off",
        "loud",
        "--on",
        "common",
        "--with",
        "acme/tools@pdf",
    ]
    with GitServer(tmp_path / "git") as git:
        git.repository("acme/tools", {f"skills/{name}/SKILL.md": skill(name) for name in ("pdf", "other")})
        home.env["SKILLMCP_GITHUB_URL"] = git.url
        with Probe(home, profile, run=["review"]) as review, Probe(home, profile, "a", run=typed) as other:
            for folder in (".", "a", "plain/sub", "unknown"):
                report = review.snapshot(folder)
                kept = {"keep-me": "on"} if folder == "unknown" else {}
                assert report.skills == {"review": "on", "quiet": "on"} | kept, folder
                assert report.servers == {"docs", "gh"}, folder
            assert review.inspect("gh")["argv"] == ["session"]
            assert review.call("skill", "unknown", name="stranger").startswith("failed")

            report = other.snapshot()
            assert report.skills == {"common": "on", "of-a": "on", "pdf": "on"}
            assert report.servers == {"rare", "db", "nameless"}
            assert "failed" not in {row["state"] for row in report["mcp_rows"]}
            assert "MISSING is not set" in other.stderr
            assert "Body." in other.call("skill", name="pdf")
            assert other.snapshot(".").servers == {"rare", "docs", "nameless"}
            assert len(leftovers(home)) == 2
    assert leftovers(home) == []
    assert lasting(home) == before


def test_a_glob_takes_nothing_out_of_its_project_and_a_killed_launch_is_cleared_by_the_next(home):
    with Probe(home, "web", run=["manual"]) as dsh:
        report = dsh.snapshot()
        assert report.skills == {"common": "user only", "loud": "user only"}
        assert report.servers == {"gh", "docs", "rare", "nameless"}
        assert dsh.snapshot("a").skills["of-a"] == "user only"
        assert dsh.snapshot("unknown").skills["stranger"] == "user only"
        assert dsh.snapshot("plain/sub").skills["extra"] == "user only"
        assert dsh.snapshot("plain/sub").servers == {"gh-plain", "docs", "rare", "nameless"}
        dsh.process.kill()
    assert len(leftovers(home)) == 1

    with model() as (variables, requests):
        home.env = dsh_environment(home) | variables
        launch = home.spawn("run", "review", "--", "dsh", "headless", "Say done")
        out, err = launch.communicate()
    assert (launch.returncode, out.strip()) == (0, "Done."), err
    sent = json.dumps(next(request for request in requests if request.get("tools")))
    assert_has(sent, "About review.", "mcp__docs__echo")
    assert_lacks(sent, "About common.", "nameless")
    assert leftovers(home) == []


def stand_in(home, body):
    """A program in dsh's place, for what passes between it and its parent."""
    return home.program("bin/dsh", f"import os, signal, sys, time\n{body}")


@needs("fork")
def test_input_output_open_files_and_exit_status_pass_through(home):
    program = stand_in(home, "print(input(), open(sys.argv[-1]).read()); print('noise', file=sys.stderr); sys.exit(7)")
    with open(home.write("more", "and more")) as more:
        arguments = ("run", "--", program, "web", f"/dev/fd/{more.fileno()}")
        launch = home.spawn(*arguments, stdin=subprocess.PIPE, pass_fds=[more.fileno()])
        assert launch.communicate("typed\n") == ("typed and more\n", "noise\n")
    assert launch.returncode == 7


WAITS = "print('ready', flush=True)\ntime.sleep(60)"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
@pytest.mark.parametrize("handled", [True, False])
@needs("signals")
def test_a_signal_reaches_the_program_and_the_launch_ends_as_it_does(home, name, handled):
    handler = "lambda *_: sys.exit(42)" if handled else "signal.SIG_DFL"
    program = stand_in(home, f"signal.signal(signal.{name}, {handler})\n{WAITS}")
    with home.spawn("run", "review", "--", program, start_new_session=True) as launch:
        assert launch.stdout.readline() == "ready\n"
        launch.send_signal(getattr(signal, name))
        assert launch.wait() == (42 if handled else -getattr(signal, name))
    assert leftovers(home) == []


@needs("Linux")  # only it ends a child with its parent
def test_the_program_does_not_outlive_a_killed_launch(home):
    launch = home.spawn("run", "--", stand_in(home, WAITS))
    assert launch.stdout.readline() == "ready\n"
    launch.kill()
    assert launch.communicate(timeout=30) == ("", "")  # the pipes close only when both have ended


@needs("a pty", "Linux")  # only it gives a terminal to whoever opens it
def test_ctrl_c_on_a_terminal_arrives_once(home):
    counts = "seen = []\nsignal.signal(signal.SIGINT, lambda *_: seen.append(1))\nprint(os.isatty(0), flush=True)\n"
    program = stand_in(home, counts + "while not seen: time.sleep(0.01)\ninput()\nsys.exit(10 + len(seen))")
    keyboard, terminal = os.openpty()
    command = ["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)}', "sh", BIN / "skillmcp", "run", "--", program]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, start_new_session=True) as launch:
        assert launch.stdout.readline() == b"True\n"
        os.write(keyboard, b"\x03")
        time.sleep(0.3)  # room for a second signal
        os.write(keyboard, b"\n")
        assert launch.wait() == 11
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("reveiw -- dsh web", "review"),
        ("review", "Give the command to launch after --"),
        ("--on comon -- dsh web", "common"),
        ("--off nothing-* -- dsh web", "there is no skill or server"),
        ("--on mien/review -- dsh web", "mine"),
        ("--on mine/reveiw -- dsh web", "review"),
        ("--with mine@reveiw -- dsh web", "review"),
        ("--with ./nowhere -- dsh web", "is not a folder"),
        ("--offline --with acme/tools@pdf -- dsh web", "offline"),
        ("clash -- dsh web", "Give its row an id"),
        ("--on gh --off gh -- dsh web", "both on and off"),
        ("review -- claude", "sessions are for dsh"),
        ("review -- npx -y @google/gemini-cli@latest", "sessions are for dsh"),
        ("review -- no-such-program", "is not found"),
    ],
)
def test_a_mistake_starts_nothing(home, arguments, said):
    home.env["PATH"] = str(stand_in(home, "open('started', 'w')").parent)
    assert said in home.fails("run", *arguments.split())
    assert leftovers(home) == []


@pytest.mark.parametrize("name", ["work", "extra"])
def test_switching_on_what_a_condition_rules_out_names_the_condition(home, name):
    home.manifest("""
        sources: {mine: ./skills}
        skills: {mine/extra: {when: {env: AT_WORK}}}
        mcp: {work: {command: x, when: {env: AT_WORK}}}
        """)
    home.apply()
    assert "AT_WORK is not set" in home.fails("run", "--on", name, "--", "true")
    home.env["AT_WORK"] = "1"
    launch = home.spawn("run", "--on", name, "--", "true")
    assert (launch.communicate(), launch.returncode) == (("", ""), 0)


def test_a_sessions_entry_that_matches_nothing_is_a_note(home):
    home.manifest("mcp: {gh: {command: x}}\nsessions: {s: {mcp: {gj: off, gh: on}, skills: {luod: off, loud: on}}}\n")
    launch = home.spawn("run", "s", "--", "true")
    err = launch.communicate()[1]
    assert (launch.returncode, err.count("note:")) == (0, 2)
    assert "gj matches no server" in err
    assert "luod matches no skill" in err


def test_a_manifest_that_came_with_a_clone_starts_nothing_until_it_is_applied(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.cwd = home.write("clone/skillmcp.yaml", "sessions:\n  s:\n    mcp: {x: {command: x}}\n").parent
    program = stand_in(home, "sys.exit(5)")
    assert "has not been applied" in home.fails("run", "s", "--", program)
    home.apply()
    launch = home.spawn("run", "s", "--", program)
    launch.communicate()
    assert launch.returncode == 5


@pytest.mark.parametrize(
    ("before", "after", "profile"),
    [
        ("dsh web", "--port 0", "web"),
        ("dsh --profile headless", "do it", "headless"),
        ("dsh --profile=web --patch a.yml", "--no-open", "web"),
        ("dsh --patch a.yml --profile web", "", "web"),
        ("npx -y @deepseek-ai/dsh@latest web", "", "web"),
        ("env DSH_HOME=/srv/dsh /usr/bin/dsh web", "", "web"),
        ("wrapper headless", "task", "headless"),
        ("dsh", "--help", None),
    ],
)
def test_the_overlay_goes_after_the_users_own_and_before_the_apps_arguments(before, after, profile):
    assert CommandLine.of([*before.split(), *after.split()]) == (profile, len(before.split()))
